"""The fused model's experiments.

"general" learns from made-up photos and CASIA, and never sees Columbia; "traces" and "scene" are
its two ablations. "shipped" goes on from "general" with Columbia's training photos added. The two
specialists go on with those alone, as the paper's networks learn: one for each kind of split.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from splicelib import camera, curriculum, datasets, devices, metrics, training, weights
from splicelib.curriculum import Lesson
from splicelib.datasets import Sample
from splicelib.experiments.localisation import weights_behind
from splicelib.fused import Fused
from splicelib.images import recompress
from splicelib.models import Model
from splicelib.records import Settings, Store
from splicelib.scoring import score_maps
from splicelib.splits import Split, split

SOURCES = ("casia", "photos", "columbia")
EPOCHS = {"general": 8, "shipped": 4, "random": 16, "grouped": 16, "traces": 8, "scene": 8}
SPECIALISTS = ("random", "grouped")
ADAPTED = ("shipped", *SPECIALISTS)
FORGED = {"shipped": 2100} | dict.fromkeys(SPECIALISTS, 0)  # otherwise 4,500
QUALITIES, SCALES = (90, 70, 50), (0.5, 0.25)


def job(method: str, experiment: str = "fused") -> Settings:
    named = {"experiment": experiment, "dataset": "mixed", "method": method}
    return named | {"forged": FORGED.get(method, 4500), "epochs": EPOCHS[method]}


def jobs() -> list[Settings]:
    return [*map(job, EPOCHS), job("shipped", "robustness")]


def _splits(root: Path, method: str) -> dict[str, Split]:
    """Return each set's split. A model that does not learn from Columbia is tested on all of it."""
    spliced, authentic = (datasets.load("columbia", root, kind) for kind in (False, True))
    columbia = Split([], [], spliced + authentic)
    if method in ADAPTED:
        parts = split(spliced, "grouped" if method == "grouped" else "random"), split(authentic)
        columbia = Split(*(a + b for a, b in zip(*parts)))
    return {
        "casia": split(datasets.find("casia", root), "grouped"),
        "photos": split(datasets.find("photos", root)),
        "columbia": columbia,
    }


def _lessons(sets: dict[str, Split], method: str, forged: int) -> tuple[list[Lesson], list[Lesson]]:
    """Return what a model trains on, and what it is validated on."""
    columbia = sets["columbia"]
    lessons = curriculum.real(columbia.train, 2) + 2 * curriculum.real(columbia.train, 0)
    if method in SPECIALISTS:
        return lessons, curriculum.real(columbia.validation, 0)
    train, validation, _ = (a + b for a, b in zip(sets["casia"], sets["photos"]))
    lessons = 2 * lessons + curriculum.forged("train", train, forged)
    lessons += curriculum.real([sample for sample in train if sample.truth], 3)
    lessons += curriculum.real([sample for sample in train if not sample.truth], 1)
    held_out = (
        [] if method == "shipped" else curriculum.forged("validation", validation, forged // 20)
    )
    return lessons, held_out + curriculum.real(validation + columbia.validation, 3)


def _test(model: Model, samples: Sequence[Sample], detect: bool) -> dict[str, Any]:
    """Score the masks of the spliced photos, and list every photo's own score."""
    scores: dict[str, list[float]] = {"spliced": [], "authentic": []}

    def maps(sample: Sample, image: NDArray) -> dict[str, NDArray]:
        found = model.maps(image)
        scores["spliced"].append(float(found["score"]))
        return {"mask": found["mask"], "final": found["final"]}

    results = score_maps([sample for sample in samples if sample.truth], maps)
    for sample in samples if detect else []:
        image, kind = sample.image, "spliced" if sample.truth else "authentic"
        cases = {f"{kind}, JPEG 85": recompress(image, 85)} | (
            {} if sample.truth else {kind: image}
        )
        for name, pixels in cases.items():
            scores.setdefault(name, []).append(float(model.network.predict(pixels)["score"]))
    return results | {"detection": scores}


def _trained(method: str, root: Path, store: Store) -> Path:
    needed = job(method)
    return weights_behind(store.obtain(needed, lambda: fused(needed, root, store)), store)


def fused(settings: Settings, root: Path, store: Store) -> dict[str, Any]:
    """Train one fused model, save it, and score what was saved on the held-out photos."""
    method = settings["method"]
    if method in ADAPTED:
        network = Model.load(_trained("general", root, store)).network
    else:
        network = training.seeded(Fused, 0, evidence="both" if method == "general" else method)
    sets = _splits(root, method)
    cache = store.path("cache", {"experiment": "lessons", "dataset": "mixed"}, "")
    checkpoint, path = (store.path(f, settings, ".safetensors") for f in ("checkpoints", "weights"))
    lessons, epochs = _lessons(sets, method, settings["forged"]), settings["epochs"]
    taught = curriculum.teach(network, *lessons, epochs, cache, checkpoint, method in ADAPTED)
    taught.save(path)
    model, detect = Model.load(path), method in ("general", "shipped")
    tested = ["columbia"] if method in SPECIALISTS else sets
    results = {name: _test(model, sets[name].test, detect) for name in tested}
    about = {"device": devices.describe(), "weights": weights.digest(path)}
    return results | {"crf": model.crf, "history": taught.history, "about": about}


def robustness(settings: Settings, root: Path, store: Store) -> dict[str, Any]:
    """Score a model on its held-out splices after JPEG compression, and after downscaling."""
    path = _trained(settings["method"], root, store)
    model, results = Model.load(path), {}

    def scores(image: NDArray, mask: NDArray) -> list[float]:
        worse = [(recompress(image, quality), mask) for quality in QUALITIES]
        worse += [camera.shrink(image, mask, scale) for scale in SCALES]
        return [metrics.f1(truth, model.maps(pixels)["final"] > 0.5) for pixels, truth in worse]

    for name in ("columbia", "casia"):
        test = _splits(root, settings["method"])[name].test
        f1 = np.transpose([scores(*sample.read()) for sample in test if sample.truth])
        results[name] = {
            "jpeg": dict(zip(map(str, QUALITIES), f1)),
            "scale": dict(zip(map(str, SCALES), f1[len(QUALITIES) :])),
        }
    return results | {"about": {"device": devices.describe(), "weights": weights.digest(path)}}
