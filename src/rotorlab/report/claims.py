"""The scoreboard: the papers' claims in published.csv, joined to our runs.

A row there is an accuracy in per cent or, if `ahead_of` names other models, a ranking. Its figure
is the lead in points over the model, and at the SNR, where it is least sure. With `from_snr_db`, it
ranks how little accuracy is lost from that SNR. An ablation is written `model/variant`.
"""

from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rotorlab.report.labels import snr_label
from rotorlab.report.tables import half_interval, snr_order
from rotorlab.training.results import Results

TOLERANCE = 2.0  # points of accuracy
VERDICTS = ("reproduced", "exceeded", "not reproduced", "not comparable", "not measured")
HELD = ["reproduced", "exceeded"]
RULE = (
    f"An accuracy is **reproduced** if our mean is within {TOLERANCE:g} points of the published "
    "one, **exceeded** if it is higher still, and otherwise **not reproduced**. A ranking is "
    "reproduced only if the whole 95% interval of its smallest lead is above 0. A claim is **not "
    "comparable** if our protocol differs from the paper's, and **not measured** if we have no run "
    "on its own data set. Intervals are over seeds. With one seed they cover only the sampling of "
    "test windows, taken as independent, and so are too narrow."
)
UNITS = "Accuracies are in per cent, and a signed figure is a lead in points."
# What each paper states of its protocol, by the columns of runs.csv.
PROTOCOLS: dict[str, dict[str, float]] = {
    "msdcan": {"epochs": 40, "batch_size": 32, "learning_rate": 1e-4, "train_per_class": 20},
    "didam": {"epochs": 100, "batch_size": 128, "learning_rate": 1e-3, "window": 1024},
    "mcvsattn": {"epochs": 200, "batch_size": 64, "learning_rate": 1e-3, "window": 1024},
}


class Measure(NamedTuple):
    mean: float
    error: float
    rows: pd.DataFrame


def published() -> pd.DataFrame:
    table = pd.read_csv(Path(__file__).with_name("published.csv"), dtype=str, keep_default_na=False)
    return table.assign(published=pd.to_numeric(table["published"], errors="coerce"))


def published_accuracies(table: pd.DataFrame) -> pd.DataFrame:
    """`snr_db`, `SNR` and `published`, from the paper's main result on these runs' data set."""
    rows, real = published(), table[~table["simulated"].astype(bool)][:1]
    rows = rows[rows["model"].isin(real["study"]) & rows["dataset"].isin(real["dataset"])]
    rows = rows[(rows["ahead_of"] == "") & ~rows["source"].str.contains("bound")]
    rows = rows.drop_duplicates("snr_db")
    snrs = [_snrs(text)[0] for text in rows["snr_db"]]
    return rows.assign(snr_db=snrs, SNR=[*map(snr_label, snrs)])


def scoreboard(results: Results) -> pd.DataFrame:
    """claims.csv: one row per claim of the studies in `results`."""
    claims = published()
    claims = claims[claims["study"].isin([*results.table["study"], *results.left_out["study"]])]
    real = results.where(simulated=False, sweep=None, noise=["white", "none"])
    real = real.where(protocol=["time_split", "unseen_recording"])
    rows = [_judge(claim, real) for claim in claims.itertuples()]
    return pd.DataFrame(rows, columns=None if rows else ["study", "dataset", "verdict"]).round(2)


def _judge(claim: Any, results: Results) -> dict[str, Any]:
    results = results.where(study=claim.study, dataset=claim.dataset, regime=claim.regime)
    cases = list(product(_snrs(claim.snr_db), claim.ahead_of.split() or [None]))
    measures = [m for snr, other in cases if (m := _measure(results, claim, snr, other))]
    ours = low = high = np.nan
    verdict, reasons = "not measured", []
    if measures:
        ours, error, _ = min(measures, key=lambda measure: measure.mean - measure.error)
        low, high = ours - error, min(100, ours + error)
        rows = pd.concat(measure.rows for measure in measures)
        reasons = _differences(claim, rows)
        if len(measures) < len(cases):
            at = ", ".join(snr_order(rows))
            reasons.append(f"only {len(measures)} of {len(cases)} comparisons run, at {at}")
        if reasons:
            verdict = "not comparable"
        elif claim.ahead_of:
            verdict = "reproduced" if low > 0 else "not reproduced"
            reasons = ["too close to call"] if low <= 0 <= high else []
        elif abs(gap := round(ours - claim.published, 6)) <= TOLERANCE:
            verdict = "reproduced"
        else:
            verdict = "exceeded" if gap > 0 else "not reproduced"
    return {
        "study": claim.study,
        "claim": _wording(claim),
        "dataset": claim.dataset,
        "published": claim.published,
        "ours": ours,
        "low": low,
        "high": high,
        "verdict": verdict,
        "reason": "; ".join(reasons),
        "source": claim.source,
        "regime": claim.regime,
        "unit": "points of lead" if claim.ahead_of else "per cent",
        "reconstruction": any(m.rows["reconstruction"].notna().any() for m in measures),
    }


def _measure(results: Results, claim: Any, snr_db: float, other: str | None) -> Measure | None:
    """An accuracy, or one lead: a signed sum of accuracies, paired by seed."""
    models = [(1, claim.model), *([(-1, other)] if other else [])]
    levels = [(1, snr_db), *((-1, snr) for snr in _snrs(claim.from_snr_db))]
    terms, tables = [], []
    for (sign, name), (level_sign, snr) in product(models, levels):
        model, _, variant = name.partition("/")
        rows = results.where(model=model, variant=variant or "full", snr_db=snr).table
        if rows["seed"].duplicated().any():  # several experiments, and none is plainly the paper's
            return None
        terms.append(sign * level_sign * 100 * rows.set_index("seed")["accuracy"])
        tables.append(rows)
    values = pd.concat(terms, axis=1).dropna().sum(axis=1)
    if values.empty:
        return None
    rows = pd.concat(tables)
    if len(values) > 1:
        return Measure(values.mean(), half_interval(values), rows)
    n = rows["n_test"] + 4  # Agresti and Coull's interval, which does not vanish at 100%
    share = (rows["accuracy"] * rows["n_test"] + 2) / n
    return Measure(values.mean(), 196 * np.sqrt((share * (1 - share) / n).sum()), rows)


def _differences(claim: Any, rows: pd.DataFrame) -> list[str]:
    """Why these runs cannot settle the claim."""
    reasons = [claim.caveat] if claim.caveat else []
    rows = rows.assign(train_per_class=rows["n_train"] // rows["n_classes"])
    for column, stated in PROTOCOLS[claim.study].items():
        if (used := rows[column].fillna(0).iloc[0]) != stated:
            shortened = column == "epochs" and used < stated
            reasons.append(
                f"shortened training ({used} of {stated} epochs)"
                if shortened
                else f"{column} is {used:g}, not {stated:g}"
            )
    by_title = rows.loc[rows["reconstruction"] == "title", "model"].unique()
    return reasons + [f"{model} is known only by its title" for model in by_title]


def _snrs(text: str) -> list[float]:
    return [np.nan if word == "clean" else float(word) for word in text.split()]


def _wording(claim: Any) -> str:
    snrs = [snr_label(snr) for snr in _snrs(claim.snr_db)]
    where = snrs[0] if len(snrs) == 1 else f"{snrs[0]} to {snrs[-1]}"
    others = ", ".join(claim.ahead_of.split())
    if claim.from_snr_db:
        return f"{claim.model} loses less than {others} from {claim.from_snr_db} dB to {where}"
    if others:
        return f"{claim.model} beats {others} ({where})"
    return f"{claim.model} ({where}{', augmented' if claim.regime == 'augmented' else ''})"


def tally(board: pd.DataFrame) -> pd.DataFrame:
    """How many claims of each study got each verdict."""
    counts = pd.crosstab(board["study"], board["verdict"])
    counts = counts.reindex(index=board["study"].unique(), columns=VERDICTS, fill_value=0)
    return counts.rename_axis(index="Study", columns=None).reset_index()


def for_reading(board: pd.DataFrame) -> pd.DataFrame:
    """With the claims that failed first."""

    def figure(value: float, unit: str) -> str:
        return "" if np.isnan(value) else f"{value:{'' if unit == 'per cent' else '+'}.2f}"

    return pd.DataFrame(
        {
            "Claim": row.claim.replace(" dB", "\xa0dB") + "†" * row.reconstruction,
            "Data": row.dataset,
            "Source": row.source,
            "Published": figure(row.published, row.unit),
            "Ours": figure(row.ours, row.unit),
            "95% interval": "" if np.isnan(row.ours) else f"{row.low:.1f}\xa0to\xa0{row.high:.1f}",
            "Verdict": row.verdict + (f": {row.reason}" if row.reason else ""),
        }
        for row in board.sort_values(
            "verdict", key=lambda v: v != "not reproduced", kind="stable"
        ).itertuples()
    )


def in_brief(board: pd.DataFrame, model: str) -> str:
    """How many of a paper's claims for its own model hold."""
    judged = board[board["verdict"].isin([*HELD, "not reproduced"])]
    if judged.empty:
        return "None of its claims could be judged here."
    kinds = {
        "published accuracies": judged[judged["claim"].str.startswith(f"{model} (")],
        "rankings of models": judged[judged["unit"] != "per cent"],
    }
    counts = (
        f"{r['verdict'].isin(HELD).sum()} of its {len(r)} {k}" for k, r in kinds.items() if len(r)
    )
    return f"Of the claims that we could judge, {' and '.join(counts)} hold."
