import numpy as np
import pytest
from conftest import save, small_splices
from typer.testing import CliRunner

from splicelib.cli import app
from splicelib.datasets import demo
from splicelib.methods import trained
from splicelib.training import weights


@pytest.fixture
def folder(tmp_path):
    for i, (image, mask) in enumerate(small_splices(4, (96, 128))):
        save(tmp_path / "mine" / "images" / f"{i}.png", image)
        save(tmp_path / "mine" / "masks" / f"{i}.png", mask.astype(np.uint8) * (i > 0))
    return tmp_path / "mine"


@pytest.mark.parametrize("method", ["fused", "sgn", "mfcn"])
def test_train_then_evaluate(folder, tmp_path, method):
    model, cli = tmp_path / "my.model", CliRunner()
    command = ["train", str(folder), "--out", str(model), "--method", method, "--epochs", "1"]
    assert cli.invoke(app, command, catch_exceptions=False).exit_code == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mine", "my.model"]
    assert weights.load(model)[1]["method"] == method
    report = cli.invoke(app, ["evaluate", str(folder), "--model", str(model)]).stdout
    assert "trained on 4 of these" in report and "3 spliced and 1 authentic" in report
    assert "exists" in str(cli.invoke(app, command).exception)


def test_one_held_out_photo_does_not_make_genuine_ones_look_spliced(folder, tmp_path):
    for level in (100, 150):  # which makes three authentic photos, enough to hold one out
        save(folder / f"images/{level}.png", np.full((96, 128, 3), level, np.uint8))
        save(folder / f"masks/{level}.png", np.zeros((96, 128), bool))
    save(folder / "images/0.png", np.full((96, 128, 3), 200, np.uint8))
    command = ["train", str(folder), "--out", str(tmp_path / "my.model"), "--epochs", "1"]
    assert CliRunner().invoke(app, command, catch_exceptions=False).exit_code == 0
    network = trained.load(tmp_path / "my.model").network
    for image in (np.full((200, 300, 3), 255, np.uint8), demo.photo("china.jpg")):
        assert network.predict(image)["score"] < 0.3


def test_train_takes_a_seed_and_the_papers_ratio(folder, tmp_path):
    def train(name, *options):
        command = ["train", str(folder), "--out", str(tmp_path / name), "--epochs", "1", *options]
        return CliRunner().invoke(app, command)

    for name, seed in (("a", "1"), ("b", "1"), ("c", "2")):
        assert train(name, "--method", "sgn", "--ratio", "0.5", "--seed", seed).exit_code == 0
    (a, about), (b, _), (c, _) = (weights.load(tmp_path / name) for name in "abc")
    assert a["label.weight"].shape == (2, 384) and about["about"]["seed"] == 1
    assert a["label.weight"].equal(b["label.weight"]) and not a["label.weight"].equal(
        c["label.weight"]
    )
    assert "add --method sgn" in str(train("d", "--ratio", "2").exception)
