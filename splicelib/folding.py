"""Thin 5×5 convolutions, computed exactly but several times faster.

A CPU convolves 16 channels at a time, so SGN's layers of 1 or 2 channels leave it mostly idle.
*Folding* a map moves each 2×2 square of pixels into the channels: half the height and width, four
times the channels. A 5×5 convolution of the map is then a 3×3 convolution of the folded map.
"""

import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor


def fold(maps: Tensor) -> Tensor:
    """(n, c, h, w) → (n, 4c, h/2, w/2), with the channels last in memory."""
    return rearrange(maps, "n c (h y) (w x) -> n h w (y x c)", y=2, x=2).permute(0, 3, 1, 2)


def unfold(maps: Tensor) -> Tensor:
    """Undo ``fold``."""
    return rearrange(maps, "n (y x c) h w -> n c (h y) (w x)", y=2, x=2)


def fold_kernel(weight: Tensor) -> Tensor:
    """Return the 3×3 kernel that does to folded maps what a 5×5 ``weight`` does to plain ones."""
    shifted = [F.pad(weight, (x, 1 - x, y, 1 - y)) for y in (0, 1) for x in (0, 1)]
    return rearrange(shifted, "s o i (h y) (w x) -> (s o) h w (y x i)", y=2, x=2).permute(
        0, 3, 1, 2
    )


def convolve(maps: Tensor, kernel: Tensor) -> Tensor:
    """Convolve folded maps with a folded kernel, keeping their size."""
    return F.conv2d(maps, kernel, padding=1)


def max_pool(maps: Tensor) -> Tensor:
    """Take a folded map to the plain map of its 2×2 maxima."""
    squares = rearrange(maps, "n (s c) h w -> n h (w s) c", s=4).permute(0, 3, 1, 2)
    if torch.is_grad_enabled():
        return F.max_pool2d(squares, (1, 4))
    a, b, c, d = (squares[..., corner::4] for corner in range(4))
    return a.maximum(b).maximum(c.maximum(d))  # without the positions that only a gradient needs
