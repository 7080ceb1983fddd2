"""params.yaml as typed, validated settings. docs/settings.md describes every key."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator
from ruamel.yaml import YAML, YAMLError

from rotorlab.config.validation import STRICT, Schema, key_name, validate
from rotorlab.errors import RotorlabError, suggest

StudyName = Literal["msdcan", "didam", "mcvsattn"]
STUDIES = get_args(StudyName)
Beyond = Literal["rotornet", "robustness"]
OURS = "rotornet"
FOCUS_SNR_DB = -8.0  # where DIDAM's paper compares its models
# Variants that the project names itself.
FULL = "full"  # the unchanged model
EQUAL = "equal_budget"  # RotorNet with no more steps, and no more knowledge, than its rivals
BORROWED = "rotornet_recipe"  # a rival that follows RotorNet's recipe
MAX_SAMPLES_PER_CLASS = 10**8


def _distinct(items: list) -> list:
    for index, item in enumerate(items):
        if item in items[:index]:
            raise ValueError(f"{'clean' if item is None else item} is listed twice")
    return items


def _plain_name(name: object) -> object:
    """Names end up in paths, tables and pages, where they must stay text."""
    if not isinstance(name, str) or not re.fullmatch(r"[^\W\d_][\w-]{0,39}", name):
        raise ValueError("a name is a letter, then up to 39 letters, digits, _ or -")
    return name


def _snr_or_clean(value: object) -> object:
    if value is None or (isinstance(value, str) and value != "clean"):
        raise ValueError(f"{value!r} is neither a number of dB nor 'clean'")
    return None if value == "clean" else value


def _auto(value: object) -> object:
    if value is None or (isinstance(value, str) and value != "auto"):
        raise ValueError(f"{value!r} is neither a list in square brackets nor 'auto'")
    return None if value == "auto" else value


Listed = Field(min_length=1)
Distinct = AfterValidator(_distinct)
Name = Annotated[str, BeforeValidator(_plain_name)]
Decibels = Annotated[float, Field(ge=-60, le=100)]
Snrs = Annotated[list[Annotated[Decibels | None, BeforeValidator(_snr_or_clean)]], Listed, Distinct]
Horsepower = Annotated[int, Field(ge=0, le=3)]
WindowLength = Annotated[int, Field(ge=512, le=65_536)]
MayBeEmpty = BeforeValidator(lambda section: {} if section is None else section)
Range = Annotated[list[Decibels], Field(min_length=2, max_length=2)]
Seeds = Annotated[int, Field(ge=1, le=1000)]
Steps = Annotated[int, Field(ge=1, le=10**7)]
BatchSize = Annotated[int, Field(ge=2, le=65_536)]
LearningRate = Annotated[float, Field(gt=0, le=1)]
Options = dict[str, Any]  # a model's constructor arguments, which the registry checks


class Windows(BaseModel):
    model_config = STRICT

    length: WindowLength
    length_for: dict[str, WindowLength] = {}
    train: int = Field(ge=2)
    validation: int = Field(ge=0)
    test: int = Field(ge=1)
    overlap: float | None = Field(None, ge=0, lt=1)

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        count = self.train + self.validation + self.test
        if count * max([self.length, *self.length_for.values()]) > MAX_SAMPLES_PER_CLASS:
            raise ValueError(f"windows x length may be {MAX_SAMPLES_PER_CLASS:,} a class at most")
        return self


class RotorNetRecipe(BaseModel):
    model_config = STRICT

    steps: Steps = 2000
    batch_size: BatchSize = 128
    learning_rate: LearningRate = 0.01
    weight_decay: Annotated[float, Field(ge=0, le=1)] = 0.05
    muon: bool = True
    surrogates: bool = True


class Study(BaseModel):
    """One study under one profile. Its main model has the study's name."""

    model_config = STRICT

    datasets: Annotated[list[str], Listed, Distinct]
    cwru_loads_hp: Annotated[list[Horsepower], Listed, Distinct] = [0, 1, 2, 3]
    baselines: Annotated[list[str], Distinct]
    regimes: Annotated[list[Literal["matched", "clean", "augmented"]], Listed, Distinct]
    snr_db: Snrs
    augment_snr_db: Range = [-10.0, 0.0]
    compare_on: Literal["first", "all"] = "all"
    compare_snr_db: Snrs | None = None
    windows: Windows
    seeds: Seeds
    epochs: int = Field(ge=1, le=100_000)
    batch_size: BatchSize
    learning_rate: LearningRate
    weight_decay: float = Field(0.0, ge=0, le=1)
    clip_norm: float | None = Field(None, gt=0)
    patience: int | None = Field(None, ge=0)
    rotornet: RotorNetRecipe | None = None

    @property
    def dataset_names(self) -> list[str]:
        return self.datasets


class Questions(BaseModel):
    """The data set of each part of the robustness study. Without one, that part is left out."""

    model_config = STRICT

    noise: str | None = None
    unseen_load: str | None = None
    unseen_speed: str | None = None
    unseen_bearing: str | None = None

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if not any(name for _, name in self):
            raise ValueError("name at least one data set, or take robustness out of `beyond`")
        return self


class Bearings(BaseModel):
    model_config = STRICT

    train: int = Field(ge=2, le=5000)
    test: int = Field(ge=1, le=5000)
    splits: Seeds
    network_splits: int = Field(ge=0)
    batch_size: BatchSize


class Robustness(BaseModel):
    model_config = STRICT

    models: Annotated[list[str], Listed, Distinct]
    datasets: Questions
    cwru_loads_hp: Annotated[list[Horsepower], Listed, Distinct] = [0, 1, 2, 3]
    snr_db: Decibels
    augment_snr_db: Range = [-10.0, 0.0]
    windows: Windows
    bearings: Bearings
    seeds: Seeds
    steps: Steps
    batch_size: BatchSize
    learning_rate: LearningRate

    @property
    def dataset_names(self) -> list[str]:
        return list(dict.fromkeys(name for _, name in self.datasets if name))


class Params(BaseModel):
    """The file itself. A study's section is checked once a profile is laid over it."""

    model_config = STRICT

    profile: str
    studies: Annotated[list[StudyName], Listed, Distinct]
    beyond: Annotated[Annotated[list[Beyond], Distinct] | None, BeforeValidator(_auto)] = None
    device: Literal["auto", "cpu", "cuda"] = "auto"
    cluster: str | None = None
    reuse_published: bool = False
    train_missing: bool = True
    cwru_healthy_files: Annotated[list[Annotated[int, Field(ge=97, le=100)]], Listed, Distinct]
    manifests: Annotated[dict[Name, str], MayBeEmpty] = {}
    msdcan: Options = {}
    didam: Options = {}
    mcvsattn: Options = {}
    robustness: Options = {}
    models: Annotated[dict[str, Options], MayBeEmpty]
    ablations: dict[Literal[StudyName, "rotornet"], Annotated[dict[Name, Options], MayBeEmpty]]
    profiles: dict[Name, Annotated[dict[Literal[StudyName, "robustness"], Options], MayBeEmpty]]


@dataclass(frozen=True)
class Settings:
    """A project's folder and its params.yaml, under one profile."""

    root: Path
    profile: str
    params: Params

    @property
    def beyond(self) -> list[str]:
        """Under `auto`, everything if all three papers' studies run, and otherwise nothing."""
        if self.params.beyond is not None:
            return list(self.params.beyond)
        return list(get_args(Beyond)) if len(self.params.studies) == len(STUDIES) else []

    def study(self, name: str) -> Study:
        if name not in STUDIES:
            raise RotorlabError(f"unknown study '{name}'; {suggest(name, STUDIES)}")
        return self._section(Study, name)

    def robustness(self) -> Robustness:
        return self._section(Robustness, "robustness")

    def _section(self, schema: type[Schema], name: str) -> Schema:
        section = getattr(self.params, name)
        validate(schema, section, name)
        merged = _merge(section, self._overrides(name))
        return validate(schema, merged, "profiles", self.profile, name)

    def key(self, study: str, *path: str) -> str:
        """Where a study's setting stands in params.yaml, for an error message."""
        section = self._overrides(study)
        for name in path:
            if name not in section:
                return key_name(study, *path)
            section = section[name]
        return key_name("profiles", self.profile, study, *path)

    def _overrides(self, study: Any) -> Options:
        return self.params.profiles[self.profile].get(study, {})

    def manifest(self, name: str) -> Path:
        return self.root / Path(self.params.manifests[name].replace("\\", "/")).expanduser()

    @property
    def download_folder(self) -> Path:
        return self.root / "data"

    @property
    def store_folder(self) -> Path:
        return self.root / "store"

    @property
    def published_folder(self) -> Path:
        """The archives of the runs behind the published results."""
        return self.root / "reports" / "paper" / "runs"

    @property
    def report_folder(self) -> Path:
        return self.root / "reports" / self.profile

    def stage_folder(self, stage: str, study: str | None = None) -> Path:
        """Where a stage keeps its outputs."""
        return self.root.joinpath("build", self.profile, stage, study or "")


def load_settings(profile: str | None = None, root: Path | str | None = None) -> Settings:
    """Read and check the params.yaml in `root`, or in the working folder or the nearest above it.

    `profile` replaces the one that the file names.
    """
    folders = [Path(root).absolute()] if root else [Path.cwd(), *Path.cwd().parents]
    path = next((f / "params.yaml" for f in folders if (f / "params.yaml").is_file()), None)
    if path is None:
        raise RotorlabError(f"params.yaml: not found in {folders[0]}")
    try:
        values = YAML(typ="safe").load(path.read_bytes())
    except YAMLError as error:
        line = f", line {mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else ""
        cause = " ".join(str(getattr(error, "problem", error)).split())
        raise RotorlabError(f"params.yaml{line}: {cause}") from None
    params = validate(Params, values)
    if (profile := profile or params.profile) not in params.profiles:
        choices = suggest(profile, params.profiles)
        raise RotorlabError(f"{key_name('profile')}: unknown profile '{profile}'; {choices}")
    for name in params.profiles:
        for study in STUDIES:
            if getattr(params, study) or study in params.studies:
                Settings(path.parent, name, params).study(study)
        if params.robustness or "robustness" in Settings(path.parent, name, params).beyond:
            Settings(path.parent, name, params).robustness()
    return Settings(path.parent, profile, params)


def _merge(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> Options:
    merged = dict(base)
    for key, value in overrides.items():
        both_sections = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merge(base[key], value) if both_sections else value
    return merged
