"""A diagnosis with its evidence, as HTML that needs no other file."""

import base64
import io
from collections.abc import Mapping
from html import escape
from typing import Protocol

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.signal import welch

from rotorlab.data.files.signals import Signal
from rotorlab.diagnose.evidence import Evidence, Series
from rotorlab.diagnose.physics import WORDS, Finding
from rotorlab.dsp.demodulation import BANDS
from rotorlab.report.style import PALETTE, literal, panels

MARKS = {"inner": (PALETTE[3], "--"), "outer": (PALETTE[2], "-."), "ball": (PALETTE[4], ":")}


class Diagnosis(Protocol):
    """What the page reads of a diagnosis."""

    @property
    def file(self) -> str: ...
    @property
    def headline(self) -> str: ...
    @property
    def reason(self) -> str: ...
    @property
    def signal(self) -> Signal: ...
    @property
    def probabilities(self) -> Mapping[str, float] | None: ...
    @property
    def finding(self) -> Finding | None: ...


def section(diagnosis: Diagnosis) -> str:
    signal, image = diagnosis.signal, io.BytesIO()
    figure(diagnosis).savefig(image, format="png", dpi=130)
    seconds = len(signal.samples) / signal.rate_hz
    facts = f"Channel '{signal.channel}', {seconds:.3g} s at {signal.rate_hz:g} Hz"
    if finding := diagnosis.finding:
        evidence = finding.evidence
        shown = evidence and evidence.measured_hz == finding.shaft_hz
        facts += f", {60 * finding.shaft_hz:.0f} rpm as {'the signal shows' if shown else 'stated'}"
        if evidence and evidence.drift > 0.005:
            facts += f"; a drift of {evidence.drift:.1%} in the speed was followed"
    reason = diagnosis.reason[:1].upper() + diagnosis.reason[1:]
    png = base64.b64encode(image.getvalue()).decode()
    return (
        f"<h2>{escape(diagnosis.file)}: {escape(diagnosis.headline)}</h2>\n"
        f"<p>{escape(reason)}.</p>\n<p>{escape(facts)}.</p>\n"
        f'<img alt="The evidence" src="data:image/png;base64,{png}">\n'
    )


def refusal(message: str) -> str:
    return f"<h2>Not diagnosed</h2>\n<p>{escape(message)}</p>\n"


def figure(diagnosis: Diagnosis) -> Figure:
    """The waveform and the spectrum; then the envelope's, or a model's probabilities."""
    finding, rate_hz = diagnosis.finding, diagnosis.signal.rate_hz
    examined = bool(finding and finding.evidence)
    drawn, axes = panels(2 + examined + bool(diagnosis.probabilities), 1, 1.55, 0.3)
    start = round(finding.start_s * rate_hz) if finding else 0
    samples = diagnosis.signal.samples[start : start + 2**20]
    shown = samples[: round(rate_hz * (8 / finding.shaft_hz if finding else 0.25))]
    axes[0].plot((start + np.arange(len(shown))) / rate_hz, shown, lw=0.4)
    axes[0].set(title="Waveform", xlabel="Time (s)", ylabel="As recorded")
    hz, power = welch(samples, rate_hz, nperseg=min(2048, len(samples)))
    axes[1].plot(hz[1:], 10 * np.log10(power[1:] + 1e-30), lw=0.6)
    axes[1].set(title="Spectrum", xlabel="Frequency (Hz)", ylabel="Power (dB)")
    if finding and finding.evidence and finding.series:
        low, high = np.array(BANDS[finding.series.band % len(BANDS)]) * rate_hz / 16
        axes[1].axvspan(low, high, color=PALETTE[1], alpha=0.2, lw=0)
        axes[1].set_title(f"Spectrum, and the band chosen: {low:,.0f} to {high:,.0f} Hz")
        _envelope_spectrum(axes[2], finding.evidence, finding.series, finding.shaft_hz)
        drawn.legend(*axes[2].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    if chances := diagnosis.probabilities:
        labels = sorted(chances, key=chances.__getitem__)[-6:]
        bars = axes[2].barh(range(len(labels)), [100 * chances[label] for label in labels])
        axes[2].set_yticks(range(len(labels)), map(literal, labels))
        axes[2].bar_label(bars, fmt="%.1f", padding=2, size="small")
        axes[2].set(title="The likeliest labels", xlabel="Probability (%)", xlim=(0, 108))
    return drawn


def _envelope_spectrum(ax: Axes, evidence: Evidence, series: Series, shaft_hz: float) -> None:
    rates = {part: evidence.bearing.orders[part] * shaft_hz for part in MARKS}
    hz = evidence.spectra.rates * evidence.rate_hz
    ax.plot(hz, np.sqrt(evidence.spectra.levels[series.band]), lw=0.6)
    for part, (colour, dashes) in MARKS.items():
        for k in (1, 2, 3):
            label = f"{WORDS[part]}, {rates[part]:.1f} Hz x 1, 2, 3" if k == 1 else None
            ax.axvline(k * rates[part], color=colour, ls=dashes, lw=0.9, zorder=0, label=label)
    ax.set(title="Envelope spectrum of that band", ylabel="Amplitude over floor")
    ax.set(xlabel="Frequency (Hz)", xlim=(0, 3.1 * max(rates.values())))
