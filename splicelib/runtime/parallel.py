"""Spread independent jobs over processes, GPUs or a Dask cluster."""

import getpass
import itertools
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import joblib
from filelock import FileLock, Timeout
from joblib.externals import loky

from splicelib import InputError
from splicelib.runtime import cluster

_TURN = threading.Lock()  # torch's seed belongs to the process, so its threads take turns


@cache
def _seat() -> tuple[int, FileLock]:
    """Number this process among the user's workers on this machine, for as long as it lives."""
    for number in itertools.count():
        name = f"splicelib-{getpass.getuser()}-{number}.lock"
        lock = FileLock(Path(tempfile.gettempdir()) / name, thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            continue
        break
    return number, lock


def _alone(work: Callable[[Any], Any], job: Any) -> Any:
    """Run a job on one thread. Sums then come out the same, however the jobs are spread."""
    import torch

    from splicelib.runtime import devices

    gpu = _seat()[0] % torch.cuda.device_count() if _has_gpu() else -1
    with _TURN, devices.one_thread(), torch.cuda.device(gpu):  # which ignores −1
        return work(job)


def default_workers() -> int:
    """Return one worker for each GPU, or for each core up to 4: a job can take several GB."""
    import torch

    return torch.cuda.device_count() if _has_gpu() else min(joblib.cpu_count(), 4)


def _has_gpu() -> bool:
    from splicelib.runtime import devices

    return devices.default().type == "cuda"


def has_gpus(scheduler: str | None = None) -> bool:
    """Tell whether jobs will run on a GPU: here, or in every worker of a cluster."""
    return all(cluster.ask(scheduler, _has_gpu)) if scheduler else _has_gpu()


def spread(
    work: Callable[[Any], Any], jobs: Sequence[Any], workers: int, scheduler: str | None = None
) -> Iterator[Any]:
    """Yield ``work(job)`` for each job, as it finishes. A cluster's workers need the same files."""
    if not jobs:
        return
    if scheduler:
        yield from cluster.spread(scheduler, partial(_alone, work), jobs)
        return
    pool = joblib.Parallel(min(workers, len(jobs)), batch_size=1, return_as="generator_unordered")
    try:
        yield from pool(joblib.delayed(_alone)(work, job) for job in jobs)
    except BrokenProcessPool:
        raise InputError(
            "a worker was killed, most likely for want of memory. What finished is kept: "
            "run this again with fewer --workers"
        ) from None


@contextmanager
def beside_gpus(work: Callable[[Any], Any], jobs: Sequence[Any]) -> Iterator[Iterator[Any]]:
    """Start jobs that need no GPU in processes of their own, and give their results."""
    hidden = {"CUDA_VISIBLE_DEVICES": "", "SPLICELIB_REQUIRE_CUDA": ""}
    pool = loky.ProcessPoolExecutor(min(joblib.cpu_count(), 4), env=hidden)
    try:
        yield pool.map(partial(_alone, work), jobs)
    finally:
        pool.shutdown(kill_workers=True)
