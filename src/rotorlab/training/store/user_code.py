"""Users' models: a hash of their code, and a copy of it for the workers.

Both are taken from the objects in memory, and never from files. So the code that is hashed is the
code that trains, whether it comes from a notebook's cell or from a file that was edited since.
"""

import copyreg
import dis
import hashlib
import importlib
import importlib.util
import pickle
import site
import sys
import sysconfig
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np
import torch

from rotorlab.fingerprint import digest
from rotorlab.models.adapters import as_network, is_estimator
from rotorlab.models.network import Network
from rotorlab.training.store.versions import version_of

LIBRARY_FOLDERS = {
    *(sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")),
    *site.getsitepackages(),
    site.getusersitepackages(),
}
# Their versions are recorded with each run, and not hashed.
RECORDED = {"torch", "numpy", "scipy", "sklearn", "numba", "pywt", *sys.stdlib_module_names}
HEAP_TYPE = 1 << 9  # the flag of a class that a `class` statement made
NOT_CODE = {
    *("__doc__", "__module__", "__dict__", "__weakref__", "__annotations__", "_abc_impl"),
    *("__firstlineno__", "__static_attributes__", "__slotnames__", "__dataclass_fields__"),
    *("__annotate_func__", "__annotations_cache__", "__warningregistry__"),
}


@dataclass(frozen=True, eq=False)
class UsersModel:
    """Stands in a `Run` for any model that did not come with rotorlab."""

    model: Any
    options: dict[str, Any]

    def __call__(self, *shape: int) -> Network:
        return as_network(self.model, shape, self.options)  # type: ignore[arg-type]

    def __reduce__(self) -> tuple:
        """The user's modules travel with it. A worker would find newer files, or none."""
        found = Description(self)
        with ExitStack() as stack:
            for name in found.modules - cloudpickle.list_registry_pickle_by_value() - {"__main__"}:
                if module := sys.modules.get(name):
                    cloudpickle.register_pickle_by_value(module)
                    stack.callback(cloudpickle.unregister_pickle_by_value, module)
            return _arrive, (cloudpickle.dumps((self.model, self.options, found.imported)),)


def _arrive(packed: bytes) -> UsersModel:
    model, options, imported = pickle.loads(packed)  # from the calling process, never from a disk
    sys.modules.update(imported)
    return UsersModel(model, options)


class Description:
    """A model's bytecode, and the classes, functions and values that it reads."""

    def __init__(self, given: UsersModel) -> None:
        self.home = getattr(given.model, "__module__", "")  # the user's, even inside rotorlab
        self.modules: set[str] = set()  # the user's own
        self.ours: set[str] = set()  # rotorlab's
        self.imported: dict[str, ModuleType] = {}  # those of them that a function imports itself
        self.seen: dict[int, tuple[int, object]] = {}
        self.parts = self._of([given.model, dict(sorted(given.options.items()))])

    @cached_property
    def digest(self) -> str:
        return digest(self.parts)

    def _is_users(self, name: str | None) -> bool:
        if name == "__main__":
            return True
        if name and name.partition(".")[0] == "rotorlab":
            return name == self.home
        module = sys.modules.get(name or "")
        place = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), "")
        if place:
            is_library = any(Path(place).is_relative_to(folder) for folder in LIBRARY_FOLDERS)
            return not is_library and not place.endswith((".so", ".pyd"))
        return (name or "").partition(".")[0] not in RECORDED

    def _of(self, value: Any) -> object:
        if type(value) in (type(None), bool, int, float, complex, str, bytes, type(...)):
            return ascii(value)
        if isinstance(value, CodeType):
            return self._of_code(value)
        if type(value) in (tuple, frozenset, set):
            items = value if type(value) is tuple else sorted(value, key=repr)
            return [type(value).__name__, *map(self._of, items)]
        if id(value) in self.seen:
            return self.seen[id(value)][0]
        self.seen[id(value)] = len(self.seen), value  # kept alive, so that its id stays its own
        if isinstance(value, type | FunctionType | ModuleType):
            return self._of_definition(value)
        if isinstance(value, torch.Tensor):
            data = value.detach().cpu().contiguous().flatten().view(torch.uint8).numpy()
            return [str(value.dtype), value.shape, value.requires_grad, self._of(data)]
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return [value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
        if type(value) in (list, dict):
            return [*map(self._of, value.items() if isinstance(value, dict) else value)]
        return self._of(self._contents(value))

    def _contents(self, value: Any) -> tuple:
        """What an object is made of, much as pickle would take it apart."""
        if isinstance(value, property):
            return value.fget, value.fset
        if isinstance(value, cached_property):
            return (value.func,)
        if is_estimator(value):
            return type(value), value.get_params(deep=False)
        with suppress(Exception):
            if wrapped := getattr(value, "__wrapped__", None):  # a static method, or a cache
                return type(value), wrapped
            reduce = copyreg.dispatch_table.get(type(value))
            parts = reduce(value) if reduce else value.__reduce_ex__(4)
            if isinstance(parts, str):
                return getattr(value, "__module__", ""), parts
            return tuple(list(p) if isinstance(p, Iterator) else p for p in parts)
        return (uuid.uuid4().hex,)  # it cannot be known, so no stored run will match

    def _of_definition(self, value: Any) -> object:
        is_module = isinstance(value, ModuleType)
        module = value.__name__ if is_module else value.__module__
        if isinstance(value, FunctionType):  # a decorator's wrapper takes the name of what it wraps
            if not self._is_users(value.__globals__.get("__name__", "__main__")) and self._is_users(
                module
            ):
                self.modules.add(module)
                return self._of((value.__code__.co_name, getattr(value, "__wrapped__", None)))
            module = value.__globals__.get("__name__", "__main__")
        # A class that `exec` made outside any module says that it is built in.
        by_exec = (
            module == "builtins" and isinstance(value, type) and bool(value.__flags__ & HEAP_TYPE)
        )
        if not (by_exec or self._is_users(module)):
            made = isinstance(value, FunctionType) and "<locals>" in value.__qualname__
            name = getattr(value, "__qualname__", "")
            return [self._release(module), name, self._of(_cells(value)) if made else None]
        self.modules |= {module} - {"builtins"}
        if isinstance(value, FunctionType):
            names = sorted(_names(value.__code__))
            read = {name: value.__globals__[name] for name in names if name in value.__globals__}
            read |= self._imports(value.__code__, value.__globals__.get("__package__"))
            defaults = value.__defaults__, value.__kwdefaults__
            return self._of((value.__code__, defaults, _cells(value), read))
        members = {
            name: member
            for name, member in sorted(vars(value).items())
            if name not in NOT_CODE and not (is_module and name.startswith("__"))
            if type(member).__name__ != "member_descriptor"
        }
        return self._of((getattr(value, "__bases__", ()), members))

    def _release(self, module: str) -> str:
        """Names the code of a library's module."""
        package = module.partition(".")[0]
        if package == "rotorlab":
            self.ours.add(module)
            return version_of(module)
        if package in RECORDED:
            return package
        file = Path(getattr(sys.modules.get(module), "__file__", None) or "")
        content = hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else ""
        return f"{module} {getattr(sys.modules.get(package), '__version__', '')} {content}"

    def _of_code(self, code: CodeType) -> object:
        """Without its lines, its docstring or its place in a file."""
        steps = [step for step in dis.get_instructions(code) if step.opname != "NOP"]
        arguments = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        return [
            arguments,
            [
                # Python 3.11 and 3.12 give the names of a call's keywords by their place alone.
                [s.opname, self._of(code.co_consts[s.arg] if s.opname == "KW_NAMES" else s.argval)]  # type: ignore[index]
                for s in steps
            ],
        ]

    def _imports(self, code: CodeType, package: str | None) -> dict[str, ModuleType]:
        """The modules that a function imports in its own body."""
        found: dict[str, ModuleType] = {}
        steps = list(dis.get_instructions(code))
        for index, step in enumerate(steps):
            if isinstance(step.argval, CodeType):
                found |= self._imports(step.argval, package)
            elif step.opname == "IMPORT_NAME":
                level, names = (s.argval for s in steps[index - 2 : index])
                with suppress(ImportError, TypeError):
                    base = importlib.util.resolve_name("." * level + step.argval, package)
                    for name in (
                        base.partition(".")[0],
                        base,
                        *(f"{base}.{n}" for n in names or ()),
                    ):
                        with suppress(ImportError):
                            found[name] = importlib.import_module(name)
        self.imported |= {name: module for name, module in found.items() if self._is_users(name)}
        return found


def _names(code: CodeType) -> set[str]:
    """The globals that this code reads, in its inner functions too."""
    names = set()
    for step in dis.get_instructions(code):
        if isinstance(step.argval, CodeType):
            names |= _names(step.argval)
        elif step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            names.add(step.argval)
    return names - {"__name__"}


def _cells(function: FunctionType) -> tuple:
    filled = (cell for cell in function.__closure__ or () if cell != type(cell)())
    return tuple(cell.cell_contents for cell in filled)
