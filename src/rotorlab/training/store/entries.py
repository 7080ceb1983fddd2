"""The run store: one small file per finished run, under a hash of all that decides its result."""

import json
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rotorlab.data.disk import written_whole
from rotorlab.errors import RotorlabError
from rotorlab.fingerprint import code_digest, digest
from rotorlab.training import loop
from rotorlab.training.run import Outcome, Run

FORMAT = 1


def key_of(run: Run) -> str:
    """A hash of a run's settings, its data and its code: the loop's and its own model's."""
    return digest(run.describe(), code_digest(loop.__name__, run.model.partition(":")[0]))


@dataclass(frozen=True)
class Store:
    """A folder of `<key>.npz` files. Each has a JSON `record` and plain arrays, and no pickle."""

    folder: Path

    def put(self, key: str, run: Run, outcome: Outcome) -> None:
        """Write an entry whole, or not at all."""
        record = {
            "format": FORMAT,
            "dataset": run.task.dataset.name,
            "run": run.describe(),
            "scores": outcome.scores,
            "facts": outcome.facts,
        }
        self.folder.mkdir(parents=True, exist_ok=True)
        with written_whole(self.folder / f"{key}.npz") as file:
            np.savez_compressed(
                file, allow_pickle=False, record=json.dumps(record), **outcome.arrays
            )

    def get(self, key: str) -> Outcome | None:
        """The stored outcome. A damaged entry counts as none, so its run is trained again."""
        path = self.folder / f"{key}.npz"
        try:
            with path.open("rb") as file:
                arrays = dict(np.load(file, allow_pickle=False))
            record = json.loads(arrays.pop("record").item())
        except (FileNotFoundError, EOFError, KeyError, ValueError, zipfile.BadZipFile, zlib.error):
            return None
        if record["format"] > FORMAT:
            raise RotorlabError(f"{path}: written by a newer rotorlab; upgrade to read it")
        return Outcome(record["scores"], record["facts"], arrays)
