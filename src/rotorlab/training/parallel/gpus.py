"""Which GPUs can be trusted, and what to install if none can. CUDA never starts in this process."""

import hashlib
import os
import platform
import re
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import torch

from rotorlab.errors import RotorlabError

CHECK = [sys.executable, "-m", "rotorlab.training.parallel.gpu_check"]
CHECK_TIMEOUT_S = 180
NVIDIA_SMI = ["nvidia-smi", "--query-gpu=name,compute_cap,driver_version", "--format=csv,noheader"]
PASSING_TROUBLE = re.compile("memory$|out of memory|ALLOC_FAILED|busy|did not end", re.MULTILINE)


@dataclass(frozen=True)
class Gpu:
    device: torch.device
    name: str
    graphs: bool  # otherwise its steps are eager


@cache
def usable(choice: str) -> tuple[Gpu, ...]:
    """The GPUs that pass the check. Each fallback gets one line, once in a process.

    Only `auto` falls back to the CPU.
    """
    if choice == "cpu":
        return ()
    found, reasons = [], []
    for index in range(torch.cuda.device_count()):
        verdict = _verdict(index)
        name, mode = verdict.get("name", f"GPU {index}"), verdict.get("mode")
        if mode is None:
            reasons.append(f"{name} failed its check ({verdict['reason']})")
            continue
        if mode != "cuda graph" and choice != "cuda_eager":
            _say(f"{name} trains without CUDA graphs, which failed its check ({verdict['reason']})")
        graphs = mode == "cuda graph" and choice != "cuda_eager"
        found.append(Gpu(torch.device("cuda", index), name, graphs))
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if not found and not reasons and not hidden and _installed():
        reasons.append(f"torch {torch.__version__} cannot use the {_installed()[0][0]}")
    reason = "; ".join(dict.fromkeys(reasons)) + (_advice() if reasons else "")
    if not found and choice != "auto":
        reason = reason or f"torch {torch.__version__} finds no CUDA device; use 'auto' or 'cpu'"
        raise RotorlabError(f"device: {reason}")
    if reason:
        _say(f"Training on {'the other GPUs' if found else 'the CPU'}: {reason}")
    return tuple(found)


def _say(line: str) -> None:
    print(line, file=sys.stderr)


@cache
def _installed() -> list[tuple[str, float, int]]:
    """Each NVIDIA GPU's name, compute capability and driver, whether or not torch can use it."""
    try:
        listing = subprocess.run(NVIDIA_SMI, capture_output=True, text=True, timeout=30).stdout
    except (OSError, subprocess.TimeoutExpired):
        return []
    rows = re.findall(r"^(.+), (\d+\.\d+), (\d+)", listing, re.MULTILINE)
    return [(name, float(capability), int(driver)) for name, capability, driver in rows]


def _advice() -> str:
    """The end of a message: what to install, if another build of torch or a driver would help."""
    if not _installed():
        return ""
    _, capability, driver = min(_installed(), key=lambda gpu: gpu[1])
    if capability < 5:
        return "; it is too old for any build of torch that rotorlab supports"
    if driver < (580 if capability >= 10 else 525):
        return "; update the NVIDIA driver to version 580"
    cuda = "12.6" if capability < 7.5 or driver < 580 else "13.0"
    if cuda == torch.version.cuda:
        return ""
    build, release = "cu" + cuda.replace(".", ""), torch.__version__.partition("+")[0]
    index = f"https://download.pytorch.org/whl/{build}"
    return f"; to use it, run: pip install torch=={release}+{build} --index-url {index}"


def _verdict(index: int) -> dict[str, str]:
    """The GPU's `name`, the best `mode` that works, and the `reason` why the next does not."""
    import pooch  # here, because a machine without a GPU need not wait for it

    gpus = _installed() or platform.node()
    identity = gpus, os.environ.get("CUDA_VISIBLE_DEVICES"), index, torch.__version__
    home = Path(os.environ.get("ROTORLAB_HOME") or pooch.os_cache("rotorlab"))
    path = home / "gpu_checks" / f"{hashlib.sha256(repr(identity).encode()).hexdigest()[:20]}.txt"
    with suppress(OSError, ValueError):
        if "reason" in (verdict := _parse(path.read_text(encoding="utf-8"))):
            return verdict
    _say(f"Checking GPU {index}, once for this version of torch")
    try:
        done = subprocess.run([*CHECK, str(index)], capture_output=True, timeout=CHECK_TIMEOUT_S)
        output, ending = done.stdout, f"its process ended with code {done.returncode}"
    except subprocess.TimeoutExpired as error:
        output, ending = error.stdout or b"", f"it did not end within {CHECK_TIMEOUT_S} s"
    report = f"reason: {ending}\n{output.decode(errors='replace')}"
    if not PASSING_TROUBLE.search(report):
        with suppress(OSError):  # without a cache, the check only takes time again
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(report, encoding="utf-8")
    return _parse(report)


def _parse(report: str) -> dict[str, str]:
    """The last line of each kind counts."""
    return dict(re.findall(r"^(name|mode|reason): ([^\r\n]*)", report, re.MULTILINE))
