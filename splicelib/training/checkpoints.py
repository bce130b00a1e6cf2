"""A run's state on disk, so that a killed run goes on as it would have."""

from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from splicelib.network import Network
from splicelib.training import migrations, weights

RULES = ("accuracy", "mcc", "last")  # for choosing an epoch; the first is the paper's
History = list[dict[str, float]]
Weights = dict[str, Tensor]


class Fit(NamedTuple):
    history: History  # each epoch's log
    kept: dict[str, Weights]  # for each of the ``RULES``


def save(path: Path, network: Network, optimiser: torch.optim.Optimizer, state: Fit) -> None:
    moments = {f"adam/{name}": optimiser.state.get(p, {}) for name, p in network.named_parameters()}
    parts = state.kept | moments
    flat = {f"{prefix}/{k}": v for prefix, part in parts.items() for k, v in part.items()}
    weights.save(path, flat, {"history": state.history})


def resume(path: Path, network: Network, optimiser: torch.optim.Optimizer) -> Fit:
    """Put the network and the optimiser back as a checkpoint has them."""
    saved, about = weights.load(path)
    names, history = [name for name, _ in network.named_parameters()], about["history"]
    if about["format"] < 3:
        saved = migrations.checkpoint(saved, names)

    def under(prefix: str) -> Weights:
        return {k.removeprefix(prefix): v for k, v in saved.items() if k.startswith(prefix)}

    kept = {rule: under(f"{rule}/") for rule in RULES}
    network.load_state_dict(kept["last"])
    moments = {i: under(f"adam/{name}/") for i, name in enumerate(names)}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
    return Fit(history, kept)
