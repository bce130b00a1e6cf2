"""Array work in pieces that fit the cache, shared between the cores."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import numpy as np
from joblib import cpu_count
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")
_libraries = cache(ThreadpoolController)


def each(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map ``work`` over threads. BLAS keeps to one thread meanwhile, or they would compete."""
    with _libraries().limit(limits=1, user_api="blas"), ThreadPoolExecutor(cpu_count()) as pool:
        return list(pool.map(work, items))


def slices(length: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def by_strips(work: Callable[[slice], NDArray], length: int, size: int) -> NDArray:
    """Run ``work`` on slices of ``size`` rows, and stack what it returns."""
    return np.concatenate(each(work, slices(length, size)))
