"""One finished run as one small file: a JSON `record` and plain arrays, with no pickle."""

import io
import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rotorlab.data.disk import written_whole
from rotorlab.errors import RotorlabError
from rotorlab.training.run import Outcome

FORMAT = 2


def to_bytes(key: str, outcome: Outcome) -> bytes:
    record = {"format": FORMAT, "key": key, "scores": outcome.scores, "facts": outcome.facts}
    file = io.BytesIO()
    text = np.array(json.dumps(record).encode())
    np.savez_compressed(file, allow_pickle=False, record=text, **outcome.arrays)
    return file.getvalue()


def from_bytes(key: str, content: bytes, where: object) -> Outcome | None:
    """A damaged entry counts as none, so its run is trained again. So does another key's."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as packed:
            # `read` checks each array's CRC, and the file's last bytes say how many there are.
            members = {
                Path(n).with_suffix("").as_posix(): packed.read(n) for n in packed.namelist()
            }
        if len(members) != int.from_bytes(content[-12:-10], "little"):
            return None
        arrays = {n: np.load(io.BytesIO(data), allow_pickle=False) for n, data in members.items()}
        record: dict[str, Any] = json.loads(arrays.pop("record").item())
        version = int(record["format"])
    except Exception:  # zipfile, zlib and NumPy each have errors of their own
        return None
    if version > FORMAT:
        raise RotorlabError(f"{where}: written by a newer rotorlab; upgrade to read it")
    if record.get("key", key) != key:
        return None
    return Outcome(record["scores"], record["facts"], arrays)


@dataclass(frozen=True)
class Store:
    """A folder of `<key>.npz` files."""

    folder: Path

    def put(self, key: str, outcome: Outcome) -> None:
        """Write an entry whole, or not at all."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with written_whole(self.folder / f"{key}.npz") as file:
            file.write(to_bytes(key, outcome))

    def get(self, key: str) -> Outcome | None:
        path = self.folder / f"{key}.npz"
        return from_bytes(key, path.read_bytes(), path) if path.is_file() else None
