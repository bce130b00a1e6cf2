"""The Semi-Global Network and its loss (Cun and Pun, Sections 3.1 and 3.2).

Each softmax has two classes, so the network returns their difference, the log-odds of "spliced".
"""

import numpy as np
import torch
import torch.nn.functional as F
from einops import rearrange
from numpy.typing import NDArray
from torch import Tensor, nn

from splicelib import InputError, arguments
from splicelib.backbones import global_feature
from splicelib.images import as_image, checked_image
from splicelib.network import Loss, Network, cross_entropy
from splicelib.runtime import devices
from splicelib.sgn.folding import FoldedSequential

PATCH = 64
HIDDEN = 256
BETA, LAMBDA = 10.0, 0.01  # the weights of the segmentation and smooth terms


def convolution(inputs: int, outputs: int) -> nn.Conv2d:
    """Return a 5×5 convolution that keeps a map's size, with He's starting weights."""
    layer = nn.Conv2d(inputs, outputs, 5, padding=2, bias=False, device="meta")
    nn.init.kaiming_normal_(layer.to_empty(device="cpu").weight)
    return layer


class SGN(Network):
    """Label and segment a patch, given the whole photo's feature.

    Parameters
    ----------
    ratio : global:local features; 0 with ``smooth=False`` is the network of Bappy et al.
    smooth : whether the loss has its third term
    spliced_weight : W_s / W_n in the loss
    """

    batch_size = 64

    def __init__(self, ratio: float = 1, smooth: bool = True, spliced_weight: float = 5) -> None:
        arguments.number("ratio", ratio, 0, 64)
        arguments.number("spliced_weight", spliced_weight, 1e-6)
        super().__init__(ratio=ratio, smooth=smooth, spliced_weight=spliced_weight)
        width = round(ratio * HIDDEN)
        # FoldedSequential is an nn.Sequential that gets the same answer sooner.
        self.low = FoldedSequential(
            convolution(3, 16), nn.ReLU(inplace=True), convolution(16, 1), nn.ReLU(inplace=True)
        )
        self.lstm = nn.LSTM(64, HIDDEN, num_layers=3)
        self.project = nn.Linear(512, width) if width else None
        self.label = nn.Linear(HIDDEN + width, 2)
        self.mask = FoldedSequential(
            convolution(1, 32),
            nn.MaxPool2d(2),
            nn.ReLU(),
            convolution(32, 2),
            nn.ReLU(),
            convolution(2, 2),
        )
        self._initialise()

    def forward(self, patches: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        """``uint8`` (n, 64, 64, 3) and (n, 512) → label (n,) and mask (n, 64, 64) log-odds."""
        _check("patches", patches, (PATCH, PATCH, 3), torch.uint8)
        _check("features", features, (512,), torch.float32, len(patches))
        with devices.full_precision(patches.device):  # which keeps the sensor noise
            maps = self.low(patches.permute(0, 3, 1, 2) / 255)
        blocks = rearrange(maps, "n 1 (r h) (c w) -> (r c) n (h w)", h=8, w=8)
        with devices.mixed_precision(patches.device):
            with torch.autocast("cuda", enabled=False):  # cuDNN's float16 would lose the gradients
                steps, _ = self.lstm(blocks)
            tiles = rearrange(steps, "(r c) n (h w) -> n 1 (r h) (c w)", r=8, h=16)
            authentic, spliced = self.mask(tiles).float().unbind(1)
        joined = steps[-1].float()
        if self.project is not None:
            joined = torch.cat([joined, self.project(features)], 1)
        labels = self.label(joined)
        return labels[:, 1] - labels[:, 0], spliced - authentic

    def loss(self, *batch: Tensor) -> Loss:
        """Φ = Φ_classification + β Φ_segmentation + λ Φ_smooth, for a batch of ``examples``."""
        patches, features, truth = batch
        labels, masks = self(patches, features)
        _check("the truth", truth, (PATCH, PATCH), torch.bool, len(patches))
        weight = self.settings["spliced_weight"]
        total = cross_entropy(labels, patch_labels(truth), weight)
        total = total + BETA * cross_entropy(masks, truth, weight)
        if self.settings["smooth"]:
            total = total + LAMBDA * F.l1_loss(masks.sigmoid().mean((1, 2)), labels.sigmoid())
        return total, {"mask": masks, "label": labels[:, None, None].expand_as(masks)}

    @staticmethod
    def examples(image: NDArray, mask: NDArray) -> tuple[Tensor, ...]:
        """Return a photo's patches, its global feature once for each, and their true masks."""
        image, mask = checked_image(image), np.array(mask)
        if mask.dtype != bool or mask.shape != image.shape[:2]:
            raise InputError(
                f"the mask must be bool {image.shape[:2]}, not {mask.dtype} {mask.shape}"
            )
        patches = to_patches(torch.from_numpy(image))
        features = global_feature(image).cpu().expand(len(patches), -1)
        return patches, features, to_patches(torch.from_numpy(mask))

    @torch.no_grad()
    def predict(self, image: NDArray) -> dict[str, NDArray]:
        """Return the probability of every pixel by the ``mask`` head and by the ``label`` head."""
        image = as_image(image)
        height, width = image.shape[:2]
        padded = np.pad(image, ((0, -height % PATCH), (0, -width % PATCH), (0, 0)), "symmetric")
        feature = global_feature(image).to(self.device)
        labels, masks = [], []
        for batch in to_patches(torch.from_numpy(padded)).split(2 * self.batch_size):
            label, mask = self(batch.to(self.device), feature.expand(len(batch), -1))
            labels.append(label.sigmoid().cpu()[:, None, None].expand_as(mask))
            masks.append(mask.sigmoid().cpu())

        def stitch(parts: list[Tensor]) -> NDArray:
            whole = rearrange(torch.cat(parts), "(r c) h w -> (r h) (c w)", r=len(padded) // PATCH)
            return whole[:height, :width].numpy()

        return {"mask": stitch(masks), "label": stitch(labels)}

    @torch.no_grad()
    def _initialise(self) -> None:
        """Choose the starting weights, which the paper does not give.

        A layer of 1 or 2 channels with no bias easily shuts its ReLU for good. So each starts open,
        and the mask's two start as opposite votes: what lowers one raises the other.
        """
        first, second = self.low.parameters()
        first.sub_(first.mean((2, 3), keepdim=True)).mul_(8)  # sees noise, not brightness
        second.abs_().div_(2)
        _, narrow, last = self.mask.parameters()
        narrow.add_(narrow.std())
        last.copy_(torch.eye(2)[:, :, None, None] / 25)


def to_patches(array: Tensor) -> Tensor:
    """Cut an image or mask into 64×64 patches, row by row, dropping the remainder."""
    if not isinstance(array, Tensor) or array.ndim not in (2, 3):
        raise InputError(f"patches are cut from a tensor of 2 or 3 axes, not {_describe(array)}")
    rows, columns = (size // PATCH for size in array.shape[:2])
    whole = array[: rows * PATCH, : columns * PATCH]
    return rearrange(whole, "(r h) (c w) ... -> (r c) h w ...", h=PATCH, w=PATCH)


def patch_labels(masks: Tensor) -> Tensor:
    """A patch is spliced when more than 7/8 of it is (Section 4.1)."""
    _check("masks", masks, (PATCH, PATCH), torch.bool)
    return masks.float().mean((1, 2)) > 7 / 8


def _describe(value: object) -> str:
    if isinstance(value, Tensor):
        return f"{value.dtype} {tuple(value.shape)}"
    return f"a {type(value).__name__}"


def _check(name: str, batch: Tensor, row: tuple[int, ...], kind: torch.dtype, n: int = 0) -> None:
    fits = isinstance(batch, Tensor) and batch.dtype == kind and batch.shape[1:] == row
    if not fits or not len(batch) or (n and len(batch) != n):
        wanted = ", ".join(map(str, (n or "n", *row)))
        raise InputError(f"{name} must be a tensor of {kind} ({wanted}), not {_describe(batch)}")
