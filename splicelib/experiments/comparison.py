"""Means and paired differences of the tidy tables, with their 95% intervals."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from splicelib.datasets import LAYOUTS
from splicelib.experiments.settings import DATASETS, FULL_SCHEDULE
from splicelib.metrics import Estimate, intervals

NAMES = {
    "sgn": "SGN + CRF",
    "bappy": "Bappy et al.",
    "mfcn": "MFCN",
    "everything": "Everything is spliced",
    "nothing": "Nothing is spliced",
    "fused": "Fused (ours)",
} | {name: name.upper() for name in ("cfa2", "noi1", "blk", "dct")}
Row = str | tuple[str, str]  # a method, or a method and one of its outputs


def schedule(epochs: int) -> str:
    shortened = f" (shortened from {FULL_SCHEDULE})" if epochs < FULL_SCHEDULE else ""
    return f"{epochs} epochs{shortened}"


class Comparison:
    """The rows of the ``localisation`` table that share their test photos.

    An interval covers the choice of photos and of seeds. A network with one seed takes the spread
    between seeds from those runs of SGN's architecture that have several. What was not run is None.
    With ``full``, so is every network whose schedule was shortened.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        dataset: str = "columbia",
        split: str = "random",
        rule: str = "accuracy",
        full: bool = False,
    ) -> None:
        rows = table[(table.dataset == dataset) & (table.rule == rule)]
        rows = rows[(rows.epochs == 0) | (rows.epochs >= FULL_SCHEDULE * full)]
        self.title, self.split, self.rule = LAYOUTS[dataset].title, split, rule
        self.place = "" if dataset == "columbia" else f" on {self.title}"
        self._groups = dict(iter(rows.groupby(["split", "method", "output"])))
        own = rows[(rows.split == split) & (rows.epochs > 0)].groupby("method")
        self.epochs: dict[str, int] = own.epochs.max().to_dict()  # of each network that was run
        self.seeds: dict[str, int] = own.seed.nunique().to_dict()
        seeds = rows[rows.method != "mfcn"].groupby(["split", "method"]).seed.nunique()
        self._lenders = list(seeds.index[seeds > 1])

    @property
    def provisional(self) -> bool:
        """Tell whether the spread between seeds is still unknown."""
        return bool(self.epochs) and not self._lenders

    def scores(self, metric: str, row: Row, split: str | None = None) -> NDArray | None:
        """Return (seeds, photos)."""
        rows = self._groups.get((split or self.split, *_both(row)))
        if rows is None or metric not in rows or rows[metric].isna().any():
            return None
        return rows.pivot(index="seed", columns="photo", values=metric).to_numpy()

    def _own_name(self, metric: str, method: str, output: str) -> str:
        """Call a final map ``crf`` where it is the CRF's, which not every method's is."""
        final, crf = (self.scores(metric, (method, name)) for name in ("final", "crf"))
        same = final is not None and crf is not None and np.array_equal(final, crf)
        return "crf" if same and output == "final" else output

    def _reach(self, metric: str, *rows: Row) -> float:
        """Two outputs of one network share its luck, so their difference is taken seed by seed.

        A network with one seed borrows the spread of the same output. Two such take the wider one.
        """
        networks: dict[str, list[str]] = {}
        for method, output in map(_both, rows):
            if method in self.epochs:
                networks.setdefault(method, []).append(self._own_name(metric, method, output))

        def means(split: str, method: str, outputs: list[str]) -> NDArray:
            found = (self.scores(metric, (method, output), split) for output in outputs)
            first, *second = (np.zeros(1) if own is None else own.mean(1) for own in found)
            return first - second[0] if second else first

        lent = (
            intervals.between_seeds(means(on, lender, outputs) for on, lender in self._lenders)
            for method, outputs in networks.items()
            if self.seeds[method] == 1
        )
        runs = (means(self.split, *network) for network in networks.items())
        return intervals.seed_reach(runs, max(filter(None, lent), default=None))

    def mean(self, metric: str, row: Row) -> Estimate | None:
        scores = self.scores(metric, row)
        return (
            None
            if scores is None
            else intervals.mean_score(scores.mean(0), self._reach(metric, row))
        )

    def gain(self, metric: str, ours: Row, theirs: Row) -> Estimate | None:
        """Return ours − theirs, photo by photo. Networks must have trained for equally long."""
        a, b = self.scores(metric, ours), self.scores(metric, theirs)
        methods = {_both(ours)[0], _both(theirs)[0]} & self.epochs.keys()
        if a is None or b is None or len({self.epochs[method] for method in methods}) > 1:
            return None
        return intervals.over_photos(a.mean(0) - b.mean(0)).widened(
            self._reach(metric, ours, theirs)
        )

    def source(self, *methods: str) -> str:
        """Name the data, and the schedules and seeds of some networks, for a caption."""
        runs: dict[str, list[str]] = {}
        for method in (method for method in methods or self.epochs if method in self.epochs):
            seeds = f"{self.seeds[method]} seed{'s' * (self.seeds[method] > 1)}"
            name = "SGN" if method == "sgn" else NAMES.get(method, method)
            runs.setdefault(f"{schedule(self.epochs[method])}, {seeds}", []).append(name)
        if not runs:
            return f"{self.title}: the {FULL_SCHEDULE}-epoch runs are missing"
        named = [f"with {', '.join(who)} at {how}" for how, who in runs.items()]
        text = f"{self.title}, " + "; ".join(runs if len(runs) == 1 else named)
        single = [how.endswith(" 1 seed") for how in runs]
        if not any(single):
            return text
        if self._lenders:
            return f"{text} (one seed takes the spread between seeds from the rows with several)"
        where = "" if all(single) else " where there is one"
        return f"{text} (so the spread between seeds is left out{where})"


def every_rule(table: pd.DataFrame, *datasets: str) -> list[Comparison]:
    """Return the full-length runs on the paper's split, under each rule for keeping an epoch.

    With no ``datasets``, take Columbia and any other that has such runs.
    """
    found = [
        Comparison(table, dataset, rule=rule, full=True)
        for dataset in datasets or DATASETS
        for rule in ("accuracy", "mcc", "last")
    ]
    return [found[0], *(runs for runs in found[1:] if runs.epochs)]


def not_run(table: pd.DataFrame) -> str:
    """Name the paper's datasets that have no record, in a sentence."""
    absent = [LAYOUTS[name].title for name in DATASETS if name not in set(table.dataset)]
    return f"{' and '.join(absent)}: not run (see data/README.md)." if absent else ""


def _both(row: Row) -> tuple[str, str]:
    return (row, "final") if isinstance(row, str) else row


def accuracy(outcomes: pd.DataFrame, minus: pd.DataFrame | None = None) -> Estimate:
    """Return a detector's accuracy in percent, or its lead over another, from ``outcomes``."""

    def by_photo(rows: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
        assert len(rows) and not rows.duplicated(["kind", "photo"]).any(), "choose one detector"
        totals = rows.groupby("photo")[["right", "tested"]].sum()
        return 100 * totals.right, totals.tested

    right, tested = by_photo(outcomes)
    if minus is not None:
        other, times = by_photo(minus)
        rate = other.sum() / times.sum()  # on the same splits, the next line is right − other
        right = right - rate * tested - (other - rate * times) * tested.sum() / times.sum()
    return intervals.over_tested_photos(right, tested)
