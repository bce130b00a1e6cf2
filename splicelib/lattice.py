"""A Gaussian filter among scattered points, in linear time (Adams, Baek and Davis, 2010).

Each point spreads its value over the corners of its simplex in the permutohedral lattice. The
corners are blurred along the lattice's axes, and each point reads its corners back.
"""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

Filter = Callable[[Tensor], Tensor]


def number(codes: Tensor, possible: int) -> tuple[Tensor, int]:
    """Number the codes that occur from 0. Return each code's number, and how many there are."""
    if possible > 8 * len(codes):  # then sorting is cheaper than a table
        distinct, numbers = codes.unique(return_inverse=True)
        return numbers.int(), len(distinct)
    occurs = torch.zeros(possible, dtype=torch.int32, device=codes.device)
    numbers = occurs.index_fill_(0, codes.long(), 1).cumsum_(0).sub_(1)
    return numbers.index_select(0, codes), int(numbers[-1]) + 1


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
    # Points share cubes, so find the cubes' corners that are in use before sorting any keys.
    cubes, cube = (corner.long() * steps).sum(1).unique(return_inverse=True)
    slots = (cube[:, None] << d) + F.pad((1 << order).cumsum(1), (1, 0))
    slot, count = number(slots.view(-1), len(cubes) << d)
    used = slots.new_empty(count).index_copy_(0, slot.long(), slots.view(-1))
    bits = torch.arange(1 << d).to(steps)[:, None] >> torch.arange(d).to(steps) & 1
    keys = cubes.take(used >> d) + (bits * steps).sum(1).take(used & (1 << d) - 1)
    keys, place = keys.unique(return_inverse=True)
    corners = place.int().index_select(0, slot).view_as(slots)

    axes = F.pad(steps, (0, 1)) - F.pad(steps.sum()[None], (d, 0))
    nowhere, wanted = len(keys), keys + axes[:, None]
    found = torch.searchsorted(keys, wanted).clamp_(max=nowhere - 1)
    aheads = F.pad(found.where(keys.take(found) == wanted, nowhere), (0, 1), value=nowhere)
    every = torch.arange(nowhere + 1, device=keys.device).expand_as(aheads)
    behinds = torch.full_like(aheads, nowhere).scatter_(1, aheads, every)
    behinds[:, -1] = nowhere

    def apply(values: Tensor) -> Tensor:
        spread = (weights * values[:, None]).view(-1)
        table = torch.bincount(corners.view(-1), spread, nowhere + 1)  # `nowhere` stays empty
        for ahead, behind in zip(aheads, behinds):
            table = table + (table.index_select(0, ahead) + table.index_select(0, behind)) / 2
        return F.embedding_bag(corners, table[:, None], mode="sum", per_sample_weights=weights)[
            :, 0
        ]

    return apply
