import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from torch.nn import functional as F

from rotorlab.models import convolution, templates
from rotorlab.models.attention import EncoderLayer
from rotorlab.models.convolution import as_map
from rotorlab.models.layers import Conv, MaxPool, Norm
from rotorlab.models.mcvsattn import Chirplets

TOLERANCE = {torch.float32: 1e-3, torch.bfloat16: 1e-2}
DTYPES = st.sampled_from(list(TOLERANCE))


@given(
    n_in=st.sampled_from([1, 2, 3, 5, 32]),
    taps=st.sampled_from([1, 3, 5, 16, 63, 64]),
    stride=st.sampled_from([1, 2, 8]),
    dilation=st.sampled_from([1, 1, 2]),
    first=st.booleans(),
)
@example(n_in=32, taps=5, stride=1, dilation=2, first=False)
@example(n_in=3, taps=16, stride=2, dilation=1, first=True)
def test_conv_is_conv1d_with_its_gradients(n_in, taps, stride, dilation, first):
    torch.manual_seed(0)
    conv = Conv(n_in, 4, taps, stride, dilation=dilation, bias=first)
    x = torch.randn(2, n_in, 200, requires_grad=not first)
    ours = conv(as_map(x)).squeeze(2)
    plain = F.conv1d(x, conv.weight.squeeze(2), conv.bias, stride, conv.padding[1], dilation)
    torch.testing.assert_close(ours, plain, atol=1e-5, rtol=1e-4)
    upstream = torch.randn_like(plain)
    wanted = (conv.bias if first else x, conv.weight)
    gradients = [torch.autograd.grad(y, wanted, upstream) for y in (ours, plain)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


@given(
    width=st.sampled_from([1, 4, 7, 16, 24, 48, 100]),
    length=st.integers(4, 70),
    pool=st.sampled_from([1, 2]),
    relu=st.booleans(),
    silent=st.booleans(),
    dtype=DTYPES,
)
@example(width=4, length=32, pool=1, relu=True, silent=False, dtype=torch.bfloat16)
@example(width=24, length=15, pool=4, relu=True, silent=False, dtype=torch.bfloat16)
def test_norm_is_torchs_three_layers_with_their_gradients(width, length, pool, relu, silent, dtype):
    torch.manual_seed(0)
    ours, stock = Norm(width, pool, relu=relu), torch.nn.BatchNorm2d(width)
    with torch.no_grad():
        stock.weight.copy_(ours.weight.normal_())
        stock.bias.copy_(ours.bias.normal_())

    def reference(x):
        y = F.max_pool2d(stock(x.float()), (1, pool))
        return (y.relu() if relu else y).to(dtype)

    x = as_map((not silent) * (3 + torch.randn(5, width, length, dtype=dtype))).requires_grad_()
    y, expected = ours(x), reference(x)
    if width >= 16 or (pool == 1 and length % 16 == 0):
        assert "NormalisedPool" in y.grad_fn.name()
    elif "NormalisedPool" not in y.grad_fn.name():
        return  # too narrow for a vector, so it is torch's own
    upstream = torch.randn_like(expected)
    results = [
        (
            out,
            *torch.autograd.grad(out, (x, n.weight, n.bias), upstream),
            n.running_var,
            n.running_mean,
        )
        for out, n in ((y, ours), (expected, stock))
    ]
    torch.testing.assert_close(*results, atol=1e-3, rtol=TOLERANCE[dtype])
    assert y.is_contiguous(memory_format=torch.channels_last)
    y.relu_()  # as a user's model may
    ours.eval(), stock.eval()
    with torch.no_grad():
        torch.testing.assert_close(ours(x), reference(x), atol=1e-3, rtol=TOLERANCE[dtype])


def test_bfloat16_is_rounded_as_torch_rounds_it():
    x, norm = as_map(torch.randn(64, 16, 64).bfloat16()), Norm(16, relu=False).eval()
    norm.eps = 0.0
    with torch.no_grad():
        norm.weight.fill_(1.5)  # which gives many ties
        assert torch.equal(norm(x), x * 1.5)


def test_norm_keeps_a_small_variance_beside_a_large_mean():
    x = as_map(1000 + torch.randn(8, 16, 512))
    assert Norm(16, relu=False)(x).std().item() == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("dtype", TOLERANCE, ids=str)
def test_norm_lets_a_divergence_show(dtype):
    x = torch.randn(4, 16, 1, 8, dtype=dtype)
    x[0, 0, 0, 3] = torch.inf
    assert Norm(16, 2)(x)[:, 0].isnan().all()


def test_norm_refuses_a_map_of_another_width():
    with pytest.raises(RuntimeError):
        Norm(16)(torch.randn(4, 32, 1, 8))


@given(width=st.sampled_from([16, 30, 50]), length=st.integers(2, 9), dtype=DTYPES)
def test_max_pool_is_torchs_even_in_its_ties(width, length, dtype):
    x = as_map(torch.randn(3, width, length, dtype=dtype).round()).requires_grad_()
    ours, stock = MaxPool()(x), F.max_pool2d(x, (1, 2))
    assert "ScaledPool" in ours.grad_fn.name()
    upstream = torch.randn_like(stock)
    results = [(y, *torch.autograd.grad(y, x, upstream)) for y in (ours, stock)]
    torch.testing.assert_close(*results, atol=0, rtol=0)


@pytest.mark.parametrize(("bf16", "tolerance"), [(False, 1e-4), (True, 3e-2)])
@pytest.mark.parametrize(
    ("build", "shape"),
    [
        (lambda: Chirplets(32), (2, 3, 1, 100)),
        (lambda: Chirplets(21), (3, 1, 1, 100)),
        (lambda: EncoderLayer(16), (3, 5, 16)),
    ],
)
def test_a_fast_path_agrees_with_torchs_own(build, shape, bf16, tolerance, monkeypatch):
    torch.manual_seed(0)
    layer, x = build(), torch.randn(shape)
    with torch.autocast("cpu", enabled=bf16):
        ours = layer(x).float()
    monkeypatch.setattr(convolution, "has_fast_path", lambda _: False)
    stock = layer(x)
    upstream = torch.randn_like(stock)
    results = [(y, *torch.autograd.grad(y, [*layer.parameters()], upstream)) for y in (ours, stock)]
    for found, expected in zip(*results, strict=True):
        assert (found - expected).norm() <= 3 * tolerance * expected.norm()


@given(st.integers(1, 3), st.sampled_from([2, 8, 256, 2048]), st.sampled_from([1, 17, 70]))
def test_templates_match_as_they_do_by_torchs_fft(n_channels, length, count):
    torch.manual_seed(0)
    bank, windows = (
        templates.Templates(n_channels, 2, length, count),
        torch.randn(3, n_channels, length),
    )
    bank.shapes.normal_()
    one_by_one = torch.cat([bank(window[None]) for window in windows])  # which torch computes
    torch.testing.assert_close(bank(windows), one_by_one, atol=1e-4, rtol=1e-4)
