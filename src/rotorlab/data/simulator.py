"""A simulated test rig: a shaft, a 6205 bearing and a spur gear, under three accelerometers.

Everything is a function of the shaft's angle, so a speed sweep needs no special case. Every state
shares the same resonances and tones, so nothing but its fault tells it from the others.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import fft

from rotorlab.data.recordings import Dataset, Recording
from rotorlab.dsp.bearings import BEARING_6205

RATE_HZ = 12_000
GEAR_TEETH = 23
NOMINAL_HZ = 30.0
SLIP = 0.01  # the deviation of the spacing between impacts, as a fraction of that spacing
MODES_HZ = np.array([1700.0, 2800.0, 3900.0, 5000.0])
DAMPING = 0.035
# How strongly each source of impacts rings each mode, along its own path to the sensors.
PATHS = {
    "outer": (0.4, 1.0, 0.8, 0.3),
    "inner": (0.5, 0.7, 1.0, 0.5),
    "ball": (0.8, 0.9, 0.6, 0.5),
    "tooth": (1.0, 0.6, 0.3, 0.2),
    "friction": (0.6, 0.7, 0.7, 0.4),
}
# How each axis (vertical, horizontal, axial) sees each mode.
AXES = np.array([[1.0, 1.0, 1.0, 1.0], [1.0, 0.4, 0.9, 0.3], [0.3, 0.6, 0.2, 0.7]])
TONE_AXES = np.array([1, 0.9j, 0.4])  # a rotating force reaches the horizontal a quarter turn apart


@dataclass(frozen=True)
class Fault:
    part: str  # "inner", "outer", "ball" or "tooth"
    severity: float  # 0 to 1

    @property
    def order(self) -> float:
        """Impacts per turn of the shaft."""
        return 1.0 if self.part == "tooth" else BEARING_6205.orders[self.part]


def simulate(shaft_hz: np.ndarray, faults: tuple[Fault, ...], seed: int) -> np.ndarray:
    """Acceleration as float32 (3 axes, samples), given the shaft's speed at every sample."""
    rng = np.random.default_rng(seed)
    n_samples = len(shaft_hz)
    turns = np.cumsum(shaft_hz) / RATE_HZ + rng.random()
    vigour = shaft_hz / NOMINAL_HZ

    forces = {"friction": 0.12 * vigour * rng.standard_normal(n_samples)}
    forces |= {fault.part: vigour * _impacts(turns, fault, rng) for fault in faults}
    modes = modal_responses(fft.rfftfreq(n_samples, 1 / RATE_HZ) / MODES_HZ[:, None], DAMPING)
    spectrum = sum(
        (AXES * PATHS[source]) @ modes * fft.rfft(force) for source, force in forces.items()
    )
    crack = sum(fault.severity for fault in faults if fault.part == "tooth")
    signal = fft.irfft(spectrum, n_samples) + vigour * _tones(turns, crack)
    return (signal + 0.04 * rng.standard_normal(signal.shape)).astype(np.float32)


def _impacts(turns: np.ndarray, fault: Fault, rng: np.random.Generator) -> np.ndarray:
    """The force of a fault's impacts at every sample."""
    count = int(turns[-1] * fault.order) + 2
    slip = 0.0 if fault.part == "tooth" else SLIP  # teeth cannot slip
    at_turn = np.cumsum(1 + slip * rng.standard_normal(count)) / fault.order
    at_turn = at_turn[(at_turn > turns[0]) & (at_turn < turns[-1])]
    strength = (1.5 + 3.5 * fault.severity) * rng.lognormal(0, 0.2, len(at_turn))
    if carrier := BEARING_6205.sideband_orders.get(fault.part):  # it moves through the load zone
        strength *= 0.35 + load_zone(at_turn, carrier)
    elif fault.part == "tooth":
        strength *= 3 * fault.severity
    force = np.zeros(len(turns))
    np.add.at(force, np.searchsorted(turns, at_turn), strength)
    # A larger fault takes longer to cross, so its impact is blunter and rings the lower modes.
    return np.convolve(force, [0.35 * fault.severity, 1, 0.35 * fault.severity], mode="same")


def load_zone(turns: np.ndarray, order: float = 1.0, extent: float = 1.6) -> np.ndarray:
    """The load, from 0 to 1, on a part that turns at `order`. An `extent` of 2 is a full circle."""
    return np.clip(1 - (1 - np.cos(2 * np.pi * order * turns)) / extent, 0, None) ** 1.5


def modal_responses(ratio: np.ndarray, damping: np.ndarray | float) -> np.ndarray:
    """The response (modes, bins) of damped resonances, at these ratios to their own frequencies."""
    return 4 * 2j * damping * ratio / (1 - ratio**2 + 2j * damping * ratio)


def _tones(turns: np.ndarray, crack: float) -> np.ndarray:
    """Shaft harmonics and gear mesh, (3 axes, samples).

    A cracked tooth is less stiff: once a turn, the mesh tone swells and lags.
    """
    in_mesh = crack * np.exp(-(((turns + 0.5) % 1 - 0.5) ** 2) * GEAR_TEETH**2 / 2)
    waves = [size * np.exp(2j * np.pi * k * turns) for k, size in ((1, 0.1), (2, 0.05), (3, 0.03))]
    waves += [
        size * (1 + 2 * in_mesh) * np.exp(1j * k * (2 * np.pi * GEAR_TEETH * turns - in_mesh))
        for k, size in ((1, 0.1), (2, 0.05))
    ]
    return (TONE_AXES[:, None] * sum(waves)).real


def _dataset(
    name: str, states: dict[str, tuple[Fault, ...]], speeds: list[np.ndarray], n_axes: int
) -> Dataset:
    def recordings() -> Iterator[Recording]:
        for state, (label, faults) in enumerate(states.items()):
            for repeat, shaft_hz in enumerate(speeds):
                sweeps = bool(np.ptp(shaft_hz) > 0)
                top_hz = float(shaft_hz.max())
                fault = faults[0] if faults and not sweeps else None
                sideband = BEARING_6205.sideband_orders.get(fault.part) if fault else None
                yield Recording(
                    name=f"{label} at {'0 to ' if sweeps else ''}{top_hz:g} Hz",
                    label=label,
                    signal=simulate(shaft_hz, faults, seed=100 * state + repeat)[:n_axes].copy(),
                    shaft_hz=top_hz,
                    fault_hz=fault.order * top_hz if fault else None,
                    sideband_hz=sideband and sideband * top_hz,
                    sweeps=sweeps,
                    bearing=BEARING_6205,
                    group=label,
                )

    return Dataset(name, RATE_HZ, tuple(recordings()), simulated=True)


def bearings(name: str, speeds_hz: tuple[float, ...] = (29.0, 30.0)) -> Dataset:
    """Healthy, and three bearing faults in three sizes. One axis, 8 s at each speed."""
    states: dict[str, tuple[Fault, ...]] = {"healthy": ()}
    for part in ("ball", "inner", "outer"):
        for size, severity in (("small", 0.1), ("medium", 0.5), ("large", 1.0)):
            states[f"{part} {size}"] = (Fault(part, severity),)
    return _dataset(name, states, [np.full(8 * RATE_HZ, hz) for hz in speeds_hz], n_axes=1)


def speeds(name: str) -> Dataset:
    """The same bearings at speeds far apart."""
    return bearings(name, (20.0, 30.0))


def gears(name: str) -> Dataset:
    """A healthy gear, and a tooth cracked to four depths. One axis, 16 s."""
    states: dict[str, tuple[Fault, ...]] = {"healthy": ()}
    states |= {f"crack {depth:.0%}": (Fault("tooth", depth),) for depth in (0.25, 0.5, 0.75, 1.0)}
    return _dataset(name, states, [np.full(16 * RATE_HZ, 20.0)], n_axes=1)


def sweep(name: str) -> Dataset:
    """Healthy, and four bearing faults in two sizes. Three axes, 0-40-0 Hz in 16 s."""
    states: dict[str, tuple[Fault, ...]] = {"healthy": ()}
    for parts in (("ball",), ("inner",), ("outer",), ("inner", "outer")):
        for size, severity in (("medium", 0.5), ("large", 1.0)):
            states[f"{'+'.join(parts)} {size}"] = tuple(Fault(part, severity) for part in parts)
    shaft_hz = np.interp(np.arange(16 * RATE_HZ) / RATE_HZ, [0, 8, 16], [0, 40, 0])
    return _dataset(name, states, [shaft_hz], n_axes=3)
