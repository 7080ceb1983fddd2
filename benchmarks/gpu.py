"""Check the GPU, run the tests that need it, and time it, all within 10 minutes.

    python benchmarks/gpu.py

The times go to reports/benchmarks/gpu.csv, model by model. What does not fit in the time is named.
"""

import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from rotorlab.errors import RotorlabError
from rotorlab.training.parallel import gpus

ROOT = Path(__file__).parents[1]
TABLE = ROOT / "reports" / "benchmarks" / "gpu.csv"
TOTAL_S, TESTS_S = 590, 240
TESTS = ["-m", "pytest", "-q", "tests/test_training.py", "tests/test_models.py", "-k", "cuda"]
TIMING = ["benchmarks/training.py", "--device", "cuda", "--steps", "220", "--out", str(TABLE)]


def outcome_of(arguments: list[str], seconds: float) -> str:
    process = psutil.Popen([sys.executable, *arguments], cwd=ROOT)
    try:
        return "failed" if process.wait(max(0, seconds)) else "passed"
    except psutil.TimeoutExpired:
        for member in [*process.children(recursive=True), process]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        return "out of time"


def main() -> int:
    deadline = time.monotonic() + TOTAL_S
    gpu = gpus.usable("cuda")[0]
    outcomes = {f"the check of {gpu.name}": "passed" if gpu.graphs else "failed"}
    outcomes["the tests"] = outcome_of(TESTS, TESTS_S)
    for model in ("wdcnn", "didam"):
        seconds = deadline - time.monotonic()
        outcomes[f"timing {model}"] = outcome_of([*TIMING, "--models", model], seconds)
    if TABLE.is_file():
        print(TABLE.read_text(encoding="utf-8"))
    print(*(f"{name}: {outcome}" for name, outcome in outcomes.items()), sep="\n")
    return int(set(outcomes.values()) != {"passed"})


if __name__ == "__main__":
    try:
        sys.exit(main())
    except RotorlabError as error:
        sys.exit(f"error: {error}")
