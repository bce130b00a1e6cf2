"""How the fused model is taught. Each photo is described once, and the description kept on disk."""

import zlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from tqdm import tqdm

from splicelib import forgeries, training, weights
from splicelib.datasets import Sample
from splicelib.fused import Fused
from splicelib.models import Model
from splicelib.training import Examples

Lesson = tuple[str, Callable[[], tuple[NDArray, NDArray]]]  # a name, and how to make the photo
FALSE_ALARMS = 0.04  # on authentic validation photos; new ones fare worse, and the aim is 10%


def _random(name: str, make: Callable[[np.random.Generator], tuple[NDArray, NDArray]]) -> Lesson:
    return name, lambda: make(np.random.default_rng(zlib.crc32(name.encode(errors="replace"))))


def forged(part: str, sources: Sequence[Sample], count: int) -> list[Lesson]:
    """Return made-up photos, built from these sources alone. A third are plausible scenes."""
    loose, plausible = partial(forgeries.forge, sources), partial(forgeries.plausible, sources)
    return [_random(f"forged-{part}-{i}", loose) for i in range(count - count // 3)] + [
        _random(f"forged-{part}-plausible-{i}", plausible) for i in range(count // 3)
    ]


def real(samples: Sequence[Sample], variations: int) -> list[Lesson]:
    """Return each photo as it is, and some variations of it."""
    return [(f"{s.name}-0", s.read) for s in samples] + [
        _random(f"{s.name}-{i + 1}", partial(forgeries.variation, s))
        for s in samples
        for i in range(variations)
    ]


def gather(lessons: Sequence[Lesson], cache: Path) -> Examples:
    """Return the lessons' examples, 1.1 MB each. The caller names ``cache`` after its data."""
    rows: Examples = []
    for index, (name, make) in enumerate(tqdm(lessons, "describing", unit="photo", leave=False)):
        path = cache / f"{name}.safetensors"
        if not path.exists():
            weights.save(path, dict(zip(("cells", "truth"), Fused.examples(*make()))), {})
        saved, _ = weights.load(path)
        example = saved["cells"], saved["truth"]
        rows = rows or [tensor.new_empty(len(lessons), *tensor.shape[1:]) for tensor in example]
        for column, tensor in zip(rows, example):
            column[index] = tensor[0]
    return rows


def teach(
    network: training.Network,
    lessons: Sequence[Lesson],
    validation: Sequence[Lesson],
    epochs: int,
    cache: Path,
    checkpoint: Path,
    adapting: bool = True,
) -> Model:
    """Train, then set the CRF and the photo-level threshold on the validation lessons.

    A network that is ``adapting`` to new splices has its epoch chosen on spliced photos alone.
    """
    held_out = gather(validation, cache)
    spliced = held_out[1].amax((1, 2)) > 0
    judges = [rows[spliced] for rows in held_out] if adapting else held_out
    history = training.fit(network, gather(lessons, cache), judges, epochs, 0, checkpoint)
    about = {"epochs": epochs, "photos": len(lessons)}
    model = Model("fused", network, about=about, history=history)
    genuine = torch.tensor([not name.startswith("forged-") for name, _ in validation])
    authentic = held_out[0][genuine & ~spliced].to(network.device)
    if len(authentic):
        with torch.no_grad():
            scores = torch.cat([network(batch)[1] for batch in authentic.split(16)])
            network.offset = scores.quantile(1 - FALSE_ALARMS)
    # Names end in 0 for each real photo as it is, and for a tenth of the made-up ones.
    model.tune_crf(make() for name, make in validation if name.endswith("0"))
    return model
