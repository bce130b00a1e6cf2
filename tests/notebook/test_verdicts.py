import pytest

from splicelib.metrics import Estimate
from splicelib.notebook.verdicts import Claim, Test

AHEAD, BEHIND, LEVEL = (
    Estimate(0.2, 0.1, 0.3),
    Estimate(-0.1, -0.2, -0.05),
    Estimate(0.01, -0.02, 0.0391),
)


def claim(*tests, **options):
    return Claim("S0", "A wins", [Test("A", *test) for test in tests], "data", **options)


@pytest.mark.parametrize(
    ("f1", "mcc", "verdict", "finding"),
    [
        (AHEAD, AHEAD, "holds", "A beats B by 0.200 in F1."),
        (AHEAD, BEHIND, "does not hold", "A loses to B by 0.100 in MCC."),
        (
            LEVEL,
            AHEAD,
            "no difference found",
            "A shows no clear gain over B (any is under 0.040 in F1, "
            "though it gains 0.200 in MCC).",
        ),
        (None, None, "cannot tell", "A is still to be compared with B."),
    ],
)
def test_one_part(f1, mcc, verdict, finding):
    one = claim(("B", "F1", f1), ("B", "MCC", mcc))
    assert (one.verdict(), one.finding()) == (verdict, finding)


def test_a_finding_that_ends_in_an_abbreviation_has_one_full_stop():
    assert claim(("B et al.", "F1", None)).finding() == "A is still to be compared with B et al."


def test_a_claim_is_judged_part_by_part():
    several = claim(("B", "F1", AHEAD), ("C", "F1", BEHIND), ("D", "F1", AHEAD), provisional=True)
    assert several.verdict() == "holds in 2 of 3 parts; does not hold in 1 (provisional)"
    assert several.finding() == "A beats B and D by 0.200 in F1, and loses to C by 0.100 in F1."


def test_three_outcomes_make_one_list():
    assert claim(("B", "F1", AHEAD), ("C", "F1", BEHIND), ("D", "F1", LEVEL)).finding() == (
        "A beats B by 0.200 in F1, loses to C by 0.100 in F1, "
        "and shows no clear gain over D (any is under 0.040 in F1)."
    )


def test_size_is_judged_apart_from_direction():
    small = Claim(
        "M0", "", [Test("A", "B", "N = 7", Estimate(0.5, 0.2, 0.8), points=True, size=1.0)], ""
    )
    assert (
        small.verdict() == "holds"
        and "shown in 0 of 1 settings and ruled out in 1" in small.finding()
    )


def test_a_share_is_judged_only_on_the_papers_data():
    tests = [Test("it", "", "h", Estimate(20, 19, 21), points=True, within=(38, 48))]
    assert Claim("M0", "", tests, "").verdict() == "does not hold"
    other = Claim("M0", "", tests, "", untestable="other pixels")
    assert (other.verdict(), other.finding()) == ("not testable here", "It is 20.0%; other pixels.")


def test_another_epoch_is_mentioned_only_if_it_changes_a_verdict():
    found = claim(("B", "F1", AHEAD), ("B", "F1", AHEAD, "mcc"), ("B", "F1", BEHIND, "last"))
    assert found.verdict() == "holds" and list(found.changes()) == ["last epoch"]
