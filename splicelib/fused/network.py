"""The fused model: three kinds of evidence in each grid cell, compared with the whole photo."""

from collections.abc import Callable, Collection, Sequence
from functools import partial

import torch
import torch.nn.functional as F
from einops import rearrange
from numpy.typing import NDArray
from scipy.special import expit
from torch import Tensor, nn

from splicelib.dinov2 import DINOv2
from splicelib.fused.boundary import FEATURES, PARTS, BoundaryDetector, limited
from splicelib.fused.layers import GRID, WIDTH, Attention, UNet
from splicelib.fused.noise import NOISE, noise_features
from splicelib.images import resize
from splicelib.network import Loss, Network
from splicelib.runtime import devices

EVIDENCE = ("noise", "semantic", "boundary")
FEATURE_DROPOUT = {"noise": 0.1, "semantic": 0.2, "boundary": 0.1}  # the share of photos without it
DROP = 0.3
PEAK = 4  # the log-odds to which a map's highest point is lifted
Inputs = dict[str, Tensor]  # one photo's, for each kind of evidence that it may use


def quarter_cells(mask: NDArray) -> Tensor:
    """Return the spliced share of each quarter of each grid cell: (1, 56, 56)."""
    return F.adaptive_avg_pool2d(torch.from_numpy(mask).float()[None], 2 * GRID)


class Fused(Network):
    """Say where a photo is spliced and whether it is, from some or all kinds of ``evidence``.

    It reads the grid in ``flips`` mirror images: one at a time in training, and all at test time.
    The semantic features are some ``layers`` of a DINOv2 ``backbone``, with adapters of a ``rank``,
    which sees the photo at ``side`` × ``side``.
    ``lift`` is the least and the most by which ``predict`` raises a map's log-odds. A model file
    that names none of these has the defaults.
    """

    offset: Tensor

    def __init__(
        self,
        evidence: Sequence[str] = EVIDENCE,
        flips: int = 4,
        backbone: str = "small",
        rank: int = 0,
        side: int = 392,
        layers: Sequence[int] = (4, 8, 12),
        lift: Sequence[float] = (0, 0),
    ) -> None:
        super().__init__(evidence=list(evidence), flips=flips, lift=list(lift))
        self.settings |= {"backbone": backbone, "rank": rank, "side": side, "layers": list(layers)}
        self.boundary_detector, self.backbone = BoundaryDetector(), DINOv2(backbone, rank)
        self.noise = nn.Linear(NOISE, WIDTH)
        self.semantic = nn.Linear(len(layers) * self.backbone.width, WIDTH)
        self.boundary_features = nn.Linear(FEATURES, WIDTH)
        self.boundary_map = nn.Linear(PARTS**2, WIDTH, bias=False)
        self.join, self.unet = nn.Linear(2 * WIDTH, WIDTH), UNet()
        self.layers = nn.Sequential(Attention(), Attention(), Attention(), nn.LayerNorm(WIDTH))
        self.localisation = nn.Linear(WIDTH, 4)  # for the four quarters of a cell
        self.detection = nn.Linear(2 * WIDTH, 1)
        self.register_buffer("offset", torch.zeros(()))  # set on authentic validation photos

    def inputs(self, image: NDArray, evidence: Collection[str]) -> Inputs:
        """Return what each kind of ``evidence`` starts from. This part needs no weights."""
        side = self.settings["side"]
        makers: dict[str, Callable[[NDArray], NDArray]] = {
            "noise": lambda image: noise_features(image).astype("f4"),
            "semantic": lambda image: resize(image, side, side),
            "boundary": limited,
        }
        return {kind: torch.from_numpy(makers[kind](image)) for kind in evidence}

    def _semantic(self, photos: Sequence[Inputs]) -> Tensor:
        pixels = torch.stack([photo["semantic"] for photo in photos]).to(self.device)
        patches = self.backbone(pixels, self.settings["layers"])
        patches = F.layer_norm(patches, patches.shape[-1:]).flatten(3).permute(0, 3, 1, 2)
        return F.interpolate(patches, GRID, mode="bilinear").permute(0, 2, 3, 1)

    def semantic_features(self, images: Sequence[NDArray]) -> Tensor:
        """Return the backbone's description of each grid cell: (n, 28, 28, channels)."""
        return self._semantic([self.inputs(image, ["semantic"]) for image in images])

    def cells(self, photos: Sequence[Inputs]) -> Tensor:
        """Return every grid cell's evidence, scaled to fit a byte: (n, 28, 28, channels).

        Zeros stand for the kinds of evidence that a photo's ``inputs`` lack.
        """
        photos = [{kind: t.to(self.device) for kind, t in photo.items()} for photo in photos]
        noise, semantic, texture, boundary = (
            torch.zeros(len(photos), GRID, GRID, n, device=self.device) for n in self._channels
        )
        for index, photo in enumerate(photos):
            if "noise" in photo:
                noise[index] = photo["noise"]
            if "boundary" in photo:
                texture[index], boundary[index] = self.boundary_detector.cells(photo["boundary"])
        if seen := [index for index, photo in enumerate(photos) if "semantic" in photo]:
            semantic[seen] = self._semantic([photos[index] for index in seen])
        parts = noise * 127, semantic * 24, texture * 40, boundary * 127
        return torch.cat(parts, 3).clamp(-127, 127)

    @torch.no_grad()
    def describe(self, image: NDArray) -> Tensor:
        """Return one photo's ``cells``, in one byte a number."""
        cells = self.cells([self.inputs(image, self.settings["evidence"])])
        return cells[0].round().to("cpu", torch.int8)

    @property
    def _channels(self) -> list[int]:
        return [NOISE, self.semantic.in_features, FEATURES, PARTS**2]

    def _allowed(self, kind: str, photos: int, dropout: bool) -> Tensor:
        """Return 1 for each photo that may use this evidence. Feature dropout trains the rest."""
        chance = FEATURE_DROPOUT[kind] * dropout if kind in self.settings["evidence"] else 1
        return torch.rand(photos, 1, 1, device=self.device).ge(chance).float()

    def _unusual(self, layer: nn.Linear, cells: Tensor, gain: Tensor, dropout: bool) -> Tensor:
        """Project one kind of evidence, and keep what differs from the photo's mean cell."""
        kept = F.dropout(gain.expand(-1, cells.shape[-1], 1), DROP, dropout)
        seen = cells.flatten(1, 2).to(devices.precision(cells.device)) @ (layer.weight.T * kept)
        return (seen - seen.mean(1, keepdim=True)).unflatten(1, (GRID, GRID))

    def _flipped(self, maps: Tensor) -> Tensor:
        """Mirror each part of a batch in its own way. Doing so again undoes it."""
        parts = maps.tensor_split(self.settings["flips"])
        return torch.cat([part.flip(axes) for part, axes in zip(parts, ([], [2], [1], [1, 2]))])

    def forward(self, cells: Tensor, dropout: bool = False) -> tuple[Tensor, Tensor]:
        """(n, 28, 28, channels) → the log-odds of each quarter cell (n, 56, 56) and photo (n,).

        ``dropout`` removes whole features, photo by photo, so that few photos are not memorised.
        """
        noise, semantic, texture, boundary = cells.split(self._channels, -1)
        allowed = {kind: self._allowed(kind, len(cells), dropout) for kind in EVIDENCE}
        boundary = (
            rearrange(boundary, "n y x (i j) -> n (y i) (x j)", i=PARTS) * allowed["boundary"] / 40
        )
        boundary = rearrange(
            self._flipped(boundary), "n (y i) (x j) -> n y x (i j)", i=PARTS, j=PARTS
        )
        with devices.mixed_precision(cells.device):
            unusual = partial(self._unusual, dropout=dropout)
            fine = unusual(self.noise, noise, allowed["noise"] / 8)
            fine = fine + unusual(self.boundary_features, texture, allowed["boundary"] / 20)
            both = torch.cat([fine, unusual(self.semantic, semantic, allowed["semantic"] / 24)], -1)
            seen = self.join(self._flipped(both).relu()) + self.boundary_map(boundary)
            seen = self.layers[1:](self.unet(self.layers[0](seen)))
        seen = seen.float()
        mask = rearrange(self.localisation(seen), "n y x (i j) -> n (y i) (x j)", i=2)
        focus = F.avg_pool2d(mask[:, None], 2).detach().flatten(1).softmax(1)
        pooled = torch.cat([seen.mean((1, 2)), (focus[:, None] @ seen.flatten(1, 2))[:, 0]], 1)
        return self._flipped(mask), self.detection(pooled)[:, 0]

    def loss(self, *batch: Tensor, dropout: bool = False) -> Loss:
        """Cross entropy for both answers, and a soft F1 so that small splices count in full."""
        cells, truth = batch
        mask, score = self(cells, dropout)
        spliced, found = (truth.amax((1, 2)) > 0).float(), mask.sigmoid()
        pixels = F.binary_cross_entropy_with_logits(mask, truth, reduction="none").mean((1, 2))
        f1 = 2 * (found * truth).sum((1, 2)) / (found + truth).sum((1, 2)).clamp(min=1e-6)
        photo = F.binary_cross_entropy_with_logits(score, spliced)
        # Authentic photos count little for localisation: in doubt, it should still point somewhere.
        total = ((0.2 + spliced) * pixels + spliced * (1 - f1)).mean() + 0.5 * photo
        return total, {"mask": mask}

    def examples(self, image: NDArray, mask: NDArray) -> tuple[Tensor, ...]:
        return self.describe(image)[None], quarter_cells(mask)

    @torch.no_grad()
    def predict_cells(self, cells: Tensor) -> tuple[Tensor, Tensor]:
        """Return one photo's two answers, each the mean over its mirror images."""
        mask, score = self(cells.to(self.device).expand(self.settings["flips"], -1, -1, -1))
        return mask.mean(0), score.mean()

    def predict(self, image: NDArray) -> dict[str, NDArray]:
        """Return the ``mask`` probability of every pixel, and the photo's ``score``.

        The score says whether, so the mask should say where *if* the photo is spliced. A map that
        is faint throughout doubts the photo and not the place, and is lifted.
        """
        mask, score = self.predict_cells(self.describe(image))
        mask += (PEAK - mask.max()).clamp(*self.settings["lift"])
        pixels = resize(mask.cpu().numpy(), *image.shape[:2])
        return {
            "mask": expit(pixels, out=pixels),
            "score": (score - self.offset).sigmoid().cpu().numpy(),
        }
