"""Screenshots, charts and captions. Their edges are as sharp as a paste's, yet none is a splice."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont, ImageOps

LETTERS = list("eeeettaaooiinnsshhrrdlcumwfgypbvk019.,ATS       ")


def _words(length: float, rng: Generator) -> str:
    return "".join(rng.choice(LETTERS, max(2, int(length))))


def _colour(level: float, tint: float, rng: Generator) -> tuple[int, ...]:
    return tuple(int(value) for value in rng.normal(level, tint, 3).clip(0, 255))


def _paragraph(panel: Image.Image, ink: tuple[int, ...], rng: Generator) -> None:
    size = int(np.exp(rng.uniform(2.1, 3.4)))
    pen, font = ImageDraw.Draw(panel), ImageFont.load_default(size)
    for top in range(4, panel.height - size, round(size * rng.uniform(1.2, 2))):
        words = _words(2 * panel.width / size * rng.uniform(0.3, 1), rng)
        pen.text((8, top), words, ink if rng.random() < 0.85 else _colour(120, 70, rng), font)


def _chart(panel: Image.Image, ink: tuple[int, ...], rng: Generator) -> None:
    pen, (width, height) = ImageDraw.Draw(panel), panel.size
    pen.line([(6, 4), (6, height - 6), (width - 4, height - 6)], ink)
    places = np.linspace(10, width - 10, rng.integers(4, 20))
    for _ in range(rng.integers(1, 4)):
        points, colour = (
            list(zip(places, rng.random(len(places)) * (height - 8))),
            _colour(130, 70, rng),
        )
        if rng.random() < 0.5:
            pen.line(points, colour, int(rng.integers(1, 4)))
        else:
            for x, y in points:
                pen.rectangle((x, y, x + 0.6 * (places[1] - places[0]), height - 7), colour)


def _buttons(panel: Image.Image, ink: tuple[int, ...], rng: Generator) -> None:
    pen = ImageDraw.Draw(panel)
    for _ in range(rng.integers(1, 7)):
        size = rng.uniform([20, 16], [0.6 * panel.width + 20, 0.4 * panel.height + 16])
        x, y = rng.random(2) * (panel.size - size)
        pen.rounded_rectangle(
            (x, y, x + size[0], y + size[1]), int(rng.integers(20)), _colour(150, 60, rng)
        )
        pen.text((x + 6, y + 3), _words(size[0] / 10, rng), ink, ImageFont.load_default(14))


def screenshot(photo: NDArray, rng: Generator) -> NDArray:
    """Draw a page of text, charts and buttons, which may show a photo."""
    width, height = (int(n) for n in rng.integers([360, 300], [900, 760]))
    paper = 250 if rng.random() < 0.7 else 25
    page, ink = (
        Image.new("RGB", (width, height), _colour(paper, 4, rng)),
        _colour(260 - paper, 8, rng),
    )
    panels = [(0, 0, width, height)]
    for _ in range(rng.integers(5)):  # cut the largest panel in two
        x, y, w, h = panels.pop(int(np.argmax([w * h for _, _, w, h in panels])))
        if w * rng.uniform(0.3, 1.2) > h:
            cut = int(w * rng.uniform(0.2, 0.8))
            panels += [(x, y, cut, h), (x + cut, y, w - cut, h)]
        else:
            cut = int(h * rng.uniform(0.15, 0.85))
            panels += [(x, y, w, cut), (x, y + cut, w, h - cut)]
    for x, y, w, h in panels:
        panel = Image.new(
            "RGB", (max(32, w - 6), max(32, h - 6)), _colour(paper, int(rng.choice([2, 25])), rng)
        )
        if rng.random() < 0.18:
            panel, photo = ImageOps.fit(Image.fromarray(photo), panel.size), photo[::2, ::2]
        else:
            (_paragraph, _chart, _buttons)[rng.choice(3, p=[0.6, 0.2, 0.2])](panel, ink, rng)
        page.paste(panel, (x + 3, y + 3))
    return np.array(page)


def captioned(image: NDArray, rng: Generator) -> NDArray:
    """Add a caption, a watermark or a plain border."""
    picture = Image.fromarray(image)
    pen, (width, height) = ImageDraw.Draw(picture, "RGBA"), picture.size
    if rng.random() < 0.25:
        border = int(rng.integers(2, 4 + height // 20))
        pen.rectangle(
            (0, 0, width, height), None, _colour(int(rng.choice([0, 255])), 3, rng), border
        )
        return np.array(picture)
    size = max(8, int(height * np.exp(rng.uniform(-3.6, -2.2))))
    top = int(rng.choice([0.3 * size, height - 1.6 * size, height - 1.6 * size]))
    if rng.random() < 0.3:
        pen.rectangle((0, top, width, top + 1.4 * size), _colour(60, 50, rng))
    words, font = (
        _words(rng.uniform(0.15, 1) * 1.7 * width / size, rng),
        ImageFont.load_default(size),
    )
    place = rng.random() * max(0, width - pen.textlength(words, font)), top
    stroke = int(rng.integers(1 + size // 12))
    pen.text(place, words, _colour(250, 30, rng), font, stroke_width=stroke, stroke_fill="black")
    return np.array(picture)
