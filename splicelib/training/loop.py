"""The training loop of the papers' networks (SGN paper, Section 4.1)."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import torch
from torch import Tensor
from tqdm import tqdm

from splicelib import InputError, arguments, metrics
from splicelib.datasets import Sample
from splicelib.network import Network
from splicelib.runtime import devices
from splicelib.training import checkpoints
from splicelib.training.checkpoints import RULES, Fit, History, Weights
from splicelib.training.replay import Replayed, Step

Examples = Sequence[Tensor]  # one row an example; the last tensor is the truth


def collect(network: Network, samples: Iterable[Sample]) -> Examples:
    """Return the examples of all these photos."""
    return [torch.cat(rows) for rows in zip(*(network.examples(*s.read()) for s in samples))]


@torch.no_grad()
def validate(network: Network, examples: Examples) -> dict[str, float]:
    """Return the loss, and the accuracy and MCC over all pixels: the mask's, and any label's."""
    network.eval()
    loss, calls = 0.0, defaultdict(list)
    for batch in zip(*(tensor.split(network.batch_size) for tensor in examples)):
        batch_loss, outputs = network.loss(*batch)
        loss += batch_loss.item() * len(batch[0])
        for name, log_odds in outputs.items():
            calls[name].append((log_odds > 0).cpu())
    log, truth = {"validation_loss": loss / len(examples[0])}, (examples[-1] > 0.5).cpu()
    for name, parts in calls.items():
        prefix, called = "" if name == "mask" else f"{name}_", torch.cat(parts)
        log[prefix + "accuracy"] = metrics.accuracy(truth, called)
        log[prefix + "mcc"] = metrics.mcc(truth, called)
    return log


def kept_epoch(history: History, rule: str) -> int:
    """Return the epoch, counted from 1, that a rule keeps. The earliest wins a tie."""
    if rule == "last":
        return len(history)
    return 1 + max(
        (i for i, log in enumerate(history) if rule in log), key=lambda i: history[i][rule]
    )


def _step(
    network: Network, optimiser: torch.optim.Optimizer, train: Examples, total: Tensor, rows: Tensor
) -> None:
    """Learn from some rows, and add their loss to the ``total``."""
    optimiser.zero_grad()
    loss, _ = network.loss(*(tensor[rows] for tensor in train))
    loss.backward()
    optimiser.step()
    total.add_(loss.detach() * len(rows))


def _epoch(network: Network, step: Step, order: Tensor, bar: tqdm) -> None:
    """Show every example once."""
    network.train()
    for rows in order.to(network.device).split(network.batch_size):
        step(rows)
        bar.update(len(rows))


def fit(
    network: Network,
    train: Examples,
    validation: Examples,
    epochs: int,
    seed: int = 0,
    checkpoint: Path | None = None,
    progress: bool = True,
) -> Fit:
    """Train with Adam, and leave the network at its epoch of best validation accuracy.

    With a ``checkpoint``, a killed run goes on from its last whole epoch and ends as it would have.
    The caller names that file after the run's settings and data, so no other run can pick it up.
    """
    arguments.number("epochs", epochs, 1, whole=True)
    arguments.number("seed", seed, 0, 2**32, whole=True)
    if not all(len(part) and len(part[0]) for part in (train, validation)):
        raise InputError("training needs at least one example, and one to validate on")
    device = devices.default()
    network.to(device)
    train, validation = ([tensor.to(device) for tensor in part] for part in (train, validation))
    on_gpu = device.type == "cuda"
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    history: History = []
    kept: dict[str, Weights] = {}
    if checkpoint and checkpoint.exists():
        history, kept = checkpoints.resume(checkpoint, network, optimiser)
        if "mcc" not in history[-1]:  # in formats 1 and 2
            history[-1] = validate(network, validation) | history[-1]

    size, shuffler = len(train[0]), torch.Generator()
    total, rate = torch.zeros((), device=device), torch.zeros((), device=device)
    step: Step = partial(_step, network, optimiser, train, total)
    step = Replayed(step, optimiser) if on_gpu else step
    generators = [shuffler, torch.default_generator]
    generators += [torch.cuda.default_generators[torch.cuda.current_device()]] if on_gpu else []
    bar = tqdm(initial=len(history) * size, total=epochs * size, unit="", disable=not progress)
    with bar, torch.random.fork_rng([device] if on_gpu else []):
        for epoch in range(len(history), epochs):
            start = time.perf_counter()
            for generator in generators:
                generator.manual_seed(seed * 100_003 + epoch)
            now = network.learning_rate(epoch, epochs)
            optimiser.param_groups[0]["lr"] = rate.fill_(now) if on_gpu else now
            total.zero_()
            _epoch(network, step, torch.randperm(size, generator=shuffler), bar)
            log = {"loss": total.item() / size} | validate(network, validation)
            history.append(log | {"seconds": time.perf_counter() - start})
            for rule in RULES:
                if kept_epoch(history, rule) == len(history):
                    kept[rule] = {k: v.clone() for k, v in network.state_dict().items()}
            bar.set_postfix(loss=log["loss"], mcc=log["mcc"], epoch=f"{epoch + 1}/{epochs}")
            if checkpoint:
                checkpoints.save(checkpoint, network, optimiser, Fit(history, kept))
    network.load_state_dict(kept["accuracy"])
    network.eval()
    return Fit(history, kept)
