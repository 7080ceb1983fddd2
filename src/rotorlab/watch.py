"""List what each page depends on, with checksums, so that DVC runs only the pages that changed.

DVC cannot see these for itself: an installed rotorlab, a user's model and its helpers, recordings
that were placed by hand, the published runs, and the run store.
"""

import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, get_args

from rotorlab.config.schema import Beyond
from rotorlab.config.settings import Settings
from rotorlab.config.studies import Study
from rotorlab.data.disk import sha256
from rotorlab.errors import RotorlabError
from rotorlab.fingerprint import PACKAGE, digest, imports_in

UPGRADE = "this project's dvc.yaml is from rotorlab 0.1; run `rotorlab init --upgrade .` in it"


def notebook_of(settings: Settings, name: str) -> Path:
    """The one named after the page, with or without a number; or else the one for any study."""
    folder = settings.root / "notebooks"
    own = [p for p in folder.glob("*.ipynb") if re.fullmatch(rf"(\d+_)?{re.escape(name)}", p.stem)]
    if not (path := min(own, default=folder / "any_study.ipynb")).is_file():
        raise RotorlabError(f"{folder}: it has no notebook for '{name}', and no {path.name}")
    return path


def write_inputs(settings: Settings) -> None:
    """One file for each page. Settings or code that have changed are first checked in full."""
    params, own_copy = settings.params, settings.root / "src" / "rotorlab"
    code = {"rotorlab": _of_folder(own_copy if own_copy.is_dir() else PACKAGE)}
    studies = {name: settings.study(name) for name in settings.study_names}
    keys = params.model_dump(include={"models", "reuse_published", "train_missing"})
    runs = {"settings": digest(keys)}
    if params.reuse_published:
        runs["published runs"] = digest([sha256(archive) for archive in settings.archives])
    if params.train_missing is not True:
        entries = sorted(settings.store_folder.glob("*.npz"))
        runs["store"] = digest([(entry.name, entry.stat().st_size) for entry in entries])
    models = {name: dict(_users_modules(study)) for name, study in studies.items()}
    _check_once(settings, digest(sha256(settings.root / "params.yaml"), code, models))

    data = {name: dict(_data(study)) for name, study in studies.items()}
    whole = {
        name: _keys(study.without("ablations")) | data[name] for name, study in studies.items()
    }
    pages = {name: _keys(studies[name]) | data[name] | models[name] | runs for name in studies}
    pages["recordings"] = {k: v for name in studies for k, v in whole[name].items()}
    pages["summary"] = {"studies": digest(list(studies))}
    for name in settings.beyond:  # these may set the other studies beside their own
        for other in params.studies:
            pages[name] |= whole[other] | models[other]
    folder = settings.build_folder / "inputs"
    folder.mkdir(parents=True, exist_ok=True)
    for name in get_args(Beyond):
        (folder / f"{name}.txt").write_text("not run\n", "utf-8")
    for name, inputs in pages.items():
        notebook = notebook_of(settings, name)
        inputs |= code | {notebook.name: sha256(notebook)}
        lines = "".join(f"{checksum[:20]}  {title}\n" for title, checksum in inputs.items())
        (folder / f"{name}.txt").write_text(lines, "utf-8", newline="\n")


def _check_once(settings: Settings, state: str) -> None:
    stamp = settings.build_folder / "checked.txt"
    if not stamp.is_file() or stamp.read_text("utf-8") != state:
        from rotorlab.training import plan  # here, because it imports torch

        plan.check(settings)
        stamp.parent.mkdir(parents=True, exist_ok=True)
        stamp.write_text(state, "utf-8")


def _of_folder(folder: Path) -> str:
    files = (p for p in folder.rglob("*") if p.is_file() and "__pycache__" not in p.parts)
    return digest({path.relative_to(folder).as_posix(): sha256(path) for path in files})


def _keys(study: Study) -> dict[str, str]:
    return {f"the keys of {study.name}": digest(repr([part.stated for part in study.parts]))}


def _data(study: Study) -> Iterator[tuple[str, str]]:
    from rotorlab.training.datasets import sources

    settings = study.settings
    yield "cwru_healthy_files", digest(settings.params.cwru_healthy_files)
    for part in study.parts:
        source: Any
        for name, source in sources(part, next(part.setups())[1]).items():
            for title, path in source.editable_files(name, settings.download_folder).items():
                yield f"{name}/{title}", sha256(path)


def _users_modules(study: Study) -> Iterator[tuple[str, str]]:
    """The files of each `module:Class` that a study names, and the files that they import."""
    root = study.settings.root
    folders = [str(root), str(root / "src"), *sys.path]
    waiting, seen = [name for part in study.parts for name in _module_names(part.stated)], set()
    named = {name.partition(".")[0] for name in waiting}
    while waiting:
        if (name := waiting.pop()) in seen or name.partition(".")[0] == "rotorlab":
            continue
        seen.add(name)
        parent = name.rpartition(".")[0]
        within = [str(Path(folder, *parent.split("."))) for folder in folders]
        spec = PathFinder.find_spec(name.rpartition(".")[2], within)
        path = Path(spec.origin if spec and spec.origin else "")
        installed = any(path.is_relative_to(p) for p in (sys.prefix, sys.base_prefix))
        if path.suffix == ".py" and (not installed or name.partition(".")[0] in named):
            yield f"module {name}", sha256(path)
            package = name if path.stem == "__init__" else parent
            with suppress(SyntaxError, ImportError):  # the check of the settings names these
                waiting += [resolve_name(n, package) for n in imports_in(path.read_bytes())]
            waiting += [parent] if parent else []


def _module_names(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping | list):
        for item in [*value, *value.values()] if isinstance(value, Mapping) else value:
            yield from _module_names(item)
    elif isinstance(value, str) and re.fullmatch(r"[\w.]+:[\w.]+", value):
        yield value.partition(":")[0]


if __name__ == "__main__":
    sys.exit(f"error: {UPGRADE}")
