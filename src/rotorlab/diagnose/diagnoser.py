"""Diagnose one recording: by its bearing's physics, or by a fitted model. Neither imports torch."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rotorlab.data.files.signals import Signal, read_signal
from rotorlab.dsp import bearing_list
from rotorlab.dsp.bearings import Bearing
from rotorlab.errors import RotorlabError

if TYPE_CHECKING:
    from rotorlab.diagnose.physics import Finding

HEADLINES = {
    "inner": "inner-race fault",
    "outer": "outer-race fault",
    "ball": "ball fault",
    "healthy": "no bearing fault found",
}


@dataclass(frozen=True)
class Diagnosis:
    """In a notebook it displays with its evidence. A model's `verdict` is one of its labels."""

    file: str
    verdict: str
    reason: str
    signal: Signal
    confidence: float | None = None  # a model's
    probabilities: dict[str, float] | None = None
    bearing: Bearing | None = None
    finding: "Finding | None" = field(default=None, repr=False)

    @property
    def headline(self) -> str:
        if self.confidence is not None:
            return f"{self.verdict} (confidence {min(self.confidence, 0.999):.1%})"
        return HEADLINES.get(self.verdict, self.verdict)

    def __str__(self) -> str:
        return f"{self.file}: {self.headline}: {self.reason}. Read {self.signal}."

    def to_dict(self) -> dict[str, Any]:
        about = {"file": self.file, "verdict": self.verdict, "reason": self.reason}
        read = {"channel": self.signal.channel, "rate_hz": self.signal.rate_hz}
        read |= {"samples": len(self.signal.samples), "seconds": self.signal.seconds}
        if self.finding:
            return about | read | {"rpm": round(60 * self.finding.shaft_hz, 1)}
        return about | read | {"confidence": self.confidence, "probabilities": self.probabilities}

    def _repr_html_(self) -> str:
        from rotorlab.diagnose.page import section  # here, because plotting is slow to import

        return section(self)


class Diagnoser:
    """Checks its settings once, and then takes any number of files."""

    def __init__(
        self,
        *,
        rate_hz: float | None = None,
        channel: str | int | None = None,
        rpm: float | None = None,
        bearing: str | int | None = None,
        geometry: str | Sequence[float] | None = None,
        orders: str | Sequence[float] | None = None,
        model: Path | str | None = None,
        encoding: str | None = None,
    ) -> None:
        self.rate_hz, self.channel, self.rpm, self.encoding = rate_hz, channel, rpm, encoding
        if sum(given is not None for given in (bearing, geometry, orders, model)) != 1:
            raise RotorlabError("give one of --bearing, --geometry and --model, or --orders")
        if model is not None:
            from rotorlab.diagnose.saved_model import SavedModel

            self.model: SavedModel | None = SavedModel(model)
        elif rpm is None or not 1 <= rpm <= 10**6:
            raise RotorlabError("give the shaft's speed with --rpm, from 1 to 1,000,000")
        else:
            self.model = None
            if geometry is not None:
                self.bearing = bearing_list.by_geometry(geometry)
            elif orders is not None:
                self.bearing = bearing_list.by_orders(orders)
            else:
                self.bearing = bearing_list.by_name(bearing or "")

    def __call__(self, file: Path | str) -> Diagnosis:
        signal = read_signal(file, self.channel, self.rate_hz, self.encoding)
        if self.model:
            return Diagnosis(
                str(file), signal=signal, **vars(self.model.ask(signal.samples, signal.rate_hz))
            )
        from rotorlab.diagnose.physics import examine

        assert self.rpm is not None
        found = examine(signal.samples, signal.rate_hz, self.rpm / 60, self.bearing)
        return Diagnosis(
            str(file), found.verdict, found.reason, signal, bearing=self.bearing, finding=found
        )


def diagnose(file: Path | str, **settings: Any) -> Diagnosis:
    """`Diagnoser`'s settings: `rpm` with a `bearing`, `geometry` or `orders`; or a `model`."""
    return Diagnoser(**settings)(file)
