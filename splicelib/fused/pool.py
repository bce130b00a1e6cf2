"""The genuine photos that composites are made from, and which of them look alike."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from numpy.typing import NDArray
from tqdm import tqdm

from splicelib.datasets.collections import Kind, Source, Thing
from splicelib.dinov2 import DINOv2
from splicelib.images import as_image, resize
from splicelib.runtime import devices, threads
from splicelib.training import weights

NEIGHBOURS = 40
SIDE = 112  # enough to tell a beach from a street


@torch.no_grad()
def embed(sources: Sequence[Source]) -> NDArray:
    """Describe each photo by its mean DINOv2 feature, with a length of 1."""
    found = []
    for part in tqdm(threads.slices(len(sources), 32), "embedding", leave=False, delay=5):
        small = threads.each(lambda s: resize(as_image(s.photo), SIDE, SIDE), sources[part])
        patches = DINOv2()(torch.from_numpy(np.stack(small)).to(devices.default()))
        found.append(F.layer_norm(patches, patches.shape[-1:]).mean((1, 2, 3)).cpu())
    means = torch.cat(found)
    return F.normalize(means - means.mean(0)).numpy()


class Pool:
    """``collections`` holds each one's share of the draws, and its photos.

    The caller names ``cache``, a file for the embeddings, after the photos.
    """

    def __init__(
        self, collections: Mapping[str, tuple[float, Sequence[Source]]], cache: Path | None = None
    ) -> None:
        self.sources = [source for _, own in collections.values() for source in own]
        self.odds = np.array([share / len(own) for share, own in collections.values() for _ in own])
        self.outlined = np.array([source.outlines is not None for source in self.sources])
        if cache and not cache.exists():
            weights.save(cache, {"embeddings": torch.from_numpy(embed(self.sources))}, {})
        self.embeddings = (
            weights.load(cache)[0]["embeddings"].numpy() if cache else embed(self.sources)
        )

    def pick(self, rng: Generator, like: int | None = None, outlined: bool = False) -> int:
        """Draw a photo: any, or one of those that look most ``like`` another."""
        odds = self.odds * (self.outlined | (not outlined))
        if like is not None:
            odds[like] = 0
            alike = np.where(odds > 0, (self.embeddings * self.embeddings[like]).sum(1), -2)
            odds[np.argsort(-alike, kind="stable")[NEIGHBOURS:]] = 0
        return int(rng.choice(len(odds), p=odds / odds.sum()))

    def thing(
        self, kinds: Sequence[Kind], rng: Generator, like: int | None = None
    ) -> tuple[int, NDArray, Thing]:
        """Draw photos until one has a thing of these kinds. Larger things are drawn more often."""
        for tries in range(1000):
            index = self.pick(rng, like if tries < 5 else None, outlined=True)
            image, things = self.sources[index].read()
            if things := [thing for thing in things if thing.kind in kinds]:
                return index, image, things[min(rng.geometric(0.6), len(things)) - 1]
        raise ValueError(f"the photos have no outline of a {' or '.join(kinds)}")
