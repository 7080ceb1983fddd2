"""Start a project outside the repository, from the repository's own files."""

import re
from pathlib import Path

from dulwich import porcelain

from rotorlab.errors import RotorlabError

PATTERNS = (
    *("notebooks/*.ipynb", "dvc.yaml", "params.yaml", "manifests/README.md"),
    *(".dvc/config", ".dvc/.gitignore", ".dvcignore", ".gitignore", ".gitattributes"),
)


def init(folder: Path | str) -> list[Path]:
    """Gives the files written. If any of them is there already, it writes nothing."""
    folder, package = Path(folder), Path(__file__).parent
    # A wheel carries the files. An editable install finds them in the checkout.
    source = package / "starter" if (package / "starter").is_dir() else package.parents[1]
    files = {folder / path.relative_to(source): path for p in PATTERNS for path in source.glob(p)}
    for target in files:
        blocked = next((p for p in target.parents if p.exists() and not p.is_dir()), target)
        if blocked.exists() or blocked.is_symlink():
            raise RotorlabError(f"{blocked} exists, so nothing was written; choose a new folder")
    for target, path in files.items():
        content = path.read_bytes()
        if path.name == "dvc.yaml":  # the code is installed, and not part of the new project
            content = re.sub(rb"(?m)^ *- src/.*\n", b"", content)
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("xb") as file:
            file.write(content)
    if not (folder / ".git").exists():  # DVC works inside a git repository
        porcelain.init(folder).close()
    return list(files)
