import json
import zlib

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from splicelib import (
    curriculum,
    demo,
    devices,
    files,
    forgeries,
    fused,
    markov,
    results,
    seams,
    synthesis,
    weights,
)
from splicelib.datasets import Sample
from splicelib.experiments import beyond, plan
from splicelib.fused import Fused
from splicelib.models import Model
from splicelib.records import Store
from splicelib.splits import Split
from splicelib.training import seeded


@pytest.fixture(scope="module")
def shipped():
    return Model.load(files.WEIGHTS / "fused.safetensors").network


@pytest.fixture
def cells():
    return torch.tensor(np.random.RandomState(0).randint(-99, 99, (28, 28, 1532))).char()


def test_traces_are_each_cells_own_transitions(photo):
    residual = -np.diff(photo[..., 1].astype(int), 3, axis=1)
    states = markov.states(
        residual, markov.borders(markov.histogram(residual, 1), fused.SHARES[0], 1)
    )
    rows, columns = (np.flatnonzero(np.arange(n) * 28 // n == 5) for n in states.shape)
    counts = np.zeros((5, 5))
    for y in rows:
        for x in columns:
            counts[states[y, x] + 2, states[y, x + 1] + 2] += 1
    assert fused.traces(photo)[5, 5, :25] ** 2 == pytest.approx(counts.ravel() / counts.sum())


def test_the_seam_finder_marks_a_cut_and_not_the_photos_own_edges(shipped):
    host, donor = demo.split().test[0].image, demo.split().test[1].image
    host = np.ascontiguousarray(host[:224, :224])
    image, _ = synthesis.paste(host, donor[:112, :112], np.ones((112, 112)), (112, 112))
    before, after = (shipped.finder.describe(pixels)[1].amax(2) for pixels in (host, image))
    border = torch.zeros(28, 28, dtype=torch.bool)
    border[6:22, 6:22], border[8:20, 8:20] = True, False
    assert after[border].mean() > 3 * before[border].mean() and after[border].mean() > 0.4
    assert (after - before)[:4].abs().mean() < 0.05


@pytest.mark.parametrize("shape", [(64, 64), (67, 3001), (1500, 1300), (64, 40_000)])
def test_the_seam_finder_takes_any_shape(shipped, shape):
    texture, chances = shipped.finder.describe(np.full((*shape, 3), 99, np.uint8))
    assert texture.shape == (28, 28, 64) and chances.shape == (28, 28, 16)
    assert chances.mean() < 0.1


def test_seam_crops_line_up_with_their_truth(rng):
    mask = synthesis.blob((203, 301), rng)
    pixels, pasted, seam = seams.Seams().examples(np.dstack([mask * np.uint8(255)] * 3), mask)
    share = torch.nn.functional.avg_pool2d(pixels[..., 0] / 255, seams.STRIDE)
    assert seam[(share > 0) & (share < 1)].all() and 0 < seam.float().mean() < 0.2
    assert torch.equal(pasted[~seam], share[~seam] == 1)


def test_a_mirrored_grid_gets_the_mirrored_answer(shipped, cells, monkeypatch):
    monkeypatch.setattr(devices, "has_bfloat16", lambda: False)
    mirrored = cells.flip(1)
    mirrored[..., -16:] = mirrored[..., -16:].unflatten(2, (4, 4)).flip(3).flatten(2)
    (where, whether), (other, verdict) = (shipped.judge(c) for c in (cells, mirrored))
    assert torch.allclose(where, other.flip(1), atol=1e-2) and where.std() > 0.1
    assert whether.item() == pytest.approx(verdict.item(), abs=1e-2)


@pytest.mark.parametrize(
    ("kind", "channels"),
    [("traces", np.s_[:300]), ("scene", np.s_[300:1452]), ("seams", np.s_[1452:])],
)
def test_withheld_evidence_plays_no_part(cells, kind, channels):
    changed = cells.clone()
    changed[:9, :, channels] = 0
    for evidence in (list(fused.WITHHELD), [other for other in fused.WITHHELD if other != kind]):
        network = seeded(Fused, 0, evidence=evidence).eval()
        same = torch.equal(network.judge(cells)[0], network.judge(changed)[0])
        assert same == (kind not in evidence)


@pytest.mark.parametrize(
    ("evidence", "expected"),  # what version 0.1.0 answers with these weights
    [("both", [-0.0762, 0.0573, 0.12622]), ("traces", [-0.04925, 0.06406, 0.16165])],
)
def test_a_model_of_format_1_answers_as_it_did(tmp_path, cells, monkeypatch, evidence, expected):
    monkeypatch.setattr(devices, "has_bfloat16", lambda: False)
    old = ("traces", "scene", "join", "layers", "where", "whether", "offset")
    tensors = {
        name: torch.tensor(np.random.RandomState(zlib.crc32(name.encode())).normal(0, 0.1, t.shape))
        for name, t in Fused().state_dict().items()
        if name.startswith(old)
    }
    header = {"format": 1, "method": "fused", "settings": {"evidence": evidence}}
    header |= {"crf": {"sigma_alpha": 40}, "about": {"epochs": 8}}
    halves = {name: tensor.half() for name, tensor in tensors.items()}
    save_file(halves, tmp_path / "old", {"splicelib": json.dumps(header)})
    Model.load(tmp_path / "old").save(tmp_path / "new")
    for model in (Model.load(tmp_path / name) for name in ("old", "new")):
        where, whether = (answer.cpu() for answer in model.network.judge(cells))
        assert [where[3, 40], where[50, 7], whether] == pytest.approx(expected, abs=2e-5)
        assert (model.crf, model.about) == (header["crf"], header["about"])


@pytest.mark.parametrize("make", [forgeries.forge, forgeries.plausible, forgeries.staged])
def test_a_made_up_photo_depends_on_its_seed_alone(make, sources):
    first, again, other = (make(sources, np.random.default_rng(seed)) for seed in (1, 1, 2))
    assert all(map(np.array_equal, first, again)) and not np.array_equal(first[0], other[0])
    assert first[0].dtype == np.uint8 and first[0].shape == (*first[1].shape, 3)


@pytest.fixture(scope="module")
def sources():
    return [Sample(sample.name, sample.image) for sample in demo.split().train[:4]]


def test_descriptions_are_kept_apart_for_each_seam_finder(tmp_path, sources):
    lessons = curriculum.real(sources[:1], 0)
    untaught, taught = seeded(Fused, 0), seeded(Fused, 0)
    taught.finder.load_state_dict(curriculum.teach_seams(lessons, lessons, 1, tmp_path))
    for network in (untaught, taught, untaught):
        found = curriculum.gather(network, lessons, tmp_path)[0][0]
        assert torch.equal(found, network.describe(sources[0].image))
    assert not torch.equal(found, taught.describe(sources[0].image))


def test_every_fused_experiment_runs_from_nothing(tmp_path, sources, monkeypatch):
    small = [Sample(s.name, s.image[::2, ::2], s.mask[::2, ::2]) for s in demo.split().test[:3]]
    parts = Split(*([small[i], sources[i]] for i in range(3)))
    sets = {"casia": parts, "photos": Split(sources[3:], sources[3:], []), "columbia": parts}
    monkeypatch.setattr(beyond, "_splits", lambda root, method: sets)
    monkeypatch.setattr(beyond, "SEAMS", {"forged": 4, "epochs": 1})
    monkeypatch.setattr(beyond, "SEAM_CHECKS", 4)
    monkeypatch.setattr(beyond, "RECIPES", {m: {"forged": 4, "epochs": 1} for m in beyond.RECIPES})
    store = Store(tmp_path, False, {"mixed": "tiny"})
    assert plan.run(beyond.jobs()[::-1], tmp_path, store) == 6  # each finds what it starts from
    general, shipped = (results.fused(store, method) for method in ("general", "shipped"))
    assert results.fused(store, "general", "ablation")["weights"] == general["weights"]
    assert results.fused(store, "shipped", "robustness")["weights"] == shipped["weights"]
    finders = [Model.load(path).network.finder for path in (tmp_path / "weights").iterdir()]
    assert len(finders) == 4 and len({weights.fingerprint(f.state_dict()) for f in finders}) == 1
    assert not list((tmp_path / "checkpoints").iterdir())
