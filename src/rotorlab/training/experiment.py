"""`rl.evaluate`: an experiment in one call."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rotorlab.config.schema import Training
from rotorlab.config.settings import nearest_settings
from rotorlab.config.studies import Study
from rotorlab.errors import RotorlabError
from rotorlab.training import engine, plan
from rotorlab.training.candidates import candidates
from rotorlab.training.results import Results

WHERE = "evaluate: "
OF_THE_PROJECT = ("device", "cluster", "reuse_published", "train_missing", "cwru_healthy_files")
LISTS = (
    "datasets",
    "source",
    "target",
    "regimes",
    "snr_db",
    "compare_snr_db",
    "test_noise",
    "cwru_loads_hp",
)


def evaluate(
    model: Any = None,
    datasets: Any = None,
    *,
    study: Study | str | None = None,
    beside: Study | str | None = None,
    dry_run: bool = False,
    keep_weights: bool = False,
    **keys: Any,
) -> Results:
    """Train and test every model on every data set. Runs that are stored are not trained again.

        rl.evaluate({"mine": MyNet, "wdcnn": "wdcnn"}, "cwru", snr_db=[-4, 0], seeds=3, epochs=20)

    model: one model, a list of them, or a dict of them by name. A model is one of rotorlab's by
        name, "module:Class", a scikit-learn estimator, or a class or function that takes
        (n_channels, n_classes, n_samples) and gives an `nn.Module`. To give one its own
        settings, write {"model": MyNet, "epochs": 5} in its place.
    datasets: an `rl.Dataset`, a name, a manifest's path, or a list of those.
    source, target: in place of `datasets`, to train on some data and test on other data.
    study: a study of params.yaml, which gives every key that this call does not.
    beside: a published study. `model` trains as one of its baselines, and nothing else is trained.
    dry_run: only say how many runs are new.
    keep_weights: store the weights too, for `Results.module`.
    keys: those of a study, such as `snr_db`, `regimes`, `windows`, `seeds`, `epochs`,
        `learning_rate`, `options`, `baselines` and `ablations`; a list sweeps a setting. Also
        `device`, `cluster`, `reuse_published` and `train_missing`. See docs/settings.md.
    """
    given = {"model": model, "datasets": datasets}
    keys = plan.as_written({name: v for name, v in given.items() if v is not None} | keys)
    for name in LISTS:
        if name in keys and (keys[name] is not None or name == "snr_db"):
            values = keys[name] if isinstance(keys[name], list) else [keys[name]]
            keys[name] = ["clean" if value is None else value for value in values]
    project = {name: keys.pop(name) for name in OF_THE_PROJECT if name in keys}
    if beside is not None:
        if study is not None or model is None:
            raise RotorlabError(f"{WHERE}`beside` needs a model of yours, and no `study`")
        study = nearest_settings("paper").study(beside) if isinstance(beside, str) else beside
        keys, names = _as_baselines(study, keys)
        project = {"reuse_published": True, "train_missing": names} | project
    elif study is None:  # the project's folders, but none of its choices of what to train
        usual = {"models": {}, "reuse_published": False, "train_missing": True}
        study = Study("evaluate", nearest_settings().changed("evaluate", **usual))
    elif isinstance(study, str):
        study = nearest_settings().study(study)
    if "model" in keys and keys["model"] != study["model"]:
        study = study.without("options", "ablations")  # they were for another model
    study = replace(study, settings=study.settings.changed("evaluate", **project))
    planned = plan.runs_of(*(part.under(WHERE, keys) for part in study.parts))
    if keep_weights:
        planned = [replace(item, run=replace(item.run, keep_weights=True)) for item in planned]
    return engine.execute(planned, study.settings, dry_run)


def _as_baselines(study: Study, keys: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The keys that add the caller's models to a study, and those models' names.

    Keys that say how to train apply to them alone, so the published runs still match.
    """
    own = {k: keys.pop(k) for k in (*Training.model_fields, "recipe", "options") if k in keys}
    mine = Study("", study.settings).under(WHERE, {"model": keys.pop("model")})
    added = {c.name: own | c.study.layers[-1].keys | {"model": c.model} for c in candidates(mine)}
    theirs = keys.get("baselines", study["baselines"])
    theirs = theirs if isinstance(theirs, Mapping) else {name: name for name in theirs}
    for name in added.keys() & {*theirs, study.name}:
        raise RotorlabError(f"{WHERE}the study has a model called '{name}'; choose another name")
    first = {"datasets": study["datasets"][:1], "regimes": study["regimes"][:1], "ablations": {}}
    return first | keys | {"baselines": {**added, **theirs}}, list(added)
