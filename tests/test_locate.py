import csv
import os
import subprocess
import sys

import numpy as np
import pytest
from conftest import save, small_splices
from typer.testing import CliRunner

import splicelib
from splicelib import InputError, demo, folders, labelled, metrics, weights
from splicelib.cli import app
from splicelib.folders import locate_all
from splicelib.images import read_image, read_mask
from splicelib.methods import METHODS


def table(out):
    with (out / "results.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("method", METHODS)
def test_a_file_and_its_pixels_give_one_answer(tmp_path, photo, method):
    image = photo[:64, :101]
    found, again = (splicelib.locate(p, method) for p in (save(tmp_path / "a.png", image), image))
    assert found.heatmap.shape == image.shape[:2] and found.mask.dtype == bool
    assert np.array_equal(found.heatmap, again.heatmap) and 0 <= found.score == again.score <= 1


def test_the_fused_model_finds_demo_splices_that_it_never_saw():
    scores = [metrics.f1(s.mask, splicelib.locate(s.image).mask) for s in demo.split().test[:6]]
    assert np.mean(scores) > 0.8


def test_bad_files_are_named_and_the_rest_still_run(tmp_path, photo):
    good = save(tmp_path / "in" / "写真.JPG", photo)
    save(tmp_path / "in" / "tiny.png", photo[:8])
    (tmp_path / "in" / "empty.png").touch()
    (tmp_path / "in" / "half.jpg").write_bytes(good.read_bytes()[:1500])
    command = [
        sys.executable,
        "-m",
        "splicelib",
        "locate",
        "in",
        "gone.png",
        "--out",
        "o",
        "--method",
        "dct",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.returncode == 1 and "Traceback" not in done.stderr
    for cause in (
        "tiny.png: too small",
        "empty.png: the file is empty",
        "half.jpg: cut off",
        "gone.png: there is no",
    ):
        assert cause in done.stderr
    assert [row["file"] for row in table(tmp_path / "o")] == [os.path.join("in", "写真.JPG")]
    assert np.array_equal(
        read_mask(tmp_path / "o" / "写真.mask.png"), splicelib.locate(good, "dct").mask
    )


def test_nothing_is_overwritten_even_in_the_input_folder(tmp_path, photo):
    names = ["a.png", "a.jpg", "sub/A.png", "a.mask.png", "b" * 250 + ".png"]
    inputs = {save(tmp_path / name, np.roll(photo, 9 * i, 1)): i for i, name in enumerate(names)}
    before = {path: path.read_bytes() for path in inputs}
    for _ in range(2):  # the second run must not take the first one's outputs for photos
        assert locate_all([tmp_path], tmp_path, "noi1") == []
        rows = table(tmp_path)
        assert len({row["mask"].lower() for row in rows}) == len(rows) == len(names)
    assert before == {path: path.read_bytes() for path in inputs}
    for row in rows:
        assert np.array_equal(
            read_mask(tmp_path / row["mask"]), splicelib.locate(row["file"], "noi1").mask
        )


def test_someone_elses_results_are_kept(tmp_path, photo):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(InputError, match="not from splicelib"):
        locate_all([save(tmp_path / "a.png", photo)], tmp_path, "noi1")


def test_a_folder_resumes_but_never_serves_a_stale_result(tmp_path, photo, monkeypatch):
    paths, calls = [save(tmp_path / "in" / f"{i}.png", photo) for i in range(3)], []

    def counted(*arguments):
        calls.append(1)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return splicelib.locate(*arguments)

    def run(method="noi1"):
        before = len(calls)
        locate_all([tmp_path / "in"], tmp_path / "out", method)
        return len(calls) - before

    monkeypatch.setattr(folders, "locate", counted)
    with pytest.raises(KeyboardInterrupt):
        run()
    assert (len(table(tmp_path / "out")), run(), run()) == (1, 2, 0)
    save(paths[0], photo[::-1])
    (tmp_path / "out" / "1.heatmap.png").unlink()
    assert (run(), run("blk")) == (2, 3)
    assert [row["mask"] for row in table(tmp_path / "out")] == [f"{i}.mask.png" for i in range(3)]


@pytest.mark.parametrize("name", ["=1+1", "+a", "-a", "@a", " =a"])
def test_a_name_stays_text_in_the_table(tmp_path, photo, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    locate_all(
        [save(tmp_path / f"{name}.png", photo).relative_to(tmp_path)], tmp_path / "o", "noi1"
    )
    [row] = table(tmp_path / "o")
    assert (row["file"], row["mask"]) == (f"'{name}.png", f"'{name}.mask.png")


def test_workers_write_what_one_process_does(tmp_path, photo):
    for i in range(3):
        save(tmp_path / "in" / f"{i}.png", np.roll(photo, 20 * i, 0))
    for out, workers in (("one", None), ("two", 2)):
        locate_all([tmp_path / "in"], tmp_path / out, "cfa2", workers=workers)
    assert table(tmp_path / "one") == table(tmp_path / "two")
    assert read_image(tmp_path / "two" / "2.heatmap.png").shape == photo.shape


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


def test_evaluate_leaves_authentic_photos_out_of_f1(folder):
    pairs = [
        (folder / "images" / f"{i}.png", read_mask(folder / "masks" / f"{i}.png"))
        for i in (1, 2, 3)
    ]
    expected = np.mean(
        [metrics.f1(mask, splicelib.locate(path, "noi1").mask) for path, mask in pairs]
    )
    report = "\n".join(labelled.evaluate(folder, "noi1"))
    assert f"noi1: F1 {expected:.3f}" in report and "everything is spliced: F1" in report


def test_help_loads_no_heavy_library():
    code = "import sys, splicelib.cli; print(sorted({'torch', 'numpy'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
