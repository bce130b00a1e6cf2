"""The fully connected CRF (Cun and Pun, Section 3.3; Krähenbühl and Koltun, 2011).

With two labels, mean field needs one number a pixel, s = 2Q − 1 (+1: surely spliced):

    s ← tanh((logit M + w₁ · appearance(s) + w₂ · smoothness(s)) / 2)

Both terms are Gaussian filters K, normalised as in pydensecrf: n · K(n · s) with n = K(1)^−½.
"""

import math

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from splicelib import InputError, devices
from splicelib.images import as_image
from splicelib.lattice import Filter, gaussian_filter, number

CLIP = 1e-5  # probabilities stay this far from 0 and 1
LANES = 16  # the smoothness filter takes this many neighbouring pixels as the channels of one
MOST_CELLS = 3_000_000  # about 1 GB; past it, cells grow and the result is less exact


def _gaussian(distance: Tensor, sigma: float) -> Tensor:
    return torch.exp(-0.5 * (distance / sigma) ** 2) * (distance.abs() <= math.ceil(3.5 * sigma))


def _group(planes: Tensor, side: int, levels: int) -> tuple[Tensor, int]:
    """Group the pixels of each ``side``-wide square whose colours share a ``levels``-wide cube."""
    across = 255 // levels + 1
    colour = torch.zeros(planes[0].numel(), dtype=torch.int32, device=planes.device)
    for plane in planes:
        colour.mul_(across).add_(plane.view(-1).float().div_(levels).int())
    colour, colours = number(colour, across**3)
    y, x = (torch.arange(n, device=planes.device) // side * colours for n in planes.shape[1:])
    rows, columns = (math.ceil(n / side) for n in planes.shape[1:])
    kind = torch.int32 if rows * columns * colours < 2**31 else torch.int64
    codes = colour.view(len(y), -1).to(kind).add_((y * columns).to(kind)[:, None]).add_(x.to(kind))
    return number(codes.view(-1), rows * columns * colours)


def _cells(planes: Tensor, sigma_alpha: float, sigma_beta: float) -> tuple[Tensor, int]:
    """Return each pixel's cell, and the number of cells.

    Cells of σα / 3 and 0.7 σβ give pydensecrf's labels. Colours need be no finer than their noise.
    """
    rows = planes[1, :: max(1, planes.shape[1] // 16)].float()
    noise = float(rows.diff(prepend=rows[:, :1]).abs().median())
    side, levels = sigma_alpha / 3, min(max(noise, 0.7 * sigma_beta), 2 * sigma_beta)
    while True:
        cell, count = _group(planes, max(1, int(side)), max(1, int(levels)))
        if count <= max(MOST_CELLS, len(cell) / 10):
            return cell, count
        side, levels = 1.5 * side, 1.5 * levels


def _appearance(image: Tensor, width: int, sigma_alpha: float, sigma_beta: float) -> Filter:
    """Filter by place and colour. Pixels that are close in both act as one, at their centroid.

    Maps are ``width`` wide. Their columns beyond the image fall in a spare cell.
    """
    planes = image.permute(2, 0, 1).contiguous()
    cell, count = _cells(planes, sigma_alpha, sigma_beta)
    y, x = (torch.arange(float(n), device=image.device) for n in planes.shape[1:])
    axes = [*torch.broadcast_tensors(x, y[:, None]), *planes]
    sizes = torch.bincount(cell).float()
    sums = torch.stack([torch.bincount(cell, axis.float().reshape(-1)) for axis in axes], 1)
    sigmas = sums.new_tensor([sigma_alpha] * 2 + [sigma_beta] * 3)
    blur = gaussian_filter(sums / sizes[:, None] / sigmas)
    norm = blur(sizes).rsqrt()
    cell = F.pad(cell.view(len(y), -1), (0, width - len(x)), value=count).view(-1)

    def apply(s: Tensor) -> Tensor:
        totals = torch.bincount(cell, s.view(-1))[:count]
        return F.pad(norm * blur(norm * totals), (0, 1)).index_select(0, cell).view_as(s)

    return apply


def _smoothness(image: Tensor, width: int, sigma_gamma: float) -> Filter:
    """Filter by place alone: a Gaussian blur down the columns, then along the rows."""
    radius = min(math.ceil(3.5 * sigma_gamma), max(image.shape[:2]))
    reach = math.ceil(radius / LANES)
    taps = _gaussian(torch.arange(-radius, radius + 1, device=image.device), sigma_gamma)
    down = taps.view(1, 1, -1, 1).repeat(LANES, 1, 1, 1)
    lane = torch.arange(LANES, device=image.device)
    groups = LANES * torch.arange(-reach, reach + 1, device=image.device)
    gap = groups + (lane - lane[:, None])[..., None, None]  # (output lane, input lane, 1, group)
    across = _gaussian(gap, sigma_gamma)

    def edge(n: int) -> Tensor:  # the norm is a product of one factor for y and one for x
        return F.conv1d(taps.new_ones(1, n), taps.view(1, 1, -1), padding=radius)[0].rsqrt()

    norm = edge(image.shape[0])[:, None] * F.pad(edge(image.shape[1]), (0, width - image.shape[1]))

    def apply(s: Tensor) -> Tensor:
        lanes = (s * norm).view(1, len(s), -1, LANES).permute(0, 3, 1, 2)
        lanes = F.conv2d(lanes, down, padding=(radius, 0), groups=LANES)
        lanes = F.conv2d(lanes, across, padding=(0, reach))
        return lanes.permute(0, 2, 3, 1).reshape(s.shape).mul_(norm)

    return apply


def _mean_field(
    image: NDArray, probability: NDArray, sigmas: tuple, w: tuple, iterations: int
) -> NDArray:
    pixels = torch.from_numpy(image).to(devices.default())
    spare = -image.shape[1] % LANES
    unary = F.pad(torch.from_numpy(probability).to(pixels.device), (0, spare))
    field = unary = unary.clamp_(CLIP, 1 - CLIP).div_(1 - unary).log_()
    appearance = _appearance(pixels, unary.shape[1], *sigmas[:2])
    smoothness = _smoothness(pixels, unary.shape[1], sigmas[2])
    half = torch.empty_like(unary)
    for _ in range(iterations):
        torch.sigmoid(field, out=half).sub_(0.5)  # s / 2 = tanh(field / 2) / 2, but faster
        field = appearance(half)
        torch.add(unary, field, alpha=2 * w[0], out=field)
        field.add_(smoothness(half), alpha=2 * w[1])
    return field[:, : image.shape[1]].sigmoid().cpu().numpy()


def _pydensecrf(
    image: NDArray, probability: NDArray, sigmas: tuple, w: tuple, iterations: int
) -> NDArray:
    try:
        from pydensecrf.densecrf import DenseCRF2D
    except ImportError:
        raise InputError("this backend needs `pip install pydensecrf2`") from None
    spliced = probability.clip(CLIP, 1 - CLIP).ravel()
    model = DenseCRF2D(image.shape[1], image.shape[0], 2)
    model.setUnaryEnergy(-np.log([1 - spliced, spliced]))
    model.addPairwiseBilateral(sxy=sigmas[0], srgb=sigmas[1], rgbim=image, compat=w[0])
    model.addPairwiseGaussian(sxy=sigmas[2], compat=w[1])
    return np.array(model.inference(iterations))[1].reshape(probability.shape)


def refine(
    image: NDArray,
    probability: NDArray,
    sigma_alpha: float = 80,
    sigma_beta: float = 13,
    sigma_gamma: float = 3,
    w_appearance: float = 10,
    w_smoothness: float = 3,
    iterations: int = 5,
    backend: str = "torch",
) -> NDArray:
    """Return each pixel's probability of being spliced after the CRF; above 0.5 is the mask.

    Parameters
    ----------
    image : ``uint8`` (height, width, 3)
    probability : (height, width), the network's map M
    sigma_alpha, sigma_beta : how far the appearance kernel reaches, in pixels and in colour levels
    sigma_gamma : how far the smoothness kernel reaches, in pixels
    w_appearance, w_smoothness : the paper's ω₁ and ω₂
    backend : "torch", or the reference "pydensecrf", whose example gives the defaults
    """
    backends = {"torch": _mean_field, "pydensecrf": _pydensecrf}
    sigmas, w = (sigma_alpha, sigma_beta, sigma_gamma), (w_appearance, w_smoothness)
    image, probability = as_image(image), np.require(probability, np.float32, ["C", "W"])
    if backend not in backends:
        raise InputError(f"unknown backend {backend!r}; choose from {', '.join(backends)}")
    if probability.shape != image.shape[:2]:
        raise InputError(f"the probability is {probability.shape} but the image {image.shape[:2]}")
    if not 0 <= probability.min() <= probability.max() <= 1:
        raise InputError("probabilities must lie between 0 and 1, with no NaN")
    if min(sigmas) <= 0 or iterations < 0 or not np.isfinite(sigmas + w).all():
        raise InputError("sigmas must be positive, weights finite and iterations not negative")
    return backends[backend](image, probability, sigmas, w, iterations)
