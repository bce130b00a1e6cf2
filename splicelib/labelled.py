"""``splicelib train``, on a user's folder of images/ and masks/."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from scipy import ndimage

from splicelib import InputError, arguments, datasets
from splicelib.datasets import Sample, checks, demo, splits
from splicelib.datasets.seen import checksum
from splicelib.experiments import store
from splicelib.experiments.settings import FULL_SCHEDULE
from splicelib.fused import Fused, adapting
from splicelib.images import MIN_SIDE, checked_image
from splicelib.methods import trained, weights_of
from splicelib.runtime import files
from splicelib.training import Model

FUSED_EPOCHS = 8
ENOUGH = round(1 / adapting.FALSE_ALARMS)  # held-out authentic photos, to set a threshold alone


def _load(folder: Path) -> tuple[list[Sample], list[Sample]]:
    """Return the spliced photos and the authentic ones, whose masks are black."""
    samples = datasets.load_folder(folder)
    checks.require_sound(samples)
    for sample in samples:
        checked_image(sample.photo)
    spliced = {sample: sample.mask.any() for sample in samples}
    return [s for s in samples if spliced[s]], [s for s in samples if not spliced[s]]


def _untouched(samples: list[Sample]) -> Iterator[Sample]:
    """Yield the largest strip beside each splice, so the model still sees authentic photos."""
    for sample in samples:
        image, mask = sample.read()
        for y, x in ndimage.find_objects(mask.astype(np.uint8)):  # one box, or none
            strips = image[: y.start], image[y.stop :], image[:, : x.start], image[:, x.stop :]
            strip = max(strips, key=lambda strip: min(strip.shape[:2]))
            if min(strip.shape[:2]) >= 2 * MIN_SIDE:
                yield Sample("strip", strip[:1024, :1024].copy())


def _adapt(
    start: Path, seen: list[Sample], held_out: list[Sample], epochs: int, seed: int, work: Path
) -> Model:
    """Fit a fused model's head to some photos, and set its threshold and CRF on others."""
    before, network = (trained.load(start).network for _ in range(2))
    assert isinstance(before, Fused) and isinstance(network, Fused)
    adapting.train(network, seen, epochs, work, work / "checkpoint", seed)
    model = Model("fused", network, about={"epochs": epochs, "seed": seed, "photos": len(seen)})
    adapting.calibrate(model, held_out, seed)
    if sum(s.has_mask and not s.mask.any() for s in held_out) < ENOUGH:  # strips do not count
        adapting.carry_threshold(before, network, map(demo.photo, demo.SEEN + demo.UNSEEN))
    return model


def train(
    folder: Path,
    out: Path,
    method: str = "fused",
    epochs: int | None = None,
    seed: int = 0,
    ratio: float | None = None,
) -> None:
    """Train on 90% of a folder and validate on the rest. "fused" starts from our weights."""
    if method not in trained.NETWORKS:
        raise InputError(f"cannot train {method!r}; choose from {', '.join(trained.NETWORKS)}")
    if ratio is not None:
        arguments.number("--ratio", ratio, 0, 64)
        if method != "sgn":
            raise InputError("--ratio is SGN's ratio of global to local features; add --method sgn")
    if out.exists():
        raise InputError(f"{out} exists; remove it or choose another --out")
    spliced, authentic = _load(folder)
    if len(spliced) < 3:
        raise InputError(f"training needs at least 3 spliced photos; {folder} has {len(spliced)}")
    parts = [
        splits.split(s) if len(s) > 2 else splits.Split(s, [], []) for s in (spliced, authentic)
    ]
    seen = [sample for part in parts for sample in part.train + part.test]
    held_out = [sample for part in parts for sample in part.validation]
    epochs = epochs or (FUSED_EPOCHS if method == "fused" else FULL_SCHEDULE)
    start = weights_of("fused") if method == "fused" else None
    settings = {"method": method, "epochs": epochs, "start": start and files.digest(start)}
    options: dict[str, Any] = {} if ratio is None else {"ratio": ratio}
    settings |= options | ({"seed": seed} if seed else {})
    work = out.with_name(f".{out.name}.{store.key(settings, datasets.digest(seen + held_out))}")
    work.mkdir(parents=True, exist_ok=True)
    with FileLock(work / "lock"):
        if start:
            both = [part + [*_untouched(part * (len(authentic) < 3))] for part in (seen, held_out)]
            model = _adapt(start, both[0], both[1], epochs, seed, work)
        else:
            split = splits.Split(seen, held_out, [])
            model = trained.train(method, split, epochs, seed, work / "checkpoint", **options)
        model.about["seen"] = [checksum(sample.image) for sample in seen + held_out]
        model.save(out)
    shutil.rmtree(work, ignore_errors=True)
