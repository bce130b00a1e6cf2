"""Figures and tables as files: PNG and PDF, or CSV and LaTeX, with the caption beside them."""

from __future__ import annotations  # so that Jupyter's help need not load the types

import hashlib
import io
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from splicelib.metrics import Estimate

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NOT_RUN = "not run"
DATA = "Plotted data"  # the key, in a PNG file, by which `splicelib verify` checks it
_LATEX = str.maketrans(
    {c: "\\" + c for c in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": "$<$", ">": "$>$", "−": "$-$", "±": r"$\pm$", "×": r"$\times$", "Δ": r"$\Delta$"}
    | {"γ": r"$\gamma$", "≥": r"$\geq$", "≤": r"$\leq$", "[": "{[}", "|": "$|$"}
)
_TABLE = r"""\begin{table}[htp]\centering
\caption{%s}
\providecommand{\resizebox}[3]{#3}
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%s}
\end{table}
"""


def label(name: str) -> str:
    """Return the paper's own number for a figure or table, or "Ours"."""
    if not (found := re.fullmatch(r"(sgn|markov)_(fig|table)(\d)", name)):
        return "Ours"
    return f"{'SGN' if found[1] == 'sgn' else 'Markov'} {found[2].capitalize()} {found[3]}"


def escape(text: str) -> str:
    """Keep text from being read as LaTeX."""
    return text.translate(_LATEX)


def _plotted(figure: Figure) -> str:
    """Return a digest of the numbers in a figure's lines, bars and areas."""
    numbers = []
    for axes in figure.axes:
        numbers += [line.get_xydata() for line in axes.lines]
        numbers += [
            patch.get_bbox().get_points() for patch in axes.patches if hasattr(patch, "get_bbox")
        ]
        numbers += [path.vertices for many in axes.collections for path in many.get_paths()]
    rounded = np.concatenate([[], *map(np.ravel, numbers)]).round(4) + 0
    return hashlib.sha256(np.nan_to_num(rounded).tobytes()).hexdigest()[:16]


def encode(figure: Figure, format: str = "png", dpi: Any = None) -> bytes:
    """Return a figure's file. The same figure always gives the same bytes."""
    buffer = io.BytesIO()
    metadata = {"CreationDate": None} if format == "pdf" else {DATA: _plotted(figure)}
    figure.savefig(buffer, format=format, dpi=dpi, metadata=metadata)
    figure.set_layout_engine("none")  # another pass would shift the layout by a hair
    return buffer.getvalue()


@dataclass
class Table:
    """A table of text, numbers and estimates. None stands for a result that was not run."""

    rows: pd.DataFrame
    caption: str = ""
    style: str = ".3f"
    styles: Mapping[str, str] = field(default_factory=dict)  # for columns that differ
    best: Sequence[str] = ()  # the columns whose highest estimate is set in bold
    among: Sequence[str] = ()  # the columns that group the rows which compete for that

    def _text(self, escape: Callable[[str], str], bold: str) -> pd.DataFrame:
        def text(value: Any, style: str) -> str:
            if isinstance(value, Estimate):
                return format(value, style)
            if isinstance(value, float):
                return "" if pd.isna(value) else format(value, style.replace(".", "z."))
            return NOT_RUN if value is None else str(value)

        rows, found = self.rows.reset_index(drop=True), {}
        groups = [rows[name] for name in self.among] or [0] * len(rows)
        for name, column in rows.items():
            cells = pd.Series(
                [escape(text(v, self.styles.get(str(name), self.style))) for v in column]
            )
            if name in self.best:
                values = pd.to_numeric(column.map(lambda v: getattr(v, "value", v)), "coerce")
                cells = cells.mask(
                    values == values.groupby(groups).transform("max"), cells.map(bold.__mod__)
                )
            found[escape(str(name))] = cells
        return pd.DataFrame(found)

    def markdown(self) -> str:
        cells = self._text(lambda text: text.replace("|", r"\|"), "**%s**")
        lines = [cells.columns, ["---"] * cells.shape[1], *cells.to_numpy()]
        table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        return f"{table}\n\n{self.caption}".strip()

    _repr_markdown_ = markdown

    def __repr__(self) -> str:
        return f"<Table of {len(self.rows)} rows>"

    def csv(self) -> str:
        """Give each estimate three columns, and each row the caption that names its data."""
        flat = {}
        for name, column in self.rows.items():
            spread = any(isinstance(value, Estimate) for value in column)
            cells = [value if isinstance(value, Estimate) else (value, "", "") for value in column]
            for end, values in zip(("", " low", " high") if spread else ("",), zip(*cells)):
                flat[f"{name}{end}"] = [
                    round(v, 4) + 0 if isinstance(v, float) else NOT_RUN if v is None else v
                    for v in values
                ]
        return (
            pd.DataFrame(flat).assign(caption=self.caption).to_csv(index=False, lineterminator="\n")
        )

    def latex(self) -> str:
        """Return a ``table`` environment. It needs booktabs; with graphicx, it fits the line."""
        tabular = self._text(escape, r"\textbf{%s}").to_latex(index=False)
        return _TABLE % (escape(self.caption), tabular.strip())
