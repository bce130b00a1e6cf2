"""The Markov paper's view of its features: Figures 1 to 4 and Tables 1 to 3."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from splicelib import markov, plots
from splicelib.examples import grey_blocks
from splicelib.exhibits.table import Table
from splicelib.plots import Figure
from splicelib.profiles import Profile
from splicelib.results import Detection
from splicelib.transforms import block_dct

WAYS = {"h": "horizontal", "v": "vertical"}
BANDS = {"H": "horizontal", "V": "vertical", "D": "diagonal"}


def markov_fig1(profile: Profile) -> tuple[Figure, str]:
    """From a block to its features"""
    data, source = grey_blocks(profile)
    block = data.pixels[data.spliced][:1]
    coefficients = np.abs(block_dct(block))
    differences = markov.differences(coefficients)
    states = markov.states(differences, markov.threshold_borders(7))
    figure, axes = plots.grid(1, 5, 2.5)
    shown = plots.picture(axes[0, 0], block[0], "Block →")
    figure.colorbar(shown, location="bottom", ticks=[0, 255])
    steps = (
        ("|BDCT| →", coefficients, 0, 20),
        ("Differences →", differences, -10, 10),
        ("States →", states, -3, 3),
    )
    for at, (title, array, low, high) in zip(axes[0, 1:], steps):
        shown = at.imshow(array[0, :32, :32], "RdBu_r" if low else "gray", vmin=low, vmax=high)
        at.set(title=title, xticks=[], yticks=[])
        figure.colorbar(shown, location="bottom", ticks=sorted({low, 0, high}))
    shown = plots.matrix(axes[0, 4], markov.probabilities(markov.transition_counts(states, 7))[0])
    axes[0, 4].set(title="Transitions", xticks=[-3, 0, 3], yticks=[-3, 0, 3])
    figure.colorbar(shown, location="bottom")
    return figure, f"{source}. The middle three show the top left 32×32; T = 3"


def _histogram(at: Axes, runs: Detection, array: str, title: str) -> None:
    shares = 100 * np.array(runs.spread[array]["histogram"])
    at.stairs(shares, np.linspace(-30.05, 30.05, len(shares) + 1), fill=True)
    at.set(title=title, xlabel="difference", ylabel="share in a bin of 0.1 (%)")
    at.label_outer()


def markov_fig2(profile: Profile) -> tuple[Figure, str]:
    """Histograms of BDCT differences"""
    runs, (figure, axes) = Detection(profile.store), plots.grid(1, 2, 2.7, sharey=True)
    for at, (way, name) in zip(axes[0], WAYS.items()):
        _histogram(at, runs, f"bdct-{way}", f"{name.capitalize()} differences")
    return figure, f"On the {runs.source}"


def markov_fig3(profile: Profile) -> tuple[Figure, str]:
    """Histograms of horizontal DWT differences"""
    runs, (figure, axes) = Detection(profile.store), plots.grid(2, 3, 4.6, sharey="row")
    for level, row in enumerate(axes, 1):
        for at, (band, name) in zip(row, BANDS.items()):
            _histogram(at, runs, f"dwt{level}-{band}-h", f"Level {level}, {name} band")
    return figure, f"On the {runs.source}"


def markov_fig4(profile: Profile) -> tuple[Figure, str]:
    """Authentic and spliced blocks"""
    data, source = grey_blocks(profile)
    kinds = data.pixels[~data.spliced], data.pixels[data.spliced]
    rows = [list(kind[np.linspace(0, len(kind) - 1, 6).astype(int)]) for kind in kinds]
    return plots.gallery(rows, labels=["Authentic", "Spliced"]), source


def _states(
    runs: Detection, arrays: dict[str, str], thresholds: Sequence[int]
) -> tuple[Table, str]:
    """List the share of each rounded value up to T, and of all beyond it."""
    rows, widest = [], max(thresholds)
    for array, name in arrays.items():
        shares = 100 * np.array(runs.spread[array]["states"])
        for T in thresholds:
            inside = {
                str(s): float(shares[s + 5]) if abs(s) <= T else ""
                for s in range(-widest, widest + 1)
            }
            beyond = float(100 - shares[5 - T : 6 + T].sum())
            rows.append({"array": name, "T": T} | inside | {"beyond T": beyond})
    return Table(rows, ".1f"), f"Percentages, on the {runs.source}"


def markov_table1(profile: Profile) -> tuple[Table, str]:
    """Rounded BDCT differences, with T = 3 and T = 4"""
    kinds = {"bdct": "magnitudes", "bdct-signed": "signed"}
    arrays = {
        f"{a}-{way}": f"{kind}, {name}" for a, kind in kinds.items() for way, name in WAYS.items()
    }
    return _states(Detection(profile.store), arrays, (3, 4))


_DWT = {
    f"dwt{level}-{band}-{way}": f"{band}{level}, {name}"
    for level in (1, 2)
    for band in BANDS
    for way, name in WAYS.items()
}


def markov_table2(profile: Profile) -> tuple[Table, str]:
    """Rounded DWT differences by sub-band, with T = 3"""
    return _states(Detection(profile.store), _DWT, (3,))


def markov_table3(profile: Profile) -> tuple[Table, str]:
    """Rounded DWT differences by sub-band, with T = 4"""
    return _states(Detection(profile.store), _DWT, (4,))
