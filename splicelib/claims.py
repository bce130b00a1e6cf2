"""The papers' claims, and the rule that turns records into verdicts.

A claim is a list of tests. Each has a 95% interval, and a range that the claim requires of it.
The claim *holds* if every interval lies inside its range. It *does not hold* if any lies wholly
outside. Otherwise we *cannot tell*. Nor can we for a claim about trained networks, until they have
the paper's 120 epochs and more than one seed.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf

import numpy as np
from numpy.typing import NDArray

from splicelib import results
from splicelib.experiments.detection import BEST, detector
from splicelib.experiments.localisation import RATIOS, SGN, variant
from splicelib.function_models import MODELS
from splicelib.intervals import Estimate, over_photos, over_splits
from splicelib.records import Store
from splicelib.results import NAMES, NOT_RUN, RIVALS, Comparison, Detection

HOLDS, FAILS, UNKNOWN = "holds", "does not hold", "cannot tell"
TOLERANCE = 5  # percentage points, around a share that the Markov paper prints
TEXTS = {
    "S1": "SGN with the CRF beats all six baselines in F1, MCC and AUC",
    "S2": "SGN beats Bappy et al. in patch classification and segmentation",
    "S3": "The best global:local ratio is 1",
    "S4": "The smooth loss helps",
    "S5": "The CRF helps",
    "S6": "The mask output beats the label output",
    "M1": "BDCT: over 30% of differences round to 0, and about 43% lie beyond T = 3",
    "M2": "DWT: up to 46.5% round to 0, and up to 57.5% lie beyond T = 3",
    "M3": "The exponential model is best for BDCT",
    "M4": "The average model is best for DWT, then the Gaussian",
    "M5": "Enhanced states gain 1.0 to 2.2 points in BDCT, more at N = 7 than 9",
    "M6": "Enhanced states gain 1.2 to 1.7 points in DWT",
}


@dataclass(frozen=True)
class Check:
    name: str
    estimate: Estimate | None  # None: not run
    least: float = 0
    most: float = inf
    style: str = "+.3f"

    @property
    def verdict(self) -> str:
        if self.estimate and (self.estimate.high < self.least or self.estimate.low > self.most):
            return FAILS
        inside = self.estimate and self.least < self.estimate.low and self.estimate.high < self.most
        return HOLDS if inside else UNKNOWN

    @property
    def margin(self) -> float:
        """How far inside its range the estimate lies, in widths of its interval."""
        if self.estimate is None:
            return -inf
        value, low, high = self.estimate
        return min(value - self.least, self.most - value) / max(high - low, 1e-12)

    @property
    def measured(self) -> str:
        return self.estimate.text(self.style) if self.estimate else NOT_RUN

    @property
    def required(self) -> str:
        return f"over {self.least:g}" if self.most == inf else f"{self.least:g} to {self.most:g}"


@dataclass(frozen=True)
class Claim:
    checks: list[Check]
    source: str
    conclusive: bool = True

    @property
    def verdict(self) -> str:
        verdicts = {check.verdict for check in self.checks}
        if not self.conclusive:
            return UNKNOWN
        return FAILS if FAILS in verdicts else HOLDS if verdicts == {HOLDS} else UNKNOWN

    @property
    def weakest(self) -> Check:
        order = (FAILS, UNKNOWN, HOLDS)
        return min(self.checks, key=lambda check: (order.index(check.verdict), check.margin))


def gain(ours: NDArray | None, theirs: NDArray | None) -> Estimate | None:
    """Return the paired difference of two methods' scores on the same photos."""
    return None if ours is None or theirs is None else over_photos(ours - theirs)


def _sgn(runs: Comparison) -> Iterator[tuple[str, Check]]:
    for metric in ("f1", "mcc", "auc"):
        ours, scores = runs.scores("sgn", metric), {}
        for rival in RIVALS:
            scores["S1", f"SGN + CRF − {NAMES[rival]}"] = ours, runs.scores(rival, metric)
        if metric != "auc" and runs.dataset == "columbia":  # as in Table 3
            mask = runs.scores(SGN, metric, "mask")
            for ratio in (ratio for ratio in RATIOS if ratio != 1):
                other = runs.scores(variant(ratio, True), metric)
                scores["S3", f"ratio 1 − ratio {ratio}"] = ours, other
            scores["S4", "with − without"] = ours, runs.scores(variant(1, False), metric)
            scores["S5", "with − without"] = ours, mask
            scores["S6", "mask − label"] = mask, runs.scores(SGN, metric, "label")
        for (claim, name), pair in scores.items():
            yield claim, Check(f"{metric.upper()}, {name}", gain(*pair))
    for task in ("classification", "segmentation"):
        difference = gain(runs.patches("sgn", task), runs.patches("bappy", task))
        yield "S2", Check(f"{task}, SGN − Bappy et al.", difference)


def _shares(runs: Detection) -> Iterator[tuple[str, Check]]:
    spread = runs.spread

    def share(array: str, what: str) -> Estimate:
        return over_photos([100 * x for x in spread[array][what]], spread["blocks"])

    def near(name: str, estimate: Estimate, printed: float) -> Check:
        return Check(name, estimate, printed - TOLERANCE, printed + TOLERANCE, ".1f")

    for way, printed in (("h", 42.7), ("v", 42.8)):
        yield "M1", Check(f"% at 0 ({way})", share(f"bdct-{way}", "zero"), 30, style=".1f")
        yield "M1", near(f"% beyond T ({way})", share(f"bdct-{way}", "beyond"), printed)
    for what, name, printed in (("zero", "at 0", 46.5), ("beyond", "beyond T", 57.5)):
        largest = max(share(array, what) for array in spread if array.startswith("dwt"))
        yield "M2", near(f"largest % {name}", largest, printed)


def _gains(runs: Detection) -> Iterator[tuple[str, Check]]:
    def check(name: str, points: NDArray, least: float = 0) -> Check:
        return Check(f"points, {name}", over_splits(points), least, style="+.1f")

    def enhanced(array: str, n: int, way: str = "h") -> NDArray:
        models = (BEST[array.rstrip("12")], "threshold")
        new, old = (runs.percent(detector(array, model, n, way)) for model in models)
        return new - old

    families = [model for model in MODELS if not model.startswith("average")]
    rankings = [("M3", "bdct", "exponential", MODELS), ("M4", "dwt1", "average", families)]
    for claim, array, best, others in [*rankings, ("M4", "dwt1", "gaussian", families)]:
        for other in (other for other in others if other != best):
            lead = runs.percent(detector(array, best)) - runs.percent(detector(array, other))
            yield claim, check(f"{best} − {other}", lead)
    for n in (7, 9):
        for way in "hv":
            yield "M5", check(f"gain at N = {n} ({way})", enhanced("bdct", n, way), 1.0)
        for level in (1, 2):
            yield "M6", check(f"gain at N = {n}, level {level}", enhanced(f"dwt{level}", n), 1.2)
    extra = np.mean([enhanced("bdct", 7, way) - enhanced("bdct", 9, way) for way in "hv"], 0)
    yield "M5", check("gain at N = 7 − at N = 9", extra)


def sgn_claims(store: Store) -> dict[str, Claim]:
    everything = [(runs, list(_sgn(runs))) for runs in results.comparisons(store)]
    found: dict[str, Claim] = {}
    for name in (name for name in TEXTS if name.startswith("S")):
        own = [(r, [check for claim, check in of if claim == name]) for r, of in everything]
        own = [(runs, checks) for runs, checks in own if checks and runs.epochs] or own[:1]
        checks = [check for _, some in own for check in some]
        source = "; ".join(runs.source for runs, _ in own)
        found[name] = Claim(checks, source, all(runs.conclusive for runs, _ in own))
    return found


def markov_claims(store: Store) -> dict[str, Claim]:
    runs = Detection(store)
    checks = [*_shares(runs), *_gains(runs)]
    return {
        name: Claim([check for claim, check in checks if claim == name], f"on the {runs.source}")
        for name in TEXTS
        if name.startswith("M")
    }
