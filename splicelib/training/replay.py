"""A training step as one CUDA graph. On a GPU, launching its thousand small kernels costs most."""

from collections.abc import Callable

import torch
from torch import Tensor

Step = Callable[[Tensor], None]  # learns from the examples in these rows
WARM_UP = 3  # the ordinary steps that a capture needs first


class Replayed:
    """Record a ``step`` once, and replay it for every batch as large as the first.

    A replay runs no Python, so whatever changes between steps, such as the rate, must be a tensor.
    """

    def __init__(self, step: Step, optimiser: torch.optim.Optimizer) -> None:
        self.step, self.group, self.count = step, optimiser.param_groups[0], 0
        self.graph, self.stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()

    def __call__(self, rows: Tensor) -> None:
        if self.count == 0:
            self.rows = rows.clone()
        self.count += 1
        if self.count > WARM_UP and rows.shape == self.rows.shape:
            self.rows.copy_(rows)
            self.graph.replay()
            return
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            self.step(rows)
        if self.count == WARM_UP:
            self.group["capturable"] = True  # a capture demands it, and any other step warns of it
            with torch.cuda.graph(self.graph, stream=self.stream):  # which runs nothing itself
                self.step(self.rows)
            self.group["capturable"] = False
        torch.cuda.current_stream().wait_stream(self.stream)
