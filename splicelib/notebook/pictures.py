"""The few kinds of picture that many notebooks draw. Fonts and sizes come from the style sheet."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from numpy.typing import NDArray

from splicelib.images import resize
from splicelib.metrics import Estimate

# Each method keeps its place in the style sheet's colours.
COLOURS = {
    method: f"C{place}"
    for place, method in enumerate(
        ["sgn", "bappy", "mfcn", "cfa2", "noi1", "blk", "dct", "everything"]
    )
}


def size(aspect: float) -> tuple[float, float]:
    """Return the style sheet's width, and that many times it as the height."""
    width = plt.rcParams["figure.figsize"][0]
    return width, aspect * width


def picture(axes: Axes, array: NDArray, title: str = "") -> AxesImage:
    """Show a photo, a mask (white = spliced), grey levels, or a map from 0 to 1."""
    if (scale := 700 / max(array.shape[:2])) < 1:
        plain = array if array.dtype == np.uint8 else array.astype(np.float32)
        height, width = (max(1, round(n * scale)) for n in array.shape[:2])
        smaller = resize(plain, height, width)
        array = smaller > 0.5 if array.dtype == bool else smaller
    colours = "magma" if array.dtype.kind == "f" else "gray"
    axes.set(xticks=[], yticks=[], title=title)
    axes.spines[:].set(visible=True, color="grey", linewidth=0.5)
    return axes.imshow(array, colours, vmin=0, vmax=255 if array.dtype == np.uint8 else 1)


def gallery(
    rows: Sequence[Sequence[NDArray]],
    titles: Sequence[str] = (),
    labels: Sequence[str] = (),
    scale: str = "P(spliced)",
) -> Figure:
    """Lay pictures out in rows. ``titles`` go over them in order, ``labels`` beside rows.

    ``scale`` says what a map's colours mean.
    """
    columns, aspect = len(rows[0]), min(rows[0][0].shape[0] / rows[0][0].shape[1], 1.2)
    lettering = (
        2.2 * plt.rcParams["font.size"] / 72 / size(1)[0] * (0.3 - (-len(titles) // columns))
    )
    height = len(rows) * min(0.92 / columns * aspect, 0.36) + lettering
    figure, axes = plt.subplots(len(rows), columns, figsize=size(height), squeeze=False)
    names, heat = iter(titles), None
    for own, array in zip(axes.flat, (array for row in rows for array in row)):
        shown = picture(own, array, next(names, ""))
        heat = shown if array.dtype.kind == "f" else heat
    level: dict[str, Any] = {"rotation": 0, "ha": "right", "va": "center"} if len(rows) > 3 else {}
    for own, label in zip(axes[:, 0], labels):
        own.set_ylabel(label, **level)
    if heat:
        figure.colorbar(heat, ax=axes, label=scale, shrink=0.8, pad=0.015, ticks=[0, 0.5, 1])
    return figure


def row(**pictures: NDArray) -> None:
    """Show pictures side by side, each under its keyword."""
    gallery([list(pictures.values())], [name.replace("_", " ") for name in pictures])


def points(axes: Axes, x: Any, estimates: Sequence[Estimate], **style: Any) -> None:
    """Draw estimates with their intervals."""
    value, low, high = np.transpose(estimates)
    axes.errorbar(x, value, np.abs([value - low, high - value]), **style)


def matrix(axes: Axes, transitions: NDArray) -> AxesImage:
    """Show transition probabilities between the states −T … T."""
    T = len(transitions) // 2
    axes.set(xlabel="next state", ylabel="state", xticks=[-T, 0, T], yticks=[-T, 0, T])
    return axes.imshow(transitions, vmin=0, extent=(-T - 0.5, T + 0.5, T + 0.5, -T - 0.5))
