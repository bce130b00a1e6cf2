"""Fit a trained fused model to a few real photos: its head, its threshold and its CRF."""

import zlib
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from tqdm import tqdm

from splicelib.datasets import Sample
from splicelib.datasets.seen import checksum
from splicelib.fused import composites
from splicelib.fused.network import Fused
from splicelib.runtime import devices
from splicelib.training import Model, stream, weights
from splicelib.training.checkpoints import History

BATCH, RATE = 16, 1e-3
VARIATIONS = 2  # of each photo, beside the photo itself
FALSE_ALARMS = 0.04  # on authentic validation photos; new ones fare worse, and the aim is 10%
FEW = 500  # authentic photos; with fewer, their variations also help to set the threshold


def _described(network: Fused, samples: Sequence[Sample], cache: Path) -> list[Path]:
    """Keep each photo's cells on disk, with its variations'. The photo itself is listed twice."""
    cache /= weights.checksum(network.state_dict())
    paths = []
    for sample in tqdm(samples, "describing", unit="photo", leave=False):
        image, mask = sample.read()
        name = checksum(image) + checksum(mask)
        for number in (0, *range(1 + VARIATIONS)):
            paths.append(cache / f"{name}-{number}.safetensors")
            if not paths[-1].exists():
                rng = np.random.default_rng([zlib.crc32(name.encode()), number])
                pair = composites.variation(sample, rng) if number else (image, mask)
                weights.save(paths[-1], dict(zip(("cells", "truth"), network.examples(*pair))), {})
    return paths


def train(
    network: Fused,
    samples: Sequence[Sample],
    epochs: int,
    cache: Path,
    checkpoint: Path | None = None,
    seed: int = 0,
) -> History:
    """Describe the photos once, then read the descriptions back a batch at a time."""
    paths = _described(network.to(devices.default()).eval(), samples, cache)
    steps = -(-len(paths) // BATCH)  # in an epoch

    @lru_cache(maxsize=1)
    def batches(epoch: int) -> list[NDArray]:
        return np.array_split(np.random.default_rng([seed, epoch]).permutation(len(paths)), steps)

    def losses(step: int) -> stream.Losses:
        saved = [weights.load(paths[row])[0] for row in batches(step // steps)[step % steps]]
        batch = (torch.cat([one[name] for one in saved]) for name in ("cells", "truth"))
        return {"loss": network.loss(*(t.to(network.device) for t in batch), dropout=True)[0]}

    return stream.fit(network, losses, epochs * steps, RATE, seed, checkpoint)


def set_threshold(network: Fused, authentic: Iterable[NDArray], share: float) -> None:
    """Shift the score so that a ``share`` of these images are called spliced."""
    if scores := [network.predict_cells(network.describe(image))[1] for image in authentic]:
        network.offset = torch.stack(scores).quantile(1 - share)


def carry_threshold(before: Fused, after: Fused, authentic: Iterable[NDArray]) -> None:
    """Keep the threshold at least as far above these images' scores as it was before training.

    A head that learns from a few photos shifts every score, up or down. A few images can measure
    that shift, though they cannot place a threshold that only 4% should pass.
    """
    described = map(before.describe, authentic)  # which training the head does not change
    shifts = [after.predict_cells(c)[1] - before.predict_cells(c)[1] for c in described]
    after.offset = after.offset.maximum(before.offset + torch.stack(shifts).mean())


def calibrate(
    model: Model, held_out: Sequence[Sample], seed: int = 0, false_alarms: float | None = None
) -> None:
    """Set the threshold for some ``false_alarms`` on the authentic photos, and tune the CRF."""
    assert isinstance(model.network, Fused)
    authentic = [sample for sample in held_out if not (sample.has_mask and sample.mask.any())]
    rng, again = np.random.default_rng(seed), authentic * VARIATIONS * (len(authentic) < FEW)
    varied = (composites.variation(sample, rng)[0] for sample in again)
    images = chain((sample.image for sample in authentic), varied)
    set_threshold(model.network, images, false_alarms or FALSE_ALARMS)
    model.tune_crf(sample.read() for sample in held_out if sample.has_mask)
