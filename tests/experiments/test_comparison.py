import numpy as np
import pandas as pd
import pytest
from scipy import stats

from splicelib.experiments import simulation
from splicelib.experiments.comparison import Comparison, accuracy


def table(*runs):
    """Each run is (method, epochs, its seeds' means); every photo of a seed has that score."""
    return pd.DataFrame(
        {
            "dataset": "columbia",
            "split": "random",
            "rule": "accuracy",
            "method": method,
            "epochs": epochs,
        }
        | {"seed": seed, "output": output, "photo": photo, "f1": mean + extra}
        for method, epochs, means in runs
        for seed, mean in enumerate(means)
        for output, extra in (("final", 0), ("label", 0.05))
        for photo in range(5)
    )


SGN, BAPPY = [0.5, 0.6, 0.7], [0.40, 0.41, 0.45]


def test_rows_with_several_seeds_get_welchs_interval():
    runs = Comparison(table(("sgn", 120, SGN), ("bappy", 120, BAPPY)))
    expected = stats.ttest_ind(SGN, BAPPY, equal_var=False).confidence_interval()
    assert runs.gain("f1", "sgn", "bappy")[1:] == pytest.approx(expected) and not runs.provisional
    assert runs.gain("f1", ("sgn", "label"), "sgn") == pytest.approx([0.05] * 3)  # paired by seed


def test_a_row_with_one_seed_borrows_the_spread_and_says_so():
    runs = Comparison(table(("sgn", 120, SGN), ("ratio 2", 120, [0.3]), ("blk", 0, [0.3])))
    assert runs.gain("f1", "sgn", "ratio 2")[1:] == pytest.approx(
        stats.ttest_ind(SGN, [0.3]).confidence_interval()
    )
    assert runs.gain("f1", "sgn", "blk")[1:] == pytest.approx(
        stats.ttest_1samp(np.subtract(SGN, 0.3), 0).confidence_interval()
    )
    assert "takes the spread" in runs.source("sgn", "ratio 2") and "takes" not in runs.source("sgn")


def test_a_row_borrows_the_spread_of_its_own_output_however_it_is_named():
    ours, theirs = [("sgn", 120, SGN), ("ratio 2", 120, [0.3])], [0.2, 0.5, 0.8]
    crf = table(*ours, ("bappy", 120, theirs)).query("output == 'final'").assign(output="crf")
    runs = Comparison(pd.concat([table(*ours, ("bappy", 120, BAPPY)), crf]))
    pooled = (np.var(SGN, ddof=1) + np.var(theirs, ddof=1)) / 2
    expected = stats.t.interval(0.95, 4, 0.3, np.sqrt(pooled))
    for row in ("ratio 2", ("ratio 2", "crf")):
        assert runs.mean("f1", row)[1:] == pytest.approx(expected)
        for other in ("sgn", "bappy", ("sgn", "label")):
            there, back = runs.gain("f1", row, other), runs.gain("f1", other, row)
            assert (there.low, there.high) == pytest.approx((-back.high, -back.low))


def test_a_final_map_that_is_not_the_crfs_borrows_from_final_maps():
    crf = table(("sgn", 120, BAPPY), ("other", 120, [0.1])).query("output == 'final'")
    rows = table(("sgn", 120, SGN), ("other", 120, [0.3]))
    runs = Comparison(pd.concat([rows, crf.assign(output="crf")]))
    expected = stats.t.interval(0.95, 2, 0.3, np.std(SGN, ddof=1))
    assert runs.mean("f1", "other")[1:] == pytest.approx(expected)


def test_another_output_that_scores_as_the_crf_does_keeps_its_own_spread():
    crf = table(("sgn", 120, BAPPY), ("other", 120, [0.3])).query("output == 'label'")
    rows = table(("sgn", 120, SGN), ("other", 120, [0.3]))
    runs = Comparison(pd.concat([rows, crf.assign(output="crf")]))
    expected = stats.t.interval(0.95, 2, 0.35, np.std(SGN, ddof=1))
    assert runs.mean("f1", ("other", "label"))[1:] == pytest.approx(expected)


def test_a_measure_that_only_the_final_map_has_keeps_its_spread():
    rows = table(("sgn", 120, SGN))
    crf = rows.query("output == 'final'").assign(output="crf", f1=np.nan)
    assert Comparison(pd.concat([rows, crf])).mean("f1", "sgn")[1:] == pytest.approx(
        stats.ttest_1samp(SGN, 0).confidence_interval()
    )


def test_a_caption_says_which_rows_leave_out_the_spread_between_seeds():
    runs = Comparison(table(("sgn", 120, [0.6]), ("bappy", 120, [0.4])))
    assert runs.source().endswith("1 seed (so the spread between seeds is left out)")
    runs = Comparison(table(("sgn", 120, [0.6]), ("mfcn", 120, SGN)))
    assert runs.source("mfcn").endswith("3 seeds")
    assert runs.source().endswith("left out where there is one)")  # MFCN lends no spread


def test_a_source_leaves_the_full_stop_to_its_caption():
    rows = table(("sgn", 120, [0.5, 0.6, 0.7]), ("bappy", 120, [0.4, 0.5]))
    assert Comparison(rows).source("sgn", "bappy") == (
        "Columbia, with SGN at 120 epochs, 3 seeds; with Bappy et al. at 120 epochs, 2 seeds"
    )


def test_a_full_run_counts_at_once_but_never_against_a_short_one():
    rows = table(("sgn", 120, [0.6]), ("bappy", 12, [0.4]), ("mfcn", 120, [0.8]), ("blk", 0, [0.3]))
    runs, full = Comparison(rows), Comparison(rows, full=True)
    assert runs.gain("f1", "sgn", "bappy") is None and runs.mean(
        "f1", "bappy"
    ).value == pytest.approx(0.4)
    assert "with Bappy et al. at 12 epochs (shortened from 120), 1 seed" in runs.source()
    assert full.mean("f1", "bappy") is None and full.provisional
    assert [full.gain("f1", "sgn", other).value for other in ("mfcn", "blk")] == pytest.approx(
        [-0.2, 0.3]
    )


def test_a_detectors_lead_is_the_difference_of_accuracies_on_any_splits(rng):
    def detector():
        tested = rng.integers(20, 300, 40)
        return pd.DataFrame(
            {
                "kind": "spliced",
                "photo": range(40),
                "tested": tested,
                "right": rng.binomial(tested, 0.8),
            }
        )

    a, b = detector(), detector()
    assert accuracy(a).value == pytest.approx(100 * a.right.sum() / a.tested.sum())
    assert accuracy(a, minus=b).value == pytest.approx(accuracy(a).value - accuracy(b).value)
    assert accuracy(a, minus=a) == pytest.approx([0, 0, 0])


@pytest.mark.parametrize(("related", "unstable"), [(0.3, True), (0.6, False)])
def test_the_interval_for_a_gain_covers_the_truth_on_related_blocks(related, unstable):
    found = simulation.coverage(400, related, unstable, seed=1)
    assert found.covers["photos resampled, widened"] == pytest.approx(0.95, abs=0.03)
    assert found.covers["splits as if independent"] < 0.7
    assert found.detects["photos resampled, widened"] / found.reach[
        "photos resampled, widened"
    ] == pytest.approx(1.4, abs=0.1)
