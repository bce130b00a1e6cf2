"""A table of results, as Markdown for notebooks, CSV for programs and LaTeX for papers."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from splicelib.intervals import Estimate
from splicelib.results import NOT_RUN

_LATEX = str.maketrans(
    {c: "\\" + c for c in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": "$<$", ">": "$>$", "−": "$-$", "±": r"$\pm$", "×": r"$\times$", "Δ": r"$\Delta$"}
    | {"γ": r"$\gamma$", "≥": r"$\geq$", "≤": r"$\leq$"}
)


@dataclass
class Table:
    """Rows of text, numbers and estimates. None stands for a result that was not run."""

    rows: list[dict[str, Any]]
    style: str = ".3f"
    styles: dict[str, str] = field(default_factory=dict)  # for columns that differ
    note: str = ""

    def caption(self, text: str) -> "Table":
        self.note = text
        return self

    def _cells(self) -> list[list[str]]:
        def text(column: str, cell: Any) -> str:
            style = self.styles.get(column, self.style)
            if isinstance(cell, Estimate):
                return cell.text(style)
            return (
                NOT_RUN if cell is None else format(cell, style if isinstance(cell, float) else "")
            )

        header = list(self.rows[0])
        return [header, *([text(name, row.get(name, "")) for name in header] for row in self.rows)]

    def markdown(self) -> str:
        header, *body = self._cells()
        lines = [f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *body)]
        return "\n".join([*lines, *(["", self.note] if self.note else [])])

    _repr_markdown_ = markdown

    def __repr__(self) -> str:
        return f"<Table of {len(self.rows)} rows>"

    def csv(self) -> str:
        """Give each estimate three columns, and each row the caption that names its data."""
        spread = {name for row in self.rows for name in row if isinstance(row[name], Estimate)}
        flat = []
        for row in self.rows:
            cells: dict[str, Any] = {}
            for name, cell in row.items():
                parts = [name, f"{name} low", f"{name} high"] if name in spread else [name]
                values: list[Any] = list(cell) if isinstance(cell, Estimate) else [cell, "", ""]
                for part, value in zip(parts, values):
                    number = isinstance(value, float)
                    cells[part] = round(value, 4) if number else NOT_RUN if value is None else value
            flat.append(cells | {"caption": self.note})
        return pd.DataFrame(flat).to_csv(index=False, lineterminator="\n")

    def latex(self) -> str:
        """Return a ``table`` environment. It needs the booktabs package."""
        header, *body = (
            " & ".join("{" + cell.translate(_LATEX) + "}" for cell in row) + r" \\"
            for row in self._cells()
        )
        opening = [r"\begin{table}", rf"\caption{{{self.note.translate(_LATEX)}}}"]
        opening += [rf"\begin{{tabular}}{{{'l' * len(self.rows[0])}}}", r"\toprule", header]
        closing = [r"\bottomrule", r"\end{tabular}", r"\end{table}", ""]
        return "\n".join([*opening, r"\midrule", *body, *closing])
