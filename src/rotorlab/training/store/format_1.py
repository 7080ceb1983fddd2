"""Find a run among entries of format 1, by working out the key that it had there.

That key held hashes of the source, which format_1.json keeps. It is looked for only while the code
is still at version 1, and only for a data set that is exactly as it was loaded.
"""

import json
from collections.abc import Callable, Iterator
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from rotorlab.data.recordings import Dataset
from rotorlab.data.windows.splits import Windowing
from rotorlab.data.windows.task import Task
from rotorlab.fingerprint import SOURCES, digest, imports_in, source_digest
from rotorlab.models import registry
from rotorlab.training.run import Outcome, Recipe, Run
from rotorlab.training.store.keys import Keys
from rotorlab.training.store.user_code import Description, UsersModel
from rotorlab.training.store.versions import ENGINE, version_of

WINDOWING = ("length", "train", "validation", "test", "overlap")
RECIPE = (
    *("epochs", "batch_size", "learning_rate", "weight_decay", "clip_norm", "patience", "steps"),
    *("anneal", "muon", "crops", "surrogates", "other_speeds"),
)


def find(run: Run, keys: Keys, get: Callable[[str], Outcome | None]) -> Outcome | None:
    """The run's outcome, with its evaluations in today's order."""
    for key, evaluations in _old_keys(run, keys):
        if old := get(key):
            order = [evaluations.index(evaluation) for evaluation in run.evaluations]
            arrays = {}
            for name, array in old.arrays.items():
                first, _, rest = name.partition("/")
                arrays[f"{order.index(int(first))}/{rest}" if first.isdecimal() else name] = array
            return Outcome(
                [old.scores[n] for n in order], old.facts | {"format_1_key": key}, arrays
            )
    return None


def _old_keys(run: Run, keys: Keys) -> Iterator[tuple[str, list]]:
    task, recipe = run.task, {name: getattr(run.recipe, name) for name in RECIPE}
    windowing = {name: getattr(task.windowing, name) for name in WINDOWING}
    newer_settings = run.recipe != Recipe(**recipe) or task.windowing != Windowing(**windowing)
    if newer_settings or type(task) is not Task or not _is_first(ENGINE):
        return
    if not (data := _checksum(task.dataset, keys)) or not (model := _model(run)):
        return
    path, options = model
    settings = {
        "data": data,
        "windowing": windowing,
        **{name: getattr(task, name) for name in ("regime", "train_snr_db", "seed")},
        **{name: getattr(task, name) for name in ("train_noise", "shared_noise")},
        "test_noise": run.test_noise,
        "model": path,
        "options": options,
    }
    code = _code("rotorlab.training.loop", path.partition(":")[0])
    recipes = [recipe, *[recipe | {"steps": None}] * path.endswith(":Envelope")]  # it takes none
    rising = tuple(dict.fromkeys(snr for snr, _ in run.evaluations))
    for snrs, chosen in product(
        {run.test_snr_db, run.test_snr_db[::-1], rising, rising[::-1]}, recipes
    ):
        key = digest(settings | {"test_snr_db": snrs, "recipe": chosen}, code)
        yield key, list(product(snrs, run.test_noise))


def _checksum(dataset: Dataset, keys: Keys) -> str | None:
    if not dataset.loaded or keys.data(dataset) != keys.data(dataset.loaded.dataset):
        return None
    facts, module, loaded = dataset.loaded
    if any(r.identity(keys.hashes) != r.origin for r in loaded.recordings):
        return None
    if isinstance(facts[0], Dataset):  # another split of that data set
        facts = (_checksum(facts[0], keys), *facts[1:])
    old = f"rotorlab.data.{module.rpartition('.')[2]}"
    if old not in _released()["modules"]:  # a reader that the user added
        return digest(*facts, _code(module)) if module in SOURCES else None
    return digest(*facts, _code(old)) if facts[0] and _is_first(module) else None


def _model(run: Run) -> tuple[str, dict[str, Any]] | None:
    """Its path, and all its options."""
    if isinstance(run.model, UsersModel):  # one that the user added to rotorlab's own folder
        model, module = run.model.model, getattr(run.model.model, "__module__", "")
        layers = registry.MODELS["wdcnn"].partition(":")[0]  # WDCNN is nothing but shared layers
        if module in SOURCES and Description(run.model).modules == {module} and _is_first(layers):
            defaults = {name: p.default for name, p in registry.options_of(model).items()}
            return f"{module}:{model.__name__}", defaults | run.model.options
    for name, (path, defaults) in _released()["models"].items():
        if run.model == registry.MODELS.get(name) and _is_first(str(run.model).partition(":")[0]):
            return path, defaults | run.options
    return None


def _is_first(module: str) -> bool:
    return version_of(module).endswith(" 1")


@cache
def _released() -> dict[str, Any]:
    return json.loads(Path(__file__).with_name("format_1.json").read_bytes())


@cache
def _code(*modules: str) -> str:
    known, hashes, waiting = _released()["modules"], {}, list(modules)
    while waiting:
        if (name := waiting.pop()) in hashes or name in ("rotorlab.errors", "rotorlab.fingerprint"):
            continue
        if name in known:
            hashes[name], imports = known[name]
        elif name in modules or (name in SOURCES and b"\n" in SOURCES[name].strip()):
            hashes[name], imports = source_digest(SOURCES[name]), imports_in(SOURCES[name])
        else:
            continue  # a package, or a name inside a module
        waiting += imports
    return digest(hashes)
