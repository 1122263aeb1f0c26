"""Seeded families of loops whose margins are easy to get wrong.

To write one loop's plan into a folder, and see what is expected of it:

    python tests/oracles/awkward_loops.py FAMILY SEED pid|equations|c FOLDER
"""

import json
import math
import sys
import zlib
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, reduce
from pathlib import Path

import numpy as np
from lifting import Law, edge_db, lift
from reference import realise
from scipy import optimize

HERE = Path(__file__).resolve().parent
METRICS = ["gain_margin_db", "phase_margin_deg", "delay_margin_s", "bandwidth_hz"]
NO_LIMIT = 1e18
EACH_TICK = {
    "sum": "sum + ({error}) * dt",
    "slope": "(filter * slope + kd * ({error} - before)) / (filter + dt)",
    "before": "{error}",
    "{output}": "clamp(kp * ({error}) + ki * (integral + sum) + slope, -out_max, out_max)",
}


def device(form, law, dt, reads=("setpoint", "measurement"), output="command", **params):
    params = {"kp": law.kp, "ki": law.ki, "kd": law.kd, "filter": law.filter, "integral": 0} | params
    keys = {"type": form, "reads": reads, "writes": [output], "period": round(law.ticks * dt, 12)}
    keys["params"] = {"out_max": NO_LIMIT} | params
    if form == "c":
        keys["sources"] = [str(HERE / "float_pid.c")]
    if form == "equations":
        names = {"error": " - ".join(reads), "output": output}
        keys["states"] = {"sum": 0, "slope": 0, "before": 0}
        keys["each_tick"] = {name.format(**names): text.format(**names) for name, text in EACH_TICK.items()}
        if not law.ki:
            # A sum that feeds nothing would be a pole on the edge, though not one of the loop's.
            del keys["states"]["sum"], keys["each_tick"]["sum"]
            keys["each_tick"][output] = keys["each_tick"][output].replace(" + sum", "")
    return keys


@dataclass(frozen=True)
class Loop:
    plant: dict
    # A, B and C where the run ends.
    system: tuple
    law: Law
    dt: float
    rows: int
    delay: float = 0.0
    setpoint: float = 1.0
    sensors: dict = field(default_factory=dict)
    inner: Law | None = None
    # A signal that changes in every tick, where the loop is opened instead of at the slowest device's output.
    fast_signal: str | None = None
    # Of the device, and of the plan, where they do not change the expected margins.
    params: dict = field(default_factory=dict)
    more: dict = field(default_factory=dict)

    def lifted(self, **gains):
        return lift(self.system, self.dt, self.law, self.delay, self.sensors, self.inner, gains)

    @cached_property
    def opened(self):
        return self.lifted()

    @cached_property
    def growth(self):
        """In e-folds over the scenario; negative if the loop is stable."""
        return self.opened.growth() * self.rows * self.dt

    @cached_property
    def expected(self):
        """Of a stable loop, by metric. Only gain has one meaning at a signal that is faster than the loop's period."""
        if self.fast_signal:
            return {METRICS[0]: edge_db(lambda gain: self.lifted(**{self.fast_signal: gain}).growth())}
        margins = self.opened.margins
        values = [margins.gain_db, margins.phase_deg, margins.delay_s, self.opened.bandwidth_hz()]
        return dict(zip(METRICS, values, strict=True))

    def crossing_at(self, frequency):
        """With the law scaled for unit gain at so many radians a second."""
        return replace(self, law=self.law.times(1 / abs(self.opened.at(frequency * self.opened.period))))

    def lasting(self, e_folds):
        """With a scenario over which the least stable mode changes by so much."""
        return replace(self, rows=max(20, round(self.rows * e_folds / abs(self.growth))))

    def plan(self, form):
        output = "target" if self.inner else "command"
        devices = [device(form, self.law, self.dt, output=output, **self.params) | {"name": "outer"}]
        if self.inner:
            inner = device("pid" if form == "pid" else "equations", self.inner, self.dt, ["target", "rate"])
            devices.append(inner | {"name": "inner"})
        duration, open_at = round(self.rows * self.dt, 12), self.fast_signal or output
        return {
            "plant": self.plant,
            "device": devices,
            "sensors": self.sensors,
            "scenarios": [{"name": "only", "duration": duration, "dt": self.dt, "setpoint": self.setpoint}],
            "requirements": [{"id": name, "metric": name, "open_at": open_at, "min": 0} for name in METRICS],
            "telemetry": "none",
        } | self.more


class Draw:
    """One attempt at a loop. Its frequency `w` is where most families cross over, in radians a second."""

    def __init__(self, rng):
        self.rng = rng
        self.w = self.spread(0.3, 300)
        self.dt = float(f"{self.spread(0.005, 0.08) / self.w:.1e}")
        self.rows = round(self.spread(15, 60) / self.w / self.dt)

    def spread(self, low, high):
        return math.exp(self.rng.uniform(math.log(low), math.log(high)))

    def near(self, low, high):
        return self.w * self.spread(low, high)

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def lag(self, low, high):
        return [1 / self.near(low, high), 1]

    def pi(self, low=0.05, high=0.5):
        return Law(1, self.near(low, high))

    def lead(self, ki=0.0):
        return Law(1, ki, 1 / self.near(0.2, 0.7), 1 / self.near(5, 20))

    def slow_rate(self):
        """E-folds a second, for an instability 2 to 3000 times slower than the scenario."""
        return 1 / (self.spread(2, 3000) * self.rows * self.dt)

    def loop(self, zeros, poles, law, delay=0.0):
        """Around the product of these polynomials in s, with a gain of any size."""
        return self.exactly([[self.spread(0.05, 20)], *zeros], poles, law, delay).crossing_at(self.w)

    def exactly(self, zeros, poles, law, delay=0.0):
        num, den = (reduce(np.polymul, factors, np.ones(1)).tolist() for factors in (zeros, poles))
        plant = {"type": "transfer_function", "params": {"num": num, "den": den, "delay": delay}}
        return Loop(plant, realise(num, den), law.times(1), self.dt, self.rows, delay, self.pick(1.0, 0.2, -3.0, 40.0))


S = [1, 0]


def pair(frequency, damping):
    return [1 / frequency**2, 2 * damping / frequency, 1]


def stable(loop):
    return loop.growth < 0 and not loop.opened.grazes_unit_gain()


def unstable(loop):
    return loop.growth > 0


def slowly_unstable(loop):
    return 1 / 3000 <= loop.growth <= 1 / 2


def either(loop):
    return unstable(loop) or stable(loop)


FAMILIES = {}


def family(wanted):
    """Registers a function of a `Draw`, which is tried until its loop is as wanted."""

    def register(make):
        FAMILIES[make.__name__] = (make, wanted)
        return make

    return register


@cache
def draw(name, seed):
    make, wanted = FAMILIES[name]
    rng = np.random.default_rng([zlib.crc32(name.encode()), seed])
    for _ in range(1000):
        loop = make(Draw(rng))
        if loop and wanted(loop):
            # A run that overflows fails for that, whatever its margins.
            return loop.lasting(12) if loop.growth > 12 else loop
    raise AssertionError(f"{name} has no loop for seed {seed}")


@family(either)
def dead_time(d):
    lags = [d.lag(0.1, 5) for _ in range(d.pick(1, 2, 3))]
    return d.loop([], lags, d.pi(0.2, 2), min(d.spread(0.2, 1.3) / d.w, 80.5 * d.dt))


@family(stable)
def integrating(d):
    return d.loop([], [S, d.lag(0.7, 20)], d.pick(Law(1), d.pi(0.01, 0.3)), d.pick(0, d.spread(0.3, 6) * d.dt))


@family(stable)
def doubly_integrating(d):
    return d.loop([], [S, S, d.lag(4, 40)], d.lead(d.pick(0, d.near(0.01, 0.1))))


@family(stable)
def conditionally_stable(d):
    zeros = [d.lag(0.03, 0.5), d.lag(0.03, 0.5)]
    return d.loop(zeros, [*d.pick([S, S, S], [d.lag(0.001, 0.02)] * 3), d.lag(4, 40)], Law(1))


@family(stable)
def unstable_plant_held(d):
    pole = d.near(0.02, 0.6)
    if d.pick(True, False):
        return d.loop([], [[1, -pole], d.lag(3, 30)], d.pick(Law(1), d.pi(0.02, 0.3)), d.spread(0.2, 4) * d.dt)
    return d.loop([], [d.pick([1, 0, -(pole**2)], pair(pole, -0.2))], d.lead(d.pick(0, d.near(0.02, 0.1))))


@family(unstable)
def unstable_plant_not_held(d):
    pole = d.near(0.02, 1)
    if d.pick(True, False):
        return d.exactly([[pole]], [[1, -pole], d.lag(3, 30)], Law(d.spread(0.1, 0.95)))
    return d.loop([], [pair(pole, -d.spread(0.01, 0.3))], d.pick(Law(1), d.pi()))


@family(either)
def wrong_way_first(d):
    return d.loop([[-1 / d.near(1, 8), 1]], [d.lag(0.1, 1), d.lag(1, 10)], d.pi(0.1, 1))


@family(lambda loop: either(loop) and np.count_nonzero(np.diff(np.abs(loop.opened.response) > 1)) >= 3)
def resonant(d):
    mode, damping = d.near(2, 12), d.spread(0.003, 0.04)
    if d.pick(True, False):
        return d.loop([pair(mode * d.spread(0.6, 0.9), damping)], [S, pair(mode, damping), d.lag(5, 30)], d.pi())
    # Dead time turns the resonance's circle away from -1, or not quite.
    return d.loop([], [S, pair(mode, damping)], Law(1), min(d.spread(1.5, 4.5) / mode, 80.5 * d.dt))


@family(stable)
def slow_dipole(d):
    zero = d.near(1e-4, 0.03)
    poles = [[1, zero * d.spread(0.2, 5)], d.lag(0.1, 0.6), d.lag(2, 20)]
    return d.loop([[1, zero]], poles, d.pick(Law(1), d.pi()))


@family(stable)
def short_scenario(d):
    """The scenario ends long before one cycle at the crossover."""
    loop = d.loop([], [d.pick(S, d.lag(0.1, 1)), d.lag(1, 10)], d.pi(), d.spread(0.2, 5) * d.dt)
    return replace(loop, rows=max(5, round(d.spread(0.03, 1) / d.w / d.dt)))


@family(stable)
def long_scenario(d):
    d.dt, d.rows = 0.001, int(d.spread(200_001, 300_000))
    d.w = d.spread(15, 60) / (d.rows * d.dt)
    return d.loop([], [d.pick(S, d.lag(0.1, 1)), d.lag(1, 5), d.lag(3, 20)], d.pi())


@family(lambda loop: stable(loop) and np.abs(loop.opened.response).max() < 1)
def low_gain(d):
    poles = [d.pick(d.lag(0.5, 2), pair(d.w, d.spread(0.2, 0.9))), d.lag(1, 10)]
    return d.exactly([[d.pick(1, 1, -1)]], poles, Law(d.spread(0.05, 0.85)), d.pick(0, d.spread(0.5, 20) * d.dt))


@family(slowly_unstable)
def slow_zero(d):
    """The integrator draws a pole to a zero in the right half-plane, which a plant's pole all but hides."""
    rate = d.slow_rate()
    return d.loop([[1, -rate]], [[1, rate * d.spread(0.5, 5)], d.lag(0.1, 1)], d.pi())


@family(slowly_unstable)
def slow_pole(d):
    """The gain at rest is too low to hold an unstable pole, which a zero all but hides."""
    rate, at_rest, gain = d.slow_rate(), d.spread(0.2, 0.9), d.spread(2, 8)
    pole = rate * (1 + gain) / (1 - at_rest)
    return d.exactly([[1, pole * at_rest / gain]], [[1, -pole], [gain / d.w, 1]], Law(gain))


@family(slowly_unstable)
def wrong_sign_at_rest(d):
    at_rest = d.spread(0.1, 0.8)
    law = Law(at_rest, d.slow_rate() * (1 - at_rest))
    return d.exactly([d.pick([-1], [1 / d.near(0.1, 0.5), -1])], [d.lag(0.3, 1), d.lag(1, 5)], law)


@family(slowly_unstable)
def slow_swing(d):
    """Two poles are drawn to a pair of zeros just inside the right half-plane."""
    rate = d.slow_rate()
    mode = min(rate * d.spread(3, 300), 0.2 * d.w)
    poles = [pair(mode, min(rate / mode * d.spread(0.5, 5), 0.9)), d.lag(0.1, 1)]
    return d.loop([pair(mode, -rate / mode)], poles, d.pi(0.2, 1))


@family(slowly_unstable)
def just_past_the_edge(d):
    loop, rate = d.loop([], [d.lag(0.1, 1), d.lag(0.5, 2), d.lag(1, 4)], d.pi(), d.spread(0.2, 5) * d.dt), d.slow_rate()
    if not loop.opened.growth() < 0 < loop.opened.growth(100) - rate:
        return None
    return replace(loop, law=loop.law.times(optimize.brentq(lambda gain: loop.opened.growth(gain) - rate, 1, 100)))


def nonlinear(derivatives, start, end, law, frequency):
    """From one equilibrium to another. Each is the states and then the command; the first state is measured."""
    names = [*derivatives, "command"]

    def slopes(point):
        known = {"sin": np.sin, "sqrt": np.sqrt} | dict(zip(names, point, strict=True))
        return np.array([eval(text, known) for text in derivatives.values()])

    assert np.abs([slopes(start), slopes(end)]).max() < 1e-6
    # A step along the imaginary axis differentiates with no cancellation.
    jacobian = np.array([slopes(end + 1e-30j * unit).imag / 1e-30 for unit in np.eye(len(names))]).T
    plant = {"type": "equations", "inputs": ["command"], "states": dict(zip(derivatives, start, strict=False))}
    plant |= {"derivatives": derivatives, "outputs": {"measurement": names[0]}}
    system = (jacobian[:, :-1], jacobian[:, -1:], np.eye(1, len(derivatives)))
    loop = Loop(plant, system, law, float(f"{0.04 / frequency:.0e}"), 1000, setpoint=end[0]).crossing_at(frequency)
    loop = replace(loop, params={"integral": start[-1] / loop.law.ki if law.ki else 0})
    # The margins are then those of the equilibrium, to a millionth of the way there.
    return loop.lasting(14) if loop.growth < 0 else loop


def settles(loop):
    """Soon, and with margin enough that a step of some size does not carry it away."""
    return stable(loop) and loop.rows < 20_000 and loop.opened.margins.phase_deg > 30


@family(settles)
def tank(d):
    area, drain, valve, level = d.spread(0.5, 5), d.spread(0.1, 0.5), d.spread(0.2, 2), d.spread(0.3, 4)
    derivatives = {"level": f"(flow - {drain} * sqrt(level)) / {area}", "flow": f"(command - flow) / {valve}"}
    start, end = ([h, drain * h**0.5, drain * h**0.5] for h in (level * d.spread(0.4, 0.8), level))
    frequency = d.spread(0.1, 0.8) / valve
    return nonlinear(derivatives, start, end, Law(1, frequency * d.spread(0.1, 0.4)), frequency)


def swinging(d, gravity):
    return {"angle": "speed", "speed": f"command - {gravity} * sin(angle) - {d.spread(0.05, 1)} * speed"}


@family(settles)
def pendulum(d):
    """Held at any angle, below its pivot or above."""
    gravity, angle = d.spread(3, 30), d.rng.uniform(0.3, 3)
    d.w = gravity**0.5 * d.spread(2, 5)
    end = [angle, 0, gravity * math.sin(angle)]
    return nonlinear(swinging(d, gravity), [0, 0, 0], end, d.lead(d.near(0.1, 0.3)), d.w)


@family(unstable)
def balanced_pendulum(d):
    """It stands exactly upright under too weak a law, so its run shows nothing."""
    gravity = d.spread(3, 30)
    loop = nonlinear(swinging(d, -gravity), [0, 0, 0], [0, 0, 0], Law(1), gravity**0.5)
    return replace(loop, rows=1000, law=Law(d.spread(0.3, 0.98), kd=d.spread(0.05, 0.3)).times(gravity))


@family(settles)
def boost_converter(d):
    """The duty multiplies both states, and the zero in the right half-plane moves with it."""
    coil, capacitor, load, volts = d.spread(1e-4, 5e-4), d.spread(1e-4, 5e-4), d.spread(2, 8), d.spread(16, 36)
    derivatives = {"v": f"((1 - command) * i - v / {load}) / {capacitor}", "i": f"(12 - (1 - command) * v) / {coil}"}
    start, end = ([v, v * v / 12 / load, 1 - 12 / v] for v in (volts * d.spread(0.8, 0.95), volts))
    resonance = 12 / volts / math.sqrt(coil * capacitor)
    return nonlinear(derivatives, start, end, Law(1, resonance * d.spread(0.5, 3)), resonance * d.spread(0.03, 0.2))


def sensor(d, ticks):
    return {"lag": d.spread(0.3, ticks) * d.dt, "delay": d.pick(0, d.spread(0.3, ticks) * d.dt)}


@family(either)
def slow_device(d):
    ticks = d.pick(2, 3, 5, 10)
    d.w = d.spread(0.05, 0.7) / (ticks * d.dt)
    loop = d.loop([], [d.pick(S, d.lag(0.1, 1)), d.lag(1, 10)], replace(d.pi(), ticks=ticks))
    return replace(loop, sensors={"measurement": sensor(d, 2 * ticks)}, rows=ticks * 200 + d.pick(0, 1))


@family(either)
def cascade(d):
    """A motor: a slow law holds its speed, and a fast one the current that is the speed's rate."""
    ticks, fast = d.pick(2, 4, 5, 10), d.spread(0.1, 0.5) / d.dt
    d.w = min(fast, 2 / (ticks * d.dt)) * d.spread(0.08, 0.8)
    coil, torque = fast * d.spread(0.05, 0.5), d.near(0.3, 3)
    a = np.array([[-d.near(0.01, 0.2), torque], [-coil * d.spread(0.01, 0.1), -coil]])
    b, c = np.array([[0], [coil]]), np.eye(2)
    plant = {"type": "state_space", "inputs": ["command"], "outputs": ["measurement", "rate"]}
    plant["params"] = {"A": a.tolist(), "B": b.tolist(), "C": c.tolist()}
    sensors = {"measurement": sensor(d, ticks), "rate": sensor(d, 1.5)}
    law, inner = replace(d.pi(), ticks=ticks), Law(fast / coil, fast)
    return Loop(plant, (a, b, c), law, d.dt, ticks * 300 + d.pick(0, 1), sensors=sensors, inner=inner).crossing_at(d.w)


@family(either)
def slow_device_at_its_sensor(d):
    return replace(slow_device(d), fast_signal="measurement")


@family(either)
def cascade_at_a_fast_signal(d):
    return replace(cascade(d), fast_signal=d.pick("command", "rate"))


@family(unstable)
def unstable_with_two_periods(d):
    loop, gain = d.pick(slow_device, cascade)(d), d.spread(1.5, 8)
    if loop.inner and d.pick(True, False):
        return replace(loop, inner=loop.inner.times(gain))
    return replace(loop, law=loop.law.times(gain))


@family(unstable)
def unstable_at_a_fast_signal(d):
    loop = unstable_with_two_periods(d)
    return replace(loop, fast_signal=d.pick("command", "rate") if loop.inner else "measurement")


def fixed_point(d, converter_bits, pwm_bits, gain=1.0):
    """A coil, a heater, a motor or a buck converter, at 15 to 85 % of both its duty and its converter's scale."""
    d.w = d.spread(0.04, 0.25) / d.dt
    poles, law, delay = d.pick(
        ([d.lag(0.15, 1)], d.pi(0.15, 1), d.pick(0, d.dt)),
        ([d.lag(0.1, 0.5), d.lag(2, 8)], d.pi(0.1, 0.4), d.spread(0.1, 0.5) / d.w),
        ([d.lag(0.1, 0.5), d.lag(1.5, 6)], d.pi(0.1, 0.5), 0),
        ([pair(d.near(3, 6), d.spread(0.3, 0.7))], d.pi(2, 6), d.dt),
    )
    duty, share, full_scale = d.rng.uniform(0.15, 0.85), d.rng.uniform(0.15, 0.85), d.pick(3.3, 10, 400)
    loop = d.exactly([[share * full_scale / duty]], poles, law, delay).crossing_at(d.w)
    if not settles(loop):
        return None
    loop = loop.lasting(14)
    count = 1 / (65536 * full_scale)
    kp, ki = round(gain * loop.law.kp / count), round(gain * loop.law.ki * d.dt / count)
    params = {"kp_q16": kp, "ki_q16": ki, "converter_bits": converter_bits, "pwm_bits": pwm_bits}
    code = {"type": "c", "sources": [str(HERE / "fixed_point_pi.c")], "params": params | {"full_scale": full_scale}}
    return replace(loop, law=Law(kp * count, ki * count / d.dt), setpoint=share * full_scale, more={"device": code})


@family(stable)
def twelve_bits(d):
    return fixed_point(d, 12, d.pick(11, 12))


@family(stable)
def fewer_bits(d):
    return fixed_point(d, d.pick(10, 11, 12), d.pick(8, 9, 10, 12))


# Rounding changes the gain a little, so a loop on the very edge could be on either side of it.
@family(lambda loop: loop.opened.growth(0.85) > 0)
def unstable_in_fixed_point(d):
    return fixed_point(d, d.pick(10, 12), d.pick(8, 12), d.spread(2, 10))


@family(either)
def noisy(d):
    loop = d.pick(dead_time, integrating, unstable_plant_held, wrong_way_first)(d)
    return replace(loop, more={"sensors": {"measurement": {"noise": abs(loop.setpoint) * d.spread(0.001, 0.05)}}})


@family(stable)
def on_a_limit(d):
    """The plant needs a command as large as the setpoint, and the device, the actuator or the plant allows less."""
    loop = d.exactly([], [d.lag(0.3, 1), d.lag(2, 10)], d.pi(0.3, 1))
    limit = abs(loop.setpoint) * d.spread(0.1, 0.8)
    return d.pick(
        replace(loop, params={"out_max": limit}),
        replace(loop, more={"actuators": {"command": {"min": -limit, "max": limit}}}),
        replace(loop, plant=loop.plant | {"params": loop.plant["params"] | {"u_max": limit}}),
    )


if __name__ == "__main__":
    name, seed, form, folder = sys.argv[1:]
    loop, path = draw(name, int(seed)), Path(folder) / f"{name}_{seed}_{form}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(loop.plan(form), indent=1))
    print(path, loop.expected if loop.growth < 0 else f"is unstable: {loop.growth:.3g} e-folds in its scenario")
