"""A Gaussian filter among scattered points, in linear time (Adams, Baek and Davis, 2010).

Each point spreads its value over the corners of its simplex in the permutohedral lattice. The
corners are blurred along the lattice's axes, and each point reads its corners back.
"""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

Filter = Callable[[Tensor], Tensor]


def _skew(d: int) -> Tensor:
    """Return the matrix that takes features to coordinates where lattice points are integers."""
    i, j = torch.arange(d)[:, None], torch.arange(d + 1)
    plane = ((j <= i) * 1 - j * (j == i + 1)) / ((i + 1) * (i + 2)).sqrt()  # orthonormal rows
    return (2 / 3) ** 0.5 * (plane[:, :d] - plane[:, d:])


def gaussian_filter(features: Tensor) -> Filter:
    """For (n, d) features f, return v ↦ Σⱼ exp(−|fᵢ − fⱼ|² / 2) vⱼ, nearly and up to a factor."""
    d = features.shape[1]
    position = features @ _skew(d).to(features.device)
    corner = position.floor()
    # From the cube's lowest corner, step along the axes in order of the point's offsets.
    offsets, order = (position - corner).sort(descending=True)
    weights = F.pad(offsets, (1, 0), value=1) - F.pad(offsets, (0, 1))
    # A corner's key is a linear hash of its coordinates, so a step along an axis adds a constant.
    steps = torch.randint(2**62, (d,), generator=torch.Generator().manual_seed(0)).to(order.device)
    keys = (corner.long() * steps).sum(1, keepdim=True) + F.pad(steps[order].cumsum(1), (1, 0))
    keys, corners = keys.unique(return_inverse=True)

    axes = F.pad(steps, (0, 1)) - F.pad(steps.sum()[None], (d, 0))
    neighbours, nowhere = [], len(keys)
    for axis in axes:
        found = torch.searchsorted(keys, keys + axis).clamp_(max=nowhere - 1)
        ahead = F.pad(found.where(keys.take(found) == keys + axis, nowhere), (0, 1), value=nowhere)
        behind = torch.full_like(ahead, nowhere).scatter_(
            0, ahead, torch.arange(nowhere + 1).to(ahead)
        )
        neighbours.append((ahead, behind.index_fill_(0, ahead[-1:], nowhere)))

    def apply(values: Tensor) -> Tensor:
        spread = (weights * values[:, None]).view(-1)
        table = torch.bincount(corners.view(-1), spread, nowhere + 1)  # `nowhere` stays empty
        for ahead, behind in neighbours:
            table = table + (table.take(ahead) + table.take(behind)) / 2
        return F.embedding_bag(corners, table[:, None], mode="sum", per_sample_weights=weights)[
            :, 0
        ]

    return apply
