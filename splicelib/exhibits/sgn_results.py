"""The SGN paper's results, from records: Figure 6, Tables 1 to 3, and three tables of ours."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from splicelib import plots
from splicelib.claims import gain
from splicelib.exhibits.table import Table
from splicelib.experiments.localisation import RATIOS, variant
from splicelib.intervals import Estimate, mean_score
from splicelib.plots import Figure
from splicelib.profiles import Profile
from splicelib.results import NAMES, NOT_RUN, RIVALS, Comparison, comparisons

METRICS = ("f1", "mcc", "auc")
METHODS = ("sgn", *RIVALS, "everything")
INTERVALS = "95% intervals over photos"


def _mean(scores: NDArray | None) -> Estimate | None:
    return None if scores is None else mean_score(scores)


def _sources(profile: Profile) -> str:
    return "; ".join(runs.source for runs in comparisons(profile.store))


def _rows(profile: Profile) -> Iterator[tuple[Comparison, str, str, dict[str, str]]]:
    """Yield each dataset, split and method to list. A dataset that was not run gets one row."""
    for runs in comparisons(profile.store):
        if not runs.epochs:
            yield runs, "random", "sgn", {"dataset": runs.title, "split": "random", "method": "all"}
        for split in ("random", "grouped"):
            for method in METHODS:
                if runs.epochs and runs.scores(method, "f1", split=split) is not None:
                    names = {"dataset": runs.title, "split": split, "method": NAMES[method]}
                    yield runs, split, method, names


def sgn_table1(profile: Profile) -> tuple[Table, str]:
    """F1 and MCC per photo, and AUC over all pixels"""
    rows = [
        names | {m.upper(): _mean(runs.scores(method, m, split=split)) for m in METRICS}
        for runs, split, method, names in _rows(profile)
    ]
    return Table(rows), f"{_sources(profile)}. {INTERVALS}"


def sgn_differences(profile: Profile) -> tuple[Table, str]:
    """SGN with the CRF minus each other method, photo by photo"""
    rows = [
        names
        | {
            f"Δ{m.upper()}": gain(*(runs.scores(one, m, split=split) for one in ("sgn", method)))
            for m in METRICS
        }
        for runs, split, method, names in _rows(profile)
        if method != "sgn" or not runs.epochs
    ]
    return Table(rows, "+.3f"), f"{_sources(profile)}. Paired {INTERVALS}"


def sgn_table2(profile: Profile) -> tuple[Table, str]:
    """Accuracy of patch classification and patch segmentation"""
    rows = []
    for runs in comparisons(profile.store):
        for task in ("classification", "segmentation"):
            ours, theirs = runs.patches("sgn", task), runs.patches("bappy", task)
            cells = {"SGN": _mean(ours), NAMES["bappy"]: _mean(theirs), "Δ": gain(ours, theirs)}
            rows.append({"dataset": runs.title, "task": task} | cells)
    return Table(rows, styles={"Δ": "+.3f"}), f"{_sources(profile)}. {INTERVALS}"


def sgn_table3(profile: Profile) -> tuple[Table, str]:
    """The ablation: global:local ratio, smooth loss, and which output is scored"""
    runs, rows = Comparison(profile.store, "columbia"), []
    for ratio, smooth in ((ratio, smooth) for ratio in RATIOS for smooth in (True, False)):
        if smooth or runs.runs(variant(ratio, smooth)):
            for map, output in (("label", "label"), ("mask", "mask"), ("crf", "mask + CRF")):
                scores = {m: runs.scores(variant(ratio, smooth), m, map) for m in METRICS[:2]}
                row = {
                    "ratio": f"{ratio}:1",
                    "smooth loss": "yes" if smooth else "no",
                    "output": output,
                }
                changes = {
                    f"Δ{m.upper()}": gain(s, runs.scores("sgn", m)) for m, s in scores.items()
                }
                rows.append(row | {m.upper(): _mean(s) for m, s in scores.items()} | changes)
    trivial = {m.upper(): _mean(runs.scores("everything", m)) for m in METRICS[:2]}
    rows.append({"ratio": "", "smooth loss": "", "output": NAMES["everything"]} | trivial)
    styles = {"ΔF1": "+.3f", "ΔMCC": "+.3f"}
    return Table(rows, styles=styles), f"{runs.source}. Δ is against the full method. {INTERVALS}"


def sgn_backends(profile: Profile) -> tuple[Table, str]:
    """SGN's test maps refined by our CRF and by pydensecrf"""
    runs = Comparison(profile.store, "columbia")
    found, rows = runs.backends(), []
    for backend in ("torch", "pydensecrf"):
        row: dict[str, object] = {"backend": backend}
        for m in METRICS[:2]:
            scores = np.array(found["scores"][backend][m]) if found else None
            row |= {
                m.upper(): _mean(scores),
                f"Δ{m.upper()}": gain(scores, runs.scores("everything", m)),
            }
        rows.append(row | {"same labels": found and float(np.mean(found["same"]))})
    styles = {"ΔF1": "+.3f", "ΔMCC": "+.3f", "same labels": ".2%"}
    return Table(
        rows, styles=styles
    ), f"{runs.source}. Δ is against 'everything is spliced'. {INTERVALS}"


def sgn_fig6(profile: Profile) -> tuple[Figure, str]:
    """ROC curves over all test pixels"""
    figure, axes = plots.grid(1, 3, 3.5, sharey=True)
    for at, runs in zip(axes[0], comparisons(profile.store)):
        at.set(title=runs.title, xlabel="false positive rate", xlim=(0, 1), ylim=(0, 1), aspect=1)
        if not runs.epochs:
            at.text(0.5, 0.5, NOT_RUN, ha="center")
        for method in METHODS:
            if (curves := runs.scores(method, "roc")) is not None:
                style = "-" if method in METHODS[:3] else ":" if method == "everything" else "--"
                x = np.linspace(0, 1, curves.shape[1])
                at.plot(x, curves.mean(0), style, color=plots.COLOURS[method], label=NAMES[method])
    axes[0, 0].set_ylabel("true positive rate")
    lines = {line.get_label(): line for at in axes[0] for line in at.lines}
    figure.legend(lines.values(), lines.keys(), loc="outside upper center", ncols=4)
    return figure, f"{_sources(profile)}. Table 1 gives each AUC with its interval"
