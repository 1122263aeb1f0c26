"""The prototype of the controller. controller.c is its port."""

import math
from dataclasses import dataclass

from xiloop import Device


@dataclass
class LevelController(Device):
    """A PI controller, on top of the duty that would hold the nominal tank at the setpoint."""

    kp: float = 6.0
    ki: float = 0.3
    hold: float = 0.44  # the duty that holds a level of 1 m

    def reset(self) -> None:
        self.setpoint = self.integral = 0.0

    def set_setpoint(self, setpoint: float) -> None:
        self.setpoint = setpoint

    def step(self, measurement: float, dt: float) -> float:
        error = self.setpoint - measurement
        wanted = self.hold * math.sqrt(self.setpoint) + self.kp * error + self.integral
        duty = min(max(wanted, 0.0), 1.0)
        # What the pump cannot deliver is taken off the integral, so that it does not wind up.
        self.integral += (self.ki * error + (duty - wanted) * self.ki / self.kp) * dt
        return duty
