"""How each method behaves, as a few numbers that it gives for small fixed inputs.

A record keeps the fingerprints of the methods behind it. A refactoring leaves them as they were,
and a change of behaviour moves them. Changing a probe itself makes every record of it stale.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from splicelib import crf, metrics
from splicelib.baselines.main_object import main_object
from splicelib.datasets import Sample, splits
from splicelib.datasets.collections import Source, Thing
from splicelib.fused import Fused, boundary_stage, composites, stages, subtle
from splicelib.fused.boundary import BoundaryDetector
from splicelib.fused.pool import Pool
from splicelib.markov import MODELS, MarkovFeatures, dwt, search
from splicelib.methods import CLASSICAL, locate, trained
from splicelib.network import seeded
from splicelib.runtime import devices
from splicelib.sgn import SGN
from splicelib.training.model import CRF_GRID


@cache
def _splice() -> Sample:
    """Return a noisy ramp with a smooth disc in it. NumPy never changes ``RandomState``."""
    y, x = np.mgrid[:128, :192]
    mask = np.hypot(y - 40, x - 50) < 56
    host = np.dstack([x, 60 + y, 220 - x]) + np.random.RandomState(0).normal(0, 6, (128, 192, 3))
    donor = np.dstack([170 - y, 90 + x // 2, 120 + 0 * x]) + (x * y % 3)[..., None]
    return Sample("disc", np.where(mask[..., None], donor, host).clip(0, 255).astype("u1"), mask)


def _guess() -> NDArray:
    noise = np.random.RandomState(1).uniform(0.02, 0.68, (128, 192))
    return (noise + 0.3 * np.roll(_splice().mask, 9, 1)).astype(np.float32)


def _moments(array: ArrayLike) -> list[float]:
    """Return the mean, the spread, and a projection that also notices where the values are."""
    values = np.asarray(array, float).ravel()
    wave = np.cos(7 * np.linspace(0, 1, len(values)) ** 2)
    return [values.mean(), values.std(), np.mean(wave * values)]


def _metrics() -> Iterator[float]:
    truth, guess, roc = _splice().mask, _guess(), metrics.PooledROC()
    yield from (score(truth, guess > 0.5) for score in (metrics.f1, metrics.mcc, metrics.accuracy))
    for rows in (np.s_[:50], np.s_[50:]):
        roc.add(truth[rows], guess[rows])
    yield from (*roc.auc_by_photo(), roc.curve()[1].mean())


def _splits() -> Iterator[float]:
    samples = [Sample(f"{i:02}", "", sources=(str(i % 7),)) for i in range(30)]
    for kind in ("random", "grouped"):
        yield from (sum(int(s.name) for s in part) for part in splits.split(samples, kind))


def _crf() -> Iterator[float]:
    for settings in ((), (20, 26, 1, 1, 0.5)):
        yield from _moments(crf.refine(_splice().image, _guess(), *settings))


def _classical(method: str) -> list[float]:
    return _moments(locate(_splice().image, method).heatmap)


def _trained(method: str) -> Iterator[float]:
    """Train for four steps, through all three learning rates, and predict."""
    split = splits.Split([_splice()], [_splice()], [])
    model = trained.train(method, split, 4, progress=False)
    yield from (log["loss"] for log in model.fit.history)
    yield from (model.network.batch_size, *(sum(g) / len(g) for g in CRF_GRID.values()))
    for probability in model.network.predict(_splice().image[:100, :150]).values():
        yield from _moments(probability)
    if method == "bappy":
        yield from _moments(model.maps(_splice().image)["final"])


def _sgn() -> Iterator[float]:
    """The smooth term is too small to show in the whole loss, so it is measured apart."""
    batch = SGN.examples(*_splice().read())
    smooth, plain = (seeded(SGN, 0, smooth=s).loss(*batch)[0] for s in (True, False))
    yield from (100 * (smooth - plain).item(), *_trained("sgn"))


def _blocks() -> tuple[NDArray, NDArray]:
    spliced = np.arange(48) % 2 == 1
    pixels = np.random.RandomState(2).normal(128, (3 + spliced / 2)[:, None, None], (48, 24, 24))
    return pixels.astype(np.uint8), spliced


def _markov() -> Iterator[float]:
    cases = [MarkovFeatures(model=model) for model in ("threshold", *MODELS)]
    cases += [MarkovFeatures(absolute=False, directions="vdm"), MarkovFeatures("dwt", level=2)]
    for features in cases:
        yield from _moments(100 * features.fit_transform(_blocks()[0][:4]))[1:]


def _search() -> Iterator[float]:
    grids = [search.CS, search.GAMMAS, *(m.grid for m in MODELS.values() if m.default)]
    yield from np.concatenate([_moments(np.array(grid)) for grid in grids])
    for photos in (None, np.arange(48) // 4):
        for outcome in search.evaluate(*search.family("gaussian"), *_blocks(), 2, photos):
            yield from (outcome.C, outcome.gamma, outcome.candidate, outcome.right.mean())


def _wavelets() -> Iterator[float]:
    pixels = _blocks()[0][:4]
    yield from _moments(dwt(pixels, padding="periodization")) + _moments(dwt(pixels, 1, "meyer102"))


def _pool() -> Pool:
    image, mask = _splice().read()
    things = [Thing("person", mask), Thing("backdrop", np.indices(mask.shape)[0, ...] < 40)]
    photos = [Source(str(i), np.roll(image, i, 2), lambda shape: things) for i in range(3)]
    return Pool({"discs": (1, photos)})


def _fused() -> Iterator[float]:
    """Make each kind of composite, then train for two steps on the disc, and predict."""
    pool, (image, mask) = _pool(), _splice().read()
    for name, (share, make) in composites.KINDS.items():
        yield share
        if name != "screenshots":  # whose letters depend on the machine's FreeType
            yield from (part.mean() for part in make(pool, np.random.default_rng(1)))
    network = seeded(Fused, 0, rank=2, side=56, layers=(1, 2))
    log = stages.train(network, [(1, lambda rng: (image, mask))], 8, 1e-4, 0, None, False)[0]
    found = network.predict(image)
    yield from (log["loss"], log["boundary"], *_moments(found["mask"]), float(found["score"]))


def _subtle() -> Iterator[float]:
    """Make each subtle composite, and lift a faint map, as the later stages do."""
    pool = _pool()
    for share, make in subtle.KINDS.values():
        yield from (share, *(part.mean() for part in make(pool, np.random.default_rng(1))))
    network = seeded(Fused, 0, evidence=["noise"], lift=(1, 4)).eval()
    yield from _moments(network.predict(_splice().image)["mask"])


def _boundary() -> Iterator[float]:
    """Train the boundary detector alone for a few steps."""
    detector, kinds = seeded(BoundaryDetector, 0), [(1.0, lambda rng: _splice().read())]
    yield boundary_stage.train(detector, _pool(), kinds, 4, 0, None, False)[0]["boundary"]


PROBES: dict[str, Callable[[], Iterable[float]]] = {
    "metrics": _metrics,
    "splits": _splits,
    "crf": _crf,
    "sgn": _sgn,
    "bappy": partial(_trained, "bappy"),
    "mfcn": partial(_trained, "mfcn"),
    "markov": _markov,
    "wavelets": _wavelets,
    "search": _search,
    "fused": _fused,
    "subtle": _subtle,
    "boundary": _boundary,
    "main_object": lambda: _moments(main_object(_splice().image)),
    **{method: partial(_classical, method) for method in CLASSICAL},
}


def take(method: str) -> list[float]:
    """Return today's fingerprint of a method."""
    with devices.reference(), devices.one_thread(), torch.enable_grad():
        return [float(f"{number:.6g}") for number in PROBES[method]()]
