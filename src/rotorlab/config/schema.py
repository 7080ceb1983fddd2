"""The keys of params.yaml, and of a study. docs/settings.md describes every one."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator

from rotorlab.config.validation import STRICT

PAPERS = ("msdcan", "didam", "mcvsattn")
OURS = "rotornet"
# Variants that the project names itself.
FULL = "full"  # the unchanged model
EQUAL = "equal_budget"  # RotorNet with no more steps, and no more knowledge, than the baselines
BORROWED = "rotornet_recipe"  # another network that follows RotorNet's recipe
MAX_SAMPLES_PER_CLASS = 10**8


def _distinct(items: list) -> list:
    for index, item in enumerate(items):
        if any(item is other or (_is_plain(item) and item == other) for other in items[:index]):
            raise ValueError(f"{'clean' if item is None else item} is listed twice")
    return items


def _is_plain(item: object) -> bool:
    return isinstance(item, str | int | float)


def _plain_name(name: object) -> object:
    """Names end up in paths, tables and pages, where they must stay text."""
    if not isinstance(name, str) or not re.fullmatch(r"[^\W\d_][\w-]{0,39}", name):
        raise ValueError("a name is a letter, then up to 39 letters, digits, _ or -")
    return name


def _free_folder(profile: str) -> str:
    if profile != "paper" and profile.casefold() in ("paper", "benchmarks"):
        raise ValueError(f"its report would replace reports/{profile.lower()}; choose another name")
    return profile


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
MayBeEmpty = BeforeValidator(lambda section: {} if section is None else section)
Name = Annotated[str, BeforeValidator(_plain_name)]
Decibels = Annotated[float, Field(ge=-60, le=100)]
Snrs = Annotated[list[Annotated[Decibels | None, BeforeValidator(_snr_or_clean)]], Listed, Distinct]
Horsepower = Annotated[int, Field(ge=0, le=3)]
WindowLength = Annotated[int, Field(ge=512, le=65_536)]
Range = Annotated[list[Decibels], Field(min_length=2, max_length=2)]
Steps = Annotated[int, Field(ge=1, le=10**7)]
BatchSize = Annotated[int, Field(ge=2, le=65_536)]
LearningRate = Annotated[float, Field(gt=0, le=1)]
Section = dict[str, Any]
Variants = Annotated[dict[Name, Section], MayBeEmpty]
Regime = Literal["matched", "clean", "augmented"]
Protocol = Literal["shuffled", "unseen_load", "unseen_speed", "unseen_bearing"]
Noise = Literal["white", "pink", "impulsive", "dispersed", "machine"]
Beyond = Literal["rotornet", "robustness", "transfer"]


class Windows(BaseModel):
    model_config = STRICT

    length: WindowLength = 1024
    length_for: dict[str, WindowLength] = {}
    seconds: float | None = Field(None, gt=0, le=60)
    turns: float | None = Field(None, gt=0, le=1000)
    train: int = Field(200, ge=1)
    validation: int = Field(40, ge=0)
    test: int = Field(100, ge=1)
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


class Training(BaseModel):
    """The keys that say how a model is trained."""

    model_config = STRICT

    epochs: int = Field(20, ge=1, le=100_000)
    steps: Steps | None = None
    batch_size: BatchSize = 64
    learning_rate: LearningRate = 0.001
    weight_decay: float = Field(0.0, ge=0, le=1)
    clip_norm: float | None = Field(None, gt=0)
    patience: int | None = Field(None, ge=0)
    arithmetic: Literal["auto", "float32"] = "auto"
    adaptation: Literal["dann", "coral", "mmd"] | None = None
    adaptation_weight: float = Field(1.0, ge=0, le=1000)


class Setup(Training):
    """A study's keys, with one value for each key that a list can sweep."""

    model: Any = None
    options: Annotated[Section, MayBeEmpty] = {}
    variant: Name | None = None
    baselines: Any = []
    ablations: Variants = {}
    rotornet: RotorNetRecipe | None = None
    recipe: Literal["standard", "rotornet"] = "standard"

    datasets: Annotated[list[Any], Distinct] = []
    source: list[Any] = []
    target: list[Any] = []
    resample: bool = True
    labels: Literal["first_word"] | dict[str, str | None] = {}
    select: Annotated[Section, MayBeEmpty] = {}
    train_on: Annotated[Section, MayBeEmpty] = {}
    test_on: Annotated[Section, MayBeEmpty] = {}
    cwru_loads_hp: Annotated[list[Horsepower], Listed, Distinct] = [0, 1, 2, 3]
    protocol: Protocol | None = None
    windows: Windows = Windows.model_validate({})

    regimes: Annotated[list[Regime], Listed, Distinct] = ["matched"]
    snr_db: Snrs = [None]
    augment_snr_db: Range = [-10.0, 0.0]
    train_noise: Literal["white", "mix", "shared"] = "white"
    test_noise: Annotated[list[Noise], Listed, Distinct] = ["white"]
    compare_on: Literal["first", "all"] = "all"
    compare_snr_db: Snrs | None = None
    seeds: int = Field(3, ge=1, le=1000)

    experiments: Annotated[dict[Name, Section | None], MayBeEmpty] = {}
    part_of: str | None = None

    @model_validator(mode="after")
    def _noise_suits_the_regime(self) -> Self:
        needs = {"mix": ["augmented"], "shared": ["matched"]}.get(self.train_noise, self.regimes)
        if self.regimes != needs:
            raise ValueError(f"train_noise: {self.train_noise} needs regimes: [{needs[0]}]")
        if self.train_noise == "shared" and self.protocol != "shuffled":
            raise ValueError("train_noise: shared needs protocol: shuffled")
        return self

    @model_validator(mode="after")
    def _data_is_given_in_one_way(self) -> Self:
        if bool(self.source) != bool(self.target) or (self.adaptation and not self.target):
            raise ValueError("give both a `source` and a `target`")
        if self.target and (self.datasets or self.protocol or self.train_on or self.test_on):
            raise ValueError("with a `target`, give no datasets, protocol, train_on or test_on")
        noisy = self.snr_db != [None] or self.compare_snr_db or "augmented" in self.regimes
        if self.windows.turns and (noisy or self.protocol == "shuffled" or self.windows.overlap):
            raise ValueError("windows.turns takes no added noise, shuffling or windows.overlap")
        return self


class Params(BaseModel):
    """The file itself, apart from the studies' sections."""

    model_config = STRICT

    profile: str
    studies: Annotated[list[Name], Listed, Distinct]
    beyond: Annotated[Annotated[list[Beyond], Distinct] | None, BeforeValidator(_auto)] = None
    device: Literal["auto", "cpu", "cuda", "cuda_eager"] = "auto"
    cluster: str | None = None
    reuse_published: bool = False
    train_missing: bool | list[str] = True
    cwru_healthy_files: Annotated[list[Annotated[int, Field(ge=97, le=100)]], Listed, Distinct] = [
        97
    ]
    manifests: Annotated[dict[Name, str], MayBeEmpty] = {}
    models: Annotated[dict[str, Section], MayBeEmpty] = {}
    ablations: Annotated[dict[str, Variants], MayBeEmpty] = {}
    profiles: dict[
        Annotated[Name, AfterValidator(_free_folder)], Annotated[dict[str, Section], MayBeEmpty]
    ]
