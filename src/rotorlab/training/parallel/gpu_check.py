"""Try a GPU before trusting it. `hardware` runs this in a process of its own, which may crash.

python -m rotorlab.training.parallel.gpu_check INDEX
"""

import sys
from collections.abc import Collection, Iterator

import numpy as np
import torch

from rotorlab.data import simulator
from rotorlab.data.windows.splits import Windowing
from rotorlab.data.windows.task import Task
from rotorlab.training.parallel.streams import train_together
from rotorlab.training.run import Recipe, Run

TOLERANCE = 1e-3  # other random numbers change the losses by some per cent


def modes_that_work(device: torch.device) -> Iterator[str]:
    """Each mode as it passes. The first to fail raises.

    The model is a small RotorNet, which has dropout, an FFT and convolutions, on random crops.
    """
    dataset, windowing = simulator.bearings("check", (30.0,)), Windowing(512, 16, 2, 2)
    recipe = Recipe(1, 32, 5e-3, clip_norm=1.0, steps=40, anneal=True, muon=True, crops=True)
    model, options = "rotorlab.models.rotornet:RotorNet", {"templates": 0, "width": 8}
    runs = {
        str(seed): Run(
            Task(dataset, windowing, "augmented", (10, 20), seed), model, options, recipe, (None,)
        )
        for seed in (1, 2)
    }

    def losses(at_once: int, eager: Collection[str]) -> np.ndarray:
        found = {}
        for key, result in train_together(runs, device, at_once, lambda *_: None, eager):
            if isinstance(result, Exception):
                raise result
            if not eager and result.facts["mode"] != "cuda graph":
                raise RuntimeError("a step made the host wait for the GPU")
            found[key] = result.arrays["history/loss"]
        return np.stack([found[key] for key in runs])

    alone = losses(1, runs)
    if not (alone[:, -1] < 0.9 * alone[:, 0]).all():
        raise RuntimeError("a small model did not learn")
    if not np.allclose(losses(2, runs), alone, TOLERANCE):
        raise RuntimeError("the same seed gave different numbers")
    yield "cuda eager"
    if not np.allclose(losses(2, ()), alone, TOLERANCE):
        raise RuntimeError("they gave other numbers than eager steps")
    yield "cuda graph"


if __name__ == "__main__":
    try:
        torch.cuda.set_device(gpu := torch.device("cuda", int(sys.argv[1])))
        print("name:", torch.cuda.get_device_name(gpu), flush=True)
        for mode in modes_that_work(gpu):
            print("mode:", mode, flush=True)
    except Exception as error:
        print("reason:", str(error).strip() or type(error).__name__, flush=True)
