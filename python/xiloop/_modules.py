"""Loads the modules in a plan's folder, apart from those of any other folder and from their own earlier versions.

They are loaded under a package of their own, from a copy of their text, and their `import` statements find each other
there. So what runs is what the evidence keeps, `sys.path` is left alone, and no bytecode is read or written.
"""

from __future__ import annotations

import ast
import builtins
import importlib
import itertools
import sys
from collections.abc import Iterator, Mapping, Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import ClassVar, NamedTuple

_numbers = itertools.count()


class Source(NamedTuple):
    """A module's file and text. A package with no `__init__.py` has neither."""

    file: Path | None
    text: bytes
    is_package: bool


def locate(folder: Path, name: str) -> Path | None:
    """The file of a module in a folder."""
    parts = name.split(".")
    if parts[0] == "xiloop" or parts[0] in sys.builtin_module_names or not all(part.isidentifier() for part in parts):
        return None
    path = folder.joinpath(*parts)
    return next((file for file in (path / "__init__.py", path.with_suffix(".py")) if file.is_file()), None)


def imports(text: bytes, package: str) -> Iterator[str]:
    """Every name that an `import` statement anywhere in a module may load as a module."""
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):
        # Running the module reports this, with its file and line.
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = origin(node, package)
            yield base
            yield from (f"{base}.{alias.name}".lstrip(".") for alias in node.names)


def origin(node: ast.ImportFrom, package: str) -> str:
    """The whole name of the module after `from`, in a module of this package."""
    parents = package.split(".") if package and node.level else []
    return ".".join([*parents[: len(parents) + 1 - node.level], *filter(None, [node.module])])


def lineage(name: str) -> list[str]:
    """A module's packages from the top down, then the module."""
    return list(itertools.accumulate(name.split("."), lambda parent, child: f"{parent}.{child}"))


class Project:
    """The modules of one folder, as they were when they were first asked for."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.package = f"_xiloop_project_{next(_numbers)}"
        self._sources = {"": Source(None, b"", True)}
        self._imports: dict[str, list[str]] = {}
        # What each name led to, and the bytes of each file, for telling when the folder has changed.
        self._located: dict[str, Path | None] = {}
        self._read: dict[Path, bytes] = {}
        self._builtins = {**vars(builtins), "__import__": self._import}
        _Finder.projects[self.package] = self
        if _Finder not in sys.meta_path:
            sys.meta_path.insert(0, _Finder)

    def read(self, file: Path) -> bytes:
        """A file's bytes. The project is stale once they have changed."""
        if file not in self._read:
            self._read[file] = file.read_bytes()
        return self._read[file]

    def is_stale(self) -> bool:
        return any(locate(self.folder, name) != file for name, file in self._located.items()) or any(
            not file.is_file() or file.read_bytes() != text for file, text in self._read.items()
        )

    def gather(self, name: str, confined: Path | None = None) -> list[Path]:
        """Takes in a module and all that it imports from the folder, and returns their files. Nothing is run."""
        files, seen, waiting = [], set(), [name]
        while waiting:
            name = waiting.pop()
            if name in seen:
                continue
            seen.add(name)
            waiting += lineage(name)
            if name not in self._located:
                self._located[name] = locate(self.folder, name)
            file = self._located[name]
            if file is None:
                continue
            if confined is not None and not file.resolve().is_relative_to(confined.resolve()):
                raise ImportError(f"the module `{name}` is outside the project's folder")
            if name not in self._imports:
                is_package = file.name == "__init__.py"
                self._sources[name] = Source(file, self.read(file), is_package)
                self._imports[name] = list(imports(self.read(file), name if is_package else name.rpartition(".")[0]))
                for parent in lineage(name):
                    self._sources.setdefault(parent, Source(None, b"", True))
            files.append(file)
            waiting += self._imports[name]
        return sorted(files)

    def load(self, name: str) -> ModuleType:
        """Runs a module that has been gathered, once."""
        return importlib.import_module(f"{self.package}.{name}")

    def forget(self) -> None:
        del _Finder.projects[self.package]
        for name in self._sources:
            sys.modules.pop(f"{self.package}.{name}".rstrip("."), None)

    def _import(
        self,
        name: str,
        globals: Mapping[str, object] | None = None,
        locals: Mapping[str, object] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        top = name.partition(".")[0]
        if level > 0 or top not in self._sources:
            return builtins.__import__(name, globals, locals, fromlist or (), level)
        module = builtins.__import__(f"{self.package}.{name}", globals, locals, fromlist or ())
        return module if fromlist else self.load(top)

    def spec(self, name: str) -> ModuleSpec | None:
        source = self._sources.get(name.partition(".")[2])
        if source is None:
            return None
        file = None if source.file is None else str(source.file)
        spec = ModuleSpec(name, self, origin=file, is_package=source.is_package)  # type: ignore[arg-type]
        spec.has_location = file is not None
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        """Asks for an ordinary module."""

    def exec_module(self, module: ModuleType) -> None:
        source = self._sources[module.__name__.partition(".")[2]]
        vars(module)["__builtins__"] = self._builtins
        exec(compile(source.text, str(source.file), "exec", dont_inherit=True), vars(module))


class _Finder:
    """Answers for the projects' packages, and for no other name."""

    projects: ClassVar[dict[str, Project]] = {}

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        project = cls.projects.get(name.partition(".")[0])
        return None if project is None else project.spec(name)
