"""The whole Markov chain as a scikit-learn transformer."""

from collections.abc import Iterator
from itertools import groupby, product
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from splicelib import InputError, arguments
from splicelib.markov import chain
from splicelib.markov.function_models import MODELS, shares
from splicelib.markov.transforms import block_dct, dwt
from splicelib.runtime import threads

LUMA = np.array([19595, 38470, 7471]) / 65536  # BT.601, to the digit as Pillow has it


def _grey_stacks(X: Any) -> list[NDArray]:
    """Return the blocks in order, as stacks (n, h, w) of one size each that fit the cache."""
    groups = (
        [list(same) for _, same in groupby(X, np.shape)] if isinstance(X, list | tuple) else [X]
    )
    stacks = [
        arguments.array("blocks (n, h, w) or (n, h, w, 3)", g, [3, 4], 0, 255) for g in groups
    ]
    if not stacks:
        raise InputError("there are no blocks")
    if all(stack.dtype.kind == "f" for stack in stacks) and 0 < max(map(np.max, stacks)) <= 1:
        raise InputError(
            "grey levels are on a scale of 0 to 255, but these end at 1; multiply them"
        )
    found = []
    for stack in stacks:
        if min(stack.shape[1:3]) < 8 or stack.shape[3:] not in ((), (3,)):
            raise InputError(f"each block is grey or RGB, and 8×8 or more, not {stack.shape[1:]}")
        for part in threads.slices(len(stack), max(1, 2**17 // stack[0].size)):
            grey = stack[part] @ LUMA if stack.ndim == 4 else stack[part]
            rounded = stack.ndim == 4 and stack.dtype.kind != "f"  # as a grey file would hold it
            found.append((grey + 0.5).astype(np.uint8) if rounded else grey)
    return found


class MarkovFeatures(TransformerMixin, BaseEstimator):
    """Turn blocks into transition probabilities.

    Blocks are grey (n, h, w) or RGB (n, h, w, 3), or a list of any sizes, on a scale of 0 to 255.

    Parameters
    ----------
    domain : "bdct" (one array) or "dwt" (three sub-bands)
    n_states : the paper's N, odd
    model : "threshold" for the original rule, or a name in ``MODELS``
    parameter : the model's shape; None takes the model's default
    directions : any of the letters h, v, d and m
    level, wavelet, padding : of the DWT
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
        padding: str = "symmetric",
    ) -> None:
        self.domain = domain
        self.n_states = n_states
        self.model = model
        self.parameter = parameter
        self.directions = directions
        self.level = level
        self.wavelet = wavelet
        self.absolute = absolute
        self.padding = padding

    def arrays(self, blocks: NDArray) -> Iterator[tuple[NDArray, str]]:
        """Yield each difference array of some grey blocks, with its direction."""
        arguments.choice("domain", self.domain, ("bdct", "dwt"))
        if not isinstance(self.directions, str) or not self.directions:
            raise InputError(f"directions are letters among h, v, d and m, not {self.directions!r}")
        if self.domain == "dwt":
            bands = dwt(blocks, self.level, self.wavelet, self.padding)
        else:
            bands = [block_dct(blocks)]
            if self.absolute:
                np.abs(bands[0], out=bands[0])
        for band in bands:
            for direction in self.directions:
                yield chain.differences(band, direction), direction

    def borders_for(self, counts: NDArray) -> NDArray:
        """Return this model's borders for an array with that ``histogram``."""
        arguments.choice("model", self.model, ["threshold", *MODELS])
        if self.model == "threshold":
            return chain.threshold_borders(self.n_states)
        return chain.borders(counts, shares(self.model, self.n_states, self.parameter))

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the borders of each difference array from these blocks."""
        stacks = _grey_stacks(X)[: 1 if self.model == "threshold" else None]

        def count(stack: NDArray) -> list[NDArray]:
            return [chain.histogram(array) for array, _ in self.arrays(stack)]

        totals = count(stacks.pop())
        for some in threads.slices(len(stacks), 16):
            for counted in threads.each(count, stacks[some]):
                totals = list(map(chain.add_histograms, totals, counted, strict=True))
        self.borders_ = np.array([self.borders_for(total) for total in totals])
        return self

    def transform(self, X: Any) -> NDArray:
        """Return (n, arrays × N²) transition probabilities."""
        check_is_fitted(self)
        if self.borders_.shape[1] != chain.outermost(self.n_states):
            raise InputError("n_states has changed since the borders were learned; fit again")

        def count(stack: NDArray) -> NDArray:
            found = [
                chain.transition_counts(chain.states(array, borders), self.n_states, direction)
                for (array, direction), borders in zip(
                    self.arrays(stack), self.borders_, strict=True
                )
            ]
            return np.stack(found, 1)

        counts = np.concatenate(threads.each(count, _grey_stacks(X)))
        return chain.probabilities(counts).reshape(len(counts), -1)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray:
        """Name each feature by its array, direction and two states, as in ``bdct_h_-1_to_2``."""
        check_is_fitted(self)
        bands = [f"dwt{band}{self.level}" for band in "HVD"] if self.domain == "dwt" else ["bdct"]
        states = range(-(self.n_states // 2), self.n_states // 2 + 1)
        names = product(bands, self.directions, states, states)
        return np.array(["{}_{}_{}_to_{}".format(*name) for name in names], object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags
