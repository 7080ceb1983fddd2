"""The top of the front page: the findings in a few sentences, one figure and one table."""

import pandas as pd
from matplotlib.figure import Figure

from rotorlab.config.settings import EQUAL, FULL, OURS
from rotorlab.report import claims, findings, robustness, rotornet, scores, tables
from rotorlab.report.style import TITLES, at_snr, data_of, panels, snr_label
from rotorlab.training.results import Results

CAPTION = (
    "Each paper's model and RotorNet, on the study's first data set. Bars are 95% intervals, where "
    "there are several seeds."
)
HELD = ["reproduced", "exceeded"]


def sentences(results: Results, board: pd.DataFrame) -> list[str]:
    papers = results.where(study=list(TITLES))
    lines = [_paper(study, board) for study in papers.per("study")]
    if standing := rotornet.overall(papers):
        lines.append(f"**RotorNet**, our own network, {standing}")
    if not (beyond := results.where(study="robustness").table).empty:
        lines += filter(None, [robustness.in_brief(beyond)])
    return lines


def _paper(results: Results, board: pd.DataFrame) -> str:
    study, first = results.table["study"].iloc[0], results.per("dataset")[0]
    judged = board[(board["study"] == study) & board["verdict"].isin([*HELD, "not reproduced"])]
    kinds = {
        "accuracies of its model": judged[judged["claim"].str.startswith(f"{study} (")],
        "rankings": judged[judged["unit"] != "per cent"],
    }
    counts = [
        f"{rows['verdict'].isin(HELD).sum()} of {len(rows)} {kind}"
        for kind, rows in kinds.items()
        if len(rows)
    ]
    held = f"of the claims that we could judge, {' and '.join(counts)} hold."
    verdict = held if counts else "none of its claims could be judged here."
    own = _harshest(findings.own_model(first))
    snr_db, regime = own.table[["snr_db", "regime"]].iloc[0]
    published = _published(first, snr_db, regime)
    score = (
        f"On {data_of(own.table)} {at_snr(snr_db)} (`{regime}`) it scores "
        f"{100 * own.table['accuracy'].mean():.1f}%"
        + (f", and its paper gives {published}%." if published else ".")
    )
    means, where = findings.standing(first, "model")
    if len(rivals := means.iloc[1:]):
        lead = round(means.iloc[0] - rivals.max(), 1)
        gap = f"{abs(lead)} points {'ahead of' if lead > 0 else 'behind'}" if lead else "level with"
        score += f" It is {gap} its best baseline, `{rivals.idxmax()}`, {where}."
    return f"**{TITLES[study]}**: {verdict} {score}"


def _harshest(results: Results) -> Results:
    return results.where(snr_db=results.table["snr_db"].min())


def _published(results: Results, snr_db: float, regime: str) -> str:
    rows = claims.published_accuracies(results.table)
    rows = rows[rows["snr_db"].isin([snr_db]) & (rows["regime"] == regime)]
    return "".join(f"{row.published:.2f}{'‡' * bool(row.caveat)}" for row in rows.itertuples())


def headlines(results: Results) -> pd.DataFrame:
    """Each paper's model on each data set, in each regime, at the harshest SNR."""
    rows = []
    for study in results.where(study=list(TITLES)).per("study"):
        model = study.table["study"].iloc[0]
        for data in study.per("dataset"):
            for own in _harshest(data.where(model=model, variant=FULL)).per("regime"):
                snr_db, regime = own.table[["snr_db", "regime"]].iloc[0]
                ours = data.where(model=OURS, regime=regime, snr_db=snr_db)
                rows.append(
                    {
                        "Study": TITLES[model].split()[0],
                        "Task": f"{data_of(data.table)}, {snr_label(snr_db)}",
                        "Regime": regime,
                        "Published": _published(data, snr_db, regime),
                        "Reproduced": tables.mean_accuracy(own.table),
                        "RotorNet": tables.mean_accuracy(ours.where(variant=FULL).table),
                        "RotorNet, equal budget": tables.mean_accuracy(
                            ours.where(variant=EQUAL).table
                        ),
                    }
                )
    return pd.DataFrame(rows)


def figure(results: Results) -> Figure:
    """A panel for each study that varies the SNR, or else for each study."""
    firsts = [study.per("dataset")[0] for study in results.where(study=list(TITLES)).per("study")]
    shown = [rows for rows in firsts if rows.table["snr_db"].nunique(dropna=False) > 1] or firsts
    drawn, axes = panels(len(shown), 3, 2.5, 0.3)
    for ax, rows in zip(axes, shown, strict=True):
        study = rows.table["study"].iloc[0]
        own = findings.own_model(rows).table
        regimes = rows.where(model=study).table["regime"].unique().tolist()
        scores.lines(ax, rows.where(model=[study, OURS], variant=FULL, regime=regimes).table)
        per_class = own["n_train"].iloc[0] // own["n_classes"].iloc[0]
        ax.set_title(f"{data_of(own)}\n{per_class} training windows per class")
        ax.legend(loc="best", edgecolor="none", framealpha=1, handlelength=3, fontsize="small")
    return drawn
