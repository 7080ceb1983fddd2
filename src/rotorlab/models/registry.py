"""The models by name, and their options."""

import importlib
import inspect
import pkgutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import Field, create_model

from rotorlab.config.validation import STRICT, validate
from rotorlab.errors import RotorlabError, suggest
from rotorlab.models.adapters import is_estimator, shape_names

# Name -> "module:class". A module is imported only when its model is used.
MODELS = {
    "msdcan": "rotorlab.models.msdcan:Msdcan",
    "didam": "rotorlab.models.didam:Didam",
    "mcvsattn": "rotorlab.models.mcvsattn:McVsAttn",
    "rotornet": "rotorlab.models.rotornet:RotorNet",
    "ordernet": "rotorlab.models.ordernet:OrderNet",
    "envelope": "rotorlab.models.baselines.envelope_trees:EnvelopeTrees",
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


def find(name: str, where: str = "model", folder: Path | None = None) -> Any:
    """A model by its name, or by `module:Class`. Such a module may lie in `folder` or its src/."""
    if name not in MODELS and ":" not in name:
        advice = f"{suggest(name, MODELS)}. For a model of your own, write module:Class"
        raise RotorlabError(f"{where}: unknown model '{name}'; {advice}")
    if name not in MODELS and folder:
        sys.path += [path for path in (str(folder), str(folder / "src")) if path not in sys.path]
        importlib.invalidate_caches()  # the file may be newer than this process
    try:
        return pkgutil.resolve_name(MODELS.get(name, name))
    except (ImportError, AttributeError, SyntaxError, ValueError) as error:
        raise RotorlabError(f"{where}: '{name}' cannot be imported: {error}") from None


def options_of(model: Any) -> dict[str, inspect.Parameter]:
    """What can be set of a constructor, apart from the data's shape, or of an estimator."""
    if is_estimator(model):
        keyword = inspect.Parameter.KEYWORD_ONLY
        return {k: inspect.Parameter(k, keyword, default=v) for k, v in model.get_params().items()}
    try:
        parameters = inspect.signature(model, eval_str=True).parameters
    except NameError:  # an annotation that only a type checker can read
        parameters = inspect.signature(model).parameters
    shape = shape_names(model)
    return {
        n: p for n, p in parameters.items() if n not in shape and p.kind is not p.VAR_POSITIONAL
    }


def changed_options(
    model: Any, options: dict[str, Any], where: Callable[..., str]
) -> dict[str, Any]:
    """Those of `options` that differ from the model's defaults, checked against its annotations."""
    known = options_of(model)
    fields: dict[str, Any] = {
        f"option_{index}": (_checkable(p.annotation), Field(_default(p), alias=name))
        for index, (name, p) in enumerate(known.items())
        if p.kind is not p.VAR_KEYWORD
    }
    if len(fields) == len(known):
        for name in options.keys() - known.keys():
            raise RotorlabError(f"{where(name)}: unknown key; {suggest(name, known)}")
    config: Any = {**STRICT, "extra": "allow"}
    checked = validate(create_model("Options", __config__=config, **fields), options, where)
    values = {field.alias: getattr(checked, n) for n, field in type(checked).model_fields.items()}
    return {
        name: value
        for name, value in (options | {k: values[k] for k in options if k in values}).items()
        if name not in known or not _same(value, known[name].default)
    }


def _default(parameter: inspect.Parameter) -> Any:
    return ... if parameter.default is parameter.empty else None


def _checkable(annotation: Any) -> Any:
    """Simple types are checked. YAML has no tuples or classes, so other types accept anything."""
    base = get_args(annotation)[0] if get_origin(annotation) is Annotated else annotation
    return annotation if base in (bool, int, float, str) or get_origin(base) is Literal else Any


def _same(value: Any, default: Any) -> bool:
    plain = isinstance(value, bool | int | float | str | None)
    return plain and type(value) is type(default) and value == default
