"""OrderNet, and the random machines that it learns from."""

import numpy as np
import pytest
import torch
from torch.nn import functional as F

from rotorlab.data.random_machines import CLASSES, machines
from rotorlab.dsp.orders import part_logits
from rotorlab.models.ordernet import OrderNet


def prepared(model, dataset):
    windows = np.stack([r.signal for r in dataset.recordings])
    rates = [np.array([*r.bearing.orders.values(), 1]) * r.shaft_hz for r in dataset.recordings]
    [values] = model.prepare(torch.tensor(windows), torch.tensor(np.stack(rates) / dataset.rate_hz))
    return values, torch.tensor([CLASSES.index(r.label) for r in dataset.recordings])


def test_each_machine_is_new_and_the_seed_decides_it():
    first, again, other = (machines("m", 8, seconds=0.2, seed=seed) for seed in (0, 0, 1))
    assert first.simulated and first.classes == CLASSES
    assert len({r.bearing for r in first.recordings + other.recordings}) == 16
    for a, b in zip(first.recordings, again.recordings, strict=True):
        assert a.signal.dtype == np.float32 and a.signal.shape == (1, 2400)
        np.testing.assert_array_equal(a.signal, b.signal)


def test_what_it_learns_holds_on_other_machines():
    torch.manual_seed(0)
    model = OrderNet(1, 4, 12_000)
    values, labels = prepared(model, machines("m", 280, seconds=1))
    optimiser = torch.optim.AdamW(model.parameters(), 3e-3)
    for chosen in torch.randint(200, (300, 32)):
        optimiser.zero_grad()
        F.cross_entropy(model(values[chosen]), labels[chosen]).backward()
        optimiser.step()
    assert (model(values[200:]).argmax(1) == labels[200:]).float().mean() > 0.7


@pytest.mark.parametrize("size", [0, 1])
@pytest.mark.parametrize("shaft_rate", [1 / 5000, 1 / 400, 1 / 20])
@pytest.mark.parametrize("shape", [(1, 4, 1024), (3, 2, 2048), (2, 2, 513)])
def test_short_noise_and_silence_give_the_same_finite_logits_without_torch(shape, shaft_rate, size):
    torch.manual_seed(0)
    model = OrderNet(*shape)
    rates = torch.tensor([[5.4, 3.6, 4.7, 0.4, 1]] * 2) * shaft_rate
    [values] = model.prepare(size * torch.randn(2, shape[0], shape[2]), rates)
    assert model(values).shape == (2, shape[1]) and model(values).isfinite().all()
    weights = {name: tensor.numpy() for name, tensor in model.layers.state_dict().items()}
    expected = model.part_logits(values).detach()
    np.testing.assert_allclose(part_logits(values.numpy(), weights), expected, atol=1e-4)
