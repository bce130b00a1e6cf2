"""Views of the records, so that tables, figures and claims all read them the same way."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from splicelib import InputError, blocks
from splicelib.datasets import LAYOUTS
from splicelib.experiments import beyond, localisation
from splicelib.experiments.localisation import BAPPY, MFCN, SGN
from splicelib.methods import CLASSICAL
from splicelib.records import Record, Settings, Store
from splicelib.training import FULL_SCHEDULE

NETWORK_ROWS = {"sgn": SGN, "bappy": BAPPY, "mfcn": MFCN}
RIVALS = ("bappy", "mfcn", *CLASSICAL)
NAMES = {
    "sgn": "SGN + CRF",
    "bappy": "Bappy et al.",
    "mfcn": "MFCN",
    "everything": "Everything is spliced",
    "fused": "Fused (ours)",
} | {name: name.upper() for name in CLASSICAL}
NOT_RUN = "not run"


def _matching(records: list[Record], settings: Settings) -> list[Record]:
    return [record for record in records if settings.items() <= record["settings"].items()]


class Comparison:
    """The runs on one dataset that can be compared: one schedule, and the seeds that all share.

    The schedule is that with the most rows, and of those the longest. So full runs take the place
    of short ones as soon as every row has one.
    """

    def __init__(self, store: Store, dataset: str) -> None:
        self.dataset, self.title = dataset, LAYOUTS[dataset].title
        self.records = store.select(dataset)
        runs = _matching(self.records, {"experiment": "network"})
        rows = Counter(run["settings"]["epochs"] for run in _matching(runs, {"seed": 0}))
        self.epochs: int = max(rows, key=lambda epochs: (rows[epochs], epochs), default=0)
        runs = _matching(runs, {"epochs": self.epochs})
        seeds = Counter(run["settings"]["seed"] for run in runs)
        self.seeds = sorted(seed for seed in seeds if seeds[seed] == seeds[0])
        self._runs = [run for seed in self.seeds for run in _matching(runs, {"seed": seed})]

    @property
    def conclusive(self) -> bool:
        return self.epochs >= FULL_SCHEDULE and len(self.seeds) > 1

    @property
    def source(self) -> str:
        """Name the data and the schedule, for a caption."""
        if not self.epochs:
            return f"{self.title}: {NOT_RUN} (see data/README.md)"
        short = f" (shortened from {FULL_SCHEDULE})" if self.epochs < FULL_SCHEDULE else ""
        seeds = f"{len(self.seeds)} seed{'s' * (len(self.seeds) > 1)}"
        return f"{self.title}, {self.epochs} epochs{short}, {seeds}"

    def runs(self, row: Settings, split: str = "random") -> list[Record]:
        return _matching(self._runs, row | {"split": split})

    def scores(
        self, row: str | Settings, metric: str, map: str = "final", split: str = "random"
    ) -> NDArray | None:
        """Return (seeds, photos) for a method's name or a network's settings; None if not run."""
        if isinstance(row, str) and row not in NETWORK_ROWS:
            found, map = _matching(self.records, {"experiment": "classical", "split": split}), row
        else:
            found = self.runs(NETWORK_ROWS[row] if isinstance(row, str) else row, split)
        return np.array([r["results"]["scores"][map][metric] for r in found]) if found else None

    def patches(self, method: str, task: str) -> NDArray | None:
        found = [run["results"]["patches"][task] for run in self.runs(NETWORK_ROWS[method])]
        return np.array(found) if found else None

    def backends(self) -> dict[str, Any] | None:
        found = _matching(self.records, {"experiment": "backends", "epochs": self.epochs})
        return found[0]["results"] if found else None


def comparisons(store: Store) -> list[Comparison]:
    return [Comparison(store, dataset) for dataset in localisation.DATASETS]


class Detection:
    """The Markov paper's records: on the grey set if there are any, otherwise on the stand-in."""

    def __init__(self, store: Store) -> None:
        at_hand = [name for name in blocks.TITLES if name in store.digests]
        self.dataset = at_hand[0] if at_hand else "grey" if store.select("grey") else "stand-in"
        self.source = blocks.TITLES[self.dataset]
        self.records = store.select(self.dataset)

    def results(self, settings: Settings) -> dict[str, Any]:
        if found := _matching(self.records, settings):
            return found[0]["results"]
        raise InputError(f"no record of {settings}; run `splicelib reproduce --profile paper`")

    def percent(self, settings: Settings, rate: str = "AC") -> NDArray:
        """Return a detector's rate on each split."""
        return 100 * np.array(self.results(settings)[rate])

    @property
    def spread(self) -> dict[str, Any]:
        return self.results({"experiment": "distribution"})


def fused(store: Store, method: str, experiment: str = "fused") -> Record:
    if found := store.select(**beyond.job(method, experiment)):
        return found[-1]
    raise InputError(f"no record of the {method} model; run `splicelib reproduce --profile paper`")
