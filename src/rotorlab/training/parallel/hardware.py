"""What this machine offers."""

import os
import platform
from functools import cache
from importlib.metadata import distributions, version

import loky
import psutil
import torch

from rotorlab.config.validation import key_name
from rotorlab.errors import RotorlabError

# Read when CUDA starts. With the default of 8, streams queue behind each other.
os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "32")

MAX_STREAMS = 16
USABLE_SHARE = 0.8  # of free memory
LIBRARIES = ("torch", "numpy", "scipy", "scikit-learn", "numba", "pywavelets")


def pick_devices(choice: str = "auto") -> list[torch.device]:
    """Every GPU, or else the CPU once for each of its cores."""
    if choice != "cpu" and torch.cuda.is_available():
        return [torch.device("cuda", index) for index in range(torch.cuda.device_count())]
    if choice == "cuda":
        raise RotorlabError(
            f"{key_name('device')}: torch {torch.__version__} finds no CUDA device; "
            "use 'auto', or install a CUDA build of torch (see docs/training.md)"
        )
    return [torch.device("cpu")] * loky.cpu_count(only_physical_cores=True)


def how_many_fit(device: torch.device, n_bytes: int) -> int:
    """How many things of this size the device's free memory holds. At least one is worth a try."""
    if device.type == "cuda":
        torch.cuda.empty_cache()
        free = torch.cuda.mem_get_info(device)[0]
    else:
        free = psutil.virtual_memory().available
    return max(1, int(USABLE_SHARE * free) // n_bytes)


def has_bf16(device: torch.device) -> bool:
    """Whether bfloat16 is native. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@cache
def _software() -> str:
    versions = (f"{name} {version(name)}" for name in LIBRARIES if any(distributions(name=name)))
    return ", ".join([platform.system(), f"Python {platform.python_version()}", *versions])


def describe(device: torch.device) -> dict[str, str]:
    """What the run store records of the machine."""
    if device.type == "cuda":
        name = torch.cuda.get_device_name(device)
    else:
        name = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    return {
        "device": f"{device.type} ({name})",
        "precision": "bfloat16" if has_bf16(device) else "float32",
        "software": _software(),
    }
