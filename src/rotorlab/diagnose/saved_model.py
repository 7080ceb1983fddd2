"""Ask a model that `rotorlab fit` saved. This needs onnxruntime, and not torch."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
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


class SavedModel:
    def __init__(self, path: Path | str) -> None:
        if not Path(path).is_file():
            raise RotorlabError(f"{path}: no such file")
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        try:
            self.session = onnxruntime.InferenceSession(
                Path(path).read_bytes(), options, ["CPUExecutionProvider"]
            )
            about = self.session.get_modelmeta().custom_metadata_map
            version = int(about["rotorlab_format"])
        except Exception:  # onnxruntime's errors share no other class
            raise RotorlabError(f"{path}: it is damaged, or not from `rotorlab fit`") from None
        if version > FORMAT:
            raise RotorlabError(f"{path}: written by a newer rotorlab; upgrade to read it")
        self.classes: list[str] = json.loads(about["classes"])
        self.rate_hz, self.length = float(about["rate_hz"]), int(about["window"])

    def ask(self, samples: np.ndarray, rate_hz: float) -> Answer:
        if rate_hz < 0.95 * self.rate_hz:
            reason = (
                f"at {rate_hz:g} Hz it lacks the band of a model trained at {self.rate_hz:g} Hz"
            )
            return Answer("unsure", reason)
        signal = resample(samples, rate_hz, self.rate_hz)[0]
        if (count := min(len(signal) // self.length, MAX_WINDOWS)) < 1:
            return Answer(
                "unsure", f"it is shorter than a window, of {self.length / self.rate_hz:.3g} s"
            )
        starts = np.linspace(0, len(signal) - self.length, count, dtype=int)
        windows = signal[starts[:, None] + np.arange(self.length)][:, None]
        probabilities, novelty = self.session.run(None, {"windows": windows})
        if not novelty <= 1:
            reason = f"its spectrum is unlike any that the model trained on (novelty {novelty:.1f})"
            return Answer("unsure", reason)
        means = dict(zip(self.classes, probabilities.mean(0).tolist(), strict=True))
        label = max(means, key=means.__getitem__)
        agreeing = np.mean(probabilities.argmax(1) == self.classes.index(label))
        return Answer(label, f"{agreeing:.0%} of {count} windows agree", means[label], means)
