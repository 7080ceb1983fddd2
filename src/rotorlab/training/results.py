"""What training hands to the reports: a table of evaluations, and the arrays behind it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from rotorlab.config.settings import STUDIES, Settings
from rotorlab.errors import RotorlabError

IDENTITY = [
    *("study", "dataset", "model", "variant", "protocol", "regime", "noise", "snr_db", "seed"),
    *("fold", "train_noise", "scaling"),
]
RUN = ["study", "dataset", "model", "variant", "key", "run"]
TYPES = {"snr_db": float, **dict.fromkeys(("n_parameters", "epochs", "steps"), "Int64")}


@dataclass(frozen=True)
class Results:
    """`table` is runs.csv: one row per evaluation. `left_out` lists planned runs that it lacks."""

    table: pd.DataFrame
    arrays: dict[str, np.ndarray] = field(repr=False)
    left_out: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=RUN), repr=False)

    def where(self, **values: Any) -> Self:
        """The rows with these values. A list allows any of its items; `snr_db=None` is no noise."""
        table = self.table
        for column, value in values.items():
            allowed = value if isinstance(value, list) else [value]
            table = table[table[column].isin([np.nan if v is None else v for v in allowed])]
        return replace(self, table=table)

    def per(self, column: str) -> list[Self]:
        """The rows of each value of `column`, in order of appearance."""
        return [self.where(**{column: value}) for value in self.table[column].unique()]

    def stack(self, name: str) -> np.ndarray:
        """One array of every row that has it, along a new first axis.

        `name` is `classes`, `history/<value>`, `confusion`, or for the first seed `labels`,
        `embedding` and what the model's `inspect` gave.
        """
        found = [
            self.arrays[path]
            for key, index in zip(self.table["key"], self.table["evaluation"], strict=True)
            for path in (f"{key}/{name}", f"{key}/{index}/{name}")
            if path in self.arrays
        ]
        return np.stack(found) if found else np.empty(0)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.write_csv(folder / "runs.csv")
        self.left_out.to_csv(folder / "left_out.csv", index=False, lineterminator="\n")
        np.savez_compressed(folder / "arrays.npz", allow_pickle=False, **self.arrays)

    def write_csv(self, path: Path) -> None:
        flags = self.table["simulated"].map({True: "true", False: "false"})
        self.table.assign(simulated=flags).to_csv(path, index=False, lineterminator="\n")

    @classmethod
    def load(cls, folders: Iterable[Path]) -> Self:
        """The results saved in these folders, together. A row that stands in two counts once."""
        tables, left_out = [], []
        arrays: dict[str, np.ndarray] = {}
        for folder in folders:
            if not (path := folder / "runs.csv").is_file():
                raise RotorlabError(
                    f"{path}: not found; run `dvc repro`, or the {folder.parent.name} notebook "
                    f"for {folder.name!r}"
                )
            tables.append(read_table(path))
            left_out.append(read_table(folder / "left_out.csv"))
            with np.load(folder / "arrays.npz", allow_pickle=False) as stored:
                arrays |= dict(stored)
        table = pd.concat(tables).drop_duplicates(IDENTITY, ignore_index=True)
        return cls(table, arrays, pd.concat(left_out).drop_duplicates("key", ignore_index=True))


def read_table(path: Path) -> pd.DataFrame:
    types = dict.fromkeys([*RUN, "commit"], str) | TYPES
    return pd.read_csv(path, dtype=types, keep_default_na=False, na_values=[""])


def load_results(settings: Settings, *names: str) -> Results:
    """What the stages saved for these of `studies` and `beyond`, or for all."""
    return Results.load(
        settings.stage_folder(stage, name)
        for name in names or (*settings.params.studies, *settings.beyond)
        for stage in (("train", "ablations") if name in STUDIES else ("robustness",))
    )
