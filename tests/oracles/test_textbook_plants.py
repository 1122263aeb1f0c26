"""Plants as textbooks print them, with no guards added, against SciPy and closed forms."""

import itertools
import math

import numpy as np
import pytest
from harness import PAST_A_KINK, PROMISED, assert_trace, held, open_loop, plant, scenario, sound_trace
from reference import solve
from scipy import integrate, linalg, optimize, special


def assert_states(got, names, wanted, share):
    for name, column in zip(names, wanted, strict=True):
        assert_trace(got[f"{name}_out"], column, share, name)


def solve_steps(slope, start, t, steps, **options):
    """The response of slope(state, input) to an input that steps at rows, as [[time, value], ..] from time 0."""
    rows = [int(np.argmin(np.abs(t - time))) for time, _ in steps] + [len(t) - 1]
    states = np.array(start, float)[:, None]
    for (_, value), (first, last) in zip(steps, itertools.pairwise(rows), strict=True):
        piece = solve(lambda t, s, value=value: slope(s, value), states[:, -1], t[first : last + 1], **options)
        states = np.hstack([states, piece[:, 1:]])
    return states


def root(level):
    """SciPy's trial steps may pass below an empty tank's floor."""
    return np.sqrt(np.maximum(level, 0))


def test_cart_and_pole_moved_by_state_feedback(run):
    def slope(s, force):
        _, v, angle, w = s
        sin, cos = math.sin(angle), math.cos(angle)
        push = (force + 0.2 * sin * (0.5 * w * w - 9.81 * cos)) / (1 + 0.2 * sin * sin)
        return [v, push, w, (9.81 * sin - push * cos) / 0.5]

    a = np.array([[0, 1, 0, 0], [0, 0, -1.962, 0], [0, 0, 0, 1], [0, 0, 23.544, 0]])
    b = np.array([[0], [1], [0], [-2]])
    gains = (b.T @ linalg.solve_continuous_are(a, b, np.diag([10, 1, 10, 1]), 1))[0]
    push = "(command + 0.2 * sin(a) * (0.5 * w^2 - 9.81 * cos(a))) / (1 + 0.2 * sin(a)^2)"
    equations = plant(
        dict.fromkeys("xvaw", 0), ["v", "push", "w", "(9.81 * sin(a) - push * cos(a)) / 0.5"], let={"push": push}
    )
    law = "{} * (setpoint - x_out) - {} * v_out - {} * a_out - {} * w_out".format(*(f"({gain})" for gain in gains))
    reads = ["setpoint", *equations["outputs"]]
    device = {"type": "equations", "reads": reads, "writes": ["command"], "each_tick": {"command": law}}
    got = sound_trace(run({"plant": equations, "device": device, "scenarios": [scenario(4, 0.02, setpoint=2)]}))

    rows = [np.zeros(4)]
    for _ in range(200):
        force = gains @ ([2, 0, 0, 0] - rows[-1])
        rows.append(solve(lambda t, s, force=force: slope(s, force), rows[-1], [0, 0.02])[:, -1])
    assert_states(got, "xvaw", np.array(rows).T, PROMISED)


def test_stirred_tank_reactor_ignites(run):
    def slope(s, coolant):
        rate = 7.2e10 * math.exp(-8750 / s[1]) * s[0]
        return [1 - s[0] - rate, 350 - s[1] + 209.2 * rate + 2.092 * (coolant - s[1])]

    derivatives = ["1 - c - rate", "350 - temp + 209.2 * rate + 2.092 * (command - temp)"]
    equations = plant({"c": 0.877, "temp": 324.5}, derivatives, let={"rate": "7.2e10 * exp(-8750 / temp) * c"})
    steps = [[0, 300], [1, 310], [6, 290]]
    got = sound_trace(open_loop(run, equations, 10, 0.05, {"steps": steps}))
    wanted = solve_steps(slope, [0.877, 324.5], got["t"], steps)
    assert wanted[1].max() > 400
    assert_states(got, ["c", "temp"], wanted, PROMISED)


def test_bioreactor_grows_from_a_trace_and_starves(run):
    def slope(t, s):
        growth = 0.8 * s[1] / (0.01 + s[1]) * s[0]
        return [growth - 0.05 * s[0], 0.05 * (10 - s[1]) - 2 * growth]

    derivatives = ["growth - command * x", "command * (10 - s) - 2 * growth"]
    equations = plant({"x": 1e-9, "s": 10}, derivatives, let={"growth": "0.8 * s / (0.01 + s) * x"})
    got = sound_trace(open_loop(run, equations, 40, 0.25, 0.05))
    assert_states(got, "xs", solve(slope, [1e-9, 10], got["t"], "Radau", scale=[1e-9, 1]), PROMISED)


@pytest.mark.parametrize("dt", [0.1, 10])
@pytest.mark.parametrize("drains", [False, True], ids=["fills", "fills_and_drains"])
def test_quadruple_tank_from_empty(run, drains, dt):
    def slope(s, volts):
        out = np.array([0.071, 0.057, 0.071, 0.057]) * root(2 * 981 * s)
        pumped = np.array([2.331, 2.01, 1.34, 0.999]) * volts
        return (pumped - out + [out[2], out[3], 0, 0]) / [28, 32, 28, 32]

    flows = {f"q{n}": f"{hole} * sqrt(2 * 981 * h{n})" for n, hole in enumerate([0.071, 0.057, 0.071, 0.057], 1)}
    derivatives = [
        "(2.331 * command - q1 + q3) / 28",
        "(2.01 * command - q2 + q4) / 32",
        "(1.34 * command - q3) / 28",
        "(0.999 * command - q4) / 32",
    ]
    names = ["h1", "h2", "h3", "h4"]
    # The pumps stop for long enough to empty every tank, and start again.
    steps = [[0, 3], [150, 0], [350, 2]] if drains else [[0, 3]]
    got = sound_trace(open_loop(run, plant(dict.fromkeys(names, 0), derivatives, let=flows), 400, dt, {"steps": steps}))
    wanted = solve_steps(slope, [0, 0, 0, 0], got["t"], steps)
    assert not drains or np.abs(wanted[:, round(340 / dt)]).max() < 1e-9
    assert_states(got, names, wanted, PAST_A_KINK if drains else PROMISED)
    assert min(got[f"{name}_out"].min() for name in names) >= 0


def test_weir_fills_from_empty(run):
    steps = [[0, 1], [5, 0]]
    got = sound_trace(open_loop(run, plant({"h": 0}, ["command - 1.8 * h^1.5"]), 20, 0.1, {"steps": steps}))
    assert_states(got, "h", solve_steps(lambda s, flow: flow - 1.8 * root(s) ** 3, [0], got["t"], steps), PROMISED)


def test_tank_with_a_weir_and_a_hole_drains_to_empty(run):
    # The root r of the level obeys 2 r' = -(1 + r^2), so it is a tangent until it reaches zero.
    got = sound_trace(open_loop(run, plant({"h": 1}, ["command - h^0.5 - h^1.5"]), 3, 0.01, 0))
    assert_trace(got["h_out"], np.tan(np.maximum(np.pi / 4 - got["t"] / 2, 0)) ** 2, PAST_A_KINK)
    assert got["h_out"].min() >= 0


@pytest.mark.parametrize("dt", [1e-4, 0.004])
def test_rectifier_with_two_diodes(run, dt):
    def slope(t, s):
        mains = 12 * math.sin(100 * math.pi * t)
        # The cap is far above the solution, and only keeps SciPy's trial steps finite.
        diodes = sum(1e-12 * math.expm1(min((side - s[0]) / 0.026, 99)) for side in (mains, -mains))
        return [(diodes - s[0] / 100) / 470e-6]

    diodes = "1e-12 * (exp((mains - v) / 0.026) - 1) + 1e-12 * (exp((-mains - v) / 0.026) - 1)"
    equations = plant({"v": 0}, [f"({diodes} - v / 100) / 470e-6"], let={"mains": "command * sin(100 * pi * t)"})
    got = sound_trace(open_loop(run, equations, 0.04, dt, 12))
    assert_states(got, "v", solve(slope, [0], got["t"], "LSODA", max_step=1e-5), PROMISED)


@pytest.mark.parametrize("thermal_volts", [0.052, 0.026], ids=["slope_of_1e192", "slope_beyond_a_double"])
def test_diode_fed_with_24_volts(run, thermal_volts):
    # The first slope is immense, but the voltage is not. In w = exp((v - 24) / thermal_volts) the equation is tame.
    def volts(w):
        return np.maximum(24 + thermal_volts * np.log(np.maximum(w, 1e-300)), 0)

    def slope(t, w):
        return (1e-12 * (1 - w) - w * volts(w) / 1000) / (1e-4 * thermal_volts)

    derivative = f"(1e-12 * (exp((command - v) / {thermal_volts}) - 1) - v / 1000) / 1e-4"
    got = sound_trace(open_loop(run, plant({"v": 0}, [derivative]), 0.01, 1e-4, 24))
    wanted = volts(solve(slope, [0], got["t"], scale=1e-11)[0])
    assert_trace(got["v_out"], np.append(0, wanted[1:]), PROMISED)


def slide(masses, frictions, forces, dt):
    """The speeds in each row of a stack on the floor, whose top is pushed by a held force. Contact n is below mass n.

    Accelerations are constant until a contact stops slipping, so this is exact. By Gauss's principle, the contacts
    that are at rest bear the forces, within their limits, that make the sum of mass x acceleration^2 least.
    """
    count = len(masses)
    to_slips = np.eye(count) - np.eye(count, k=1)
    weighted = to_slips.T / np.sqrt(masses)[:, None]
    slips = np.zeros(count)
    rows = [slips]
    for force in forces[:-1]:
        left = dt
        while left > 0:
            resting = slips == 0
            net = force * np.eye(count)[0] / np.sqrt(masses) - weighted @ (frictions * np.sign(slips))
            if resting.any():
                limits = (-frictions[resting], frictions[resting])
                net -= weighted[:, resting] @ optimize.lsq_linear(weighted[:, resting], net, limits, "bvls").x
            rates = weighted.T @ net
            rates[resting & (np.abs(rates) < 1e-9)] = 0
            to_rest = np.divide(-slips, rates, out=np.full(count, np.inf), where=slips * rates < 0)
            span = min(left, to_rest.min())
            slips = np.where(to_rest <= span, 0, slips + rates * span)
            left -= span
        rows.append(slips)
    return linalg.solve(to_slips, np.array(rows).T)


@pytest.mark.parametrize("count", [2, 3, 4, 5])
def test_stack_of_unequal_masses_sticks_and_slips(run, count):
    # The lower a contact, the less it holds, so a force that grows sets them slipping one after another.
    masses = np.array([3, 0.2, 1.1, 0.05, 0.7])[:count]
    frictions = np.array([3.26, 2.76, 1, 0.95, 0.6])[:count]
    t = np.arange(241) * 0.05
    forces = np.where(t < 8, 2.2 * t * np.sin(2 * t), 0)
    names = [f"v{n}" for n in range(count)]
    below = [*names[1:], 0]
    contacts = {f"f{n}": f"{frictions[n]} * sign({names[n]} - {below[n]})" for n in range(count)}
    above = ["command", *contacts]
    derivatives = [f"({above[n]} - f{n}) / {masses[n]}" for n in range(count)]
    wanted = slide(masses, frictions, forces, 0.05)
    assert np.abs(np.diff(wanted, axis=0, append=0)).max(axis=1).min() > 0.01, "each contact must slip"
    equations = plant(dict.fromkeys(names, 0), derivatives, let=contacts)
    assert_states(sound_trace(open_loop(run, equations, 12, 0.05, held(forces, 0.05))), names, wanted, PAST_A_KINK)


def test_clutch_locks_and_slips_again(run):
    # The gap of 100 closes at 200 + 62.5 a second. Locked, the clutch carries 8, which at 1 s it can no longer hold.
    derivatives = ["(10 - torque) / 0.2", "torque / 0.8"]
    equations = plant({"engine": 100, "load": 0}, derivatives, let={"torque": "command * sign(engine - load)"})
    got = sound_trace(open_loop(run, equations, 1.5, 0.01, {"steps": [[0, 50], [1, 4]]}))
    closing = np.minimum(got["t"], 100 / 262.5)
    locked = np.minimum(got["t"], 1) - closing
    slipping = np.maximum(got["t"] - 1, 0)
    wanted = [100 - 200 * closing + 10 * locked + 30 * slipping, 62.5 * closing + 10 * locked + 5 * slipping]
    assert_states(got, ["engine", "load"], wanted, PAST_A_KINK)


def test_stribeck_friction_sticks_and_slips(run):
    # A spring is drawn out at a steady speed. The mass breaks away at a pull of 1.5, and every slip is like the first.
    def slipping(t, s):
        return [20 * (0.05 - s[1]), s[0] - 1 - 0.5 * math.exp(-((s[1] / 0.02) ** 2))]

    def stops(t, s):
        return s[1] if t > 0.01 else 1

    stops.terminal = True
    slip = integrate.solve_ivp(
        slipping, (0, 5), [1.5, 0], "DOP853", events=stops, dense_output=True, rtol=1e-11, atol=1e-14
    )
    slip_s, least_pull = slip.t[-1], slip.y[0, -1]

    friction = "(1 + 0.5 * exp(-(v / 0.02)^2)) * sign(v)"
    equations = plant({"pull": 0, "v": 0}, ["20 * (command - v)", f"pull - {friction}"])
    got = sound_trace(open_loop(run, equations, 8, 0.01, 0.05))
    phase = (got["t"] - 1.5) % (slip_s + 1.5 - least_pull)
    pull, speed = slip.sol(np.minimum(phase, slip_s))
    pull += np.maximum(phase - slip_s, 0)
    wanted = np.where(got["t"] < 1.5, [got["t"], 0 * speed], [pull, speed])
    assert_states(got, ["pull", "v"], wanted, PAST_A_KINK)


def test_karnopp_friction_holds_more_at_rest(run):
    # A push of 1.2 would keep the mass moving but cannot start it, neither at first nor once it has stopped.
    friction = "if(v == 0, clamp(command, -1.5, 1.5), sign(v))"
    steps = [[0, 1.2], [0.5, 2], [1, 0.3], [2, 1.2], [2.5, -2]]
    got = sound_trace(open_loop(run, plant({"v": 0}, [f"command - {friction}"]), 3, 0.01, {"steps": steps}))
    wanted = np.interp(got["t"], [0.5, 1, 1 + 0.5 / 0.7, 2.5, 3], [0, 0.5, 0, 0, -0.5])
    assert_trace(got["v_out"], wanted, PAST_A_KINK)


def test_lugre_friction_from_rest(run):
    def slope(s, force):
        v, z = s
        creep = v - 1e5 * abs(v) * z / (1 + 0.5 * math.exp(-((v / 0.001) ** 2)))
        return [force - 1e5 * z - 316 * creep - 0.4 * v, creep]

    creep = "v - 1e5 * abs(v) * z / (1 + 0.5 * exp(-(v / 0.001)^2))"
    equations = plant({"v": 0, "z": 0}, ["command - 1e5 * z - 316 * creep - 0.4 * v", "creep"], let={"creep": creep})
    steps = [[0, 0.5], [0.1, 2], [0.5, -2]]
    got = sound_trace(open_loop(run, equations, 1, 0.005, {"steps": steps}))
    wanted = solve_steps(slope, [0, 0], got["t"], steps, method="LSODA", scale=[1, 1e-5])
    assert_states(got, "vz", wanted, PAST_A_KINK)


@pytest.mark.parametrize("period", [0.00013, 0.0037], ids=["faster_than_ticks", "slower_than_ticks"])
def test_coil_under_pwm(run, period):
    # The coil is linear, so its current is the sum of its responses to every edge so far.
    derivative = f"(24 * (mod(t, {period}) < command * {period}) - 2 * i) / 0.01"
    got = sound_trace(open_loop(run, plant({"i": 0}, [derivative]), 0.03, 0.001, 0.3))
    since_on = got["t"][:, None] - np.arange(0, 0.03, period)
    on, off = (np.exp(-200 * np.maximum(since, 0)) for since in (since_on, since_on - 0.3 * period))
    assert_trace(got["i_out"], 12 * (off - on).sum(axis=1), PAST_A_KINK)


@pytest.mark.parametrize("dt", [1, 200])
def test_cell_with_a_table_of_40_knots(run, dt):
    charges = np.linspace(0, 1, 40)
    rises = np.random.default_rng(0).uniform(0.1, 1, 40).cumsum()
    volts = 3 + 1.2 * rises / rises[-1]
    derivative = f"(command - table(q, {charges.tolist()}, {volts.tolist()})) / 500"
    steps = [[0, 4.3], [1200, 2.9]]
    got = sound_trace(open_loop(run, plant({"q": 0}, [derivative]), 2400, dt, {"steps": steps}))
    wanted = solve_steps(lambda s, u: (u - np.interp(s, charges, volts)) / 500, [0], got["t"], steps, method="RK45")
    assert_states(got, "q", wanted, PAST_A_KINK)


def test_upright_pendulum_stays_exactly_upright(run):
    got = sound_trace(open_loop(run, plant({"a": 0, "w": 0}, ["w", "9.81 * sin(a) + command"]), 60, 0.1, 0))
    assert not got["a_out"].any()


@pytest.mark.parametrize("lag", [3, 1e-7], ids=["slow", "stiff"])
def test_plant_at_an_equilibrium_waits_for_its_step(run, lag):
    # The slopes start as nothing but rounding.
    def slope(s, flow):
        return [(flow - 0.3 * math.sqrt(s[0])) / lag, 0.3 * math.sqrt(s[0]) - 0.11 * math.sqrt(s[1])]

    start = {"a": (0.7 / 0.3) ** 2, "b": (0.7 / 0.11) ** 2}
    equations = plant(start, [f"(command - 0.3 * sqrt(a)) / {lag}", "0.3 * sqrt(a) - 0.11 * sqrt(b)"])
    steps = [[0, 0.7], [50, 0.8]]
    got = sound_trace(open_loop(run, equations, 100, 0.5, {"steps": steps}))
    assert_states(got, "ab", solve_steps(slope, list(start.values()), got["t"], steps, method="Radau"), PROMISED)


@pytest.mark.parametrize("dt", [0.001, 0.25])
def test_chain_of_30_states_from_rest(run, dt):
    names = [f"x{n}" for n in range(30)]
    lags = np.geomspace(0.002, 0.2, 30)[np.random.default_rng(0).permutation(30)]
    stages = zip(["command", *names], names, lags, strict=False)
    derivatives = [f"(1.2 * tanh({feed}) - {name}) / {lag}" for feed, name, lag in stages]
    got = sound_trace(open_loop(run, plant(dict.fromkeys(names, 0), derivatives), 3, dt))
    wanted = solve(lambda t, s: (1.2 * np.tanh(np.append(1, s[:-1])) - s) / lags, np.zeros(30), got["t"], "LSODA")
    assert_states(got, names, wanted, PROMISED)


def test_flame_that_seems_to_blow_up_levels_off(run):
    # The solution is 1 / (1 + W(a exp(a - t))), with a = 1 / x(0) - 1.
    got = sound_trace(open_loop(run, plant({"x": 0.001}, ["x^2 - x^3"]), 2000, 5))
    assert_trace(got["x_out"], 1 / (1 + special.wrightomega(math.log(999) + 999 - got["t"])), PROMISED)


def test_growth_to_1e260_has_not_diverged(run):
    # The solution is sinh(600 t). Its range would hide all but the last row, so it is compared by its exponent.
    got = sound_trace(open_loop(run, plant({"x": 0}, ["600 * (x + exp(-600 * t))"]), 1, 0.01))
    assert_trace(np.arcsinh(got["x_out"]), 600 * got["t"], PROMISED)


# By name: the start, the derivatives, and when the solution ends.
OVERFLOWS = {
    "thermal_runaway": ({"x": 0}, ["exp(x) * command"], 1),
    "cubic": ({"x": 0.9}, ["x^3"], 1 / (2 * 0.9**2)),
    "tangent_from_rest": ({"x": 0, "y": 0}, ["command + x^2", "x^2 - y"], math.pi / 2),
    "softening_spring": ({"x": 1, "v": 1}, ["v", "2 * x^3"], 1),
    "exponential": ({"x": 1}, ["1000 * x + tanh(x)"], math.log(np.finfo(float).max) / 1000),
    "double_exponential": ({"x": math.e}, ["5 * x * log(x)"], math.log(math.log(np.finfo(float).max)) / 5),
}
NO_SOLUTION = {
    "tank_pumped_below_empty": ({"h": 1}, ["-command - sqrt(h)"], 2 - 2 * math.log(2)),
    "weir_pumped_from_empty": ({"h": 0}, ["-command - h^1.5"], 0),
    "root_of_a_falling_level": ({"h": 0.777, "q": 0}, ["-command", "sqrt(h)"], 0.777),
    "logarithm_of_a_falling_level": ({"h": 0.777, "q": 0}, ["-command", "log(h)"], 0.777),
    "capacitor_emptied_at_constant_power": ({"v": 1.1}, ["-command / v"], 1.1**2 / 2),
}


def assert_ends(run, case, status):
    """With that status, though a run that stops a little earlier is sound."""
    start, derivatives, end_s = case
    equations = plant(start, derivatives)
    campaign = open_loop(run, equations, 2, 0.007)
    assert campaign.runs[0]["status"] == status, campaign.output
    if end_s:
        sound_trace(open_loop(run, equations, 0.95 * end_s, 0.007))


@pytest.mark.parametrize("name", OVERFLOWS)
def test_solution_that_overflows_has_diverged(run, name):
    assert_ends(run, OVERFLOWS[name], "diverged")


@pytest.mark.parametrize("name", NO_SOLUTION)
def test_plant_with_no_solution_is_an_error(run, name):
    assert_ends(run, NO_SOLUTION[name], "error")
