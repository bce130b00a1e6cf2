"""The fully connected CRF (Cun and Pun, Section 3.3; Krähenbühl and Koltun, 2011).

With two labels, mean field needs one number a pixel, s = 2Q − 1 (+1: surely spliced):

    s ← tanh((logit M + w₁ · appearance(s) + w₂ · smoothness(s)) / 2)

Both terms are Gaussian filters K, normalised as in pydensecrf: n · K(n · s) with n = K(1)^−½.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from splicelib import InputError, cells, devices
from splicelib.cells import Band
from splicelib.images import as_image
from splicelib.lattice import gaussian_filter, look_up

CLIP = 1e-5  # probabilities stay this far from 0 and 1
LANES = 16  # the smoothness filter takes this many neighbouring pixels as the channels of one
NARROWEST = 0.25  # an appearance kernel this narrow already joins no two pixels
Filter = Callable[[Tensor], Iterator[Tensor]]  # takes a whole map, and answers band by band


def _gaussian(distance: Tensor, sigma: float) -> Tensor:
    return torch.exp(-0.5 * (distance / sigma) ** 2) * (distance.abs() <= math.ceil(3.5 * sigma))


def _appearance(bands: list[Band], sigma_alpha: float, sigma_beta: float) -> Filter:
    """Filter by place and colour. The pixels of a cell act as one, at their centroid."""
    sums = torch.cat([band.sums for band in bands], 1)
    sizes, counts = sums[5], [band.sums.shape[1] for band in bands]
    sigmas = sums.new_tensor([sigma_alpha] * 2 + [sigma_beta] * 3).clamp(min=NARROWEST)
    blur = gaussian_filter(sums[:5] / sizes / sigmas[:, None])
    norm = blur(sizes).rsqrt()

    def apply(s: Tensor) -> Iterator[Tensor]:
        totals = [
            s.new_zeros(count + 1).scatter_add_(0, band.cell.view(-1), s[band.rows].view(-1))[1:]
            for band, count in zip(bands, counts)
        ]
        blurred = norm * blur(norm * torch.cat(totals))
        for band, values in zip(bands, blurred.split(counts)):
            yield look_up(F.pad(values, (1, 0)), band.cell)

    return apply


def _smoothness(bands: list[Band], sigma_gamma: float) -> Filter:
    """Filter by place alone: a Gaussian blur down the columns, then along the rows."""
    height, width, device = bands[-1].rows.stop, bands[0].cell.shape[1], bands[0].cell.device
    radius = min(math.ceil(3.5 * sigma_gamma), max(height, width))
    reach, spare = math.ceil(radius / LANES), -width % LANES
    taps = _gaussian(torch.arange(-radius, radius + 1, device=device), sigma_gamma)
    down = taps.view(1, 1, -1, 1).repeat(LANES, 1, 1, 1)
    lane = torch.arange(LANES, device=device)
    groups = LANES * torch.arange(-reach, reach + 1, device=device)
    gap = groups + (lane - lane[:, None])[..., None, None]  # (output lane, input lane, 1, group)
    across = _gaussian(gap, sigma_gamma)

    def edge(n: int) -> Tensor:  # the norm is a product of one factor for y and one for x
        return F.conv1d(taps.new_ones(1, n), taps.view(1, 1, -1), padding=radius)[0].rsqrt()

    by_y, by_x = edge(height)[:, None], edge(width)

    def apply(s: Tensor) -> Iterator[Tensor]:
        for rows, _, _ in bands:
            top, bottom = max(rows.start - radius, 0), min(rows.stop + radius, height)
            seen = s.new_empty(bottom - top, width + spare)
            seen[:, width:] = 0
            torch.mul(s[top:bottom], by_y[top:bottom], out=seen[:, :width]).mul_(by_x)
            lanes = seen.view(1, len(seen), -1, LANES).permute(0, 3, 1, 2)
            lanes = F.conv2d(lanes, down, padding=(radius, 0), groups=LANES)
            lanes = lanes[:, :, rows.start - top : rows.stop - top]
            lanes = F.conv2d(lanes, across, padding=(0, reach))
            blurred = lanes.permute(0, 2, 3, 1).reshape(-1, width + spare)
            yield blurred[:, :width].mul_(by_y[rows]).mul_(by_x)

    return apply


def _mean_field(
    image: NDArray, probability: NDArray, sigmas: tuple, w: tuple, iterations: int
) -> NDArray:
    bands = cells.group(torch.from_numpy(image).to(devices.default()), *sigmas[:2])
    appearance, smoothness = _appearance(bands, *sigmas[:2]), _smoothness(bands, sigmas[2])
    Q = torch.from_numpy(probability).to(devices.default()).clamp(CLIP, 1 - CLIP)
    unary, half = Q.logit(), torch.empty_like(Q)
    for _ in range(iterations):
        half, Q = Q.sub_(0.5), half  # s / 2, and room for the next Q
        for band, alike, near in zip(bands, appearance(half), smoothness(half)):
            field = torch.add(unary[band.rows], alike, alpha=2 * w[0], out=alike)
            torch.sigmoid(field.add_(near, alpha=2 * w[1]), out=Q[band.rows])
    return Q.cpu().numpy()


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
