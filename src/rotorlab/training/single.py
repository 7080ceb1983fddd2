"""Train one run in this process, for a caller who wants the model itself."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from rotorlab.models.adapters import Estimator, PlainModule
from rotorlab.models.network import Network
from rotorlab.training import arithmetic
from rotorlab.training.loop import Trainer
from rotorlab.training.parallel import hardware
from rotorlab.training.run import Run


def train_here(run: Run, choice: str = "auto") -> Network:
    """The trained network, on the CPU and ready to predict."""
    device = hardware.usable_device(choice)
    with arithmetic.repeatable(device, run.task.seed):
        trainer = Trainer(run, device, arithmetic.uses_bf16(run, device))
        steps = trainer.fit() if trainer.model.takes_steps else ()
        for _ in tqdm(steps, "training", run.n_steps, leave=False, disable=None, delay=2):
            pass
    return trainer.model.cpu().eval()


def trained_model(run: Run, weights: Mapping[str, np.ndarray]) -> Any:
    with torch.random.fork_rng(devices=[]):
        network = run.build()
    if not (weights and network.takes_steps):
        return as_given(train_here(run))
    network.load_state_dict({name: torch.as_tensor(array) for name, array in weights.items()})
    return as_given(network.eval())


def as_given(network: Network) -> Any:
    """The user's own module or estimator, without its adapter."""
    if isinstance(network, PlainModule):
        return network.module
    return network.estimator if isinstance(network, Estimator) else network
