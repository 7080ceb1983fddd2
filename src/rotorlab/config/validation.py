"""Check settings with pydantic, and word the first problem as one line."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from rotorlab.errors import RotorlabError, suggest

# Strict, so that `epochs: true` or `attention: "no"` is an error and not a surprise.
STRICT = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)
Schema = TypeVar("Schema", bound=BaseModel)


def validate(schema: type[Schema], values: object, where: Callable[..., str]) -> Schema:
    """`values` as a `schema`. `where` takes the path to a wrong key, and says where it was set."""
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        # A misspelt key also leaves a key missing, and the misspelling is the cause.
        problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    path = [part for part in problem["loc"] if isinstance(part, str) and "[" not in part]
    raise RotorlabError(f"{where(*path)}: {_explain(schema, problem)}")


def key_name(*path: str) -> str:
    return f"params.yaml: {'.'.join(path)}" if path else "params.yaml"


def _explain(schema: type[BaseModel], problem: Any) -> str:
    given = problem["input"]
    match problem["type"]:
        case "extra_forbidden":
            *parents, key = problem["loc"]
            return f"unknown key; {suggest(key, _section(schema, parents).model_fields)}"
        case "missing":
            return "this key is missing"
        case "literal_error":
            choices = problem["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
            return f"{given!r} is not a choice; {suggest(given, choices)}"
        case "value_error":
            return str(problem["ctx"]["error"])
        case "model_type" | "dict_type":
            return f"should be a section of `key: value` lines, not {given!r}"
        case "list_type":
            return f"should be a list in square brackets, not {given!r}"
        case "too_short":
            return f"needs at least {problem['ctx']['min_length']} item(s)"
    return f"{problem['msg'].removeprefix('Input ')}, not {given!r}"


def _section(schema: Any, path: Sequence[str]) -> type[BaseModel]:
    """The schema of the section at `path`."""
    for key in path:
        is_model = isinstance(schema, type) and issubclass(schema, BaseModel)
        schema = schema.model_fields[key].annotation if is_model else get_args(schema)[-1]
        if type(None) in get_args(schema):
            schema = get_args(schema)[0]
    return schema
