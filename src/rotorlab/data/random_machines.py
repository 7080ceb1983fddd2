"""The simulator with everything drawn at random: each recording comes from a new machine.

A model that is trained on these cannot learn how one rig rings. It also meets what imitates a
fault: impacts and modulation that follow the shaft or the mains, random impacts, and tones.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import fft

from rotorlab.data.recordings import Dataset, of_bearing
from rotorlab.data.simulator import load_zone, modal_responses
from rotorlab.dsp.bearings import Bearing

Range = tuple[float, float]
CLASSES = ("healthy", "inner", "outer", "ball")
# The power of a part's impacts over the background's, in the band where that is highest. Sound
# bearings are not silent either.
FAULTY, SOUND = (0.2, 300.0), (0.01, 0.15)


def machines(
    name: str, count: int = 3000, rate_hz: float = 12_000, seconds: float = 1.5, seed: int = 0
) -> Dataset:
    """One recording of each of `count` machines, at 10 to 40 Hz, stated up to 2% off."""
    recordings = []
    for index in range(count):
        rng, label = np.random.default_rng([seed, index]), CLASSES[index % len(CLASSES)]
        machine = Machine(rng, rate_hz, round(seconds * rate_hz), rng.uniform(10, 40))
        stated_hz = machine.shaft_hz * rng.uniform(0.98, 1.02)
        signal = machine.record(label)[None]
        recordings.append(of_bearing(f"machine {index}", label, signal, stated_hz, machine.bearing))
    return Dataset(name, rate_hz, tuple(recordings), simulated=True)


@dataclass
class Machine:
    """`drift` is the most by which its speed may change in a recording, as a share.

    The faults of an `ideal` machine are those of a textbook: equal impacts that never slip.
    """

    rng: np.random.Generator
    rate_hz: float
    n_samples: int
    shaft_hz: float
    drift: float = 0.01
    ideal: bool = False

    def __post_init__(self) -> None:
        rng, balls = self.rng, round(self.between(6.6, 22))
        self.bearing = Bearing(balls, rng.uniform(1.4, 2.2) / balls, 1, rng.choice([0, 0, 15, 30]))
        time = np.linspace(0, self.between(0.5, 5), self.n_samples) + rng.uniform(0, 2 * np.pi)
        wander = np.sin(time) - np.sin(time).mean()
        speed = 1 + self.drift * self.between(0.01, 1) * wander / np.ptp(wander)
        self.turns = np.cumsum(speed) * self.shaft_hz / self.rate_hz
        self.frequency = np.linspace(0, 1, self.n_samples // 2 + 1, dtype=np.float32)
        centres, damping = np.array(
            [(rng.uniform(0.04, 1), self.between(0.01, 0.15)) for _ in range(rng.integers(1, 7))],
            np.float32,
        ).T[..., None]
        self.modes = modal_responses(self.frequency / centres, damping)

    def between(self, low: float, high: float) -> float:
        """Uniform in the logarithm."""
        return float(np.exp(self.rng.uniform(np.log(low), np.log(high))))

    def record(self, label: str) -> np.ndarray:
        """Acceleration as float32 (samples,), with a fault in the part that `label` names."""
        rng, friction = self.rng, self._noise()
        # Rubbing varies with the shaft, and with the number of balls under load.
        for order, depth in ((1, 0.6), (2, 0.4), (self.bearing.orders["outer"], 0.35)):
            if rng.random() < 0.3:
                phase = order * self.turns + rng.random()
                friction *= 1 + depth * self.between(0.1, 1) * np.cos(2 * np.pi * phase)
        sensor = self.between(0.01, 1) * (self.frequency + 0.02) ** -rng.uniform(0, 0.7)
        background = self._ring(friction) + sensor * fft.rfft(self._noise())

        spectrum = background.copy()
        for force, powers in self._disturbances():
            spectrum += self._scaled(self._ring(force), background, powers)
        if label != "healthy":
            spectrum += self._scaled(self._ring(self._fault(label)), spectrum, FAULTY)
        for tones in self._tones():
            spectrum += self._scaled(tones, background, (0.02, 30))
        if rng.random() < 0.2:  # a filter
            spectrum /= 1 + (self.frequency / rng.uniform(0.5, 1)) ** 30
        return fft.irfft(spectrum, self.n_samples).astype(np.float32)

    def _noise(self) -> np.ndarray:
        return self.rng.standard_normal(self.n_samples, np.float32)

    def _ring(self, force: np.ndarray) -> np.ndarray:
        """The spectrum at the sensor. Each source reaches the resonances along its own path."""
        path = self.rng.lognormal(0, 0.8, len(self.modes)).astype(np.float32) / 4
        return (path @ self.modes + self.between(0.003, 0.2)) * fft.rfft(force.astype(np.float32))

    def _scaled(self, source: np.ndarray, floor: np.ndarray, powers: Range) -> np.ndarray:
        highest = (_band_powers(source) / _band_powers(floor)).max() + 1e-12
        return source * np.sqrt(self.between(*powers) / highest)

    def _disturbances(self) -> Iterator[tuple[np.ndarray, Range]]:
        """Forces that are no bearing fault, each with the range of its power."""
        rng, seconds = self.rng, np.arange(self.n_samples) / self.rate_hz
        if rng.random() < 0.5:
            yield self._fault(rng.choice(["outer", "outer", "inner", "ball"])), SOUND
        if rng.random() < 0.3:  # a rub, a cracked tooth, or the blades of a fan
            order = rng.choice([0.5, 1, 1, 1, 2, 2, 2, 3, int(rng.integers(3, 13))])
            yield self._impacts(self.turns * order), (0.02, 20)
        if rng.random() < 0.12:  # a cage that rattles
            passes = self._impacts(self.turns * self.bearing.orders["cage"] * rng.integers(1, 4))
            yield passes * rng.lognormal(0, 0.5, self.n_samples), (0.02, 1)
        if rng.random() < 0.25:  # the mains, or a drive, whose pulses the mains may modulate
            drive_hz = self.shaft_hz * rng.choice([2, 4, 6, 12]) * rng.uniform(1, 1.05)
            hz = rng.choice([50, 60, 100, 120, drive_hz, drive_hz, self.between(10, 400)])
            ripple = load_zone(seconds * rng.choice([50, 60, 100, 120])) * rng.choice([0, 1, 4])
            yield self._impacts(seconds * hz) * (1 + ripple), (0.02, 10)
        if rng.random() < 0.3:
            knocks = rng.random(self.n_samples) < self.between(2, 400) / self.n_samples
            yield knocks * self._noise() ** 2, (0.01, 2)

    def _fault(self, part: str) -> np.ndarray:
        rng, orders = self.rng, self.bearing.orders
        carrier = self.bearing.sideband_orders.get(part, 0)
        if self.ideal:
            load = 1 + rng.choice([0, 0.5, 0.9]) * np.cos(2 * np.pi * carrier * self.turns)
            return self._impacts(self.turns * orders[part]) * load
        skids = part == "ball" and rng.random() < 0.4
        order = orders[part] * (1 + rng.uniform(-0.01, 0.01) - skids * rng.uniform(0, 0.03))
        slip = self.between(0.02, 0.08) if skids else self.between(0.0005, 0.02)
        count = int(self.turns[-1] * order * 1.3) + 3
        at_turn = (np.cumsum(1 + slip * rng.standard_normal(count)) - rng.random()) / order
        strength = rng.lognormal(0, self.between(0.05, 0.9), count)
        if carrier:
            load = load_zone(carrier * at_turn + rng.random(), extent=rng.uniform(0.5, 2.5))
            strength *= self.between(0.03, 1.5) + load
        if rng.random() < 0.35:  # unbalance or looseness: a load that turns with the shaft
            strength *= self.between(0.2, 5) + load_zone(at_turn + rng.random())
        if part == "outer" and rng.random() < 0.4:  # balls that differ
            strength *= np.resize(rng.lognormal(0, rng.random(), self.bearing.balls), count)
        if part == "ball":  # it strikes the two races differently, and its flaw comes and goes
            strength[::2] *= rng.uniform(0.3, 1)
            spells = rng.lognormal(0, rng.uniform(0, 1.2), int(count / self.between(4, 40)) + 2)
            strength *= np.interp(np.arange(count), np.linspace(0, count, len(spells)), spells)
        return self._impacts(np.interp(self.turns, np.sort(at_turn), np.arange(count)), strength)

    def _impacts(self, count: np.ndarray, strength: np.ndarray | None = None) -> np.ndarray:
        """A force that strikes whenever `count` passes a whole number."""
        whole = count.astype(int)
        if self.rng.random() < 0.4:  # a long, rough flaw gives a burst of noise
            force = self._noise() * np.exp((whole - count) / self.between(0.02, 0.4))
        else:
            force = np.diff(whole, prepend=whole[0]).astype(np.float32)
            if self.rng.random() < 0.4:  # the ball enters the flaw, and leaves it
                delay = self.rng.uniform(0.02, 0.4) * len(count) / count[-1]
                force += self.rng.uniform(0, 1.3) * np.roll(force, int(delay))
        return force if strength is None else force * strength[whole]

    def _tones(self) -> Iterator[np.ndarray]:
        """Spectra of lines, which beat against each other in the envelope."""
        rng, orders = self.rng, np.arange(1, int(0.45 * self.rate_hz / self.shaft_hz))
        if rng.random() < 0.6:
            yield fft.rfft(self._periodic(1, orders ** -rng.uniform(0, 2.5)))
        if rng.random() < 0.4:  # gear mesh, with its sidebands
            teeth = rng.integers(11, 60)
            from_mesh = np.abs(orders - teeth * np.clip(np.rint(orders / teeth), 1, 4))
            yield fft.rfft(self._periodic(1, self.between(0.05, 0.7) ** from_mesh))
        if rng.random() < 0.4:  # other machines
            chosen = rng.random(len(self.frequency)) < self.between(2, 300) / len(self.frequency)
            yield self._ring(self._noise()) * chosen
        for part in ("inner", "outer"):
            if rng.random() < 0.15:  # a wavy race, which repeats at a fault's rate with no impact
                order = self.bearing.orders[part] * rng.uniform(0.995, 1.005)
                wave = self._periodic(order, np.ones(max(1, int(len(orders) / order))))
                load = 1 + (part == "inner") * rng.random() * np.cos(2 * np.pi * self.turns)
                yield self._ring(wave * load + rng.random() * self._noise() * wave.std())

    def _periodic(self, order: float, sizes: np.ndarray) -> np.ndarray:
        """Harmonics of about these sizes, with random phases."""
        phases = np.exp(2j * np.pi * self.rng.random(len(sizes)))
        lines = np.append(0, sizes * self.rng.lognormal(0, 1, len(sizes)) * phases)
        period = fft.irfft(lines, fft.next_fast_len(64 * len(lines))).astype(np.float32)
        return period[(self.turns * order % 1 * len(period)).astype(int)]


def _band_powers(spectrum: np.ndarray) -> np.ndarray:
    return np.array([np.vdot(band, band).real for band in np.array_split(spectrum, 8)])
