"""The fused model's results, drawn from records."""

from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from splicelib import demo, plots, results
from splicelib.exhibits.table import Table
from splicelib.experiments.beyond import SPECIALISTS, WITH_SPLICES
from splicelib.folders import overlay
from splicelib.intervals import mean_score, proportion
from splicelib.methods import locate
from splicelib.plots import Figure
from splicelib.profiles import Profile

SETS = {"columbia": "Columbia", "casia": "CASIA", "photos": "Kodak and GB82"}


def _results(profile: Profile, method: str) -> dict[str, Any]:
    return results.fused(profile.store, method)["results"]


def fused_example(profile: Profile) -> tuple[Figure, str]:
    """A splice, found by the fused model"""
    image, truth = demo.split().test[0].read()
    found = overlay(image, locate(image).heatmap)
    return plots.row(Photo=image, Found=found, Truth=truth), "The first demo test photo"


def fused_targets(profile: Profile) -> tuple[Table, str]:
    """Mean F1 per photo at the fixed threshold"""
    cases = (
        ("random", "columbia", "Columbia, the paper's split", 0.98),
        ("grouped", "columbia", "Columbia, a held-out camera pair", None),
        ("general", "columbia", "Columbia, all, with none seen in training", 0.90),
        ("shipped", "columbia", "Columbia, the paper's split", None),
        ("shipped", "casia", "CASIA, split by source photo", 0.60),
    )
    rows = []
    for method, dataset, name, target in cases:
        record = results.fused(profile.store, method)
        f1 = record["results"][dataset]["scores"]["final"]["f1"]
        aim = (
            ""
            if target is None
            else f"{target:.2f}: {'met' if np.mean(f1) >= target else 'missed'}"
        )
        row = {"test photos": name, "count": len(f1), "F1": mean_score(f1), "our aim": aim}
        rows.append(
            row
            | {
                "model": "specialist" if method in SPECIALISTS else method,
                "weights": record["weights"],
            }
        )
    return Table(rows), "Columbia and CASIA; 95% intervals over photos"


def fused_detection(profile: Profile) -> tuple[Table, str]:
    """How often a whole photo is called spliced"""
    rows = []
    for method in ("shipped", "general"):
        found = {name: _results(profile, method)[name]["detection"] for name in SETS}
        for suffix, saved in (("", "as shot"), (", JPEG 85", "JPEG 85")):
            real = [score for scores in found.values() for score in scores[f"authentic{suffix}"]]
            groups = {"authentic": real} | {
                f"{SETS[name]} splices": found[name][f"spliced{suffix}"] for name in WITH_SPLICES
            }
            for name, scores in groups.items():
                labels = [0] * len(real) + [1] * len(scores)
                auc = "" if scores is real else float(roc_auc_score(labels, real + scores))
                row = {"model": method, "saved": saved, "photos": name, "count": len(scores)}
                rows.append(
                    row | {"called spliced": proportion(np.array(scores) > 0.5), "AUC": auc}
                )
    source = f"Held out from {', '.join(SETS.values())}; AUC is against the authentic row"
    return Table(rows, styles={"called spliced": ".0%"}), source


def fused_ablation(profile: Profile) -> tuple[Table, str]:
    """Mean F1 with each kind of evidence withheld, with and without the CRF"""
    rows, without = [], results.fused(profile.store, "general", "ablation")["results"]
    cases = {"all": _results(profile, "general")} | {
        f"no {name}": without[kind]
        for kind, name in (("traces", "Markov traces"), ("scene", "DINOv2"), ("seams", "seams"))
    }
    for name, found in cases.items():
        for map, crf in (("mask", "no"), ("final", "yes")):
            f1 = {SETS[s]: mean_score(found[s]["scores"][map]["f1"]) for s in WITH_SPLICES}
            rows.append({"evidence": name, "CRF": crf} | f1)
    source = "The general model, not retrained, on all of Columbia (unseen) and held-out CASIA"
    return Table(rows), f"{source}; 95% intervals"


def fused_robustness(profile: Profile) -> tuple[Figure, str]:
    """F1 after JPEG compression and after downscaling"""
    worse = results.fused(profile.store, "shipped", "robustness")["results"]
    figure, axes = plots.grid(1, 2, 2.9, sharey=True)
    for name, marker in (("columbia", "o-"), ("casia", "s-")):
        clean = _results(profile, "shipped")[name]["scores"]["final"]["f1"]
        for at, kind in zip(axes[0], ("jpeg", "scale")):
            steps = {"as is": clean} | worse[name][kind]
            estimates = [mean_score(f1) for f1 in steps.values()]
            plots.points(at, range(len(steps)), estimates, fmt=marker, label=SETS[name])
            at.set_xticks(range(len(steps)), steps)
    axes[0, 0].set(xlabel="JPEG quality", ylabel="mean F1", ylim=(0, 1.02))
    axes[0, 1].set(xlabel="scale of each side")
    axes[0, 0].legend(loc="lower left")
    return figure, "The shipped model on held-out Columbia and CASIA splices; 95% intervals"
