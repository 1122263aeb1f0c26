"""The exactly sampled loop over one period of its slowest device, and its poles and margins.

All is in state space and in z - 1: poles that are a million ticks slow are lost in a polynomial's coefficients.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from reference import sample
from scipy import linalg, optimize

# Radians a period. A root this near to z = 1 is an integrator's, moved by rounding.
ROUNDING = 1e-11
MOST_STATES = 64


@dataclass(frozen=True)
class Law:
    """The built-in PID's, run every so many ticks."""

    kp: float
    ki: float = 0.0
    kd: float = 0.0
    filter: float = 0.0
    ticks: int = 1

    def times(self, gain):
        """Rounded to 32 bits, so that C and the oracle have the same gains."""
        return replace(self, **{name: float(np.float32(gain * getattr(self, name))) for name in ("kp", "ki", "kd")})


class Memory(dict):
    """Each value is a row of coefficients on the state at the period's start, which is whatever is read unwritten."""

    def __init__(self):
        self.states = []

    def __missing__(self, name):
        self.states.append(name)
        self[name] = np.eye(1, MOST_STATES, len(self.states) - 1)[0]
        return self[name]

    def sense(self, name, value, dt, delay=0.0, lag=0.0):
        whole, part = divmod(delay / dt, 1)
        if delay:
            past = [value] + [self[name, age] for age in range(int(whole) + 1)]
            self.update({(name, age): row for age, row in enumerate(past[:-1])})
            value = (1 - part) * past[-2] + part * past[-1]
        if lag:
            value = self[name, "lag"] = self[name, "lag"] - math.expm1(-dt / lag) * (value - self[name, "lag"])
        return value

    def control(self, name, law, error, dt):
        period, command = law.ticks * dt, law.kp * error
        if law.ki:
            self[name, "integral"] = self[name, "integral"] + error * period
            command = command + law.ki * self[name, "integral"]
        if law.kd:
            change = law.kd * (error - self[name, "error"])
            self[name, "derivative"] = (law.filter * self[name, "derivative"] + change) / (law.filter + period)
            self[name, "error"] = error
            command = command + self[name, "derivative"]
        return command


def lift(system, dt, law, delay=0.0, sensors=None, inner=None, gains=None):
    """The loop opened at the output of `law`, which reads `measurement`. An `inner` law follows it, and reads `rate`.

    Those are the system's outputs, in that order. `gains` multiply the signals that they name.
    """
    a, b, c = system[:3]
    dead_ticks, step, newer, older = sample(a, b, dt, delay)
    assert law.ticks == 1 or not dead_ticks, "dead time commutes only with a loop of one period"
    sensors, gains, memory = sensors or {}, gains or {}, Memory()
    injected = np.eye(1, MOST_STATES, MOST_STATES - 1)[0]
    x = np.array([memory[index] for index in range(len(a))])
    for tick in range(law.ticks):
        seen = {
            name: gains.get(name, 1) * memory.sense(name, value, dt, **sensors.get(name, {}))
            for name, value in zip(["measurement", "rate"], c @ x, strict=False)
        }
        if tick == 0:
            written = memory.control("outer", law, -seen["measurement"], dt)
        command = memory.control("inner", inner, injected - seen["rate"], dt) if inner else injected
        command = gains.get("command", 1) * command
        x = step @ x + newer * command + older * memory["command"]
        memory["command"] = command
    memory.update(enumerate(x))
    rows = np.array([memory[name] for name in memory.states])
    size = len(rows)
    return OpenLoop(rows[:, :size] - np.eye(size), rows[:, -1], -written[:size], dead_ticks, law.ticks * dt)


@dataclass(frozen=True)
class Margins:
    gain_db: float
    phase_deg: float
    delay_s: float


@dataclass(frozen=True)
class OpenLoop:
    """L(z) = c ((z - 1) I - change)^-1 b z^-dead_ticks, to be closed with a minus sign."""

    change: np.ndarray
    b: np.ndarray
    c: np.ndarray
    dead_ticks: int
    period: float

    def at(self, angle):
        shifted = np.expm1(1j * np.asarray(angle))[..., None, None] * np.eye(len(self.b)) - self.change
        return np.linalg.solve(shifted, self.b[:, None])[..., 0] @ self.c * np.exp(-1j * angle * self.dead_ticks)

    def poles(self, gain=1.0):
        """Of the closed loop, less 1."""
        size, late = len(self.b), self.dead_ticks
        if not late:
            return np.linalg.eigvals(self.change - gain * np.outer(self.b, self.c))
        closed = linalg.block_diag(self.change, np.eye(late, k=-1) - np.eye(late))
        closed[size, :size] = -gain * self.c
        closed[:size, -1] = self.b
        return np.linalg.eigvals(closed)

    def growth(self, gain=1.0):
        """Of the closed loop's least stable mode, in e-folds a second."""
        poles = self.poles(gain)
        return math.log1p((2 * poles.real + np.abs(poles) ** 2).max()) / 2 / self.period

    @cached_property
    def angles(self):
        """From far below the slowest root to Nyquist, and crowded where a lightly damped root turns the response."""
        pencil = np.block([[self.change, self.b[:, None]], [self.c, 0]])
        zeros = linalg.eigvals(pencil, np.diag([1.0] * len(self.b) + [0.0]))
        roots = np.concatenate([np.linalg.eigvals(self.change), self.poles(), zeros[np.isfinite(zeros)]])
        lowest = max(np.abs(roots)[np.abs(roots) > ROUNDING].min() / 1000, ROUNDING)
        parts = [np.geomspace(lowest, np.pi, 900), np.linspace(0, np.pi, 100 + 8 * self.dead_ticks)]
        for root in np.log(1 + roots[roots.imag > 0]):
            if abs(root.real) < 0.1 * root.imag:
                parts.append(root.imag + abs(root.real) * np.sinh(np.linspace(-4, 4, 60)))
        angles = np.unique(np.concatenate(parts))
        return angles[(angles >= lowest) & (angles < np.pi - 1e-6)]

    @cached_property
    def response(self):
        return self.at(self.angles)

    def crossings(self, height):
        """The angles where a function of L changes sign, in rising order."""
        for index in np.flatnonzero(np.diff(height(self.response) > 0)):
            yield optimize.brentq(lambda angle: height(self.at(angle)), *self.angles[index : index + 2], xtol=1e-18)

    @cached_property
    def margins(self):
        """Of a stable loop. The response gives them, and the poles must confirm the gain's."""
        lowest = self.angles[0]
        integrates = abs(self.at(lowest)) > 1.5 * abs(self.at(2 * lowest))
        real = self.at(np.array([*self.crossings(np.imag), np.pi] + ([] if integrates else [lowest]))).real
        gain_db = float(np.abs(20 * np.log10(-real[real < 0])).min(initial=math.inf))
        assert self.is_stable_within(min(gain_db, 100) - 0.005) and not self.is_stable_within(gain_db + 0.005)
        lags = {angle: np.angle(-self.at(angle)) for angle in self.crossings(lambda gain: np.abs(gain) - 1)}
        phase_deg = min((abs(math.degrees(lag)) for lag in lags.values()), default=math.inf)
        delay_s = min((lag % math.tau / angle * self.period for angle, lag in lags.items()), default=math.inf)
        return Margins(gain_db, phase_deg, delay_s)

    def is_stable_within(self, db):
        return math.isfinite(db) and all(self.growth(10 ** (change / 20)) < 0 for change in (-db, db))

    def bandwidth_hz(self, fall_db=3.0):
        """None if the closed loop does not fall that far below Nyquist."""
        level = abs(self.response[0] / (1 + self.response[0])) * 10 ** (-fall_db / 20)
        angle = next(self.crossings(lambda gain: np.abs(gain / (1 + gain)) - level), None)
        return angle and angle / math.tau / self.period

    def grazes_unit_gain(self):
        """Whether a peak, a dip or an end is within 1 dB of it, so that a small error makes or loses a crossing."""
        db = 20 * np.log10(np.abs(self.response))
        turns = np.flatnonzero(np.diff(np.diff(db) > 0)) + 1
        return np.abs(db[[0, *turns, -1]]).min() < 1


def edge_db(growth, furthest=80):
    """The least change of gain, up or down, at which `growth(gain)` turns positive."""
    for db in range(1, furthest + 1):
        edges = [
            abs(optimize.brentq(lambda change: growth(10 ** (change / 20)), sign * (db - 1), sign * db))
            for sign in (1, -1)
            if growth(10 ** (sign * db / 20)) > 0
        ]
        if edges:
            return min(edges)
    return math.inf
