"""The pretrained networks, from Hugging Face. Random weights are never a fallback."""

import hashlib
import os
from functools import cache
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import Tensor, nn

from splicelib import InputError
from splicelib.images import resize
from splicelib.runtime import devices

RESNET = "timm/resnet18.tv_in1k"  # torchvision's ImageNet weights
DINO = {size: f"timm/vit_{size}_patch14_dinov2.lvd142m" for size in ("small", "base")}
FILE = "model.safetensors"
SHA256 = {
    RESNET: "694f673df6520a3158624e8a89af086f59923ee4cd7436fe5bc3bc71d295ad81",
    DINO["small"]: "04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081",
    DINO["base"]: "55cbb5d887b336d430e649c277b85a1429e724871f9d02ac16203235886d8c7b",
}


def pretrained(repository: str) -> dict[str, Tensor]:
    """Return a model's tensors from ``SPLICELIB_BACKBONES``, else the cache, else the hub."""
    folder = Path(os.environ.get("SPLICELIB_BACKBONES", "~/.cache/splicelib")).expanduser()
    placed = folder / f"{repository.split('/')[1]}.safetensors"
    path = placed if placed.is_file() else try_to_load_from_cache(repository, FILE)
    try:
        path = path if isinstance(path, str | Path) else hf_hub_download(repository, FILE)
        with open(path, "rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except Exception as error:  # the hub's client raises many kinds, and they vary by version
        raise InputError(
            f"cannot load the pretrained {repository} ({type(error).__name__}). Download "
            f"https://huggingface.co/{repository}/resolve/main/{FILE} and save it as {placed}"
        ) from error
    if digest != SHA256[repository]:
        raise InputError(
            f"{path} is not the {repository} that our weights were trained with: its SHA-256 "
            f"should be {SHA256[repository]}. Save that file as {placed}"
        )
    return load_file(path)


def normalise(pixels: Tensor) -> Tensor:
    """Turn ``uint8`` (n, height, width, 3) into ImageNet's standardised (n, 3, height, width)."""
    statistics = zip(pixels.unbind(-1), (0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    channels = [(channel / 255 - mean) / spread for channel, mean, spread in statistics]
    return torch.stack(channels, -1).permute(0, 3, 1, 2)


def resnet18() -> nn.Module:
    """Return a fresh copy of ImageNet's ResNet18, ending at its 512 pooled features."""
    from torchvision.models import resnet18  # a second's import that most commands do not need

    with torch.device("meta"):
        network = resnet18()
    network.load_state_dict(pretrained(RESNET), assign=True)
    network.fc = nn.Identity()
    return network


@cache
def _frozen_resnet(device: torch.device) -> nn.Module:
    return resnet18().eval().to(device)


@torch.no_grad()
def global_feature(image: NDArray) -> Tensor:
    """Describe the whole photo, seen at 224×224, by 512 numbers (SGN paper, Section 3.1)."""
    small = torch.from_numpy(resize(image, 224, 224)).to(devices.default())
    with devices.full_precision(small.device):
        return _frozen_resnet(small.device)(normalise(small[None]))[0]
