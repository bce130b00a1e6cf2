"""The boundary detector: a small network that tells the edge of a paste from an edge in the scene.

It sees only a photo's finest detail, about 60 pixels at a time, so it cannot go by what is shown.
"""

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn

from splicelib.fused.layers import GRID, convolution
from splicelib.images import resize
from splicelib.network import Loss, Network, cross_entropy
from splicelib.runtime import devices

CROP, CROPS = 96, 12  # the side of a training crop, and how many a photo gives
STRIDE = 4  # pixels across one answer
FEATURES = 64
PARTS = 4  # a grid cell keeps its boundaries in 4×4 parts
MOST_PIXELS = 1_500_000  # a larger photo is shrunk to this, near the sizes that it learned from


def limited(image: NDArray) -> NDArray:
    """Return a photo with no more than ``MOST_PIXELS``."""
    if (scale := (3 * MOST_PIXELS / image.size) ** 0.5) >= 1:
        return image
    height, width = (max(8, round(n * scale)) for n in image.shape[:2])
    return resize(image, height, width, Image.Resampling.LANCZOS)


def detail(pixels: Tensor) -> Tensor:
    """Return how G, R − G and B − G differ from their neighbours, on a scale like a logarithm's."""
    red, green, blue = pixels.short().unbind(-1)
    planes = F.pad(torch.stack([green, red - green, blue - green], 1), (1, 1, 1, 1), "replicate")
    around = planes[..., 1:-1, :-2] + planes[..., 1:-1, 2:]
    around += planes[..., :-2, 1:-1] + planes[..., 2:, 1:-1]
    residual = (4 * planes[..., 1:-1, 1:-1] - around).float()
    scaled = (residual.abs() / 4).log1p_().copysign_(residual)
    return scaled.contiguous(memory_format=torch.channels_last)


class BoundaryDetector(Network):
    """Say where a boundary runs. It also guesses which side was pasted, to learn of cameras."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            convolution(3, 32, 4, 2),
            convolution(32, 48, 4, 2),
            convolution(48, 48),
            convolution(48, FEATURES, 4, 2),
            convolution(FEATURES, FEATURES),
            convolution(FEATURES, FEATURES),
        )
        self.answer = nn.Conv2d(FEATURES, 2 * 4, 1)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """(n, height, width, 3) → log-odds of "boundary" and "pasted", and the last features."""
        with devices.mixed_precision(pixels.device):
            features = self.layers(detail(pixels))
            return F.pixel_shuffle(self.answer(features), 2).float(), features

    def loss(self, *batch: Tensor) -> Loss:
        pixels, pasted, boundary = batch
        found, side = self(pixels)[0].unbind(1)
        return cross_entropy(found, boundary, 1) + 0.1 * cross_entropy(side, pasted, 1), {
            "mask": found
        }

    def examples(self, image: NDArray, mask: NDArray, count: int = CROPS) -> tuple[Tensor, ...]:
        """Cut crops, turned every way: a third on the boundary, most others on natural edges."""
        pixels, pasted = torch.from_numpy(image), torch.from_numpy(mask).float()[None]
        share = F.avg_pool2d(pasted, STRIDE + 2, STRIDE, 1, count_include_pad=False)[0]
        boundary = (share > 0) & (share < 1)
        edges = F.avg_pool2d(detail(pixels[None]).abs().mean(1), STRIDE)[0] ** 4 + 1e-3
        odds = (
            (2 * edges / edges.sum() + boundary / boundary.sum().clamp(min=1))
            .flatten()
            .double()
            .numpy()
        )
        rng, side = np.random.default_rng(int(image.sum())), CROP // STRIDE
        places = np.unravel_index(rng.choice(len(odds), count, p=odds / odds.sum()), boundary.shape)
        corners = np.transpose(places) - rng.integers(2, side - 2, (count, 2))
        corners = corners.clip(0, np.subtract(boundary.shape, side))

        def crops(whole: Tensor, zoom: int) -> Tensor:
            cut = [whole[y:, x:][: zoom * side, : zoom * side] for y, x in zoom * corners]
            return torch.stack([crop.rot90(quarters) for quarters, crop in enumerate(cut)])

        return crops(pixels, STRIDE), crops(share > 0.5, 1), crops(boundary, 1)

    @torch.no_grad()
    def cells(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Return each grid cell's mean features, and the chance of a boundary in its parts."""
        with devices.any_shape(pixels.device):
            found, features = self.eval()(pixels[None])
        chances = F.adaptive_max_pool2d(found[0, :1], PARTS * GRID).sigmoid()
        means = F.adaptive_avg_pool2d(features.float(), GRID)[0]
        parts = F.pixel_unshuffle(chances, PARTS)
        return means.permute(1, 2, 0), parts.permute(1, 2, 0)

    def describe(self, image: NDArray) -> tuple[Tensor, Tensor]:
        """Return the ``cells`` of a photo of any size."""
        return self.cells(torch.from_numpy(limited(image)).to(self.device))
