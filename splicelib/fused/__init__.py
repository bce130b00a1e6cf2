"""Our own model, which joins an idea from each paper, and its synthetic training data."""

from splicelib.fused.network import Fused
from splicelib.fused.noise import noise_features

__all__ = ["Fused", "noise_features"]
