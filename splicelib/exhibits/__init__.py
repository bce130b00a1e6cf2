"""Every figure and table. Each is a function of a profile, and its docstring is its title."""

import re
from collections.abc import Callable
from pathlib import Path

from splicelib import InputError, files, plots
from splicelib.exhibits import fused_results as fused
from splicelib.exhibits import markov_features as features
from splicelib.exhibits import markov_results as rates
from splicelib.exhibits import sgn_pictures as pictures
from splicelib.exhibits import sgn_results as scores
from splicelib.exhibits import verdicts
from splicelib.exhibits.table import Table
from splicelib.plots import Figure
from splicelib.profiles import Profile

Draw = Callable[[Profile], tuple[Figure | Table, str]]  # gives the content and names its data
BY_NOTEBOOK: dict[str, list[Draw]] = {
    "00_overview": [fused.fused_example, verdicts.verdicts, verdicts.verdict_tests],
    "01_splices_and_datasets": [pictures.sgn_fig2, features.markov_fig4],
    "02_markov_features": [features.markov_fig1, features.markov_fig2, features.markov_fig3]
    + [features.markov_table1, features.markov_table2, features.markov_table3],
    "03_state_selection": [rates.markov_table4, rates.markov_table5, rates.markov_checks],
    "04_markov_results": [rates.markov_fig5, rates.markov_fig6, rates.markov_fig7]
    + [rates.markov_fig8, rates.markov_combined],
    "05_semi_global_network": [pictures.sgn_fig1, pictures.sgn_fig3, scores.sgn_table2],
    "06_dense_crf": [pictures.sgn_fig4, scores.sgn_backends],
    "07_comparison": [pictures.sgn_fig5, scores.sgn_fig6, pictures.sgn_fig7]
    + [scores.sgn_table1, scores.sgn_differences],
    "08_ablation": [scores.sgn_table3],
    "09_beyond_the_papers": [fused.fused_targets, fused.fused_detection]
    + [fused.fused_ablation, fused.fused_robustness],
}
EXHIBITS = {draw.__name__: draw for draws in BY_NOTEBOOK.values() for draw in draws}
NOTEBOOK_OF = {draw.__name__: name for name, draws in BY_NOTEBOOK.items() for draw in draws}
# These are computed from the profile's photos. All others are drawn from records.
LIVE = {f"sgn_fig{n}" for n in (1, 2, 3, 4, 5, 7)} | {"markov_fig1", "markov_fig4", "fused_example"}


def label(name: str) -> str:
    """Return the paper's own number for an exhibit, or "Ours"."""
    if not (found := re.fullmatch(r"(sgn|markov)_(fig|table)(\d)", name)):
        return "Ours"
    paper, kind = "SGN" if found[1] == "sgn" else "Markov", "Fig" if found[2] == "fig" else "Table"
    return f"{paper} {kind} {found[3]}"


@plots.styled
def make(name: str, profile: Profile, out: Path | None = None) -> Figure | Table:
    """Draw an exhibit. With ``out``, write it there: PNG and PDF, or CSV and LaTeX."""
    if name not in EXHIBITS:
        raise InputError(f"there is no {name!r}; choose from {', '.join(sorted(EXHIBITS))}")
    content, source = EXHIBITS[name](profile)
    origin = f"{profile.name} profile" if name in LIVE else "records of the paper profile"
    content.caption(f"{label(name)}. {EXHIBITS[name].__doc__}. {source}. From the {origin}.")
    if out:
        if isinstance(content, Table):
            encoded = {"csv": content.csv().encode(), "tex": content.latex().encode()}
        else:
            encoded = {kind: content.encode(kind) for kind in ("png", "pdf")}
        for kind, blob in (encoded | {"txt": f"{source}\n{origin}\n".encode()}).items():
            files.write(out / f"{name}.{kind}", blob)
    return content


def contents() -> Table:
    """Map the papers' 15 figures and 8 tables to their notebooks and files."""
    return Table(
        [
            {"item": label(name), "shows": EXHIBITS[name].__doc__}
            | {"notebook": f"[{NOTEBOOK_OF[name]}]({NOTEBOOK_OF[name]}.ipynb)"}
            | {"file": f"`figures/{name}.{'png' if '_fig' in name else 'csv'}`"}
            for name in sorted(EXHIBITS, key=lambda name: (name[0] != "s", name))
            if label(name) != "Ours"
        ]
    )


def write_index(folder: Path) -> None:
    """List the exhibits in a folder, each with its data, profile and notebook."""
    rows = []
    for path in sorted([*folder.glob("*.png"), *folder.glob("*.csv")]):
        if path.stem in EXHIBITS and path.with_suffix(".txt").exists():
            source, origin = path.with_suffix(".txt").read_text("utf-8").splitlines()
            row = {"file": f"[{path.name}]({path.name})", "shows": EXHIBITS[path.stem].__doc__}
            rows.append(
                row | {"data": source, "from the": origin, "notebook": NOTEBOOK_OF[path.stem]}
            )
    files.write(
        folder / "README.md", f"# Figures and tables\n\n{Table(rows).markdown()}\n".encode()
    )
