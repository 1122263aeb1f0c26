"""Linear plants against SciPy's matrix exponential and closed forms."""

import numpy as np
import pytest
from harness import OPEN_LOOP, assert_trace, held, scenario
from reference import Linear, Pid, actuator, close_loop, polynomial, random_roots, realise
from scipy import special

# Both sides are exact but for rounding, which a thousand ticks and a dozen states raise to about 1e-12.
EXACT = 1e-9
# Scaling and squaring loses about the ratio of the fastest rate to the slowest, times 1e-16, on either side.
STIFF = 1e-6


def drive(rng, rows):
    return np.repeat(rng.normal(size=rows), 7)[:rows]


def open_loop(run, plant, inputs, dt, **more):
    scenarios = [scenario(round((len(inputs) - 1) * dt, 12), dt, inputs={"drive": held(inputs, dt)})]
    return run({"plant": plant, "device": OPEN_LOOP, "scenarios": scenarios, **more})


def transfer_function(num, den, **more):
    return {"type": "transfer_function", "params": {"num": num, "den": den, **more}}


@pytest.mark.parametrize("order", range(1, 13))
@pytest.mark.parametrize("kind", ["plain", "feed_through", "badly_scaled", "stiff"])
def test_transfer_function(run, order, kind):
    rng = np.random.default_rng([order, len(kind)])
    speed = 1e4 ** (-1) ** order if kind == "badly_scaled" else 1
    dt = 0.02 / speed
    poles = [-speed, *random_roots(rng, order - 1, speed, speed * (1e7 if kind == "stiff" else 30))]
    zeros = random_roots(rng, order if kind == "feed_through" else rng.integers(order) // 2, speed, 30 * speed)
    num, den = polynomial(zeros) * rng.choice([-1e-9, 1, 1e9]), polynomial(poles)
    delay = dt * rng.choice([0, 3, rng.uniform(0, 1), rng.uniform(1, 30)])
    inputs = drive(rng, 300)
    got = open_loop(run, transfer_function(num, den, delay=delay), inputs, dt).trace()
    wanted = Linear(realise(num, den), dt, delay).respond(inputs)[:, 0]
    assert_trace(got["measurement"], wanted, STIFF if kind == "stiff" else EXACT)


def test_48_equal_lags_follow_the_incomplete_gamma_function(run):
    # The binomial coefficients are below 2^53, so the plan holds this plant exactly. Its companion matrix is far
    # from normal, which costs digits.
    den = [special.comb(48, k, exact=True) for k in range(49)]
    got = open_loop(run, transfer_function(1, den), np.ones(401), 0.25).trace()
    assert_trace(got["measurement"], special.gammainc(48, got["t"]), STIFF)


@pytest.mark.parametrize("states", [*range(1, 13), 40, 64])
def test_state_space_with_many_signals(run, states):
    rng = np.random.default_rng(states)
    dt, inputs, outputs = 0.01, 1 + states % 3, 1 + states % 4
    a = rng.normal(size=(states, states)) * 5
    a -= np.eye(states) * (np.linalg.eigvals(a).real.max() + 0.5)
    b, c, d = (rng.normal(size=shape) for shape in [(states, inputs), (outputs, states), (outputs, inputs)])
    initial, delay = rng.normal(size=states), dt * rng.choice([0, 2, 4.3])
    signals = np.array([drive(rng, 200) for _ in range(inputs)]).T
    # Other units for the states change no output, and spread the entries over 24 decades.
    unit = 10.0 ** rng.integers(-6, 7, states)
    plant = {
        "type": "state_space",
        "inputs": ["command", *(f"u{i}" for i in range(1, inputs))],
        "outputs": [f"y{i}" for i in range(outputs)],
        "initial": initial * unit,
        "params": {"A": unit[:, None] * a / unit, "B": unit[:, None] * b, "C": c / unit, "D": d, "delay": delay},
    }
    given = {f"u{i}" if i else "drive": held(signals[:, i], dt) for i in range(inputs)}
    got = run({"plant": plant, "device": OPEN_LOOP, "scenarios": [scenario(1.99, dt, inputs=given)]}).trace()
    for i, wanted in enumerate(Linear((a, b, c, d), dt, delay, initial).respond(signals).T):
        assert_trace(got[f"y{i}"], wanted, EXACT, f"y{i}")


@pytest.mark.parametrize("num", [[3, 1], [0.1, 3, 1]], ids=["strictly_proper", "feed_through"])
def test_each_run_of_a_sweep_has_its_own_dead_time(run, num):
    inputs, den = drive(np.random.default_rng(1), 120), [0.2, 0.5, 1]
    delays = [0, 1e-7, 0.01, 0.03, 0.07, 0.0699999, 0.29, 1.185, 5, *np.random.default_rng(2).uniform(0, 0.6, 70)]
    campaign = open_loop(run, transfer_function(num, den), inputs, 0.01, sweep={"grid": {"plant.delay": delays}})
    for number, delay in enumerate(delays):
        wanted = Linear(realise(num, den), 0.01, delay).respond(inputs)[:, 0]
        assert_trace(campaign.trace(number)["measurement"], wanted, EXACT, f"delay {delay}")


def test_a_sweep_changes_the_order(run):
    inputs = drive(np.random.default_rng(3), 150)
    grid = {"plant.den.0": [0, 1e-3, 1e-9], "plant.den.1": [0.02, 0.5], "plant.num.0": [0, 0.01]}
    campaign = open_loop(run, transfer_function([1, 1, 2], [1, 1, 1, 1]), inputs, 0.01, sweep={"grid": grid})
    assert len(campaign.runs) == 12
    for row in campaign.runs:
        den = np.trim_zeros([row["plant_den_0"], row["plant_den_1"], 1, 1], "f")
        wanted = Linear(realise([row["plant_num_0"], 1, 2], den), 0.01).respond(inputs)[:, 0]
        assert_trace(campaign.trace(row["run"])["measurement"], wanted, STIFF, den)


def motor(R=1, Ke=0.1, Kt=0.1, J=0.01, b=0.001, L=0):
    return realise([Kt], np.trim_zeros([L * J, L * b + R * J, R * b + Ke * Kt], "f"))


def lag(K=2, tau=0.5):
    return realise([K], [tau, 1])


@pytest.mark.parametrize(
    ("kind", "model", "u_max", "sweep"),
    [
        ("actuator", actuator, 10, {"grid": {"plant.J": [1e-3, 0.01, 1], "plant.b": [0, 0.1, 50]}}),
        ("actuator", actuator, 10, {"tolerances": {"plant.J": {"pct": 50}, "plant.Kt": {"pct": 50}}, "samples": 70}),
        ("first_order", lag, np.inf, {"grid": {"plant.K": [0.01, 0.2], "plant.tau": [1e-9, 0.5, 1e3]}}),
        ("dc_motor", motor, 24, {"grid": {"plant.L": [0, 1e-7, 0.05], "plant.R": [0.5, 2], "plant.Ke": [0.1, 0.3]}}),
    ],
)
def test_built_in_plants_in_a_loop_that_saturates(run, kind, model, u_max, sweep):
    device = {"type": "pid", "params": {"kp": 1, "ki": 2, "kd": 0.001, "out_max": 60}}
    step = scenario(1, 0.005, setpoint=40, disturbance="-3 * (t >= 0.5)")
    plant = {"type": kind, "params": {"delay": 0.0075}}
    campaign = run({"plant": plant, "device": device, "scenarios": [step], "sweep": sweep})
    for row in campaign.runs:
        params = {name.removeprefix("plant_"): value for name, value in row.items() if name.startswith("plant_")}
        plant, push = Linear(model(**params), 0.005, 0.0075), -3.0 * (np.arange(201) >= 100)
        measurement, command = close_loop(plant, Pid(device), [40] * 201, 0.005, u_max, push)
        assert_trace(campaign.trace(row["run"])["measurement"], measurement, STIFF, params)
        assert_trace(campaign.trace(row["run"])["command"], command, STIFF, params)


def euler_actuator(x, u, dt):
    x[1] += (np.clip(u, -10, 10) - 0.1 * x[1]) / 0.01 * dt
    x[0] += x[1] * dt


def euler_lag(x, u, dt):
    x[0] += (2 * u - x[0]) / 0.5 * dt


def euler_motor(x, u, dt):
    x[1] += (np.clip(u, -24, 24) - x[1] - 0.1 * x[0]) / 0.05 * dt
    x[0] += (0.1 * x[1] - 0.001 * x[0]) / 0.01 * dt


def euler_spring(x, u, dt):
    x[0] += x[1] * dt
    x[1] += (u - 40 * x[0] - 2 * x[1]) * dt


@pytest.mark.parametrize(
    ("kind", "params", "advance"),
    [
        ("actuator", {}, euler_actuator),
        ("first_order", {}, euler_lag),
        ("dc_motor", {"L": 0.05}, euler_motor),
        ("state_space", {"A": [[0, 1], [-40, -2]], "B": [[0], [1]], "C": [[1, 0]]}, euler_spring),
    ],
)
def test_euler_is_a_hand_written_loop(run, kind, params, advance):
    inputs, state, wanted = 20 * drive(np.random.default_rng(4), 200), [0.0, 0.0], []
    for value in inputs:
        wanted.append(state[0])
        advance(state, value, 0.01)
    got = open_loop(run, {"type": kind, "params": params, "solver": "euler"}, inputs, 0.01).trace()
    assert_trace(got["measurement"], np.array(wanted), EXACT)
