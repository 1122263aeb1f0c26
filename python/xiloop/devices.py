"""What controls."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeVar

from ._specs import Spec, built_in, is_native
from ._xiloop import Link, pid_update

L = TypeVar("L", bound="_Linked")


class Device(ABC):
    """A controller that reads one measurement and writes one command.

    Make a subclass a dataclass, and its numeric fields are parameters that a plan can set, sweep and tune.
    """

    STATE: ClassVar[Sequence[str]] = ()
    """The fields that hold state, and are not parameters."""

    FILES: ClassVar[Sequence[str]] = ()
    """Data files that the class reads, relative to its module. Evidence keeps them, and a cluster is sent them."""

    @abstractmethod
    def reset(self) -> None:
        """Forgets earlier ticks. Parameters stay."""

    @abstractmethod
    def set_setpoint(self, setpoint: float) -> None:
        """Takes the setpoint, before the first tick and whenever it changes."""

    @abstractmethod
    def step(self, measurement: float, dt: float) -> float:
        """Runs one tick of `dt` seconds, and returns the command."""

    def _spec(self) -> Spec | None:
        """The plan's words for this object, if the engine can run it without Python."""
        return None


@built_in
@dataclass
class PID:
    """The engine's PID law. Its command is held within `out_max`, and its integral stands still while it is."""

    kp: float = 2.0
    ki: float = 1.0
    kd: float = 0.05
    out_max: float = 10.0

    _memory = (0.0, 0.0)

    def reset(self) -> None:
        """Clears the integral and the previous error."""
        self._memory = (0.0, 0.0)

    def update(self, setpoint: float, measurement: float, dt: float) -> float:
        """Runs one tick of `dt` seconds, and returns the command."""
        gains = (self.kp, self.ki, self.kd, self.out_max)
        command, self._memory = pid_update(gains, self._memory, setpoint, measurement, dt)
        return command


@built_in
class PIDDevice(Device):
    """A `PID` as a device; by default, one with the default gains."""

    setpoint = 0.0

    def __init__(self, pid: PID | None = None) -> None:
        self.pid = PID() if pid is None else pid

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.pid!r})"

    def reset(self) -> None:
        """Resets the PID."""
        self.pid.reset()

    def set_setpoint(self, setpoint: float) -> None:
        """Keeps the setpoint for the ticks that follow."""
        self.setpoint = setpoint

    def step(self, measurement: float, dt: float) -> float:
        """Runs one tick of `dt` seconds, and returns the command."""
        return self.pid.update(self.setpoint, measurement, dt)

    def _spec(self) -> Spec | None:
        pid = self.pid
        if not (is_native(self) and is_native(pid)):
            return None
        # A plan's numbers are finite.
        params = {"kp": pid.kp, "ki": pid.ki, "kd": pid.kd, "out_max": min(pid.out_max, 1e308)}
        return {"type": "pid", "params": params}


class _Linked(Device):
    """Firmware that speaks the line protocol. The link is opened when it is first needed."""

    _link: Link | None = None
    _opened_as: Spec | None = None

    def __init__(self, params: Mapping[str, float] | None, timeout: float, boot_timeout: float) -> None:
        self.params = dict(params or {})
        self.timeout = timeout
        self.boot_timeout = boot_timeout

    @abstractmethod
    def _address(self) -> Spec: ...

    def _whole_spec(self) -> Spec:
        times = {"timeout": self.timeout, "boot_timeout": self.boot_timeout}
        return {**self._address(), "params": dict(self.params), **times}

    def _spec(self) -> Spec | None:
        if not is_native(self):
            return None
        # The engine opens the link itself, and a board serves one host at a time.
        _Linked.close(self)
        return self._whole_spec()

    def _begin(self) -> Link:
        link, spec = self._link, self._whole_spec()
        if link is not None and link.is_well() and spec == self._opened_as:
            link.end()
        else:
            _Linked.close(self)
            link = self._link = Link(type(self).__name__, spec)
            self._opened_as = spec
        link.begin()
        return link

    def reset(self) -> None:
        """Clears the firmware's state, and sends it `params`."""
        self._begin()

    def set_setpoint(self, setpoint: float) -> None:
        """Sends the setpoint."""
        (self._link or self._begin()).set_setpoint(setpoint)

    def step(self, measurement: float, dt: float) -> float:
        """Asks for one tick. Raises `DeviceError` unless the answer is one finite number, in time."""
        return (self._link or self._begin()).step(measurement, dt)

    def close(self) -> None:
        """Lets go of the link. Any later use opens it again."""
        if self._link is not None:
            self._link.close()
            self._link = None

    def __enter__(self: L) -> L:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@built_in
class SocketDevice(_Linked):
    """Firmware behind a TCP port: a native build, an emulator, or `xiloop firmware`. Times are in seconds."""

    def __init__(
        self,
        host: str = "127.0.0.1",
        port: int = 5555,
        params: Mapping[str, float] | None = None,
        timeout: float = 2.0,
        *,
        boot_timeout: float = 5.0,
    ) -> None:
        super().__init__(params, timeout, boot_timeout)
        self.host, self.port = host, port

    def _address(self) -> Spec:
        return {"type": "socket", "host": self.host, "port": self.port}


@built_in
class SerialDevice(_Linked):
    """A board on a serial port. Times are in seconds."""

    def __init__(
        self,
        port: str,
        baud: int = 115200,
        params: Mapping[str, float] | None = None,
        timeout: float = 2.0,
        *,
        boot_timeout: float = 5.0,
        dtr: bool = True,
    ) -> None:
        super().__init__(params, timeout, boot_timeout)
        self.port, self.baud, self.dtr = port, baud, dtr

    def _address(self) -> Spec:
        return {"type": "serial", "port": self.port, "baud": self.baud, "dtr": self.dtr}
