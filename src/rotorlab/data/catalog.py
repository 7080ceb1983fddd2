"""Data sets by name."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rotorlab.config.settings import Settings, nearest_settings
from rotorlab.data import random_machines, simulator
from rotorlab.data.public import (
    cwru,
    cwru_ends,
    hit_self,
    hit_sm,
    ims2,
    mfpt,
    packaged,
    phm09,
    xjtu,
)
from rotorlab.data.recordings import Dataset
from rotorlab.data.sources import ByHand, Listed, Packaged, Public, Simulated, Source
from rotorlab.errors import RotorlabError, suggest


def load(
    name: str | Path,
    *,
    cwru_healthy_files: Sequence[int] | None = None,
    **conditions: Any,
) -> Dataset:
    """A data set by its name, or a manifest by its path. Public files are downloaded once.

    `conditions` choose a part, as in `Dataset.select`: `classes`, `loads`, `rpm` or `channels`.
    """
    settings = nearest_settings()
    if cwru_healthy_files is not None:
        settings = settings.changed("load", cwru_healthy_files=list(cwru_healthy_files))
    return load_part(*source_of(name, settings, where="load"), settings, conditions)


def load_part(
    name: str, source: Source | Dataset, settings: Settings, conditions: Mapping[str, Any]
) -> Dataset:
    conditions = dict(conditions)
    if isinstance(source, Source):
        chosen = conditions.get("channels")
        channels = [] if chosen is None else np.array(chosen, object, ndmin=1).tolist()
        if channels and (narrowed := source.with_channels(name, channels)):
            source, conditions["channels"] = narrowed, None
        source = source.load(name, settings.download_folder)
    return source.select(**conditions) if conditions else source


def source_of(
    name: str | Path,
    settings: Settings,
    cwru_loads_hp: Sequence[int] = (0, 1, 2, 3),
    where: str = "datasets",
) -> tuple[str, Source]:
    """The name that a data set has in the results, and its source. `where` starts an error."""
    if isinstance(name, Path):
        return name.stem, Listed(name.expanduser())
    cwru_files = cwru.files(settings.params.cwru_healthy_files, cwru_loads_hp)
    known: dict[str, Source] = {
        "cwru": Public("cwru", cwru_files, cwru.read),
        "cwru_ends": Public("cwru", cwru_ends.files(), cwru_ends.read),
        "mfpt": Public("mfpt", mfpt.files(loads_lb=(50, 150, 300)), mfpt.read),
        "mfpt15": Public("mfpt", mfpt.files(), mfpt.read),
        "phm09": Public("phm09", phm09.files(), phm09.read),
        "hit_sm": Public("hit_sm", hit_sm.files(), hit_sm.read),
        "hit_self": Public("hit_self", hit_self.files(), hit_self.read),
        "ims2": Public("ims2", ims2.files(), ims2.read),
        "xjtu": ByHand(xjtu.URL, xjtu.LABELS, xjtu.read),
        **{name: Packaged(selection) for name, selection in packaged.SELECTIONS.items()},
        "sim_bearing": Simulated(simulator.bearings),
        "sim_speeds": Simulated(simulator.speeds),
        "sim_gear": Simulated(simulator.gears),
        "sim_sweep": Simulated(simulator.sweep),
        "sim_machines": Simulated(random_machines.machines),
    }
    for own in settings.params.manifests:
        if own in known:
            raise RotorlabError(f"params.yaml: manifests.{own}: a built-in data set has this name")
        known[own] = Listed(settings.manifest(own))
    if name not in known and Path(name).suffix:
        if where.startswith("params.yaml"):
            advice = "give it a name under `manifests`"
            raise RotorlabError(f"{where}: unknown data set '{name}'; {advice}")
        return source_of(Path(name), settings)
    if name not in known:
        import bearing_datasets

        # Ours win a clash of names. The package's own then go by bd_<name>.
        known |= {
            f"bd_{other}" if other in known else other: Packaged(packaged.Selection(other))
            for other in bearing_datasets.list_datasets()
        }
    if name not in known:
        raise RotorlabError(f"{where}: unknown data set '{name}'; {suggest(name, known)}")
    return name, known[name]
