"""The fully connected CRF (Cun and Pun, Section 3.3; Krähenbühl and Koltun, 2011).

With two labels, mean field needs one number a pixel, s = 2Q − 1 (+1: surely spliced):

    s ← tanh((logit M + w₁ · appearance(s) + w₂ · smoothness(s)) / 2)

Both terms are Gaussian filters K, normalised as in pydensecrf: n · K(n · s) with n = K(1)^−½.
"""

import math
from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from splicelib import InputError, devices
from splicelib.images import as_image

CLIP = 1e-5  # probabilities stay this far from 0 and 1
LANES = 16  # the smoothness filter takes this many neighbouring pixels as the channels of one
MAX_CELLS = 2**28  # 1 GB; the default sigmas need half of it on the largest, most colourful photo

Filter = Callable[[Tensor], Tensor]


def _gaussian(distance: Tensor, sigma: float) -> Tensor:
    return torch.exp(-0.5 * (distance / sigma) ** 2) * (distance.abs() <= math.ceil(3.5 * sigma))


def _cells(sigma: float, per_sigma: int = 1) -> tuple[int, float]:
    """Return a cell's width, and the blur in cells that is left to do.

    Moving two points to their cells' centres already blurs, with variance (width² − 1) / 12 each.
    """
    width = max(1, int(sigma / per_sigma))
    return width, math.sqrt(sigma**2 - (width**2 - 1) / 6) / width


def _colour_blur(image: Tensor, sigma: float) -> tuple[Tensor, int, Filter]:
    """Number the colour cells that occur. Return each pixel's, their count, and a blur over them."""
    width, blur = _cells(sigma)
    side = 255 // width + 1 + 4  # a margin keeps every neighbour inside the cube
    strides = torch.tensor([side * side, side, 1], dtype=torch.int32, device=image.device)
    code = torch.zeros(image.shape[0] * image.shape[1], device=image.device, dtype=torch.int32)
    for channel in image.view(-1, 3).unbind(1):
        code.mul_(side).add_(channel.float().div_(width).int())
    colours = torch.bincount(code).nonzero()[:, 0]
    number = strides.new_full((side**3,), -1)
    number[colours] = torch.arange(len(colours), dtype=torch.int32, device=image.device)

    steps = torch.cartesian_prod(*[torch.arange(-2, 3, device=image.device)] * 3)
    steps = steps[steps.square().sum(1) <= 6]
    near = number[colours[:, None] + (steps * strides).sum(1)]
    occurs = near >= 0
    weight = _gaussian(steps.float().norm(dim=1), blur).expand_as(near)[occurs]
    starts, near = F.pad(occurs.sum(1).cumsum(0)[:-1], (1, 0)).int(), near[occurs]

    def apply(table: Tensor) -> Tensor:  # each row becomes the weighted sum of its neighbours
        return F.embedding_bag(near, table, starts, mode="sum", per_sample_weights=weight)

    return number.index_select(0, code).view(image.shape[:2]), len(colours), apply


def _appearance(image: Tensor, width: int, sigma_alpha: float, sigma_beta: float) -> Filter:
    """Filter by place and colour: sum into (colour, y, x) cells, blur the cells, look up.

    Maps are ``width`` wide. Their columns beyond the image fall in a spare cell.
    """
    colour, n_colours, blur_colours = _colour_blur(image, sigma_beta)
    # Cells half a σ wide are more exact. A very colourful photo would need too many of them.
    affordable = 4 * n_colours / sigma_alpha**2 <= max(1, 2**20 / colour.numel())
    size, blur = _cells(sigma_alpha, 2 if affordable else 1)
    y, x = (torch.arange(n, dtype=torch.int32, device=image.device) // size for n in colour.shape)
    rows, columns = int(y[-1]) + 1, int(x[-1]) + 1
    total = n_colours * rows * columns
    if max(total, rows**2, columns**2) > MAX_CELLS:
        raise InputError(
            f"sigma_alpha={sigma_alpha} and sigma_beta={sigma_beta} are too small for this photo: "
            f"they need over {MAX_CELLS:,} cells. Raise them, or use backend='pydensecrf'"
        )
    cell = colour.mul_(rows * columns).add_(y[:, None] * columns).add_(x)
    cell = F.pad(cell, (0, width - len(x)), value=total).view(-1)
    places = (torch.arange(n, device=image.device) for n in (rows, columns))
    down, across = (_gaussian(p[:, None] - p, blur) for p in places)

    def blur_cells(table: Tensor) -> Tensor:
        table = down @ (table[:total].view(n_colours, rows, columns) @ across)
        return F.pad(blur_colours(table.view(n_colours, -1)).view(-1), (0, 1))

    norm = blur_cells(torch.bincount(cell, minlength=total + 1).float()).clamp_(min=1).rsqrt_()

    def apply(s: Tensor) -> Tensor:
        sums = torch.bincount(cell, s.view(-1), minlength=total + 1)
        return blur_cells(sums.mul_(norm)).mul_(norm).index_select(0, cell).view_as(s)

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
    image: NDArray,
    probability: NDArray,
    sigmas: tuple[float, float, float],
    w_appearance: float,
    w_smoothness: float,
    iterations: int,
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
        torch.add(unary, field, alpha=2 * w_appearance, out=field)
        field.add_(smoothness(half), alpha=2 * w_smoothness)
    return field[:, : image.shape[1]].sigmoid().cpu().numpy()


def _pydensecrf(
    image: NDArray,
    probability: NDArray,
    sigmas: tuple[float, float, float],
    w_appearance: float,
    w_smoothness: float,
    iterations: int,
) -> NDArray:
    try:
        from pydensecrf.densecrf import DenseCRF2D
    except ImportError:
        raise InputError("this backend needs `pip install pydensecrf2` and a C++ compiler") from None
    spliced = probability.clip(CLIP, 1 - CLIP).ravel()
    model = DenseCRF2D(image.shape[1], image.shape[0], 2)
    model.setUnaryEnergy(-np.log([1 - spliced, spliced]))
    model.addPairwiseBilateral(sxy=sigmas[0], srgb=sigmas[1], rgbim=image, compat=w_appearance)
    model.addPairwiseGaussian(sxy=sigmas[2], compat=w_smoothness)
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
    sigmas = (sigma_alpha, sigma_beta, sigma_gamma)
    image, probability = as_image(image), np.require(probability, np.float32, ["C", "W"])
    if backend not in backends:
        raise InputError(f"unknown backend {backend!r}; choose from {', '.join(backends)}")
    if probability.shape != image.shape[:2]:
        raise InputError(f"the probability is {probability.shape} but the image {image.shape[:2]}")
    if not 0 <= probability.min() <= probability.max() <= 1:
        raise InputError("probabilities must lie between 0 and 1, with no NaN")
    if min(sigmas) <= 0 or iterations < 0 or not np.isfinite([*sigmas, w_appearance, w_smoothness]).all():
        raise InputError("sigmas must be positive, weights finite and iterations not negative")
    return backends[backend](image, probability, sigmas, w_appearance, w_smoothness, iterations)
