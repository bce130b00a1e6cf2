"""Recompute, on the real photos, all that takes minutes and not days."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from splicelib.datasets.web import Judged
from splicelib.experiments import detection, fused_model, jobs, localisation, records, tables
from splicelib.experiments.fused_data import Photos
from splicelib.experiments.records import Scored
from splicelib.experiments.settings import DetectorSettings
from splicelib.experiments.store import Store
from splicelib.methods import trained

SPLITS = 3
NETWORK, EXACT = 0.02, 0.003  # other hardware rounds a network differently; nothing else should


class Pair(NamedTuple):
    name: str
    recorded: float
    now: float
    tolerance: float

    @property
    def agrees(self) -> bool:
        return abs(self.now - self.recorded) <= self.tolerance


def _pairs(name: str, then: Scored, now: Scored, output: str, tolerance: float) -> Iterator[Pair]:
    for metric in ("f1", "mcc", "auc"):
        old, new = (float(np.mean(getattr(s.scores[output], metric))) for s in (then, now))
        yield Pair(f"{name}, {metric.upper()}", old, new, tolerance)


def _fused(photos: Photos, store: Store) -> Iterator[Pair]:
    """The shipped model's test splices need none of the collections that it learned from."""
    for record in store.select(records.FusedRecord):
        shipped = record.settings == jobs.shipped().but(experiment="tests")
        if shipped and record.data.startswith(photos.digest_of_sets()):
            model = trained.load(store.weights_behind(record))
            for name in fused_model.WITH_SPLICES:
                splices = [sample for sample in photos.split(name).test if sample.has_mask]
                now = fused_model.score(model, Judged(splices))
                yield from _pairs(
                    f"fused-{name}", record.results.tests[name], now, "final", NETWORK
                )


def rescore(root: Path, digests: dict[str, str]) -> Iterator[Pair]:
    """Yield each recomputed score beside its committed one, for the data that has these digests."""
    store = Store(digests=digests)
    for name, shipped in tables.shipped(store).items():
        if shipped.settings.experiment == "network" and shipped.settings.dataset in digests:
            model = trained.load(store.weights_behind(shipped))
            kept = localisation.score_model(
                model, localisation.split_of(shipped.settings, root).test, 0
            )
            yield from _pairs(name, shipped.results, kept, "final", NETWORK)
    yield from _fused(Photos(root), store)
    for record in store.select(records.ClassicalRecord):
        if record.settings.dataset in digests and record.settings.split == "random":
            scored = localisation.score_untrained(localisation.split_of(record.settings, root).test)
            for method in scored.scores:
                name = f"{method}-{record.settings.dataset}"
                yield from _pairs(name, record.results, scored, method, EXACT)
    for detector in store.select(records.DetectorRecord):
        own = detector.settings
        sampled = own.array in ("bdct", "dwt1") and own.model in ("threshold", "exponential")
        plain = DetectorSettings(dataset=own.dataset, array=own.array, model=own.model)
        if sampled and own == plain and own.dataset in digests:
            again = detection.accuracy(own.but(splits=SPLITS), root, store).results
            assert isinstance(again, records.DetectorResults)
            for number, (old, new) in enumerate(zip(detector.results.AC, again.AC), 1):
                yield Pair(f"Markov, {own.array}, {own.model}, split {number}, AC", old, new, EXACT)
