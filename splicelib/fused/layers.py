"""The fused model's layers. Grid cells come and go as (n, 28, 28, ``WIDTH``)."""

import torch.nn.functional as F
from einops import rearrange
from torch import Tensor, nn

GRID, WIDTH, HEADS = 28, 96, 3


def convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Module:
    weigh = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(weigh, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Attention(nn.Module):
    """A transformer layer: each grid cell attends to its neighbours, then to the whole photo."""

    def __init__(self) -> None:
        super().__init__()
        self.local = nn.Conv2d(WIDTH, WIDTH, 3, padding=1, groups=WIDTH)
        self.norm = nn.LayerNorm(WIDTH)
        self.query, self.key_value = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, 2 * WIDTH)
        self.output = nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 2 * WIDTH), nn.ReLU(), nn.Linear(2 * WIDTH, WIDTH)
        )

    def forward(self, cells: Tensor) -> Tensor:
        cells = cells + self.local(cells.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        normed = self.norm(cells)
        coarse = F.avg_pool2d(normed.permute(0, 3, 1, 2), 4).permute(0, 2, 3, 1)
        parts = self.query(normed), *self.key_value(coarse).chunk(2, -1)
        query, key, value = (rearrange(p, "n y x (h c) -> n h (y x) c", h=HEADS) for p in parts)
        attended = F.scaled_dot_product_attention(query, key, value)
        cells = cells + self.output(rearrange(attended, "n h (y x) c -> n y x (h c)", y=GRID))
        return cells + self.mlp(cells)


class UNet(nn.Module):
    """A small U-Net. It sees shapes, so it can fill in the region that a boundary encloses."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(nn.Conv2d(WIDTH, 48, 1), convolution(48, 48))
        self.middle = nn.Sequential(convolution(48, 64, stride=2), convolution(64, 64))
        self.coarse = nn.Sequential(
            convolution(64, 96, stride=2),
            convolution(96, 96),
            convolution(96, 96),
            convolution(96, 64),
            nn.Upsample(scale_factor=2),
        )
        self.rise = nn.Sequential(convolution(64, 48), nn.Upsample(scale_factor=2))
        self.finish = nn.Sequential(convolution(48, 48), nn.Conv2d(48, WIDTH, 1))

    def forward(self, cells: Tensor) -> Tensor:
        fine = self.fine(cells.permute(0, 3, 1, 2))
        middle = self.middle(fine)
        filled = self.finish(fine + self.rise(middle + self.coarse(middle)))
        return cells + filled.permute(0, 2, 3, 1)
