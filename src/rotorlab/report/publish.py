"""Gather what a profile's stages made into reports/<profile>/."""

import json
import re
import shutil
from pathlib import Path

import pandas as pd

from rotorlab.config.settings import Settings
from rotorlab.report import front_page, pages, study_pages, tables
from rotorlab.training.results import Results
from rotorlab.training.store import archives


def publish(settings: Settings, results: Results, board: pd.DataFrame) -> None:
    """Write the CSV files and the pages, and copy the figures, tables and notebooks."""
    target = settings.report_folder
    for kind in ("figures", "tables", "notebooks", "studies"):
        (target / kind).mkdir(parents=True, exist_ok=True)
    captions = _copy_stages(settings)
    results.write_csv(target / "runs.csv")
    for name, table in (("claims", board), ("left_out", results.left_out)):
        table.to_csv(target / f"{name}.csv", index=False, lineterminator="\n")
    _write(target / "metrics.json", json.dumps(_metrics(results), indent=2) + "\n")

    front = front_page.blocks(settings, results, board)
    _write_page(front, target / "README.md", target / "index.html", settings.profile)
    papers = results.where(study=list(settings.params.studies))
    for name in (*settings.params.studies, *settings.beyond):
        if name == "rotornet":
            blocks = study_pages.our_network(papers, captions)
        elif name == "robustness":
            blocks = study_pages.other_conditions(results.where(study=name), captions)
        else:
            blocks = study_pages.paper(results.where(study=name), board, captions)
        path, blocks = target / "studies" / f"{name}.md", ["[All results](../README.md)", *blocks]
        _write_page(blocks, path, path.with_suffix(".html"), front_page.PAGES[name])

    if settings.published_folder.parent == target:
        for study, keys in results.table.groupby("study")["key"]:
            # A template learnt from few or clean windows can be an excerpt of a recording.
            # The report draws those of DIDAM's study, which average many.
            without = () if study == "didam" else ("templates",)
            archive = settings.published_folder / f"{study}.zip"
            archives.pack(settings.store_folder, keys, archive, without)


def _copy_stages(settings: Settings) -> dict[str, str]:
    """Gives the caption of each figure and table."""
    stages = [settings.stage_folder(stage) for stage in front_page.STAGES]
    for study in settings.params.studies:
        stages += [settings.stage_folder(stage, study) for stage in study_pages.STAGES]
    stages += [settings.stage_folder("robustness", part) for part in settings.beyond]
    captions: dict[str, str] = {}
    for stage in stages:
        for path in stage.glob("*/*"):
            shutil.copyfile(path, settings.report_folder / path.parent.name / path.name)
        if (path := stage / "captions.json").is_file():
            captions |= json.loads(path.read_text(encoding="utf-8"))
    return captions


def _write_page(blocks: list[str], as_markdown: Path, as_html: Path, title: str) -> None:
    """Twice, because GitHub renders only Markdown, and a browser only HTML."""
    markdown = "\n\n".join(blocks) + "\n"
    _write(as_markdown, markdown)
    markdown = markdown.replace("](../README.md)", "](../index.html)")
    markdown = re.sub(r"(\]\(studies/\w+)\.md\)", r"\1.html)", markdown)
    _write(as_html, pages.markdown_page(markdown, f"rotorlab: {title}"))


def _write(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", newline="\n")


def _metrics(results: Results) -> dict[str, float]:
    """Mean accuracies, for `dvc metrics diff`."""
    table = tables.with_labels(results.table)
    names = table[["study", "dataset", "model", "variant", "regime", "SNR"]].agg("/".join, axis=1)
    more = table[["protocol", "train_noise", "noise", "scaling"]].agg("/".join, axis=1)
    names = names.where(table["study"] != "robustness", names + "/" + more)
    return table["accuracy"].groupby(names, sort=False).mean().round(4).to_dict()
