import numpy as np
import pytest
import torch
import torch.nn.functional as F
from conftest import demo_model
from torch import nn

from benchmarks.plain import NAMES, PlainSGN
from splicelib import InputError, backbones
from splicelib.datasets import demo
from splicelib.experiments.settings import RATIOS
from splicelib.network import seeded
from splicelib.sgn import SGN, patch_labels, to_patches


def test_it_has_the_authors_parameter_count():
    assert sum(parameter.numel() for parameter in SGN().parameters()) == 1_518_854


def gradients(network, batch):
    loss, _ = network.loss(*batch)
    loss.backward()
    return loss.item(), {NAMES.get(name, name): p.grad for name, p in network.named_parameters()}


def test_loss_and_gradients_equal_plain_pytorchs(batch, float32):
    ours = demo_model().network.cpu().train()
    ours.settings["spliced_weight"] = 5
    (loss, found), (plain_loss, expected) = gradients(ours, batch), gradients(PlainSGN(ours), batch)
    assert loss == pytest.approx(plain_loss, rel=1e-5)
    for name, gradient in expected.items():
        assert (found[name] - gradient).norm() < 1e-3 * gradient.norm(), name


def test_gradients_at_this_cpus_precision_point_the_same_way(batch):
    ours = seeded(SGN, 0)
    found, expected = gradients(ours, batch)[1], gradients(PlainSGN(ours), batch)[1]
    for name, gradient in expected.items():
        assert F.cosine_similarity(found[name].flatten(), gradient.flatten(), 0, 1e-20) > 0.99, name


@pytest.mark.parametrize("ratio", RATIOS)
def test_the_global_feature_reaches_the_label_alone(batch, ratio):
    network = seeded(SGN, 0, ratio=ratio)
    (label, mask), (other_label, other_mask) = network(*batch[:2]), network(batch[0], batch[1] * 0)
    assert network.label.in_features == 256 * (1 + ratio) and torch.equal(mask, other_mask)
    assert torch.equal(label, other_label) == (ratio == 0)


def test_a_patch_needs_more_than_seven_eighths():
    masks = (torch.arange(4096) < torch.tensor([[3584], [3585]])).view(2, 64, 64)
    assert patch_labels(masks).tolist() == [False, True]


@pytest.mark.parametrize("shape", [(1, 1), (63, 65), (130, 200)])
def test_prediction_covers_every_pixel_in_its_place(shape, float32):
    image, network = demo.split().test[0].image[: shape[0], : shape[1]], demo_model().network.cpu()
    expected = PlainSGN(network).predict(image, backbones.global_feature(image).cpu())
    assert network.predict(image)["mask"] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("stack", "shape"), [("low", (19, 3, 64, 64)), ("mask", (5, 1, 128, 128))])
def test_folded_layers_are_the_ordinary_ones(stack, shape):
    folded = getattr(seeded(SGN, 0), stack).double()
    # Large flat areas make ties in the pooling, which must fall as PyTorch's do.
    maps = torch.randn(shape, generator=torch.Generator().manual_seed(0)).double()
    maps[..., :40] = 0
    answers = []
    for layers in (folded, nn.Sequential(*folded)):
        answer = layers(maps.requires_grad_())
        answers.append(
            [answer, *torch.autograd.grad(answer.sin().sum(), [maps, *layers.parameters()])]
        )
    assert all(map(torch.allclose, *answers, strict=True))


def test_bad_input_is_named(batch):
    patches, features, masks = batch
    for cause, call in {
        "patches must be a tensor of torch.uint8": lambda: SGN()(patches / 255, features),
        r"not torch.uint8 \(10, 3, 64, 64\)": lambda: SGN()(patches.permute(0, 3, 1, 2), features),
        "not a ndarray": lambda: SGN()(patches.numpy(), features),
        r"features must be .* \(10, 512\)": lambda: SGN()(patches, features[:3]),
        "the truth must be": lambda: SGN().loss(patches, features, masks * 255),
        "ratio must be": lambda: SGN(-1),
        "an image is uint8": lambda: SGN().predict(np.zeros((64, 64))),
        "the mask must be bool": lambda: SGN.examples(patches[0].numpy(), masks[0, 1:].numpy()),
        "a tensor of 2 or 3 axes": lambda: to_patches(patches),
    }.items():
        with pytest.raises(InputError, match=cause):
            call()
