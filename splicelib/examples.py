"""The photos, blocks and trained networks that a profile's pictures show."""

from pathlib import Path

from splicelib import blocks, datasets, demo, files, models, splits
from splicelib.datasets import LAYOUTS, Sample
from splicelib.experiments.localisation import weights_behind
from splicelib.methods import Finding, locate
from splicelib.profiles import Profile
from splicelib.results import NETWORK_ROWS, Comparison

DEMO_EPOCHS = 16


class Examples:
    """A split, with its trained networks: the demo's, or a real dataset's (the first at hand)."""

    def __init__(self, profile: Profile, dataset: str | None = None) -> None:
        self.profile, self.runs = profile, None
        if profile.root is None:
            self.split = demo.split()
            self.title = "Demo photos"
            self.source = f"Demo photos; networks trained on the demo for {DEMO_EPOCHS} epochs"
        else:
            dataset = dataset or next(name for name in LAYOUTS if name in profile.store.digests)
            self.split = splits.split(datasets.load(dataset, profile.root))
            self.runs = Comparison(profile.store, dataset)
            self.title, self.source = LAYOUTS[dataset].title, self.runs.source

    def weights(self, method: str) -> Path:
        if self.runs is None:
            return files.WEIGHTS / f"{method}-demo.safetensors"
        return weights_behind(self.runs.runs(NETWORK_ROWS[method])[0], self.profile.store)

    def model(self, method: str = "sgn") -> models.Model:
        return models.Model.load(self.weights(method))

    def find(self, sample: Sample, method: str) -> Finding:
        return locate(
            sample.photo, method, self.weights(method) if method in NETWORK_ROWS else None
        )


def grey_blocks(profile: Profile) -> tuple[blocks.Blocks, str]:
    """Return the profile's 128×128 blocks, and their name."""
    if profile.root is None:
        return blocks.cut(sample for part in demo.split() for sample in part), "Demo blocks"
    return blocks.load(profile.root), f"The {blocks.TITLES[blocks.source(profile.root)]}"


def train_demo(folder: Path = files.WEIGHTS) -> None:
    """Rebuild the demo's three networks."""
    for method in NETWORK_ROWS:
        model = models.train(method, demo.split(), DEMO_EPOCHS)
        model.about["data"] = "demo"
        model.save(folder / f"{method}-demo.safetensors")
