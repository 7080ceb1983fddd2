"""A study's keys, as layers: its section, a profile's, an experiment's, a model's, a caller's."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product
from textwrap import fill
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from rotorlab.config.schema import Section, Setup, Training
from rotorlab.config.validation import validate
from rotorlab.errors import RotorlabError, suggest

if TYPE_CHECKING:
    from rotorlab.config.settings import Settings

MERGED = ("windows", "length_for", "rotornet", "options")  # other keys are replaced whole
# A list at one of these sweeps it. So does a list at one of a model's options.
SWEEPS = [
    *((key,) for key in (*Training.model_fields, "recipe", "train_noise", "protocol", "resample")),
    *(("windows", key) for key in ("length", "seconds", "turns", "train", "overlap")),
    *(("rotornet", key) for key in ("steps", "batch_size", "learning_rate", "weight_decay")),
]
MAX_SWEEP = 1000


class Layer(NamedTuple):
    where: str  # how an error message names its keys, such as "params.yaml: didam."
    keys: Section
    hidden: str = ""  # a first key that the user did not write


@dataclass(frozen=True, repr=False)
class Study:
    """`study["seeds"]` gives a key's value. Each layer replaces only the keys that it names."""

    name: str
    settings: "Settings"
    layers: tuple[Layer, ...] = ()

    def __getitem__(self, key: str) -> Any:
        default = Setup.model_fields[key].get_default()
        return self.stated.get(key, ["clean"] if key == "snr_db" else default)

    def __repr__(self) -> str:
        stated = self.stated | ({"experiments": [*self.experiments]} if self.experiments else {})
        indents: Any = {"initial_indent": "  ", "subsequent_indent": "      "}
        lines = (fill(f"{k}: {v}", 90, **indents) for k, v in stated.items() if v != {})
        return "\n".join([f"{self.name}, under the {self.settings.profile} profile:", *lines])

    @property
    def stated(self) -> Section:
        merged: Section = {}
        for layer in self.layers:
            merged = _merge(merged, layer.keys)
        return merged

    def under(self, where: str, keys: Mapping[str, Any], hidden: str = "") -> Self:
        return replace(self, layers=(*self.layers, Layer(where, dict(keys), hidden)))

    def without(self, *keys: str) -> Self:
        """With these keys at their defaults."""
        kept = ({k: v for k, v in layer.keys.items() if k not in keys} for layer in self.layers)
        layers = (layer._replace(keys=k) for layer, k in zip(self.layers, kept, strict=True))
        return replace(self, layers=tuple(layers))

    def where(self, *path: str) -> str:
        """Where a key was set, for an error message."""

        def depth(layer: Layer) -> int:
            section: Any = layer.keys
            for count, key in enumerate(path):
                if not isinstance(section, dict) or key not in section:
                    return count
                section = section[key]
            return len(path)

        layer = max(reversed(self.layers), key=depth)
        return (layer.where + ".".join(path[path[:1] == (layer.hidden,) :])).rstrip(".: ")

    @property
    def experiments(self) -> dict[str, Self]:
        """Its named parts, each of which changes some keys. A part set to null is left out."""
        parts: dict[str, Self] = {}
        for layer in self.layers:
            if layer.keys.get("experiments", True) in (None, {}):
                parts = {}
            for name, keys in (layer.keys.get("experiments") or {}).items():
                part = parts.pop(name, None) if keys is None else parts.get(name)
                if keys is not None:
                    part = part or self.under(layer.where, {"experiments": {}})
                    parts[name] = part.under(f"{layer.where}experiments.{name}.", keys)
        return parts

    @property
    def parts(self) -> list[Self]:
        """Its experiments, or itself if it has none."""
        return list(self.experiments.values()) or [self]

    def setups(self) -> Iterator[tuple[Section, Setup]]:
        """Checked settings for each point of the sweeps, with the values that were swept."""
        stated, lists = self.stated, {}
        for *parent, key in SWEEPS:
            section = stated.get(parent[0]) if parent else stated
            if isinstance(section, dict) and isinstance(section.get(key), list):
                lists[".".join([*parent, key])] = section[key]
        for point in sweep(lists, self):
            values = stated
            for path, value in point.items():
                *parent, key = path.split(".")
                values = _merge(values, {parent[0]: {key: value}} if parent else {key: value})
            yield point, validate(Setup, values, self.where)

    def check(self) -> None:
        list(self.setups())
        for part in self.experiments.values():
            part.check()


def sweep(lists: Mapping[str, list], study: Study) -> Iterator[Section]:
    """Every combination of the lists' values."""
    count = 1
    for key, values in lists.items():
        count *= len(values)
        if not 0 < count <= MAX_SWEEP:
            where = study.where(*key.split("."))
            raise RotorlabError(f"{where}: a sweep has from 1 to {MAX_SWEEP:,} points")
    return (dict(zip(lists, values, strict=True)) for values in product(*lists.values()))


def check_name(name: str, known: Mapping[str, Any], where: str) -> None:
    if name not in known:
        raise RotorlabError(
            f"{where}: '{name}' is not a study, since no section of that name has a `model:`; "
            f"{suggest(name, known)}"
        )


def _merge(base: Section, changes: Section) -> Section:
    merged = dict(base)
    for key, value in changes.items():
        both = key in MERGED and isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merge(base[key], value) if both else value
    return merged
