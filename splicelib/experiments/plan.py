"""Which experiments the paper profile needs, and running those that have no record yet."""

from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

from tqdm import tqdm

from splicelib import InputError, blocks, checks, datasets, devices, parallel
from splicelib.experiments import beyond, detection, localisation
from splicelib.profiles import Profile
from splicelib.records import Settings, Store, key
from splicelib.results import Comparison
from splicelib.selection import SPLITS
from splicelib.training import FULL_SCHEDULE

DATASETS = {"sgn": localisation.DATASETS, "markov": tuple(blocks.TITLES), "fused": ("mixed",)}
SHORT_SCHEDULE = 12
EXPERIMENTS = {
    "network": localisation.network,
    "classical": localisation.classical,
    "backends": localisation.backends,
    "distribution": detection.distribution,
    "detector": detection.accuracy,
    "fused": beyond.fused,
    "ablation": beyond.ablation,
    "robustness": beyond.robustness,
}


def digests(root: Path, part: str) -> dict[str, str]:
    """Check and fingerprint the datasets of one part that are under ``root`` in full."""
    if part == "markov":
        usable = blocks.source(root) == "grey" or checks.complete("columbia", root)
        return {blocks.source(root): blocks.load(root).digest()} if usable else {}
    if part == "sgn":
        whole = [name for name in localisation.DATASETS if checks.complete(name, root)]
        sets = {name: datasets.load(name, root) for name in whole}
    else:
        found = [datasets.find(name, root) for name in beyond.SOURCES]
        usable = all(found) and checks.complete("columbia", root)
        sets = {"mixed": sum(found, [])} if usable else {}
    for samples in sets.values():
        checks.require_sound(samples)
    return {name: datasets.digest(samples) for name, samples in sets.items()}


def at_hand(profile: Profile, part: str) -> bool:
    return any(name in profile.store.digests for name in DATASETS[part])


def survey(profile: Profile, parts: Sequence[str]) -> None:
    """Tell the profile's store which datasets are at hand. It is an error if no part has any."""
    assert profile.root is not None
    for part in parts:
        profile.store.digests |= digests(profile.root, part)
    if not profile.store.digests:
        raise InputError(
            f"the dataset is missing or incomplete under {profile.root}; `splicelib data check` "
            "says what is there, and data/README.md how to get the rest"
        )


def jobs(
    store: Store, epochs: int | None = None, seeds: int | None = None, extend: bool = True
) -> list[Settings]:
    """List the experiments for the datasets at hand: one seed of every row, then the next seed.

    A GPU runs the paper's schedule and three seeds. A CPU runs a tenth of it and one seed, unless
    longer runs are on record. Without ``extend``, any schedule on record is enough.
    """
    on_gpu = devices.default().type == "cuda"
    found: list[Settings] = []
    for dataset in store.digests:
        if dataset in blocks.TITLES:
            found += [{"experiment": "distribution", "dataset": dataset}]
            found += [row | {"dataset": dataset, "splits": SPLITS} for row in detection.detectors()]
        elif dataset == "mixed":
            found += beyond.jobs()
        else:
            recorded = Comparison(Store(store.out, True, store.digests), dataset).epochs
            length = epochs or max(FULL_SCHEDULE if on_gpu else SHORT_SCHEDULE, recorded)
            length = length if extend else recorded or length
            rows = localisation.rows(dataset)
            runs = [
                {"experiment": "network", "dataset": dataset, **row, "seed": seed, "epochs": length}
                for seed in range(seeds or (3 if on_gpu and extend else 1))
                for row in rows
            ]
            found += runs
            for split in sorted({row["split"] for row in rows}):
                found += [{"experiment": "classical", "dataset": dataset, "split": split}]
            if find_spec("pydensecrf"):
                found += [runs[0] | {"experiment": "backends"}]
    return found


def _one(root: Path, store: Store, settings: Settings) -> None:
    store.obtain(settings, lambda: EXPERIMENTS[settings["experiment"]](settings, root, store))


def run(
    wanted: list[Settings],
    root: Path,
    store: Store,
    workers: int | None = None,
    scheduler: str | None = None,
) -> int:
    """Run the experiments that have no record, and return how many there were."""
    have = store.everything()
    missing = [job for job in wanted if key(job, store.digests[job["dataset"]]) not in have]
    # A fused model's examples fill 11 GB, so those jobs go one at a time unless asked otherwise.
    heavy = [] if workers or scheduler else [job for job in missing if job["dataset"] == "mixed"]
    light, work = [job for job in missing if job not in heavy], partial(_one, root, store)
    together = parallel.spread(work, light, workers or parallel.default_workers(), scheduler)
    done = chain(together, parallel.spread(work, heavy, 1))
    return sum(1 for _ in tqdm(done, "experiments", len(missing), disable=not missing))
