from functools import cache

import pytest
import timm
import torch
from timm.models.vision_transformer import checkpoint_filter_fn

from splicelib import backbones, dinov2
from splicelib.dinov2 import DINOv2
from splicelib.images import resize
from splicelib.runtime import devices


def timms(size, side):
    with torch.device("meta"):
        network = timm.create_model(backbones.DINO[size].split("/")[1], img_size=side)
    weights = checkpoint_filter_fn(backbones.pretrained(backbones.DINO[size]), network)
    network.load_state_dict(weights, assign=True)
    return network.eval()


@pytest.fixture
def precision(request, monkeypatch):
    """Hold both networks' weights, and compute, in one type."""
    kind, pretrained, positions = request.param, backbones.pretrained, dinov2._positions
    monkeypatch.setattr(devices, "precision", lambda device: kind)
    monkeypatch.setattr(
        backbones, "pretrained", cache(lambda n: {k: t.to(kind) for k, t in pretrained(n).items()})
    )
    monkeypatch.setattr(dinov2, "_frozen", cache(dinov2._frozen.__wrapped__))
    # timm resamples the position embeddings in float32, whatever their type.
    monkeypatch.setattr(dinov2, "_positions", lambda learned, n: positions(learned.float(), n))
    torch.set_default_dtype(kind)
    yield
    torch.set_default_dtype(torch.float32)


# The base network magnifies float32's rounding to 0.01 or more, which would hide a small fault.
@pytest.mark.parametrize(
    ("size", "side", "precision", "error"),
    [("small", 84, torch.float32, 1e-3), ("base", 56, torch.float64, 1e-8)],
    indirect=["precision"],
)
@torch.no_grad()
def test_it_is_timms_network_with_each_adapter_added_to_its_matrix(
    size, side, precision, error, photo
):
    pixels = torch.from_numpy(resize(photo, side, side))[None]
    ours, theirs = DINOv2(size, rank=3), timms(size, side)
    for trained in (False, True):  # an adapter starts at zero
        for (down, up), block in zip(ours.adapters if trained else [], theirs.blocks):
            up.weight.copy_(
                torch.linspace(-1, 1, up.weight.numel()).view_as(up.weight).mul(99).sin()
            )
            up.weight /= 20
            block.attn.qkv.weight = torch.nn.Parameter(
                block.attn.qkv.weight + up.weight @ down.weight
            )
        expected = theirs.get_intermediate_layers(backbones.normalise(pixels), [5, 11])
        found = ours(pixels, [6, 12]).flatten(1, 2)
        assert torch.allclose(found, torch.stack(expected, 2), rtol=0, atol=error)
        assert torch.equal(found, DINOv2(size)(pixels, [6, 12]).flatten(1, 2)) != trained


def test_a_model_file_holds_the_adapters_alone():
    assert not DINOv2("base").state_dict()
    assert sum(t.numel() for t in DINOv2("base", 16).state_dict().values()) == 12 * 16 * 4 * 768
