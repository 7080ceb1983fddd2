"""OrderNet's balanced accuracy per window on five real machines, from simulation alone.

    python benchmarks/ordernet.py

It writes reports/benchmarks/ordernet_simulation_only.csv.
"""

from collections.abc import Iterable, Iterator

import command
import numpy as np
import torch
from diagnosis import real_machines
from torch import Tensor
from torch.nn import functional as F

from rotorlab.config.settings import Settings
from rotorlab.data.random_machines import CLASSES, machines
from rotorlab.data.recordings import Recording
from rotorlab.models.ordernet import OrderNet

TURNS, SEEDS, STEPS = 30, 3, 1500


def windows(recordings: Iterable[Recording], rate_hz: float) -> tuple[Tensor, Tensor]:
    """The readings and labels of windows of 30 turns, which do not overlap."""
    reader, values, labels = OrderNet(1, len(CLASSES), 0), [], []
    for r in recordings:
        length = min(round(TURNS / r.shaft_hz * rate_hz), r.signal.shape[1])
        cut = torch.tensor(r.signal).unfold(1, length, length).transpose(0, 1)
        rates = torch.tensor([*r.bearing.orders.values(), 1]) * r.shaft_hz / rate_hz
        values += reader.prepare(cut, rates.expand(len(cut), -1))
        labels += [CLASSES.index(r.label.split()[0])] * len(cut)
    return torch.cat(values), torch.tensor(labels)


def trained(seed: int) -> OrderNet:
    simulated = machines("simulated", seed=seed)
    values, labels = windows(simulated.recordings, simulated.rate_hz)
    torch.manual_seed(seed)
    model = OrderNet(1, len(CLASSES), 0)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=STEPS)
    for chosen in torch.randint(len(labels), (STEPS, 64)):
        optimiser.zero_grad()
        F.cross_entropy(model(values[chosen]), labels[chosen]).backward()
        optimiser.step()
        schedule.step()
    return model


def simulation_only(settings: Settings) -> Iterator[dict]:
    """The mean recall over the classes that each machine has. Any of the four may be predicted."""
    tests = {
        name: windows(recordings, rate_hz)
        for name, rate_hz, recordings in real_machines(settings.download_folder)
    }
    for seed in range(SEEDS):
        model, scores = trained(seed), {}
        for name, (values, labels) in tests.items():
            right = (model(values).argmax(1) == labels).float()
            scores[name] = 100 * np.mean([right[labels == k].mean() for k in labels.unique()])
        scores["mean"] = np.mean(list(scores.values()))
        yield {"seed": seed} | {name: round(float(score), 1) for name, score in scores.items()}


if __name__ == "__main__":
    command.run(__doc__, "ordernet_", simulation_only)
