"""A caller's arguments as the engine takes them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Union

from . import _classes
from ._specs import as_lines, as_text
from ._xiloop import Host
from .devices import Device
from .plants import Plant

AnyPath = Union[str, "os.PathLike[str]"]
AnyPlan = Union[AnyPath, Mapping[str, Any]]
AnyPlant = Union[Plant, str, Mapping[str, Any]]
AnyDevice = Union[Device, str, Mapping[str, Any]]


class Text(NamedTuple):
    """YAML, or with no `text`, the file that `name` names. Its paths start from `folder`."""

    name: str
    text: str | None
    folder: Path

    @classmethod
    def of(cls, plan: AnyPlan) -> Text:
        if isinstance(plan, Mapping):
            return cls("plan", as_lines(dict(plan)), Path.cwd())
        if isinstance(plan, str) and ("\n" in plan or plan.lstrip().startswith("{")):
            return cls("plan", plan, Path.cwd())
        return cls(os.fspath(plan), None, Path(plan).parent.resolve())


def absolute(path: AnyPath | None) -> Path | None:
    return None if path is None else Path(path).absolute()


@dataclass
class Request:
    plan: Text
    plant: Text | None = None
    # All of the plan's `device`, and one device in its place that keeps its wiring.
    devices: Text | None = None
    device: str | None = None
    set: list[str] = field(default_factory=list)
    out: Path | None = None
    project: Path = field(default_factory=Path.cwd)
    telemetry: str | None = None
    jobs: int | None = None
    realtime: bool = False
    resume: bool = False
    shard: str | None = None
    # Those of the caller's objects that run as Python, by role.
    objects: dict[str, object] = field(default_factory=dict)

    def change(self, plant: AnyPlant | None, device: AnyDevice | None, values: Mapping[str, Any] | None) -> Host:
        """Takes in what the caller puts in the place of the plan's own, and returns the host to run that with."""
        if plant is not None:
            self.plant = Text("plant", self._spec("plant", plant), Path.cwd())
        if device is not None:
            self.device = self._spec("device", device)
        self.set = [f"{path}={as_text(value)}" for path, value in (values or {}).items()]
        return _classes.host(self.objects)

    def _spec(self, role: str, part: Any) -> str:
        if isinstance(part, (str, Mapping)):
            return part if isinstance(part, str) else as_text(dict(part))
        require(part, role)
        spec = part._spec()
        if spec is None:
            self.objects[role], spec = part, _classes.stand_in(part)
        elif spec["type"] == "pid":
            # The object is the whole controller, and takes no options from the plan's.
            spec |= {"derivative": "error", "anti_windup": "conditional"}
        return as_text(spec)


def require(part: object, role: str) -> None:
    base = _classes.BASES[role]
    if not isinstance(part, base):
        raise TypeError(f"the {role} must be an object of a subclass of xiloop.{base.__name__}, not {part!r}")
