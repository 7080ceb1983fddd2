"""A run's key: a hash of its settings, of what its data really is, and of the code that it uses."""

import pkgutil
from dataclasses import MISSING, fields
from typing import Any

from rotorlab.data.recordings import Dataset, Hashes
from rotorlab.data.windows.task import Task
from rotorlab.fingerprint import digest
from rotorlab.training.run import Run
from rotorlab.training.store.user_code import Description, UsersModel
from rotorlab.training.store.versions import ENGINE, version_of

KEY_LENGTH = 24  # the keys of format 1 have 20


class Keys:
    """Gives the keys of many runs, and hashes each signal and each user's model once.

    Use a new one whenever the user's code may have run, since that can change either.
    """

    def __init__(self) -> None:
        self.hashes: Hashes = {}
        self.known: dict[int, tuple[Any, Any]] = {}  # by id, with the object to keep that id taken
        self.modules = {ENGINE}  # of rotorlab, that these keys stand for

    def __call__(self, run: Run) -> str:
        return digest(self.describe(run), length=KEY_LENGTH)

    def describe(self, run: Run) -> dict[str, Any]:
        """All that the result depends on, but for defaults: a new setting keeps the old keys."""
        task = run.task
        names = [r.name for r in task.dataset.recordings if task.shared_noise]  # they seed it
        return {
            "data": [*self.data(task.dataset), *([digest(names)] if names else [])],
            "task": _changed(task, skipped=("dataset", "windowing")),
            "windowing": _changed(task.windowing),
            "evaluations": run.evaluations,
            "model": self.model(run),
            "recipe": _changed(run.recipe),
            "engine": version_of(ENGINE),
        } | ({} if type(task) is Task else {"cut by": self._code(UsersModel(type(task), {}))})

    def setup(self, run: Run, whole: Dataset | None = None) -> str:
        """The same for runs that differ only in their seed, their fold of `whole`, or their SNR."""
        described = self.describe(run)
        described |= {"data": self.data(whole or run.task.dataset), "evaluations": None}
        described["task"] |= {"seed": None, "protocol": run.task.dataset.protocol}
        if run.task.regime == "matched":
            described["task"]["train_snr_db"] = None
        return digest(described, length=8)

    def data(self, dataset: Dataset) -> list[str]:
        if id(dataset) not in self.known:
            checksum, modules = dataset.identity(self.hashes)
            self.modules |= modules
            self.known[id(dataset)] = dataset, [checksum, *sorted(map(version_of, modules))]
        return self.known[id(dataset)][1]

    def model(self, run: Run) -> list:
        model = run.model
        if isinstance(model, UsersModel):
            return [self._code(model)]
        if isinstance(model, str) and model.startswith("rotorlab."):
            module, _, name = model.partition(":")
            self.modules.add(module)
            return [version_of(module), name, run.options]
        model = pkgutil.resolve_name(model) if isinstance(model, str) else model
        return [self._code(UsersModel(model, run.options))]

    def _code(self, model: UsersModel) -> str:
        if id(model) not in self.known:
            description = Description(model)
            self.modules |= description.ours
            self.known[id(model)] = model, description.digest
        return self.known[id(model)][1]


def key_of(run: Run) -> str:
    return Keys()(run)


def modules_of(run: Run) -> list[str]:
    """Those of rotorlab that train the run."""
    keys = Keys()
    keys.model(run)
    return sorted(keys.modules)


def _changed(settings: Any, skipped: tuple[str, ...] = ()) -> dict[str, Any]:
    return {
        field.name: getattr(settings, field.name)
        for field in fields(settings)
        if field.name not in skipped
        if field.default is MISSING or getattr(settings, field.name) != field.default
    }
