"""Equation plants against SciPy's solve_ivp and closed forms."""

import math

import numpy as np
import pytest
from harness import PROMISED, assert_trace, open_loop, plant, scenario
from reference import Pid, solve


def van_der_pol(mu):
    return ["y", f"{mu} * (1 - x^2) * y - x"], lambda t, s: [s[1], mu * (1 - s[0] ** 2) * s[1] - s[0]]


def robertson(t, s):
    slow, fast = 0.04 * s[0] - 1e4 * s[1] * s[2], 3e7 * s[1] ** 2
    return [-slow, slow - fast, fast]


ROBERTSON = ["-0.04 * x + 1e4 * y * z", "0.04 * x - 1e4 * y * z - 3e7 * y^2", "3e7 * y^2"]
STIFF = {"method": "LSODA"}
# By name: the start, the derivatives as typed and in Python, the duration, dt, and what solve_ivp needs to be told.
SMOOTH = {
    "pendulum": (
        [3, 0],
        ["y", "-9.81 * sin(x) - 0.1 * y"],
        lambda t, s: [s[1], -9.81 * math.sin(s[0]) - 0.1 * s[1]],
        10,
        0.01,
        {},
    ),
    "pendulum_long_ticks": ([2, 0], ["y", "-9.81 * sin(x)"], lambda t, s: [s[1], -9.81 * math.sin(s[0])], 40, 1, {}),
    "ringing_300_cycles": (
        [1, 0],
        ["y", "-3600 * x - 0.02 * y - x^3"],
        lambda t, s: [s[1], -3600 * s[0] - 0.02 * s[1] - s[0] ** 3],
        30,
        0.01,
        {},
    ),
    "van_der_pol": ([2, 0], *van_der_pol(1), 30, 0.05, {}),
    "van_der_pol_stiff": ([2, 0], *van_der_pol(1000), 2000, 5, STIFF),
    "robertson": ([1, 0, 0], ROBERTSON, robertson, 40, 0.1, STIFF | {"scale": [1, 1e-5, 1]}),
    "robertson_long_ticks": ([1, 0, 0], ROBERTSON, robertson, 1e5, 1000, STIFF | {"scale": [1, 1e-5, 1]}),
    "millionth_of_a_tick": (
        [0, 1],
        ["(cos(y) - x - x^3) / 1e-8", "x - y"],
        lambda t, s: [(math.cos(s[1]) - s[0] - s[0] ** 3) / 1e-8, s[0] - s[1]],
        2,
        0.01,
        STIFF,
    ),
    "stiff_and_forced": (
        [0],
        ["(sin(20 * t) - x) * 1e6"],
        lambda t, s: [(math.sin(20 * t) - s[0]) * 1e6],
        1,
        0.01,
        STIFF,
    ),
    "stiffness_arrives": (
        [1],
        ["(cos(t) - x) * exp(8 * t)"],
        lambda t, s: [(math.cos(t) - s[0]) * math.exp(8 * t)],
        2.5,
        0.01,
        STIFF,
    ),
    "chirp": ([0], ["cos(30 * t^2) - x * t"], lambda t, s: [math.cos(30 * t * t) - s[0] * t], 3, 0.1, {}),
    "forced_at_the_tick_rate": (
        [0],
        ["sin(pi * t / 0.01)^2 - x"],
        lambda t, s: [math.sin(math.pi * t / 0.01) ** 2 - s[0]],
        0.5,
        0.01,
        {"max_step": 0.002},
    ),
    "ripple_at_twice_the_tick_rate": (
        [0],
        ["cos(4 * pi * t / 0.01) + 1 - x"],
        lambda t, s: [math.cos(400 * math.pi * t) + 1 - s[0]],
        0.5,
        0.01,
        {"max_step": 0.001},
    ),
    "smooth_pulse_inside_a_tick": (
        [0],
        ["exp(-((t - 0.53) / 0.004)^2) - x"],
        lambda t, s: [math.exp(-(((t - 0.53) / 0.004) ** 2)) - s[0]],
        1,
        0.1,
        {"max_step": 0.002},
    ),
    "table": (
        [-1],
        ["2 - table(x, [0, 0.5, 1, 3], [0, 0.2, 1.5, 4])"],
        lambda t, s: [2 - np.interp(s[0], [0, 0.5, 1, 3], [0, 0.2, 1.5, 4])],
        4,
        0.1,
        {},
    ),
    "tiny": (
        [2e-12, 0],
        ["y", "-9e-12 * sin(x * 1e12) - y"],
        lambda t, s: [s[1], -9e-12 * math.sin(s[0] * 1e12) - s[1]],
        8,
        0.2,
        {"scale": 1e-12},
    ),
    "tiny_beside_huge": (
        [1e9, 0],
        ["-x / 100", "1e-15 * cos(40 * t) - 1e15 * y^2"],
        lambda t, s: [-s[0] / 100, 1e-15 * math.cos(40 * t) - 1e15 * s[1] ** 2],
        3,
        0.1,
        {"scale": [1e9, 1e-17]},
    ),
    "small_swing_on_a_large_value": (
        [1e5 + 1, 0],
        ["y", "-90 * sin(x - 1e5) - y"],
        lambda t, s: [s[1], -90 * math.sin(s[0] - 1e5) - s[1]],
        5,
        0.1,
        {"max_step": 0.01},
    ),
    "filling_from_empty": ([0], ["1 - sqrt(x)"], lambda t, s: [1 - math.sqrt(abs(s[0]))], 5, 0.1, {}),
    "diode": (
        [0],
        ["(5 * sin(60 * t) - x) / 1e-3 - 1e-6 * (exp(x / 0.026) - 1)"],
        lambda t, s: [(5 * math.sin(60 * t) - s[0]) / 1e-3 - 1e-6 * math.expm1(min(s[0] / 0.026, 99))],
        0.3,
        0.002,
        STIFF,
    ),
}


@pytest.mark.parametrize("name", SMOOTH)
def test_smooth_plant(run, name):
    start, derivatives, slope, duration, dt, options = SMOOTH[name]
    states = dict(zip("xyz", start, strict=False))
    campaign = open_loop(run, plant(states, derivatives), duration, dt)
    assert campaign.exit == 0, campaign.output
    got = campaign.trace()
    for state, wanted in zip(states, solve(slope, start, got["t"], **options), strict=True):
        assert_trace(got[f"{state}_out"], wanted, PROMISED, state)


def test_pendulums_under_a_pid_each_as_if_alone(run):
    equations = plant({"x": 0, "y": 0}, ["y", "command - g * sin(x) - 0.5 * y"], params={"g": 9.81})
    device = {"type": "pid", "reads": ["setpoint", "x_out"], "params": {"kp": 30, "ki": 20, "kd": 5, "out_max": 30}}
    plan = {"plant": equations, "device": device, "scenarios": [scenario(2, 0.02, setpoint=2)]}
    campaign = run(plan | {"sweep": {"grid": {"plant.g": [1, 9.81, 4000]}}})
    for number, g in enumerate([1, 9.81, 4000]):
        pid, state, rows = Pid(device), [0, 0], []
        for _ in range(101):
            u = pid.step(2, state[0], 0.02)
            rows.append([*state, u])
            state = solve(lambda t, s, u=u, g=g: [s[1], u - g * math.sin(s[0]) - 0.5 * s[1]], state, [0, 0.02])[:, -1]
        for name, wanted in zip(["x_out", "y_out", "command"], np.array(rows).T, strict=True):
            assert_trace(campaign.trace(number)[name], wanted, PROMISED, f"{name} at g = {g}")
    assert list(run(plan).trace()["x_out"]) == list(campaign.trace(1)["x_out"])


@pytest.mark.parametrize("rate", [0.1, 40, 1e9])
def test_linear_equations_with_a_swept_start(run, rate):
    equations = plant({"x": "start"}, ["gap * rate"], params={"rate": rate, "start": 0}, let={"gap": "command - x"})
    campaign = open_loop(run, equations, 1, 0.01, sweep={"grid": {"plant.start": [-3, 20]}})
    for number, start in enumerate([-3, 20]):
        got = campaign.trace(number)
        assert_trace(got["x_out"], 1 + (start - 1) * np.exp(-rate * got["t"]), PROMISED)


# No accuracy is promised across a jump. A thousandth of the range is what a requirement's bound could notice.
ACROSS_JUMPS = 1e-3


@pytest.mark.parametrize("dt", [0.001, 0.07])
def test_dry_friction_stops_and_sticks(run, dt):
    # A push of 0.5 against a friction of 2 slows the mass at 1.5 until it stops, and never moves it again.
    campaign = open_loop(run, plant({"x": 0, "v": 1}, ["v", "command - 2 * sign(v)"]), 2.1, dt, drive=0.5)
    assert campaign.exit == 0, campaign.output
    got = campaign.trace()
    moving = np.minimum(got["t"], 1 / 1.5)
    assert_trace(got["v_out"], 1 - 1.5 * moving, ACROSS_JUMPS)
    assert_trace(got["x_out"], moving - 0.75 * moving**2, ACROSS_JUMPS)


def test_dry_friction_breaks_away(run):
    campaign = open_loop(run, plant({"x": 0, "v": 0}, ["v", "t - sign(v)"]), 2, 0.01)
    assert campaign.exit == 0, campaign.output
    got = campaign.trace()
    assert_trace(got["x_out"], np.maximum(got["t"] - 1, 0) ** 3 / 6, ACROSS_JUMPS)


def test_spring_with_dry_friction_loses_the_same_height_each_swing(run):
    # Each half-period is a cosine about +/-0.1, from 1.05 to -0.85, 0.65, -0.45, 0.25 and -0.05, where it sticks.
    campaign = open_loop(run, plant({"x": 1.05, "v": 0}, ["v", "-pi^2 * (x + 0.1 * sign(v))"]), 7, 0.02)
    assert campaign.exit == 0, campaign.output
    got = campaign.trace()
    t = np.minimum(got["t"], 5)
    swing = np.minimum(np.floor(t), 4)
    assert_trace(got["x_out"], 0.1 * (-1) ** swing + (0.95 - 0.2 * swing) * np.cos(np.pi * t), ACROSS_JUMPS)


def test_hard_end_stop(run):
    equations = plant({"x": 0}, ["if(x >= 0.333 and command > 0, 0, command)"])
    got = open_loop(run, equations, 2, 0.05, drive="if(t < 1, 1, -1)").trace()
    assert_trace(got["x_out"], np.minimum(got["t"], 0.333) - np.maximum(got["t"] - 1, 0), ACROSS_JUMPS)


@pytest.mark.parametrize("dt", [0.001, 0.1])
def test_springy_end_stop_returns_the_mass(run, dt):
    # The contact is half a period of a spring of 1000 radians a second.
    got = open_loop(run, plant({"x": 0, "v": 1}, ["v", "-1e6 * max(x - 0.4321, 0)"]), 1, dt).trace()
    inside = np.clip(got["t"] - 0.4321, 0, np.pi / 1000)
    wanted = np.minimum(got["t"], 0.4321) + np.sin(1000 * inside) / 1000 - np.maximum(got["t"] - 0.4321 - inside, 0)
    assert_trace(got["x_out"], wanted, ACROSS_JUMPS)


@pytest.mark.parametrize(
    ("derivative", "area"),
    [
        ("100 * (0.512 <= t < 0.518)", 0.6),
        ("mod(t, 0.01) < 0.003", 0.3),
        ("table(t, [0.51, 0.52, 0.53], [0, 9, 0])", 0.09),
        ("sin(200 * pi * t) > 0.5", 1 / 3),
        ("max(0, 1 - abs(t - 0.5137) / 0.001)", 0.001),
        ("(t - 0.5137)^2 < 1e-6", 0.002),
    ],
    ids=["pulse", "pwm", "table", "pwm_from_a_sine", "spike", "pulse_from_a_square"],
)
def test_what_happens_between_rows_is_integrated_or_refused(run, derivative, area):
    requirements = [{"id": "R", "metric": "final", "min": area * (1 - ACROSS_JUMPS), "max": area * (1 + ACROSS_JUMPS)}]
    campaign = open_loop(run, plant({"x": 0}, [derivative]), 1, 0.1, requirements=requirements)
    assert campaign.manifest["verdict"] in {"PASS", "ERROR"}, campaign.output


@pytest.mark.parametrize("bump", ["0.512 <= x < 0.518", "table(x, [0.509, 0.515, 0.521], [0, 1, 0])"])
def test_a_narrow_place_crossed_within_a_tick_is_felt_or_refused(run, bump):
    # x is t by another name, and each bump has an area of 0.006.
    requirements = [{"id": "R", "metric": "final", "signal": "y_out", "min": 0.00599, "max": 0.00601}]
    campaign = open_loop(run, plant({"x": 0, "y": 0}, ["command", bump]), 1, 0.1, requirements=requirements)
    assert campaign.manifest["verdict"] in {"PASS", "ERROR"}, campaign.output


@pytest.mark.parametrize("derivative", ["x^2", "exp(x)", "1 + x^2", "800 * x"])
def test_blow_up_has_diverged(run, derivative):
    campaign = open_loop(run, plant({"x": 1}, [derivative]), 2, 0.03)
    assert (campaign.exit, campaign.runs[0]["status"]) == (1, "diverged"), campaign.output


@pytest.mark.parametrize("dt", [0.001, 0.07])
@pytest.mark.parametrize(
    "derivative",
    [
        "-1 / x",
        "1 / (t - 0.5037)",
        "1 / (t - 0.5037)^2",
        "1e-6 / (t - 0.5037)^2",
        "log(x) - 1",
        "sqrt(0.5 - t)",
        "tan(3 * t)",
        "tan(7.3 * t + 0.2)",
        "1e-3 / cos(2 * t)^2",
        "1 / (t - 1.2345)",
        "1 / (1 - 1e-9 * x - t)",
    ],
)
def test_a_singularity_never_passes(run, derivative, dt):
    """None of these has a solution to the end of the run."""
    campaign = open_loop(run, plant({"x": 1}, [derivative]), 1.4, dt)
    assert campaign.manifest["verdict"] in {"FAIL", "ERROR"}, campaign.output


FUNCTIONS = {
    "-x^2 + 2^-x": lambda x: -(x**2) + 2.0**-x,
    "abs(x)^1.7 + x^3": lambda x: np.abs(x) ** 1.7 + x**3,
    "sin(x * 1000) + cos(x * 1e6)": lambda x: np.sin(x * 1000) + np.cos(x * 1e6),
    "tan(x / 7)": lambda x: np.tan(x / 7),
    "tanh(x) + sign(x)": lambda x: np.tanh(x) + np.sign(x),
    "log(exp(x * 60))": lambda x: x * 60,
    "sqrt(abs(x))": lambda x: np.sqrt(np.abs(x)),
    "atan2(x, -2) + atan2(1, x)": lambda x: np.arctan2(x, -2) + np.arctan2(1, x),
    "round(x) * 100 + floor(x)": lambda x: np.round(x) * 100 + np.floor(x),
    "mod(x, 3) * 10 + mod(x, -1.5)": lambda x: np.mod(x, 3) * 10 + np.mod(x, -1.5),
    "clamp(x, -1, 2) + min(x, 1) * max(x, -3)": lambda x: np.clip(x, -1, 2) + np.minimum(x, 1) * np.maximum(x, -3),
    "if(-1 < x <= 2 and not x == 0 or x > 7, x, 8 / 4 / 2)": lambda x: np.where(
        (x > -1) & (x <= 2) & (x != 0) | (x > 7), x, 1
    ),
    "table(x, [-2, 0, 5], [1, -1, 3])": lambda x: np.interp(x, [-2, 0, 5], [1, -1, 3]),
}


def test_functions_against_numpy(run):
    each_tick = {"command": 0} | {f"f{number}": text for number, text in enumerate(FUNCTIONS)}
    device = {"type": "equations", "reads": ["x"], "writes": list(each_tick), "each_tick": each_tick}
    scenarios = [scenario(20, 0.125, inputs={"x": "t - 10"})]
    got = run({"plant": "first_order", "device": device, "scenarios": scenarios}).trace()
    for number, (text, function) in enumerate(FUNCTIONS.items()):
        # A few units in the last place, which is all that two maths libraries may differ by.
        assert_trace(got[f"f{number}"], function(got["x"]), 1e-14, text)
