"""The photos and trained networks that a profile's pictures show."""

from __future__ import annotations  # so that Jupyter's help need not load the types

from pathlib import Path
from typing import TYPE_CHECKING

from splicelib import datasets
from splicelib.datasets import LAYOUTS, Sample, demo, splits
from splicelib.experiments import tables
from splicelib.experiments.comparison import NAMES, schedule
from splicelib.experiments.settings import DATASETS
from splicelib.methods import CLASSICAL, Finding, locate
from splicelib.notebook.profiles import Profile
from splicelib.runtime import files

if TYPE_CHECKING:
    from splicelib.training import Model

DEMO_EPOCHS = 16


class Examples:
    """A split with its networks. ``source`` names them for a caption, and what is missing."""

    def __init__(self, profile: Profile, *wanted: str) -> None:
        present = [name for name in wanted or DATASETS if name in profile.store.digests]
        self._store, self._runs = profile.store, {}
        if profile.root and present:
            self.split = splits.split(datasets.load(present[0], profile.root))
            self.title = LAYOUTS[present[0]].title
            for run in tables.longest_runs(profile.store):
                own = run.settings
                if (own.dataset, own.split, own.seed) == (
                    present[0],
                    "random",
                    0,
                ) and own.row in NAMES:
                    self._runs[own.row] = run
            trained = [
                f"{NAMES[m]} for {schedule(r.settings.epochs)}" for m, r in self._runs.items()
            ]
            self.source = f"{self.title} photos; trained there: {', '.join(trained)}"
        else:
            self.split, self.title = demo.split(), "Demo"
            self.source = f"Demo photos; networks trained on the demo for {DEMO_EPOCHS} epochs"
        if profile.root and wanted and wanted[0] not in present:
            self.source += f". {LAYOUTS[wanted[0]].title}: not run (see data/README.md)"

    def weights(self, method: str) -> Path:
        if not self._runs:
            return files.WEIGHTS / f"{method}-demo.safetensors"
        return self._store.weights_behind(self._runs[method])

    def model(self, method: str = "sgn") -> Model:
        from splicelib.methods import trained  # torch, which the photos alone do not need

        return trained.load(self.weights(method))

    def find(self, sample: Sample, method: str) -> Finding:
        return locate(sample.photo, method, None if method in CLASSICAL else self.weights(method))
