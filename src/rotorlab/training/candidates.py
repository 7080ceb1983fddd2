"""The models of a study, each with its own settings: its own, the baselines, and the ablations."""

import inspect
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, get_origin

from torch import nn

from rotorlab.config.schema import EQUAL, FULL, OURS, RotorNetRecipe, Section
from rotorlab.config.studies import Layer, Study, sweep
from rotorlab.config.validation import key_name
from rotorlab.errors import RotorlabError
from rotorlab.models import registry
from rotorlab.models.adapters import is_estimator, shape_names
from rotorlab.training.store.user_code import UsersModel
from rotorlab.training.store.versions import built_in


@dataclass(frozen=True)
class Candidate:
    name: str
    model: Any
    study: Study  # with the layers of this model and variant
    compared: bool = False  # whether it runs only where models are compared
    variant: str = FULL

    @property
    def built_in_name(self) -> str | None:
        """Its name in the registry, if it came with rotorlab."""
        path = f"{getattr(self.model, '__module__', '')}:{getattr(self.model, '__name__', '')}"
        return next((n for n in built_in() if registry.MODELS.get(n) == path), None)

    def versions(self) -> Iterator[tuple[Section, str | UsersModel, Section]]:
        """For each point of a sweep of its options: that point, and a run's model and options."""
        options, known = self.study["options"] or {}, registry.options_of(self.model)
        lists = {f"options.{k}": v for k, v in options.items() if _sweeps(v, known.get(k))}
        for point in sweep(lists, self.study):
            chosen = options | {key.partition(".")[2]: value for key, value in point.items()}
            where = partial(self.study.where, "options")
            chosen = registry.changed_options(self.model, chosen, where)
            if name := self.built_in_name:
                yield point, registry.MODELS[name], chosen
            else:
                yield point, UsersModel(self.model, chosen), {}


def candidates(study: Study) -> list[Candidate]:
    study.check()
    own = list(_listed(study, "model"))
    others = study.without("options")  # those are for its own model
    joins = study["rotornet"] is not None and study["recipe"] == "standard"
    repeated = {(c.name, c.built_in_name) for c in own} | ({(OURS, OURS)} if joins else set())
    found = own + [
        replace(baseline, compared=True)
        for baseline in _listed(others, "baselines")
        if not baseline.built_in_name or (baseline.name, baseline.built_in_name) not in repeated
    ]
    if joins and OURS not in (candidate.name for candidate in own):
        [ours] = _listed(others.under("", {"baselines": [OURS]}), "baselines")
        regimes = list(dict.fromkeys([*study["regimes"], "augmented"]))
        found.append(
            replace(ours, study=ours.study.under("", {"recipe": OURS, "regimes": regimes}))
        )
        found.append(replace(ours, compared=True, variant=EQUAL))
    names = [candidate.name for candidate in found if candidate.variant == FULL]
    for name in {name for name in names if names.count(name) > 1}:
        raise RotorlabError(
            f"{study.where('model')}: two models are called '{name}'; give each its own name, as "
            "in {first: ..., second: ...}"
        )
    if not found:
        raise RotorlabError(f"{study.where('model')}: name at least one model")
    return found + (list(_ablations(own[0])) if own else [])


def _ablations(whole: Candidate) -> Iterator[Candidate]:
    """Under RotorNet's recipe, a variant may change the recipe too."""
    study, variants = whole.study, whole.study["ablations"] or {}
    for name, changes in variants.items():
        where = study.where("ablations", name)
        if name in (FULL, EQUAL):
            raise RotorlabError(f"{where}: '{name}' is the unchanged model; choose another name")
        of_recipe = RotorNetRecipe.model_fields if study["recipe"] == OURS else {}
        options = {key: value for key, value in changes.items() if key not in of_recipe}
        varied = study.under(f"{where}.", {"options": options}, "options")
        if recipe := {key: value for key, value in changes.items() if key in of_recipe}:
            varied = varied.under(f"{where}.", {"rotornet": recipe}, "rotornet")
        yield replace(whole, study=varied, compared=True, variant=name)


def _listed(study: Study, key: str) -> Iterator[Candidate]:
    """The key holds one model, a list of them, or names with a model each.

    In a list or under a name, a section gives a model its own keys: {model: wdcnn, epochs: 5}.
    """
    value, where = study[key], study.where(key)
    listed = value if isinstance(value, list) else [] if value is None else [value]
    for name, given in value.items() if isinstance(value, Mapping) else ((None, v) for v in listed):
        keys = dict(given) if isinstance(given, Mapping) else {"model": given}
        given = keys.pop("model", name)
        model = _checked(given, where, study)
        name = _name(given) if name is None else name
        if not re.fullmatch(r"\w[\w .,:()+=-]{0,59}", str(name)):
            raise RotorlabError(f"{where}: {name!r} is no name; use letters, digits and spaces")
        shared = study.settings.params.models
        layers = tuple(
            Layer(f"{key_name('models', title)}.", {"options": shared[title]}, "options")
            for title in dict.fromkeys((given if isinstance(given, str) else name, name))
            if title in shared
        )
        own = replace(study, layers=layers + study.layers).under(f"{where}.{name}.", keys)
        yield Candidate(str(name), model, own)


def _checked(given: Any, where: str, study: Study) -> Any:
    model = registry.find(given, where, study.settings.root) if isinstance(given, str) else given
    if isinstance(model, type) and hasattr(model, "get_params"):
        return model()
    if isinstance(model, nn.Module):
        raise RotorlabError(
            f"{where}: give the class {type(model).__name__}, or a function that builds it, and "
            "not an instance: each run needs a new one"
        )
    if not is_estimator(model):
        parameters = inspect.signature(model).parameters if callable(model) else {}
        kinds = [parameter.kind.name for parameter in parameters.values()]
        if not (kinds and (shape_names(model) or "VAR_POSITIONAL" in kinds)):
            raise RotorlabError(
                f"{where}: {_name(given)} is no model. A model is a name, a scikit-learn "
                "estimator, or a class or function that takes (n_channels, n_classes, n_samples)"
            )
    return model


def _name(given: Any) -> str:
    if isinstance(given, str):
        return given.rpartition(":")[2]
    given = given.func if isinstance(given, partial) else given
    return getattr(given, "__name__", type(given).__name__).strip("<>")


def _sweeps(value: Any, parameter: Any) -> bool:
    """An option that is a list by its default or its type is swept only by a list of lists."""
    types = parameter and (type(parameter.default), parameter.annotation)
    listed = any((get_origin(kind) or kind) in (list, tuple) for kind in types or ())
    return isinstance(value, list) and (
        not listed or any(isinstance(v, list | tuple) for v in value)
    )
