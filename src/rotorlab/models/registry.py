"""The models by name, and their options."""

import inspect
import pkgutil
from functools import cache
from typing import Any

from pydantic import BaseModel, create_model

from rotorlab.config.validation import STRICT, validate
from rotorlab.errors import RotorlabError, suggest

# Name -> "module:class". A module is imported only when its model is used.
MODELS = {
    "msdcan": "rotorlab.models.msdcan:Msdcan",
    "didam": "rotorlab.models.didam:Didam",
    "mcvsattn": "rotorlab.models.mcvsattn:McVsAttn",
    "rotornet": "rotorlab.models.rotornet:RotorNet",
    "envelope": "rotorlab.models.baselines.envelope_trees:Envelope",
    "amfcn": "rotorlab.models.baselines.amfcn:Amfcn",
    "bpnn": "rotorlab.models.baselines.bpnn:Bpnn",
    "cnn": "rotorlab.models.baselines.cnn:Cnn",
    "cnn_transformer": "rotorlab.models.baselines.cnn_transformer:CnnTransformer",
    "drsn": "rotorlab.models.baselines.drsn:Drsn",
    "idrsn": "rotorlab.models.baselines.idrsn:Idrsn",
    "mcnn_lstm": "rotorlab.models.baselines.mcnn_lstm:McnnLstm",
    "mel_cnn": "rotorlab.models.baselines.mel_cnn:MelCnn",
    "mfacn": "rotorlab.models.baselines.mfacn:Mfacn",
    "rddan": "rotorlab.models.baselines.rddan:Rddan",
    "resnet18": "rotorlab.models.baselines.resnet18:Resnet18",
    "svm": "rotorlab.models.baselines.svm:Svm",
    "transformer": "rotorlab.models.baselines.transformer:Transformer",
    "wdcnn": "rotorlab.models.baselines.wdcnn:Wdcnn",
}
# Models whose sources say too little to rebuild them, and what we had to go on: some prose, the
# name of a well-known kind of network, or a mere title. Reports mark them.
RECONSTRUCTIONS = {
    **dict.fromkeys(("amfcn", "mel_cnn"), "prose"),
    **dict.fromkeys(("cnn", "transformer", "cnn_transformer"), "kind"),
    **dict.fromkeys(("idrsn", "rddan", "mfacn"), "title"),
}


def check_name(name: str, key: str = "model") -> None:
    if name not in MODELS:
        raise RotorlabError(f"{key}: unknown model '{name}'; {suggest(name, MODELS)}")


def complete_options(name: str, options: dict[str, Any], *where: str) -> dict[str, Any]:
    """`options`, checked against the model's constructor, with its defaults filled in."""
    return validate(_schema(MODELS[name]), options, *where).model_dump()


@cache
def _schema(path: str) -> type[BaseModel]:
    parameters = inspect.signature(pkgutil.resolve_name(path), eval_str=True).parameters.values()
    fields: dict[str, Any] = {
        p.name: (Any if p.annotation is p.empty else p.annotation, p.default)
        for p in parameters
        if p.kind is p.KEYWORD_ONLY
    }
    return create_model("Options", __config__={**STRICT, "validate_default": True}, **fields)
