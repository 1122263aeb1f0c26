"""Random chains that start from rest, against SciPy. $XILOOP_SEEDS says how many.

Each state grows from zero with a higher power of t than the one before, so none has a size yet to measure an error by.
XiLoop gets every state in units of its own, from tiny to huge. SciPy gets them all of size 1, where an absolute
tolerance is sound.
"""

import math
import os
from dataclasses import dataclass, replace

import numpy as np
import pytest
from harness import PAST_A_KINK, PROMISED, assert_trace, held, open_loop, plant, sound_trace
from scipy import integrate, signal

SEEDS = int(os.environ.get("XILOOP_SEEDS", "60"))
TICKS = 24
# Steps to a tick in the rough simulation that sizes a chain, so that its dead zones are left and its stops are met.
ROUGH_STEPS = 20
# How far from a stop a state counts as free again. It is also the most that this costs the reference in accuracy.
RELEASE = 1e-9


@dataclass(frozen=True)
class Stage:
    """A lag or an integrator, fed by the stage before. Its numbers are for signals of size 1 and a time in ticks."""

    # The size of its state in the plan.
    scale: float
    # An integrator has none.
    lag_ticks: float | None = None
    squares: bool = False
    dead_zone: float = 0.0
    # The least and the most that an integrator can reach.
    stops: tuple[float, float] | None = None
    gain: float = 1.0

    def push(self, feed):
        if self.dead_zone:
            feed = feed - min(max(feed, -self.dead_zone), self.dead_zone)
        return self.gain * (feed * feed if self.squares else feed)

    def slope(self, feed, state):
        return (self.push(feed) - state) / self.lag_ticks if self.lag_ticks else self.push(feed)

    def typed(self, feed, state, dt):
        """The slope as the plan has it."""
        if self.dead_zone:
            feed = f"({feed} - clamp({feed}, {-self.dead_zone}, {self.dead_zone}))"
        push = f"{self.gain * self.scale} * {feed}{'^2' if self.squares else ''}"
        if self.lag_ticks:
            return f"({push} - {state}) / {self.lag_ticks * dt}"
        if self.stops:
            low, high = (stop * self.scale for stop in self.stops)
            return f"if({state} >= {high} and {push} > 0 or {state} <= {low} and {push} < 0, 0, {push} / {dt})"
        return f"{push} / {dt}"

    def roughly(self, feed):
        """Its response to a feed that has ROUGH_STEPS values to a tick."""
        pushes = np.array([self.push(value) for value in feed])
        if self.lag_ticks:
            share = -math.expm1(-1 / (ROUGH_STEPS * self.lag_ticks))
            return signal.lfilter([share], [1, share - 1], pushes)
        low, high = self.stops or (-math.inf, math.inf)
        states = [0.0]
        for push in pushes:
            states.append(min(max(states[-1] + push / ROUGH_STEPS, low), high))
        return np.array(states[1:])


def random_scale(rng):
    return 1.0 if rng.random() < 0.25 else 10 ** rng.uniform(-15, 15)


def random_stage(rng, feed, kinds):
    kind = rng.choice(kinds)
    lags = kind == "lag" or (kind in {"square", "dead zone"} and rng.random() < 0.5)
    stage = Stage(
        scale=random_scale(rng),
        lag_ticks=10 ** rng.uniform(-5, 3) if lags else None,
        squares=kind == "square",
        dead_zone=rng.uniform(0.05, 0.5) * float(np.abs(feed).max()) if kind == "dead zone" else 0.0,
    )
    stage = replace(stage, gain=1 / float(max(stage.roughly(feed), key=abs)))
    if kind == "stop":
        # It would travel further than its upper stop, and may start out against its lower one.
        low = 0.0 if rng.random() < 0.5 else -rng.uniform(0.1, 1)
        stage = replace(stage, gain=stage.gain * rng.uniform(1.5, 5), stops=(low, 1.0))
    return stage


def random_chain(rng, drive):
    kinds = ["lag", "integrator", "square"] + (["dead zone", "stop"] if rng.random() < 0.6 else [])
    feed = np.repeat(drive[:-1], ROUGH_STEPS)
    chain = []
    for _ in range(rng.integers(2, 9)):
        chain.append(random_stage(rng, feed, kinds))
        feed = chain[-1].roughly(feed)
    return chain


def random_drive(rng):
    """Its value in each row: steps or ramps between three levels, at once or after a wait."""
    first = 0 if rng.random() < 0.5 else rng.integers(1, 5)
    corners = [first, *sorted(rng.choice(np.arange(6, TICKS - 2), 2, replace=False))]
    levels = [1, rng.choice([0, rng.uniform(-1, 1)]), rng.uniform(-1, 1)]
    rows = np.arange(TICKS + 1)
    if rng.random() < 0.5:
        return np.interp(rows, [*corners, TICKS], [0, *levels])
    return np.array([0, *levels])[np.searchsorted(corners, rows, side="right")]


@dataclass
class Crossing:
    """An event of solve_ivp, at which a stage meets a stop or leaves it."""

    stage: int
    level: float
    direction: int
    # After it: 1 against the upper stop, -1 against the lower, 0 free.
    contact: int
    terminal = True

    def __call__(self, t, states, *arguments):
        return states[self.stage] - self.level


def crossings(chain, contacts):
    for number, (stage, contact) in enumerate(zip(chain, contacts, strict=True)):
        if contact:
            yield Crossing(number, stage.stops[contact > 0] - contact * RELEASE, -contact, 0)
        elif stage.stops:
            yield Crossing(number, stage.stops[0], -1, -1)
            yield Crossing(number, stage.stops[1], 1, 1)


def slopes(t, states, chain, contacts, drive):
    """Against a stop a state can only move away, so between two crossings nothing jumps."""
    states = states.tolist()
    free = map(Stage.slope, chain, [drive, *states], states)
    return [0.0 if slope * contact > 0 else slope for slope, contact in zip(free, contacts, strict=True)]


def respond(chain, drive, method="LSODA"):
    """The states in each row, one column for each. The solver starts afresh at each row and each crossing."""
    contacts = [-1 if stage.stops and stage.stops[0] == 0 else 0 for stage in chain]
    rows = [np.zeros(len(chain))]
    # A crossing is seen only if a step ends beyond it, so steps are kept short.
    options = {"rtol": 1e-10, "atol": 1e-12, "max_step": 0.1}
    for value in drive[:-1].tolist():
        t, states = 0.0, rows[-1]
        while t < 1:
            events = list(crossings(chain, contacts))
            arguments = (chain, contacts, value)
            piece = integrate.solve_ivp(
                slopes, (t, 1), states, method, events=events or None, args=arguments, **options
            )
            assert piece.success, piece.message
            t, states = piece.t[-1], piece.y[:, -1]
            for event, times in zip(events, piece.t_events or [], strict=True):
                if len(times):
                    contacts[event.stage] = event.contact
        rows.append(states)
    return np.array(rows)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_chain_from_rest(run, seed):
    rng = np.random.default_rng(seed)
    drive = random_drive(rng)
    chain = random_chain(rng, drive)
    dt = float(rng.choice([1e-6, 1e-4, 0.001, 0.02, 0.5, 60]))
    drive_scale = random_scale(rng)

    names = [f"x{number}" for number in range(len(chain))]
    feeds = [f"(command / {drive_scale})", *(f"({name} / {s.scale})" for name, s in zip(names, chain, strict=True))]
    derivatives = [stage.typed(feed, name, dt) for stage, feed, name in zip(chain, feeds, names, strict=False)]
    equations = plant(dict.fromkeys(names, 0), derivatives)
    got = sound_trace(open_loop(run, equations, TICKS * dt, dt, held(drive * drive_scale, dt)))

    share = PROMISED
    for name, stage, wanted in zip(names, chain, respond(chain, drive).T, strict=True):
        if stage.dead_zone or stage.stops:
            share = PAST_A_KINK
        assert_trace(got[f"{name}_out"], wanted * stage.scale, share, f"{name} of {equations['derivatives']}")
