"""Hashes of values, and of rotorlab's own source. Comments and layout do not change the latter."""

import ast
import hashlib
import json
from collections.abc import Iterable
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

PACKAGE = Path(__file__).parent
FILES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
    if path.is_file()
}
# Python keeps running the code that it imported, so that is the code to hash.
SOURCES = {name: path.read_bytes() for name, path in FILES.items()}
BYSTANDERS = {"rotorlab", "rotorlab.errors", __name__}  # widely imported, but they compute nothing


def digest(*values: object, length: int = 20) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:length]


def code_digest(module: str) -> str:
    """A hash of this module, and of all that it imports from rotorlab."""
    return digest(sorted(source_digest(SOURCES[name]) for name in imported_by([module])))


def imported_by(modules: Iterable[str]) -> set[str]:
    """These modules, and the rotorlab modules that they import, directly or not."""
    found: set[str] = set()
    waiting = list(modules)
    while waiting:
        if (name := waiting.pop()) in SOURCES and name not in found | BYSTANDERS:
            found.add(name)
            package = name if FILES[name].stem == "__init__" else name.rpartition(".")[0]
            waiting += (resolve_name(other, package) for other in imports_in(SOURCES[name]))
    return found


@cache
def imports_in(source: bytes) -> list[str]:
    """Every dotted name that this source imports. Not each of them is a module."""
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = "." * node.level + (node.module or "")
            names += [base, *(base + "." * bool(node.module) + a.name for a in node.names)]
    return names


@cache
def source_digest(source: bytes) -> str:
    return digest(_outline(ast.parse(source)))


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
