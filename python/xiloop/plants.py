"""What is controlled."""

from __future__ import annotations

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from ._specs import Spec, built_in, is_native
from ._xiloop import LinearPlant


class Plant(ABC):
    """A plant with one input and one output.

    Make a subclass a dataclass, and its numeric fields are parameters that a plan can set and sweep.
    """

    STATE: ClassVar[Sequence[str]] = ()
    """The fields that hold state, and are not parameters."""

    FILES: ClassVar[Sequence[str]] = ()
    """Data files that the class reads, relative to its module. Evidence keeps them, and a cluster is sent them."""

    @abstractmethod
    def reset(self) -> None:
        """Returns to the state that a run starts from."""

    @abstractmethod
    def step(self, command: float, dt: float) -> float:
        """Holds `command` for `dt` seconds, and returns the measurement after that."""

    def output(self) -> float:
        """The measurement after `reset` and before the first step."""
        return 0.0

    def _spec(self) -> Spec | None:
        """The plan's words for this object, if the engine can run it without Python."""
        return None


class _Linear(Plant):
    """One of the engine's linear plants, which are advanced exactly."""

    _TYPE: ClassVar[str]
    _PARAMS: ClassVar[tuple[str, ...]]

    # The engine's plant, and the parameters and the tick that it was made for.
    _plant: LinearPlant | None = None
    _made_for: tuple[dict[str, Any], float] = ({}, 0.0)

    def _params(self) -> dict[str, Any]:
        params = {name: getattr(self, name) for name in self._PARAMS}
        if params["u_max"] is None or params["u_max"] == math.inf:
            del params["u_max"]
        return params

    def _spec(self) -> Spec | None:
        return {"type": self._TYPE, "params": self._params()} if is_native(self) else None

    def reset(self) -> None:
        """Returns to rest."""
        self._plant = None

    def step(self, command: float, dt: float) -> float:
        """Holds `command` for `dt` seconds, and returns the measurement after that."""
        plant, params = self._plant, self._params()
        if plant is None or (params, dt) != self._made_for:
            if plant is not None and (params["delay"] or self._made_for[0]["delay"]):
                raise ValueError("a plant with a `delay` cannot change its parameters or `dt` before reset()")
            spec = {"type": self._TYPE, "params": params}
            plant = self._plant = LinearPlant(type(self).__name__, spec, dt, plant)
            self._made_for = (copy.deepcopy(params), dt)
        return plant.step(command)

    def output(self) -> float:
        """The present measurement."""
        return 0.0 if self._plant is None else self._plant.output()


@built_in
@dataclass
class ActuatorPlant(_Linear):
    """A position actuator: J x'' + b x' = Kt u, with u held within `u_max` and late by `delay` seconds. Measures x."""

    J: float = 0.01
    b: float = 0.1
    Kt: float = 1.0
    u_max: float = 10.0
    delay: float = 0.0

    _TYPE = "actuator"
    _PARAMS = ("J", "b", "Kt", "u_max", "delay")

    def _params(self) -> dict[str, Any]:
        # Left out, this plant's limit would be its default and not none.
        return {"u_max": 1e308, **super()._params()}


@built_in
@dataclass
class FirstOrderPlant(_Linear):
    """A lag: tau y' + y = K u, with u held within `u_max` and late by `delay` seconds."""

    K: float = 2.0
    tau: float = 0.5
    u_max: float = math.inf
    delay: float = 0.0

    _TYPE = "first_order"
    _PARAMS = ("K", "tau", "u_max", "delay")


@built_in
@dataclass
class TransferFunctionPlant(_Linear):
    """G(s) = num / den, each in descending powers of s: a sequence, a number, or text such as "0.5 1"."""

    num: Sequence[float] | float | str = "2"
    den: Sequence[float] | float | str = "0.5 1"
    u_max: float = math.inf
    delay: float = 0.0

    _TYPE = "transfer_function"
    _PARAMS = ("num", "den", "u_max", "delay")

    def _params(self) -> dict[str, Any]:
        # NumPy's arrays do not compare as wholes.
        params = super()._params()
        return {name: value.tolist() if hasattr(value, "tolist") else value for name, value in params.items()}
