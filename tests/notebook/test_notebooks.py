"""What is stored in the checkout: notebooks, figures and the pages that quote them."""

import importlib
import inspect
import re

import nbformat
import pytest
from conftest import edited_checkout, python

from splicelib.experiments import needs
from splicelib.experiments.store import Store
from splicelib.notebook import Run, cells, saving
from splicelib.notebook.profiles import Profile
from splicelib.runtime import files
from tools import quote

NOTEBOOKS = sorted(files.NOTEBOOKS.glob("*.ipynb"))
CLAIMS = [f"{paper}{number}" for paper in "SM" for number in range(1, 7)]


def test_all_15_figures_8_tables_and_12_claims_have_their_own_cell():
    names = [name for name in cells.items() if saving.label(name) != "Ours"]
    assert (sum("_fig" in n for n in names), sum("_table" in n for n in names)) == (15, 8)
    for name in [*names, *CLAIMS]:
        own = list(cells.items()[name].cells.values())[-1]
        assert f'"{name}"' in own and ("Claim" if name in CLAIMS else "run.save(") in own
    for name in names:
        [stored] = files.FIGURES.glob(f"{name}.*")
        assert stored.name in (files.FIGURES / "README.md").read_text("utf-8")


@pytest.mark.parametrize("name", [name for names in needs.RESULTS for name in names.split()])
def test_an_item_needs_only_its_own_cells_and_records(name, tmp_path, monkeypatch):
    def draw(folder):
        shown = Run(Profile(store=Store(tmp_path / folder)), ["png"]).item(name)
        return shown._repr_markdown_(), [
            path.read_bytes() for path in sorted(tmp_path.glob(f"{folder}/*/*"))
        ]

    everything, expected = Store().everything(), draw("all")
    own = {key: record for key, record in everything.items() if needs.needs(name, record.settings)}
    monkeypatch.setattr(Store, "everything", lambda self: own)
    assert draw("own") == expected and len(own) < len(everything)


@pytest.mark.parametrize("page", quote.PAGES, ids=lambda page: page.name)
def test_the_pages_quote_the_records(page):
    text = page.read_text("utf-8")
    assert quote.current(page) == text, "run `make figures`"
    assert page.name != "README.md" or "<!-- item verdicts -->" in text


def prose(path):
    if path.suffix == ".md":
        return path.read_text("utf-8")
    found = nbformat.read(path, 4).cells
    shown = [
        o.get("data", {}).get("text/markdown", "") for c in found for o in c.get("outputs", [])
    ]
    return "\n".join([cell.source for cell in found if cell.cell_type == "markdown"] + shown)


@pytest.mark.parametrize("page", sorted({*quote.PAGES, *NOTEBOOKS}), ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = [h.replace(" ", "-") for h in re.findall(r"(?m)^#+ (.*)", prose(path))]
            assert anchor in (headings if path.suffix == ".ipynb" else map(str.lower, headings))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebooks_are_stored_executed_and_clean_and_end_with_folded_solutions(path):
    code = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert code[0].metadata.tags == ["parameters"]
    outputs = [output for cell in code for output in cell.outputs]
    assert not [o for o in outputs if o.get("name") == "stderr" or o.output_type == "error"]
    assert not re.search(r"-0\.0+\b(?!\d)", prose(path))
    if not path.name.startswith("00"):
        assert "solution" in code[-1].metadata.tags and code[-1].metadata.jupyter.source_hidden


@pytest.mark.parametrize(
    ("module", "right", "wrong", "notebook", "message"),
    [
        ("markov/chain.py", "start + share *", "share *", 3, "the searches should agree"),
        ("sgn/network.py", "total + BETA *", "total + BETA / 2 *", 5, "should give our loss"),
        ("crf/mean_field.py", "As.mul_(w[0])", "As.mul_(w[0] / 2)", 6, "from plain mean field"),
        ("baselines/blk.py", "across + down", "-across - down", 7, "blk missed the rectangle"),
    ],
    ids=["borders", "loss", "crf", "baseline"],
)
def test_a_broken_library_fails_its_notebooks_assertion(
    tmp_path, module, right, wrong, notebook, message
):
    there = edited_checkout(tmp_path, (f"splicelib/{module}", right, wrong))
    done = python("papermill", NOTEBOOKS[notebook], "out.ipynb", **there)
    assert done.returncode and re.search(f"AssertionError: .*{message}", done.stderr)


@pytest.mark.parametrize("module", ["examples", "run", "saving"])
def test_jupyters_help_can_show_every_signature(module):
    """Types that load on first use must not be evaluated when a reader asks for ``run.save?``."""
    own = importlib.import_module(f"splicelib.notebook.{module}")
    holders = [own, *(c for c in vars(own).values() if inspect.isclass(c))]
    functions = [f for h in holders for f in vars(h).values() if inspect.isfunction(f)]
    assert [inspect.signature(f) for f in functions if f.__module__ == own.__name__]
