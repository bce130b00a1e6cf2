"""The training loops, and the files that hold what they learned."""

from splicelib.training.checkpoints import RULES
from splicelib.training.loop import collect, fit, kept_epoch, validate
from splicelib.training.model import Model

__all__ = ["RULES", "Model", "collect", "fit", "kept_epoch", "validate"]
