"""RotorNet beside the papers: where it wins, where it loses, and what it does on equal terms."""

import pandas as pd

from rotorlab.config.settings import EQUAL, FULL, OURS
from rotorlab.report.claims import published_accuracies
from rotorlab.report.style import data_of, snr_label
from rotorlab.report.tables import mean_accuracy, summarise
from rotorlab.training.results import Results

TERMS = {FULL: "with its own recipe", EQUAL: "at equal budget"}
DIFFERENCES = (
    "Accuracies are in per cent, and a row compares one regime only. The protocols still differ. "
    "RotorNet trains for its own number of steps, on new crops of the training stretches. Under "
    "`matched` it crops from surrogates (unless a study turns them off, as MSDCAN's does), which "
    "are told the noise level, as no other model is. "
    "*Equal budget* takes all that away: there it has the study's own windows, epochs and "
    "optimiser. An empty cell was not run."
)


def without_its_ablations(table: pd.DataFrame) -> pd.DataFrame:
    return table[(table["model"] != OURS) | table["variant"].isin(["full", EQUAL])]


def beside_published(results: Results) -> pd.DataFrame:
    """Each accuracy that a paper gives for its own model, where RotorNet ran in the same regime."""
    rows = []
    for study in results.where(simulated=False).per("study"):
        for data in study.per("dataset"):
            for claim in published_accuracies(data.table).to_dict("records"):
                same = data.where(regime=claim["regime"], snr_db=claim["snr_db"])
                cells = {
                    "Reproduced": _percent(same.where(model=claim["model"], variant="full")),
                    "RotorNet": _percent(same.where(model=OURS, variant="full")),
                    "RotorNet, equal budget": _percent(same.where(model=OURS, variant=EQUAL)),
                }
                note = f" ({claim['caveat']})" if claim["caveat"] else ""
                names = {"Paper": claim["model"], "Data": claim["dataset"]}
                names |= {"Regime": claim["regime"], "SNR": snr_label(claim["snr_db"])}
                if cells["RotorNet"]:
                    rows.append(names | {"Published": f"{claim['published']:.2f}{note}"} | cells)
    return pd.DataFrame(rows)


def _percent(results: Results) -> str:
    return mean_accuracy(results.table)


def standings(results: Results) -> list[str]:
    """For each study and data set: RotorNet against the best other model in each regime and SNR."""
    lines = []
    for study in results.per("study"):
        for data in study.where(variant=["full", EQUAL]).per("dataset"):
            summary = summarise(data.table)
            clauses = [
                f"{terms} {standing}"
                for variant, terms in TERMS.items()
                if (standing := _standing(summary, variant))
            ]
            if clauses:
                where = f"{data_of(data.table)} in the {data.table['study'].iloc[0]} study"
                lines.append(f"On {where}, {'; '.join(clauses)}.")
    return lines


def overall(results: Results) -> str:
    """The end of a sentence about RotorNet: how often it beats the best other model."""
    summaries = [
        summarise(data.table) for study in results.per("study") for data in study.per("dataset")
    ]
    clauses = []
    for variant, terms in TERMS.items():
        leads = pd.concat(_pairs(summary, variant)["lead"] for summary in summaries)
        if len(leads):
            won, lost = (leads > 0).sum(), (leads < 0).sum()
            clauses.append(f"{won} of {len(leads)} comparisons {terms}, and a lower one in {lost}")
    listed = "; and in ".join(clauses)
    return listed and f"has a higher mean than the best other model that was run in {listed}."


def _pairs(summary: pd.DataFrame, variant: str) -> pd.DataFrame:
    """RotorNet beside the best other whole model, in each regime and at each SNR."""
    case, others = ["regime", "SNR"], summary[summary["variant"] == FULL]
    rivals = others[others["model"] != OURS].sort_values("mean").groupby(case).tail(1)
    ours = summary[(summary["model"] == OURS) & (summary["variant"] == variant)]
    pairs = ours.merge(rivals, on=case, suffixes=("", "_rival"))
    return pairs.assign(lead=(pairs["mean"] - pairs["mean_rival"]).round(6))


def _standing(summary: pd.DataFrame, variant: str) -> str:
    if (pairs := _pairs(summary, variant)).empty:
        return ""
    worst, n_lost = pairs.loc[pairs["lead"].idxmin()], (pairs["lead"] < 0).sum()
    scores = (
        f"{worst['mean']:.1f}% against {worst['mean_rival']:.1f}% for `{worst['name_rival']}` "
        f"({worst['regime']}, {worst['SNR']})"
    )
    if len(pairs) == 1:
        verb = "**loses**" if n_lost else "leads" if worst["lead"] > 0 else "is level"
        return f"it {verb}, with {scores}"
    if n_lost:
        return f"it **loses** {n_lost} of {len(pairs)} comparisons, at worst with {scores}"
    return f"it loses none of {len(pairs)} comparisons, and the closest is {scores}"


def ablations(results: Results) -> str:
    """What each variant gains or loses, on one data set."""
    means = 100 * results.table.groupby("variant", sort=False)["accuracy"].mean()
    changes = (means.drop("full") - means["full"]).sort_values()
    listed = ", ".join(f"`{name}` {change:+.1f}" for name, change in changes.items())
    whole = f"On {data_of(results.table)}, RotorNet scores {means['full']:.1f}%."
    return (
        f"{whole} In points, its variants change that by: {listed}."
        if listed
        else f"{whole} No variant was run."
    )
