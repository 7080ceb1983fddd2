"""Start a project outside the repository, from the repository's own files."""

import tempfile
from pathlib import Path

from dulwich import porcelain

from rotorlab.config.settings import STARTER
from rotorlab.errors import RotorlabError

PIPELINE = ("notebooks/*.ipynb", "dvc.yaml")
OTHERS = (
    *("params.yaml", "manifests/README.md"),
    *(".dvc/config", ".dvc/.gitignore", ".dvcignore", ".gitignore", ".gitattributes"),
)
FIRST_NOTEBOOKS = (
    *("01_download", "02_segment_and_noise", "03_train_didam", "03_train_mcvsattn"),
    *("03_train_msdcan", "04_ablations", "05_robustness", "06_figures", "07_summary"),
)


def init(folder: Path | str) -> list[Path]:
    """Gives the files written. If any of them is there already, it writes nothing."""
    files = _copies(Path(folder), (*PIPELINE, *OTHERS))
    for target in files:
        blocked = next((p for p in target.parents if p.exists() and not p.is_dir()), target)
        if blocked.exists() or blocked.is_symlink():
            raise RotorlabError(f"{blocked} exists, so nothing was written; choose a new folder")
    _write(files)
    if not Path(folder, ".git").exists():  # DVC works inside a git repository
        porcelain.init(folder).close()
    return list(files)


def upgrade(folder: Path | str) -> Path:
    """Give a project this version's notebooks and dvc.yaml. Gives the folder that has its old ones.

    Notebooks that the user has added stay where they are.
    """
    folder = Path(folder).absolute()
    if not (folder / "params.yaml").is_file() or folder.samefile(STARTER):
        raise RotorlabError(f"{folder}: it is not a project that `rotorlab init` made")
    files = _copies(folder, PIPELINE)
    kept = Path(tempfile.mkdtemp(prefix="before_upgrade_", dir=folder))
    first_version = (folder / "notebooks" / f"{name}.ipynb" for name in FIRST_NOTEBOOKS)
    for path in filter(Path.exists, {*files, *first_version, folder / "dvc.lock"}):
        path.rename(kept / path.name)
    _write(files)
    return kept


def _copies(folder: Path, patterns: tuple[str, ...]) -> dict[Path, Path]:
    return {folder / path.relative_to(STARTER): path for p in patterns for path in STARTER.glob(p)}


def _write(files: dict[Path, Path]) -> None:
    for target, path in files.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("xb") as file:
            file.write(path.read_bytes())
