"""The Markov paper's function models: the share of coefficients that each state gets (Section 3.2).

A curve runs from x = 0, the zero state, to x = 1, the outermost pair of states ±T.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from splicelib import InputError


class FunctionModel(NamedTuple):
    curve: Callable[[NDArray, Any], NDArray]
    grid: tuple[float | None, ...] = (None,)  # from nearly flat to steep

    @property
    def default(self) -> float | None:
        return self.grid[len(self.grid) // 2]


_DROPS = (0.1, 0.25, 0.4, 0.55, 0.7, 0.8, 0.9, 0.97)
MODELS = {
    "average": FunctionModel(lambda x, _: 1.0 + (x > 0)),  # equal for the N signed states
    "average-folded": FunctionModel(lambda x, _: np.ones_like(x)),  # equal for 0, ±1, … ±T
    "linear": FunctionModel(lambda x, a: 1 - a * x, _DROPS),
    "quadratic": FunctionModel(lambda x, a: 1 - a * x**2, _DROPS),
    "gaussian": FunctionModel(lambda x, a: np.exp(-a * x**2), (0.25, 0.5, 1, 1.5, 2, 3, 4, 5)),
    "exponential": FunctionModel(lambda x, a: np.exp(-a * x), (0.25, 0.5, 1, 1.5, 2, 3, 4, 5)),
}


def shares(model: str, n_states: int, parameter: float | None = None) -> NDArray:
    """Return p₁ … p₍N+1₎/₂, which satisfy constraint (11).

    >>> shares("linear", 3, 0.75)
    array([0.8, 0.2])
    """
    if model not in MODELS:
        raise InputError(f"unknown model {model!r}; choose threshold or one of {', '.join(MODELS)}")
    parameter = MODELS[model].default if parameter is None else parameter
    heights = MODELS[model].curve(np.linspace(0, 1, (n_states + 1) // 2), parameter)
    if not (np.isfinite(heights) & (heights >= 0)).all():
        raise InputError(f"the {model} model with parameter {parameter} breaks constraint (11)")
    return heights / heights.sum()
