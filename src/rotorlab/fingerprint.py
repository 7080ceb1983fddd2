"""Hashes of settings and of code, which decide whether a stored run is still valid."""

import ast
import hashlib
import importlib
import inspect
import json
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent
BYSTANDERS = {"rotorlab.errors", __name__}  # widely imported, but they compute no result


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:20]


def code_digest(*modules: str) -> str:
    """A hash of these modules and all that they import from rotorlab.

    Comments, docstrings, layout and the version of Python do not change it.
    """
    names = imported_by(modules) - BYSTANDERS
    return digest({name: _parse(source_of(name))[1] for name in names})


def imported_by(modules: Iterable[str]) -> set[str]:
    """These modules, and the rotorlab modules that they import, directly or not."""
    found: set[str] = set()
    waiting = list(modules)
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            waiting.extend(_parse(source_of(name))[0])
    return found


def imports_in(tree: ast.AST) -> Iterator[str]:
    """The rotorlab modules that one piece of code imports."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            if node.level:
                raise ImportError(f"line {node.lineno}: import rotorlab's modules by full name")
            names = [f"{node.module}", *(f"{node.module}.{alias.name}" for alias in node.names)]
        else:
            continue
        yield from (n for n in names if n.startswith("rotorlab.") and source_of(n).is_file())


def source_of(module: str) -> Path:
    if not module.startswith("rotorlab."):  # a model from elsewhere
        return Path(inspect.getfile(importlib.import_module(module)))
    return PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py")


@cache  # a running kernel keeps the code that it imported, so it keeps that code's hash too
def _parse(path: Path) -> tuple[tuple[str, ...], str]:
    tree = ast.parse(path.read_bytes())
    return tuple(imports_in(tree)), digest(_outline(tree))


def _outline(node: object) -> object:
    """A syntax tree as plain lists. `ast.dump` would differ between versions of Python."""
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):  # some versions pad f-strings with empty strings
        return [_outline(value) for value in node.values if getattr(value, "value", None) != ""]
    if isinstance(node, ast.AST):
        fields = ((name, _outline(value)) for name, value in ast.iter_fields(node))
        return [type(node).__name__, {name: v for name, v in fields if v not in (None, [])}]
    if isinstance(node, list):
        return [_outline(item) for item in node if not _is_docstring(item)]
    return node


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
