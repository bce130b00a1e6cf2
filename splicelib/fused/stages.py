"""One stage of the fused model's training: adapters, boundary detector and head learn together."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator

from splicelib.datasets import Sample
from splicelib.fused import boundary, composites, subtle
from splicelib.fused.composites import Pair
from splicelib.fused.network import Fused, quarter_cells
from splicelib.fused.pool import Pool
from splicelib.runtime import devices, threads
from splicelib.training import stream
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
) -> History:
    """Train on new ``photos``. The ``seed`` and a photo's number settle all that is in it."""
    network.to(devices.default())
    detector, evidence = network.boundary_detector, network.settings["evidence"]

    def losses(step: int) -> stream.Losses:
        rngs = [np.random.default_rng([seed, step, place]) for place in range(BATCH)]
        pairs = threads.each(partial(draw, kinds), rngs)
        cells = network.cells([image for image, _ in pairs], [_evidence(evidence, r) for r in rngs])
        truth = torch.cat([quarter_cells(mask) for _, mask in pairs]).to(network.device)
        found = {"loss": network.loss(cells, truth)[0], "boundary": truth.new_zeros(())}
        large = [pair for pair in pairs if min(pair[1].shape) >= boundary.CROP]
        if large and "boundary" in evidence and not frozen_detector:
            crops = zip(*(detector.examples(*pair) for pair in large))
            found["boundary"] = detector.train().loss(
                *(torch.cat(c).to(truth.device) for c in crops)
            )[0]
        return found

    return stream.fit(network, losses, -(-photos // BATCH), rate, seed, checkpoint, progress)
