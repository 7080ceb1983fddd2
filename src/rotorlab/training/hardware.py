"""What this machine offers."""

import os
import platform

import loky
import psutil
import torch

from rotorlab.errors import RotorlabError
from rotorlab.validation import key_name

# Read when CUDA starts. With the default of 8, streams queue behind each other.
os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "32")

MAX_STREAMS = 16
BYTES_PER_RUN = 2**30


def pick_device(choice: str = "auto") -> torch.device:
    if choice != "cpu" and torch.cuda.is_available():
        return torch.device("cuda", torch.cuda.current_device())
    if choice == "cuda":
        raise RotorlabError(
            f"{key_name('device')}: torch {torch.__version__} finds no CUDA device; "
            "use 'auto', or install a CUDA build of torch"
        )
    return torch.device("cpu")


def runs_at_once(device: torch.device) -> int:
    """One per stream on a GPU and one per core on a CPU, as far as free memory allows."""
    if device.type == "cuda":
        most, free = MAX_STREAMS, torch.cuda.mem_get_info(device)[0]
    else:
        most, free = loky.cpu_count(only_physical_cores=True), psutil.virtual_memory().available
    return max(1, min(most, free // BYTES_PER_RUN))


def has_bf16(device: torch.device) -> bool:
    """Whether bfloat16 is native. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def describe(device: torch.device) -> dict[str, str]:
    """What the run store records of the machine."""
    if device.type == "cuda":
        name = torch.cuda.get_device_name(device)
    else:
        name = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    return {
        "device": f"{device.type} ({name})",
        "precision": "bfloat16" if has_bf16(device) else "float32",
        "torch": str(torch.__version__),
        "python": platform.python_version(),
        "system": platform.system(),
    }
