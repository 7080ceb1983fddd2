"""Sentences that state a result. They are computed, since one notebook serves every profile."""

import numpy as np
import pandas as pd

from rotorlab.config.settings import FOCUS_SNR_DB
from rotorlab.report.style import at_snr, code, data_of
from rotorlab.report.tables import summarise
from rotorlab.training.results import Results


def own_model(results: Results) -> Results:
    """A study's own model, whole, in the study's first regime."""
    first = results.table.iloc[0]
    return results.where(model=first["study"], variant="full", regime=first["regime"])


def compared(results: Results, column: str) -> Results:
    """The rows of one data set at the SNRs where several of `column` (model, variant) meet.

    RotorNet is neither a baseline nor a variant, and runs at every SNR.
    """
    first = results.table.iloc[0]
    fixed = {"variant": "full"} if column == "model" else {"model": first["study"]}
    rows = results.where(regime=first["regime"], **fixed)
    rows = rows.where(recipe="standard")
    distinct = rows.table.drop_duplicates(["key", "snr_db"])  # a variant may equal the whole model
    rivals = distinct.groupby("snr_db", dropna=False)[column].nunique()
    return rows.where(snr_db=list(rivals.index[rivals > 1]))


def at_focus(results: Results) -> Results:
    """The rows at one SNR, for figures with room for one: the harshest at which models meet."""
    snrs = compared(results, "model").table["snr_db"]
    snrs = results.table["snr_db"] if snrs.empty else snrs
    snr_db = FOCUS_SNR_DB if (snrs == FOCUS_SNR_DB).any() else snrs.min()
    return results.where(snr_db=snr_db, regime=results.table["regime"].iloc[0], variant="full")


def accuracy(results: Results) -> str:
    """How the study's own model does on one data set, in each regime."""
    model = results.table["study"].iloc[0]
    table = results.where(model=model, variant="full").table
    clauses = []
    for regime, rows in table.groupby("regime", sort=False):
        means = 100 * rows.groupby("snr_db", dropna=False)["accuracy"].mean()
        ends = means.iloc[list(dict.fromkeys((len(means) - 1, 0)))]
        scores = " and ".join(f"{mean:.1f}% {at_snr(snr_db)}" for snr_db, mean in ends.items())
        clauses.append(f"{scores} (`{regime}`)")
    return f"On {data_of(table)}, `{model}` scores {', and '.join(clauses)}."


def standing(results: Results, column: str) -> tuple[pd.Series, str]:
    """The mean accuracy of the study's own model and then of its rivals, and at which SNRs."""
    table = compared(results, column).table
    present = table.groupby("snr_db", dropna=False)[column].transform("nunique")
    table = table[present == present.max()]  # means over different SNRs could not be compared
    if table.empty:
        return pd.Series(), ""
    own = table[(table["model"] == table["study"]) & (table["variant"] == "full")]
    table = pd.concat([own, table[~table["key"].isin(own["key"])]])  # a variant may equal it
    snrs = table["snr_db"].unique()
    where = at_snr(snrs[0]) if len(snrs) == 1 else f"over {len(snrs)} SNRs"
    return summarise(table).groupby("name", sort=False)["mean"].mean(), where


def ranking(results: Results, column: str) -> str:
    """Where the study's own model stands among the baselines (`model`) or ablations (`variant`)."""
    means, where = standing(results, column)
    if len(means) < 2:
        return ""
    ours, rivals = means.iloc[0], means.iloc[1:]
    kind = "baseline" if column == "model" else "variant"
    place = 1 + (rivals > ours + 1e-9).sum()
    takes = "shares" if np.isclose(rivals, ours).any() else "takes"
    return (
        f"Among its {kind}s on {data_of(results.table)} {where}, `{means.index[0]}` {takes} place "
        f"{place} of {len(means)} with {ours:.1f}%. The best {kind} is `{rivals.idxmax()}`, with "
        f"{rivals.max():.1f}%."
    )


def summary(results: Results) -> list[str]:
    """The findings on one data set."""
    lines = [accuracy(results), ranking(results, "model"), ranking(results, "variant")]
    return [line for line in lines if line]


def worst_confusion(results: Results) -> str:
    counts, classes = results.stack("confusion").sum(0), results.stack("classes")[0]
    errors = counts - np.diag(np.diag(counts))
    model = results.table["model"].iloc[0]
    if not errors.any():
        return f"`{model}` makes no error."
    true, predicted = np.unravel_index(errors.argmax(), errors.shape)
    return (
        f"The commonest error of `{model}` is to take {code(classes[true])} for "
        f"{code(classes[predicted])}: {errors.max() / errors.sum():.0%} of its errors."
    )


def domain_weights(results: Results, domains: list[str]) -> str:
    means = results.stack("domain_weights")[0].mean(0)
    weights = ", ".join(f"{name} {mean:.2f}" for name, mean in zip(domains, means, strict=True))
    return f"Over all classes, the mean weights are: {weights}."


def chirplet_responses(results: Results) -> np.ndarray:
    """The gains, (before and after training, chirplets, frequencies from 0 to Nyquist)."""
    kernels = results.stack("chirplets")[0]
    return np.abs(np.fft.fft(kernels[:, 0] + 1j * kernels[:, 1], 4096))[..., :2048]


def chirplets(results: Results) -> str:
    responses = chirplet_responses(results)
    peaks = responses.argmax(-1) / (2 * responses.shape[-1])
    moved = np.abs(peaks[1] - peaks[0])
    return (
        f"Training moved the centre frequencies by {moved.mean():.4f} cycles a sample on average, "
        f"and by {moved.max():.4f} at most."
    )
