"""Batches made ahead of time in other processes. A GPU learns faster than one core can draw."""

import multiprocessing
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from joblib import cpu_count
from torch.utils.data import DataLoader, Dataset

MOST_WORKERS = 16  # each holds a few batches in memory


@dataclass
class _Steps(Dataset):
    prepare: Callable[[int], Any]

    def __getitem__(self, step: int) -> Any:
        return self.prepare(step)


def ahead[Batch](prepare: Callable[[int], Batch], steps: int) -> Callable[[int], Batch]:
    """Return ``prepare`` for a caller who asks for the steps in order, starting at any of them."""
    forks = "fork" in multiprocessing.get_all_start_methods()
    if not forks or multiprocessing.current_process().daemon:  # Windows, or a Dask worker
        return prepare
    coming: Iterator[Batch] | None = None

    def prepared(step: int) -> Batch:
        nonlocal coming
        if coming is None:
            loader = DataLoader(
                _Steps(prepare),
                batch_size=None,
                sampler=range(step, steps),
                num_workers=max(1, min(cpu_count() - 1, MOST_WORKERS, steps - step)),
                pin_memory=torch.cuda.is_available(),
                multiprocessing_context="fork",
                generator=torch.Generator(),  # or it would draw from the network's own
            )
            coming = iter(loader)
        return next(coming)

    return prepared
