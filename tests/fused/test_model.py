import json
import tracemalloc
import zlib

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from scipy.special import logit

from splicelib import markov
from splicelib.datasets import demo, synthesis
from splicelib.fused import Fused, boundary, noise_features
from splicelib.fused.network import EVIDENCE
from splicelib.fused.noise import SHARES
from splicelib.methods import trained
from splicelib.network import seeded
from splicelib.runtime import devices, files
from splicelib.training import weights


@pytest.fixture(scope="module")
def shipped():
    return trained.load(files.WEIGHTS / "fused.safetensors").network


@pytest.fixture
def cells():
    return torch.tensor(np.random.RandomState(0).randint(-99, 99, (28, 28, 1532))).char()


def test_noise_features_are_each_cells_own_transitions(photo):
    residual = -np.diff(photo[..., 1].astype(int), 3, axis=1)
    states = markov.states(residual, markov.borders(markov.histogram(residual, 1), SHARES[0], 1))
    rows, columns = (np.flatnonzero(np.arange(n) * 28 // n == 5) for n in states.shape)
    counts = np.zeros((5, 5))
    for y in rows:
        for x in columns:
            counts[states[y, x] + 2, states[y, x + 1] + 2] += 1
    assert noise_features(photo)[5, 5, :25] ** 2 == pytest.approx(counts.ravel() / counts.sum())


def test_noise_features_of_a_huge_photo_take_a_few_bytes_a_pixel(photo, monkeypatch):
    image = np.tile(photo, (20, 20, 1))
    usual = noise_features(image)
    monkeypatch.setattr("splicelib.fused.noise.MOST_AT_ONCE", 1)
    tracemalloc.start()
    found, (_, peak) = noise_features(image), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert np.array_equal(found, usual) and peak < 8 * image[..., 0].size


@pytest.fixture(scope="module")
def boundaries(shipped):
    """Return the chances of a boundary in a photo, and after a square is pasted into it."""
    host, donor = demo.split().test[0].image, demo.split().test[1].image
    host = np.ascontiguousarray(host[:224, :224])
    image, _ = synthesis.paste(host, donor[:112, :112], np.ones((112, 112)), (112, 112))
    return [shipped.boundary_detector.describe(pixels)[1].amax(2) for pixels in (host, image)]


def test_the_boundary_detector_sees_only_what_is_near(boundaries):
    before, after = boundaries
    assert (after - before)[:4].abs().mean() < 0.05 and not torch.equal(before, after)


def test_the_boundary_detector_marks_a_cut_and_not_the_photos_own_edges(boundaries):
    before, after = boundaries
    border = torch.zeros(28, 28, dtype=torch.bool)
    border[6:22, 6:22], border[8:20, 8:20] = True, False
    assert after[border].mean() > 3 * before[border].mean() and after[border].mean() > 0.4


@pytest.mark.parametrize("shape", [(64, 64), (67, 3001), (1500, 1300), (64, 40_000)])
def test_the_boundary_detector_takes_any_shape(shipped, shape):
    texture, chances = shipped.boundary_detector.describe(np.full((*shape, 3), 99, np.uint8))
    assert texture.shape == (28, 28, 64) and chances.shape == (28, 28, 16)
    assert chances.mean() < 0.1


def test_boundary_crops_line_up_with_their_truth(rng):
    mask = synthesis.blob((203, 301), rng)
    pixels, pasted, edge = boundary.BoundaryDetector().examples(
        np.dstack([mask * np.uint8(255)] * 3), mask
    )
    share = torch.nn.functional.avg_pool2d(pixels[..., 0] / 255, boundary.STRIDE)
    assert edge[(share > 0) & (share < 1)].all() and 0 < edge.float().mean() < 0.2
    assert torch.equal(pasted[~edge], share[~edge] == 1)


def test_a_mirrored_grid_gets_the_mirrored_answer(shipped, photo, monkeypatch):
    cells = shipped.describe(photo)
    monkeypatch.setattr(devices, "has_bfloat16", lambda: False)
    mirrored = cells.flip(1)
    mirrored[..., -16:] = mirrored[..., -16:].unflatten(2, (4, 4)).flip(3).flatten(2)
    (mask, score), (other, verdict) = (shipped.predict_cells(c) for c in (cells, mirrored))
    assert torch.allclose(mask, other.flip(1), atol=1e-2) and mask.std() > 0.1
    assert score.item() == pytest.approx(verdict.item(), abs=1e-2)


@pytest.mark.parametrize(
    ("kind", "channels"),
    [("noise", np.s_[:300]), ("semantic", np.s_[300:1452]), ("boundary", np.s_[1452:])],
)
def test_dropped_evidence_plays_no_part(cells, kind, channels):
    changed = cells.clone()
    changed[:9, :, channels] = 0
    for evidence in (list(EVIDENCE), [other for other in EVIDENCE if other != kind]):
        network = seeded(Fused, 0, evidence=evidence).eval()
        same = torch.equal(network.predict_cells(cells)[0], network.predict_cells(changed)[0])
        assert same == (kind not in evidence)


@pytest.mark.parametrize(
    ("evidence", "expected"),  # what version 0.1.0 answers with these weights
    [("both", [-0.0762, 0.0573, 0.12622]), ("traces", [-0.04925, 0.06406, 0.16165])],
)
def test_a_model_of_format_1_answers_as_it_did(tmp_path, cells, monkeypatch, evidence, expected):
    monkeypatch.setattr(devices, "has_bfloat16", lambda: False)
    old = {"noise": "traces", "semantic": "scene", "localisation": "where", "detection": "whether"}
    old |= {"local": "near", "query": "ask", "key_value": "tell", "output": "merge", "mlp": "think"}
    shapes = {
        ".".join(old.get(word, word) for word in name.split(".")): tensor.shape
        for name, tensor in Fused().state_dict().items()
        if not name.startswith(("boundary", "unet"))
    }
    tensors = {
        name: torch.tensor(np.random.RandomState(zlib.crc32(name.encode())).normal(0, 0.1, shape))
        for name, shape in shapes.items()
    }
    header = {"format": 1, "method": "fused", "settings": {"evidence": evidence}}
    header |= {"crf": {"sigma_alpha": 40}, "about": {"epochs": 8}}
    halves = {name: tensor.half() for name, tensor in tensors.items()}
    save_file(halves, tmp_path / "old", {"splicelib": json.dumps(header)})
    trained.load(tmp_path / "old").save(tmp_path / "new")
    for model in (trained.load(tmp_path / name) for name in ("old", "new")):
        mask, score = (answer.cpu() for answer in model.network.predict_cells(cells))
        assert [mask[3, 40], mask[50, 7], score] == pytest.approx(expected, abs=2e-5)
        assert (model.crf, model.about) == (header["crf"], header["about"])


def test_a_model_of_format_2_or_3_names_no_backbone_and_answers_as_it_did(tmp_path, photo, float32):
    tensors = {
        name: torch.tensor(np.random.RandomState(zlib.crc32(name.encode())).normal(0, 0.1, t.shape))
        for name, t in Fused().state_dict().items()
    }
    tensors = {name: t.abs() + 1 if "running_var" in name else t for name, t in tensors.items()}
    about = {"method": "fused", "settings": {"evidence": list(EVIDENCE), "flips": 4}}
    weights.save(tmp_path / "old", tensors, about | {"crf": {}, "about": {}})
    found = trained.load(tmp_path / "old").network.predict(photo)
    answers = [found["mask"][20, 30], found["mask"][70, 90], found["mask"].std(), found["score"]]
    expected = [0.49812, 0.47349, 0.01041, 0.46072]  # with timm running the backbone
    assert answers == pytest.approx(expected, abs=1e-4)


def test_what_training_sees_is_what_a_photo_is_described_by(photo, float32):
    network = seeded(Fused, 0, rank=2, side=112).eval()
    cells = network.cells(
        [network.inputs(photo, kinds) for kinds in (EVIDENCE, ["semantic"], ["noise", "boundary"])]
    )
    assert (cells[0] - network.describe(photo)).abs().max() <= 0.51
    assert torch.allclose(cells[1] + cells[2], cells[0], atol=1e-2)


@pytest.mark.parametrize(("peak", "lifted"), [(6, 7), (1.5, 4), (-5, -1)])
def test_a_faint_map_is_lifted_within_bounds_and_the_score_is_not(monkeypatch, peak, lifted):
    network, mask = Fused(lift=(1, 4)), torch.full((56, 56), -9.0)
    mask[10:30, 10:30] = peak
    monkeypatch.setattr(network, "describe", lambda image: None)
    monkeypatch.setattr(network, "predict_cells", lambda cells: (mask, torch.tensor(-1.0)))
    found = network.predict(np.zeros((112, 112, 3), np.uint8))
    assert logit([found["mask"].max(), found["score"]]) == pytest.approx([lifted, -1], abs=1e-3)
