"""Make a splice from two photos (SGN paper, Figure 2): cut, move, rescale, feather."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy import ndimage

from splicelib import InputError
from splicelib.images import resize


def outline(shape: tuple[int, ...], points: NDArray) -> NDArray:
    """Return the mask inside a polygon of (y, x) points."""
    canvas = Image.new("1", (shape[1], shape[0]))
    ImageDraw.Draw(canvas).polygon([(x, y) for y, x in points], fill=1)
    return np.asarray(canvas.convert("L")) > 0


def blob(shape: tuple[int, ...], rng: np.random.Generator, corners: int = 120) -> NDArray:
    """Return a random region, as a lasso would draw it. Few ``corners`` make it a polygon."""
    angle = np.linspace(0, 2 * np.pi, corners, endpoint=False) + rng.uniform(0, 2 * np.pi)
    waves = np.arange(2, 9)[:, None]
    wobble = rng.normal(0, 0.35 / waves) * np.cos(waves * angle + rng.uniform(0, 7, waves.shape))
    radius = np.exp(wobble.sum(0))
    reach = rng.uniform(0.3, 0.5, 2) * shape[:2]
    points = np.stack([np.sin(angle), np.cos(angle)], 1) * (radius / radius.max())[:, None] * reach
    return outline(shape, points + rng.uniform(reach, shape[:2] - reach))


def largest(mask: NDArray) -> NDArray:
    """Return a mask's largest connected part, with its holes filled."""
    parts, _ = ndimage.label(mask)
    return ndimage.binary_fill_holes(
        parts == 1 + np.bincount(parts.ravel(), minlength=2)[1:].argmax()
    )


def cut(donor: NDArray, region: NDArray, scale: float = 1) -> tuple[NDArray, NDArray]:
    """Return the donor's pixels around a region, and the region's opacity, both rescaled."""
    if region.shape != donor.shape[:2] or not region.any() or scale <= 0:
        raise InputError("the region must be a non-empty mask of the donor, and the scale positive")
    box = ndimage.find_objects(region.astype(np.uint8))[0]
    box = tuple(slice(max(side.start - 4, 0), side.stop + 4) for side in box)  # room to feather
    height, width = (max(1, round(n * scale)) for n in region[box].shape)
    piece = resize(donor[box], height, width, Image.Resampling.BICUBIC)
    return piece, resize(region[box].astype(np.float32), height, width)


def paste(
    host: NDArray, piece: NDArray, opacity: NDArray, centre: tuple[int, int], feather: float = 0
) -> tuple[NDArray, NDArray]:
    """Lay a piece on the host, centred on (y, x). Return the new image and its mask.

    ``feather`` is the σ, in pixels, of the Gaussian that softens the border.
    """
    alpha = ndimage.gaussian_filter((opacity > 0.5).astype(np.float32), feather)
    return overlay(host, piece, alpha, centre)


def overlay(
    host: NDArray, piece: NDArray, alpha: NDArray, centre: tuple[int, int]
) -> tuple[NDArray, NDArray]:
    """Paste a piece that is as opaque as ``alpha``. The mask is where that is over a half."""
    stencil = Image.fromarray(np.rint(255 * alpha).astype(np.uint8))
    corner = (int(centre[1]) - piece.shape[1] // 2, int(centre[0]) - piece.shape[0] // 2)
    image = Image.fromarray(host).copy()
    mask = Image.new("L", image.size)
    image.paste(Image.fromarray(piece), corner, stencil)
    mask.paste(stencil, corner)
    return np.array(image), np.asarray(mask) > 127


def splice(
    host: NDArray,
    donor: NDArray,
    region: NDArray,
    centre: tuple[int, int],
    scale: float = 1,
    feather: float = 0,
) -> tuple[NDArray, NDArray]:
    """Paste the donor's ``region`` into the host. Return the spliced image and its mask."""
    return paste(host, *cut(donor, region, scale), centre, feather)
