import torch
from hypothesis import example, given
from hypothesis import strategies as st
from torch.nn import functional as F

from rotorlab.models.convolution import as_map
from rotorlab.models.layers import Conv, Norm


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
    width=st.sampled_from([1, 4, 7, 16, 48, 100]),
    length=st.integers(4, 70),
    pool=st.sampled_from([1, 2, 4]),
    relu=st.booleans(),
    silent=st.booleans(),
)
def test_norm_is_torchs_three_layers_with_their_gradients(width, length, pool, relu, silent):
    torch.manual_seed(0)
    ours, stock = Norm(width, pool, relu=relu), torch.nn.BatchNorm2d(width)
    with torch.no_grad():
        stock.weight.copy_(ours.weight.normal_())
        stock.bias.copy_(ours.bias.normal_())
    x = as_map((not silent) * (3 + torch.randn(5, width, length))).requires_grad_()
    y, expected = ours(x), F.max_pool2d(stock(x), (1, pool))
    expected = expected.relu() if relu else expected
    assert "NormalisedPool" in y.grad_fn.name()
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
    torch.testing.assert_close(*results, atol=1e-3, rtol=1e-3)
    assert y.is_contiguous(memory_format=torch.channels_last)


def test_norm_lets_a_divergence_show():
    x = torch.randn(4, 16, 1, 8)
    x[0, 0, 0, 0] = torch.inf
    assert Norm(16, 2)(x)[:, 0].isnan().all()
