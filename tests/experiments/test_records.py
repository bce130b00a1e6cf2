"""The committed records, and records of format 1."""

import json

import numpy as np
import pytest

from splicelib.experiments import plan, records, staleness, tables
from splicelib.experiments.comparison import Comparison
from splicelib.experiments.store import Store, key
from splicelib.markov import MODELS, search
from splicelib.runtime import files

SCORES = {"f1": [0.5], "mcc": [0.25], "auc": [0.75], "roc": [0, 1]}
SCORED = {"photos": ["a"], "scores": {"final": SCORES}}
TESTED = SCORED | {"detection": {"spliced": [0.875]}}
HISTORY = [{"loss": 2, "accuracy": a, "seconds": 1} for a in (0.5, 0.625, 0.625)]
RUN = {"dataset": "columbia", "method": "sgn", "ratio": 1, "smooth": True, "split": "random"}
RUN |= {"seed": 0, "epochs": 3}
FUSED = {"dataset": "mixed", "method": "general", "forged": 4500, "epochs": 8}
DETECTOR = {"dataset": "grey", "array": "dwt1", "model": "linear", "n_states": 7, "direction": "h"}
DETECTOR |= {"by_photo": False, "peek": True, "splits": 1}
FORMAT_1 = {
    "network": (RUN, SCORED | {"crf": {"sigma_alpha": 40}, "history": HISTORY}),
    "backends": (RUN, SCORED | {"same": [0.99]}),
    "classical": ({"dataset": "columbia", "split": "grouped"}, SCORED),
    "detector": (DETECTOR, dict.fromkeys(("AC", "TP", "TN", "C", "gamma", "candidate"), [0.5])),
    "distribution": (
        {"dataset": "grey"},
        {"blocks": [3], "bdct-h": dict.fromkeys(("states", "histogram", "zero", "beyond"), [0.5])},
    ),
    "fused": (FUSED, {"casia": TESTED, "crf": {"sigma_alpha": 80}, "history": HISTORY}),
    "ablation": (FUSED | {"seams": {"forged": 9, "epochs": 1}}, {"scene": {"casia": TESTED}}),
    "robustness": (FUSED, {"casia": {"jpeg": {"90": [0.125]}}}),
}


def leaves(value):
    if isinstance(value, dict | list):
        return [
            x
            for item in (value.values() if isinstance(value, dict) else value)
            for x in leaves(item)
        ]
    return [value]


@pytest.mark.parametrize("experiment", FORMAT_1)
def test_a_record_of_format_1_opens_whole(tmp_path, experiment):
    settings, results = FORMAT_1[experiment]
    old = {
        "settings": {"experiment": experiment} | settings,
        "format": 1,
        "data": "d",
        "device": "CPU",
    }
    old |= {"seconds": 1, "finished": "2027-01-01T00:00:00Z", "versions": {}, "results": results}
    files.write(tmp_path / "records" / "old.json", json.dumps(old).encode())
    record = records.read(tmp_path / "records" / "old.json")
    kept = leaves(record.results.model_dump(exclude={"epoch"}))
    assert sorted(kept, key=lambda x: (isinstance(x, str), x)) == sorted(
        leaves(results), key=lambda x: (isinstance(x, str), x)
    )
    if settings["dataset"] != "grey":  # then its checkpoint and its weights are found as before
        assert key(record.settings, "d") == key(old["settings"], "d")
    if experiment == "network":
        [row] = tables.localisation(Store(tmp_path, False)).itertuples()
        assert (row.method, row.epoch, row.f1, row.auc) == ("sgn", 2, 0.5, 0.75)
    if experiment == "detector":
        assert record.settings.select_on_test and record.settings.protocol == 1
    if experiment == "ablation":
        assert list(record.results.without) == ["semantic"]


def test_every_planned_experiment_has_a_committed_record_with_its_fingerprint():
    everything = Store().everything().values()
    store = Store(digests={record.settings.dataset: record.data for record in everything})
    assert set(store.digests) >= {"columbia", "stand-in", "web"}
    assert plan.missing(plan.wanted(store, extend=False), store) == []
    for record in everything:
        assert record.fingerprint.keys() == staleness.fingerprint(record.settings).keys()


def test_the_backends_record_is_of_the_shipped_sgn_and_beats_the_trivial_answer():
    backends, runs = tables.backends(Store()), Comparison(tables.localisation(Store()))
    assert set(backends.backend) == {"torch", "pydensecrf"} and backends.same.mean() >= 0.995
    for metric in ("f1", "mcc"):
        shipped = runs.scores(metric, "sgn")[0].mean()
        assert backends.groupby("backend")[metric].mean().tolist() == pytest.approx(
            [shipped] * 2, abs=0.01
        )
        assert runs.gain(metric, "sgn", "everything").low > 0


def test_every_grid_brackets_its_usual_choice():
    found = Store().select(records.DetectorRecord)
    assert len(found) > 30
    for record in found:
        grids = {"C": search.CS, "gamma": search.GAMMAS}
        model = MODELS.get(record.settings.model)
        if model and model.default and record.settings.array != "combined":
            grids["candidate"] = model.grid
        for name, grid in grids.items():
            chosen = getattr(record.results, name)
            assert grid[0] < np.median(chosen) < grid[-1], (name, record.settings)
        assert "candidate" not in grids or np.mean(np.equal(chosen, grid[-1])) <= 0.1
