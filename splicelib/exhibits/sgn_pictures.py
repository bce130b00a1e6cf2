"""The SGN paper's pictures: Figures 1 to 5 and 7. They show the first test photos, not the best."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.text import Text
from numpy.typing import NDArray
from torch import Tensor

from splicelib import demo, plots, synthesis
from splicelib.datasets import LAYOUTS
from splicelib.examples import Examples
from splicelib.plots import Figure
from splicelib.profiles import Profile
from splicelib.results import NAMES, NOT_RUN, RIVALS
from splicelib.sgn import HIDDEN, PATCH, SGN


def _at_hand(profile: Profile, *names: str) -> tuple[list[Examples], str]:
    """Return the examples for the paper's datasets, and a note of those that are absent."""
    if profile.root is None:
        titles = " and ".join(LAYOUTS[name].title for name in names)
        return [Examples(profile)], f"{Examples(profile).source}. The paper shows {titles}"
    present = [name for name in names if name in profile.store.digests]
    found = [Examples(profile, name) for name in present]
    absent = [
        f"{LAYOUTS[n].title}: {NOT_RUN} (see data/README.md)" for n in names if n not in present
    ]
    return found, "; ".join([examples.source for examples in found] + absent)


def _masks(
    profile: Profile, names: list[str], methods: list[str], photos: slice
) -> tuple[list[list[NDArray]], str]:
    found, source = _at_hand(profile, *names)
    return [
        [*sample.read(), *(examples.find(sample, method).mask for method in methods)]
        for examples in found
        for sample in examples.split.test[photos]
    ], source


def _not_run() -> Figure:
    figure, axes = plots.grid(height=1)
    axes[0, 0].axis("off")
    axes[0, 0].text(0.5, 0.5, NOT_RUN, ha="center", va="center")
    return figure


def sgn_fig1(profile: Profile) -> tuple[Figure, str]:
    """Patches alone against patches with the whole photo"""
    names = (
        ["carvalho"]
        if profile.root is None or "carvalho" in profile.store.digests
        else ["carvalho", "columbia"]
    )
    rows, source = _masks(profile, names, ["bappy", "sgn"], slice(2))
    titles = ["Photo", "Truth", NAMES["bappy"], NAMES["sgn"]]
    return plots.gallery(rows, titles) if rows else _not_run(), source


def sgn_fig2(profile: Profile) -> tuple[Figure, str]:
    """How a splice is made"""
    donor, host = demo.photo("flower.jpg"), demo.photo("china.jpg")
    orange = donor[..., 0] > donor[..., 2].astype(int) + 25
    region = synthesis.largest(orange & (np.hypot(*np.ogrid[-225:202, -308:332]) < 142))
    piece, opacity = synthesis.cut(donor, region, 0.6)
    image, mask = synthesis.paste(host, piece, opacity, (130, 490), feather=1.5)
    alone, _ = synthesis.paste(np.full_like(host, 255), piece, opacity, (130, 490), feather=1.5)
    titles = ["Donor", "Cut", "Move, rescale, feather", "Host", "Splice", "Truth"]
    return plots.gallery([[donor, region, alone], [host, image, mask]], titles), "Demo photos"


def _box(axes: Axes, x: float, y: float, text: str, colour: str, *sources: Text) -> Text:
    frame = {"boxstyle": "round,pad=0.35", "facecolor": colour + "30", "edgecolor": colour}
    box = axes.text(x, y, text, ha="center", va="center", size=8.5, bbox=frame)
    for source in sources:
        arrow = {
            "arrowstyle": "->",
            "patchA": source.get_bbox_patch(),
            "patchB": box.get_bbox_patch(),
        }
        axes.annotate("", (x, y), source.get_position(), arrowprops=arrow, zorder=4)
    return box


def sgn_fig3(profile: Profile) -> tuple[Figure, str]:
    """The Semi-Global Network and its CRF"""
    figure, axes = plots.grid(height=3.2)
    at, network = axes[0, 0], SGN()
    at.set(xlim=(-0.4, 5.4), ylim=(-0.4, 2.4))
    at.axis("off")

    def channels(*kernels: Tensor) -> str:
        return "→".join(str(n) for n in [kernels[0].shape[1], *(k.shape[0] for k in kernels)])

    local, whole, plain = plots.BLUE, plots.ORANGE, plots.GREY
    photo = _box(at, 0, 2, "photo at\n224×224", plain)
    frozen = _box(at, 1, 2, "ResNet18\n(frozen)", whole, photo)
    feature = _box(at, 2, 2, f"linear\n512→{HIDDEN}", whole, frozen)
    patch = _box(at, 0, 1, f"patch of\n{PATCH}×{PATCH}", plain)
    low = _box(at, 1, 1, f"5×5 conv.\n{channels(network.low1, network.low2)}", local, patch)
    lstm = _box(at, 2, 1, f"LSTM, {network.lstm.num_layers} layers,\nover 64 blocks", local, low)
    joined = _box(at, 3.15, 2, "join with the\nlast step; linear", whole, feature, lstm)
    _box(at, 4.2, 2, "patch\nlabel L", plain, joined)
    tiles = _box(at, 3.15, 1, "each step as\na 16×16 tile", local, lstm)
    head = f"5×5 conv., pool\n{channels(network.mask1, network.mask2, network.mask3)}"
    mask = _box(at, 5.15, 1, "patch\nmask M", plain, _box(at, 4.2, 1, head, local, tiles))
    stitched = _box(at, 5.15, 0, "all masks,\nstitched", plain, mask)
    crf = _box(at, 3.7, 0, "dense CRF, on the\nphoto's colours", plots.GREEN, stitched)
    _box(at, 2.3, 0, "spliced\nregion", plain, crf)
    count = sum(parameter.numel() for parameter in network.parameters())
    return figure, f"A diagram, with no data; {count:,} trainable parameters"


def sgn_fig4(profile: Profile) -> tuple[Figure, str]:
    """What the CRF does"""
    examples = Examples(profile)
    model, rows = examples.model(), []
    for image, truth in (sample.read() for sample in examples.split.test[:3]):
        maps = model.maps(image)
        rows.append([image, truth, maps["mask"], maps["mask"] > 0.5, maps["crf"] > 0.5])
    titles = ["Photo", "Truth", "SGN's map", "Without CRF", "With CRF"]
    return plots.gallery(rows, titles), examples.source


def _every_method(profile: Profile, names: list[str], photos: slice) -> tuple[Figure, str]:
    methods = [*RIVALS[::-1], "sgn"]
    columns, source = _masks(profile, names, methods, photos)
    labels = ["Photo", "Truth", *(NAMES[method] for method in methods)]
    return plots.gallery(list(zip(*columns)), labels=labels) if columns else _not_run(), source


def sgn_fig5(profile: Profile) -> tuple[Figure, str]:
    """Every method's mask, as for Columbia and NC2016"""
    both = {"columbia", "nc2016"} <= profile.store.digests.keys()
    return _every_method(profile, ["columbia", "nc2016"], slice(3 if both else 6))


def sgn_fig7(profile: Profile) -> tuple[Figure, str]:
    """Every method's mask, as for Carvalho"""
    return _every_method(profile, ["carvalho"], slice(6, 12))
