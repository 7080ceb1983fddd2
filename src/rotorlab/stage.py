"""Run one stage of dvc.yaml. Most execute a notebook with Papermill, and keep it as a page.

python -m rotorlab.stage STAGE PROFILE [NAME]
"""

import logging
import os
import re
import shutil
import sys
from pathlib import Path
from typing import Any

from rotorlab.config.settings import Settings, load_settings
from rotorlab.errors import RotorlabError, one_line
from rotorlab.report.publish import gather, page_folder, publish
from rotorlab.watch import UPGRADE, notebook_of, write_inputs


def page(settings: Settings, name: str) -> None:
    from rotorlab.report.html import write_study_page

    folder = page_folder(settings, name)
    write_study_page(_execute(settings, name, folder), folder, name)


def beyond(settings: Settings, name: str) -> None:
    if name in settings.beyond:
        page(settings, name)
    else:  # DVC wants an output
        folder = settings.build_folder / "beyond" / name
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "not_run.txt").write_text(f"`beyond` does not list {name}\n", "utf-8")


def report(settings: Settings) -> None:
    from rotorlab.report.html import write_front_page

    folder = settings.build_folder / "report" / "site"
    write_front_page(_execute(settings, "summary", folder), folder)
    gather(settings, folder)
    (settings.root / "metrics").mkdir(exist_ok=True)
    shutil.copyfile(folder / "metrics.json", settings.root / "metrics" / f"{settings.profile}.json")


def _execute(settings: Settings, name: str, folder: Path) -> Any:
    """Gives the executed notebook."""
    import papermill
    from nbclient.exceptions import DeadKernelError

    path = notebook_of(settings, name)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    _prepare_environment(settings.root)
    parameters = {"profile": settings.profile, "folder": str(folder)}
    try:
        return papermill.execute_notebook(
            str(path),
            None,
            parameters=parameters | ({"name": name} if path.stem == "any_study" else {}),
            kernel_name="python3",
            cwd=str(settings.root),
            progress_bar=False,
            shutdown_kernel="immediate",  # a tidy exit takes a second
            stderr_file=sys.stderr,  # where the progress line is written
            extra_arguments=["--log-level=CRITICAL", "--HistoryManager.enabled=False"],
        )
    except DeadKernelError:
        raise RotorlabError(
            f"notebooks/{path.name}: its kernel was killed, most likely for lack of memory. "
            "Finished runs are stored, so `dvc repro` goes on from there"
        ) from None
    except papermill.PapermillExecutionError as error:
        if error.ename in ("RotorlabError", "OSError", "PermissionError"):
            raise RotorlabError(error.evalue) from None
        if error.ename == "KeyboardInterrupt":
            raise KeyboardInterrupt from None
        trace = re.sub(r"\x1b\[[0-9;]*m", "", "\n".join(error.traceback))
        raise RotorlabError(f"notebooks/{path.name} failed:\n{trace}") from None


def _prepare_environment(root: Path) -> None:
    # A queued `dvc exp run` works in a copy of the project, and must import that copy's code.
    paths = [str(root / "src"), *filter(None, [os.environ.get("PYTHONPATH")])]
    os.environ["PYTHONPATH"] = os.pathsep.join(paths)
    # This environment's kernel, even if the user has registered another one as "python3".
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"
    os.environ.setdefault("TQDM_MININTERVAL", "0.5" if sys.stderr.isatty() else "30")
    logging.getLogger("papermill").setLevel(logging.CRITICAL)


STAGES: dict[str, Any] = {
    "inputs": write_inputs,
    "page": page,
    "beyond": beyond,
    "report": report,
    "publish": lambda settings: print(publish(settings)),
}


def main(stage: str = "", profile: str | None = None, *names: str) -> None:
    if stage not in STAGES:
        raise RotorlabError(UPGRADE if stage else __doc__)
    STAGES[stage](load_settings(profile), *names)


if __name__ == "__main__":
    sys.exit(one_line(lambda: main(*sys.argv[1:])))
