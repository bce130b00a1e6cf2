"""Run jobs on a Dask cluster, and outlive the jobs that kill their workers."""

import time
from collections.abc import Callable, Iterator, Sequence
from queue import Empty, SimpleQueue
from typing import Any

from splicelib import InputError

PATIENCE = 120  # seconds to wait while a cluster has no worker
FETCH = 60  # seconds to wait for the result of a job that has finished


class LostJobs(InputError):
    """Some jobs killed their workers. All the others are done."""

    cause = "its worker died each time that it was tried, most likely for want of memory"

    def __init__(self, jobs: Sequence[Any]) -> None:
        lines = (f"{job}: {self.cause}" for job in jobs)
        super().__init__("\n".join(["all jobs finished but these:", *lines]))
        self.jobs = jobs


def _connect(scheduler: str) -> Any:
    try:
        from distributed import Client

        return Client(scheduler, timeout=10, set_as_default=False)
    except ImportError:
        raise InputError("--scheduler needs `pip install 'dask[distributed]'`") from None
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler at {scheduler}: {error}") from None


def _has_worker(client: Any) -> bool:
    """Wait for a worker: the cluster may be starting, or replacing those that died."""
    deadline = time.monotonic() + PATIENCE
    while not (found := client.nthreads()) and time.monotonic() < deadline:
        time.sleep(0.2)
    return bool(found)


def ask(scheduler: str, question: Callable[[], Any]) -> list[Any]:
    """Return each worker's answer."""
    with _connect(scheduler) as client:
        if not _has_worker(client):
            raise InputError(f"the cluster at {scheduler} has no workers")
        return list(client.run(question).values())


def _attempt(client: Any, work: Callable, jobs: Sequence[Any], lost: list[Any]) -> Iterator[Any]:
    """Yield the results as they come, and add to ``lost`` the jobs that Dask gave up on."""
    from distributed import KilledWorker

    pending = {client.submit(work, job, pure=False): job for job in jobs}
    finished: SimpleQueue = SimpleQueue()
    for future in pending:
        future.add_done_callback(finished.put)
    while pending:
        try:
            future = finished.get(timeout=1)
        except Empty:
            if _has_worker(client):
                continue
            names = (str(job) for job in [*lost, *pending.values()])
            message = ["the cluster has no workers left, and these jobs are not done:", *names]
            raise InputError("\n".join(message)) from None
        job = pending.pop(future)
        try:
            result = future.result(timeout=FETCH)
        except KilledWorker, TimeoutError:  # the second: its result died with the worker
            lost.append(job)
        else:
            yield result
        finally:
            future.release()  # or Dask does the job again whenever its worker dies


def spread(scheduler: str, work: Callable[[Any], Any], jobs: Sequence[Any]) -> Iterator[Any]:
    """Yield ``work(job)`` for each job that finishes. Then raise ``LostJobs`` if any did not."""
    suspects: list[Any] = []
    lost: list[Any] = []
    with _connect(scheduler) as client:
        yield from _attempt(client, work, jobs, suspects)
        for job in suspects:  # Dask blames every job that a dead worker held, so try each alone
            yield from _attempt(client, work, [job], lost)
    if lost:
        raise LostJobs(lost)
