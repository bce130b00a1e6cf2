"""Markov features (Su et al.): transform → differences → states → transitions."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from splicelib import InputError, threads
from splicelib.function_models import shares
from splicelib.transforms import block_dct, dwt

STEP = 0.01  # the paper's ω
NOISE = 1e-8  # what rounding leaves of an exact zero or an exact tie, with room to spare

# For each direction, the two neighbours: horizontal, vertical, diagonal and minor diagonal.
_FIRST, _NEXT, _ALL = slice(None, -1), slice(1, None), slice(None)
NEIGHBOURS = {
    "h": ((..., _ALL, _FIRST), (..., _ALL, _NEXT)),
    "v": ((..., _FIRST, _ALL), (..., _NEXT, _ALL)),
    "d": ((..., _FIRST, _FIRST), (..., _NEXT, _NEXT)),
    "m": ((..., _FIRST, _NEXT), (..., _NEXT, _FIRST)),
}


def differences(array: NDArray, direction: str = "h") -> NDArray:
    """Subtract from each coefficient its neighbour (equations 5 to 8).

    >>> differences(np.array([[5, 3, 4]]))
    array([[ 2, -1]])
    """
    here, there = NEIGHBOURS[direction]
    array = array.astype(int) if array.dtype.kind in "ub" else array  # bytes would wrap around
    return array[here] - array[there]


def threshold_borders(n_states: int) -> NDArray:
    """Return the borders of "round, then clip at T" (Section 2.4). Halves round away from zero."""
    return np.arange(n_states // 2) + 0.5 - 2 * NOISE


def histogram(values: NDArray, step: float = STEP) -> NDArray:
    """Count magnitudes: bin 0 holds the exact zeros, and bin k those in ((k − 1) ω, k ω]."""
    return np.bincount(np.ceil((np.abs(values).ravel() - NOISE) / step).astype(np.intp))


def borders(counts: NDArray, shares: NDArray, step: float = STEP) -> NDArray:
    """Return the borders that give each state its share of a ``histogram`` (Section 3.2).

    Where the coefficients run out, the remaining borders are tied at the largest.
    """
    below = np.cumsum(counts)
    found, last = [0], max(1, int(np.searchsorted(below, below[-1])))
    for share in shares[:-1]:
        start = below[min(found[-1], len(below) - 1)]
        end = int(np.searchsorted(below, start + share * below[-1] - NOISE))
        found.append(min(max(end, found[-1] + 1), last))
    return np.array(found[1:]) * step


def states(values: NDArray, borders: ArrayLike) -> NDArray:
    """Give each value its state, from −T to T: the number of borders that it lies beyond."""
    borders = np.asarray(borders, float) + NOISE
    found = np.zeros(values.shape, np.int8 if len(borders) < 128 else np.int16)
    for border in (borders.astype(int) if values.dtype.kind == "i" else borders).tolist():
        found += (values > border).view(np.int8)
        found -= (values < -border).view(np.int8)
    return found


def transition_counts(
    states: NDArray, n_states: int, direction: str = "h", regions: NDArray | None = None
) -> NDArray:
    """Count the steps from each state to each state, for (n, h, w) → (n, N, N).

    With ``regions``, a map that numbers the parts of one (h, w) array, each part is counted alone.
    """
    here, there = NEIGHBOURS[direction]
    size = n_states**2
    pairs: NDArray = states[here].astype(np.int16 if size < 2**15 else np.int32)
    pairs *= n_states
    pairs += states[there]
    pairs += size // 2
    if regions is None:
        counts = np.array([np.bincount(block.ravel(), minlength=size) for block in pairs])
    else:
        total = (int(regions.max()) + 1) * size
        counts = np.bincount((regions[here] * size + pairs).ravel(), minlength=total)
    return counts.reshape(-1, n_states, n_states)


def probabilities(counts: NDArray) -> NDArray:
    """Divide each row by its sum (equations 9 and 10). A state that never occurs keeps zeros."""
    return counts / np.maximum(counts.sum(-1, keepdims=True), 1)


class MarkovFeatures(TransformerMixin, BaseEstimator):
    """Turn grey blocks (n, h, w), on a scale of 0 to 255, into transition probabilities.

    Parameters
    ----------
    domain : "bdct" (one array) or "dwt" (three sub-bands)
    n_states : the paper's N, odd
    model : "threshold" for the original rule, or a name in ``function_models.MODELS``
    parameter : the model's shape; None takes the middle of its grid
    directions : any of the letters h, v, d and m
    level, wavelet : of the DWT
    absolute : take the magnitude of BDCT coefficients first, as Shi et al. do

    Attributes
    ----------
    borders_ : (arrays, (N − 1) / 2). Each array gives N² features; directions vary fastest.
    """

    def __init__(
        self,
        domain: str = "bdct",
        n_states: int = 7,
        model: str = "exponential",
        parameter: float | None = None,
        directions: str = "h",
        level: int = 1,
        wavelet: str = "dmey",
        absolute: bool = True,
    ) -> None:
        self.domain = domain
        self.n_states = n_states
        self.model = model
        self.parameter = parameter
        self.directions = directions
        self.level = level
        self.wavelet = wavelet
        self.absolute = absolute

    def arrays(self, blocks: NDArray) -> Iterator[tuple[NDArray, str]]:
        """Yield each difference array with its direction."""
        if self.domain == "dwt":
            bands = dwt(blocks, self.level, self.wavelet)
        else:
            bands = [block_dct(blocks)]
            if self.absolute:
                np.abs(bands[0], out=bands[0])
        for band in bands:
            for direction in self.directions:
                yield differences(band, direction), direction

    def borders_for(self, counts: NDArray) -> NDArray:
        """Return this model's borders for an array with that ``histogram``."""
        if self.model == "threshold":
            return threshold_borders(self.n_states)
        return borders(counts, shares(self.model, self.n_states, self.parameter))

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        blocks, parts = self._check(X)
        blocks, parts = (blocks[:1], parts[:1]) if self.model == "threshold" else (blocks, parts)
        totals = [np.zeros(1, np.int64) for _ in self.arrays(blocks[:1])]

        def count(part: slice) -> list[NDArray]:
            return [histogram(array) for array, _ in self.arrays(blocks[part])]

        for some in threads.slices(len(parts), 16):
            for counted in threads.each(count, parts[some]):
                totals = [add_histograms(*pair) for pair in zip(totals, counted)]
        self.borders_ = np.array([self.borders_for(total) for total in totals])
        return self

    def transform(self, X: ArrayLike) -> NDArray:
        check_is_fitted(self)
        blocks, parts = self._check(X)

        def count(part: slice) -> NDArray:
            arrays = zip(self.arrays(blocks[part]), self.borders_, strict=True)
            found = [transition_counts(states(a, b), self.n_states, way) for (a, way), b in arrays]
            return np.stack(found, 1)

        return probabilities(np.concatenate(threads.each(count, parts))).reshape(len(blocks), -1)

    def _check(self, X: ArrayLike) -> tuple[NDArray, list[slice]]:
        """Return the blocks, and slices of them that fit the cache."""
        if self.domain not in ("bdct", "dwt") or self.level < 1:
            raise InputError("domain is 'bdct' or 'dwt', and level is 1 or more")
        if not 3 <= self.n_states <= 255 or self.n_states % 2 == 0:
            raise InputError(f"n_states is odd, from 3 to 255 (−T to T), not {self.n_states}")
        if not self.directions or not set(self.directions) <= set(NEIGHBOURS):
            raise InputError(f"directions are letters among h, v, d and m, not {self.directions!r}")
        blocks = np.asarray(X)
        if blocks.ndim != 3 or not len(blocks) or min(blocks.shape[1:]) < 8:
            raise InputError(f"grey blocks are (n, h, w) and 8×8 or more, not {blocks.shape}")
        if not -65535 <= blocks.min() <= blocks.max() <= 65535:
            raise InputError("grey levels must be finite, on a scale of 0 to 255")
        return blocks, threads.slices(len(blocks), max(1, 2**17 // blocks[0].size))


def add_histograms(first: NDArray, second: NDArray) -> NDArray:
    """Add two histograms of any lengths, into the longer."""
    shorter, longer = sorted((first, second), key=len)
    longer[: len(shorter)] += shorter
    return longer
