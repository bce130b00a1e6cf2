import os

import numpy as np
import pytest
import torch

from splicelib import backbones, crf, locate, training
from splicelib.baselines.mfcn import MFCN
from splicelib.datasets import demo
from splicelib.fused import Fused, stages
from splicelib.network import seeded
from splicelib.runtime import devices
from splicelib.sgn import SGN

pytestmark = pytest.mark.skipif(
    not torch.cuda.is_available() and not os.environ.get("SPLICELIB_REQUIRE_CUDA"),
    reason="there is no CUDA device",
)


@pytest.mark.filterwarnings("error:.*capturable")
@pytest.mark.parametrize("kind", [SGN, MFCN])
def test_replayed_steps_train_as_ordinary_ones(kind, monkeypatch):
    monkeypatch.setattr(kind, "batch_size", 2)
    examples = [rows[:13] for rows in training.collect(kind(), demo.split().train[:13])]

    def losses():
        network = seeded(kind, 0)
        history, _ = training.fit(network, examples, examples, 4, progress=False)
        assert network.device.type == "cuda"
        return [epoch["loss"] for epoch in history]

    replayed = losses()
    monkeypatch.setattr(training.loop, "Replayed", lambda step, optimiser: step)
    assert replayed == pytest.approx(losses(), rel=0.05)


def test_a_stage_of_the_fused_model_trains_as_on_the_cpu():
    def losses():
        network, kinds = (
            seeded(Fused, 0, rank=2, side=112),
            [(1, lambda rng: demo.split().train[0].read())],
        )
        log = stages.train(network, kinds, 12, 1e-4, 0, None, progress=False)[0]
        return network.device.type, pytest.approx([log["loss"], log["boundary"]], rel=0.02)

    device, on_gpu = losses()
    with devices.reference():
        assert device == "cuda" and losses()[1].expected == on_gpu


def test_the_crf_and_the_fused_model_answer_as_on_the_cpu(monkeypatch):
    image, truth = demo.split().test[1].read()
    assert devices.default().type == "cuda" and (locate(image).mask == truth).mean() > 0.9
    probability = 0.3 + 0.4 * np.roll(truth, 9, 1)
    on_gpu = crf.refine(image, probability)
    assert np.array_equal(on_gpu, crf.refine(image, probability))
    feature = backbones.global_feature(image).cpu()
    monkeypatch.setattr(devices, "default", lambda: torch.device("cpu"))
    assert ((on_gpu > 0.5) == (crf.refine(image, probability) > 0.5)).mean() > 0.999
    assert torch.allclose(feature, backbones.global_feature(image), atol=1e-4)
