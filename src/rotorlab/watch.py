"""List the checksums of a manifest and its files, so that DVC notices when one changes.

python -m rotorlab.watch NAME
"""

import sys

from rotorlab.config.settings import load_settings
from rotorlab.data.disk import sha256
from rotorlab.data.files.manifest_rows import read_rows
from rotorlab.errors import RotorlabError


def write_checksums(name: str) -> None:
    settings = load_settings()
    manifest = settings.manifest(name)
    paths = {manifest.name: manifest, **{row.file: row.path for row in read_rows(manifest)}}
    lines = [f"{sha256(path)}  {title}\n" for title, path in paths.items()]
    target = settings.root / "manifests" / f"{name}.sha256"
    target.parent.mkdir(exist_ok=True)
    target.write_text("".join(lines), encoding="utf-8", newline="\n")


if __name__ == "__main__":
    try:
        write_checksums(sys.argv[1])
    except RotorlabError as error:
        sys.exit(f"error: {error}")
