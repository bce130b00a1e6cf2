"""``locate``: every method behind one call."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from splicelib import InputError, baselines
from splicelib.images import File, Photo, checked_image, source
from splicelib.runtime import files

if TYPE_CHECKING:
    from splicelib.training import Model

CLASSICAL = {
    "cfa2": 16,
    "noi1": 16,
    "blk": 8,
    "dct": 8,
}  # with the pixels across one value of its map
SHIPPED = {"fused": "fused"} | {name: f"{name}-columbia" for name in ("sgn", "bappy", "mfcn")}
METHODS = (*SHIPPED, *CLASSICAL)


@dataclass(frozen=True, eq=False)
class Finding:
    """What a method says of one photo. It is a lead, not proof."""

    heatmap: NDArray  # float32 (height, width), from 0 to 1
    score: float  # from 0 to 1, for the whole photo
    calibrated: bool = False  # whether the score's threshold was set on genuine photos

    @property
    def mask(self) -> NDArray:
        return self.heatmap > 0.5

    @property
    def spliced(self) -> bool | None:
        """Whether there is evidence of splicing. None if the method can only say where to look."""
        return self.score > 0.5 if self.calibrated else None

    @property
    def verdict(self) -> str:
        return verdict(self.score, self.spliced)


def verdict(score: float, spliced: bool | None) -> str:
    """Say in one sentence what a score means."""
    if spliced is None:
        return "No verdict: this method shows where a photo differs, not whether it is spliced."
    if spliced:
        shown = max(score, 0.51)  # rounding must not bring it down to the threshold
        return f"Possibly spliced: the score of {shown:.2f} is above 0.5, a lead but not proof."
    return f"No evidence found: the score of {score:.2f} is not above 0.5, but edits can be missed."


def _classical(method: str, photo: Photo, shape: tuple[int, ...]) -> NDArray:
    """Squash a toolbox map so that 0.5 is its mean, the paper's threshold, and enlarge it."""
    coarse = getattr(baselines, method)(photo)
    known = coarse[~np.isnan(coarse)]
    heat = np.full(coarse.shape, 0.5, np.float32)
    if known.size and known.std() > 1e-9:
        # CFA2 and NOI1 only say where a photo differs, so their smaller side is the suspect one.
        flip = method in ("cfa2", "noi1") and (known > known.mean()).mean() > 0.5
        standard = (coarse - known.mean()) / known.std()
        heat[:] = np.nan_to_num(expit(-standard if flip else standard), nan=0.5)
    y, x = (np.minimum(np.arange(n) // CLASSICAL[method], m - 1) for n, m in zip(shape, heat.shape))
    return heat.take(x, 1).take(y, 0)


def weights_of(method: str, model: File | None = None) -> Path | None:
    """Return the file that a method reads its weights from; None if it has none."""
    if model is not None:
        if not Path(model).is_file():
            raise InputError(f"{model}: there is no such model file")
        return Path(model)
    if method not in METHODS:
        raise InputError(f"unknown method {method!r}; choose from {', '.join(METHODS)}")
    return files.WEIGHTS / f"{SHIPPED[method]}.safetensors" if method in SHIPPED else None


@lru_cache(maxsize=4)
def _model(path: Path, identity: tuple[int, ...]) -> Model:
    from splicelib.methods import trained  # torch, which the classical methods do not need

    return trained.load(path)


def locate(photo: Photo, method: str = "fused", model: File | None = None) -> Finding:
    """Find the pasted region of one photo: a path, a Pillow image or a ``uint8`` RGB array.

    ``model`` is a file from ``splicelib train``, which then takes the place of ``method``.
    """
    path, photo = weights_of(method, model), source(photo)
    image = checked_image(photo)
    if path is None:
        maps = {"final": _classical(method, photo if method == "dct" else image, image.shape)}
    else:
        stat = path.stat()  # a model that was trained again is loaded again
        maps = _model(path, (stat.st_ino, stat.st_size, stat.st_mtime_ns)).maps(image, lean=True)
    return Finding(maps["final"], score(maps), calibrated="score" in maps)


def score(maps: dict[str, NDArray]) -> float:
    """Return the fused model's own score, or else the level that 1% of the heatmap reaches."""
    return float(maps["score"] if "score" in maps else np.quantile(maps["final"][::4, ::4], 0.99))
