"""Which experiments can run on the data at hand, and running those that have no record yet."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

from tqdm import tqdm

from splicelib import InputError, datasets
from splicelib.datasets import blocks, checks
from splicelib.experiments import detection, fused_model, jobs, localisation, staleness
from splicelib.experiments.fused_data import Photos
from splicelib.experiments.records import NetworkRecord
from splicelib.experiments.settings import (
    DATASETS,
    FULL_SCHEDULE,
    SHORT_SET,
    SHORT_STAGE,
    ClassicalSettings,
    FusedSettings,
    Settings,
)
from splicelib.experiments.store import Finished, Store, key
from splicelib.runtime import parallel

SHORT_SCHEDULE = 12
CPU_ONLY = ("classical", "distribution", "detector")
EXPERIMENTS: dict[str, Callable[..., Finished]] = {
    "network": localisation.network,
    "classical": localisation.classical,
    "backends": localisation.backends,
    "distribution": detection.distribution,
    "detector": detection.accuracy,
    "fused": fused_model.fused,
    "tests": fused_model.tests,
    "ablation": fused_model.ablation,
    "controls": fused_model.controls,
    "robustness": fused_model.robustness,
}


def digests(root: Path, part: str) -> dict[str, str]:
    """Check and hash the datasets of one part that are under ``root`` in full."""
    if part == "markov":
        usable = blocks.source(root) == "grey" or checks.complete("columbia", root)
        return {blocks.source(root): blocks.load(root).digest()} if usable else {}
    if part == "fused":
        if note := checks.left_out("casia", root):
            print(f"{datasets.LAYOUTS['casia'].title}: {note}")
        if absent := ", ".join((photos := Photos(root)).absent()):
            print(f"The fused model is not run: {root} lacks {absent} (see data/README.md).")
        return {} if absent else {"web": photos.digest()}
    sets = {name: datasets.load(name, root) for name in DATASETS if checks.complete(name, root)}
    for samples in sets.values():
        checks.require_sound(samples)
    return {name: datasets.digest(samples) for name, samples in sets.items()}


def survey(root: Path, parts: Sequence[str]) -> dict[str, str]:
    """Return the digests of the datasets at hand. It is an error if no part has any."""
    if found := {name: data for part in parts for name, data in digests(root, part).items()}:
        return found
    raise InputError(
        f"the dataset is missing or incomplete under {root}; `splicelib data check` "
        "says what is there, and data/README.md how to get the rest"
    )


def _localisation(
    store: Store, dataset: str, epochs: int | None, seeds: int | None
) -> list[Settings]:
    """With no ``epochs``, each row has its longest schedule on record, or else the short one."""
    recorded = {r.settings for r in Store(store.out, True, store.digests).select(NetworkRecord)}
    runs = []
    for run in jobs.networks(dataset, seeds):
        own = [r.epochs for r in recorded if r.but(epochs=run.epochs) == run.but(seed=0)]
        run = run.but(epochs=epochs or max(own, default=SHORT_SCHEDULE))
        if seeds or not run.seed or (epochs or 0) >= FULL_SCHEDULE or run in recorded:
            runs.append(run)
    splits = dict.fromkeys(run.split for run in runs)
    backends = [runs[0].but(experiment="backends")] if find_spec("pydensecrf") else []
    classical = [ClassicalSettings(dataset=dataset, split=split) for split in splits]
    return [*classical, *runs[:3], *backends, *runs[3:]]


def wanted(
    store: Store,
    epochs: int | None = None,
    seeds: int | None = None,
    extend: bool = True,
    scheduler: str | None = None,
    short: bool = False,
) -> list[Settings]:
    """List the experiments for the datasets at hand, the most needed first.

    With ``extend``, a GPU's defaults are the paper's schedule and three seeds of every row. On a
    cluster that takes a GPU in every worker, since any of them may get any job.
    """
    if extend and parallel.has_gpus(scheduler):
        epochs, seeds = epochs or FULL_SCHEDULE, seeds or jobs.SEEDS
    found: list[Settings] = []
    for dataset in store.digests:
        if dataset in DATASETS:
            found += _localisation(store, dataset, epochs, seeds)
        else:
            found += jobs.all_fused(short) if dataset == "web" else jobs.markov(dataset)
    return found


def missing(wanted: Sequence[Settings], store: Store) -> list[Settings]:
    """Return the experiments that have no record, or a stale one."""
    have = store.everything()
    found = {job: have.get(key(job, store.digests[job.dataset])) for job in wanted}
    return [job for job, record in found.items() if not record or staleness.changed(record)]


def _size(job: Settings) -> int:
    """Return what a job's time grows with: a network's epochs, or the pixels that a stage sees."""
    if isinstance(job, FusedSettings) and job.experiment == "fused" and not job.epochs:
        return sum(stage.photos * stage.side**2 for stage in (job.stages or ())[-1:]) or 1
    return getattr(job, "epochs", None) or 1


def recorded_seconds(wanted: Sequence[Settings]) -> list[float]:
    """Return each job's time on a CPU: on record, or guessed from the jobs most like it."""
    committed = [r for r in Store().everything().values() if r.device.startswith("CPU")]

    def guess(job: Settings) -> float:
        if isinstance(job, FusedSettings) and job.short:
            share = SHORT_STAGE if job.experiment in ("fused", "ablation") else SHORT_SET
            return guess(job.but(short=None)) / share

        def likeness(other: Settings) -> tuple[bool, ...]:
            names = ("experiment", "method", "epochs", "array", "model")
            return *(getattr(job, n, 0) == getattr(other, n, 0) for n in names), job == other

        nearest = max(committed, key=lambda record: likeness(record.settings))
        alike = job.experiment == nearest.settings.experiment
        return nearest.seconds * (_size(job) / _size(nearest.settings) if alike else 1)

    return [guess(job) for job in wanted]


def duration(seconds: float) -> str:
    size, unit = (3600, "h") if seconds > 5400 else (60, "min") if seconds > 90 else (1, "s")
    return f"{seconds / size:.{size == 3600:d}f} {unit}"


def forecast(wanted: Sequence[Settings]) -> str:
    total = duration(sum(recorded_seconds(wanted)))
    return f"At the recorded pace that is {total} on one CPU core." if wanted else ""


def _one(root: Path, store: Store, settings: Settings) -> None:
    store.obtain(settings, lambda: EXPERIMENTS[settings.experiment](settings, root, store))


def run(
    wanted: Sequence[Settings],
    root: Path,
    store: Store,
    workers: int | None = None,
    scheduler: str | None = None,
) -> int:
    """Run the experiments that have no record, and return how many there were."""
    todo = missing(wanted, store)
    if sum(recorded_seconds(todo)) > 3600:
        print(
            f"{len(todo)} experiments to run. {forecast(todo)} You can stop and resume.", flush=True
        )
    # The fused model's stages wait for each other, so they go one at a time unless asked otherwise.
    heavy = [] if workers or scheduler else [job for job in todo if job.dataset == "web"]
    aside = (
        []
        if scheduler or not parallel.has_gpus()
        else [job for job in todo if job.experiment in CPU_ONLY]
    )
    light, work = [job for job in todo if job not in heavy + aside], partial(_one, root, store)
    with parallel.beside_gpus(work, aside) if aside else nullcontext(()) as meanwhile:
        together = parallel.spread(work, light, workers or parallel.default_workers(), scheduler)
        done = chain(together, parallel.spread(work, heavy, 1), meanwhile)
        return sum(1 for _ in tqdm(done, "experiments", len(todo), disable=not todo))
