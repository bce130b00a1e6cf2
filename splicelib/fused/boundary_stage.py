"""Training the boundary detector alone.

Beside the rest of the model it gets a dozen crops a photo, and few hard edges. Alone, a photo costs
a tenth as much, so it can have many more of both.
"""

from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from splicelib.fused import composites, stages
from splicelib.fused.boundary import CROP, BoundaryDetector
from splicelib.fused.pool import Pool
from splicelib.runtime import devices, threads
from splicelib.training import stream
from splicelib.training.checkpoints import History

CROPS, RATE = 48, 2e-3  # each step has as many crops as one photo gives


def train(
    detector: BoundaryDetector,
    pool: Pool,
    kinds: stages.Mixture,
    photos: int,
    seed: int,
    checkpoint: Path | None,
    progress: bool = True,
) -> History:
    """Train on new ``photos``: half of them plain shapes, and half of the other ``kinds``."""
    detector.to(devices.default())
    kinds = [*kinds, (sum(share for share, _ in kinds), partial(composites.shapes, pool))]

    def cut(number: int) -> tuple[Tensor, ...]:
        rng = np.random.default_rng([seed, number, stages.BATCH])  # apart from a stage's own photos
        image, mask = stages.draw(kinds, rng)
        while min(mask.shape) < CROP:
            image, mask = stages.draw(kinds, rng)
        return detector.examples(image, mask, CROPS)

    @lru_cache(maxsize=1)
    def shuffled(first: int) -> list[Tensor]:
        """Mix the crops of a round's photos, so that no step learns from one photo alone."""
        crops = threads.each(cut, range(first, min(first + stream.ROUND, photos)))
        order = np.random.default_rng([seed, first]).permutation(len(crops) * CROPS).tolist()
        return [torch.cat(part)[order].to(detector.device) for part in zip(*crops)]

    def losses(step: int) -> stream.Losses:
        place = step % stream.ROUND
        batch = (part[place * CROPS :][:CROPS] for part in shuffled(step - place))
        return {"boundary": detector.loss(*batch)[0]}

    return stream.fit(detector, losses, photos, RATE, seed, checkpoint, progress)
