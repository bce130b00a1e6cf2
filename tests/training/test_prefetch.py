import os

import pytest
import torch

from splicelib.training import prefetch


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("first", [0, 3])
def test_batches_come_in_order_from_other_processes_and_leave_the_seed_alone(first):
    before = torch.get_rng_state()
    prepared = prefetch.ahead(lambda step: [torch.tensor(step), os.getpid()], 6)
    steps, makers = zip(*map(prepared, range(first, 6)))
    assert [int(step) for step in steps] == list(range(first, 6))
    assert os.getpid() not in makers and torch.equal(torch.get_rng_state(), before)
