"""DINOv2 (Oquab et al.), a frozen vision transformer, with low-rank adapters (LoRA, Hu et al.).

The forward pass is written out, because importing timm takes longer than a photo does. The tests
compare it with timm's.
"""

from collections.abc import Sequence
from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from splicelib import backbones
from splicelib.runtime import devices

WIDTHS = {"small": 384, "base": 768}
BLOCKS, PATCH, HEAD = 12, 14, 64  # a patch is 14 pixels across; an attention head has 64 channels


@cache
def _frozen(size: str, device: torch.device, precision: torch.dtype) -> dict[str, Tensor]:
    """Return the pretrained weights. Every model shares them, and no model file holds them."""
    products = ("attn", "mlp", "patch_embed")
    return {
        name: tensor.to(device, precision if any(p in name for p in products) else None, copy=True)
        for name, tensor in backbones.pretrained(backbones.DINO[size]).items()
    }


def _positions(learned: Tensor, grid: int) -> Tensor:
    """Resample the position embeddings, of a class token and a square of patches, to a grid."""
    side = round((learned.shape[1] - 1) ** 0.5)
    square = learned[:, 1:].unflatten(1, (side, side)).permute(0, 3, 1, 2)
    square = F.interpolate(square, (grid, grid), mode="bicubic", antialias=True)
    return torch.cat([learned[:, :1], square.flatten(2).mT], 1)


def _attention(joined: Tensor) -> Tensor:
    """Turn each token's query, key and value, (n, tokens, 3 × width), into (n, tokens, width)."""
    query, key, value = joined.unflatten(2, (3, -1, HEAD)).permute(2, 0, 3, 1, 4)
    if joined.is_cpu and joined.dtype == torch.bfloat16:  # twice as fast there as the fused kernel
        attended = (query * HEAD**-0.5 @ key.mT).softmax(-1) @ value
    else:
        attended = F.scaled_dot_product_attention(query, key, value)
    return attended.transpose(1, 2).flatten(2)


def adapter(inputs: int, outputs: int, rank: int) -> nn.Sequential:
    """Return two thin layers, whose product is added to a frozen matrix. It starts at zero."""
    down, up = nn.Linear(inputs, rank, bias=False), nn.Linear(rank, outputs, bias=False)
    nn.init.zeros_(up.weight)
    return nn.Sequential(down, up)


class DINOv2(nn.Module):
    """With a ``rank``, each block's queries, keys and values have an adapter. Only those learn."""

    def __init__(self, size: str = "small", rank: int = 0) -> None:
        super().__init__()
        self.size, self.width = size, WIDTHS[size]
        self.adapters = nn.ModuleList(
            adapter(self.width, 3 * self.width, rank) for _ in range(BLOCKS if rank else 0)
        )

    def forward(self, pixels: Tensor, layers: Sequence[int] = (BLOCKS,)) -> Tensor:
        """``uint8`` (n, side, side, 3) → some layers' patches, (n, grid, grid, layers, width)."""
        precision = devices.precision(pixels.device)
        frozen, grid = _frozen(self.size, pixels.device, precision), pixels.shape[1] // PATCH

        def layer(name: str) -> tuple[Tensor, Tensor]:
            return frozen[f"{name}.weight"], frozen[f"{name}.bias"]

        def norm(name: str, tokens: Tensor) -> Tensor:
            return F.layer_norm(tokens, [self.width], *layer(name), 1e-6).to(precision)

        with devices.mixed_precision(pixels.device):
            patches = F.conv2d(backbones.normalise(pixels), *layer("patch_embed.proj"), PATCH)
        tokens = torch.cat(
            [frozen["cls_token"].expand(len(pixels), 1, -1), patches.flatten(2).mT], 1
        )
        tokens, found = tokens + _positions(frozen["pos_embed"], grid), []
        for index in range(max(layers)):
            block = f"blocks.{index}"
            normed = norm(f"{block}.norm1", tokens)
            joined = F.linear(normed, *layer(f"{block}.attn.qkv"))
            if self.adapters:
                with devices.mixed_precision(pixels.device):
                    joined = joined + self.adapters[index](normed)
            attended = F.linear(_attention(joined), *layer(f"{block}.attn.proj"))
            tokens = tokens.addcmul(attended, frozen[f"{block}.ls1.gamma"])
            hidden = F.gelu(F.linear(norm(f"{block}.norm2", tokens), *layer(f"{block}.mlp.fc1")))
            mixed = F.linear(hidden, *layer(f"{block}.mlp.fc2"))
            tokens = tokens.addcmul(mixed, frozen[f"{block}.ls2.gamma"])
            found += [tokens[:, 1:]] * (index + 1 in layers)
        return torch.stack(found, 2).unflatten(1, (grid, grid))
