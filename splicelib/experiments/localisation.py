"""The SGN paper's experiments: train on a split, then score its test photos."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from splicelib import InputError, datasets, devices, files, metrics, models, splits, weights
from splicelib.crf import refine
from splicelib.datasets import Sample
from splicelib.methods import CLASSICAL, locate
from splicelib.records import Record, Settings, Store
from splicelib.scoring import score_maps
from splicelib.sgn import patch_labels, to_patches

DATASETS = ("columbia", "carvalho", "nc2016")
SPLICED_WEIGHTS = {"columbia": 5, "carvalho": 7}  # the paper's; NC2016's comes from its masks
RATIOS = (0, 0.25, 0.5, 1, 2)
SGN: Settings = {"method": "sgn", "ratio": 1, "smooth": True}
BAPPY: Settings = {"method": "bappy", **models.BAPPY}
MFCN: Settings = {"method": "mfcn"}


def variant(ratio: float, smooth: bool) -> Settings:
    """Return a row of Table 3. With no global feature and no smooth loss, it is Bappy et al."""
    return BAPPY if not ratio and not smooth else SGN | {"ratio": ratio, "smooth": smooth}


def rows(dataset: str) -> list[Settings]:
    """Return the networks that are compared on a dataset, the most needed first."""
    found = [row | {"split": "random"} for row in (SGN, BAPPY, MFCN)]
    if dataset != "carvalho":  # whose photos come with no groups
        found += [row | {"split": "grouped"} for row in (SGN, BAPPY)]
    if dataset == "columbia":
        ablation = [variant(1, False), *(variant(ratio, True) for ratio in RATIOS)]
        found += [row | {"split": "random"} for row in ablation]
    return [row for i, row in enumerate(found) if row not in found[:i]]


def split_of(settings: Settings, root: Path) -> splits.Split:
    """The split's seed is always 0. A run's seed changes its first weights and its batches."""
    return splits.split(datasets.load(settings["dataset"], root), settings["split"])


def weights_behind(record: Record, store: Store) -> Path:
    """Return the file with the digest that a record names."""
    for folder in [files.WEIGHTS] + ([store.out / "weights"] if store.out else []):
        for path in sorted(folder.glob("*.safetensors")):
            if weights.digest(path) == record["weights"]:
                return path
    raise InputError(f"the weights {record['weights']} are gone; delete their record and run again")


def trained(settings: Settings, experiment: Callable[..., Any], root: Path, store: Store) -> Path:
    """Return the weights of a training experiment, running it first if it has no record."""
    return weights_behind(store.obtain(settings, lambda: experiment(settings, root, store)), store)


def header(path: Path) -> dict[str, Any]:
    """Return what a record says of the weights that it scored, and of where it did."""
    return {"device": devices.describe(), "weights": weights.digest(path)}


def score_model(model: models.Model, samples: list[Sample]) -> dict[str, Any]:
    """Score each of a model's maps, and for a patch network its two accuracies (Table 2)."""
    patches: dict[str, list[float]] = {"classification": [], "segmentation": []}

    def maps(sample: Sample, image: NDArray) -> dict[str, NDArray]:
        found = model.maps(image)
        if "label" in found:
            whole = (sample.mask, found["mask"] > 0.5, found["label"] > 0.5)
            truth, mask, label = (to_patches(torch.from_numpy(array)) for array in whole)
            patches["classification"].append(metrics.accuracy(patch_labels(truth), label[:, 0, 0]))
            patches["segmentation"].append(metrics.accuracy(truth, mask))
        return {name: found[name] for name in ("final", "mask", "label", "crf") if name in found}

    results = score_maps(samples, maps)
    return results | {"patches": patches} if patches["segmentation"] else results


def network(settings: Settings, root: Path, store: Store) -> dict[str, Any]:
    """Train a network, save it, and score what was saved."""
    split = split_of(settings, root)
    options: Settings = {name: settings[name] for name in ("ratio", "smooth") if name in settings}
    if settings["dataset"] in SPLICED_WEIGHTS:
        options["spliced_weight"] = SPLICED_WEIGHTS[settings["dataset"]]
    checkpoint, path = (store.path(f, settings, ".safetensors") for f in ("checkpoints", "weights"))
    method, epochs, seed = settings["method"], settings["epochs"], settings["seed"]
    model = models.train(method, split, epochs, seed, checkpoint, **options)
    model.about["data"] = settings["dataset"]
    model.save(path)
    start = time.perf_counter()
    results = score_model(models.Model.load(path), split.test)
    seconds = sum(epoch["seconds"] for epoch in model.history) + time.perf_counter() - start
    about = header(path) | {"seconds": seconds}
    return results | {"crf": model.crf, "history": model.history, "about": about}


def untrained(sample: Sample, image: NDArray) -> dict[str, NDArray]:
    """Return the four classical heatmaps, and "everything is spliced"."""
    maps = {m: locate(sample.photo if m == "dct" else image, m).heatmap for m in CLASSICAL}
    return maps | {"everything": np.ones(image.shape[:2], np.float32)}


def classical(settings: Settings, root: Path, store: Store) -> dict[str, Any]:
    return score_maps(split_of(settings, root).test, untrained)


def backends(settings: Settings, root: Path, store: Store) -> dict[str, Any]:
    """Refine one trained SGN's maps with both CRF backends, and count where they agree."""
    path = trained(settings | {"experiment": "network"}, network, root, store)
    model, same = models.Model.load(path), []

    def maps(sample: Sample, image: NDArray) -> dict[str, NDArray]:
        mask = model.network.predict(image)["mask"]
        both = {b: refine(image, mask, **model.crf, backend=b) for b in ("torch", "pydensecrf")}
        same.append(metrics.accuracy(both["torch"] > 0.5, both["pydensecrf"] > 0.5))
        return both

    results = score_maps(split_of(settings, root).test, maps)
    return results | {"same": same, "about": header(path)}
