"""A single step, held in memory."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any, Callable

from . import _notebook, _xiloop
from ._classes import Loader, stand_in
from ._plans import AnyPath, require
from .devices import Device, PIDDevice
from .plants import Plant

METRICS = ("rise_time_s", "overshoot_pct", "steady_state_error", "settling_time_s", "final", "peak_command")
_COLUMNS = ("t", "measurement", "command")


class LoopResult:
    """The rows of a run.

    `status` is "ok"; "stopped" if `on_tick` ended the run; "diverged" if a signal stopped being finite, which it has
    in the last row; or for a campaign's run, "error" or "not_run".
    """

    # The engine's rows, from which each list is made when it is first used.
    _trace: _xiloop.Trace | None = None

    def __init__(
        self,
        t: list[float] | None = None,
        measurement: list[float] | None = None,
        command: list[float] | None = None,
        setpoint: float = 0.0,
        dt: float = 0.001,
        status: str = "ok",
    ) -> None:
        self.setpoint, self.dt, self.status = setpoint, dt, status
        self._setpoint_as_run = setpoint
        for name, values in (("t", t), ("measurement", measurement), ("command", command)):
            if values is not None:
                setattr(self, name, values)

    def _column(self, name: str) -> list[float]:
        return [] if self._trace is None else self._trace.column(name)

    @cached_property
    def t(self) -> list[float]:
        """Each row's time in seconds, from 0 to the duration."""
        return self._column("t")

    @cached_property
    def measurement(self) -> list[float]:
        """The plant's output in each row."""
        return self._column("measurement")

    @cached_property
    def command(self) -> list[float]:
        """The device's answer to that, which is held until the next row."""
        return self._column("command")

    def to_csv(self, path: AnyPath) -> None:
        """Writes `t,setpoint,measurement,command`, at full precision."""
        columns = [self.t, [self.setpoint] * len(self.t), self.measurement, self.command]
        _xiloop.write_csv(path, ["t", "setpoint", "measurement", "command"], columns)

    def _fields(self) -> tuple[Any, ...]:
        return self.t, self.measurement, self.command, self.setpoint, self.dt, self.status

    def __eq__(self, other: object) -> bool:
        return self._fields() == other._fields() if isinstance(other, LoopResult) else NotImplemented

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._fields()

    def __repr__(self) -> str:
        return f"<LoopResult: {self.status}, {len(self.t)} rows, setpoint {self.setpoint}, dt {self.dt}>"

    def _repr_html_(self) -> str:
        return _notebook.loop(self, step_metrics(self))


def step_metrics(result: LoopResult) -> dict[str, float]:
    """The six standard metrics of a step.

    A time that never comes is infinite. A metric that does not apply is NaN, as all are for a run that diverged or
    failed; so test with `metric <= bound`, which a NaN does not pass.
    """
    trace, values = getattr(result, "_trace", None), None
    # Once a list exists, the caller may have changed it.
    if trace is not None and result.setpoint == result._setpoint_as_run and vars(result).keys().isdisjoint(_COLUMNS):
        values = trace.metrics()
    if getattr(result, "status", "ok") in ("error", "not_run"):
        values = [math.nan] * len(METRICS)
    return dict(zip(METRICS, values or _xiloop.metrics(result.t, result.setpoint, result.measurement, result.command)))


class LoopEngine:
    """Closes the loop between a device and a plant."""

    def __init__(self, device: Device, plant: Plant) -> None:
        require(device, "device")
        require(plant, "plant")
        self.device, self.plant = device, plant

    def run(
        self,
        setpoint: float,
        duration: float,
        dt: float = 0.001,
        realtime: bool = False,
        on_tick: Callable[[LoopResult], object] | None = None,
    ) -> LoopResult:
        """Resets both, and runs a step to `setpoint` for `duration` seconds.

        With `realtime`, ticks follow the wall clock. `on_tick` is given the rows so far after each one, and stops the
        run by returning true. An exception in it, in the device or in the plant is raised here as it is.
        """
        # What `on_tick` does to a built-in object, such as changing a gain, must reach the loop.
        watched = on_tick is not None
        plant = None if watched else self.plant._spec()
        device = None if watched and isinstance(self.device, PIDDevice) else self.device._spec()
        host = None
        if plant is None or device is None:
            host = _xiloop.Host(Loader({"plant": self.plant, "device": self.device}, recorded=False), False, [])
        scenario = {"name": "step", "setpoint": setpoint, "duration": duration, "dt": dt}
        plan = {
            "plant": plant or stand_in(self.plant),
            "device": device or stand_in(self.device),
            "scenarios": [scenario],
        }
        result = LoopResult(setpoint=setpoint, dt=dt)
        trace = _xiloop.simulate(plan, bool(realtime), host, on_tick and _recorder(result, on_tick))
        result.status, result._trace = trace.status, trace
        return result


def _recorder(result: LoopResult, on_tick: Callable[[LoopResult], object]) -> Callable[[float, float, float], object]:
    def on_row(t: float, measurement: float, command: float) -> object:
        result.t.append(t)
        result.measurement.append(measurement)
        result.command.append(command)
        return on_tick(result)

    return on_row
