"""Built-in objects as the parts of a plan that they stand for."""

from __future__ import annotations

import json
import os
from typing import Any, Callable, TypeVar

Spec = dict[str, Any]
T = TypeVar("T", bound=type)

_STEPPING = ("reset", "step", "output", "set_setpoint", "update")


def plain(value: Any) -> Any:
    """A value of another library as one that a plan can hold."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, range):
        return list(value)
    if hasattr(value, "__float__"):
        return float(value)
    raise TypeError(f"a plan holds numbers, text, lists and dicts, not {type(value).__name__}")


as_text: Callable[[Any], str] = json.JSONEncoder(ensure_ascii=False, default=plain).encode

# One key to a line, so that a message can quote the line at fault.
as_lines: Callable[[Any], str] = json.JSONEncoder(ensure_ascii=False, default=plain, indent=1).encode


def built_in(cls: T) -> T:
    """Marks a class whose behaviour the engine has natively, and remembers the methods that make it so."""
    cls._NATIVE = {name: getattr(cls, name) for name in _STEPPING if hasattr(cls, name)}  # type: ignore[attr-defined]
    return cls


def is_native(part: object) -> bool:
    """Whether an object is built in, and nothing has changed what it does: no subclass, and no patch."""
    cls = type(part)
    methods = getattr(cls, "_NATIVE", None)
    if methods is None:
        return False
    own = vars(part)
    for name, method in methods.items():
        if name in own or getattr(cls, name) is not method:
            return False
    # A parameter that a subclass has made a property may change from tick to tick.
    fields = () if "_NATIVE" in vars(cls) else getattr(cls, "__dataclass_fields__", ())
    return not any(hasattr(getattr(cls, name, None), "__get__") for name in fields)
