"""The Markov paper's experiments: how coefficients are spread, and how well each detector does."""

from pathlib import Path
from typing import Any

import numpy as np

from splicelib import blocks, markov, selection, threads
from splicelib.function_models import MODELS
from splicelib.markov import MarkovFeatures
from splicelib.records import Settings, Store

BINS = 601  # 0.1 wide, centred on −30 … 30
ARRAYS: dict[str, dict[str, Any]] = {
    "bdct": {},
    "bdct-signed": {"absolute": False},
    "dwt1": {"domain": "dwt", "level": 1},
    "dwt2": {"domain": "dwt", "level": 2},
}
BEST = {"bdct": "exponential", "dwt": "average"}  # according to the paper


def detector(
    array: str, model: str, n_states: int = 7, direction: str = "h", **way: Any
) -> Settings:
    """Return the settings of one detector; ``way`` may set ``by_photo`` or ``peek``."""
    named = {"array": array, "model": model, "n_states": n_states, "direction": direction}
    return {"experiment": "detector", **named, "by_photo": False, "peek": False} | way


def combined(by_photo: bool = False) -> Settings:
    return detector("combined", "exponential", direction="hvdm", by_photo=by_photo)


def detectors() -> list[Settings]:
    """Return the detectors behind Tables 4 and 5, Figures 5 to 8, and our checks on them."""
    found = [detector(a, model) for a in ("bdct", "dwt1") for model in ("threshold", *MODELS)]
    for n in (7, 9):
        found += [detector("bdct", m, n, way) for way in "hv" for m in ("threshold", BEST["bdct"])]
        found += [detector(a, m, n) for a in ("dwt1", "dwt2") for m in ("threshold", BEST["dwt"])]
    for model in ("threshold", BEST["bdct"]):
        found += [detector("bdct-signed", model), detector("bdct", model, by_photo=True)]
    found += [detector("bdct", BEST["bdct"], peek=True), combined(), combined(by_photo=True)]
    return [row for i, row in enumerate(found) if row not in found[:i]]


def combinations() -> dict[str, selection.Candidate]:
    """Return the candidates for the combined detector. Each uses all four directions."""

    def part(**settings: Any) -> MarkovFeatures:
        return MarkovFeatures(directions="hvdm", **settings)

    papers = [part(), part(domain="dwt")]
    short = [part(domain="dwt", wavelet=wavelet) for wavelet in ("haar", "db2")]
    steep = [part(domain="dwt", wavelet=wavelet, parameter=5) for wavelet in ("dmey", "db2")]
    return {
        "BDCT, Meyer": papers,
        "BDCT, Meyer at two levels": papers + [part(domain="dwt", level=2)],
        "BDCT, Meyer, Haar, db2": papers + short,
        "BDCT, Meyer, Haar, db2, steeper states": papers + short + steep,
    }


def accuracy(settings: Settings, root: Path, store: Store) -> dict[str, Any]:
    """Run the 50-split protocol for one detector."""
    if settings["array"] == "combined":
        names, candidates = zip(*combinations().items())
    else:
        shape = {"model": settings["model"], "n_states": settings["n_states"]}
        shape |= ARRAYS[settings["array"]] | {"directions": settings["direction"]}
        candidates = tuple(selection.family(**shape))
        names = tuple(candidate[0].parameter for candidate in candidates)
    way = (settings["splits"], settings["by_photo"], settings["peek"])
    results = selection.evaluate(candidates, blocks.load(root), *way)
    return results | {"candidate": [names[int(i)] for i in results["candidate"]]}


def spread(data: blocks.Blocks) -> dict[str, Any]:
    """Describe each difference array: its histogram, and its states −5 … 5 after rounding.

    "zero" and "beyond" (T = 3) are shares of each photo's blocks, for intervals over photos.
    """
    _, photo = np.unique(data.photos, return_inverse=True)
    group = photo % 180  # the grey set names no photos, and 180 groups keep its record small
    results: dict[str, Any] = {"blocks": np.bincount(group)}
    for name, settings in ARRAYS.items():
        features = MarkovFeatures(directions="hv", **settings)

        def count(part: slice, features: MarkovFeatures = features) -> np.ndarray:
            found = []
            for array, _ in features.arrays(data.pixels[part]):
                fine = np.rint(array * 10).clip(-301, 301).astype(int).ravel() + 301
                rounded = markov.states(array, markov.threshold_borders(11)).ravel() + 5
                both = (
                    np.bincount(rounded, minlength=11),
                    np.bincount(fine, minlength=BINS + 2)[1:-1],
                )
                found.append(np.concatenate(both) / array.size)
            return np.array([found], np.float32)

        shares = threads.by_strips(count, len(group), 1).swapaxes(0, 1)
        bands = ["-H", "-V", "-D"] if "dwt" in name else [""]
        for title, table in zip([f"{name}{b}-{way}" for b in bands for way in "hv"], shares):
            mean, beyond = table.mean(0, dtype=float), table[:, [0, 1, 9, 10]].sum(1)
            results[title] = {"states": mean[:11], "histogram": mean[11:].round(7)}
            for what, each in (("zero", table[:, 5]), ("beyond", beyond)):
                results[title][what] = (np.bincount(group, each) / results["blocks"]).round(4)
    return results


def distribution(settings: Settings, root: Path, store: Store) -> dict[str, Any]:
    return spread(blocks.load(root))
