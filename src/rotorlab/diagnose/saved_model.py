"""Ask a model that `rotorlab fit` saved. This needs onnxruntime, and not torch."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from rotorlab.dsp.resampling import resample
from rotorlab.errors import RotorlabError

FORMAT = 1
MAX_WINDOWS = 256  # spread evenly over a recording


@dataclass(frozen=True)
class Answer:
    verdict: str
    reason: str
    confidence: float | None = None
    probabilities: dict[str, float] | None = None


@dataclass
class Model:
    """How windows become a verdict. `fit` scores its models with this too."""

    run: Callable[[np.ndarray], Sequence[np.ndarray]]  # windows -> probabilities and novelty
    classes: Sequence[str]
    rate_hz: float
    length: int

    def ask(self, samples: np.ndarray, rate_hz: float) -> Answer:
        if rate_hz < 0.95 * self.rate_hz:
            reason = (
                f"at {rate_hz:g} Hz it lacks the band of a model trained at {self.rate_hz:g} Hz"
            )
            return Answer("unsure", reason)
        signal = resample(samples, rate_hz, self.rate_hz)[0]
        if len(signal) < self.length:
            return Answer(
                "unsure", f"it is shorter than a window, of {self.length / self.rate_hz:.3g} s"
            )
        # Squares of very large or small samples would leave the range of float32.
        windows = windows_of(signal / (np.abs(signal).max() or 1), self.length)
        probabilities, novelty = self.run(windows)
        if not np.isfinite(probabilities).all():
            return Answer("unsure", "the model's output is not a number; fit it again")
        if not novelty <= 1:
            reason = f"its spectrum is unlike any that the model trained on (novelty {novelty:.1f})"
            return Answer("unsure", reason)
        means = dict(zip(self.classes, probabilities.mean(0).tolist(), strict=True))
        label = max(means, key=means.__getitem__)
        if means[label] < 0.5:
            reason = f"the likeliest label, '{label}', has only {means[label]:.0%}"
            return Answer("unsure", reason, None, means)
        agreeing = np.mean(probabilities.argmax(1) == self.classes.index(label))
        return Answer(label, f"{agreeing:.0%} of {len(windows)} windows agree", means[label], means)


class SavedModel(Model):
    def __init__(self, path: Path | str) -> None:
        if not Path(path).is_file():
            raise RotorlabError(f"{path}: no such file")
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        try:
            saved = onnx.load_from_string(content := Path(path).read_bytes())
            about = {entry.key: entry.value for entry in saved.metadata_props}
            if int(about["rotorlab_format"]) > FORMAT:
                raise RotorlabError(f"{path}: written by a newer rotorlab; upgrade to read it")
            weights = map(onnx.numpy_helper.to_array, saved.graph.initializer)
            if not all(np.isfinite(weight).all() for weight in weights):
                raise RotorlabError(
                    f"{path}: it is damaged: a weight is NaN or infinite; fit again"
                )
            session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
            self.run = lambda windows: session.run(None, {"windows": windows})
            self.classes = json.loads(about["classes"])
            self.rate_hz, self.length = float(about["rate_hz"]), int(about["window"])
            trial, _ = self.run(np.eye(1, self.length, dtype=np.float32)[None])
            if len(self.classes) != trial.size or not 0 < self.rate_hz * trial.sum() < np.inf:
                raise ValueError
        except (RotorlabError, PermissionError):
            raise
        except Exception:  # onnxruntime's errors share no other class
            raise RotorlabError(f"{path}: it is damaged, or not from `rotorlab fit`") from None


def windows_of(signal: np.ndarray, length: int) -> np.ndarray:
    """(count, 1, length), spread evenly over the signal."""
    starts = np.linspace(
        0, len(signal) - length, min(len(signal) // length, MAX_WINDOWS), dtype=int
    )
    return signal[starts[:, None] + np.arange(length)][:, None]
