"""One page for each study, as blocks of Markdown. The pages lie in `studies/`."""

from collections.abc import Mapping

import pandas as pd

from rotorlab.config.settings import OURS
from rotorlab.report import claims, findings, robustness, rotornet, tables
from rotorlab.report.style import TITLES, data_of
from rotorlab.training.results import Results

STAGES = {"train": "Method and training", "ablations": "Ablations", "figures": "All figures"}


def paper(results: Results, board: pd.DataFrame, captions: Mapping[str, str]) -> list[str]:
    study = results.table["study"].iloc[0]
    links = [f"[{title}](../notebooks/{study}_{stage}.html)" for stage, title in STAGES.items()]
    blocks = [f"# {TITLES[study]}", f"Notebooks: {' · '.join(links)}"]
    for rows in results.per("dataset"):
        name = f"{study}_{rows.table['dataset'].iloc[0]}"
        shown = rotornet.without_its_ablations(rows.table)
        blocks += [
            f"## {data_of(rows.table)}",
            bullets(findings.summary(rows)),
            *_figures(captions, f"{name}_accuracy"),
            tables.to_markdown(tables.accuracy_by_snr(shown)),
            f"*{tables.caption('Accuracy', shown)}*",
            *_figures(captions, f"{name}_ablations", f"{name}_confusion_per_snr"),
        ]
    blocks.append("## The paper's claims")
    board = board[board["study"] == study]
    measured = board[board["verdict"] != "not measured"]
    if len(measured):
        dagger = f" {tables.DAGGER_NOTE}" * bool(measured["reconstruction"].any())
        table = tables.to_markdown(claims.for_reading(measured))
        blocks += [claims.RULE, table, f"*{claims.UNITS}{dagger}*"]
    if len(measured) < len(board):
        blocks.append(
            f"{len(board) - len(measured)} of its {len(board)} claims were not measured. "
            "[claims.csv](../claims.csv) lists them."
        )
    return blocks


def our_network(results: Results, captions: Mapping[str, str]) -> list[str]:
    blocks = ["# RotorNet", "Notebook: [Method and ablations](../notebooks/rotornet.html)"]
    blocks += ["## Beside the other models", bullets(rotornet.standings(results))]
    if not (table := rotornet.beside_published(results)).empty:
        blocks += ["## Beside the papers", tables.to_markdown(table)]
    blocks.append(rotornet.DIFFERENCES)
    names = [f"{OURS}_{dataset}_ablations" for dataset in results.table["dataset"].unique()]
    figures = _figures(captions, *names, f"{OURS}_templates")
    return [*blocks, "## Inside", *figures] if figures else blocks


def other_conditions(results: Results, captions: Mapping[str, str]) -> list[str]:
    blocks = ["# Robustness", "Notebook: [Method and tables](../notebooks/robustness.html)"]
    asked = robustness.questions(results.table)
    for name, question in asked.items():
        blocks += [f"## {robustness.TITLES[name]}", question.answer()]
        blocks += _figures(captions, f"robustness_{name}")
    if unasked := [title for name, title in robustness.TITLES.items() if name not in asked]:
        blocks += ["## Not run", bullets(unasked)]
    return blocks


def bullets(lines: list[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def _figures(captions: Mapping[str, str], *names: str) -> list[str]:
    files = [file for name in names if (file := f"{name}.png") in captions]
    return [f"![{captions[file]}](../figures/{file})\n\n*{captions[file]}*" for file in files]
