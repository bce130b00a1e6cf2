"""From coefficients to Markov features (Su et al., Sections 2.3, 2.4 and 3.2).

differences → borders → states → transition counts → probabilities
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from splicelib import InputError, arguments

STEP = 0.01  # the paper's ω
NOISE = 1e-8  # what rounding leaves of an exact zero or an exact tie, with room to spare
MOST_BINS = 10**8

# For each direction, the two neighbours: horizontal, vertical, diagonal and minor diagonal.
_FIRST, _NEXT, _ALL = slice(None, -1), slice(1, None), slice(None)
NEIGHBOURS = {
    "h": ((..., _ALL, _FIRST), (..., _ALL, _NEXT)),
    "v": ((..., _FIRST, _ALL), (..., _NEXT, _ALL)),
    "d": ((..., _FIRST, _FIRST), (..., _NEXT, _NEXT)),
    "m": ((..., _FIRST, _NEXT), (..., _NEXT, _FIRST)),
}


def differences(coefficients: ArrayLike, direction: str = "h") -> NDArray:
    """Subtract from each coefficient of (h, w) or (n, h, w) its neighbour (equations 5 to 8).

    >>> differences([[5, 3, 4]])
    array([[ 2, -1]])
    """
    arguments.choice("direction", direction, NEIGHBOURS)
    array = arguments.array("coefficients", coefficients, [2, 3])
    array = array.astype(int) if array.dtype.kind in "ub" else array  # bytes would wrap around
    here, there = NEIGHBOURS[direction]
    return array[here] - array[there]


def outermost(n_states: int) -> int:
    """Return T, for N states that run from −T to T."""
    if not isinstance(n_states, int | np.integer) or n_states not in range(3, 256, 2):
        raise InputError(
            f"the states run from −T to T, so n_states is odd, from 3 to 255, not {n_states!r}"
        )
    return int(n_states) // 2


def threshold_borders(n_states: int) -> NDArray:
    """Return the borders of "round, then clip at T" (Section 2.4). Halves round away from zero."""
    return np.arange(outermost(n_states)) + 0.5 - 2 * NOISE


def histogram(values: ArrayLike, step: float = STEP) -> NDArray:
    """Count magnitudes: bin 0 holds the exact zeros, and bin k those in ((k − 1) ω, k ω]."""
    arguments.number("step", step, 100 * NOISE)
    values = arguments.array("values", values, None, -MOST_BINS * step, MOST_BINS * step)
    return np.bincount(np.ceil((np.abs(values).ravel() - NOISE) / step).astype(np.intp))


def borders(counts: ArrayLike, shares: ArrayLike, step: float = STEP) -> NDArray:
    """Return the borders that give each state its share of a ``histogram`` (Section 3.2).

    The paper walks outwards in steps of ω until an interval holds its share. A look-up in the
    cumulative counts ends at the same step. Where the coefficients run out, the borders tie.
    """
    arguments.number("step", step, 100 * NOISE)
    below = np.cumsum(arguments.array("counts", counts, [1], 0, whole=True))
    shares = arguments.array("shares", shares, [1], 0, 1)
    if len(shares) < 2 or abs(shares.sum() - 1) > 1e-6:
        raise InputError(f"constraint (11) needs two or more shares that sum to 1, not {shares}")
    found, last = [0], max(1, int(np.searchsorted(below, below[-1])))
    for share in shares[:-1]:
        start = below[min(found[-1], len(below) - 1)]
        end = int(np.searchsorted(below, start + share * below[-1] - NOISE))
        found.append(min(max(end, found[-1] + 1), last))
    return np.array(found[1:]) * step


def states(values: ArrayLike, borders: ArrayLike) -> NDArray:
    """Give each value its state, from −T to T: the number of borders that it lies beyond."""
    values = arguments.array("values", values)
    borders = arguments.array("borders", borders, [1], 0) + NOISE
    found = np.zeros(values.shape, np.int8 if len(borders) < 128 else np.int16)
    for border in (borders.astype(int) if values.dtype.kind == "i" else borders).tolist():
        found += (values > border).view(np.int8)
        found -= (values < -border).view(np.int8)
    return found


def transition_counts(
    states: ArrayLike, n_states: int, direction: str = "h", regions: NDArray | None = None
) -> NDArray:
    """Count the steps from each state to each state: (h, w) → (N, N), or (n, h, w) → (n, N, N).

    With ``regions``, a map that numbers the parts of one (h, w) array, each part is counted alone.
    """
    arguments.choice("direction", direction, NEIGHBOURS)
    # A search merges many sets of borders, so more than 255 states are allowed here.
    T = n_states // 2 if n_states in range(257, 10**4, 2) else outermost(n_states)
    states = arguments.array("states", states, [2, 3], -T, T, whole=True)
    here, there = NEIGHBOURS[direction]
    size = n_states**2
    pairs: NDArray = states[here].astype(np.int16 if size < 2**15 else np.int32)
    pairs *= n_states
    pairs += states[there]
    pairs += size // 2  # now the place of (state, next state) in a flattened matrix
    if regions is None:
        blocks = pairs if pairs.ndim == 3 else [pairs]
        counts = np.array([np.bincount(block.ravel(), minlength=size) for block in blocks])
        return counts.reshape(*states.shape[:-2], n_states, n_states)
    if np.shape(regions) != states.shape:
        raise InputError(f"the regions are {np.shape(regions)} but the states {states.shape}")
    total = (int(regions.max()) + 1) * size
    places = (regions[here] * size + pairs).ravel()
    return np.bincount(places, minlength=total).reshape(-1, n_states, n_states)


def probabilities(counts: ArrayLike) -> NDArray:
    """Divide each row by its sum (equations 9 and 10). A state that never occurs keeps zeros."""
    counts = arguments.array("counts", counts, range(2, 5), 0, whole=True)
    if counts.shape[-1] != counts.shape[-2]:
        raise InputError(f"counts are N×N in their last two axes, not {counts.shape}")
    return counts / np.maximum(counts.sum(-1, keepdims=True), 1)


def add_histograms(first: NDArray, second: NDArray) -> NDArray:
    """Add two histograms of any lengths, into the longer."""
    shorter, longer = sorted((first, second), key=len)
    longer[: len(shorter)] += shorter
    return longer
