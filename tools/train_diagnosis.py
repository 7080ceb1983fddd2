"""Train the OrderNets that `rotorlab diagnose` ships with, on simulated machines alone.

    python tools/train_diagnosis.py

It takes about thirteen minutes on one core, and rewrites src/rotorlab/diagnose/weights.npz.
"""

from dataclasses import replace

import numpy as np
import torch
from scipy import fft
from torch.nn import functional as F

from rotorlab.data.random_machines import CLASSES, Machine
from rotorlab.diagnose.evidence import WEIGHTS
from rotorlab.diagnose.physics import FEWEST_TURNS, TURNS_A_BLOCK
from rotorlab.dsp.demodulation import envelope_spectra
from rotorlab.dsp.orders import PARTS, readings
from rotorlab.models.ordernet import OrderNet

N_MACHINES, N_IDEAL, N_NETWORKS, STEPS = 12_000, 1600, 3, 6000
WRONG_SPEED = 0.2  # the weight of a reading at a wrong speed


def examples(index):
    """One machine's readings, the parts that they should name, and their weight."""
    rng, label = np.random.default_rng([1, index]), CLASSES[index % len(CLASSES)]
    shaft_hz, samples_a_turn = np.exp(rng.uniform(np.log([8, 80]), np.log([60, 3000])))
    turns = rng.uniform(np.sqrt(FEWEST_TURNS), np.sqrt(TURNS_A_BLOCK)) ** 2
    machine = Machine(
        rng,
        shaft_hz * samples_a_turn,
        fft.next_fast_len(int(turns * samples_a_turn) // 2, real=True) * 2,
        shaft_hz,
    )
    if index >= N_MACHINES:
        machine = replace(machine, drift=0, ideal=True)
    signal, orders = machine.record(label), machine.bearing.orders
    rates = np.array([*orders.values(), 1]) / samples_a_turn * rng.uniform(0.98, 1.02)
    spectra = envelope_spectra(signal, rates)
    yield readings(spectra, rates), [part == label for part in PARTS], [1]
    if label in PARTS:
        # At a wrong speed, which puts the fault's line on another part's rate, none is named.
        error = orders[label] / orders[rng.choice([part for part in PARTS if part != label])]
        if abs(error - 1) > 0.06:
            yield readings(spectra, rates * error), [False] * len(PARTS), [WRONG_SPEED]


def train(values, targets, weights, seed):
    torch.manual_seed(seed)
    model = OrderNet(1, len(CLASSES), 0)
    optimiser = torch.optim.AdamW(model.layers.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=STEPS)
    for chosen in torch.randint(len(values), (STEPS, 96)):
        logits = model.part_logits(values[chosen])
        loss = F.binary_cross_entropy_with_logits(logits, targets[chosen], weights[chosen])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return model.layers.state_dict()


def save(*columns):
    states = [train(*columns, seed) for seed in range(N_NETWORKS)]
    np.savez(WEIGHTS, **{name: np.stack([state[name] for state in states]) for name in states[0]})


if __name__ == "__main__":
    rows = [row for index in range(N_MACHINES + N_IDEAL) for row in examples(index)]
    save(*(torch.tensor(np.float32(column)) for column in zip(*rows, strict=True)))
