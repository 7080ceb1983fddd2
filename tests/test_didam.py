"""Each part of DIDAM and NALF, against values worked out by hand."""

from math import cos, e, exp, log, pi, sqrt

import pytest
import torch
from torch.nn import functional as F

from rotorlab.models.didam import ChannelAttention, Didam, SpatialAttention, noise_aware_loss


def set_linear(layer, weight):
    layer.weight.data = torch.tensor(weight)
    layer.bias.data.zero_()


def test_channel_attention_squeezes_mean_plus_deviation():
    attention = ChannelAttention(2, reduction=2)
    set_linear(attention.excite[0], [[1.0, -0.25]])
    set_linear(attention.excite[2], [[1.0], [-2.0]])
    # Channel 0 is (1, 3): mean 2 + deviation 1 = 3. Channel 1 is (0, 8): 4 + 4 = 8.
    # The hidden unit is 3 - 8 / 4 = 1, so the weights are sigmoid(1) and sigmoid(-2).
    first, second = 1 / (1 + exp(-1)), 1 / (1 + exp(2))
    output = attention(torch.tensor([[[1.0, 0.0], [3.0, 8.0]]]))
    assert output.flatten().tolist() == pytest.approx([first, 0, 3 * first, 8 * second])


def test_spatial_attention_mixes_positions_and_adds_its_input():
    attention = SpatialAttention(1)
    for layer, weight in ((attention.q, 1.0), (attention.g, 0.5), (attention.k, 3.0)):
        set_linear(layer, [[weight]])
    # x = (0, 2), so Q = (0, 2), G = (0, 1) and K = (0, 6). Q G^T has the rows (0, 0) and (0, 2).
    output = attention(torch.tensor([[[0.0], [2.0]]]))
    assert output.flatten().tolist() == pytest.approx([0 + 6 / 2, 2 + 6 * e**2 / (1 + e**2)])


@pytest.mark.parametrize(
    ("progress", "threshold", "weights"),
    [(0.0, 0.25, (0.25, 0.25, 0.75)), (0.5, 0.625, (0.25, 0.75, 0.75)), (1.0, 1.0, (0.75,) * 3)],
)
def test_nalf_weights_windows_by_a_rising_threshold(progress, threshold, weights):
    true_class = (0.7, 0.4, 0.1)
    logits = torch.tensor([[p, *[(1 - p) / 3] * 3] for p in true_class]).log().requires_grad_()
    values = noise_aware_loss(logits, torch.zeros(3).long(), torch.tensor(progress), 0.25, 0.75)
    expected = sum(-w * log(p) for w, p in zip(weights, true_class, strict=True)) / 3
    assert values["loss"].item() == pytest.approx(expected)
    assert values["threshold"].item() == threshold
    assert values["hard_share"].item() == pytest.approx(weights.count(0.75) / 3)
    values["loss"].backward()
    gradients = [w * (p - 1) / 3 for w, p in zip(weights, true_class, strict=True)]
    assert logits.grad[:, 0].tolist() == pytest.approx(gradients)


def test_the_frequency_branch_gets_the_standardised_magnitude():
    window = torch.tensor([[[cos(2 * pi * 10 * n / 1024 + 1) for n in range(1024)]]])
    _, spectrum = Didam(1, 2, 1024).prepare(window)
    # One line among 512 bins, at zero mean and unit variance, stands sqrt(511) high.
    expected = torch.full((512,), -1 / sqrt(511))
    expected[9] = sqrt(511)
    assert torch.allclose(spectrum[0, 0], expected, atol=1e-4)


def test_both_branches_have_five_blocks_and_reach_the_output():
    model = Didam(1, 4, 1024).eval()
    assert len(model.time_branch) == len(model.frequency_branch) == 5
    inputs = [x.clone().requires_grad_() for x in model.prepare(torch.randn(2, 1, 1024))]
    model(*inputs).sum().backward()
    assert all(x.grad.abs().sum() > 0 for x in inputs)


def test_without_nalf_the_loss_is_cross_entropy():
    logits, labels, progress = torch.randn(8, 4), torch.arange(8) % 4, torch.tensor(1.0)
    plain = F.cross_entropy(logits, labels)
    assert Didam(1, 4, 1024, nalf=False).objective(logits, labels, progress)["loss"] == plain
    weighted = Didam(1, 4, 1024, high_weight=2).objective(logits, labels, progress)["loss"]
    assert weighted.item() == pytest.approx(2 * plain.item())
