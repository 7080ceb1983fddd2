"""A trained network as one ONNX file, with its preprocessing, calibration and sense of novelty."""

import json
import logging
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from torch import Tensor, nn
from torch.nn import functional as F

from rotorlab.data.disk import written_whole
from rotorlab.data.windows.noise import standardise
from rotorlab.data.windows.task import Task
from rotorlab.diagnose.saved_model import FORMAT, MAX_WINDOWS

N_BANDS = 32
LEAST_REACH_DB = 2.5


class Deployed(nn.Module):
    """Raw windows of one recording -> each window's probabilities, and the recording's novelty.

    Novelty is how far the smooth spectrum lies from the nearest training recording's, over that
    recording's reach. Resonances stay put when the speed changes, and differ between machines.
    """

    taper: Tensor
    known: Tensor
    reach: Tensor

    def __init__(self, network: nn.Module, task: Task, logits: Tensor, labels: Tensor) -> None:
        """`logits` and `labels` are those of the validation windows."""
        super().__init__()
        self.network, self.temperature, length = (
            network,
            _temperature(logits, labels),
            task.windowing.length,
        )
        self.register_buffer("taper", torch.hann_window(length))
        stretches = task.stretches("train")
        outlines = []
        for stretch in stretches:
            windows = torch.as_tensor(stretch.signal).unfold(1, length, length).transpose(0, 1)
            outlines.append(self.outline(standardise(windows[:: -(-len(windows) // MAX_WINDOWS)])))
        self.register_buffer("known", torch.stack(outlines))
        self.register_buffer("reach", _reach(self.known, [s.recording.label for s in stretches]))

    def outline(self, windows: Tensor) -> Tensor:
        """The mean spectrum in equal bands, in dB. Logs go first, so tones weigh little."""
        spectrum = torch.fft.rfft(windows[:, 0] * self.taper)[:, 1:]
        power = (spectrum.real.square() + spectrum.imag.square()).mean(0) / len(self.taper)
        levels = 10 * (power + 1e-6).log10().reshape(N_BANDS, -1).mean(1)
        return levels - levels.mean()

    def forward(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        windows = standardise(windows)
        distances = (self.outline(windows) - self.known).square().mean(1).sqrt()
        return (self.network(windows) / self.temperature).softmax(1), (distances / self.reach).min()


def _reach(known: Tensor, labels: Sequence[str]) -> Tensor:
    """For each recording, the distance to the next one with its label."""
    same = torch.as_tensor(np.equal.outer(labels, labels)).fill_diagonal_(False)
    gaps = (torch.cdist(known, known) / N_BANDS**0.5).where(same, torch.inf).amin(1)
    return gaps.nan_to_num(posinf=0).clamp(min=LEAST_REACH_DB)


def _temperature(logits: Tensor, labels: Tensor) -> float:
    """The one that fits best. One error is assumed, or a perfect score would mean certainty."""

    def loss(log_temperature: float) -> float:
        scaled = logits / np.exp(log_temperature)
        return F.cross_entropy(scaled, labels, label_smoothing=1 / len(labels)).item()

    return float(np.exp(minimize_scalar(loss, bounds=(-1.5, 3), method="bounded").x))


def save(model: Deployed, task: Task, path: Path) -> None:
    """Write the file whole, or leave what was there."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            model.eval(),
            (torch.randn(2, 1, task.windowing.length),),
            input_names=["windows"],
            output_names=["probabilities", "novelty"],
            dynamic_shapes=({0: "count"},),
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    for part in (program.model.graph, *program.model.graph):
        part.metadata_props.clear()  # stack traces, with this machine's paths
    program.model.metadata_props.update(
        rotorlab_format=str(FORMAT),
        classes=json.dumps(task.dataset.classes),
        rate_hz=repr(task.dataset.rate_hz),
        window=str(task.windowing.length),
        split=task.dataset.protocol,
    )
    with written_whole(path) as file:
        file.write(program.model_proto.SerializeToString())
