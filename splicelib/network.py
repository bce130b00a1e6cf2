"""What every trainable network has in common, so that one loop can train them all."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

Loss = tuple[Tensor, dict[str, Tensor]]  # and each output's log-odds, in the shape of the truth


class Network(nn.Module):
    """``settings`` are the arguments that rebuild it."""

    batch_size: int

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        self.settings = settings

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @staticmethod
    def learning_rate(epoch: int, epochs: int) -> float:
        """0.001, then a tenth at half of the run and at three quarters: epochs 60 and 90 of 120."""
        return 1e-3 * 0.1 ** ((epoch >= epochs / 2) + (epoch >= epochs * 3 / 4))

    def examples(self, image: NDArray, mask: NDArray) -> tuple[Tensor, ...]:
        """Turn a photo into rows of training examples. The last tensor is the truth."""
        raise NotImplementedError

    def loss(self, *batch: Tensor) -> Loss:
        raise NotImplementedError

    def predict(self, image: NDArray) -> dict[str, NDArray]:
        """Return maps of probabilities at the photo's size. ``mask`` is the main one."""
        raise NotImplementedError


def cross_entropy(log_odds: Tensor, truth: Tensor, spliced_weight: float) -> Tensor:
    """The weighted mean of −log p(truth), where a spliced pixel counts ``spliced_weight`` times."""
    truth = truth.float()
    weight = 1 + (spliced_weight - 1) * truth
    return F.binary_cross_entropy_with_logits(log_odds, truth, weight) / weight.mean()


def seeded[Built](network: Callable[..., Built], seed: int, **settings: Any) -> Built:
    """Build a network whose first weights depend on the seed alone."""
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        return network(**settings)
