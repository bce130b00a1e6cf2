"""Noise features: the Markov paper's transition histograms, for each grid cell."""

import numpy as np
from numpy.typing import NDArray

from splicelib import markov
from splicelib.fused.layers import GRID
from splicelib.runtime import threads

STATES = 5
# The shares of the states: one set of borders is for noise, and one for edges.
SHARES = markov.shares("average", STATES), markov.shares("exponential", STATES, 4)
NOISE = 3 * 2 * len(SHARES) * STATES**2  # planes × directions × borders × transitions
MOST_AT_ONCE = 250_000_000  # pixels of residuals in memory, over all threads: about 1 GB


def _residual(image: NDArray, channel: int, direction: str) -> NDArray:
    """Return the third-order differences of green, or of another channel less green."""
    plane = image[..., channel].astype(np.int16)
    if channel != 1:
        plane -= image[..., 1]
    for _ in range(3):
        plane = markov.differences(plane, direction)
    return plane


def noise_features(image: NDArray) -> NDArray:
    """Return each grid cell's transition histograms of third-order residuals: (28, 28, ``NOISE``).

    The planes are G, R − G and B − G at full resolution. The borders come from this photo.
    """

    def histograms(job: tuple[int, str]) -> NDArray:
        channel, direction = job
        residual, found = _residual(image, channel, direction), []
        stride = 1 + 2 * (residual.size >> 20)  # a million residuals are plenty to place borders
        counts = markov.histogram(residual.ravel()[::stride], step=1)
        y, x = (np.arange(n) * GRID // n for n in residual.shape)
        for share in SHARES:
            borders = markov.borders(counts, share, step=1)
            for row in np.split(residual, np.searchsorted(y, range(1, GRID))):
                states, columns = markov.states(row, borders), np.broadcast_to(x, row.shape)
                found.append(markov.transition_counts(states, STATES, direction, columns))
        # Not einops: its first call fails if two threads make it at once.
        cells = np.reshape(found, (len(SHARES), GRID, GRID, -1)).transpose(1, 2, 0, 3)
        return np.sqrt(cells / np.maximum(cells.sum(-1, keepdims=True), 1)).reshape(GRID, GRID, -1)

    jobs = [(channel, direction) for channel in (1, 0, 2) for direction in "hv"]
    at_once = max(1, MOST_AT_ONCE // image[..., 0].size)
    batches = (threads.each(histograms, jobs[part]) for part in threads.slices(len(jobs), at_once))
    return np.dstack([cells for batch in batches for cells in batch])
