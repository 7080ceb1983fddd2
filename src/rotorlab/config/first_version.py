"""Read the first version of params.yaml, which had no `experiments` and no `part_of`."""

import math
from typing import Any

from rotorlab.config.schema import OURS, PAPERS, Params, Section
from rotorlab.config.validation import key_name
from rotorlab.errors import RotorlabError, suggest

NOISES = ["white", "pink", "impulsive", "dispersed", "machine"]
PARTS = ("noise", "unseen_load", "unseen_speed", "unseen_bearing")
BEARINGS = ("train", "test", "splits", "network_splits", "batch_size")


def migrate(params: Params, sections: dict[str, Section]) -> tuple[Params, dict[str, Section]]:
    profiles = {name: dict(overrides) for name, overrides in params.profiles.items()}
    sections = dict(sections)

    def under(profile: str, study: str) -> Section:
        merged = dict(sections[study])
        for key, value in params.profiles[profile].get(study, {}).items():
            both = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = merged[key] | value if both else value
        return merged

    if OURS not in sections:
        for profile, overrides in profiles.items():
            studies = {name: under(profile, name) for name in PAPERS if name in sections}
            overrides[OURS] = _rotornet(studies, params.studies)
        sections[OURS] = {"recipe": "rotornet"}
    if "bearings" in sections.get("robustness", {}):
        for profile, overrides in profiles.items():
            overrides["robustness"] = _robustness(under(profile, "robustness"))
        sections["robustness"] = {}
    return params.model_copy(update={"profiles": profiles}), sections


def _rotornet(studies: dict[str, Section], running: list[str]) -> Section:
    """Its ablations ran at the harshest SNR of DIDAM's study, or of the first that it joined."""
    joined = [name for name in running if studies.get(name, {}).get(OURS) is not None]
    if not joined:
        return {}
    name = "didam" if "didam" in joined else joined[0]
    try:
        keys = studies[name]
        snrs = list(dict.fromkeys(keys["snr_db"] + (keys.get("compare_snr_db") or [])))
        harshest = min(snrs, key=lambda snr: math.inf if snr == "clean" else snr)
        return {
            "part_of": name,
            "datasets": keys["datasets"][:2],
            "regimes": keys["regimes"][:1],
            "snr_db": [harshest] if keys["regimes"][0] == "matched" else snrs,
            "compare_on": "all",
            "compare_snr_db": None,
        }
    except (KeyError, IndexError, TypeError, ValueError):  # that study's own check names the cause
        return {"part_of": name}


def _robustness(keys: Section) -> Section:
    datasets, bearings = _section(keys, "datasets", PARTS), _section(keys, "bearings", BEARINGS)
    both = {"model": OURS, "recipe": ["rotornet", "standard"]}
    quiet = {"regimes": ["clean"], "snr_db": ["clean"]}
    augmented = {"regimes": ["augmented"], "test_noise": NOISES}
    windows = {"seconds": 1, "validation": 0, "overlap": None}
    parts: dict[str, dict[str, Section]] = {
        "noise": {
            "regimes": {"regimes": ["clean", "matched"]},
            "other_noise": augmented | {"train_noise": ["white", "mix"]},
            "recipe_matched": {"recipe": "rotornet"},
            "recipe_augmented": augmented | {"recipe": "rotornet"},
            "leakage": {"protocol": "shuffled", "train_noise": ["white", "shared"]},
        },
        **{name: {name: quiet | {"protocol": name}} for name in PARTS[1:]},
    }
    parts["unseen_bearing"]["unseen_bearing"] |= {
        "windows": windows | {key: bearings.get(key) for key in ("train", "test")},
        "batch_size": bearings.get("batch_size"),
        "seeds": min(bearings.get("network_splits") or 1, bearings.get("splits") or 1),
        "baselines": {"envelope": {"seeds": bearings.get("splits")}},
        **({} if bearings.get("network_splits") else {"model": []}),
    }
    return {key: keys[key] for key in keys if key not in ("models", "datasets", "bearings")} | {
        "model": [both if model == OURS else model for model in keys.get("models", [])],
        "snr_db": [keys.get("snr_db")],
        "experiments": {
            name: {"datasets": [datasets[part]]} | changes
            for part in PARTS
            for name, changes in parts[part].items()
            if datasets.get(part)
        },
    }


def _section(keys: Section, name: str, known: tuple[str, ...]) -> dict[str, Any]:
    if not isinstance(section := keys.get(name), dict):
        raise RotorlabError(f"{key_name('robustness', name)}: should be a section")
    for key in section.keys() - {*known}:
        where = key_name("robustness", name, str(key))
        raise RotorlabError(f"{where}: unknown key; {suggest(key, known)}")
    return section
