"""Stability margins against python-control."""

import math

import control
import numpy as np
import pytest
from harness import ROOT, scenario
from reference import polynomial, random_roots, realise, sample
from scipy import optimize

NAMES = ["gain_margin_db", "phase_margin_deg", "delay_margin_s", "bandwidth_hz"]
# What is promised from a model: decibels and degrees, and for the other two the share that 0.02 dB is.
FROM_MODEL = [{"abs": 0.02}, {"abs": 0.02}, {"rel": 0.0023}, {"rel": 0.0023}]
# What is promised from injection, likewise.
INJECTED = [{"abs": 0.5}, {"abs": 1}, {"rel": 0.06}, {"rel": 0.06}]
FIRMWARE = {"type": "c", "sources": [str(ROOT / "firmware/pid.c")]}


def late(ticks, dt):
    return control.ss(np.eye(ticks, k=-1), np.eye(ticks, 1), np.eye(1, ticks, ticks - 1), 0, dt) if ticks else 1


def sampled(num, den, dt, delay=0):
    """The plant from command to measurement. A last state holds the previous input, for feed-through and dead time."""
    a, b, c, d = realise(num, den)
    ticks, step, newer, older = sample(a, b, dt, delay)
    a = np.block([[step, older], [np.zeros((1, len(step) + 1))]])
    return control.ss(a, np.vstack([newer, [[1]]]), np.hstack([c, d]), 0, dt) * late(ticks, dt)


def pid(dt, kp, ki, kd, filter=0):
    integral = control.ss(1, ki * dt, 1, ki * dt, dt) if ki else 0
    return control.ss([], [], [], kp, dt) + integral + control.ss(control.tf([kd, -kd], [filter + dt, -filter], dt))


def margins(loop):
    """The worst crossing of each kind, signed by the closed loop's poles; and the bandwidth of L / (1 + L).

    python-control gives the poles and the response. Its own search for crossings works on polynomials, which fail at
    these orders, and leaves out both ends of the band; so a dense grid brackets them here.
    """
    dt, grid = loop.dt, np.concatenate([np.geomspace(1e-6, 0.2, 2500), np.linspace(0.2, np.pi, 1200)[1:-1]])

    def crossings(system, f):
        def height(angle):
            return f(system(np.exp(1j * angle)))

        return [optimize.brentq(height, grid[i], grid[i + 1]) for i in np.flatnonzero(np.diff(height(grid) > 0))]

    integrates = np.abs(loop.poles() - 1).min() < 1e-7
    real_at = [*crossings(loop, np.imag), np.pi] + ([] if integrates else [0])
    gains = [-gain.real for gain in loop(np.exp(1j * np.array(real_at))) if gain.real < -1e-15]
    lags = {w: np.angle(-loop(np.exp(1j * w))) for w in crossings(loop, lambda gain: np.abs(gain) - 1)}
    least = [
        min((abs(20 * math.log10(gain)) for gain in gains), default=math.inf),
        min((abs(math.degrees(lag)) for lag in lags.values()), default=math.inf),
        min((lag % (2 * math.pi) / w * dt for w, lag in lags.items()), default=math.inf),
    ]
    closed = control.feedback(loop)
    if np.abs(closed.poles()).max() > 1:
        return [-least[0], -min(least[1], 180), None, None]
    level = abs(closed(1)) * 10 ** (-3 / 20)
    falls = crossings(closed, lambda gain: np.abs(gain) - level)
    return [*least, falls[0] / (2 * math.pi * dt) if falls else None]


def single_loop(num, den, dt, delay=0, **gains):
    return margins(sampled(num, den, dt, delay) * pid(dt, **gains))


def requirements(**more):
    return [{"id": name, "metric": name, "min": 0, **more} for name in NAMES]


def plan(num, den, dt, delay=0, device=None, duration=None, **gains):
    return {
        "plant": {"type": "transfer_function", "params": {"num": num, "den": den, "delay": delay}},
        "device": (device or {"type": "pid"}) | {"params": gains},
        "scenarios": [scenario(duration or round(20 * dt, 9), dt, setpoint=1)],
        "requirements": requirements(),
    }


def assert_margins(campaign, wanted, tolerances=FROM_MODEL, number=0):
    checks = [campaign.checks[number, name] for name in NAMES]
    for check, value, tolerance in zip(checks, wanted, tolerances, strict=True):
        if value is not None:
            assert check["measured"] == pytest.approx(value, **tolerance), (check, wanted)
            assert check["verdict"] == ("PASS" if value > 0 else "FAIL"), (check, wanted)
    if wanted[0] < 0:
        assert checks[2]["measured"] < 0 and checks[2]["verdict"] == "FAIL", checks[2]


def test_the_oracle_is_python_controls_own_where_that_works():
    loop = sampled([100], [1, 10, 0], 0.02, 0.02) * pid(0.02, 0.8, 0.3, 0.01)
    gain, phase, *_ = control.stability_margins(control.tf(loop), method="frd")
    assert margins(loop)[:2] == pytest.approx([20 * math.log10(gain), phase], abs=0.002)


def test_a_lag_runs_out_of_gain_at_the_nyquist_frequency(run):
    # L(z) = 5 (1 - a) / (z - a), and z = -1 there.
    a = math.exp(-0.1)
    wanted = single_loop([1], [1, 1], 0.1, kp=5, ki=0, kd=0)
    assert wanted[:2] == pytest.approx([20 * math.log10((1 + a) / (5 * (1 - a))), 87.00], abs=0.005)
    assert_margins(run(plan([1], [1, 1], 0.1, kp=5, ki=0, kd=0)), wanted)


def resonant(frequency, damping):
    return [1 / frequency**2, 2 * damping / frequency, 1]


# By name: num, den, dt, dead time, kp, ki, kd.
LOOPS = {
    "demo": ([1], [0.01, 0.1, 0], 0.001, 0, 2, 1, 0.05),
    "unstable_at_50_hz": ([1], [0.01, 0.1, 0], 0.02, 0, 12, 1, 0),
    "dead_time": ([2], [0.5, 1], 0.02, 0.313, 0.6, 1, 0.01),
    "too_much_dead_time": ([2], [0.5, 1], 0.02, 0.5, 2, 1, 0),
    "feed_through": ([1, 2], [1, 1], 0.1, 0.15, 0.5, 0.3, 0),
    "never_reaches_unit_gain": ([1], [1, 2, 1], 0.05, 0, 0.5, 0, 0),
    "resonance_below_unit_gain": ([1], np.polymul([1, 0], resonant(40, 0.03)), 0.01, 0, 1.5, 0, 0),
    "resonance_unstable": ([1], np.polymul([1, 0], resonant(40, 0.005)), 0.01, 0, 1.5, 0, 0),
    "resonance_stable_by_phase": ([1], np.polymul([1, 0], resonant(40, 0.005)), 0.01, 0.07, 1.5, 0, 0),
    "two_masses": (resonant(20, 0.01), np.polymul([1, 0, 0], resonant(35, 0.01)), 0.005, 0, 12, 3, 5),
    "conditionally_stable": ([1], [1, 0, 0], 0.01, 0, 30, 60, 8),
    "unstable_plant_held": ([1], [1, -2], 0.01, 0.02, 5, 0, 0),
    "unstable_plant_not_held": ([1], [1, -2], 0.01, 0, 1.5, 0, 0),
    "inverted_pendulum": ([1], [1, 0, -9.81], 0.01, 0, 30, 10, 6),
    "wrong_sign": ([-2], [0.5, 1], 0.01, 0, 0.2, 0.1, 0),
    "wrong_way_first": ([-0.3, 1], [0.2, 1.2, 1], 0.01, 0, 1, 1, 0.05),
    "slow_beside_its_tick": ([3], [600, 70, 1], 0.001, 0.004, 2, 0.05, 1),
}


@pytest.mark.parametrize("name", LOOPS)
def test_loop(run, name):
    *plant, kp, ki, kd = LOOPS[name]
    assert_margins(run(plan(*plant, kp=kp, ki=ki, kd=kd, out_max=1e6)), single_loop(*plant, kp=kp, ki=ki, kd=kd))


@pytest.mark.parametrize("seed", range(8))
def test_random_loops_in_a_sweep(run, seed):
    rng = np.random.default_rng(seed)
    num, den = polynomial(random_roots(rng, seed // 3, 2, 50)), polynomial(random_roots(rng, 1 + seed, 1, 80))
    gains = {"ki": rng.choice([0, 0.4]), "kd": rng.uniform(0, 0.05), "filter": rng.choice([0, 0.03])}
    device = {"type": "pid", "derivative": ["error", "measurement"][seed % 2]}
    sweep = {"grid": {"device.kp": [0.3, 1.7, 9], "plant.delay": [0, rng.uniform(0, 0.1)]}}
    campaign = run(plan(num, den, 0.01, device=device, **gains) | {"sweep": sweep})
    assert len(campaign.runs) == 6
    for row in campaign.runs:
        wanted = single_loop(num, den, 0.01, row["plant_delay"], kp=row["device_kp"], **gains)
        assert_margins(campaign, wanted, number=row["run"])


def test_a_device_slower_than_the_tick(run):
    slow = plan([1], [0.01, 0.1, 0], 0.001, 0.0034, {"type": "pid", "period": 0.01}, kp=1, ki=1, kd=0.05)
    assert_margins(run(slow), single_loop([1], [0.01, 0.1, 0], 0.01, 0.0034, kp=1, ki=1, kd=0.05))


def test_sensors_and_actuators_are_in_the_loop(run):
    dt, kept = 0.01, math.exp(-0.01 / 0.02)
    channels = {"sensors": {"measurement": {"delay": 0.013, "lag": 0.02}}, "actuators": {"command": {"gain": 1.5}}}
    sensor = control.ss(control.tf([0.7, 0.3], [1, 0, 0], dt) * control.tf([1 - kept, 0], [1, -kept], dt))
    forward = sampled([1], [0.01, 0.1, 0], dt) * 1.5 * pid(dt, 0.5, 0.3, 0.03)
    campaign = run(plan([1], [0.01, 0.1, 0], dt, kp=0.5, ki=0.3, kd=0.03) | channels)
    assert_margins(campaign, margins(forward * sensor))


@pytest.mark.parametrize(
    ("num", "den"),
    [([1, -1], [1, 1, -2]), ([1, -0.1, 100], np.polymul([1, -0.1, 100], [1, 9]))],
    ids=["cancelled_pole", "cancelled_resonance"],
)
def test_an_unstable_mode_that_the_loop_does_not_move_fails(run, num, den):
    campaign = run(plan(num, den, 0.01, kp=2, ki=0, kd=0))
    assert all(campaign.checks[0, name]["verdict"] != "PASS" for name in NAMES[:3]), campaign.output


@pytest.mark.parametrize("open_at", ["volts", "target"])
def test_cascade(run, open_at):
    dt, a, b = 0.001, [[-200, -10], [500, -0.1]], [[200], [0]]
    outer, inner = {"kp": 0.1, "ki": 1, "kd": 0}, {"kp": 2, "ki": 300, "kd": 0}
    plant = {"type": "state_space", "inputs": ["volts"], "outputs": ["current", "speed"]}
    campaign = run(
        {
            "plant": plant | {"params": {"A": a, "B": b, "C": np.eye(2)}},
            "device": [
                {"type": "pid", "name": "outer", "reads": ["setpoint", "speed"], "writes": ["target"], "params": outer},
                {"type": "pid", "name": "inner", "reads": ["target", "current"], "writes": ["volts"], "params": inner},
            ],
            "scenarios": [scenario(0.02, dt, setpoint=1)],
            "requirements": requirements(open_at=open_at),
        }
    )
    motor, outer, inner = control.c2d(control.ss(a, b, np.eye(2), 0), dt), pid(dt, **outer), pid(dt, **inner)
    current, speed = (control.ss([], [], [], [row], dt) for row in np.eye(2))
    at_target = speed * control.feedback(motor * inner, current) * outer
    loop = at_target if open_at == "target" else inner * (current + outer * speed) * motor
    assert_margins(campaign, margins(loop))


@pytest.mark.parametrize(
    ("name", "duration"),
    [("demo", 3), ("demo", 20), ("dead_time", 20), ("resonance_below_unit_gain", 20), ("inverted_pendulum", 20)],
)
def test_injection_into_the_firmware(run, name, duration):
    *plant, kp, ki, kd = LOOPS[name]
    campaign = run(plan(*plant, FIRMWARE, duration, kp=kp, ki=ki, kd=kd, out_max=1000))
    assert_margins(campaign, single_loop(*plant, kp=kp, ki=ki, kd=kd), INJECTED)


@pytest.mark.parametrize("duration", [0.1, 1, 10])
@pytest.mark.parametrize("name", [name for name in LOOPS if name != "slow_beside_its_tick"])
def test_injection_is_right_or_does_not_pass(run, name, duration):
    """However short the run, and whether or not the loop is stable."""
    *plant, kp, ki, kd = LOOPS[name]
    campaign = run(plan(*plant, FIRMWARE, duration, kp=kp, ki=ki, kd=kd, out_max=1e18))
    for metric, wanted, tolerance in zip(NAMES[:2], single_loop(*plant, kp=kp, ki=ki, kd=kd), INJECTED, strict=False):
        check = campaign.checks[0, metric]
        if check["verdict"] == "PASS":
            assert check["measured"] == pytest.approx(wanted, **tolerance), check
        else:
            assert check["verdict"] == "INCONCLUSIVE" or wanted < 0, check


def test_a_pendulum_has_the_margins_of_where_it_rests(run):
    plant = {"type": "equations", "inputs": ["command"], "states": {"x": 0, "v": 0}, "outputs": {"angle": "x"}}
    plant["derivatives"] = {"x": "v", "v": "command - 9.81 * sin(x) - 0.5 * v"}
    gains = {"kp": 30, "ki": 40, "kd": 6}
    campaign = run(plan(1, 1, 0.01, duration=20, out_max=1000, **gains) | {"plant": plant})
    assert_margins(campaign, single_loop([1], [1, 0.5, 9.81 * math.cos(1)], 0.01, **gains))


def test_seeded_noise_is_the_same_in_each_probe_and_cancels(run):
    noisy = plan([2], [0.5, 1], 0.01, 0.05, FIRMWARE, 10, kp=1, ki=2, kd=0) | {
        "sensors": {"measurement": {"noise": 0.3}}
    }
    assert_margins(run(noisy), single_loop([2], [0.5, 1], 0.01, 0.05, kp=1, ki=2, kd=0), INJECTED)


# Like a board's noise, this is different in each run of a probe: the least change in the measurement scrambles it.
NOISY = {
    "type": "equations",
    "reads": ["setpoint", "measurement"],
    "writes": ["command"],
    "each_tick": {"command": "setpoint - measurement + 0.3 * sign(sin(1e9 * measurement))"},
}


@pytest.mark.parametrize(
    "spoiler",
    [
        {"device": FIRMWARE | {"params": {"out_max": 0.3}}},
        {"actuators": {"command": {"max": 0.3}}},
        {"actuators": {"command": {"max": 0.5}}},
        {"device": NOISY},
        {"sensors": {"measurement": {"resolution": 0.3}}},
        {"sensors": {"measurement": {"stuck": "t > 1"}}},
    ],
    ids=["device_saturates", "actuator_saturates", "rests_on_its_limit", "noise", "coarse_sensor", "stuck_sensor"],
)
def test_a_spoiled_injection_is_inconclusive(run, spoiler):
    # The plant needs a command of 0.5 to hold the setpoint.
    campaign = run(plan([2], [0.5, 1], 0.01, 0.05, FIRMWARE, 10, kp=1, ki=2, kd=0) | spoiler)
    assert {check["verdict"] for check in campaign.checks.values()} == {"INCONCLUSIVE"}, campaign.output
