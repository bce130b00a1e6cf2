"""95% intervals. To compare two methods, pass the difference of their paired scores."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

RESAMPLES = 4000


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def text(self, style: str = ".3f") -> str:
        return f"{self.value:{style}} [{self.low:{style}}, {self.high:{style}}]"


def over_photos(scores: ArrayLike, weights: ArrayLike | None = None) -> Estimate:
    """Return the mean of (photos,) or (seeds, photos), with a bootstrap interval over the photos.

    With several seeds, Student's interval for the seeds' means is added in quadrature.
    """
    scores = np.atleast_2d(np.asarray(scores, float))
    seeds, photos = scores.shape
    weights = np.ones(photos) if weights is None else np.asarray(weights)
    draws = np.random.default_rng(0).integers(photos, size=(RESAMPLES, photos))
    means = np.average(scores.mean(0)[draws], 1, weights[draws])
    value = float(np.average(scores.mean(0), weights=weights))
    between = 0.0
    if seeds > 1:
        between = stdtrit(seeds - 1, 0.975) * scores.mean(1).std(ddof=1) / np.sqrt(seeds)
    below, above = np.hypot(np.quantile(means, [0.025, 0.975]) - value, between)
    return Estimate(value, value - below, value + above)


def mean_score(scores: ArrayLike) -> Estimate:
    """Return ``over_photos`` for a score that is at most 1, and end its interval there too."""
    estimate = over_photos(scores)
    return estimate._replace(high=min(estimate.high, 1.0))


def over_splits(scores: ArrayLike) -> Estimate:
    """Return the mean over random halves, with Nadeau and Bengio's (2003) corrected interval.

    The halves overlap, so the variance of the mean is (1/J + test/train) s², not s²/J.
    """
    scores = np.asarray(scores, float)
    reach = stdtrit(len(scores) - 1, 0.975) * scores.std(ddof=1) * np.sqrt(1 / len(scores) + 1)
    return Estimate(scores.mean(), scores.mean() - reach, scores.mean() + reach)


def proportion(hits: ArrayLike) -> Estimate:
    """Return the share of true values, with Wilson's interval, which stays honest at 0 and 1."""
    hits, z = np.asarray(hits), 1.959964
    share, pull = hits.mean(), z**2 / hits.size
    centre = (share + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return Estimate(share, max(centre - reach, 0), min(centre + reach, 1))
