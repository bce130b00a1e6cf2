"""Training on a stream: each step asks for its own batch, so memory does not grow with the run."""

import math
import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor
from tqdm import tqdm

from splicelib.network import Network
from splicelib.runtime import threads
from splicelib.training import checkpoints
from splicelib.training.checkpoints import Fit, History

ROUND = 50  # steps between checkpoints
Losses = dict[str, Tensor]


def share_of_rate(step: int, steps: int) -> float:
    """Warm up over the first round, or the first tenth of a short run. Then fall along a cosine."""
    return min(1, (step + 1) / min(ROUND, steps / 10)) * (1 + math.cos(math.pi * step / steps)) / 2


def fit(
    network: Network,
    losses: Callable[[int], Losses],
    steps: int,
    rate: float,
    seed: int = 0,
    checkpoint: Path | None = None,
    progress: bool = True,
) -> History:
    """Minimise the sum of each step's ``losses`` with AdamW. Return their means in each round.

    If a step's batch depends on its number alone, a resumed run ends as it would have.
    """
    optimiser = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.99), fused=True)
    history: History = []
    if checkpoint and checkpoint.exists():
        history = checkpoints.resume(checkpoint, network, optimiser).history
    rounds, devices = (
        threads.slices(steps, ROUND),
        [network.device] * (network.device.type == "cuda"),
    )
    bar = tqdm(
        initial=min(steps, len(history) * ROUND), total=steps, unit="step", disable=not progress
    )
    with bar, torch.random.fork_rng(devices):
        for part in rounds[len(history) :]:
            torch.manual_seed(seed * 100_003 + len(history))
            start, logs = time.perf_counter(), []
            for step in range(steps)[part]:
                optimiser.param_groups[0]["lr"] = rate * share_of_rate(step, steps)
                network.train().zero_grad()
                found = losses(step)
                torch.stack(list(found.values())).sum().backward()
                torch.nn.utils.clip_grad_norm_(network.parameters(), 3)
                optimiser.step()
                logs.append({name: loss.item() for name, loss in found.items()})
                bar.update()
            means = {name: sum(log[name] for log in logs) / len(logs) for name in logs[0]}
            history.append(means | {"seconds": time.perf_counter() - start})
            bar.set_postfix(means)
            if checkpoint:
                state = Fit(history, {"last": network.state_dict()})
                checkpoints.save(checkpoint, network, optimiser, state)
    network.eval()
    return history
