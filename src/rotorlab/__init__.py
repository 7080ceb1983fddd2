"""Reproducible studies of vibration fault diagnosis.

    import rotorlab as rl
    results = rl.evaluate({"mine": MyNet, "wdcnn": "wdcnn"}, rl.load("cwru"), snr_db=[-4, 0])

Each name is imported when it is first used, so `rotorlab diagnose` never waits for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rotorlab import fingerprint  # noqa: F401 (it must read the source before anyone edits it)

if TYPE_CHECKING:
    from rotorlab.config.settings import study
    from rotorlab.data.catalog import load
    from rotorlab.data.recordings import Dataset
    from rotorlab.training.classifier import Classifier
    from rotorlab.training.experiment import evaluate
    from rotorlab.training.results import Results

__all__ = ["Classifier", "Dataset", "Results", "evaluate", "load", "study"]
_MODULES = {
    "Classifier": "training.classifier",
    "Dataset": "data.recordings",
    "Results": "training.results",
    "evaluate": "training.experiment",
    "load": "data.catalog",
    "study": "config.settings",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'rotorlab' has no attribute '{name}'")
    return getattr(import_module(f"rotorlab.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
