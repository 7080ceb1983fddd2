"""Sentences that state a result. They are computed, since one notebook serves every profile."""

import numpy as np

from rotorlab.report.labels import at_snr, code, data_of
from rotorlab.report.tables import summarise
from rotorlab.training.results import Results


def where_compared(results: Results) -> Results:
    """Of one data set, the rows by the standard recipe at the SNRs where several models meet."""
    rows = results.where(regime=list(results.table["regime"][:1]), recipe="standard")
    counts = rows.table.groupby("snr_db", dropna=False)["setup"].nunique()
    return rows.where(snr_db=list(counts.index[counts > 1]))


def at_one_snr(results: Results, preferred_db: float | None = None) -> Results:
    """The rows at one SNR: the preferred one, or the harshest at which models meet."""
    snrs = (where_compared(results) or results).table["snr_db"]
    snr_db = preferred_db if (snrs == preferred_db).any() else snrs.min()
    return results.where(snr_db=snr_db, regime=list(results.table["regime"][:1]))


def accuracy(results: Results, model: str) -> str:
    """How a model does on one data set, at the mildest and the harshest SNR."""
    if not (rows := results.where(model=model, variant="full")):
        return f"{code(model)} was not run on {data_of(results.table)}."
    summary = summarise(rows.table.sort_values("snr_db", kind="stable"))
    if summary["name"].nunique() > 1:
        best = summary.loc[summary["mean"].idxmax()]
        return (
            f"On {data_of(rows.table)}, {code(model)} scores from {summary['mean'].min():.1f}% to "
            f"{best['mean']:.1f}%. The highest is that of {code(best['name'])}."
        )
    clauses = []
    for regime, cases in summary.groupby("regime", sort=False):
        ends = cases.iloc[list(dict.fromkeys((len(cases) - 1, 0)))]
        scores = (f"{row.mean:.1f}% {at_snr(row.SNR)}" for row in ends.itertuples())
        clauses.append(f"{' and '.join(scores)} (`{regime}`)")
    return f"On {data_of(rows.table)}, {code(model)} scores {', and '.join(clauses)}."


def ranking(results: Results, model: str, others: str) -> str:
    """A model beside the best of its `others`: "baseline" or "variant". It may be empty."""
    chosen = {"variant": "full"} if others == "baseline" else {"model": model}
    table = where_compared(results.where(**chosen)).table
    present = table.groupby("snr_db", dropna=False)["setup"].transform("nunique")
    table = table[present == present.max()]  # means over different SNRs could not be compared
    own = table[(table["model"] == model) & (table["variant"] == "full")]
    rest = table[~table["key"].isin(own["key"])]  # a variant may equal the whole model
    if own["setup"].nunique() != 1 or rest.empty:
        return ""
    ours, means = 100 * own["accuracy"].mean(), summarise(rest).groupby("name")["mean"].mean()
    snrs = summarise(own)["SNR"].unique()
    where = at_snr(snrs[0]) if len(snrs) == 1 else f"as the mean over {len(snrs)} SNRs"
    return (
        f"The best {others}, {code(means.idxmax())}, scores {means.max():.1f}% {where}, against "
        f"{ours:.1f}% for {code(model)}."
    )


def worst_confusion(results: Results) -> str:
    counts, classes = results.stack("confusion").sum(0), results.run.task.dataset.classes
    errors, model = counts - np.diag(np.diag(counts)), code(results.table["model"].iloc[0])
    if not errors.any():
        return f"{model} makes no error."
    true, predicted = np.unravel_index(errors.argmax(), errors.shape)
    return (
        f"The commonest error of {model} is to take {code(classes[true])} for "
        f"{code(classes[predicted])}: {errors.max() / errors.sum():.0%} of its errors."
    )
