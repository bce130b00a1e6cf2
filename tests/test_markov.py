import numpy as np
import pytest
import pywt
import scipy.fft
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from splicelib import InputError, markov, selection, svm
from splicelib.blocks import Blocks
from splicelib.function_models import MODELS, shares
from splicelib.markov import MarkovFeatures
from splicelib.transforms import block_dct, dwt


def literal_differences(F, direction):
    """Equations 5 to 8, with F[i][j] at column i and row j."""
    ends = {"h": (0, 0, 1, 0), "v": (0, 0, 0, 1), "d": (0, 0, 1, 1), "m": (1, 0, 0, 1)}
    a, b, c, d = ends[direction]
    columns, rows = range(len(F) - max(a, c)), range(len(F[0]) - max(b, d))
    return [[F[i + a][j + b] - F[i + c][j + d] for j in rows] for i in columns]


def literal_transitions(S, T, direction):
    """Equations 9 and 10, over every pair that exists."""
    du, dv = {"h": (1, 0), "v": (0, 1), "d": (1, 1), "m": (-1, 1)}[direction]
    places = [(u, v) for u in range(len(S)) for v in range(len(S[0]) - dv) if 0 <= u + du < len(S)]
    matrix = []
    for m in range(-T, T + 1):
        after = [S[u + du][v + dv] for u, v in places if S[u][v] == m]
        matrix += [after.count(n) / len(after) if after else 0 for n in range(-T, T + 1)]
    return matrix


def literal_borders(values, shares):
    """The four steps of Section 3.2, counting in hundredths so that no sum drifts."""
    sizes, start, end, found = np.round(np.abs(values) * 100, 6), 0, 1, []
    for share in shares[:-1]:
        while ((sizes > start) & (sizes <= end)).mean() < share - 1e-12 and end < sizes.max():
            end += 1
        found.append(end)
        if end >= sizes.max():
            break
        start, end = end, end + 1
    return np.array(found + found[-1:] * (len(shares) - 1 - len(found))) / 100


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    spliced = np.arange(72) % 2 == 1
    pixels = rng.normal(128, (3 + 0.35 * spliced)[:, None, None], (72, 24, 24)).astype(np.uint8)
    return Blocks(pixels, spliced, np.arange(72) // 4)


@pytest.mark.parametrize("shape", [(16, 24), (21, 30)])
def test_transforms_match_scipy_and_pywavelets(rng, shape):
    blocks = rng.integers(256, size=(2, *shape), dtype=np.uint8)
    expected = scipy.fft.dctn(
        blocks[:, :16, :24].reshape(2, 2, 8, 3, 8) * 1.0, axes=(2, 4), norm="ortho"
    )
    assert block_dct(blocks) == pytest.approx(expected.reshape(2, 16, 24), abs=1e-9)
    low = blocks * 1.0
    for level in (1, 2):
        low, bands = pywt.dwt2(low, "dmey")
        assert np.array(dwt(blocks, level)) == pytest.approx(np.array(bands), abs=1e-9)


@pytest.mark.parametrize("direction", "hvdm")
@pytest.mark.parametrize("absolute", [True, False])
def test_the_original_features_match_the_equations(data, direction, absolute):
    block = data.pixels[:1, :16]
    F = block_dct(block)[0].T
    differences = literal_differences(abs(F) if absolute else F, direction)
    S = [[np.sign(d) * min(int(abs(d) + 0.5 + 1e-9), 3) for d in column] for column in differences]
    ours = MarkovFeatures(model="threshold", directions=direction, absolute=absolute)
    assert ours.fit_transform(block)[0] == pytest.approx(literal_transitions(S, 3, direction))


@given(
    st.integers(0, 999),
    st.sampled_from(list(MODELS)),
    st.sampled_from([3, 7, 9]),
    st.floats(0, 0.95),
    st.integers(0, 3),
)
def test_borders_match_the_papers_loop(seed, model, n, zeros, digits):
    rng = np.random.default_rng(seed)
    values = rng.laplace(0, 1, 300).round(digits) * (rng.random(300) > zeros)
    found = markov.borders(markov.histogram(values), shares(model, n))
    assert found == pytest.approx(literal_borders(values, shares(model, n)))


@pytest.mark.parametrize("model", MODELS)
def test_states_get_their_shares_under_constraint_11(rng, model):
    values = rng.laplace(0, 8, 100_000)
    assert len(MODELS[model].grid) >= (1 if model.startswith("average") else 8)
    for parameter in MODELS[model].grid:
        wanted = shares(model, 7, parameter)
        assert wanted.sum() == pytest.approx(1) and wanted.min() >= 0
        found = markov.states(values, markov.borders(markov.histogram(values), wanted))
        assert np.bincount(abs(found), minlength=4) / values.size == pytest.approx(
            wanted, abs=0.004
        )


def test_halves_round_away_from_zero_and_a_border_belongs_inside():
    values = np.array([-9, -1.5, -0.5, 0.49, 0.5, 2.5])
    assert markov.states(values, markov.threshold_borders(7)).tolist() == [-3, -2, -1, 0, 1, 3]
    assert markov.states(values, [0.5, 1.5]).tolist() == [-2, -1, 0, 0, 0, 2]


def test_tied_borders_leave_a_state_empty_and_its_row_zero():
    states = markov.states(np.array([[[0, 5.0, 0, -5, 0]]]), [1, 1])
    matrix = markov.probabilities(markov.transition_counts(states, 5))[0]
    assert matrix.sum(1).tolist() == [1, 0, 1, 0, 1]
    assert matrix[2].tolist() == [0.5, 0, 0, 0, 0.5]


@pytest.mark.parametrize("model", ["threshold", "average"])
def test_a_flat_block_stays_in_state_zero(model):
    flat = np.full((1, 16, 16), 77, np.uint8)
    features = MarkovFeatures("dwt", model=model, wavelet="haar").fit_transform(flat)
    assert features.reshape(3, 49)[:, 24].tolist() == [1, 1, 1] and features.sum() == 3
    assert np.isfinite(MarkovFeatures(model=model).fit_transform(flat * 0)).all()


@pytest.mark.parametrize(
    "bad",
    [
        {"n_states": 8},
        {"domain": "fft"},
        {"model": "cubic"},
        {"model": "linear", "parameter": 2},
        {"directions": "x"},
    ],
)
def test_bad_settings_are_refused(data, bad):
    with pytest.raises(InputError):
        MarkovFeatures(**bad).fit(data.pixels)


def test_it_is_a_scikit_learn_transformer(data):
    with pytest.raises(NotFittedError):
        MarkovFeatures().transform(data.pixels)
    pipeline = make_pipeline(MarkovFeatures(), StandardScaler(), SVC())
    grid = {"markovfeatures__n_states": [3, 5], "markovfeatures__model": ["threshold", "gaussian"]}
    assert GridSearchCV(pipeline, grid, cv=3).fit(data.pixels, data.spliced).best_score_ > 0.6


def test_the_search_scores_as_grid_search_does(data):
    features = StandardScaler().fit_transform(MarkovFeatures().fit_transform(data.pixels))
    folds = list(StratifiedKFold(3).split(features, data.spliced))
    grid = {"C": [64, 0.25, 4, 256], "gamma": [0.001, 0.02, 0.1]}
    expected = GridSearchCV(SVC(), grid, cv=folds).fit(features, data.spliced).cv_results_
    found = svm.search(svm.distances(features), data.spliced, folds, *grid.values())
    assert found.ravel() == pytest.approx(expected["mean_test_score"])


@pytest.mark.parametrize(
    "settings", [{"model": "gaussian"}, {"domain": "dwt", "model": "average", "directions": "hm"}]
)
def test_the_protocol_equals_a_pipeline_fitted_on_each_training_half(data, settings):
    candidates = selection.family(**settings)
    found = selection.evaluate(candidates, data, splits=3)
    for split, (train, test) in enumerate(selection.halves(data, 3)):
        features = candidates[int(found["candidate"][split])][0].fit(data.pixels[train])
        gamma = found["gamma"][split] / features.transform(data.pixels[:1]).size
        pipeline = make_pipeline(features, StandardScaler(), SVC(C=found["C"][split], gamma=gamma))
        right = (
            pipeline.fit(data.pixels[train], data.spliced[train]).predict(data.pixels[test])
            == data.spliced[test]
        )
        assert found["AC"][split] == pytest.approx(right.mean())
        assert found["TP"][split] == pytest.approx(right[~data.spliced[test]].mean())


def test_no_choice_depends_on_the_test_half(data, rng):
    other = data.pixels.copy()
    test = selection.halves(data, 1)[0][1]
    other[test] = rng.integers(256, size=other[test].shape)
    first, second = (
        selection.evaluate(selection.family(model="linear"), data._replace(pixels=pixels), 1)
        for pixels in (data.pixels, other)
    )
    assert all(first[choice] == second[choice] for choice in ("C", "gamma", "candidate"))


def test_splitting_by_photo_keeps_a_photo_on_one_side(data):
    for train, test in selection.halves(data, 5, by_photo=True):
        assert not set(data.photos[train]) & set(data.photos[test])
