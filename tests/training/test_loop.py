import copy

import pytest
import torch
from conftest import demo_model

from benchmarks.plain import NAMES
from splicelib import training
from splicelib.network import seeded
from splicelib.runtime import devices
from splicelib.sgn import SGN
from splicelib.training import loop, weights


def test_the_schedule_keeps_its_shape():
    assert [SGN.learning_rate(e, 120) for e in (59, 60, 89, 90)] == pytest.approx(
        [1e-3, 1e-4, 1e-4, 1e-5]
    )
    assert [SGN.learning_rate(e, 12) for e in (5, 6, 8, 9)] == pytest.approx(
        [1e-3, 1e-4, 1e-4, 1e-5]
    )


def test_a_killed_run_ends_as_an_unbroken_one(batch, tmp_path, monkeypatch):
    monkeypatch.setattr(
        devices, "default", lambda: torch.device("cpu")
    )  # CUDA does not repeat exactly
    monkeypatch.setattr(SGN, "batch_size", 4)
    unbroken, resumed = seeded(SGN, 0), seeded(SGN, 0)
    expected, _ = training.fit(unbroken, batch, batch, 3, progress=False)
    epochs, epoch = [], loop._epoch

    def dies_in_the_third(*arguments):
        epochs.append(1)
        if len(epochs) == 3:
            raise KeyboardInterrupt
        return epoch(*arguments)

    monkeypatch.setattr(loop, "_epoch", dies_in_the_third)
    with pytest.raises(KeyboardInterrupt):
        training.fit(copy.deepcopy(resumed), batch, batch, 3, 0, tmp_path / "state", False)
    found, _ = training.fit(resumed, batch, batch, 3, 0, tmp_path / "state", False)
    assert len(epochs) == 4 and [e["loss"] for e in found] == [e["loss"] for e in expected]
    assert all(map(torch.equal, resumed.parameters(), unbroken.parameters(), strict=True))
    assert training.validate(resumed, batch)["accuracy"] == max(e["accuracy"] for e in found)


def test_each_rule_keeps_the_weights_of_its_own_epoch(batch, monkeypatch):
    scores, seen = iter([(0.5, 0.1), (0.9, 0.2), (0.9, 0.7), (0.6, 0.3)]), []

    def scripted(network, examples):
        seen.append(network.label.bias.detach().clone())
        return dict(zip(("accuracy", "mcc"), next(scores)))

    monkeypatch.setattr(loop, "validate", scripted)
    network = seeded(SGN, 0)
    history, kept = training.fit(network, batch, batch, 4, progress=False)
    for rule, epoch in {"accuracy": 2, "mcc": 3, "last": 4}.items():
        assert training.kept_epoch(history, rule) == epoch
        assert [torch.equal(kept[rule]["label.bias"], bias) for bias in seen].index(
            True
        ) == epoch - 1
    assert torch.equal(network.label.bias, seen[1])


def test_validation_scores_are_scikit_learns(batch, float32):
    from sklearn.metrics import accuracy_score, matthews_corrcoef

    network, truth = demo_model().network, batch[2].flatten()
    labels, masks = network(*batch[:2])
    log = training.validate(network, batch)
    assert log["accuracy"] == pytest.approx(accuracy_score(truth, masks.flatten() > 0))
    assert log["mcc"] == pytest.approx(matthews_corrcoef(truth, masks.flatten() > 0))
    called = labels.repeat_interleave(64 * 64) > 0
    assert log["label_mcc"] == pytest.approx(matthews_corrcoef(truth, called))


@pytest.mark.parametrize("format", [1, 2])
def test_an_older_checkpoint_ends_as_an_unbroken_run(batch, tmp_path, float32, format):
    """The plain network has the old names, and its kernels first, as those versions had."""
    import json

    from safetensors.torch import save_file

    def unbroken(epochs, path=None):
        network = seeded(SGN, 0)
        network.learning_rate = lambda epoch, epochs: 1e-3
        return network, training.fit(network, batch, batch, epochs, 0, path, False)

    network, (history, kept) = unbroken(1, tmp_path / "new")
    old = {new: name.removesuffix(".weight") for new, name in NAMES.items()}
    order = [*NAMES, *(name for name in kept["last"] if name not in NAMES)]
    tensors = {
        f"{p}/{old.get(k, k)}": v.clone() for p in ("last", "best") for k, v in kept["last"].items()
    }
    for name, tensor in weights.load(tmp_path / "new")[0].items():
        if name.startswith("adam/"):
            _, parameter, moment = name.split("/")
            tensors[f"adam/{order.index(parameter)}/{moment}"] = tensor
    logs = [{name: history[0][name] for name in ("loss", "accuracy", "seconds")}]
    save_file(
        tensors, tmp_path / "old", {"splicelib": json.dumps({"format": format, "history": logs})}
    )
    found, expected = unbroken(2, tmp_path / "old")[1].kept, unbroken(2)[1].kept
    for rule in training.RULES:
        assert all(torch.equal(found[rule][name], value) for name, value in expected[rule].items())
