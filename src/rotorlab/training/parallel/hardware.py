"""What this machine offers."""

import os
import platform
from functools import cache
from importlib.metadata import distributions, version

import loky
import psutil
import torch

from rotorlab.training.parallel import gpus

# Read when CUDA starts. With the default of 8, streams queue behind each other.
os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "32")

CPU = torch.device("cpu")
MAX_STREAMS = 16
USABLE_SHARE = 0.8  # of free memory
LIBRARIES = ("torch", "numpy", "scipy", "scikit-learn", "numba", "pywavelets")


def usable_device(choice: str = "auto") -> torch.device:
    """For training in this process: the first GPU that passes its check, or else the CPU."""
    return next((gpu.device for gpu in gpus.usable(choice)), CPU)


def n_cores() -> int:
    return loky.cpu_count(only_physical_cores=True)


def how_many_fit(device: torch.device, n_bytes: int) -> int:
    """How many things of this size the device's free memory holds. At least one is worth a try."""
    if device.type == "cuda":
        torch.cuda.empty_cache()
        free = torch.cuda.mem_get_info(device)[0]
    else:
        free = psutil.virtual_memory().available
    return max(1, int(USABLE_SHARE * free) // n_bytes)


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
    return {"device": f"{device.type} ({name})", "software": _software()}
