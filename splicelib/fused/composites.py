"""The fused model's training photos. Each is new, and made in one of the ways that forgers work.

Every kind returns an image and its mask. A host is drawn and treated as a genuine photo is, so only
the paste itself can tell the two apart.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageOps

from splicelib.datasets import Sample, camera, synthesis
from splicelib.fused import graphics, pasting
from splicelib.fused.drawn_scenes import draw_scene
from splicelib.fused.pasting import Piece, colours, extent, matched, reshot
from splicelib.fused.pool import Pool
from splicelib.images import as_image

Pair = tuple[NDArray, NDArray]
ALIKE = 0.6  # the share of donors that look like their host
OWN_CAMERA = 0.3  # the chance that a host, or a piece, gets a simulated camera of its own


def _host(pool: Pool, rng: Generator) -> tuple[int, NDArray, NDArray]:
    """Return a photo's number, a view of it, and its main thing's outline, if that is known."""
    index = pool.pick(rng)
    image, things = pool.sources[index].read()
    main = next((thing for thing in things if thing.kind != "backdrop"), None)
    image, subject = pasting.sized(*pasting.framed(image, main, rng), rng)
    return index, reshot(image, OWN_CAMERA, rng), subject


def finished(image: NDArray, mask: NDArray, rng: Generator) -> Pair:
    """Filter, caption and post a photo. Some are posted twice, and some never."""
    image = reshot(camera.tone(image, rng) if rng.random() < 0.5 else image, 0.1, rng)
    if rng.random() < 0.05:
        image = np.array(Image.fromarray(image).convert("L").convert("RGB"))
    if rng.random() < 0.08:
        image = graphics.captioned(image, rng)
    for _ in range(rng.choice(3, p=[0.17, 0.68, 0.15])):
        image, mask = camera.publish(image, mask, rng)
    return image, mask


def place(region: NDArray, subject: NDArray, main: bool, rng: Generator) -> tuple[float, NDArray]:
    """Choose a piece's scale and centre. ``subject`` outlines the host's own main thing."""
    frame, (centre, size) = np.array(subject.shape), extent(region)
    if subject.mean() > 0.01 and rng.random() < 0.55:  # in the subject's place, or beside it
        other, room = extent(subject)
        scale = float(np.sqrt(room / size).prod()) * rng.uniform(*(1, 1.3) if main else (0.6, 1.1))
        aside = (
            0 if main else rng.choice([-1, 1]) * rng.uniform(0.3, 0.7) * (room + scale * size)[1]
        )
        centre = other + [(room - scale * size)[0] / 2, aside]
    elif main or rng.random() < 0.3:  # where it stood in its own photo
        scale = np.sqrt(subject.size / region.size) * rng.uniform(*(0.8, 1.2) if main else (0.5, 1))
        centre = frame * (centre / region.shape + rng.normal(0, [0.03, 0.15]))
    else:
        scale = np.sqrt(subject.size * np.exp(rng.uniform(-5, -1.8)) / region.sum())
        centre = frame * rng.uniform([0.3, 0.1], [0.85, 0.9])
    scale, centre = min(scale, 2.2), centre.clip(0.08 * frame, 0.92 * frame)
    # A side that the donor's frame cut off has to lie beyond the host's frame too.
    for axis, rows in enumerate((region, region.T)):
        half = scale * size[axis] / 2
        if rows[0].mean() > 0.04:
            centre[axis] = min(centre[axis], half - 8)
        if rows[-1].mean() > 0.04:
            centre[axis] = max(centre[axis], frame[axis] - half + 8)
    return scale, centre


def laid(host: NDArray, piece: Piece, centre: NDArray, feather: float) -> Pair:
    """Paste a piece, unless hardly any of it would show, or hardly any of the host."""
    image, mask = synthesis.paste(host, *piece, (round(centre[0]), round(centre[1])), feather)
    return (image, mask) if 0.002 < mask.mean() < 0.7 else (host, np.zeros_like(mask))


def genuine(pool: Pool, rng: Generator) -> Pair:
    _, image, subject = _host(pool, rng)
    return finished(image, np.zeros_like(subject), rng)


def objects(pool: Pool, rng: Generator) -> Pair:
    """Paste one, two or three people or things. The first is often the photo's main subject."""
    index, image, subject = _host(pool, rng)
    mask, scene = np.zeros_like(subject), colours(image)
    for count in range(rng.choice([1, 2, 3], p=[0.7, 0.2, 0.1])):
        like = index if rng.random() < ALIKE else None
        _, donor, thing = pool.thing(("person", "object"), rng, like)
        donor, region = pasting.framed(donor, thing, rng)
        main = not count and rng.random() < 0.45
        scale, centre = place(region, subject, main, rng)
        pixels, opacity = pasting.cut_out(donor, region, scale, rng)
        if (how := rng.random()) < 0.5:  # as if under the host's light
            pixels = matched(pixels, colours(donor), scene, rng.uniform(0.3, 0.9))
        elif how < 0.8:
            pixels = matched(pixels, colours(donor[region]), scene, rng.uniform(0.1, 0.5))
        piece, feather = Piece(reshot(pixels, OWN_CAMERA, rng), opacity), rng.uniform(0.3, 1.4)
        pasted, covered = laid(image, piece, centre, feather)
        if covered.any() and rng.random() < 0.35:
            pasted, _ = laid(pasting.shadowed(image, covered, rng), piece, centre, feather)
        hidden = covered & subject
        if not main and 0 < hidden.sum() < 0.5 * covered.sum() and rng.random() < 0.5:
            pasted, covered = pasting.blended(pasted, image, subject, feather), covered & ~subject
        image, mask = pasted, mask | covered
    return finished(image, mask, rng)


def heads(pool: Pool, rng: Generator) -> Pair:
    """Put one person's head, or only the face, on another."""

    def person(least: float) -> Pair:
        """Look for an outline with a disc of a head's size at its top, of radius ``least``."""
        for _ in range(12):
            _, image, thing = pool.thing(("person",), rng)
            image, mask = pasting.framed(image, thing, rng)
            radius = pasting.head(mask)[1]
            if least < radius and 0.025 < radius / max(mask.shape) < 0.2 and not mask[0].any():
                break
        return image, mask

    image, body = pasting.sized(*person(0), rng)
    centre, radius = pasting.head(body)
    donor, region = person(min(radius / 1.5, 36))
    middle, own = pasting.head(region)
    face = rng.random() < 0.3
    y, x = (np.ogrid[: region.shape[0], : region.shape[1]][i] - middle[i] for i in (0, 1))
    tall, wide = (0.95, 0.75) if face else (1.5, 1.3)
    region = region & (((y - 0.35 * own) / tall) ** 2 + (x / wide) ** 2 < own**2)
    scale = radius / own * (1 if face else rng.uniform(1.05, 1.35))
    pixels, opacity = pasting.cut_out(donor, region, scale, rng)
    top, left = (centre - 0.6 * radius).clip(0).astype(int)
    skin = image[top:, left:][: 2 + int(1.6 * radius), : 2 + int(1.2 * radius)]
    pixels = matched(pixels, colours(donor[region]), colours(skin), rng.uniform(0.4 * face, 0.8))
    piece = pasting.tilted(Piece(reshot(pixels, OWN_CAMERA, rng), opacity), rng.normal(0, 7))
    centre = centre + scale * (extent(region)[0] - middle)
    feather = 0.08 * radius if face else rng.uniform(0.5, 1.6)
    return finished(*laid(reshot(image, OWN_CAMERA, rng), piece, centre, feather), rng)


def backdrops(pool: Pool, rng: Generator) -> Pair:
    """Give a landscape another sky, or a subject another background.

    The second is the same picture as the subject pasted there, so the smaller side is marked.
    """
    sky = rng.random() < 0.35
    index, image, thing = pool.thing(("backdrop",) if sky else ("person", "object"), rng)
    image, region = pasting.sized(*pasting.framed(image, thing, rng), rng)
    if sky:
        _, other, backdrop = pool.thing(("backdrop",), rng)
        other = other[: int((0.2 + backdrop.mask.mean()) * len(other))]
    else:
        other = as_image(pool.sources[pool.pick(rng, index if rng.random() < 0.3 else None)].photo)
    fitted = ImageOps.fit(Image.fromarray(other), region.shape[::-1], centering=(rng.random(), 0))
    other = reshot(np.array(fitted), OWN_CAMERA, rng)
    image = matched(image, colours(image), colours(other), rng.uniform(0, 0.6))
    kept = pasting.trimmed(~region if sky else region, 1.5, rng)
    image = pasting.blended(other, reshot(image, OWN_CAMERA, rng), kept, rng.uniform(0.3, 1.4))
    return finished(image, ~kept if sky or kept.mean() > 0.6 else kept, rng)


def _plain_scene(pool: Pool, like: int | None, rng: Generator) -> tuple[int, NDArray]:
    """Return a photo or a drawn scene, fresh from a simulated camera."""
    index = pool.pick(rng, like)
    image = as_image(pool.sources[index].photo)
    if rng.random() < 0.4:
        width = int(rng.integers(400, 760))
        return index, draw_scene(image, round(width * rng.choice([2 / 3, 3 / 4])), width, rng)
    image, _ = pasting.sized(*pasting.framed(image, None, rng), rng)
    return index, reshot(camera.tone(image, rng), 0.9, rng)


def shapes(pool: Pool, rng: Generator) -> Pair:
    """Paste a large shape that follows no thing, often with a hard edge. A fifth stay genuine."""
    index, image = _plain_scene(pool, None, rng)
    mask = np.zeros(image.shape[:2], bool)
    if rng.random() < 0.8:
        if rng.random() < 0.2:  # the same scene through another camera gives nothing else away
            donor = camera.shoot(camera.tone(image, rng), rng)
        else:
            donor = _plain_scene(pool, index if rng.random() < 0.4 else None, rng)[1]
        region = synthesis.blob(donor.shape, rng, int(rng.choice([4, 5, 7, 12, 30, 120])))
        scale = np.sqrt(mask.size * rng.uniform(0.08, 0.5) / region.sum())
        piece = Piece(*synthesis.cut(donor, region, 1 if rng.random() < 0.5 else scale))
        centre = rng.uniform(0.1, 0.9, 2) * mask.shape
        image, mask = laid(image, piece, centre, rng.uniform(0.4, 1.5) * (rng.random() < 0.4))
    return camera.publish(image, mask, rng) if rng.random() < 0.4 else (image, mask)


def screenshots(pool: Pool, rng: Generator) -> Pair:
    image = graphics.screenshot(as_image(pool.sources[pool.pick(rng)].photo), rng)
    mask = np.zeros(image.shape[:2], bool)
    return camera.publish(image, mask, rng) if rng.random() < 0.5 else (image, mask)


def variation(sample: Sample, rng: Generator) -> Pair:
    """Return a real photo cropped, mirrored and published. Spliced and authentic fare alike."""
    image, mask = pasting.cropped(*sample.read(), 0.8, rng)
    return camera.publish(camera.tone(image, rng), mask, rng)


KINDS: dict[str, tuple[float, Callable[[Pool, Generator], Pair]]] = {  # with each one's share
    "genuine": (0.23, genuine),
    "screenshots": (0.025, screenshots),
    "objects": (0.36, objects),
    "heads": (0.07, heads),
    "backdrops": (0.09, backdrops),
    "shapes": (0.14, shapes),
}
