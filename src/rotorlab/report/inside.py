"""Figures of what happens inside a model while it trains, and afterwards."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rotorlab.report.findings import chirplet_responses
from rotorlab.report.style import PALETTE, data_of, literal, look, panels, snr_label
from rotorlab.report.tables import with_labels
from rotorlab.training.results import Results


def _over_epochs(ax: Axes, results: Results, name: str, scale: float = 1, **style: Any) -> None:
    values = results.stack(f"history/{name}")
    if values.size:
        ax.plot(np.arange(values.shape[1]) + 1, scale * values.mean(0), **style)
        ax.set_xlabel("Epoch")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))


def _title(results: Results) -> str:
    first = results.table.iloc[0]
    return f"{data_of(results.table)}, {snr_label(first['snr_db'])}, {first['regime']}"


def learning_curves(results: Results) -> Figure:
    """Each model's training loss, and its validation accuracy if the study has validation."""
    results = results.where(recipe="standard")  # RotorNet's own recipe has no epochs
    validated = results.stack("history/validation_accuracy").size > 0
    figure, axes = panels(1 + validated, 2, 2.3)
    for (model, name), _ in with_labels(results.table).groupby(["model", "name"], sort=False):
        rows, style = results.where(model=model), {**look(model), "ms": 4, "markevery": 0.15}
        _over_epochs(axes[0], rows, "loss", label=name, **style)
        if validated:
            _over_epochs(axes[1], rows, "validation_accuracy", 100, **style)
            axes[1].set_ylabel("Validation accuracy (%)")
    axes[0].set(ylabel="Training loss", yscale="log")
    figure.legend(loc="outside right center")
    figure.suptitle(_title(results))
    return figure


def nalf_schedule(results: Results, low_weight: float, high_weight: float) -> Figure:
    """NALF's threshold over the epochs, and the mean weight that it gave at each SNR."""
    figure, (left, right) = panels(2, 2, 2.2)
    _over_epochs(left, results, "threshold", color="black")
    for snr_db in np.sort(results.table["snr_db"].unique()):
        hard = results.where(snr_db=snr_db).stack("history/hard_share").mean(0)
        weights = low_weight + (high_weight - low_weight) * hard
        right.plot(np.arange(len(hard)) + 1, weights, label=snr_label(snr_db))
    right.sharex(left)
    left.set(ylabel="Threshold", ylim=(0, 1.02))
    right.set(xlabel="Epoch", ylabel="Mean weight")
    figure.legend(loc="outside right center", title="SNR")
    figure.suptitle(f"{data_of(results.table)}, {results.table['regime'].iloc[0]}")
    return figure


def domain_weights(results: Results, domains: list[str]) -> Figure:
    """The weight that attention gives to each domain, as a mean per class."""
    weights, labels = results.stack("domain_weights")[0], results.stack("labels")[0]
    classes = [*map(literal, results.stack("classes")[0])]
    means = np.array([weights[labels == index].mean(0) for index in range(len(classes))])
    figure, (ax,) = panels(1, 1, 2.4)
    width = 0.8 / len(domains)
    for index, domain in enumerate(domains):
        x = np.arange(len(classes)) + (index - (len(domains) - 1) / 2) * width
        ax.bar(x, means[:, index], width, label=domain, color=PALETTE[index])
    ax.set_xticks(range(len(classes)), classes, rotation=30, ha="right")
    ax.set_ylabel("Mean attention weight")
    figure.legend(loc="outside right center")
    figure.suptitle(_title(results))
    return figure


def templates(results: Results, rate_hz: float) -> Figure:
    """RotorNet's first template of each class."""
    shapes = results.stack("templates")[0]
    figure, axes = panels(len(shapes), 2, 0.8, 0.7, sharex=True, sharey=True)
    for ax, shape, label in zip(axes, shapes, results.stack("classes")[0], strict=False):
        ax.plot(np.arange(len(shape)) / rate_hz * 1000, shape, lw=0.4, rasterized=True)
        ax.set_title(literal(label))
    figure.suptitle(_title(results))
    figure.supxlabel("Time (ms)", size="medium")
    figure.supylabel("Weight", size="medium")
    return figure


def chirplets(results: Results, rate_hz: float) -> Figure:
    """The chirplets' frequency responses before and after training, and the most changed one."""
    kernels = results.stack("chirplets")[0]  # (before and after, cosine and sine, count, taps)
    responses = chirplet_responses(results)
    khz = np.linspace(0, rate_hz / 2000, responses.shape[-1], endpoint=False)
    colours = colormaps["viridis"](np.linspace(0, 0.9, responses.shape[1]))
    most = np.abs(responses[1] - responses[0]).sum(-1).argmax()
    figure, axes = panels(4, 2, 1.6, width_ratios=(2.2, 1), sharex="col", sharey="col")
    for index, when in enumerate(("Before training", "After training")):
        left, right = axes[2 * index : 2 * index + 2]
        left.set_prop_cycle(color=colours)
        left.plot(khz, responses[index].T, lw=0.7, rasterized=True)
        left.set(title=when, ylabel="Gain")
        taps = np.arange(kernels.shape[-1]) - kernels.shape[-1] // 2
        right.plot(taps, kernels[index, 0, most], color=colours[most], lw=0.8)
        right.set(title=f"Chirplet {most + 1}, cosine part", ylabel="Weight")
    left.set_xlabel("Frequency (kHz)")
    right.set_xlabel("Time (samples)")
    figure.suptitle(_title(results))
    return figure
