import numpy as np
import pytest
import torch
from conftest import small_splices
from typer.testing import CliRunner

from splicelib.cli import app
from splicelib.datasets import Sample, checks
from splicelib.experiments import fused_model, jobs, plan, records, tables
from splicelib.experiments.fused_data import Photos
from splicelib.experiments.settings import FusedSettings, Stage
from splicelib.experiments.store import Store
from splicelib.fused import Fused, adapting, boundary_stage, composites, stages
from splicelib.network import seeded
from splicelib.training import checkpoints, model, stream, weights

SPLICES = list(small_splices(3, (96, 128)))


def tiny(seed=0):
    return seeded(Fused, seed, rank=2, side=56, layers=(1, 2))


def changed(network):
    start = tiny().state_dict()
    moved = (
        name for name, t in network.state_dict().items() if not torch.equal(t.cpu(), start[name])
    )
    return {name.split(".")[0] for name in moved}


def test_a_killed_stage_ends_with_the_same_weights(tmp_path, monkeypatch, float32):
    monkeypatch.setattr(stream, "ROUND", 2)
    drawn = []

    def draw(rng):
        drawn.append(1)
        if len(drawn) == 3 * stages.BATCH:
            raise KeyboardInterrupt
        return SPLICES[rng.integers(3)]

    killed, resumed, whole = tiny(), tiny(), tiny()
    with pytest.raises(KeyboardInterrupt):
        stages.train(killed, [(1, draw)], 16, 1e-3, 0, tmp_path / "checkpoint")
    stages.train(resumed, [(1, draw)], 16, 1e-3, 0, tmp_path / "checkpoint")
    assert len(drawn) == (3 + 2) * stages.BATCH
    stages.train(whole, [(1, draw)], 16, 1e-3, 0, None)
    assert weights.checksum(resumed.state_dict()) == weights.checksum(whole.state_dict())
    assert changed(whole) >= {"backbone", "boundary_detector", "noise", "localisation", "detection"}


def test_a_frozen_boundary_detector_stays_as_it_was():
    network = tiny()
    stages.train(network, [(1, lambda rng: SPLICES[0])], 8, 1e-3, 0, None, frozen_detector=True)
    assert "boundary_map" in changed(network) and "boundary_detector" not in changed(network)


def test_the_boundary_detector_learns_alone_and_resumes(tmp_path, monkeypatch, float32):
    monkeypatch.setattr(stream, "ROUND", 3)
    monkeypatch.setattr(composites, "shapes", lambda pool, rng: SPLICES[rng.integers(3)])
    kinds = [(1, lambda rng: (np.zeros((64, 200, 3), "u1"), np.zeros((64, 200), bool)))]  # too thin
    resumed, whole = tiny().boundary_detector, tiny().boundary_detector

    def killed(*arguments, save=checkpoints.save):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpoints, "save", killed)
        boundary_stage.train(tiny().boundary_detector, None, kinds, 8, 0, tmp_path / "checkpoint")
    boundary_stage.train(resumed, None, kinds, 8, 0, tmp_path / "checkpoint")
    history = boundary_stage.train(whole, None, kinds, 8, 0, None)
    assert weights.checksum(resumed.state_dict()) == weights.checksum(whole.state_dict())
    assert len(history) == 3 and history[-1]["boundary"] < history[0]["boundary"]


def test_adapting_fits_the_head_alone_and_keeps_each_networks_descriptions_apart(tmp_path):
    samples, network = [Sample("same name", *pair) for pair in SPLICES], tiny()
    history = adapting.train(network, samples, 2, tmp_path)
    assert "localisation" in changed(network) and len(history) == 1
    assert changed(network).isdisjoint({"backbone", "boundary_detector"})
    adapting.train(tiny(1), samples[:1], 1, tmp_path)
    assert sorted(len(list(folder.iterdir())) for folder in tmp_path.iterdir()) == [3, 9]


def test_the_threshold_calls_the_stated_share_of_its_photos_spliced():
    network, images = tiny().eval(), [image for image, _ in small_splices(8)]
    adapting.set_threshold(network, images, 0.25)
    assert sum(network.predict(image)["score"] > 0.5 for image in images) == 2


@pytest.mark.parametrize(
    "shift, own, expected", [(3, -5, 4), (3, 1, 4), (-2, -5, -1), (-2, 6, 6)], ids=str
)
def test_a_carried_threshold_follows_the_scores_and_only_rises(shift, own, expected, float32):
    before, after = tiny().eval(), tiny().eval()
    before.offset, after.offset = torch.tensor(1.0), torch.tensor(float(own))
    after.detection.bias.data += shift
    adapting.carry_threshold(before, after, [image for image, _ in SPLICES])
    assert float(after.offset) == pytest.approx(expected, abs=1e-4)


def test_no_photo_that_judges_the_model_is_trained_on(web_root):
    photos = Photos(web_root)
    trained = {source.photo for own in photos.sources().values() for source in own}
    trained |= {s.photo for name in ("casia", "columbia") for s in photos.split(name).train}
    judged = [*photos.tests(True).values(), *photos.from_the_web().values()]
    held_out = photos.validation(True) + [s for own in judged for part in own for s in part]
    assert len(held_out) > 10 and trained.isdisjoint(sample.photo for sample in held_out)
    assert not any("columbia" in str(sample.photo) for sample in photos.validation(False))


@pytest.fixture
def small_recipe(monkeypatch):
    plain = Stage(photos=4, side=56, rate=1e-3)
    stages = [plain, Stage(photos=4, side=56, rate=1e-3, subtle=9, lift=(1, 4))]
    small = FusedSettings(stages=stages, backbone="small", rank=2)
    monkeypatch.setattr(jobs, "GENERAL", small.stages)
    monkeypatch.setattr(jobs, "general", lambda: small)
    last = Stage(photos=4, side=70, rate=1e-3, columbia=1, boundary_photos=2)
    monkeypatch.setattr(jobs, "WITH_COLUMBIA", (last,))
    monkeypatch.setattr(jobs, "ABLATION", last)
    monkeypatch.setattr(jobs, "LEFT_OUT", ("semantic",))
    monkeypatch.setattr(jobs, "SPECIALIST_EPOCHS", 1)
    monkeypatch.setattr(fused_model, "SCALES", (0.75,))
    monkeypatch.setattr(model, "CRF_GRID", {"sigma_alpha": (40, 80)})
    monkeypatch.setattr(checks, "complete", lambda name, root: True)


def test_every_fused_experiment_runs_from_nothing(tmp_path, web_root, small_recipe):
    store = Store(tmp_path, False, plan.digests(web_root, "fused"))
    assert plan.run(jobs.all_fused()[::-1], web_root, store) == 10  # each finds what it starts from
    masks, made = tables.fused_masks(store), tables.shipped(store)
    assert set(masks.model) == {*jobs.fused_models(), "without semantic", "controls"}
    assert masks.f1.between(0, 1).all()
    assert store.select(records.RobustnessRecord)[0].weights == made["fused"].weights
    assert weights.load(store.weights_behind(made["fused"]))[1]["settings"]["side"] == 70
    assert {"subtle", "boundary"} <= set(made["fused"].fingerprint)
    assert len(list((tmp_path / "weights").iterdir())) == 5
    assert not list((tmp_path / "checkpoints").iterdir())


def test_each_row_of_the_ablation_lacks_one_part_and_nothing_else(tmp_path):
    def settings(part):
        job = jobs.ablation()[0].but(without=part)
        return fused_model._start(job, tmp_path, Store()).settings

    whole = settings("nothing")
    assert whole["evidence"] == ["noise", "semantic", "boundary"] and whole["rank"] == 16
    assert settings("adapters") == whole | {"rank": 0}
    for kind in whole["evidence"]:
        assert settings(kind) == whole | {"evidence": [k for k in whole["evidence"] if k != kind]}


def test_a_short_run_says_so_and_stays_out_of_the_tables(tmp_path, web_root, small_recipe):
    command = ["reproduce", "--profile", "paper", "--data", web_root, "--out", tmp_path, "--short"]

    def run(*more):
        return CliRunner().invoke(app, [*map(str, command), *more])

    assert "needs --only fused" in str(run().exception)
    done = run("--only", "fused")
    assert done.exit_code == 0 and "SHORT" in done.output and "shipped: imd2020" in done.output
    store = Store(tmp_path, False)
    assert len(store.everything()) == 10 and not tables.shipped(store)
    assert not list(tables._fused_tests(store))


def test_a_short_run_takes_a_fiftieth_of_each_stage():
    job = FusedSettings(stages=[Stage(photos=n, side=56, rate=1) for n in (1000, 20)])
    assert (job.photos, job.but(short=True).photos) == ([1000, 20], [20, 1])
    assert job.but(short=True).earlier.photos == [20]


def test_few_authentic_photos_set_the_threshold_with_their_variations(monkeypatch):
    counts = []
    monkeypatch.setattr(
        adapting, "set_threshold", lambda _, found, share: counts.append(len([*found]))
    )
    monkeypatch.setattr(adapting, "FEW", 3)
    (image, mask), tuned = SPLICES[0], model.Model("fused", tiny().eval())
    genuine = [Sample("no mask", image), Sample("black mask", image, np.zeros_like(mask))]
    for held_out in (genuine, 2 * genuine):
        adapting.calibrate(tuned, [*held_out, Sample("spliced", image, mask)])
    assert counts == [6, 4] and set(tuned.crf) == set(model.CRF_GRID)
