"""The fused model's experiments.

"general" learns from made-up photos and CASIA, and never sees Columbia. "shipped" goes on from it
with Columbia's training photos added. The two specialists go on with those alone, as the paper's
networks learn: one for each kind of split.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from splicelib import camera, curriculum, datasets, metrics, training
from splicelib.curriculum import Lesson
from splicelib.datasets import Sample
from splicelib.experiments.localisation import header, trained
from splicelib.fused import WITHHELD, Fused
from splicelib.images import recompress
from splicelib.models import Model
from splicelib.records import Settings, Store
from splicelib.scoring import score_maps
from splicelib.splits import Split, split

SOURCES = ("casia", "photos", "columbia")
WITH_SPLICES = ("columbia", "casia")
RECIPES = {  # how many made-up photos each model sees, and how often
    "general": {"forged": 7200, "epochs": 10},
    "shipped": {"forged": 5600, "epochs": 4},
    "random": {"forged": 0, "epochs": 16},
    "grouped": {"forged": 0, "epochs": 16},
}
SEAMS = {"forged": 4800, "epochs": 10}  # the seam finder, which they share
SEAM_CHECKS = 200  # the made-up photos that choose its epoch
SPECIALISTS = ("random", "grouped")
QUALITIES, SCALES = (90, 70, 50), (0.5, 0.25)


def job(method: str, experiment: str = "fused") -> Settings:
    named = {"experiment": experiment, "dataset": "mixed", "method": method}
    return named | RECIPES[method] | {"seams": SEAMS}


def jobs() -> list[Settings]:
    return [*map(job, RECIPES), job("general", "ablation"), job("shipped", "robustness")]


def _splits(root: Path, method: str) -> dict[str, Split]:
    """Return each set's split. A model that does not learn from Columbia is tested on all of it."""
    spliced, authentic = (datasets.load("columbia", root, kind) for kind in (False, True))
    columbia = Split([], [], spliced + authentic)
    if method != "general":
        parts = split(spliced, "grouped" if method == "grouped" else "random"), split(authentic)
        columbia = Split(*(a + b for a, b in zip(*parts)))
    return {
        "casia": split(datasets.find("casia", root), "grouped"),
        "photos": split(datasets.find("photos", root)),
        "columbia": columbia,
    }


def _sources(sets: dict[str, Split]) -> Split:
    """Return the photos that made-up ones are built from."""
    return Split(*(a + b for a, b in zip(sets["casia"], sets["photos"])))


def _lessons(sets: dict[str, Split], method: str, forged: int) -> tuple[list[Lesson], list[Lesson]]:
    """Return what a model trains on, and what it is validated on."""
    columbia = sets["columbia"]
    lessons = curriculum.real(columbia.train, 2) + 2 * curriculum.real(columbia.train, 0)
    if method in SPECIALISTS:
        return lessons, curriculum.real(columbia.validation, 0)
    train, validation, _ = _sources(sets)
    lessons = 2 * lessons + curriculum.forged("train", train, forged)
    lessons += curriculum.real([sample for sample in train if sample.has_mask], 3)
    lessons += curriculum.real([sample for sample in train if not sample.has_mask], 1)
    held_out = (
        [] if method == "shipped" else curriculum.forged("validation", validation, forged // 12)
    )
    return lessons, held_out + curriculum.real(validation + columbia.validation, 3)


def _test(model: Model, samples: Sequence[Sample], detect: bool) -> dict[str, Any]:
    """Score the masks of the spliced photos, and list every photo's own score."""
    scores: dict[str, list[float]] = {"spliced": [], "authentic": []}

    def maps(sample: Sample, image: NDArray) -> dict[str, NDArray]:
        found = model.maps(image)
        scores["spliced"].append(float(found["score"]))
        return {"mask": found["mask"], "final": found["final"]}

    results = score_maps([sample for sample in samples if sample.has_mask], maps)
    for sample in samples if detect else []:
        image, kind = sample.image, "spliced" if sample.has_mask else "authentic"
        cases = {f"{kind}, JPEG 85": recompress(image, 85)} | (
            {} if sample.has_mask else {kind: image}
        )
        for name, pixels in cases.items():
            scores.setdefault(name, []).append(float(model.network.predict(pixels)["score"]))
    return results | {"detection": scores}


def fused(settings: Settings, root: Path, store: Store) -> dict[str, Any]:
    """Train one fused model, save it, and score what was saved on the held-out photos."""
    method, sets = settings["method"], _splits(root, settings["method"])
    cache = store.path("cache", {"experiment": "lessons", "dataset": "mixed", "seams": SEAMS}, "")
    start = None if method == "general" else trained(job("general"), fused, root, store)
    network = Model.load(start).network if start else training.seeded(Fused, 0)
    assert isinstance(network, Fused)
    if not start:
        train, validation, _ = _sources(sets)
        forged = curriculum.forged("seams", train, SEAMS["forged"])
        held_out = curriculum.forged("seams-validation", validation, SEAM_CHECKS)
        finder = curriculum.teach_seams(forged, held_out, SEAMS["epochs"], cache)
        network.finder.load_state_dict(finder)
    checkpoint, path = (store.path(f, settings, ".safetensors") for f in ("checkpoints", "weights"))
    lessons, epochs = _lessons(sets, method, settings["forged"]), settings["epochs"]
    taught = curriculum.teach(network, *lessons, epochs, cache, checkpoint, adapting=bool(start))
    taught.save(path)
    model, detect = Model.load(path), method not in SPECIALISTS
    tested = ["columbia"] if method in SPECIALISTS else sets
    results = {name: _test(model, sets[name].test, detect) for name in tested}
    return results | {"crf": model.crf, "history": taught.history, "about": header(path)}


def ablation(settings: Settings, root: Path, store: Store) -> dict[str, Any]:
    """Score a model with each kind of evidence withheld in turn, as it was at times in training."""
    path = trained(job(settings["method"]), fused, root, store)
    model, sets, results = Model.load(path), _splits(root, settings["method"]), {}
    for kind in WITHHELD:
        model.network.settings["evidence"] = [other for other in WITHHELD if other != kind]
        results[kind] = {name: _test(model, sets[name].test, False) for name in WITH_SPLICES}
    return results | {"about": header(path)}


def robustness(settings: Settings, root: Path, store: Store) -> dict[str, Any]:
    """Score a model on its held-out splices after JPEG compression, and after downscaling."""
    path = trained(job(settings["method"]), fused, root, store)
    model, results = Model.load(path), {}

    def scores(image: NDArray, mask: NDArray) -> list[float]:
        worse = [(recompress(image, quality), mask) for quality in QUALITIES]
        worse += [camera.shrink(image, mask, scale) for scale in SCALES]
        return [metrics.f1(truth, model.maps(pixels)["final"] > 0.5) for pixels, truth in worse]

    for name in WITH_SPLICES:
        test = _splits(root, settings["method"])[name].test
        f1 = np.transpose([scores(*sample.read()) for sample in test if sample.has_mask])
        results[name] = {
            "jpeg": dict(zip(map(str, QUALITIES), f1)),
            "scale": dict(zip(map(str, SCALES), f1[len(QUALITIES) :])),
        }
    return results | {"about": header(path)}
