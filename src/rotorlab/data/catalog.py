"""Data sets by name."""

from rotorlab.config.settings import Settings, Windows
from rotorlab.config.validation import key_name
from rotorlab.data import simulator
from rotorlab.data.public import cwru, cwru_ends, hit_sm, mfpt, packaged, phm09, xjtu
from rotorlab.data.recordings import Dataset
from rotorlab.data.sources import ByHand, Listed, Packaged, Public, Simulated, Source
from rotorlab.data.windows.splits import Windowing
from rotorlab.errors import RotorlabError, suggest


def sources(settings: Settings, study: str) -> dict[str, Source]:
    """The source of each of a study's data sets."""
    chosen = settings.robustness() if study == "robustness" else settings.study(study)
    cwru_files = cwru.files(settings.params.cwru_healthy_files, chosen.cwru_loads_hp)
    known: dict[str, Source] = {
        "cwru": Public("cwru", cwru_files, cwru.read),
        "cwru_ends": Public("cwru", cwru_ends.files(), cwru_ends.read),
        "mfpt": Public("mfpt", mfpt.files(loads_lb=(50, 150, 300)), mfpt.read),
        "mfpt15": Public("mfpt", mfpt.files(), mfpt.read),
        "phm09": Public("phm09", phm09.files(), phm09.read),
        "hit_sm": Public("hit_sm", hit_sm.files(), hit_sm.read),
        "xjtu": ByHand(xjtu.URL, xjtu.LABELS, xjtu.read),
        **{name: Packaged(selection) for name, selection in packaged.SELECTIONS.items()},
        "sim_bearing": Simulated(simulator.bearings),
        "sim_speeds": Simulated(simulator.speeds),
        "sim_gear": Simulated(simulator.gears),
        "sim_sweep": Simulated(simulator.sweep),
    }
    for name in settings.params.manifests:
        if name in known:
            raise RotorlabError(f"{key_name('manifests', name)}: a built-in data set has this name")
        known[name] = Listed(settings.manifest(name))
    if not known.keys() >= {*chosen.dataset_names, *chosen.windows.length_for}:
        import bearing_datasets

        # Ours win a clash of names. The package's own then go by bd_<name>.
        known |= {
            f"bd_{name}" if name in known else name: Packaged(packaged.Selection(name))
            for name in bearing_datasets.list_datasets()
        }
    for name in chosen.dataset_names:
        if name not in known:
            key = settings.key(study, "datasets")
            is_file = name.lower().endswith(".csv")
            hint = "give it a name under `manifests`" if is_file else suggest(name, known)
            raise RotorlabError(f"{key}: unknown data set '{name}'; {hint}")
    for name in chosen.windows.length_for.keys() - known.keys():
        key = settings.key(study, "windows", "length_for")
        raise RotorlabError(f"{key}: '{name}' is not among the data sets; {suggest(name, known)}")
    healthy = {number - cwru.FIRST_FILE["healthy"] for number in settings.params.cwru_healthy_files}
    if "cwru" in chosen.dataset_names and not healthy & set(chosen.cwru_loads_hp):
        raise RotorlabError(
            f"{settings.key(study, 'cwru_loads_hp')}: cwru_healthy_files has no file at these "
            f"loads; add {cwru.FIRST_FILE['healthy'] + chosen.cwru_loads_hp[0]} to it"
        )
    return {name: known[name] for name in chosen.dataset_names}


def load_datasets(settings: Settings, study: str) -> dict[str, Dataset]:
    """A study's data sets: fetched if they must be, verified and read, or else simulated."""
    return {
        name: source.load(name, settings.download_folder)
        for name, source in sources(settings, study).items()
    }


def windowing(windows: Windows, dataset: str) -> Windowing:
    """How a study cuts one of its data sets."""
    length = windows.length_for.get(dataset, windows.length)
    return Windowing(length, windows.train, windows.validation, windows.test, windows.overlap)
