"""The rule that turns tests into verdicts. The tests themselves are in the notebooks.

A claim has parts, each of the form "A beats B". A part has tests: paired differences A − B with
95% intervals. It *holds* if all lie above zero, and *does not hold* if any lies below. Otherwise
there is *no difference found*, and the intervals bound the gain. A printed size is judged apart.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from splicelib.experiments.comparison import Comparison
from splicelib.metrics import Estimate
from splicelib.notebook.saving import Table

HOLDS, FAILS, NO_DIFFERENCE = "holds", "does not hold", "no difference found"
NOT_TESTABLE, CANNOT_TELL = "not testable here", "cannot tell"
SIZES = {HOLDS: "shown", FAILS: "ruled out", NO_DIFFERENCE: "undecided", CANNOT_TELL: CANNOT_TELL}
RULES = {"accuracy": "best validation accuracy", "mcc": "best validation MCC", "last": "last epoch"}


def judge(estimate: Estimate | None, least: float = 0, most: float = math.inf) -> str:
    """Say whether an interval lies within a range. None is a run that is missing."""
    if estimate is None:
        return CANNOT_TELL
    if estimate.high < least or estimate.low > most:
        return FAILS
    return HOLDS if least < estimate.low and estimate.high < most else NO_DIFFERENCE


@dataclass(frozen=True)
class Test:
    """``subject`` − ``baseline`` in one measure. With no baseline, a value to be in range."""

    __test__ = False  # for pytest

    subject: str
    baseline: str
    measure: str
    estimate: Estimate | None
    rule: str = "accuracy"  # for keeping a network's epoch
    points: bool = False  # whether it is in percentage points, and not in the measure's own unit
    size: float | None = None  # the least gain that the paper prints
    within: tuple[float, float] = (0, math.inf)

    @property
    def verdict(self) -> str:
        return judge(self.estimate, *self.within)


def listed(words: Iterable[str], joint: str = " and ") -> str:
    """Join words as a sentence does: "a, b and c"."""
    *others, last = dict.fromkeys(words)
    return f"{', '.join(others)}{joint}{last}" if others else last


def _amounts(tests: Sequence[Test], verdict: str) -> list[str]:
    """In each unit, give the range of the differences, or the bound on them."""
    found = []
    units = [(test, "points" if test.points else f"in {test.measure}") for test in tests]
    for unit in dict.fromkeys(unit for _, unit in units):
        own = [test.estimate for test, its in units if its == unit and test.estimate]
        digits = 1 if unit == "points" else 3
        numbers = sorted(abs(estimate.value) for estimate in own)
        if verdict == NO_DIFFERENCE:
            numbers = [math.ceil(max(e.high for e in own) * 10**digits) / 10**digits]
        ends = dict.fromkeys(f"{number:.{digits}f}" for number in (numbers[0], numbers[-1]))
        found.append(f"{' to '.join(ends)} {unit}")
    return found


def _clause(tests: Sequence[Test], verdict: str) -> str:
    baselines = listed(test.baseline for test in tests)
    if verdict == CANNOT_TELL:
        return f"is still to be compared with {baselines}"
    amounts = _amounts([test for test in tests if test.verdict == verdict], verdict)
    if verdict == NO_DIFFERENCE:
        clear = _amounts([test for test in tests if test.verdict == HOLDS], HOLDS)
        though = f", though it gains {listed(clear)}" if clear else ""
        return f"shows no clear gain over {baselines} (any is under {listed(amounts)}{though})"
    return f"{'beats' if verdict == HOLDS else 'loses to'} {baselines} by {amounts[0]}"


@dataclass(frozen=True)
class Claim:
    """A paper's claim with its tests. A notebook shows it as its verdict, then the tests."""

    id: str
    text: str
    tests: Sequence[Test]
    data: str
    provisional: bool = False  # the spread between seeds is not known yet
    untestable: str = ""  # the reason, if our data cannot bear on the claim

    @staticmethod
    def about(
        comparisons: Sequence[Comparison],
        networks: Sequence[str],
        id: str,
        text: str,
        tests: Sequence[Test],
    ) -> Claim:
        """Return a claim about some networks, whose schedules and seeds are then its data."""
        papers = [runs for runs in comparisons if runs.rule == "accuracy"]
        data = "; ".join(runs.source(*networks) for runs in papers)
        return Claim(id, text, tests, data, any(runs.provisional for runs in papers))

    def parts(self, rule: str = "accuracy") -> dict[tuple[str, str], str]:
        """Return each (subject, baseline) with its verdict."""
        found: dict[tuple[str, str], set[str]] = {}
        for test in (test for test in self.tests if test.rule == rule):
            found.setdefault((test.subject, test.baseline), set()).add(test.verdict)
        order = FAILS, CANNOT_TELL, NO_DIFFERENCE, HOLDS
        return {part: min(verdicts, key=order.index) for part, verdicts in found.items()}

    def verdict(self, rule: str = "accuracy") -> str:
        if self.untestable:
            return NOT_TESTABLE
        counts = Counter(self.parts(rule).values())
        order = [v for v in (HOLDS, FAILS, NO_DIFFERENCE, CANNOT_TELL) if v in counts]
        tally = [f"{verdict} in {counts[verdict]} of {counts.total()} parts" for verdict in order]
        text = (
            order[0]
            if len(order) == 1
            else "; ".join([tally[0], *(t.split(" of ")[0] for t in tally[1:])])
        )
        return text + " (provisional)" * (self.provisional and order != [CANNOT_TELL])

    def finding(self, rule: str = "accuracy") -> str:
        """Say what was found in one sentence, part by part."""
        tests, parts, clauses = [t for t in self.tests if t.rule == rule], self.parts(rule), []
        for subject in dict.fromkeys(test.subject for test in tests):
            own, said = [test for test in tests if test.subject == subject], []
            if not own[0].baseline:
                clauses.append(
                    f"{subject} is {listed(f'{t.estimate.value:.1f}%' for t in own if t.estimate)}"
                )
                continue
            for verdict in (HOLDS, FAILS, NO_DIFFERENCE, CANNOT_TELL):
                if some := [test for test in own if parts[subject, test.baseline] == verdict]:
                    said.append(_clause(some, verdict))
            clauses.append(f"{subject} {listed(said, ', and ')}")
        if sizes := [judge(test.estimate, test.size) for test in tests if test.size]:
            printed = next(test.size for test in tests if test.size)
            clauses.append(
                f"a gain of the printed {printed:.1f} points or more is shown in "
                f"{sizes.count(HOLDS)} of {len(sizes)} settings "
                f"and ruled out in {sizes.count(FAILS)}"
            )
        text = "; ".join(clauses + [self.untestable] * bool(self.untestable))
        return f"{text[0].upper()}{text[1:].removesuffix('.')}."  # it may end in "et al."

    def table(self) -> pd.DataFrame:
        """Return the tests under the paper's rule for keeping an epoch."""
        return pd.DataFrame(
            {
                "test": f"{test.subject} − {test.baseline}" if test.baseline else test.subject,
                "measure": test.measure,
                "measured": test.estimate,
                "needs": "{:g} to {:g}".format(*test.within).replace("0 to inf", "above 0"),
                "verdict": NOT_TESTABLE if self.untestable else test.verdict,
                "size": f"{test.size} or more: {SIZES[judge(test.estimate, test.size)]}"
                if test.size
                else "",
            }
            for test in self.tests
            if test.rule == "accuracy"
        )

    def changes(self) -> dict[str, str]:
        """Return the findings under those other rules of keeping an epoch that change a verdict."""
        rules = [rule for rule in RULES if self.parts(rule) and self.parts(rule) != self.parts()]
        return {RULES[rule]: f"{self.verdict(rule)}. {self.finding(rule)}" for rule in rules}

    def _repr_markdown_(self) -> str:
        tests = self.table()
        style = ("+" if self.tests[0].baseline else "") + (".1f" if self.tests[0].points else ".3f")
        return "\n\n".join(
            [
                f"**{self.id}. The claim:** {self.text}.",
                f"**Verdict: {self.verdict()}.** {self.finding()} Data: {self.data}.",
                *(
                    f"With the weights of the {rule}: {text}"
                    for rule, text in self.changes().items()
                ),
                Table(tests.loc[:, (tests != "").any()], style=style).markdown(),
            ]
        )

    def __repr__(self) -> str:
        return f"<{self.id}: {self.verdict()}>"
