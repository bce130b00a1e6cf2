"""The Markov paper's results, from records: Tables 4 and 5, Figures 5 to 8, and our checks."""

import statistics

import numpy as np

from splicelib import plots
from splicelib.exhibits.table import Table
from splicelib.experiments.detection import BEST, combined, detector, detectors
from splicelib.function_models import MODELS
from splicelib.intervals import over_splits
from splicelib.plots import Figure
from splicelib.profiles import Profile
from splicelib.records import Settings
from splicelib.results import Detection

RATES = ("AC", "TP", "TN")


def _source(runs: Detection) -> str:
    splits = len(runs.percent(detector("bdct", "threshold")))
    return (
        f"On the {runs.source}; {splits} random halves, 95% intervals that allow for their overlap"
    )


def _models(profile: Profile, array: str) -> tuple[Table, str]:
    runs, rows = Detection(profile.store), []
    for model in ("threshold", *MODELS):
        row = detector(array, model)
        usual = statistics.mode(runs.results(row)["candidate"])
        rates = {rate: over_splits(runs.percent(row, rate)) for rate in RATES}
        gain = over_splits(runs.percent(row) - runs.percent(detector(array, "threshold")))
        rows.append(
            {"model": model, "usual a": "" if usual is None else f"{usual:g}"}
            | rates
            | {"gain": gain}
        )
    return Table(rows, ".1f", {"gain": "+.1f"}), f"Percentages. {_source(runs)}"


def markov_table4(profile: Profile) -> tuple[Table, str]:
    """The function models on BDCT (N = 7, horizontal)"""
    return _models(profile, "bdct")


def markov_table5(profile: Profile) -> tuple[Table, str]:
    """The function models on level 1 of the DWT (N = 7, horizontal)"""
    return _models(profile, "dwt1")


def _rates(profile: Profile, domain: str, n: int) -> tuple[Figure, str]:
    panels = {"Horizontal differences": ("bdct", "h"), "Vertical differences": ("bdct", "v")}
    if domain == "dwt":
        panels = {"Level 1": ("dwt1", "h"), "Level 2": ("dwt2", "h")}
    runs, (figure, axes) = Detection(profile.store), plots.grid(1, 2, 3.2, sharey=True)
    rules = {
        "threshold": "rounding and threshold",
        BEST[domain]: f"enhanced states ({BEST[domain]})",
    }
    for at, (title, (array, way)) in zip(axes[0], panels.items()):
        old, new = (detector(array, model, n, way) for model in rules)
        for shift, row, kind, marker in (
            (-0.1, old, "threshold", "s"),
            (0.1, new, "enhanced", "o"),
        ):
            rates = [over_splits(runs.percent(row, rate)) for rate in RATES]
            style = {"color": plots.COLOURS[kind], "label": rules[row["model"]], "fmt": marker}
            plots.points(at, list(np.arange(3) + shift), rates, **style)
        gain = over_splits(runs.percent(new) - runs.percent(old))
        at.set(title=f"{title}\ngain in AC: {gain.text('+.1f')} points", xlim=(-0.5, 2.5))
        at.set_xticks(range(3), ["AC\n(all)", "TP\n(authentic)", "TN\n(spliced)"])
    axes[0, 0].set_ylabel("detection rate (%)")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure, _source(runs)


def markov_fig5(profile: Profile) -> tuple[Figure, str]:
    """Detection rates on BDCT, N = 7"""
    return _rates(profile, "bdct", 7)


def markov_fig6(profile: Profile) -> tuple[Figure, str]:
    """Detection rates on BDCT, N = 9"""
    return _rates(profile, "bdct", 9)


def markov_fig7(profile: Profile) -> tuple[Figure, str]:
    """Detection rates on the DWT, N = 7"""
    return _rates(profile, "dwt", 7)


def markov_fig8(profile: Profile) -> tuple[Figure, str]:
    """Detection rates on the DWT, N = 9"""
    return _rates(profile, "dwt", 9)


def markov_checks(profile: Profile) -> tuple[Table, str]:
    """What the protocol's choices are worth (BDCT, N = 7, horizontal)"""
    runs, best = Detection(profile.store), BEST["bdct"]
    changes = {
        "ours: all chosen on the training half": detector("bdct", best),
        "the paper's: borders from all blocks, a by test accuracy": detector(
            "bdct", best, peek=True
        ),
        "signed coefficients": detector("bdct-signed", best),
        "signed coefficients, threshold rule": detector("bdct-signed", "threshold"),
        "split by photo": detector("bdct", best, by_photo=True),
        "split by photo, threshold rule": detector("bdct", "threshold", by_photo=True),
    }
    ours = runs.percent(detector("bdct", best))
    rows = [
        {
            "protocol": name,
            "AC": over_splits(runs.percent(row)),
            "Δ": over_splits(runs.percent(row) - ours),
        }
        for name, row in changes.items()
    ]
    return Table(rows, ".1f", {"Δ": "+.1f"}), f"Percentages. {_source(runs)}"


def markov_combined(profile: Profile) -> tuple[Table, str]:
    """Past the paper: BDCT and DWT together, in all four directions"""
    runs = Detection(profile.store)
    papers = [row for row in detectors() if row["array"] != "combined"]
    best = max(
        (r for r in papers if not r["by_photo"] and not r["peek"]),
        key=lambda r: runs.percent(r).mean(),
    )
    name = f"the paper's best: {best['array']}, {best['model']}, N = {best['n_states']}"

    def row(name: str, settings: Settings) -> dict[str, object]:
        errors, before = 100 - runs.percent(settings), 100 - runs.percent(best)
        usual = statistics.mode(runs.results(settings)["candidate"]) if settings != best else ""
        cells = {
            "AC": over_splits(100 - errors),
            "share of its errors": errors.mean() / before.mean(),
        }
        return {"detector": name, "usually chosen": usual} | cells

    rows = [
        row(name, best),
        row("combined", combined()),
        row("combined, split by photo", combined(True)),
    ]
    return Table(rows, ".1f", {"share of its errors": ".0%"}), f"Percentages. {_source(runs)}"
