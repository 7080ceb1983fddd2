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
from rotorlab.data.recordings import Dataset, Recording
from rotorlab.data.windows.noise import standardise
from rotorlab.diagnose.envelope_head import above_trend, envelope_peaks, fit_head
from rotorlab.diagnose.saved_model import FORMAT, Model, windows_of

N_BANDS, N_FINE_BANDS, TREND_BANDS = 32, 128, 17
LEAST_REACH_DB = 2.5
KIN_SHARE, LEAST_KINSHIP = 0.9, 0.5


class Deployed(nn.Module):
    """Raw windows of one recording -> each window's probabilities, and the recording's novelty.

    A recording is known in either of two ways. Its smooth spectrum lies within the reach of a
    training recording's, as for the same bearing at another speed. Or the narrow peaks and dips on
    that spectrum correlate with a training recording's as well as two training bearings' do.
    They are the machine's resonances, which stay when a new bearing changes the smooth spectrum.
    """

    taper: Tensor
    outlines: Tensor
    details: Tensor
    reach: Tensor

    def __init__(self, network: nn.Module, dataset: Dataset, length: int) -> None:
        """`dataset` holds what the network trained on."""
        super().__init__()
        self.network, self.temperature = network, 1.0
        self.classes, self.rate_hz, self.length = dataset.classes, dataset.rate_hz, length
        self.register_buffer("taper", torch.hann_window(length))
        each = (torch.as_tensor(windows_of(r.signal[0], length)) for r in dataset.recordings)
        measured = [(*self.spectrum(w), envelope_peaks(w)) for w in map(standardise, each)]
        outlines, details, peaks = map(torch.stack, zip(*measured, strict=True))
        labels = [self.classes.index(r.label) for r in dataset.recordings]
        self.head = fit_head(peaks, labels) if dataset.protocol == "unseen_bearing" else None
        self.register_buffer("outlines", outlines)
        self.register_buffer("details", details)
        self.register_buffer(
            "reach", _reach(outlines, [f"{r.label}\n{r.group}" for r in dataset.recordings])
        )
        self.kin_gap = _kin_gap(details, [r.group for r in dataset.recordings])

    def spectrum(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """The outline in dB, and the detail at unit length. Logs go first, to weaken tones."""
        spectrum = torch.fft.rfft(windows[:, 0] * self.taper)[:, 1:]
        power = (spectrum.real.square() + spectrum.imag.square()).mean(0) / len(self.taper)
        levels = 10 * (power + 1e-6).log10().reshape(N_FINE_BANDS, -1).mean(1)
        detail = above_trend(levels[None], TREND_BANDS)[0]
        return levels.reshape(N_BANDS, -1).mean(1) - levels.mean(), F.normalize(detail, dim=0)

    def forward(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        windows = standardise(windows)
        outline, detail = self.spectrum(windows)
        distances = (outline - self.outlines).square().mean(1).sqrt()
        novelty, logits = (distances / self.reach).min(), self.network(windows)
        if self.kin_gap:
            novelty = novelty.minimum((1 - (self.details * detail).sum(1).max()) / self.kin_gap)
        if self.head is None:
            return (logits / self.temperature).softmax(1), novelty
        # The temperature was fitted on new bearings, and so says how much the network knows of one.
        new = logits / self.temperature + self.head(envelope_peaks(windows))
        return logits.where(distances.min() <= LEAST_REACH_DB, new).softmax(1), novelty

    def calibrate(self, held_out: Sequence[tuple[Tensor, Tensor]]) -> None:
        """From the logits and labels of windows that were not trained on."""
        self.temperature = _temperature(*map(torch.cat, zip(*held_out, strict=True)))

    @torch.no_grad()
    def verdicts(self, dataset: Dataset) -> list[tuple[Recording, str]]:
        """What `diagnose` would say with this model."""

        def run(windows: np.ndarray) -> list[np.ndarray]:
            return [output.numpy() for output in self(torch.as_tensor(windows))]

        model = Model(run, self.classes, self.rate_hz, self.length)
        return [(r, model.ask(r.signal[0], self.rate_hz).verdict) for r in dataset.recordings]


def _reach(outlines: Tensor, states: Sequence[str]) -> Tensor:
    """For each recording, the distance to the next one with its label and its group."""
    names, gaps = np.array(states), torch.zeros(len(states))
    for index, state in enumerate(states):
        distances = (outlines[names == state] - outlines[index]).square().mean(1).sqrt()
        gaps[index] = distances.topk(min(2, len(distances)), largest=False).values[-1]
    return gaps.clamp(min=LEAST_REACH_DB)


def _kin_gap(details: Tensor, groups: Sequence[str]) -> float:
    """1 minus the correlation that most recordings reach with another group's. 0 with one group."""
    if len({*groups}) < 2:
        return 0
    names = np.array(groups)
    best = [(details[names == g] @ details[names != g].T).amax(1) for g in {*groups}]
    return min((1 - torch.cat(best)).quantile(KIN_SHARE).item(), 1 - LEAST_KINSHIP)


def _temperature(logits: Tensor, labels: Tensor) -> float:
    """The one that fits best. One error is assumed, or a perfect score would mean certainty."""

    def loss(log_temperature: float) -> float:
        scaled = logits / np.exp(log_temperature)
        return F.cross_entropy(scaled, labels, label_smoothing=1 / len(labels)).item()

    return float(np.exp(minimize_scalar(loss, bounds=(-1.5, 3), method="bounded").x))


def save(model: Deployed, protocol: str, path: Path) -> None:
    """Write the file whole, or leave what was there."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            model.eval(),
            (torch.randn(2, 1, model.length),),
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
        classes=json.dumps(model.classes),
        rate_hz=repr(model.rate_hz),
        window=str(model.length),
        split=protocol,
    )
    with written_whole(path) as file:
        file.write(program.model_proto.SerializeToString())
