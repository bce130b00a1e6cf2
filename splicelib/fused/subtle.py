"""Composites that a careful forger would make, for the later stages of training.

The model soon finds nine in ten of the plain ``composites``, and then learns little from them.
These keep the scene plausible, the piece as sharp as its host, and the edge soft in places.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageEnhance
from scipy import ndimage

from splicelib.datasets import camera, synthesis
from splicelib.datasets.collections import Kind
from splicelib.fused import composites, pasting
from splicelib.fused.composites import OWN_CAMERA, Pair
from splicelib.fused.pasting import Piece, colours, extent, matched, reshot
from splicelib.fused.pool import Pool
from splicelib.images import resize

THINGS: tuple[Kind, ...] = ("person", "object")
LARGEST_SCALE = 1.25  # a piece that is enlarged more is given away by its blur


def brushed(host: NDArray, piece: Piece, centre: NDArray, softest: float, rng: Generator) -> Pair:
    """Paste a piece whose edge is crisp in places, and fades over ``softest`` pixels in others."""
    height, width = piece.opacity.shape
    patches = (rng.uniform(-1, 1, (3, 3)) + rng.uniform(-0.3, 0.8)).astype(np.float32)
    fade = rng.uniform(1, 2.2) + softest * resize(patches, height, width).clip(0, 1)
    opacity = (ndimage.distance_transform_edt(piece.opacity) / fade).clip(0, 1)
    stencil = ndimage.gaussian_filter(opacity, 0.5)
    image, mask = synthesis.overlay(
        host, piece.pixels, stencil, (round(centre[0]), round(centre[1]))
    )
    return (image, mask) if 0.001 < mask.mean() < 0.7 else (host, np.zeros_like(mask))


def _softness(piece: Piece, rng: Generator) -> float:
    """Return how far an outline may fade: not at all for half of the pieces."""
    return np.sqrt(piece.opacity.sum()) * rng.uniform(0.01, 0.07) * (rng.random() < 0.5)


def _relit(pixels: NDArray, rng: Generator) -> NDArray:
    """Leave the small error in tone and saturation that matching by eye leaves."""
    toned = Image.fromarray(camera.tone(pixels, rng))
    return np.array(ImageEnhance.Color(toned).enhance(np.exp(rng.normal(0, 0.2))))


def _subject(pool: Pool, rng: Generator) -> tuple[int, NDArray, NDArray, Kind]:
    """Return a photo's number, a view of it at its own scale, and a thing's outline and kind."""
    index, image, thing = pool.thing(THINGS, rng)
    image, region = pasting.framed(image, thing, rng)
    if max(region.shape) > 900:
        image, region = pasting.sized(image, region, rng)
    return index, image, region, thing.kind


def _posted(image: NDArray, mask: NDArray, rng: Generator) -> Pair:
    """Resize only now, so that the piece and its host are resampled alike."""
    return composites.finished(*pasting.sized(image, mask, rng), rng)


def untouched(pool: Pool, rng: Generator) -> Pair:
    """Return a genuine photo with a striking subject, treated as these composites are."""
    _, image, region, _ = _subject(pool, rng)
    return _posted(reshot(image, OWN_CAMERA, rng), np.zeros_like(region), rng)


def repasted(pool: Pool, rng: Generator) -> Pair:
    """Cut a thing out and paste it over itself, a little larger. Nothing in the scene is odd."""
    _, image, region, _ = _subject(pool, rng)
    scale, (centre, size) = rng.uniform(1.02, 1.16), extent(region)
    pixels, opacity = pasting.cut_out(image, region, scale, rng)
    piece = Piece(reshot(_relit(pixels, rng), 0.5, rng), opacity)
    centre = centre + (scale - 1) * size * rng.uniform(-0.25, 0.25, 2)
    host = reshot(image, OWN_CAMERA, rng)
    return _posted(*brushed(host, piece, centre, _softness(piece, rng), rng), rng)


def companions(pool: Pool, rng: Generator) -> Pair:
    """Put another of the subject's kind in its place or near it, from a like scene or the same."""
    index, image, subject, kind = _subject(pool, rng)
    main = rng.random() < 0.35
    if not main and rng.random() < 0.25:
        donor, region = pasting.mirrored(image, subject, rng)
    else:
        drawn = [pool.thing((kind,), rng, index)[1:] for _ in range(3)]
        best = min(drawn, key=lambda other: np.abs(colours(other[0]) - colours(image)).sum())
        donor, region = pasting.framed(*best, rng)
    scale, centre = composites.place(region, subject, main, rng)
    if scale > LARGEST_SCALE:  # so the host shrinks
        shrink = max(LARGEST_SCALE / scale, min(1, 300 / max(subject.shape)))
        (image, subject), scale, centre = (
            camera.shrink(image, subject, shrink),
            scale * shrink,
            centre * shrink,
        )
    pixels, opacity = pasting.cut_out(donor, region, scale, rng)
    pixels = matched(pixels, colours(donor), colours(image), rng.uniform(0.3, 1))
    piece, image = Piece(reshot(pixels, 0.15, rng), opacity), reshot(image, 0.15, rng)
    _, covered = composites.laid(image, piece, centre, 0)
    shaded = (
        pasting.shadowed(image, covered, rng) if covered.any() and rng.random() < 0.5 else image
    )
    pasted, mask = brushed(shaded, piece, centre, _softness(piece, rng), rng)
    if not main and (mask & subject).sum() < 0.6 * mask.sum() and rng.random() < 0.7:  # behind it
        pasted, mask = pasting.blended(pasted, image, subject, 0.8), mask & ~subject
    return _posted(pasted, mask, rng)


def grafts(pool: Pool, rng: Generator) -> Pair:
    """Brush parts of a like thing onto the subject, where they belong: a muzzle, or a hand."""
    index, image, subject, kind = _subject(pool, rng)
    image, mask = reshot(image, 0.15, rng), np.zeros_like(subject)
    _, donor, thing = pool.thing((kind,), rng, index)
    donor, whole = pasting.framed(donor, thing, rng)
    (middle, size), (target, room) = extent(whole), extent(subject)
    scale = min(float(np.sqrt(room / size).prod()), 1.6)
    for _ in range(rng.choice([1, 2, 3], p=[0.7, 0.2, 0.1])):
        inside = np.argwhere(whole)  # from the top down, and upper parts are the more often taken
        y, x = inside[int(len(inside) * rng.random() ** 2)].tolist()
        side = max(24, int(np.sqrt(len(inside)) * rng.uniform(0.4, 1.3)))
        lasso = synthesis.blob((side, side), rng)
        part = whole & synthesis.paste(donor, np.zeros((side, side, 3), "u1"), lasso, (y, x))[1]
        if part.sum() * scale**2 < 200:
            continue
        centre = target + (extent(part)[0] - middle) * room / size
        pixels, opacity = pasting.cut_out(donor, part, scale, rng)
        piece = pasting.tilted(Piece(reshot(pixels, 0.15, rng), opacity), rng.normal(0, 10))
        if (under := composites.laid(image, piece, centre, 0)[1] & subject).sum() > 50:
            pixels = matched(
                piece.pixels, colours(donor[part]), colours(image[under]), rng.uniform(0.3, 0.9)
            )
            softest = np.sqrt(opacity.sum()) * rng.uniform(0.03, 0.25)
            image, covered = brushed(image, piece._replace(pixels=pixels), centre, softest, rng)
            mask |= covered
    return _posted(image, mask, rng)


KINDS: dict[str, tuple[float, Callable[[Pool, Generator], Pair]]] = {  # with each one's share
    "untouched": (0.12, untouched),
    "genuine": (0.11, composites.genuine),
    "repasted": (0.2, repasted),
    "companions": (0.33, companions),
    "grafts": (0.17, grafts),
    "heads": (0.07, composites.heads),
}
