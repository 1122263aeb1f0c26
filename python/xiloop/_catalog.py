"""Lists the plants and devices in a project's files by reading them. None is imported."""

from __future__ import annotations

import ast
import contextlib
import itertools
import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from . import devices, plants
from ._classes import BASES, of_class
from ._modules import origin

_MOST_FOLDERS = 500
_MOST_BYTES = 1 << 20
_PASSED_OVER = {"artifacts", "node_modules", "site-packages", "target", "__pycache__"}


class _Shape(NamedTuple):
    """What a class is, with all that it inherits."""

    role: str
    params: dict[str, float]
    state: set[str]
    undefined: set[str]


def _modules(project: Path) -> Iterator[tuple[str, str, ast.Module]]:
    """Each module's name, package and tree."""
    for folder, subfolders, files in itertools.islice(os.walk(project), _MOST_FOLDERS):
        if "pyvenv.cfg" in files or "campaign.json" in files:
            subfolders.clear()
            continue
        subfolders[:] = sorted(name for name in subfolders if name.isidentifier() and name not in _PASSED_OVER)
        package = Path(folder).relative_to(project).parts
        for file in (Path(folder, name) for name in sorted(files) if name.endswith(".py")):
            with contextlib.suppress(OSError, SyntaxError, ValueError, RecursionError):
                is_inside = file.resolve().is_relative_to(project.resolve())
                if is_inside and file.stem.isidentifier() and file.is_file() and file.stat().st_size <= _MOST_BYTES:
                    name = package if file.stem == "__init__" else (*package, file.stem)
                    yield ".".join(name), ".".join(package), ast.parse(file.read_bytes())


def _literal(node: ast.expr | None) -> object:
    if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("field"):
        node = next((keyword.value for keyword in node.keywords if keyword.arg == "default"), None)
    try:
        return None if node is None else ast.literal_eval(node)
    except (ValueError, TypeError):
        return None


def _declared(cls: ast.ClassDef) -> Iterator[tuple[str, ast.expr | None, ast.expr | None]]:
    """The name, annotation and default of each argument that a class adds to its constructor."""
    is_dataclass = any("dataclass" in ast.unparse(decorator) for decorator in cls.decorator_list)
    for node in cls.body:
        if isinstance(node, ast.AnnAssign) and is_dataclass:
            if "ClassVar" not in ast.unparse(node.annotation) and "init=False" not in ast.unparse(node):
                yield ast.unparse(node.target), node.annotation, node.value
        elif isinstance(node, ast.FunctionDef) and node.name == "__init__":
            given = node.args
            positional = itertools.zip_longest(reversed(given.args), reversed(given.defaults[-len(given.args) :]))
            for argument, default in [*reversed(list(positional)), *zip(given.kwonlyargs, given.kw_defaults)]:
                yield argument.arg, argument.annotation, default


def _extend(base: _Shape, cls: ast.ClassDef) -> _Shape:
    methods = {node.name for node in cls.body if isinstance(node, ast.FunctionDef)}
    params, state = {} if "__init__" in methods else dict(base.params), base.state
    for node in cls.body:
        if isinstance(node, (ast.Assign, ast.AnnAssign)) and ast.unparse(node).startswith(("STATE ", "STATE:")):
            names = _literal(node.value)
            state = set(names) if isinstance(names, (tuple, list, set)) else {str(names)}
    for name, annotation, default in _declared(cls):
        value = _literal(default)
        if isinstance(value, (int, float)) and not isinstance(value, bool):
            params[name] = float(value)
        elif default is None and annotation is not None and ast.unparse(annotation) in ("float", "int"):
            params[name] = math.nan
    return _Shape(base.role, params, state, base.undefined - methods)


def _own(name: str) -> _Shape | None:
    """One of XiLoop's own classes."""
    cls = getattr(plants, name, None) or getattr(devices, name, None)
    for role, base in BASES.items():
        if isinstance(cls, type) and issubclass(cls, base):
            params = {name: value for name, value in of_class(cls, None).params if not math.isinf(value)}
            return _Shape(role, params, set(), set(vars(cls)["__abstractmethods__"]))
    return None


def classes(project: Path, role: str) -> list[tuple[str, list[tuple[str, float]]]]:
    """Each class as `module:Class`, with those defaults of its parameters that are plain numbers."""
    # Everything goes by its whole name, as in `package.module.Class`.
    defined: dict[str, tuple[str, ast.ClassDef]] = {}
    aliases: dict[str, str] = {}
    for module, package, tree in _modules(project):
        for node in tree.body:
            if isinstance(node, ast.ClassDef):
                defined[f"{module}.{node.name}"] = module, node
            elif isinstance(node, ast.Import):
                for alias in node.names:
                    top = alias.name.partition(".")[0]
                    aliases[f"{module}.{alias.asname or top}"] = alias.name if alias.asname else top
            elif isinstance(node, ast.ImportFrom):
                source = origin(node, package)
                for alias in node.names:
                    starred = [*vars(plants), *vars(devices)] if source == "xiloop" else []
                    for name in starred if alias.name == "*" else [alias.name]:
                        aliases[f"{module}.{alias.asname or name}"] = f"{source}.{name}".lstrip(".")

    shapes: dict[str, _Shape | None] = {}

    def shape(name: str) -> _Shape | None:
        if name in shapes:
            return shapes[name]
        # This stands while the bases are looked at, and so ends any cycle among them.
        shapes[name] = None
        if name.startswith("xiloop."):
            shapes[name] = _own(name.rpartition(".")[2])
        elif name in defined:
            module, cls = defined[name]
            bases = (ast.unparse(base).partition(".") for base in cls.bases)
            wholes = (aliases.get(f"{module}.{head}", f"{module}.{head}") + dot + rest for head, dot, rest in bases)
            base = next(filter(None, map(shape, wholes)), None)
            shapes[name] = base and _extend(base, cls)
        elif name in aliases:
            shapes[name] = shape(aliases[name])
        return shapes[name]

    return [
        (
            f"{module}:{cls.name}",
            [item for item in found.params.items() if item[0] not in found.state and item[0][0] != "_"],
        )
        for name, (module, cls) in defined.items()
        if module and cls.name[0] != "_" and (found := shape(name)) and found.role == role and not found.undefined
    ]
