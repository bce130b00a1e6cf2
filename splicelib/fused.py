"""The fused model: Markov evidence in each cell, compared with the whole photo as SGN intends."""

import numpy as np
import torch
import torch.nn.functional as F
from einops import rearrange
from numpy.typing import NDArray
from scipy.special import expit
from torch import Tensor, nn

from splicelib import devices, markov, threads
from splicelib.backbones import GRID, cell_features
from splicelib.function_models import shares
from splicelib.images import resize
from splicelib.training import Network

STATES = 5
SHARES = shares("average", STATES), shares("exponential", STATES, 4)  # for noise, and for edges
TRACES = 3 * 2 * len(SHARES) * STATES**2  # planes × directions × borders × transitions
SCENE = 3 * 384
WIDTH, HEADS = 96, 3
DROP = 0.3


def _residual(plane: NDArray, direction: str) -> NDArray:
    for _ in range(3):
        plane = markov.differences(plane, direction)
    return plane


def traces(image: NDArray) -> NDArray:
    """Return each cell's transition histograms of third-order residuals: (28, 28, ``TRACES``).

    The planes are G, R − G and B − G at full resolution. The borders come from this photo.
    """
    red, green, blue = image.transpose(2, 0, 1).astype(np.int16, order="C")

    def histograms(job: tuple[NDArray, str]) -> NDArray:
        residual, found = _residual(*job), []
        stride = 1 + 2 * (residual.size >> 20)  # a million residuals are plenty to place borders
        counts = markov.histogram(residual.ravel()[::stride], step=1)
        y, x = (np.arange(n) * GRID // n for n in residual.shape)
        for share in SHARES:
            states = markov.states(residual, markov.borders(counts, share, step=1))
            columns = np.broadcast_to(x, states.shape)
            rows = [(states[y == row], columns[y == row]) for row in range(GRID)]
            found.append([markov.transition_counts(s, STATES, job[1], c) for s, c in rows])
        cells = rearrange(np.array(found), "b y x i j -> y x b (i j)")
        return np.sqrt(markov.probabilities(cells)).reshape(GRID, GRID, -1)

    jobs = [(plane, way) for plane in (green, red - green, blue - green) for way in "hv"]
    return np.dstack(threads.each(histograms, jobs))


def describe(image: NDArray) -> Tensor:
    """Return every cell's traces and DINOv2 features, in one byte a number: (28, 28, channels)."""
    scene = cell_features(image)
    scene = F.layer_norm(scene, scene.shape[-1:]).flatten(2)
    both = torch.cat([torch.from_numpy(traces(image)).float() * 127, scene * 24], 2)
    return both.round().clamp(-127, 127).to(torch.int8)


class Compare(nn.Module):
    """A transformer layer: each cell looks at its neighbours, then at the whole photo."""

    def __init__(self) -> None:
        super().__init__()
        self.near = nn.Conv2d(WIDTH, WIDTH, 3, padding=1, groups=WIDTH)
        self.norm = nn.LayerNorm(WIDTH)
        self.ask, self.tell = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, 2 * WIDTH)
        self.merge = nn.Linear(WIDTH, WIDTH)
        self.think = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 2 * WIDTH), nn.ReLU(), nn.Linear(2 * WIDTH, WIDTH)
        )

    def forward(self, cells: Tensor) -> Tensor:
        cells = cells + self.near(cells.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        normed = self.norm(cells)
        coarse = F.avg_pool2d(normed.permute(0, 3, 1, 2), 4).permute(0, 2, 3, 1)
        parts = self.ask(normed), *self.tell(coarse).chunk(2, -1)
        query, key, value = (rearrange(p, "n y x (h c) -> n h (y x) c", h=HEADS) for p in parts)
        heard = F.scaled_dot_product_attention(query, key, value)
        cells = cells + self.merge(rearrange(heard, "n h (y x) c -> n y x (h c)", y=GRID))
        return cells + self.think(cells)


class Fused(Network):
    """Say where a photo is spliced and whether it is. ``evidence`` may be "traces" or "scene"."""

    batch_size = 16
    offset: Tensor

    def __init__(self, evidence: str = "both") -> None:
        super().__init__(evidence=evidence)
        self.traces, self.scene = nn.Linear(TRACES, WIDTH), nn.Linear(SCENE, WIDTH)
        self.join = nn.Linear(2 * WIDTH, WIDTH)
        self.layers = nn.Sequential(Compare(), Compare(), Compare(), nn.LayerNorm(WIDTH))
        self.where = nn.Linear(WIDTH, 4)  # for the four quarters of a cell
        self.whether = nn.Linear(2 * WIDTH, 1)
        self.register_buffer("offset", torch.zeros(()))  # set on authentic validation photos

    def _unusual(self, kind: str, cells: Tensor, spread: float) -> Tensor:
        """Project one kind of evidence, and keep what differs from the photo's mean cell."""
        weight = getattr(self, kind).weight
        precision = torch.bfloat16 if torch.is_autocast_enabled("cpu") else torch.float32
        if self.settings["evidence"] not in ("both", kind):
            return cells.new_zeros(*cells.shape[:2], WIDTH, dtype=precision)
        # Dropping whole features, photo by photo, stops the model memorising its scenes.
        kept = F.dropout(weight.new_ones(len(cells), cells.shape[2], 1), DROP, self.training)
        seen = cells.to(precision) @ (weight.T * kept / spread)
        return seen - seen.mean(1, keepdim=True)

    def forward(self, cells: Tensor) -> tuple[Tensor, Tensor]:
        """(n, 28, 28, channels) → the log-odds of each quarter cell (n, 56, 56) and photo (n,)."""
        with devices.mixed_precision(cells.device):
            traces, scene = cells.flatten(1, 2).split([TRACES, SCENE], -1)
            parts = [self._unusual("traces", traces, 8), self._unusual("scene", scene, 24)]
            joined = self.join(torch.cat(parts, -1).relu()).unflatten(1, (GRID, GRID))
            seen = self.layers(joined)
        seen = seen.float()
        where = rearrange(self.where(seen), "n y x (i j) -> n (y i) (x j)", i=2)
        focus = F.avg_pool2d(where[:, None], 2).detach().flatten(1).softmax(1)
        pooled = torch.cat([seen.mean((1, 2)), (focus[:, None] @ seen.flatten(1, 2))[:, 0]], 1)
        return where, self.whether(pooled)[:, 0]

    def loss(self, *batch: Tensor) -> tuple[Tensor, Tensor]:
        """Cross entropy for both answers, and a soft F1 so that small splices count in full."""
        cells, truth = batch
        where, whether = self(cells)
        spliced, found = (truth.amax((1, 2)) > 0).float(), where.sigmoid()
        pixels = F.binary_cross_entropy_with_logits(where, truth, reduction="none").mean((1, 2))
        f1 = 2 * (found * truth).sum((1, 2)) / (found + truth).sum((1, 2)).clamp(min=1e-6)
        photo = F.binary_cross_entropy_with_logits(whether, spliced)
        # Authentic photos count little for "where": in doubt, it should still point somewhere.
        return ((0.2 + spliced) * pixels + spliced * (1 - f1)).mean() + 0.2 * photo, where

    @staticmethod
    def examples(image: NDArray, mask: NDArray) -> tuple[Tensor, ...]:
        truth = F.adaptive_avg_pool2d(torch.from_numpy(mask).float()[None], 2 * GRID)
        return describe(image)[None], truth

    @torch.no_grad()
    def predict(self, image: NDArray) -> dict[str, NDArray]:
        """Return the ``mask`` probability of every pixel, and the photo's ``score``."""
        where, whether = self(describe(image)[None].to(self.device))
        mask = resize(where[0].cpu().numpy(), *image.shape[:2])
        return {
            "mask": expit(mask, out=mask),
            "score": (whether[0] - self.offset).sigmoid().cpu().numpy(),
        }
