"""What cameras and websites do to a photo, simulated at random."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageFilter
from scipy import ndimage

from splicelib.images import recompress, resize


def _bytes(values: NDArray) -> NDArray:
    return (values + 0.5).clip(0, 255).astype(np.uint8)


def add_noise(image: NDArray, sigma: float, rng: Generator) -> NDArray:
    return _bytes(image + sigma * rng.standard_normal(image.shape, np.float32))


def _spread(samples: NDArray, where: NDArray) -> NDArray:
    """Fill in a plane that is known only ``where``, bilinearly."""

    def blur(plane: NDArray) -> NDArray:
        padded = np.pad(plane, 1, "reflect")
        down = padded[:-2] + 2 * padded[1:-1] + padded[2:]
        return down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]

    return np.where(where, samples, blur(samples * where) / blur(where.astype(np.float32)))


def _sensor(image: NDArray, rng: Generator) -> NDArray:
    """Sample through a Bayer filter, add noise that grows with the light, and demosaic."""
    y, x = (np.arange(n) + rng.integers(2) & 1 for n in image.shape[:2])
    colour = y[:, None] + x
    raw = np.take_along_axis(image, colour[..., None], 2)[..., 0].astype(np.float32)
    sigma = float(np.exp(rng.uniform(np.log(0.4), np.log(5))))
    raw += sigma * np.sqrt(0.3 + raw / 180) * rng.standard_normal(raw.shape, np.float32)
    if rng.random() < 0.25:  # blown highlights and crushed shadows keep no noise
        raw = ((raw - rng.uniform(0, 15)) * rng.uniform(1, 1.4)).clip(0, 255)
    green = _spread(raw, colour == 1)
    guide = green * (rng.random() < 0.75)  # better cameras interpolate colour differences
    red, blue = (guide + _spread(raw - guide, colour == c) for c in (0, 2))
    if rng.random() < 0.5:  # and smooth the colour noise
        size = int(rng.choice([3, 5]))
        red, blue = (green + ndimage.uniform_filter(plane - green, size) for plane in (red, blue))
    return _bytes(np.dstack([red, green, blue]))


def _filter(image: NDArray, how: ImageFilter.Filter) -> NDArray:
    return np.array(Image.fromarray(image).filter(how))


def tone(image: NDArray, rng: Generator) -> NDArray:
    """Change the exposure, the contrast and the white balance."""
    gains = np.exp(rng.normal(0, 0.05, (3, 1)) + rng.normal(-0.03, 0.1))
    curves = 255 * gains * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.18))
    return np.array(Image.fromarray(image).point(_bytes(curves).ravel().tolist()))


def _jpeg(image: NDArray, rng: Generator, lowest: int) -> NDArray:
    return recompress(
        image, int(rng.integers(lowest, 99)), subsampling=int(rng.choice([0, 1, 2, 2]))
    )


def shoot(image: NDArray, rng: Generator) -> NDArray:
    """Return the scene as some camera would record it: lens, sensor, sharpening, JPEG."""
    if rng.random() < 0.4:
        image = _filter(image, ImageFilter.GaussianBlur(rng.uniform(0.3, 1.3)))
    if rng.random() < 0.75:
        image = _sensor(image, rng)
    if rng.random() < 0.4:
        radius, percent = rng.uniform(0.6, 2), int(rng.integers(30, 150))
        image = _filter(image, ImageFilter.UnsharpMask(radius, percent, int(rng.integers(3))))
    return _jpeg(image, rng, 70) if rng.random() < 0.35 else image


def shrink(image: NDArray, mask: NDArray, scale: float) -> tuple[NDArray, NDArray]:
    size = [round(n * scale) for n in mask.shape]
    smaller = resize(image, size[0], size[1], Image.Resampling.LANCZOS)
    return smaller, resize(mask.astype(np.float32), size[0], size[1]) > 0.5


def publish(image: NDArray, mask: NDArray, rng: Generator) -> tuple[NDArray, NDArray]:
    """Return a finished photo as a website would serve it: often smaller, and always a JPEG."""
    scale = rng.uniform(0.55, 0.95)
    if rng.random() < 0.5 and scale * max(mask.shape) > 360:
        image, mask = shrink(image, mask, scale)
    return _jpeg(image, rng, 60), mask
