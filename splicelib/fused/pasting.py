"""The steps of a forger: frame a photo, cut a thing out, match its colours, and lay it in."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageFilter
from scipy import ndimage

from splicelib.datasets import camera, synthesis
from splicelib.datasets.collections import Thing
from splicelib.images import resize

Box = tuple[slice, slice]


class Piece(NamedTuple):
    pixels: NDArray
    opacity: NDArray


def box(mask: NDArray) -> Box:
    return ndimage.find_objects(mask.view(np.uint8))[0]


def extent(mask: NDArray) -> tuple[NDArray, NDArray]:
    """Return the (y, x) of a region's centre, and its height and width."""
    starts, stops = np.transpose([(side.start, side.stop) for side in box(mask)])
    return (starts + stops) / 2, stops - starts


def head(person: NDArray) -> tuple[NDArray, float]:
    """Return the centre and radius of the largest disc that fits under the top of an outline."""
    rows, columns = box(person)
    top = person[rows.start : rows.start + columns.stop - columns.start, columns]
    depth = ndimage.distance_transform_edt(np.pad(top, 1))[1:-1, 1:-1]
    depth *= np.arange(len(depth))[:, None] < 1.3 * depth
    y, x = np.unravel_index(depth.argmax(), depth.shape)
    return np.array([rows.start + y, columns.start + x]), float(depth[y, x])


def mirrored(image: NDArray, mask: NDArray, rng: Generator) -> tuple[NDArray, NDArray]:
    step = int(rng.choice([1, -1]))
    return np.ascontiguousarray(image[:, ::step]), np.ascontiguousarray(mask[:, ::step])


def cropped(image: NDArray, mask: NDArray, least: float, rng: Generator) -> tuple[NDArray, NDArray]:
    size = (rng.uniform(least, 1) * rng.uniform(0.85, 1, 2) * mask.shape).astype(int)
    top, left = rng.integers(np.subtract(mask.shape, size) + 1)
    at = np.s_[top : top + size[0], left : left + size[1]]
    return mirrored(image[at], mask[at], rng)


def portrait(image: NDArray, person: NDArray, rng: Generator) -> tuple[NDArray, NDArray]:
    """Crop a standing person from the waist or the knees up, as news photos do."""
    (centre, _), (_, (tall, _)) = head(person), extent(person)
    height = max(96, tall * rng.uniform(0.3, 0.7))
    size = np.minimum([height, height * rng.uniform(0.75, 1.6)], person.shape)
    corner = centre - size * rng.uniform([0.2, 0.25], [0.4, 0.75])
    (top, left), (rows, columns) = corner.clip(0, person.shape - size).astype(int), size.astype(int)
    at = np.s_[top : top + rows, left : left + columns]
    return mirrored(image[at], person[at], rng)


def framed(image: NDArray, thing: Thing | None, rng: Generator) -> tuple[NDArray, NDArray]:
    """Return some view of a photo, and of one thing in it. Genuine photos get the same views."""
    mask = thing.mask if thing else np.zeros(image.shape[:2], bool)
    if thing and thing.kind == "person":
        tall, wide = extent(mask)[1]
        if tall > max(300, 1.8 * wide) and rng.random() < 0.6:
            return portrait(image, mask, rng)
    view = cropped(image, mask, 0.7, rng)
    spoilt = 2 * view[1].sum() < mask.sum() or view[1][0].mean() > mask[0].mean() + 0.02
    return mirrored(image, mask, rng) if spoilt else view  # nobody crops a subject's head off


def trimmed(region: NDArray, sigma: float, rng: Generator) -> NDArray:
    """Move an outline a little inwards, so that no fringe of the old background shows."""
    return ndimage.gaussian_filter(region.astype(np.float32), sigma) > rng.uniform(0.5, 0.9)


def cut_out(donor: NDArray, region: NDArray, scale: float, rng: Generator) -> Piece:
    pixels, opacity = synthesis.cut(donor, region, scale)
    return Piece(pixels, trimmed(opacity, max(1, scale), rng))


def tilted(piece: Piece, degrees: float) -> Piece:
    def turn(array: NDArray) -> NDArray:
        return np.array(Image.fromarray(array).rotate(degrees, Image.Resampling.BICUBIC, True))

    inside = turn(np.full(piece.opacity.shape, 255, np.uint8)) == 255
    return Piece(turn(piece.pixels), (turn(piece.opacity * np.uint8(255)) > 127) & inside)


def colours(pixels: NDArray) -> NDArray:
    """Return the mean and the spread of each channel: (2, 3)."""
    some = pixels.reshape(-1, 3)[:: 1 + pixels.size // 12_000].astype(float)
    return np.array([some.mean(0), some.std(0) + 8])


def matched(pixels: NDArray, own: NDArray, wanted: NDArray, share: float) -> NDArray:
    """Move an image's colours part of the way from its ``own`` mean and spread to those wanted."""
    mean, spread = own + share * (wanted - own)
    curves = (np.arange(256)[:, None] - own[0]) * spread / own[1] + mean
    return np.array(Image.fromarray(pixels).point(curves.T.clip(0, 255).round().ravel().tolist()))


def shadowed(host: NDArray, region: NDArray, rng: Generator) -> NDArray:
    """Darken the host where a thing is to stand: flat on the ground, or just behind it."""
    foot, (_, size) = box(region)[0].stop, extent(region)
    if rng.random() < 0.65:
        flat, lean = rng.uniform(4, 14), rng.normal(0, 3)
        warp = (1, lean, -lean * foot, 0, flat, foot - flat * (foot + 0.02 * size[0]))
    else:
        warp = (1, 0, rng.normal(0, 0.04) * size[1], 0, 1, -rng.uniform(0, 0.04) * size[0])
    shade = Image.fromarray(region * np.uint8(rng.uniform(50, 170)))
    shade = shade.transform(shade.size, Image.Transform.AFFINE, warp)
    shade = shade.filter(ImageFilter.GaussianBlur(1 + rng.uniform(0, 0.04) * int(size.min())))
    return np.array(Image.composite(Image.new("RGB", shade.size), Image.fromarray(host), shade))


def blended(below: NDArray, above: NDArray, region: NDArray, feather: float) -> NDArray:
    """Show one image inside a region and another outside it. All three have one size."""
    centre = region.shape[0] // 2, region.shape[1] // 2
    return synthesis.paste(below, above, region, centre, feather)[0]


def sized(image: NDArray, mask: NDArray, rng: Generator) -> tuple[NDArray, NDArray]:
    """Leave a photo of a usual size as it is, half of the time. Otherwise resize it."""
    if 340 <= max(mask.shape) <= 900 and rng.random() < 0.5:
        return image, mask
    scale = min(rng.uniform(460, 900) / max(mask.shape), max(1.8, 340 / max(mask.shape)))
    height, width = (max(96, round(n * scale)) for n in mask.shape)
    larger = resize(image, height, width, Image.Resampling.BICUBIC)
    return larger, resize(mask * np.uint8(255), height, width) > 127


def reshot(image: NDArray, chance: float, rng: Generator) -> NDArray:
    """Sometimes give an image another camera's blur, noise and compression."""
    return camera.shoot(image, rng) if rng.random() < chance and min(image.shape[:2]) > 7 else image
