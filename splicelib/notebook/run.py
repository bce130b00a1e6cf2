"""A notebook's run: its checked parameters, the records and photos that it sees, and its output."""

from __future__ import annotations  # so that Jupyter's help need not load the types

import ast
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from IPython.core.getipython import get_ipython
from IPython.display import Markdown, display

from splicelib import InputError, arguments
from splicelib.notebook import cells, profiles
from splicelib.notebook.profiles import Profile
from splicelib.runtime import files

if TYPE_CHECKING:  # these load on first use, so that a wrong parameter is named at once
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from splicelib.datasets.blocks import Blocks
    from splicelib.notebook.examples import Examples
    from splicelib.notebook.saving import Table

PARAMETERS = ("profile", "data", "out", "style")


class Run:
    def __init__(
        self, profile: Profile, formats: Sequence[str] = ("png", "pdf", "csv", "tex")
    ) -> None:
        self.profile, self.formats = profile, formats
        self.style: Any = ["default", profiles.STYLES / "notebook.mplstyle"]
        self.style += [profile.style] if profile.style else []
        self._tables: dict[str, DataFrame] = {}
        self._items: dict[str, Any] = {}

    def results(self, name: str) -> DataFrame:
        """Return the records as one of the tidy tables of ``splicelib.experiments.tables``."""
        from splicelib.experiments.tables import TABLES

        arguments.choice("table", name, TABLES)
        if name not in self._tables:
            self._tables[name] = TABLES[name](self.profile.store)
        return self._tables[name].copy()

    def photos(self, *datasets: str) -> Examples:
        """Return a split and its trained networks: of the first dataset at hand, or the demo's."""
        from splicelib.notebook.examples import Examples

        return Examples(self.profile, *datasets)

    def blocks(self) -> tuple[Blocks, str]:
        """Return the profile's grey 128×128 blocks, and their name."""
        from splicelib.datasets import blocks, demo

        if (root := self.profile.root) is None:
            return blocks.cut(sample for part in demo.split() for sample in part), "Demo blocks"
        return blocks.load(root), f"The {blocks.TITLES[blocks.source(root)]}"

    def item(self, name: str) -> Any:
        """Run the cells of one figure, table or claim, from whichever notebook has it."""
        if name not in self._items:
            self._items[name] = cells.execute(name, self)
        return self._items[name]

    def save(
        self, content: Figure | DataFrame, name: str, caption: str, **options: Any
    ) -> Table | Markdown:
        """Show a figure or table, and write it if the run has an output folder.

        ``options`` are a table's: see ``saving.Table``.
        """
        import matplotlib.pyplot as plt

        from splicelib.notebook import saving

        caption, out = f"{saving.label(name)}. {caption.strip()}", self.profile.store.out
        kinds = set(self.formats if out else ())
        shown: Table | Markdown
        encoded: dict[str, bytes]
        if isinstance(content, plt.Figure):
            encoded = {
                kind: saving.encode(content, kind) for kind in ("png", "pdf") if kind in kinds
            }
            shown = Markdown(caption)
            if get_ipython():
                display(content)
            plt.close(content)
        else:
            shown = table = saving.Table(content, caption, **options)
            texts = {"csv": table.csv, "tex": table.latex}
            encoded = {kind: texts[kind]().encode() for kind in kinds & set(texts)}
        if out:
            for kind, blob in (encoded | {"txt": f"{caption}\n".encode()}).items():
                files.write(out / "figures" / f"{name}.{kind}", blob)
        return shown


def _refuse_unknown_parameters() -> None:
    """papermill only warns of a misspelt parameter, so read the cell that it injected."""
    shell = get_ipython()
    for cell in shell.user_ns["In"] if shell else []:
        if cell.startswith("# Parameters\n"):
            for node in ast.walk(ast.parse(cell)):
                if isinstance(node, ast.Name) and node.id not in PARAMETERS:
                    known = ", ".join(PARAMETERS)
                    raise InputError(f"unknown parameter {node.id}; the parameters are {known}")


def start(profile: Any, data: Any, out: Any, style: Any, *parts: str) -> Run:
    """Check a notebook's parameters. In the paper profile, run what ``parts`` lack a record of."""
    _refuse_unknown_parameters()
    chosen = profiles.choose(profile, data, out, style)
    if chosen.root:
        from splicelib.experiments import plan

        chosen.store.digests |= plan.survey(chosen.root, parts)
        plan.run(plan.wanted(chosen.store, extend=False), chosen.root, chosen.store)
    return Run(chosen)
