"""A project: its folders, and its params.yaml under one profile."""

import os
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, Self, get_args

import platformdirs
from ruamel.yaml import YAML, YAMLError

from rotorlab.config import first_version
from rotorlab.config.schema import PAPERS, Beyond, Params, Section
from rotorlab.config.studies import Study, check_name
from rotorlab.config.validation import key_name, validate
from rotorlab.errors import RotorlabError, suggest
from rotorlab.fingerprint import PACKAGE

# A wheel carries the files of a new project. An editable install finds them in the checkout.
STARTER = PACKAGE / "starter" if (PACKAGE / "starter").is_dir() else PACKAGE.parents[1]
NOT_INHERITED = ("model", "options", "baselines", "ablations", "experiments")


@dataclass(frozen=True)
class Settings:
    root: Path
    profile: str
    params: Params
    sections: dict[str, Section] = field(repr=False)  # one for each study

    @property
    def beyond(self) -> list[str]:
        """Under `auto`, everything if all three papers' studies run, and otherwise nothing."""
        chosen = self.params.beyond
        if chosen is None:
            chosen = [name for name in get_args(Beyond) if name in self.sections]
            chosen *= {*PAPERS} <= {*self.params.studies}
        return [name for name in chosen if name not in self.params.studies]

    @property
    def study_names(self) -> list[str]:
        return [*self.params.studies, *self.beyond]

    def study(self, name: str) -> Study:
        check_name(name, self.sections, "study")
        section, overrides = self.sections[name], self.params.profiles[self.profile].get(name, {})
        study, ablations = Study(name, self), {"ablations": self.params.ablations.get(name, {})}
        if whole := (section | overrides).get("part_of"):
            plain = {n: keys for n, keys in self.sections.items() if not keys.get("part_of")}
            check_name(whole, plain, key_name(name, "part_of"))
            study = replace(self.study(whole).without(*NOT_INHERITED), name=name)
        return (
            study.under(f"{key_name('ablations', name)}.", ablations, hidden="ablations")
            .under(f"{key_name(name)}.", {"model": name} | section)
            .under(f"{key_name('profiles', self.profile, name)}.", overrides)
        )

    def changed(self, caller: str, **keys: Any) -> Self:
        """With other top-level keys, which the function `caller` was given."""
        values = dict(self.params) | {"beyond": self.beyond} | keys
        params = validate(Params, values, lambda *path: f"{caller}: {path[0]}")
        return replace(self, params=params)

    def manifest(self, name: str) -> Path:
        return self.root / Path(self.params.manifests[name].replace("\\", "/")).expanduser()

    @property
    def download_folder(self) -> Path:
        return self.root / "data"

    @property
    def store_folder(self) -> Path:
        return self.root / "store"

    @property
    def build_folder(self) -> Path:
        """Where the stages keep their outputs."""
        return self.root / "build" / self.profile

    @property
    def archives(self) -> list[Path]:
        """The published runs: the project's own, and then those that came with rotorlab."""
        folders = [self.root / "reports/paper/runs", PACKAGE / "published"]
        folders += [STARTER / "reports/paper/runs"] * (self.root != STARTER)
        return [archive for folder in folders for archive in sorted(folder.glob("*.zip"))]


def home() -> Path:
    """Where downloads and finished runs are kept outside a project."""
    given = os.environ.get("ROTORLAB_HOME")
    return (
        Path(given).expanduser().absolute() if given else platformdirs.user_cache_path("rotorlab")
    )


def study(name: str, profile: str | None = None) -> Study:
    """A study of params.yaml, for `evaluate`. Outside a project, it is one of rotorlab's own."""
    return nearest_settings(profile).study(name)


def nearest_settings(profile: str | None = None) -> Settings:
    """Those of the project that holds the working folder, or else rotorlab's own in `home()`."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        path = folder / "params.yaml"  # other tools have a file of this name too
        if path.is_file() and all(key in path.read_bytes() for key in (b"profiles", b"studies")):
            return load_settings(profile, folder)
    return replace(load_settings(profile, STARTER), root=home())


def load_settings(profile: str | None = None, root: Path | str | None = None) -> Settings:
    """Read and check the params.yaml in `root`, or in the working folder or the nearest above it.

    `profile` replaces the one that the file names.
    """
    folders = [Path(root).absolute()] if root else [Path.cwd(), *Path.cwd().parents]
    path = next((f / "params.yaml" for f in folders if (f / "params.yaml").is_file()), None)
    if path is None:
        raise RotorlabError(f"params.yaml: not found in {folders[0]}")
    params, sections = _parse(path.read_bytes())
    if (profile := profile or params.profile) not in params.profiles:
        choices = suggest(profile, params.profiles)
        raise RotorlabError(f"{key_name('profile')}: unknown profile '{profile}'; {choices}")
    return Settings(path.parent, profile, params, sections)


@cache
def _parse(content: bytes) -> tuple[Params, dict[str, Section]]:
    try:
        values = YAML(typ="safe").load(content)
    except YAMLError as error:
        line = f", line {mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else ""
        cause = " ".join(str(getattr(error, "problem", error)).split())
        raise RotorlabError(f"params.yaml{line}: {cause}") from None
    sections: dict[str, Section] = {}
    if isinstance(values, dict):
        for name, keys in values.items():
            known = name in (*PAPERS, *get_args(Beyond))
            if name not in Params.model_fields and isinstance(keys, dict):
                sections |= {name: keys} if known or "model" in keys else {}
        values = {key: value for key, value in values.items() if key not in sections}
    params, sections = first_version.migrate(validate(Params, values, key_name), sections)
    users: dict[str, Any] = {
        "studies": params.studies,
        "beyond": params.beyond or [],
        "ablations": params.ablations,
    }
    users |= {f"profiles.{name}": keys for name, keys in params.profiles.items()}
    for user, names in users.items():
        for name in names:
            check_name(name, sections, key_name(user))
    for name in {*sections} & {"recordings", "summary", "quickstart", "any_study"}:
        raise RotorlabError(f"{key_name(name)}: a notebook has this name; choose another")
    for name in sections:
        for profile in params.profiles:
            layered = Settings(Path(), profile, params, sections).study(name)
            replace(layered, layers=layered.layers[:-1]).check()
            layered.check()
    return params, sections
