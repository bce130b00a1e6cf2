"""Score maps against the truth, photo by photo, at the one fixed threshold of 0.5."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from numpy.typing import NDArray

from splicelib import metrics
from splicelib.datasets import Sample

Maps = Callable[[Sample, NDArray], dict[str, NDArray]]


def score_maps(samples: Iterable[Sample], maps: Maps) -> dict[str, Any]:
    """Return, for each named map, the F1, MCC and AUC of each spliced photo, and the pooled ROC."""
    names = []
    scores: dict[str, dict[str, Any]] = defaultdict(lambda: {"f1": [], "mcc": []})
    pooled: dict[str, metrics.PooledROC] = defaultdict(metrics.PooledROC)
    for sample in samples:
        image, truth = sample.read()
        names.append(sample.name)
        for name, heatmap in maps(sample, image).items():
            scores[name]["f1"].append(metrics.f1(truth, heatmap > 0.5))
            scores[name]["mcc"].append(metrics.mcc(truth, heatmap > 0.5))
            pooled[name].add(truth, heatmap)
    for name, roc in pooled.items():
        scores[name] |= {"auc": roc.auc_by_photo(), "roc": roc.curve()[1]}
    return {"photos": names, "scores": dict(scores)}
