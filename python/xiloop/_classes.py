"""Finds what `module:Class` names, and makes an object of it for each run."""

from __future__ import annotations

import dataclasses
import importlib
import inspect
import math
import numbers
import os
import re
import sys
import threading
import traceback
import weakref
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Callable

from ._modules import Project, locate
from ._xiloop import Host
from .devices import Device
from .plants import Plant

# Stands where a module's name would, for an object that the caller made. Nothing can import it.
OBJECT = "<object>"

BASES: dict[str, type] = {"plant": Plant, "device": Device}

_OWN_FOLDER = os.path.dirname(__file__) + os.sep

# The child must find the installed packages that this process does, and no others.
_WORKER = "import sys; sys.path[:] = sys.argv[1:]; from xiloop.__main__ import main; main(['worker'])"


def explain(error: BaseException, folder: Path | None) -> str:
    """An exception and its traceback. Paths start from `folder`, so the text is the same wherever that is."""
    lines = traceback.format_exception(type(error), error, error.__traceback__)
    ours = (f'  File "{_OWN_FOLDER}_', '  File "<frozen importlib')
    text = "".join(line for line in lines if not line.startswith(ours))
    headline = traceback.format_exception_only(type(error), error)[-1].strip()
    text = f"{headline}\n{text}".strip() if '  File "' in text else headline
    text = re.sub(r"_xiloop_project_\d+\.", "", text)
    return text if folder is None else text.replace(f"{folder}{os.sep}", "")


def _is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and not math.isnan(value)


def _kind(annotation: object) -> str:
    return annotation if isinstance(annotation, str) else getattr(annotation, "__name__", "")


def state_of(cls: Any) -> Sequence[str]:
    """The names in a class's `STATE`, where one alone may lack its comma."""
    state: Sequence[str] = [cls.STATE] if isinstance(cls.STATE, str) else cls.STATE
    return state


@dataclasses.dataclass
class Found:
    """A class or an object, as the engine sees it."""

    build: Callable[..., Any]
    # A NaN is a value that the plan must give.
    params: list[tuple[str, float]]
    whole_numbers: set[str]
    files: tuple[Path, list[Path]] | None

    thread = staticmethod(threading.get_ident)

    def make(self, params: Iterable[tuple[str, float]]) -> Any:
        values = dict(params)
        for name in self.whole_numbers.intersection(values):
            if values[name] != int(values[name]):
                raise ValueError(f"`{name}` is an int, and cannot be {values[name]}")
            values[name] = int(values[name])
        return self.build(**values)

    def explain(self, error: BaseException) -> str:
        return explain(error, self.files and self.files[0])


def of_class(cls: type, files: tuple[Path, list[Path]] | None) -> Found:
    found = Found(cls, [], set(), files)
    for name, param in inspect.signature(cls).parameters.items():
        kind, is_named = _kind(param.annotation), param.kind in (param.POSITIONAL_OR_KEYWORD, param.KEYWORD_ONLY)
        is_required = param.default is param.empty and kind in ("float", "int")
        if is_named and (is_required or _is_number(param.default)) and name not in state_of(cls) and name[0] != "_":
            found.params.append((name, math.nan if is_required else float(param.default)))
            found.whole_numbers.update([name] if kind == "int" else [])
    return found


def _of_object(part: Any, files: tuple[Path, list[Path]] | None) -> Found:
    """The object itself serves each run, but for one with other values, which gets a copy."""
    fields = dataclasses.fields(part) if dataclasses.is_dataclass(part) else ()
    params = [field for field in fields if field.init and field.name not in state_of(part) and field.name[0] != "_"]
    values = {field.name: float(getattr(part, field.name)) for field in params if _is_number(getattr(part, field.name))}

    def build(**wanted: float) -> Any:
        if wanted == values:
            return part
        # Built anew, so that whatever `__post_init__` works out from the parameters follows them.
        copy = dataclasses.replace(part, **wanted)
        if patched := [name for name in ("reset", "step", "output", "set_setpoint") if name in vars(part)]:
            raise TypeError(f"a copy with other parameters would lack this object's own `{patched[0]}`")
        return copy

    return Found(build, list(values.items()), {field.name for field in params if _kind(field.type) == "int"}, files)


def _data_files(cls: Any, project: Project) -> list[Path]:
    """The files in a class's `FILES`, each of which starts from the module of the class that lists it."""
    files = []
    for owner in cls.__mro__:
        listed, module = vars(owner).get("FILES", ()), getattr(sys.modules.get(owner.__module__), "__file__", None)
        for name in [listed] if isinstance(listed, str) else listed:
            if module is not None and Path(module).is_relative_to(project.folder):
                files.append(Path(os.path.normpath(Path(module).parent / name)))
                project.read(files[-1])
    return files


def _forget(projects: list[Project]) -> None:
    for project in projects:
        project.forget()


class Loader:
    """The classes of one call from Python, or of one command.

    `objects` are the caller's own, by role. With `recorded`, their parameters and files are made known too.
    """

    def __init__(self, objects: Mapping[str, object], recorded: bool) -> None:
        self._objects, self._recorded = objects, recorded
        # Those that are stale stay, since a campaign may still be running from them.
        self._projects: list[Project] = []
        self._lock = threading.RLock()

    def _project(self, folder: Path) -> Project:
        project = next((known for known in reversed(self._projects) if known.folder == folder), None)
        if project is None or project.is_stale():
            if not self._projects:
                weakref.finalize(self, _forget, self._projects)
            project = Project(folder)
            self._projects.append(project)
        return project

    def find(self, name: str, role: str, folders: Sequence[Path], confined: Path | None) -> Found:
        """Raises an exception whose text says why a class cannot be used."""
        module, _, attribute = (part.strip() for part in name.partition(":"))
        if module == OBJECT:
            return self._object(role)
        folder = next((folder for folder in folders if locate(folder, module)), None)
        if folder is None and confined is not None and module.partition(".")[0] != "xiloop":
            raise ImportError(f"the project's folder has no module `{module}`")
        with self._lock:
            project = None if folder is None else self._project(folder)
            files = [] if project is None else project.gather(module, confined)
            try:
                loaded = importlib.import_module(module) if project is None else project.load(module)
            except (Exception, SystemExit) as error:
                if project is None and isinstance(error, ImportError) and f"{module}.".startswith(f"{error.name}."):
                    places = " or ".join(dict.fromkeys(map(str, folders)))
                    raise ImportError(f"there is no module `{module}` in {places}, and none is installed") from None
                raise ImportError(explain(error, folder)) from None
            cls: Any = loaded
            for part in attribute.split("."):
                cls = getattr(cls, part, None)
            base = BASES[role]
            if not (isinstance(cls, type) and issubclass(cls, base)):
                fitting = (key for key, value in vars(loaded).items() if _is_usable(value, base))
                problem = f"`{module}` has no `{attribute}`" if cls is None else "it must subclass the base"
                known = ", ".join(f"`{key}`" for key in fitting) or "none"
                raise TypeError(f"{problem}; the module's subclasses of xiloop.{base.__name__} are {known}")
            if inspect.isabstract(cls):
                raise TypeError(
                    f"it must define {', '.join(f'{key}()' for key in sorted(vars(cls)['__abstractmethods__']))}"
                )
            return of_class(cls, None if project is None else (project.folder, files + _data_files(cls, project)))

    def _object(self, role: str) -> Found:
        part = self._objects.get(role)
        if part is None:
            raise LookupError("it was an object in a running program; to run it again, name it as `module:Class`")
        if not self._recorded:
            return Found(lambda: part, [], set(), None)
        return _of_object(part, self._files_of(type(part)))

    def _files_of(self, cls: type) -> tuple[Path, list[Path]] | None:
        """The source of a class that is not installed, for the record."""
        file = getattr(sys.modules.get(cls.__module__), "__file__", None)
        if file is None or file.startswith(_OWN_FOLDER) or {"site-packages", "dist-packages"} & set(Path(file).parts):
            return None
        path = Path(file).absolute()
        name = path.stem if cls.__module__ == "__main__" else cls.__module__
        folder = next((folder for folder in path.parents if locate(folder, name) == path), None)
        if folder is None:
            return (path.parent, [path]) if path.is_file() else None
        project = self._project(folder)
        return folder, project.gather(name) + _data_files(cls, project)


def _is_usable(value: object, base: type) -> bool:
    return isinstance(value, type) and issubclass(value, base) and not inspect.isabstract(value)


def stand_in(part: object) -> dict[str, Any]:
    """The plan's words for one of a loader's objects."""
    return {"type": f"{OBJECT}:{type(part).__name__}", "params": {}}


def host(objects: Mapping[str, object] | None = None) -> Host:
    """What the engine needs from Python for a campaign."""
    worker = [sys.executable, "-c", _WORKER, *(os.path.abspath(entry) for entry in sys.path)]
    return Host(Loader(objects or {}, recorded=True), bool(objects), worker)
