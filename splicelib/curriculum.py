"""What the fused model learns from, described once by DINOv2 and kept on disk."""

import zlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from splicelib import forgeries, weights
from splicelib.datasets import Sample
from splicelib.fused import Fused
from splicelib.training import Examples

Lesson = tuple[str, Callable[[], tuple[NDArray, NDArray]]]  # a name, and how to make the photo


def _random(name: str, make: Callable[[np.random.Generator], tuple[NDArray, NDArray]]) -> Lesson:
    return name, lambda: make(np.random.default_rng(zlib.crc32(name.encode(errors="replace"))))


def forged(part: str, sources: Sequence[Sample], count: int) -> list[Lesson]:
    """Return made-up photos, built from these sources alone."""
    return [_random(f"forged-{part}-{i}", partial(forgeries.forge, sources)) for i in range(count)]


def real(samples: Sequence[Sample], variations: int) -> list[Lesson]:
    """Return each photo as it is, and some variations of it."""
    return [(f"{s.name}-0", s.read) for s in samples] + [
        _random(f"{s.name}-{i + 1}", partial(forgeries.variation, s))
        for s in samples
        for i in range(variations)
    ]


def gather(lessons: Sequence[Lesson], cache: Path) -> Examples:
    """Return the lessons' examples, 1.1 MB each. The caller names ``cache`` after its data."""
    rows = []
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
