"""A trained network with its CRF."""

import copy
import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from splicelib import metrics
from splicelib.crf import refine
from splicelib.network import Network
from splicelib.runtime import memory
from splicelib.training import weights
from splicelib.training.checkpoints import Fit

CRF_GRID: dict[str, Any] = {
    "sigma_alpha": (40, 80, 160),
    "sigma_beta": (13, 26),
    "w_appearance": (1, 3, 10),
}
FUSED_SIDE = 800  # the fused model's σα is meant for a photo of this many pixels, squared


@dataclass
class Model:
    method: str
    network: Network
    crf: dict[str, Any] = field(default_factory=dict)  # arguments of ``refine``
    about: dict[str, Any] = field(default_factory=dict)  # how it was trained
    fit: Fit = field(default_factory=lambda: Fit([], {}))  # not saved with the weights

    def kept_by(self, rule: str) -> Model:
        """Return a model that was just trained, at the epoch that one of the ``RULES`` keeps."""
        network = copy.deepcopy(self.network)
        network.load_state_dict(self.fit.kept[rule])
        return replace(self, network=network)

    def maps(self, image: NDArray, lean: bool = False) -> dict[str, NDArray]:
        """Return the network's probability maps, and under ``final`` the method's answer.

        ``lean`` leaves out what the answer does not need, which saves memory on a large photo.
        """
        with memory.room_for(image.size // 3):
            maps = self.network.predict(image)
            if self.method == "bappy":
                maps["final"] = maps["mask"] * maps["label"]
            if lean:
                maps.pop("label", None)
            if self.crf and not (lean and "final" in maps):
                maps["crf"] = self.refined(image, maps["mask"], self.crf)
        return {"final": maps.get("crf", maps["mask"])} | maps

    def refined(self, image: NDArray, probability: NDArray, crf: dict[str, Any]) -> NDArray:
        if self.method == "fused":  # its grid cells grow with the photo, so the reach does too
            crf = crf | {"sigma_alpha": crf["sigma_alpha"] * probability.size**0.5 / FUSED_SIDE}
        return refine(image, probability, **crf)

    def tune_crf(self, validation: Iterable[tuple[NDArray, NDArray]]) -> None:
        """Take the point of ``CRF_GRID`` with the best mean MCC on these images and masks."""
        grid = [dict(zip(CRF_GRID, point)) for point in itertools.product(*CRF_GRID.values())]
        total = np.zeros(len(grid))
        for image, truth in validation:
            if truth.any():
                mask = self.network.predict(image)["mask"]
                total += [metrics.mcc(truth, self.refined(image, mask, p) > 0.5) for p in grid]
        self.crf = grid[total.argmax()]

    def save(self, path: Path) -> None:
        tensors = self.network.state_dict().items()
        halves = {name: t.half() if t.is_floating_point() else t for name, t in tensors}
        about = {"method": self.method, "settings": self.network.settings, "crf": self.crf}
        weights.save(path, halves, about | {"about": self.about})
