import zipfile

import nbformat
import pandas as pd
import pytest
from conftest import edited_checkout, python

from splicelib import InputError
from splicelib.experiments import tables
from splicelib.experiments.store import Store
from splicelib.notebook import Run, profiles
from splicelib.notebook.reproduction import Experiments, reproduce
from splicelib.runtime import files

NOTEBOOKS = sorted(files.NOTEBOOKS.glob("*.ipynb"))


@pytest.mark.parametrize(
    ("name", "kinds"), [("sgn_table3", ("csv", "tex")), ("sgn_fig6", ("png", "pdf"))]
)
def test_the_same_records_give_the_same_bytes(tmp_path, name, kinds):
    assert (
        python("splicelib", "reproduce", "--only", name, "--out", "a", cwd=tmp_path).returncode == 0
    )
    Run(profiles.choose(out=tmp_path / "b")).item(name)
    for kind in kinds:
        first, second = (tmp_path / folder / "figures" / f"{name}.{kind}" for folder in "ab")
        assert first.read_bytes() == second.read_bytes()


def test_only_may_be_repeated(tmp_path):
    python("splicelib", "reproduce", "--only", "sgn_table1", "--only", "sgn_table2", cwd=tmp_path)
    assert len(list(tmp_path.glob("build/figures/sgn_table[12].csv"))) == 2


def test_an_absent_dataset_and_a_short_schedule_are_named(tmp_path, monkeypatch):
    runs = tables.longest_runs(Store())
    for run in runs:
        run.settings = run.settings.but(epochs=7 if run.settings.method == "mfcn" else 120)
    monkeypatch.setattr(tables, "longest_runs", lambda store: runs)
    Run(profiles.choose(out=tmp_path)).item("sgn_table1")
    table = pd.read_csv(tmp_path / "figures" / "sgn_table1.csv")
    assert set(table.dataset) == {"Columbia"} and "Everything is spliced" in set(table.method)
    assert "Carvalho and NC2016: not run" in table.caption[0]
    assert (
        table.caption[0].count("shortened") == 1
        and "7 epochs (shortened from 120)" in table.caption[0]
    )


def test_wrong_parameters_are_named(tmp_path, monkeypatch, little_columbia):
    monkeypatch.delenv("SPLICELIB_DATA", raising=False)
    (tmp_path / "bad").write_text("font.size: huge")
    for cause, parameters in {
        "not a sound style sheet: .*font.size": ("demo", None, None, tmp_path / "bad"),
        "unknown profile 'papr'": ("papr",),
        "needs a dataset": ("paper",),
        "is not a folder": ("paper", tmp_path / "gone"),
        "reads no dataset": ("demo", tmp_path),
        "no style sheet": ("demo", None, None, "poster"),
    }.items():
        with pytest.raises(InputError, match=cause):
            profiles.choose(*parameters)
    with pytest.raises(InputError, match="missing or incomplete"):
        reproduce("paper", little_columbia, None, tmp_path, Experiments())
    with pytest.raises(InputError, match="unknown item 'sgn_table9'"):
        reproduce("demo", None, "sgn_table9", tmp_path, Experiments())


def test_papermill_stops_at_a_misspelt_parameter(tmp_path):
    done = python("papermill", NOTEBOOKS[1], "out.ipynb", "-p", "profil", "paper", cwd=tmp_path)
    assert done.returncode and "unknown parameter profil" in done.stderr


def test_papermill_runs_the_paper_profile_from_any_folder(tmp_path, root):
    parameters = "-p", "profile", "paper", "-p", "data", root
    done = python("papermill", NOTEBOOKS[7], "out.ipynb", *parameters, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    caption = (tmp_path / "build/figures/sgn_fig5.txt").read_text("utf-8")
    assert "Columbia photos; trained there" in caption and "Demo" not in caption
    assert (tmp_path / "build/figures/sgn_fig5.png").read_bytes() != (
        files.FIGURES / "sgn_fig5.png"
    ).read_bytes()


def test_a_dry_run_lists_only_what_an_item_needs(tmp_path, root, capsys):
    reproduce("paper", root, "markov_fig5", tmp_path, Experiments(rerun=True), dry_run=True)
    *listed, total = capsys.readouterr().out.splitlines()
    assert len(listed) == 4 and all("array bdct" in line for line in listed)
    assert total.startswith("Would run 4 of 4") and not list(tmp_path.iterdir())


def test_a_rerun_computes_only_what_an_item_needs(tmp_path, root):
    assert reproduce("paper", root, "markov_fig2", tmp_path, Experiments(rerun=True))
    assert [path.name.split("-")[0] for path in (tmp_path / "records").iterdir()] == [
        "distribution"
    ]
    assert "1 of the 1 records" in (tmp_path / "report.txt").read_text("utf-8")


def test_a_failed_notebook_names_its_cell_and_the_whole_cause(tmp_path):
    broken = "raise ValueError('first line' + chr(10) + 'second line')"
    there = edited_checkout(
        tmp_path,
        (f"notebooks/{NOTEBOOKS[9].name}", "image, truth = demo.split().test[1].read()", broken),
    )
    done = python("splicelib", "reproduce", "--only", "fused", **there)
    assert done.returncode == 1 and "failed in code cell 4" in done.stderr
    assert "ValueError: first line\nsecond line" in done.stderr and "\x1b" not in done.stderr


def test_a_wheel_works_outside_the_checkout_and_braces_are_a_name(tmp_path):
    assert (
        python("hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=files.SHIPPED).returncode
        == 0
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site{}")
    shipped = tmp_path / "site{}/splicelib/_shipped"
    for path in (*NOTEBOOKS, *files.RECORDS.glob("*.json"), *files.WEIGHTS.glob("[!.]*")):
        assert (shipped / path.relative_to(files.SHIPPED)).read_bytes() == path.read_bytes()
    # nbval runs this notebook whole. Here it keeps the cells that need a model, and one table.
    there = shipped / "notebooks" / NOTEBOOKS[9].name
    notebook = nbformat.read(there, 4)
    notebook.cells[0].source = "# From the wheel"
    notebook.cells[6:] = [
        cell
        for cell in notebook.cells[6:]
        if {"setup", "fused_targets"} & set(cell.metadata.get("tags", []))
        or cell.source.startswith("finding = locate(image)")
    ]
    nbformat.write(notebook, there)
    options = "--only", "fused", "--out", "run{1}"
    done = python(
        "splicelib", "reproduce", *options, cwd=tmp_path, PYTHONPATH=str(tmp_path / "site{}")
    )
    assert done.returncode == 0, done.stderr
    assert (
        "From the wheel"
        in nbformat.read(tmp_path / "run{1}/notebooks" / there.name, 4).cells[0].source
    )
    table = "figures/fused_targets.csv"
    assert (tmp_path / "run{1}" / table).read_bytes() == (files.SHIPPED / table).read_bytes()
