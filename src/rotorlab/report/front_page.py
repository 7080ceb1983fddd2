"""Gather a profile's results into reports/<profile>/, under a front page."""

import json
import shutil
from pathlib import Path

import pandas as pd

from rotorlab.config import Settings
from rotorlab.report import claims, findings, pages, robustness, rotornet, tables
from rotorlab.report.style import data_of
from rotorlab.results import Results

TITLES = {"msdcan": "MSDCAN", "didam": "DIDAM with NALF", "mcvsattn": "MC-VSAttn"}
SHARED_STAGES = {"download": "Recordings", "segment_and_noise": "Splits, windows and noise"}
STUDY_STAGES = {"train": "Method and training", "ablations": "Ablations", "figures": "All figures"}


def publish(settings: Settings, results: Results, board: pd.DataFrame) -> None:
    """Write the CSV files and the front page, and copy the figures, tables and notebooks."""
    target = settings.report_folder
    stages = [settings.stage_folder(stage) for stage in SHARED_STAGES]
    stages += [settings.stage_folder(a, b) for b in settings.params.studies for a in STUDY_STAGES]
    stages += [settings.stage_folder("robustness", part) for part in settings.params.beyond]
    captions: dict[str, str] = {}
    for kind in ("figures", "tables", "notebooks"):
        (target / kind).mkdir(parents=True, exist_ok=True)
    for stage in stages:
        for path in stage.glob("*/*"):
            shutil.copyfile(path, target / path.parent.name / path.name)
        if (path := stage / "captions.json").is_file():
            captions |= json.loads(path.read_text(encoding="utf-8"))
    results.write_csv(target / "runs.csv")
    board.to_csv(target / "claims.csv", index=False, lineterminator="\n")
    markdown = _front_page(settings, results, board, captions)
    _write(target / "README.md", markdown)
    _write(target / "index.html", pages.markdown_page(markdown, f"rotorlab: {settings.profile}"))
    _write(target / "metrics.json", json.dumps(_metrics(results), indent=2) + "\n")


def _write(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", newline="\n")


def _metrics(results: Results) -> dict[str, float]:
    """Mean accuracies, for `dvc metrics diff`."""
    table = tables.with_labels(results.table)
    names = table[["study", "dataset", "model", "variant", "regime", "SNR"]].agg("/".join, axis=1)
    more = table[["protocol", "train_noise", "noise", "scaling"]].agg("/".join, axis=1)
    names = names.where(table["study"] != "robustness", names + "/" + more)
    return table["accuracy"].groupby(names, sort=False).mean().round(4).to_dict()


def _front_page(
    settings: Settings, results: Results, board: pd.DataFrame, captions: dict[str, str]
) -> str:
    table = results.table
    blocks = [f"# rotorlab results: the `{settings.profile}` profile"]
    if table["simulated"].any():
        blocks.append(
            "> Data sets marked *simulated* come from the project's simulator. Their scores show "
            "that the pipeline works, and say nothing about real machines or about the papers."
        )
    blocks += _scoreboard(settings, board)
    for study in settings.params.studies:
        blocks += _study(study, results.where(study=study), captions)
    if "rotornet" in settings.params.beyond:
        blocks += _rotornet(results.where(study=list(settings.params.studies)))
    if "robustness" in settings.params.beyond:
        blocks += _robustness(results.where(study="robustness"), captions)
    trainings = table.drop_duplicates("key")
    links = [f"[{title}](notebooks/{stage}.html)" for stage, title in SHARED_STAGES.items()]
    blocks += [
        "## How to read this",
        "The regime says what a model trained on. `matched`: one fixed draw of noise at the test "
        "SNR. `augmented`: new crops and new noise at every step. `clean`: no noise. Recordings "
        "are split before they are cut into windows, and the test part chooses nothing.",
        f"{len(trainings)} runs took {trainings['train_seconds'].sum() / 60:.1f} minutes, added up,"
        f" on {', '.join(trainings['device'].unique())}. [runs.csv](runs.csv) has every score. "
        "[figures/](figures/) has every figure as PNG and PDF, and [tables/](tables/) every table "
        "as LaTeX.",
        f"Notebooks: {', '.join(links)}, [Summary](notebooks/summary.html). GitHub shows HTML as "
        "source, so open them from a clone.",
    ]
    return "\n\n".join(blocks) + "\n"


def _scoreboard(settings: Settings, board: pd.DataFrame) -> list[str]:
    blocks = ["## Scoreboard", tables.to_markdown(claims.tally(board)), claims.RULE]
    measured = board[board["verdict"] != "not measured"]
    if absent := sorted(set(board["dataset"]) - set(measured["dataset"])):
        blocks.append(
            f"No claim was measured on {', '.join(f'`{name}`' for name in absent)}. A stand-in "
            "never settles a claim about another data set."
        )
    if "cwru" in set(measured["dataset"]):
        blocks.append(_healthy_cwru(settings))
    for study, rows in measured.groupby("study", sort=False):
        blocks += [f"### Claims of {TITLES[study]}", tables.to_markdown(claims.for_reading(rows))]
    dagger = f" {tables.DAGGER_NOTE}" if board["reconstruction"].any() else ""
    return [
        *blocks,
        f"[claims.csv](claims.csv) has all {len(board)} claims. {claims.UNITS}{dagger}",
    ]


def _healthy_cwru(settings: Settings) -> str:
    windows = pd.read_csv(settings.stage_folder("segment_and_noise") / "windows.csv")
    healthy = windows.query("dataset == 'cwru' and label == 'healthy' and part == 'test'")
    overlaps = " and ".join(f"{row.overlap:.0%} ({row.study})" for row in healthy.itertuples())
    return (
        f"CWRU's healthy class was read at {len(settings.params.cwru_healthy_files)} of its 4 loads"
        f", and its neighbouring test windows overlap by {overlaps}."
    )


def _study(study: str, results: Results, captions: dict[str, str]) -> list[str]:
    links = [f"[{title}](notebooks/{study}_{stage}.html)" for stage, title in STUDY_STAGES.items()]
    blocks = [f"## {TITLES[study]}", " · ".join(links)]
    for rows in results.per("dataset"):
        dataset, shown = rows.table["dataset"].iloc[0], rotornet.without_its_ablations(rows.table)
        blocks += [
            f"### {data_of(rows.table)}",
            "\n".join(f"- {line}" for line in findings.summary(rows)),
            *_figure(f"{study}_{dataset}_accuracy.png", captions),
            tables.to_markdown(tables.accuracy_by_snr(shown)),
            tables.caption("Accuracy", shown),
        ]
    return blocks


def _rotornet(results: Results) -> list[str]:
    blocks = ["## RotorNet", "[Method and ablations](notebooks/rotornet.html)"]
    blocks.append("\n".join(f"- {line}" for line in rotornet.standings(results)))
    if not (table := rotornet.beside_published(results)).empty:
        blocks += [tables.to_markdown(table), rotornet.DIFFERENCES]
    return blocks


def _robustness(results: Results, captions: dict[str, str]) -> list[str]:
    blocks = ["## Robustness", "[Method and tables](notebooks/robustness.html)"]
    for question in robustness.questions(results.table).values():
        figure = _figure(f"robustness_{question.name}.png", captions)
        blocks += [f"### {question.title}", question.answer(), *figure, f"*{question.caption}*"]
    return blocks


def _figure(name: str, captions: dict[str, str]) -> list[str]:
    return [f"![{captions[name]}](figures/{name})"] if name in captions else []
