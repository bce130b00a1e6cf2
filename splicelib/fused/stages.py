"""One stage of the fused model's training: adapters, boundary detector and head learn together."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from splicelib.datasets import Sample
from splicelib.fused import boundary, composites, subtle
from splicelib.fused.composites import Pair
from splicelib.fused.network import Fused, Inputs, quarter_cells
from splicelib.fused.pool import Pool
from splicelib.runtime import devices, threads
from splicelib.training import prefetch, stream
from splicelib.training.checkpoints import History

BATCH = 4
AS_IT_IS = 0.35  # the share of real photos that are shown unchanged
# The share of photos without each kind of evidence. Noise and boundaries give most composites away,
# and the adapters would then learn little.
LEFT_OUT = {"noise": 0.35, "boundary": 0.35, "semantic": 0.12}
Mixture = list[tuple[float, Callable[[Generator], Pair]]]  # each kind of photo, with its share


def _real(samples: Sequence[Sample], rng: Generator) -> Pair:
    sample = samples[int(rng.integers(len(samples)))]
    return sample.read() if rng.random() < AS_IT_IS else composites.variation(sample, rng)


def mixture(
    pool: Pool, real: Iterable[tuple[float, Sequence[Sample]]], subtle_share: float = 0
) -> Mixture:
    """Mix the kinds of composite with some sets of real photos, each of which has its share."""
    found: Mixture = [(share, partial(make, pool)) for share, make in composites.KINDS.values()]
    found += [(share, partial(_real, samples)) for share, samples in real if samples]
    return found + [(subtle_share * s, partial(make, pool)) for s, make in subtle.KINDS.values()]


def draw(kinds: Mixture, rng: Generator) -> Pair:
    shares = np.array([share for share, _ in kinds])
    return kinds[rng.choice(len(kinds), p=shares / shares.sum())][1](rng)


def _evidence(kinds: Sequence[str], rng: Generator) -> Sequence[str]:
    if rng.random() < LEFT_OUT["semantic"] and len(kinds) > 1:
        return [kind for kind in kinds if kind != "semantic"]
    return [kind for kind in kinds if kind == "semantic" or rng.random() > LEFT_OUT[kind]] or kinds


def train(
    network: Fused,
    kinds: Mixture,
    photos: int,
    rate: float,
    seed: int,
    checkpoint: Path | None,
    progress: bool = True,
    frozen_detector: bool = False,
    batch: int = BATCH,
) -> History:
    """Train on new ``photos``. The ``seed`` and a photo's number settle all that is in it."""
    network.to(device := devices.default())
    detector, evidence = network.boundary_detector, network.settings["evidence"]
    learns = "boundary" in evidence and not frozen_detector

    def prepare(step: int) -> tuple[list[Inputs], Tensor, list[Tensor]]:
        rngs = [np.random.default_rng([seed, step, place]) for place in range(batch)]
        pairs = threads.each(partial(draw, kinds), rngs)
        inputs = [network.inputs(pair[0], _evidence(evidence, r)) for pair, r in zip(pairs, rngs)]
        large = [pair for pair in pairs if learns and min(pair[1].shape) >= boundary.CROP]
        crops = [torch.cat(part) for part in zip(*(detector.examples(*pair) for pair in large))]
        return inputs, torch.cat([quarter_cells(mask) for _, mask in pairs]), crops

    def losses(step: int) -> stream.Losses:
        inputs, truth, crops = prepared(step)
        truth = truth.to(device)
        loss = network.loss(network.cells(inputs), truth)[0]
        edges = (
            detector.train().loss(*(c.to(device) for c in crops))[0]
            if crops
            else loss.new_zeros(())
        )
        return {"loss": loss, "boundary": edges}

    steps = -(-photos // batch)
    prepared = prefetch.ahead(prepare, steps) if device.type == "cuda" else prepare
    return stream.fit(network, losses, steps, rate, seed, checkpoint, progress)
