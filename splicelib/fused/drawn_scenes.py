"""Synthetic scenes of plain, man-made things, whose clean edges are not splices.

Photo collections have few bare walls. A model that saw only them takes a door frame for a splice.
"""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

from splicelib.datasets import camera
from splicelib.images import resize


def _paint(rng: Generator) -> tuple[int, ...]:
    """Return a colour, most often a dull one."""
    tint = rng.normal(0, 60 if rng.random() < 0.2 else 10, 3)
    return tuple(int(level) for level in (rng.uniform(10, 245) + tint).clip(0, 255))


def _furnish(canvas: Image.Image, rng: Generator) -> None:
    """Draw walls, panels, bars and discs, large ones first, and mostly square to each other."""
    pen, tilt = ImageDraw.Draw(canvas), rng.normal(0, 0.15)
    for size in sorted(np.exp(rng.uniform(-3.2, -0.7, rng.integers(3, 22))), reverse=True):
        half = size * max(canvas.size) * rng.uniform(0.5, 1.2, 2)
        half[rng.integers(2)] *= rng.choice([1, 1, 0.3, 0.04])
        corners = 40 if rng.random() < 0.2 else 4
        angles = (np.arange(corners) + 0.5) * 2 * np.pi / corners
        points = half[0] * np.cos(angles) + 1j * half[1] * np.sin(angles)
        points *= rng.normal(1, 0.06, corners) if corners == 4 else 0.7
        points *= np.exp(1j * (tilt if rng.random() < 0.75 else rng.uniform(0, np.pi)))
        points += complex(*rng.random(2) * canvas.size)
        pen.polygon([(point.real, point.imag) for point in points], _paint(rng))


def draw_scene(backdrop: NDArray, height: int, width: int, rng: Generator) -> NDArray:
    """Set things before a backdrop, light them, and photograph the scene at this size."""
    large = 2 * width, 2 * height
    behind = Image.fromarray(backdrop).resize(large, Image.Resampling.BICUBIC)
    canvas = Image.new("RGB", large, _paint(rng)) if rng.random() < 0.4 else behind.copy()
    _furnish(canvas, rng)
    canvas = Image.blend(canvas, behind, rng.uniform(0, 0.12))  # no surface is quite plain
    light = rng.integers(150, 256, rng.integers(2, 7, 2).tolist(), np.uint8)
    shade = Image.fromarray(light).resize(large, Image.Resampling.BICUBIC)
    canvas = Image.composite(canvas, Image.new("RGB", large), shade)
    if rng.random() < 0.5:
        scene = canvas.reduce(2).filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 0.9)))
        return camera.shoot(np.array(scene), rng)
    scene = canvas.filter(ImageFilter.GaussianBlur(rng.uniform(0.6, 1.4)))
    how = Image.Resampling(int(rng.integers(len(Image.Resampling))))  # most photos have been shrunk
    return resize(camera.shoot(np.array(scene), rng), height, width, how)
