"""The plant: a tank that a pump fills and a hole drains."""

import math
from dataclasses import dataclass

from xiloop import Plant

GRAVITY = 9.81


@dataclass
class Tank(Plant):
    """Takes the pump's duty from 0 to 1, and measures the level in metres."""

    area: float = 0.05  # m^2
    hole: float = 2e-4  # m^2
    pump: float = 2e-3  # m^3/s at full duty
    level: float = 0.0

    STATE = ("level",)

    def reset(self) -> None:
        self.level = 0.0

    def step(self, command: float, dt: float) -> float:
        inflow = self.pump * min(max(command, 0.0), 1.0)
        outflow = self.hole * math.sqrt(2 * GRAVITY * self.level)
        self.level = max(self.level + (inflow - outflow) / self.area * dt, 0.0)
        return self.level
