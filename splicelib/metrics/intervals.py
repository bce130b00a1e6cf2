"""95% intervals. To compare two methods, pass the difference of their paired scores."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from splicelib import InputError, arguments

RESAMPLES = 4000
WIDENING = 1.2  # chosen by simulation: see experiments/simulation.py


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def __format__(self, style: str) -> str:
        """Write the value and its interval, and never a negative zero.

        >>> f"{Estimate(-0.01, -1, 2):+.1f}"
        '+0.0 [-1.0, +2.0]'
        """
        style = (style or ".3f").replace(".", "z.")
        return f"{self.value:{style}} [{self.low:{style}}, {self.high:{style}}]"

    def widened(self, reach: float) -> Estimate:
        """Add an independent source of chance, whose own interval would be ± ``reach``."""
        below, above = np.hypot([self.value - self.low, self.high - self.value], reach)
        return Estimate(self.value, self.value - below, self.value + above)


class Spread(NamedTuple):
    """A variance between seeds, and the degrees of freedom behind it."""

    variance: float
    freedom: int


def over_photos(scores: ArrayLike, weights: ArrayLike | None = None) -> Estimate:
    """Return the mean of one score for each photo, with a bootstrap interval over the photos."""
    scores = arguments.array("scores", scores, [1])
    weights = arguments.array(
        "weights", np.ones(len(scores)) if weights is None else weights, [1], 0
    )
    if weights.shape != scores.shape:
        raise InputError(f"there are {len(scores)} scores but {len(weights)} weights")
    draws = np.random.default_rng(0).integers(len(scores), size=(RESAMPLES, len(scores)))
    means = (weights * scores)[draws].sum(1) / weights[draws].sum(1)
    return Estimate(float(np.average(scores, weights=weights)), *np.quantile(means, [0.025, 0.975]))


def mean_score(scores: ArrayLike, reach: float = 0) -> Estimate:
    """Return ``over_photos``, widened, for a score that is at most 1. Its interval ends there."""
    estimate = over_photos(scores).widened(reach)
    return estimate._replace(high=min(estimate.high, 1.0))


def between_seeds(rows: Iterable[ArrayLike]) -> Spread | None:
    """Pool the variance of some rows' means, given one for each seed. None if none has two."""
    several = [row for row in map(np.asarray, rows) if len(row) > 1]
    freedom = sum(len(row) - 1 for row in several)
    return Spread(sum(len(r) * r.var() for r in several) / freedom, freedom) if freedom else None


def seed_reach(rows: Iterable[ArrayLike], borrowed: Spread | None = None) -> float:
    """Return how far other seeds could move a row's mean, or the difference of two rows' means.

    This is half of Welch's interval. A row with one seed takes the ``borrowed`` spread.
    """
    terms, most = [], np.inf
    for row in (arguments.array("a row's means", row, [1]) for row in rows):
        if spread := between_seeds([row]) or borrowed:
            terms.append((spread.variance / len(row), spread.freedom))
            most = spread.freedom if spread is borrowed else most  # it is no new evidence
    if not (total := sum(variance for variance, _ in terms)):
        return 0.0
    freedom = total**2 / sum(variance**2 / freedom for variance, freedom in terms)
    return float(stdtrit(min(freedom, most), 0.975) * np.sqrt(total))


def over_tested_photos(right: ArrayLike, tested: ArrayLike) -> Estimate:
    """Return an accuracy over many random splits: what would it be on other photos?

    For each photo, ``tested`` counts how often its blocks were tested, and ``right`` how often
    rightly. For a gain, pass the difference of two methods' ``right``. Resampling the photos misses
    that they were also trained on, so the interval is widened.
    """
    right, tested = arguments.array("right", right, [1]), arguments.array("tested", tested, [1], 0)
    if right.shape != tested.shape:
        raise InputError(f"right has {len(right)} photos but tested {len(tested)}")
    value, low, high = over_photos(right[tested > 0] / tested[tested > 0], tested[tested > 0])
    return Estimate(value, value - WIDENING * (value - low), value + WIDENING * (high - value))


def over_splits(scores: ArrayLike) -> Estimate:
    """Return the mean over random splits, with Nadeau and Bengio's (2003) corrected interval.

    The splits overlap, so the variance of the mean is (1/J + test/train) s², not s²/J.
    """
    scores = arguments.array("scores", scores, [1])
    if len(scores) < 2:
        raise InputError("an interval over splits needs two splits or more")
    reach = stdtrit(len(scores) - 1, 0.975) * scores.std(ddof=1) * np.sqrt(1 / len(scores) + 1)
    return Estimate(scores.mean(), scores.mean() - reach, scores.mean() + reach)


def proportion(hits: ArrayLike) -> Estimate:
    """Return the share of true values, with Wilson's interval, which stays honest at 0 and 1."""
    hits, z = arguments.array("hits", hits, None, 0, 1, whole=True), 1.959964
    share, pull = hits.mean(), z**2 / hits.size
    centre = (share + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return Estimate(share, max(centre - reach, 0), min(centre + reach, 1))
