"""The fused model's experiments.

It trains in stages, each of which goes on from the last and is scored on the validation forgeries.
Only the shipped model's last stage sees Columbia. A specialist is the model before that, adapted to
Columbia's training photos alone, as the paper's networks learn.
"""

from collections import defaultdict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from splicelib import metrics
from splicelib.baselines.main_object import main_object
from splicelib.datasets import Sample, camera
from splicelib.datasets.web import Judged
from splicelib.experiments.fused_data import Photos
from splicelib.experiments.records import (
    AblationResults,
    FusedResults,
    Results,
    RobustnessResults,
    Tested,
)
from splicelib.experiments.scoring import score_maps
from splicelib.experiments.settings import FusedSettings
from splicelib.experiments.store import Finished, Store
from splicelib.fused import Fused, adapting, boundary_stage, stages
from splicelib.fused.network import EVIDENCE
from splicelib.images import recompress
from splicelib.methods import trained
from splicelib.network import seeded
from splicelib.runtime import devices, files
from splicelib.training import Model
from splicelib.training.checkpoints import History

LAYERS = (6, 9, 12)
WITH_SPLICES = ("columbia", "casia")
QUALITIES, SCALES = (90, 70, 50), (0.5, 0.25)


def score(model: Model, photos: Judged, recompressed: bool = False) -> Tested:
    """Score the masks of the spliced photos, and list every photo's own score."""
    scores: dict[str, list[float]] = defaultdict(list)

    def maps(sample: Sample, image: NDArray) -> dict[str, NDArray]:
        found = model.maps(image)
        scores["spliced"].append(float(found["score"]))
        return {"mask": found["mask"], "final": found["final"]}

    def detect(case: str, image: NDArray) -> None:
        scores[case].append(float(model.network.predict(image)["score"]))

    results = score_maps(photos.splices, maps)
    for sample in photos.unmasked:
        detect("spliced", sample.image)
    for sample in photos.samples:
        kind = "spliced" if sample.has_mask else "authentic"
        if not sample.has_mask:
            detect(kind, sample.image)
        if recompressed:
            detect(f"{kind}, JPEG 85", recompress(sample.image, 85))
    return Tested(**dict(results), detection=scores)


def _weights(settings: FusedSettings, root: Path, store: Store) -> Path:
    """Return a model's file, training it first if it has no record, or its weights are gone."""
    settings = settings.but(experiment="fused")
    record = store.obtain(settings, lambda: fused(settings, root, store), with_weights=True)
    return store.weights_behind(record)


def _finished(results: Results, path: Path, seconds: float | None = None) -> Finished:
    return Finished(results, devices.describe(), files.digest(path), seconds)


def _seconds(history: History) -> float:
    return sum(log["seconds"] for log in history)


def _cache(settings: FusedSettings, store: Store) -> Path:
    assert store.out
    return store.out / "cache" / store.digests[settings.dataset]


def _start(settings: FusedSettings, root: Path, store: Store) -> Fused:
    """Return the network as the stage before left it. A first stage gets a new one."""
    if not (earlier := settings.earlier):
        evidence = [kind for kind in EVIDENCE if kind != settings.without]
        rank = 0 if settings.without == "adapters" else settings.rank
        return seeded(
            Fused, 0, evidence=evidence, backbone=settings.backbone, rank=rank, layers=LAYERS
        )
    network = trained.load(_weights(earlier, root, store)).network
    assert isinstance(network, Fused)
    return network


def _stage(network: Fused, settings: FusedSettings, photos: Photos, store: Store) -> History:
    """Train the last stage. The log opens with any rounds of the boundary detector alone."""
    assert settings.stages
    stage, seed = settings.stages[-1], len(settings.stages)
    network.settings |= stage.model_dump(include={"side", "lift"}, exclude_none=True)
    pool = photos.pool(_cache(settings, store) / "pool.safetensors")
    checkpoint = store.path("checkpoints", settings)
    kinds, alone = photos.mixture(stage, pool), checkpoint.with_suffix(".boundary")
    frozen, history = stage.boundary_photos is not None, []
    if (count := settings.shortened(stage.boundary_photos or 0)) and settings.without != "boundary":
        history = boundary_stage.train(network.boundary_detector, pool, kinds, count, seed, alone)
    schedule = settings.photos[-1], stage.rate, seed, checkpoint
    return history + stages.train(
        network, kinds, *schedule, frozen_detector=frozen, batch=stage.batch or stages.BATCH
    )


def fused(settings: FusedSettings, root: Path, store: Store) -> Finished:
    """Train one stage or one specialist, save it, and score what was saved."""
    assert settings.stages
    photos, network = Photos(root, settings.short), _start(settings, root, store)
    checkpoint, path = store.path("checkpoints", settings), store.path("weights", settings)
    if settings.epochs:
        train, validation, test = map(photos.some, photos.split("columbia", settings.method))
        epochs = settings.shortened(settings.epochs)
        history = adapting.train(network, train, epochs, _cache(settings, store), checkpoint)
        judged = {"columbia": Judged(test)}
    else:
        history = _stage(network, settings, photos, store)
        validation, judged = photos.validation(settings.saw_columbia), photos.from_the_web()
    model = Model("fused", network, about={"photos": sum(settings.photos)})
    adapting.calibrate(model, validation, false_alarms=settings.stages[-1].false_alarms)
    model.save(path)
    saved = trained.load(path)
    tests = {name: score(saved, own) for name, own in judged.items()}
    results = FusedResults(tests=tests, crf=model.crf, history=history)
    return _finished(results, path, _seconds(history))


def tests(settings: FusedSettings, root: Path, store: Store) -> Finished:
    """Score a stage on test photos. CASIA's are also saved alike, since its JPEG tables differ."""
    path = _weights(settings, root, store)
    model, sets = trained.load(path), Photos(root, settings.short).tests(settings.saw_columbia)
    found = {name: score(model, own, name == "casia") for name, own in sets.items()}
    return _finished(FusedResults(tests=found, crf=model.crf, history=[]), path)


def controls(settings: FusedSettings, root: Path, store: Store) -> Finished:
    """Score two answers that detect nothing: every pixel, and the main object."""

    def maps(sample: Sample, image: NDArray) -> dict[str, NDArray]:
        return {"everything": np.ones(image.shape[:2], "f4"), "main object": main_object(image)}

    photos = Photos(root, settings.short)
    sets = photos.from_the_web() | photos.tests(False) | {"casia": photos.tests(True)["casia"]}
    found = {
        name: Tested(**dict(score_maps(own.splices, maps)), detection={})
        for name, own in sets.items()
    }
    return Finished(FusedResults(tests=found, crf={}, history=[]), devices.describe())


def _held_out(photos: Photos) -> dict[str, Judged]:
    """Return the shipped model's held-out sets that have many splices."""
    sets = photos.from_the_web() | photos.tests(True)
    return {name: sets[name] for name in ("imd2020", *WITH_SPLICES)}


def ablation(settings: FusedSettings, root: Path, store: Store) -> Finished:
    """Train a new model ``without`` one of its parts, and score its masks before any CRF."""
    assert settings.without
    photos, network = Photos(root, settings.short), _start(settings, root, store)
    history, sets = _stage(network, settings, photos, store), _held_out(photos)
    sets |= {name: Judged(sets[name].splices) for name in WITH_SPLICES}  # for localisation alone
    tests = {name: score(Model("fused", network), own) for name, own in sets.items()}
    results = AblationResults(without={settings.without: tests})
    return Finished(results, devices.describe(), seconds=_seconds(history))


def robustness(settings: FusedSettings, root: Path, store: Store) -> Finished:
    """Score a model on held-out splices after JPEG compression, and after downscaling."""
    path = _weights(settings, root, store)
    model, results = trained.load(path), {}

    def scores(image: NDArray, mask: NDArray) -> list[float]:
        worse = [(recompress(image, quality), mask) for quality in QUALITIES]
        worse += [camera.shrink(image, mask, scale) for scale in SCALES]
        return [metrics.f1(truth, model.maps(pixels)["final"] > 0.5) for pixels, truth in worse]

    for name, own in _held_out(Photos(root, settings.short)).items():
        f1 = np.transpose([scores(*sample.read()) for sample in own.splices]).tolist()
        results[name] = {
            "jpeg": dict(zip(map(str, QUALITIES), f1)),
            "scale": dict(zip(map(str, SCALES), f1[len(QUALITIES) :])),
        }
    return _finished(RobustnessResults(f1=results), path)
