"""The settings of a process that decide a run's numbers: precision, threads and random state."""

import os
import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch.nn.attention import SDPBackend, sdpa_kernel

from rotorlab.training.run import Run


def has_bf16(device: torch.device) -> bool:
    """Whether bfloat16 is native. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def uses_bf16(run: Run, device: torch.device) -> bool:
    return has_bf16(device) and run.recipe.arithmetic == "auto"


def random_state() -> tuple[Any, ...]:
    """That of the global generators on the host. A user's model may draw from any of them."""
    return torch.get_rng_state(), np.random.get_state(), random.getstate()  # noqa: NPY002


def set_random_state(state: tuple[Any, ...]) -> None:
    torch.set_rng_state(state[0])
    np.random.set_state(state[1])  # noqa: NPY002
    random.setstate(state[2])


def seed_host(seed: int) -> None:
    torch.default_generator.manual_seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    random.seed(seed)


@contextmanager
def repeatable(device: torch.device, seed: int = 0) -> Iterator[None]:
    """Inside, the same seed gives the same numbers. Afterwards, the process is as it was.

    One thread makes a result independent of the machine's other work, and small networks gain
    little from a second.
    """
    with ExitStack() as stack:
        stack.callback(set_random_state, random_state())
        seed_host(seed)
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        stack.enter_context(threadpool_limits(1))
        torch.set_num_threads(1)
        # Saturated softmaxes give denormal gradients, which many processors handle very slowly.
        stack.callback(torch.set_flush_denormal, sys.float_info.min / 2 == 0)
        torch.set_flush_denormal(True)
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        products: Any = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
        stack.callback(setattr, products, "fp32_precision", products.fp32_precision)
        products.fp32_precision = "ieee"
        stack.enter_context(torch.enable_grad())
        if device.type == "cuda":
            # cuBLAS repeats itself across streams only if each has a workspace of a fixed size.
            os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
            stack.enter_context(torch.backends.cudnn.flags(enabled=True, deterministic=True))
            stack.enter_context(sdpa_kernel(SDPBackend.MATH))  # the others are not repeatable
        if device.type == "cuda" or torch.cuda.is_initialized():  # a run seeds every GPU
            stack.callback(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all())
        yield
