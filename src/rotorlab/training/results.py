"""What `evaluate` gives: a table with one row per evaluation, and the arrays behind it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from rotorlab.errors import RotorlabError, suggest

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from rotorlab.training.plan import Planned
    from rotorlab.training.run import Outcome, Run

# Rows that agree in these, and in nothing less, are one row.
IDENTITY = ["study", "dataset", "model", "variant", "sweep", "key", "evaluation"]
COLUMNS = [
    *("study", "dataset", "model", "variant", "protocol", "regime", "noise", "snr_db", "seed"),
    *("n_train", "n_test", "train_seconds", "device", "arithmetic", "accuracy", "precision"),
    *("recall", "f1", "auroc", "simulated", "fold", "train_noise", "scaling", "recipe"),
    *("reconstruction", "validation_accuracy", "n_classes", "window", "epochs", "steps"),
    *("batch_size", "learning_rate", "n_parameters", "software", "commit", "key", "evaluation"),
    *("adaptation", "turns", "mode", "runs_at_once", "setup", "sweep"),
]
TYPES = {
    **dict.fromkeys(("snr_db", "accuracy", "precision", "recall", "f1", "auroc"), float),
    **dict.fromkeys(("n_parameters", "epochs", "steps", "runs_at_once"), "Int64"),
}
LEFT_OUT = ["study", "dataset", "model", "variant", "key", "run"]


@dataclass(frozen=True, repr=False)
class Results:
    """`table` has the columns of runs.csv. `left_out` lists the planned runs that it lacks."""

    table: pd.DataFrame
    outcomes: Mapping[str, "Outcome"] = field(default_factory=dict)
    runs: Mapping[str, "Run"] = field(default_factory=dict)
    left_out: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=LEFT_OUT))

    @classmethod
    def of(
        cls,
        planned: Sequence[tuple[str, "Planned"]],
        outcomes: Mapping[str, "Outcome"],
        setups: Sequence[str],
    ) -> Self:
        rows: list[dict[str, Any]] = []
        left_out = []
        for index, (key, item) in enumerate(planned):
            if key in outcomes:
                rows += _rows(item, key, outcomes[key], setups[index])
            else:
                names = item.study, item.run.task.dataset.name, item.model, item.variant
                left_out.append((*names, key, str(item)))
        table = pd.DataFrame(rows, columns=None if rows else COLUMNS).astype(TYPES)
        return cls(
            table.drop_duplicates(IDENTITY, ignore_index=True),
            outcomes,
            {key: item.run for key, item in planned},
            pd.DataFrame(left_out, columns=LEFT_OUT).drop_duplicates("key", ignore_index=True),
        )

    @classmethod
    def read(cls, folder: Path) -> Self:
        """The tables in a report's folder, or in a page's. They have none of the arrays."""
        if not (folder / "runs.csv").is_file():
            raise RotorlabError(f"{folder / 'runs.csv'}: not found; run `dvc repro` first")
        types = dict.fromkeys([*LEFT_OUT, "commit", "setup", "sweep", "fold"], str) | TYPES
        table, left_out = (
            pd.read_csv(folder / name, dtype=types, keep_default_na=False, na_values=[""])
            for name in ("runs.csv", "left_out.csv")
        )
        return cls(table, left_out=left_out)

    def __add__(self, other: Self) -> Self:
        tables = [table for table in (self.table, other.table) if len(table)] or [self.table]
        return type(self)(
            pd.concat(tables).drop_duplicates(IDENTITY, ignore_index=True),
            {**self.outcomes, **other.outcomes},
            {**self.runs, **other.runs},
            pd.concat([self.left_out, other.left_out]).drop_duplicates("key", ignore_index=True),
        )

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        if not self:
            return f"No results: {len(self.left_out)} runs were not trained."
        return f"{self.caption()}\n{self.summary().to_string(index=False)}"

    def _repr_html_(self) -> str | None:
        return self.summary().to_html(index=False, border=0) if self else None

    def where(self, **values: Any) -> Self:
        """The rows with these values. A list allows any of its items; `snr_db=None` is no noise."""
        table = self.table
        for column, value in values.items():
            if column not in table:
                raise RotorlabError(f"unknown column '{column}'; {suggest(column, table)}")
            allowed = value if isinstance(value, list) else [value]
            blank = any(map(pd.isna, allowed))
            table = table[table[column].isin(allowed) | (table[column].isna() & blank)]
        return replace(self, table=table)

    def per(self, column: str) -> list[Self]:
        """The rows of each value of `column`, in order of appearance."""
        return [self.where(**{column: value}) for value in self.table[column].unique()]

    @property
    def run(self) -> "Run":
        """That of the first row."""
        if not self:
            raise RotorlabError("no row of the results has these values")
        return self.runs[self.table["key"].iloc[0]]

    def stack(self, name: str) -> np.ndarray:
        """One array of every row that has it in the first one's shape, along a new first axis.

        `name` is `history/<value>`, `confusion`, `predictions`, or for the first seed `labels`,
        `embedding` and what the model's `inspect` gave.
        """
        found = [
            self.outcomes[key].arrays[path]
            for key, index in zip(self.table["key"], self.table["evaluation"], strict=True)
            for path in (name, f"{index}/{name}")
            if path in self.outcomes[key].arrays
        ]
        return np.stack([a for a in found if a.shape == found[0].shape]) if found else np.empty(0)

    def history(self) -> pd.DataFrame:
        """One row per row of `table` and epoch, with the loss and all else that was recorded."""
        curves = []
        for index, key in self.table["key"].items():
            arrays = self.outcomes[key].arrays.items()
            values = {n.partition("/")[2]: a for n, a in arrays if n.startswith("history/")}
            curve = pd.DataFrame(values)
            curves.append(curve.assign(epoch=curve.index + 1, row=index))
        rows = self.table.drop(columns="validation_accuracy")
        return pd.concat(curves, ignore_index=True).join(rows, on="row").drop(columns="row")

    def predictions(self, **values: Any) -> pd.DataFrame:
        """One row per test window: its recording, first sample and label, and the prediction."""
        chosen, tables = self.where(**values), []
        for row in chosen.table.itertuples():
            task = self.runs[row.key].task
            predicted = self.outcomes[row.key].arrays.get(f"{row.evaluation}/predictions")
            if predicted is not None:  # entries of format 1 have none
                segments = task.segments("test")
                names = ("dataset", "model", "variant", "sweep", "regime", "noise", "snr_db")
                windows = {
                    **{name: getattr(row, name) for name in (*names, "fold", "seed")},
                    "recording": task.per_window("test", [s.recording.name for s in segments]),
                    "start": np.concatenate([s.start + s.offsets for s in segments]),
                    "label": task.per_window("test", [s.recording.label for s in segments]),
                    "predicted": np.array(task.dataset.classes)[predicted],
                }
                tables.append(pd.DataFrame(windows))
        if not tables:
            raise RotorlabError("no such row has predictions; rotorlab 0.1 did not store them")
        return pd.concat(tables, ignore_index=True)

    def confusion(self, **values: Any) -> pd.DataFrame:
        """Counts of test windows, true by predicted, added up over the seeds and folds."""
        chosen = self.where(**values)._single(["setup", "snr_db", "noise", "scaling"])
        classes = chosen.run.task.dataset.classes
        counts = pd.DataFrame(chosen.stack("confusion").sum(0), classes, classes)
        return counts.rename_axis(index="true", columns="predicted")

    def module(self, **values: Any) -> Any:
        """One run's trained module or estimator. Without `keep_weights`, it is trained again."""
        from rotorlab.training.single import trained_model

        chosen = self.where(**values)._single(["key"])
        return trained_model(chosen.run, self.outcomes[chosen.table["key"].iloc[0]].weights)

    def summary(self, score: str = "accuracy") -> pd.DataFrame:
        """Means over seeds and folds with their 95% intervals, in per cent, by SNR."""
        from rotorlab.report import tables

        return tables.by_snr(self.table, score)

    def caption(self, score: str = "accuracy") -> str:
        from rotorlab.report import tables

        return tables.caption(tables.SCORES[score], self.table)

    def to_latex(self, score: str = "accuracy") -> str:
        """`summary` as a table for the `booktabs` package."""
        from rotorlab.report import tables

        return tables.to_latex(self.summary(score), self.caption(score))

    def plot(self, score: str = "accuracy") -> "Figure":
        """Against the setting that was swept, or else against the SNR, or else as bars."""
        from rotorlab.report import plots

        return plots.scores(self.table, score)

    def _single(self, columns: list[str]) -> Self:
        if len(self.table.drop_duplicates(columns)) > 1:
            names = ["dataset", "model", "variant", "sweep", "regime", "snr_db", "noise"]
            names += ["fold", "seed"] * ("key" in columns)
            varying = [n for n in names if self.table[n].nunique(dropna=False) > 1] or columns
            example = f"{varying[0]}={self.table[varying[0]].tolist()[0]!r}"
            raise RotorlabError(
                f"these rows differ in {', '.join(varying)}; choose, as in {example}"
            )
        return self


def _rows(item: "Planned", key: str, outcome: "Outcome", setup: str) -> Iterator[dict[str, Any]]:
    from rotorlab.models.registry import MODELS, RECONSTRUCTIONS

    run, task, facts = item.run, item.run.task, outcome.facts
    history = outcome.arrays.get("history/validation_accuracy", np.array([np.nan]))
    validation = history[-1] if run.recipe.anneal else history.max()
    train_noise = "shared" if task.shared_noise else "mix" if task.train_noise[1:] else "white"
    swept: dict[str, Any] = {
        k: v if np.isscalar(v) else getattr(v, "__name__", str(v)) for k, v in item.sweep.items()
    }
    reconstructions = {MODELS[name]: source for name, source in RECONSTRUCTIONS.items()}
    for index, (snr_db, kind) in enumerate(run.evaluations):
        row = {
            "study": item.study,
            "dataset": task.dataset.name,
            "model": item.model,
            "variant": item.variant,
            "protocol": task.dataset.protocol,
            "regime": task.regime,
            "noise": "none" if snr_db is None else kind.replace("dispersed", "impulsive"),
            "snr_db": snr_db,
            "seed": task.seed,
            "n_train": run.n_train,
            "n_test": task.n_test,
            "train_seconds": round(facts["train_seconds"], 2),
            "device": facts["device"],
            "arithmetic": facts["precision"],
            **{name: round(value, 6) for name, value in outcome.scores[index].items()},
            "simulated": task.dataset.simulated,
            "fold": item.fold or None,
            "train_noise": train_noise if task.train_snr_db else "none",
            "scaling": "dispersion" if kind == "dispersed" else "power",
            "recipe": "rotornet" if run.recipe.crops else "standard",
            "reconstruction": reconstructions.get(str(run.model)),
            "validation_accuracy": round(float(validation), 6),
            "n_classes": len(task.dataset.classes),
            "window": task.windowing.length,
            "adaptation": run.recipe.adaptation,
            "turns": task.windowing.turns,
            "epochs": None if run.recipe.steps else run.recipe.epochs,
            "steps": run.n_steps if outcome.has_parameters else None,
            "batch_size": run.recipe.batch_size,
            "learning_rate": run.recipe.learning_rate,
            "n_parameters": facts["n_parameters"] or None,
            **{name: facts[name] for name in ("software", "commit")},
            "key": key,
            "evaluation": index,
            "mode": facts.get("mode", facts["device"].partition(" ")[0]),
            "runs_at_once": facts.get("runs_at_once", 1 if "cpu" in facts["device"] else None),
            "setup": setup,
            "sweep": ", ".join(f"{name}={value}" for name, value in swept.items()) or None,
        }
        yield row | {name: value for name, value in swept.items() if name not in row}
