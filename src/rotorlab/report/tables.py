"""Means over seeds with their intervals, as tables."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from rotorlab.report.labels import SCORES, data_of, dataset_label, snr_label

DAGGER_NOTE = "† marks a reconstruction: its source gave too little to rebuild it exactly."
NOT_RUN = "not run"
# Rows are averaged only if they agree in all of these, in their SNR and in their name.
CASES = {
    "data": "Data",
    "regime": "Regime",
    "protocol": "Protocol",
    "trained_on": "Training noise",
    "tested_on": "Test noise",
}
SIZES = ["study", "epochs", "steps", "batch_size", "learning_rate", "n_train", "window", "setup"]
LATEX = {"±": r"$\pm$", "\xa0": "~", "†": r"$^\dagger$", "‡": r"$^\ddagger$"}
LATEX |= {sign: f"\\{sign}" for sign in "&%$#_{}"}
LATEX |= {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}


def half_interval(values: pd.Series) -> float:
    """Half of the mean's 95% confidence interval, by Student's t. One value gives none."""
    if len(values) < 2:
        return np.nan
    return stdtrit(len(values) - 1, 0.975) * np.std(values, ddof=1) / np.sqrt(len(values))


def interval(values: pd.Series) -> tuple[float, float]:
    """The same, for seaborn's `errorbar`."""
    return values.mean() - half_interval(values), values.mean() + half_interval(values)


def named(table: pd.DataFrame) -> pd.DataFrame:
    """Rows of runs.csv as readers see them, with scores in per cent.

    Each gains a `name`, an `SNR`, and a `line`, which also says in which of CASES it differs from
    the others. Rows with the same `line` and `SNR` differ in nothing but their seed and fold.
    """
    text = table[["model", "variant", "sweep", "study"]].fillna("").astype(str)
    model = text["model"] + np.where(table["reconstruction"].notna(), "†", "")
    variant = text["variant"].where(text["model"] == text["study"], model + " " + text["variant"])
    name = model.where(text["variant"] == "full", variant)
    noise = table["noise"].replace("none", "white")
    rows = table.assign(
        name=name.where(text["sweep"] == "", name + ", " + text["sweep"]),
        SNR=pd.Categorical(table["snr_db"].map(snr_label), snr_order(table)),
        data=[*map(dataset_label, table["dataset"], table["simulated"])],
        trained_on=table["train_noise"].replace("none", "white"),
        tested_on=noise.where(table["scaling"] == "power", "impulsive, by dispersion"),
        **{score: 100 * table[score] for score in SCORES if score in table},
    )
    for column in SIZES:  # results of separate calls may share a name
        alike = rows.groupby(["name", *CASES], dropna=False)
        differs = (alike["setup"].transform("nunique") > 1) & (
            alike[column].transform("nunique") > 1
        )
        rows.loc[differs, "name"] += f", {column}=" + rows.loc[differs, column].astype(str)
    line = rows["name"]
    for case in varying(rows, [case for case in CASES if case != "data"]):
        prefix = {"trained_on": "trained on ", "tested_on": "tested on "}.get(case, "")
        line = line + f", {prefix}" + rows[case]
    return rows.assign(line=line).drop_duplicates(["line", "data", "SNR", "seed", "fold"])


def varying(rows: pd.DataFrame, columns: list[str]) -> list[str]:
    return [column for column in columns if rows[column].nunique(dropna=False) > 1]


def snr_order(table: pd.DataFrame) -> list[str]:
    """The SNRs' labels, from the harshest to no noise."""
    return [snr_label(snr) for snr in np.sort(table["snr_db"].unique())]


def summarise(table: pd.DataFrame, score: str = "accuracy") -> pd.DataFrame:
    """The `mean`, `error` and `deviation` over seeds and folds, in per cent; and their `cell`."""
    columns = ["model", "variant", "name", *CASES, "SNR"]
    groups = named(table).astype({"SNR": str}).groupby(columns, sort=False)[score]
    summary = groups.agg(mean="mean", error=half_interval, deviation="std").reset_index()
    return summary.assign(cell=[*map(_cell, summary["mean"], summary["error"])])


def _cell(mean: float, error: float) -> str:
    return f"{mean:.2f}" + ("" if np.isnan(error) else f"\xa0±\xa0{error:.2f}")


def _headings(summary: pd.DataFrame) -> dict[str, str]:
    shown = {"regime", *varying(summary, list(CASES))}
    shown |= {"data"} if summary["data"].str.endswith("(simulated)").any() else set()
    return {"name": "Model"} | {case: title for case, title in CASES.items() if case in shown}


def by_snr(table: pd.DataFrame, score: str = "accuracy") -> pd.DataFrame:
    """One row per model and case, and one column per SNR."""
    summary = summarise(table, score)
    headings = _headings(summary)
    wide = summary.pivot(index=list(headings), columns="SNR", values="cell")
    wide = wide.reindex(pd.MultiIndex.from_frame(summary[list(headings)].drop_duplicates()))
    wide = wide[snr_order(table)].fillna(NOT_RUN).rename_axis(columns=None)
    return wide.reset_index().rename(columns=headings)


def all_scores(table: pd.DataFrame) -> pd.DataFrame:
    """One row per model, case and SNR, and one column per score."""
    summary = summarise(table)
    headings = _headings(summary) | {"SNR": "SNR"}
    wide = summary[list(headings)].rename(columns=headings)
    for score in ("accuracy", "precision", "recall", "f1"):
        wide[SCORES[score]] = summarise(table, score)["cell"]
    if summary["deviation"].notna().any():
        wide["Accuracy's deviation"] = summary["deviation"].map("{:.2f}".format, na_action="ignore")
    return wide


def caption(subject: str, table: pd.DataFrame) -> str:
    """For a table or plot of these rows: their data set, and how their figures came about."""
    counts = named(table).groupby(["line", "data", "SNR"], observed=True).size()
    span = " to ".join(map(str, dict.fromkeys((counts.min(), counts.max()))))
    repeats = "seeds and folds" if table["fold"].notna().any() else "seeds"
    seeds = "one seed, no interval" if span == "1" else f"mean ± 95% interval over {span} {repeats}"
    lengths = [f"{epochs} epochs" for epochs in table["epochs"].dropna().unique()]
    for recipe, steps in (
        table[table["epochs"].isna()].groupby("recipe")["steps"].max().dropna().items()
    ):
        lengths.append(f"{steps:,} steps" + " by RotorNet's recipe" * (recipe == "rotornet"))
    parts = [f"{subject} on {data_of(table)}, in per cent", ", or ".join(lengths), seeds]
    note = "; ".join(filter(None, parts)) + "."
    return f"{note} {DAGGER_NOTE}" if table["reconstruction"].notna().any() else note


def to_markdown(table: pd.DataFrame) -> str:
    """A GitHub table, in which every cell stays text."""
    escapes = {"<": "&lt;", "&": "&amp;"} | {sign: f"\\{sign}" for sign in "|[*$`\\"}
    rows = [list(table.columns), ["---"] * table.shape[1], *table.astype(object).fillna("").values]
    cells = ((str(cell).translate(str.maketrans(escapes)) for cell in row) for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def to_latex(table: pd.DataFrame, caption: str, label: str = "") -> str:
    def escaped(text: object) -> str:
        return str(text).translate(str.maketrans(LATEX))

    style = table.style.hide().format(escaped, na_rep="").format_index(escaped, axis=1)
    return style.to_latex(hrules=True, caption=escaped(caption), label=label and f"tab:{label}")
