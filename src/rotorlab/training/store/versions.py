"""How rotorlab's own code enters a run's key: as a version, or else as its hash.

versions.json lists the hashes that are known to compute the same results. `tools/keep_runs.py`
adds a hash to it, once short runs have shown that.
"""

import ast
import inspect
import json
import sys
from collections import Counter
from collections.abc import Hashable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from rotorlab.errors import RotorlabError
from rotorlab.fingerprint import FILES, SOURCES, code_digest, imported_by, source_digest

TABLE = Path(__file__).with_name("versions.json")
ENGINE = "rotorlab.training.parallel.streams"  # it imports all the code that any run uses


@cache
def built_in() -> dict[str, dict]:
    """The engine, each model and each reader that came with rotorlab, by name."""
    return json.loads(TABLE.read_bytes())


@cache
def version_of(module: str) -> str:
    """Of a module with all that it imports, such as "didam 1"."""
    found = code_digest(module)
    listed = (
        f"{name} {row['version']}" for name, row in built_in().items() if found in row["hashes"]
    )
    return next(listed, found)


def check_unchanged(modules: Iterable[str], passed: set[str]) -> None:
    """Refuse to go on if what would run may not be the source that `version_of` stands for.

    Modules in `passed` are skipped, and those that are imported and unchanged are added to it.
    """
    for name in sorted(imported_by(modules) - passed):
        now = FILES[name].read_bytes() if FILES[name].is_file() else b""
        if now != SOURCES[name] and not _same_code(now, SOURCES[name]):
            raise RotorlabError(
                f"{FILES[name]}: it was edited after Python started; restart the kernel, or run "
                "the command again"
            )
        if patched := _patched(name):
            raise RotorlabError(
                f"{name}.{patched}: it was replaced in memory, which a run's key cannot see; edit "
                "the file or write a model of your own, and restart the kernel"
            )
        passed |= {name} & sys.modules.keys()


def _same_code(first: bytes, second: bytes) -> bool:
    with suppress(SyntaxError):
        return source_digest(first) == source_digest(second)
    return False


def _patched(module: str) -> str | None:
    """A constant, function or method that a notebook or a script has replaced."""
    live = vars(sys.modules[module]) if module in sys.modules else {}
    for name, value in _constants(module).items():
        if live.get(name, value) != value:
            return name
    for name, value in live.items():
        for member in vars(value).values() if inspect.isclass(value) else [value]:
            if (inspect.isfunction(member) or member is value) and (
                getattr(member, "__module__", None) == "__main__"
            ):
                return name
    return None


@cache
def _constants(module: str) -> dict[str, object]:
    """Those that the source sets once, to a plain value."""
    tree = ast.parse(SOURCES[module])
    found: dict[str, object] = {}
    names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    counts = Counter(name.id for name in names if isinstance(name.ctx, ast.Store))
    for node in tree.body:
        if isinstance(node, ast.Assign):
            with suppress(ValueError, TypeError, AttributeError):
                targets = [name.id for name in getattr(node.targets[0], "elts", node.targets)]
                value = ast.literal_eval(node.value)
                found.update(zip(targets, value if targets[1:] else [value], strict=True))
    plain = {name: value for name, value in found.items() if isinstance(value, Hashable)}
    return {name: value for name, value in plain.items() if name.isupper() and counts[name] == 1}
