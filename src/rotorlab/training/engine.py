"""Execute any list of runs: skip the stored ones, place the rest, and gather the results."""

import math
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from rotorlab.config.settings import Settings
from rotorlab.errors import RotorlabError
from rotorlab.training import plan
from rotorlab.training.plan import Planned
from rotorlab.training.results import Results
from rotorlab.training.run import Outcome
from rotorlab.training.store import format_1
from rotorlab.training.store.archives import Archives
from rotorlab.training.store.entries import Store
from rotorlab.training.store.keys import Keys
from rotorlab.training.store.versions import check_unchanged


def execute(planned: Sequence[Planned], settings: Settings, dry_run: bool = False) -> Results:
    """The results of `planned`. What the store lacks is trained, unless `train_missing` is off."""
    keys = Keys()
    keyed = [(keys(item.run), item) for item in planned]
    outcomes, missing = look_up(dict(keyed), keys, settings)
    if dry_run:
        return Results.of([(key, item) for key, item in keyed if key in missing], {}, [])
    # Before training, which may change a global that a user's model reads.
    setups = [keys.setup(item.run, item.whole) for item in planned]
    if missing:
        outcomes |= train(missing, settings)
    return Results.of(keyed, outcomes, setups)


def look_up(
    planned: Mapping[str, Planned], keys: Keys, settings: Settings
) -> tuple[dict[str, Outcome], dict[str, Planned]]:
    """The runs that are finished, and those to train. It says how many there are of each."""
    check_unchanged(keys.modules, set())
    places = [Store(settings.store_folder).get]
    places += [Archives(settings.archives).get] if settings.params.reuse_published else []
    outcomes = {}
    for key, item in planned.items():
        for get in places:
            found = get(key) or format_1.find(item.run, keys, get)
            if found and (found.weights or not item.run.keep_weights or not found.has_parameters):
                outcomes[key] = found
                break
    allowed = settings.params.train_missing
    missing = {
        key: item
        for key, item in planned.items()
        if key not in outcomes and (item.model in allowed if isinstance(allowed, list) else allowed)
    }
    n_left_out = len(planned) - len(outcomes) - len(missing)
    left_out = f", {n_left_out} left out" if n_left_out else ""
    print(f"Runs: {len(outcomes)} stored, {len(missing)} new{left_out}", file=sys.stderr)
    return outcomes, missing


def train(
    planned: Mapping[str, Planned], settings: Settings, hours: float | None = None
) -> dict[str, Outcome]:
    """Train these runs, and store each as it finishes. If some fail, the others finish first.

    With `hours`, they go in order, and training stops with the first run to finish after that time.
    """
    from rotorlab.training.parallel import placement  # here, since stored results do without it

    store, commit = Store(settings.store_folder), _commit(settings.root)
    runs = {key: item.run for key, item in planned.items()}
    deadline = math.inf if hours is None else time.monotonic() + 3600 * hours
    where = settings.params.device, settings.params.cluster
    outcomes = {}
    failures: list[str] = []
    with closing(placement.distribute(runs, *where, in_order=hours is not None)) as finished:
        for key, result in finished:
            if isinstance(result, Outcome):
                outcomes[key] = replace(result, facts=result.facts | {"commit": commit})
                store.put(key, outcomes[key])
            else:
                if not failures:
                    print(*getattr(result, "__notes__", ()), end="", file=sys.stderr)  # a traceback
                failures.append(f"{planned[key]}: {result}")
            if time.monotonic() > deadline:
                break
    if failures:
        heading = f"{len(failures)} of {len(runs)} runs failed, and the others are stored:"
        raise RotorlabError("\n  ".join([heading, *failures]))
    return outcomes


def train_for(settings: Settings, hours: float) -> tuple[int, int]:
    """Train a profile seed by seed, cheapest first. Gives how many runs are done, and planned."""
    from rotorlab.training.parallel.jobs import jobs_of

    if not hours > 0:
        raise RotorlabError(f"--hours: it should be above 0, not {hours:g}")
    plan.check(settings)
    keys, listed = Keys(), plan.runs_of(*map(settings.study, settings.study_names))
    planned = {keys(item.run): item for item in listed}
    if settings.params.train_missing is False:  # that is for `dvc repro`, between two trainings
        settings = settings.changed("train", train_missing=True)
    outcomes, missing = look_up(planned, keys, settings)
    jobs = jobs_of({key: item.run for key, item in missing.items()})
    order = sorted(missing, key=lambda key: (missing[key].run.task.seed, jobs[key].cost))
    trained = train({key: missing[key] for key in order}, settings, hours) if missing else {}
    return len(outcomes) + len(trained), len(planned)


def _commit(root: Path) -> str:
    from dulwich.errors import NotGitRepository
    from dulwich.repo import Repo

    try:
        with Repo.discover(root) as repository:
            return repository.head().decode()[:7]
    except (NotGitRepository, KeyError):  # no git, or no commit yet
        return ""
