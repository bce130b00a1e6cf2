"""Drawing, in one style. Nothing here opens a window or writes a file."""

import io
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as _Figure
from matplotlib.rcsetup import cycler
from numpy.typing import NDArray

from splicelib import markov
from splicelib.images import resize
from splicelib.intervals import Estimate

# Okabe and Ito's palette, which readers with colour blindness can tell apart.
BLUE, RED, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
SKY, PINK, GREY = "#56B4E9", "#CC79A7", "#808080"
COLOURS = {"sgn": BLUE, "bappy": RED, "mfcn": GREEN, "cfa2": ORANGE, "noi1": SKY, "blk": PINK}
COLOURS |= {"dct": "#000000", "everything": GREY, "threshold": GREY, "enhanced": BLUE}
WIDTH = 8.0  # inches
STYLE: Any = [
    "default",
    {"font.size": 10, "axes.titlesize": 10, "legend.fontsize": 9, "legend.frameon": False},
    {"axes.spines.top": False, "axes.spines.right": False, "pdf.fonttype": 42},
    {"axes.prop_cycle": cycler(color=[BLUE, RED, GREEN, ORANGE, SKY, PINK])},
]
styled = matplotlib.style.context(STYLE)  # a decorator for every function that draws


class Figure(_Figure):
    """A figure that shows itself in a notebook, and always encodes to the same bytes."""

    @styled
    def encode(self, format: str = "png", dpi: int = 150) -> bytes:
        buffer = io.BytesIO()
        unstamped = {"CreationDate": None} if format == "pdf" else {}
        self.savefig(buffer, format=format, dpi=dpi, metadata=unstamped)
        self.set_layout_engine("none")  # another pass would shift the layout by a hair
        return buffer.getvalue()

    def _repr_png_(self) -> bytes:
        return self.encode(dpi=100)

    def __repr__(self) -> str:
        return "<Figure>"

    @styled
    def caption(self, text: str) -> "Figure":
        lines = textwrap.wrap(text, 122)
        self.set_figheight(self.get_figheight() + 0.15 * len(lines) + 0.1)
        self.supxlabel("\n".join(lines), x=0.01, ha="left", size=8.5, parse_math=False)
        return self


def grid(
    rows: int = 1, columns: int = 1, height: float = 3, **sharing: Any
) -> tuple[Figure, NDArray]:
    figure = Figure((WIDTH, height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **sharing)


def picture(axes: Axes, array: NDArray, title: str = "") -> Any:
    """Show a photo, a mask (white = spliced), grey levels, or a map from 0 to 1."""
    if (scale := 700 / max(array.shape[:2])) < 1:
        plain = array if array.dtype == np.uint8 else array.astype(np.float32)
        height, width = (max(1, round(n * scale)) for n in array.shape[:2])
        smaller = resize(plain, height, width)
        array = smaller > 0.5 if array.dtype == bool else smaller
    colours = "magma" if array.dtype.kind == "f" else "gray"
    axes.set(xticks=[], yticks=[], title=title)
    axes.spines[:].set(visible=True, color=GREY, linewidth=0.5)
    return axes.imshow(array, colours, vmin=0, vmax=255 if array.dtype == np.uint8 else 1)


@styled
def gallery(
    rows: Sequence[Sequence[NDArray]], titles: Sequence[str] = (), labels: Sequence[str] = ()
) -> Figure:
    """Lay pictures out in rows. ``titles`` go over them in order, ``labels`` beside rows."""
    columns, aspect = len(rows[0]), min(rows[0][0].shape[0] / rows[0][0].shape[1], 1.2)
    height = len(rows) * min((WIDTH - 0.5) / columns * aspect, 3) + 0.3 * -(-len(titles) // columns)
    figure, axes = grid(len(rows), columns, height + 0.1)
    names, heat = iter(titles), None
    for own, array in zip(axes.flat, (array for row in rows for array in row)):
        shown = picture(own, array, next(names, ""))
        heat = shown if array.dtype.kind == "f" else heat
    for own, label in zip(axes[:, 0], labels):
        own.set_ylabel(
            label, **({"rotation": 0, "ha": "right", "va": "center"} if len(rows) > 3 else {})
        )
    if heat:
        figure.colorbar(heat, ax=axes, label="P(spliced)", shrink=0.8, pad=0.015, ticks=[0, 0.5, 1])
    return figure


def row(**pictures: NDArray) -> Figure:
    """Show pictures side by side, each under its keyword."""
    return gallery([list(pictures.values())], [name.replace("_", " ") for name in pictures])


def points(axes: Axes, x: Sequence[float], estimates: Sequence[Estimate], **style: Any) -> None:
    value, low, high = np.transpose(estimates)
    axes.errorbar(x, value, np.abs([value - low, high - value]), capsize=3, **style)


@styled
def curves(x: Any, lines: Mapping[str, Any], xlabel: str, ylabel: str) -> Figure:
    figure, axes = grid(height=2.8)
    for label, y in lines.items():
        axes[0, 0].plot(x, y, "o-", label=label, markersize=4)
    axes[0, 0].set(xlabel=xlabel, ylabel=ylabel)
    figure.legend(loc="outside right upper")
    return figure


def matrix(axes: Axes, transitions: NDArray) -> Any:
    half = len(transitions) // 2
    extent = (-half - 0.5, half + 0.5, half + 0.5, -half - 0.5)
    ticks = range(-half, half + 1, 1 + half // 5)
    axes.set(xlabel="next state", ylabel="state", xticks=ticks, yticks=ticks)
    return axes.imshow(transitions, "viridis", vmin=0, extent=extent)


@styled
def state_selection(values: NDArray, borders: NDArray) -> Figure:
    """Show horizontal differences with their borders, each state's share, and the transitions."""
    n, states = 2 * len(borders) + 1, markov.states(values, borders)
    figure, axes = grid(1, 3, 2.6)
    spread, shares, steps = axes[0]
    reach = max(12, 1.15 * borders[-1])
    spread.hist(values.ravel(), 161, (-reach, reach), color=SKY, histtype="stepfilled")
    spread.vlines(
        [*borders, *-borders], 0, 1, RED, linewidth=0.8, transform=spread.get_xaxis_transform()
    )
    spread.set(xlabel="difference", ylabel="count", yscale="log", title="Borders")
    shares.bar(
        np.arange(n) - n // 2, 100 * np.bincount(states.ravel() + n // 2, minlength=n) / states.size
    )
    shares.set(xlabel="state", ylabel="share (%)", title="States")
    shares.locator_params(axis="x", integer=True)
    shown = matrix(steps, markov.probabilities(markov.transition_counts(states, n).sum(0)))
    steps.set_title("Transitions")
    figure.colorbar(shown, label="probability")
    return figure


@styled
def svm_grid(scores: NDArray, Cs: Sequence[float], gammas: Sequence[float]) -> Figure:
    figure, axes = grid(height=2.8)
    shown = axes[0, 0].imshow(100 * scores, "viridis", aspect="auto")
    axes[0, 0].set(xlabel="γ × features", ylabel="C")
    axes[0, 0].set_xticks(range(len(gammas)), [f"{gamma:g}" for gamma in gammas])
    axes[0, 0].set_yticks(range(len(Cs)), [f"{C:g}" for C in Cs])
    figure.colorbar(shown, label="validation accuracy (%)")
    return figure
