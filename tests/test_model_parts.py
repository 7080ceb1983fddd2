"""Parts of MSDCAN, MC-VSAttn and the baselines, against values worked out by hand."""

from math import cos, exp, log, pi, sin, sqrt

import numpy as np
import pytest
import torch
from support import build

from rotorlab.dsp.features import DOMAINS, domain_features
from rotorlab.dsp.vmd import vmd
from rotorlab.models.baselines.shrinkage import SoftThreshold
from rotorlab.models.convolution import as_map
from rotorlab.models.mcvsattn import MAX_ALPHA, ChannelGate, Chirplets, JointAttention

TIME = np.arange(1024)


def features_by_domain(signal):
    features = domain_features(signal[None, None])[0]
    return dict(zip(DOMAINS, np.split(features, np.cumsum([*DOMAINS.values()])[:-1]), strict=True))


def test_features_of_a_tone():
    found = features_by_domain(sqrt(2) * np.sin(2 * pi * 113 / 1024 * TIME))
    assert {name: len(values) for name, values in found.items()} == DOMAINS
    assert found["time"][:3] == pytest.approx([0, log(1.5), sqrt(2)], abs=1e-4)
    assert found["frequency"][0] == pytest.approx(113 / 512)  # the centroid
    assert found["frequency"][7:].argmax() == found["wavelet"][:16].argmax() == 113 // 32
    assert np.exp(found["wavelet"][:16]).sum() == pytest.approx(1)


def test_cyclic_features_find_the_modulation():
    signal = (1 + 0.5 * np.cos(2 * pi * 12 / 1024 * TIME)) * np.sin(2 * pi * 300 / 1024 * TIME)
    cyclic = features_by_domain(signal)["cyclic"]
    assert (cyclic[0], cyclic[6]) == pytest.approx((0.5 / sqrt(2), 12 / 128))


@pytest.mark.parametrize("name", ["msdcan", "svm"])
def test_the_scaler_is_fitted_once_on_what_it_is_given(name):
    model = build(name, 1, 2, 1024)
    inputs = model.prepare(torch.randn(8, 1, 1024))
    model.calibrate(inputs, torch.arange(8) % 2)
    model(*model.prepare(torch.rand(8, 1, 1024)))
    scaler = model.domains.scaler if name == "msdcan" else model.scaler
    torch.testing.assert_close(scaler.mean, inputs[-1].mean(0))


def test_msdcans_shapes_are_those_of_its_equations():
    model = build("msdcan", 1, 10, 1024)
    first = model.encoder[0][0]
    assert (first.kernel_size[1], first.stride[1], first.padding[1]) == (64, 8, 28)
    layers = [model.project_deep[0], model.project_domains[0], model.fusion[0], *model.hidden[::3]]
    shapes = [tuple(layer.weight.shape) for layer in layers]
    assert shapes == [(256, 128), (256, 64), (256, 512), (256, 256), (128, 256)]


def test_a_chirplet_follows_equation_3():
    layer = Chirplets(1)
    layer.f0.data[:], layer.log_sigma.data[:] = 0.1, log(8)
    layer.chirp.data[:] = np.arctanh(0.002 / MAX_ALPHA)
    # At t = 5, the phase is 2 pi (0.002 / 2 x 25 + 0.1 x 5).
    phase, window = 2 * pi * 0.525, exp(-25 / 128)
    expected = [window * cos(phase), window * sin(phase)]
    assert layer.kernels()[:, 0, 31 + 5].tolist() == pytest.approx(expected, abs=1e-5)


def test_each_axis_excites_the_chirplet_at_its_own_frequency():
    layer, chosen = Chirplets(8), [6, 1, 4]
    axes = torch.sin(2 * pi * layer.f0.detach()[chosen, None] * torch.arange(1024))
    output = layer(as_map(axes[None]))[0, :, 0, 20:-20].unflatten(0, (3, 8))
    assert output.mean(-1).argmax(1).tolist() == chosen
    assert output[0, 6].std() < 0.01 * output[0, 6].mean()  # a magnitude, free of phase


def test_channel_mixing_follows_equation_2():
    gate, x = ChannelGate(8), torch.tensor([[[1.0, 2.0]]])
    assert torch.equal(gate.mix(x), x)
    gate.strength.data.fill_(0.5)
    # The channels' similarities are (1, 2) and (2, 4).
    mixed = [(exp(1) + 2 * exp(2)) / (exp(1) + exp(2)), (exp(2) + 2 * exp(4)) / (exp(2) + exp(4))]
    assert gate.mix(x).flatten().tolist() == pytest.approx([1 + mixed[0] / 2, 2 + mixed[1] / 2])


def test_joint_attention_follows_equations_5_to_7():
    joint = JointAttention(8, channel=False, spatial=False)
    assert joint(1, 2) == 3
    joint.channel_gate, joint.spatial_gate = (lambda x: x + 1), (lambda x: 10 * x)
    # H' = 2 c(3) = 8 and L' = 1 s(3) = 30, so F = 8 s(1 + 8) + 30 c(30 + 2).
    assert joint(1, 2) == 8 * 90 + 30 * 33


def test_the_soft_threshold_is_a_share_of_the_mean_magnitude():
    layer = SoftThreshold(1).eval()
    for parameter in layer.share[3].parameters():
        parameter.data.zero_()  # a share of sigmoid(0) = 1/2, of a mean magnitude of 2
    output = layer(torch.tensor([-4.0, -0.5, 0.5, 3.0]).view(1, 1, 1, 4))
    assert output.flatten().tolist() == [-3, 0, 0, 2]


def test_vmd_separates_tones():
    tones = torch.stack([torch.sin(2 * pi * k * torch.arange(1024) / 1024) for k in (40, 330)])
    torch.testing.assert_close(vmd(tones.sum(0), n_modes=2), tones, atol=0.02, rtol=0)
