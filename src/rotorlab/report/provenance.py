"""Exactly what was run, with what, and what was planned but left out."""

import pandas as pd

from rotorlab.config.settings import FULL
from rotorlab.report.style import code, dataset_label
from rotorlab.report.tables import to_markdown
from rotorlab.training.results import Results


def counts(results: Results) -> tuple[int, int]:
    """How many runs there are, and how many the profile plans."""
    n_done = results.table["key"].nunique()
    return n_done, n_done + len(results.left_out)


def section(results: Results) -> list[str]:
    runs = results.table.drop_duplicates("key")

    def listed(column: str) -> str:
        return "; ".join(runs[column].dropna().unique())

    commits = f" The code was that of commit {listed('commit')}." if listed("commit") else ""
    minutes = runs["train_seconds"].sum() / 60
    time = f"{minutes / 60:.1f} hours" if minutes > 90 else f"{minutes:.1f} minutes"
    machines = (runs["device"] + " in " + runs["arithmetic"]).value_counts(sort=False)
    where = " and ".join(f"{count:,} on {machine}" for machine, count in machines.items())
    blocks = [
        f"{len(runs):,} runs trained for {time}, added up: {where}. They used "
        f"{listed('software')}.{commits}"
    ]
    if len(results.left_out):
        blocks += [
            to_markdown(_coverage(runs, results.left_out)),
            "An empty cell in any table was not run. [left_out.csv](left_out.csv) names every "
            "planned run that is missing.",
        ]
    return blocks


def _coverage(runs: pd.DataFrame, left_out: pd.DataFrame) -> pd.DataFrame:
    simulated = runs.groupby("dataset")["simulated"].first()
    planned = pd.concat([runs.assign(done=True), left_out.assign(done=False)])
    variants = planned["model"] + "/" + planned["variant"]
    planned["name"] = variants.str.removesuffix(f"/{FULL}")
    rows = []
    for (study, dataset), group in planned.groupby(["study", "dataset"], sort=False):
        has_run = group.groupby("name", sort=False)["done"].any()
        rows.append(
            {
                "Study": study,
                "Data": dataset_label(dataset, simulated.get(dataset, False)),
                "Runs": f"{group['done'].sum()}\xa0of\xa0{len(group)}",
                "Seeds": group["seed"].nunique(),
                "No run at all of": ", ".join(map(code, has_run.index[~has_run])),
            }
        )
    return pd.DataFrame(rows)
