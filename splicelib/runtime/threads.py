"""Array work in pieces that fit the cache, shared between the cores."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache

import numpy as np
from joblib import cpu_count
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

_libraries = cache(ThreadpoolController)


def quiet_blas() -> AbstractContextManager:
    """Keep BLAS to one thread. Its others would compete with ours, spinning even when done."""
    return _libraries().limit(limits=1, user_api="blas")


def each[Item, Result](work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    jobs = list(items)
    with quiet_blas(), ThreadPoolExecutor(cpu_count()) as pool:
        return list(pool.map(work, jobs) if len(jobs) > 1 else map(work, jobs))


def slices(length: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def by_strips(work: Callable[[slice], NDArray], length: int, size: int) -> NDArray:
    """Run ``work`` on slices of ``size`` rows, and stack what it returns."""
    return np.concatenate(each(work, slices(length, size)))
