"""Put a finished report in reports/, so that no published result is ever lost by accident."""

import csv
import filecmp
import shutil
import zipfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

from rotorlab.config.settings import Settings
from rotorlab.errors import RotorlabError

PUBLISHED = "paper"  # the profile whose report is committed
OUR_FOLDERS = ("figures", "tables", "studies", "notebooks", "runs")


def page_folder(settings: Settings, name: str) -> Path:
    """Where a notebook's stage keeps its outputs."""
    return settings.build_folder / ("beyond" if name in settings.beyond else "pages") / name


def gather(settings: Settings, folder: Path) -> None:
    """Copy every page with its figures and tables into `folder`, and note which runs they hold."""
    keys = []
    for name in ("recordings", *settings.study_names):
        source = page_folder(settings, name)
        for kind in (path for path in source.iterdir() if path.is_dir()):
            shutil.copytree(kind, folder / kind.name, dirs_exist_ok=True)
        if (source / "runs.zip").is_file():
            keys += (source / "keys.txt").read_text("utf-8").split()
            if settings.profile == PUBLISHED:
                (folder / "runs").mkdir(exist_ok=True)
                shutil.copyfile(source / "runs.zip", folder / "runs" / f"{name}.zip")
    (folder.parent / "keys.txt").write_text("\n".join(keys), "utf-8")


def publish(settings: Settings, replace: bool = False) -> str:
    """Gives a message that says where the report is, and what it lacks."""
    built, target = settings.build_folder / "report" / "site", settings.root / "reports"
    if not (built / "index.html").is_file():
        raise RotorlabError(f"{built}: there is no report; run `dvc repro` first")
    target /= settings.profile
    _recover(target)
    lacking = _lacking(target, built) if settings.profile == PUBLISHED else Counter()
    lines = [f"  {count:>5,} of {what}" for what, count in lacking.items()]
    if lacking and not replace:
        target = target.with_name(f"{PUBLISHED}.local")
        lines.insert(
            0, f"This report lacks runs that reports/{PUBLISHED} has, so that is unchanged:"
        )
        lines.append("To drop those runs and publish this report: rotorlab publish --replace")
    elif lacking:
        lines.insert(0, f"These runs were dropped from reports/{PUBLISHED}:")
    _swap_in(built, target)
    return "\n".join([*lines, f"The report is reports/{target.name}/index.html"])


def _lacking(published: Path, built: Path) -> Counter[str]:
    """The published runs that the new report does not have, counted by study, data and model."""
    names: dict[str, str] = {}
    for archive in published.glob("runs/*.zip"):
        try:
            with zipfile.ZipFile(archive) as packed:
                names |= {Path(name).stem: archive.name for name in packed.namelist()}
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            names[archive.name] = f"{archive.name}, which is damaged"
    with suppress(FileNotFoundError), (published / "runs.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            names[row.get("key") or ""] = (
                f"{row.get('study')}: {row.get('model')} on {row.get('dataset')}"
            )
    present = set((built.parent / "keys.txt").read_text("utf-8").split())
    return Counter(what for key, what in names.items() if key not in present)


def _swap_in(built: Path, target: Path) -> None:
    """The old report stays whole until the new one is, and comes back if anything goes wrong."""
    new, old = _beside(target, "new"), _beside(target, "old")
    files = [path.relative_to(built) for path in built.rglob("*") if path.is_file()]
    present = [path.relative_to(target) for path in target.rglob("*") if path.is_file()]
    others = [path for path in {*present} - {*files} if path.parts[0] not in OUR_FOLDERS]
    same, *_ = filecmp.cmpfiles(built, target, files, shallow=False)
    if len(same) + len(others) == len(present) and len(same) == len(files):
        return
    try:
        shutil.copytree(built, new, copy_function=shutil.copyfile)
        for path in others:  # the user's own files
            (new / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(target / path, new / path)
        if target.exists():
            target.rename(old)
        new.rename(target)
    finally:
        _recover(target)


def _recover(target: Path) -> None:
    """Undo half a swap, and clear away the rest."""
    if _beside(target, "old").exists() and not target.exists():
        _beside(target, "old").rename(target)
    for leftover in ("new", "old"):
        shutil.rmtree(_beside(target, leftover), ignore_errors=True)


def _beside(target: Path, suffix: str) -> Path:
    return target.with_name(f".{target.name}.{suffix}")
