"""The records as tidy pandas tables: a row for each observation, a column for each variable.

A notebook reads one with ``run.results(name)``, where the name is the function's.
"""

from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any

import numpy as np
import pandas as pd

from splicelib import InputError
from splicelib.datasets.blocks import TITLES
from splicelib.experiments import jobs, records
from splicelib.experiments.records import Kept, NetworkRecord, Record, Scored, Tested
from splicelib.experiments.settings import DetectorSettings
from splicelib.experiments.staleness import current
from splicelib.experiments.store import Store

Columns = Iterator[dict[str, Any]]
TABLES: dict[str, Callable[[Store], pd.DataFrame]] = {}


def _table(parts: Callable[[Store], Columns]) -> Callable[[Store], pd.DataFrame]:
    """Stack the parts that a function yields. A single value stands for a whole column."""

    @wraps(parts)
    def table(store: Store) -> pd.DataFrame:
        if not (found := [pd.DataFrame(part) for part in parts(store)]):
            raise InputError(
                f"no record has {parts.__name__} for this data; "
                "run `splicelib reproduce --profile paper`"
            )
        return pd.concat(found, ignore_index=True)

    TABLES[parts.__name__] = table
    return table


def longest_runs(store: Store) -> list[NetworkRecord]:
    """Return each network's runs at the longest schedule that it has."""
    runs = sorted(store.select(NetworkRecord), key=lambda run: run.settings.epochs)
    longest = {run.settings.but(seed=0, epochs=1): run.settings.epochs for run in runs}
    return [r for r in runs if r.settings.epochs == longest[r.settings.but(seed=0, epochs=1)]]


def _about(run: NetworkRecord) -> dict[str, Any]:
    named = run.settings.model_dump(include={"dataset", "split", "seed", "epochs"})
    return named | {"method": run.settings.row}


def _kept(store: Store) -> Iterator[tuple[dict[str, Any], Kept]]:
    for run in current(longest_runs(store)):
        for rule, kept in ({"accuracy": run.results} | run.results.others).items():
            yield _about(run) | {"rule": rule, "epoch": kept.epoch}, kept


def _outputs(store: Store) -> Iterator[tuple[dict[str, Any], Scored, str]]:
    """Yield every scored map. An untrained method has 0 epochs, and is listed under every rule."""
    for about, kept in _kept(store):
        yield from ((about | {"output": name}, kept, name) for name in kept.scores)
    for record in current(store.select(records.ClassicalRecord)):
        about = record.settings.model_dump(include={"dataset", "split"})
        about |= {"seed": 0, "epochs": 0, "epoch": 0, "output": "final"}
        for rule in ("accuracy", "mcc", "last"):
            for name in record.results.scores:
                yield about | {"method": name, "rule": rule}, record.results, name


def _scores(scored: Scored, name: str) -> dict[str, Any]:
    own = scored.scores[name]
    columns = {"photo": scored.photos, "f1": own.f1, "mcc": own.mcc, "auc": own.auc}
    return columns | dict(zip(("tp", "fp", "fn", "tn"), zip(*own.confusion)))


@_table
def localisation(store: Store) -> Columns:
    """A row for each method, seed, rule of keeping an epoch, output and test photo."""
    for about, scored, name in _outputs(store):
        columns = about | _scores(scored, name)
        if name == "final" and isinstance(scored, Kept):
            columns |= scored.patches | ({"offset": scored.offsets} if scored.offsets else {})
        elif name == "everything" and scored.patches:
            yield about | {"method": "nothing", "photo": scored.photos} | scored.patches
        yield columns


@_table
def roc(store: Store) -> Columns:
    """The points of each method's ROC curve, over all test pixels."""
    for about, scored, name in _outputs(store):
        if about["output"] == "final" and about["rule"] == "accuracy":
            rates = scored.scores[name].roc
            yield about | {
                "false_positives": np.linspace(0, 1, len(rates)),
                "true_positives": rates,
            }


@_table
def history(store: Store) -> Columns:
    """A row for each run and epoch: the training loss, and the scores on validation patches."""
    for run in current(longest_runs(store)):
        logs = pd.DataFrame(run.results.history)
        logs = logs.reindex(
            columns=logs.columns.union(["mcc", "label_mcc"])
        )  # not all runs log them
        yield _about(run) | {"epoch": logs.index + 1} | dict(logs)


@_table
def errors(store: Store) -> Columns:
    """The share of all test pixels that each output gets wrong, in each kind of patch."""
    for about, kept in _kept(store):
        for output, shares in kept.errors.items():
            yield about | {"output": output, "patch": list(shares), "wrong": list(shares.values())}


@_table
def backends(store: Store) -> Columns:
    """A row for each CRF backend and test photo."""
    found = sorted(store.select(records.BackendRecord), key=lambda record: record.settings.epochs)
    for record in current({record.settings.dataset: record for record in found}.values()):
        about = record.settings.model_dump(include={"dataset", "epochs"})
        for name in record.results.scores:
            yield (
                about
                | {"backend": name, "same": record.results.same}
                | _scores(record.results, name)
            )


def _markov[Kind: Record](store: Store, kind: type[Kind]) -> list[Kind]:
    """Return the records of the blocks at hand; else of the grey set; else of its stand-in."""
    found = [record for record in store.select(kind) if record.settings.protocol == 2]
    choices = [name for name in TITLES if name in store.digests]
    choices += [name for name in TITLES if any(r.settings.dataset == name for r in found)]
    return current(record for record in found if record.settings.dataset == choices[0])


def _detector(settings: DetectorSettings) -> dict[str, Any]:
    protocol = "select on test" if settings.select_on_test else "random splits"
    named = settings.model_dump(include={"dataset", "array", "model", "n_states", "direction"})
    return named | {"protocol": "by photo" if settings.by_photo else protocol}


@_table
def detector(store: Store) -> Columns:
    """A row for each Markov detector and split: its rates, and what the search chose."""
    for record in _markov(store, records.DetectorRecord):
        columns = record.results.model_dump(exclude={"tested", "right"})
        yield _detector(record.settings) | {"split": range(record.settings.splits)} | columns


@_table
def outcomes(store: Store) -> Columns:
    """For each detector, photo and kind of block: how often it was tested, and rightly."""
    for record in _markov(store, records.DetectorRecord):
        for kind, tested in record.results.tested.items():
            counts = {"tested": tested, "right": record.results.right[kind]}
            yield _detector(record.settings) | {"kind": kind, "photo": range(len(tested))} | counts


def _arrays(store: Store) -> Iterator[tuple[dict[str, Any], records.Spread, list[int]]]:
    for record in _markov(store, records.DistributionRecord):
        for name, spread in record.results.arrays.items():
            *array, direction = name.split("-")
            band = array.pop() if array[-1] in "HVD" else ""
            about = {"array": "-".join(array), "band": band, "direction": direction}
            yield {"dataset": record.settings.dataset} | about, spread, record.results.blocks


@_table
def states(store: Store) -> Columns:
    """The share of each difference array that rounds to each of −5 … 5, with the ends clipped."""
    for about, spread, _ in _arrays(store):
        yield about | {"state": range(-5, 6), "share": spread.states}


@_table
def histogram(store: Store) -> Columns:
    """The share of each difference array in bins 0.1 wide."""
    for about, spread, _ in _arrays(store):
        if shares := spread.histogram:
            yield about | {"difference": np.linspace(-30, 30, len(shares)), "share": shares}


@_table
def shares(store: Store) -> Columns:
    """For each difference array and photo: the shares that round to zero, and beyond T = 3."""
    for about, spread, blocks in _arrays(store):
        yield about | {"blocks": blocks, "zero": spread.zero, "beyond": spread.beyond}


def _fused[Kind: Record](store: Store, kind: type[Kind]) -> list[Kind]:
    wanted = jobs.all_fused()
    return current(record for record in store.select(kind) if record.settings in wanted)


def _fused_tests(store: Store) -> Iterator[tuple[dict[str, Any], Tested]]:
    names = {job: name for name, job in jobs.fused_models().items()}
    cases = [
        (
            names.get(run.settings.but(experiment="fused"), "controls"),
            run.weights,
            run.results.tests,
        )
        for run in _fused(store, records.FusedRecord)
    ]
    for row in _fused(store, records.AblationRecord):
        cases += [(f"without {part}", None, own) for part, own in row.results.without.items()]
    for model, weights, tests in cases:
        for name, tested in tests.items():
            yield {"model": model, "weights": weights, "dataset": name}, tested


@_table
def fused_masks(store: Store) -> Columns:
    """A row for each fused model, row of the ablation or control, and each output and splice."""
    for about, tested in _fused_tests(store):
        yield from (about | {"output": name} | _scores(tested, name) for name in tested.scores)


@_table
def fused_scores(store: Store) -> Columns:
    """Each test photo's own score, as published and after JPEG compression."""
    for about, tested in _fused_tests(store):
        for case, scores in tested.detection.items():
            kind, _, saved = case.partition(", ")
            yield about | {"kind": kind, "saved": saved or "as published", "score": scores}


@_table
def fused_degraded(store: Store) -> Columns:
    """Each spliced test photo's F1 after JPEG compression, and after downscaling."""
    for record in _fused(store, records.RobustnessRecord):
        for dataset, changes in record.results.f1.items():
            for change, levels in changes.items():
                for level, f1 in levels.items():
                    yield {"dataset": dataset, "change": change, "level": level, "f1": f1}


def shipped(store: Store) -> dict[str, records.Record]:
    """Return the records of the models that the package ships, by the name of their file."""
    rows = [job.but(epochs=1) for job in jobs.networks("columbia")[:3]]
    runs = [run for run in longest_runs(store) if run.settings.but(epochs=1) in rows]
    names = {jobs.shipped(): "fused", jobs.general(): "fused-general"}
    fused = {names[r.settings]: r for r in store.select(records.FusedRecord) if r.settings in names}
    return {f"{run.settings.method}-columbia": run for run in runs} | fused
