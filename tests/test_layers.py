import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from rotorlab.models.layers import Conv, as_map, conv_block


@given(
    n_in=st.integers(1, 5),
    taps=st.sampled_from([1, 3, 16, 63, 64]),
    stride=st.sampled_from([1, 2, 8]),
    dilation=st.sampled_from([1, 1, 2]),
)
def test_conv_is_conv1d_with_its_gradients(n_in, taps, stride, dilation):
    torch.manual_seed(0)
    conv = Conv(n_in, 4, taps, stride, dilation=dilation, bias=True)
    x = torch.randn(2, n_in, 200, requires_grad=True)
    ours = conv(as_map(x)).squeeze(2)
    plain = F.conv1d(x, conv.weight.squeeze(2), conv.bias, stride, conv.padding[1], dilation)
    torch.testing.assert_close(ours, plain, atol=1e-5, rtol=1e-4)
    upstream = torch.randn_like(plain)
    gradients = [torch.autograd.grad(y, (x, conv.weight), upstream) for y in (ours, plain)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_pooling_before_the_relu_changes_nothing():
    block, x = conv_block(1, 8, 64, stride=16), as_map(torch.randn(4, 1, 1024))
    conv, norm, pool, _ = block
    assert torch.equal(block(x), pool(norm(conv(x)).relu()))
    assert block(x).is_contiguous(memory_format=torch.channels_last)
