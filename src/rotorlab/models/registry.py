"""The models by name, and their options."""

import inspect
import pkgutil
from functools import cache
from typing import Any

from pydantic import BaseModel, create_model

from rotorlab.errors import RotorlabError, suggest
from rotorlab.validation import STRICT, validate

# Name -> "module:class". A module is imported only when its model is used.
MODELS = {
    "msdcan": "rotorlab.models.msdcan:Msdcan",
    "didam": "rotorlab.models.didam:Didam",
    "mcvsattn": "rotorlab.models.mcvsattn:McVsAttn",
    "rotornet": "rotorlab.models.rotornet:RotorNet",
    "envelope": "rotorlab.models.envelope:Envelope",
    "amfcn": "rotorlab.models.amfcn:Amfcn",
    "bpnn": "rotorlab.models.bpnn:Bpnn",
    "cnn": "rotorlab.models.cnn:Cnn",
    "cnn_transformer": "rotorlab.models.cnn_transformer:CnnTransformer",
    "drsn": "rotorlab.models.drsn:Drsn",
    "idrsn": "rotorlab.models.idrsn:Idrsn",
    "mcnn_lstm": "rotorlab.models.mcnn_lstm:McnnLstm",
    "mel_cnn": "rotorlab.models.mel_cnn:MelCnn",
    "mfacn": "rotorlab.models.mfacn:Mfacn",
    "rddan": "rotorlab.models.rddan:Rddan",
    "resnet18": "rotorlab.models.resnet18:Resnet18",
    "svm": "rotorlab.models.svm:Svm",
    "transformer": "rotorlab.models.transformer:Transformer",
    "wdcnn": "rotorlab.models.wdcnn:Wdcnn",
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
