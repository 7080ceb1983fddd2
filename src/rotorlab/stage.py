"""Run one stage of dvc.yaml: execute its notebook with Papermill, and keep it as a page.

python -m rotorlab.stage STAGE PROFILE [STUDY]
"""

import argparse
import os
import re
import sys
from pathlib import Path

import papermill

from rotorlab.config.settings import load_settings
from rotorlab.errors import RotorlabError
from rotorlab.report.pages import notebook_page

NOTEBOOKS = {
    "download": "01_download",
    "segment_and_noise": "02_segment_and_noise",
    "train": "03_train_{study}",
    "ablations": "04_ablations",
    "robustness": "05_{study}",
    "figures": "06_figures",
    "summary": "07_summary",
}


def run_stage(stage: str, profile: str, study: str | None = None) -> Path:
    """Gives the page's path."""
    settings = load_settings(profile)
    name = NOTEBOOKS[stage].format(study=study)
    _prepare_environment(settings.root)
    try:
        notebook = papermill.execute_notebook(
            str(settings.root / "notebooks" / f"{name}.ipynb"),
            None,
            parameters={"profile": profile, **({"study": study} if study else {})},
            kernel_name="python3",
            cwd=str(settings.root),
            progress_bar=False,
            stderr_file=sys.stderr,  # where the progress line is written
            extra_arguments=["--log-level=CRITICAL", "--HistoryManager.enabled=False"],
        )
    except papermill.PapermillExecutionError as error:
        if error.ename == RotorlabError.__name__:
            raise RotorlabError(error.evalue) from None
        trace = re.sub(r"\x1b\[[0-9;]*m", "", "\n".join(error.traceback))
        raise RotorlabError(f"notebooks/{name}.ipynb failed:\n{trace}") from None

    folder = settings.report_folder if stage == "summary" else settings.stage_folder(stage, study)
    page = folder / "notebooks" / (f"{page_name(stage, study)}.html")
    page.parent.mkdir(parents=True, exist_ok=True)
    title = f"rotorlab: {page.stem.replace('_', ' ')}"
    page.write_text(notebook_page(notebook, title), encoding="utf-8", newline="\n")
    return page


def page_name(stage: str, study: str | None) -> str:
    if study is None:
        return stage
    return study if stage == "robustness" else f"{study}_{stage}"


def _prepare_environment(root: Path) -> None:
    # A queued `dvc exp run` works in a copy of the project, and must import that copy's code.
    paths = [str(root / "src"), *filter(None, [os.environ.get("PYTHONPATH")])]
    os.environ["PYTHONPATH"] = os.pathsep.join(paths)
    # This environment's kernel, even if the user has registered another one as "python3".
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"
    os.environ.setdefault("TQDM_MININTERVAL", "0.5" if sys.stderr.isatty() else "30")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("stage", choices=NOTEBOOKS)
    parser.add_argument("profile")
    parser.add_argument("study", nargs="?")
    try:
        given = parser.parse_args()
        studies = [given.study]
        if given.stage == "robustness" and not given.study:  # each part of `beyond`, if any
            settings = load_settings(given.profile)
            studies, folder = settings.beyond, settings.stage_folder(given.stage)
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "parts.txt").write_text(" ".join(studies), "utf-8")  # DVC wants a file
        for study in studies:
            run_stage(given.stage, given.profile, study)
    except RotorlabError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
