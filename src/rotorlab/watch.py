"""List the checksums of a manifest and its files, so that DVC notices when one changes.

python -m rotorlab.watch NAME
"""

import hashlib
import sys

from rotorlab.config import load_settings
from rotorlab.data.manifest_rows import read_rows
from rotorlab.errors import RotorlabError


def write_checksums(name: str) -> None:
    settings = load_settings()
    manifest = settings.manifest(name)
    lines = []
    for title, path in {
        manifest.name: manifest,
        **{r.file: r.path for r in read_rows(manifest)},
    }.items():
        with path.open("rb") as file:
            lines.append(f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {title}\n")
    target = settings.root / "manifests" / f"{name}.sha256"
    target.parent.mkdir(exist_ok=True)
    target.write_text("".join(lines), encoding="utf-8", newline="\n")


if __name__ == "__main__":
    try:
        write_checksums(sys.argv[1])
    except RotorlabError as error:
        sys.exit(f"error: {error}")
