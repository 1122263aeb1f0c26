"""The PID, cascades, profiles and the sensor and actuator channel against plain Python loops."""

import math

import numpy as np
import pytest
from harness import OPEN_LOOP, assert_trace, held, scenario
from reference import Linear, Pid, actuator, close_loop, realise
from scipy import stats

# The two sides differ only in the order of their roundings.
EXACT = 1e-9


@pytest.mark.parametrize("anti_windup", ["conditional", "clamp", "back_calculation", "none"])
@pytest.mark.parametrize("derivative", ["error", "measurement"])
@pytest.mark.parametrize("setpoint", ["constant", "steps"])
def test_pid_options(run, anti_windup, derivative, setpoint):
    params = {"kp": 3, "kd": 0.1, "out_max": 2} | ({"tracking": 0.05} if anti_windup == "back_calculation" else {})
    device = {"type": "pid", "params": params, "anti_windup": anti_windup, "derivative": derivative}
    setpoints = np.repeat([4.0, 4, 4] if setpoint == "constant" else [4.0, -3, 0.5], 67)
    grid = {"ki": [-0.5, 0, 9], "filter": [0, 0.03], "integral": [0, 0.4], "out_min": [-2, -0.7]}
    plant = {"A": [[0, 1], [0, -10]], "B": [[0], [100]], "C": [[1, 0]], "D": [[0]]}
    campaign = run(
        {
            "plant": {"type": "state_space", "params": plant, "initial": [0.3, 0]},
            "device": device,
            "scenarios": [scenario(2, 0.01, setpoint=4 if setpoint == "constant" else held(setpoints, 0.01))],
            "sweep": {"grid": {f"device.{name}": values for name, values in grid.items()}},
        }
    )
    assert len(campaign.runs) == 24
    for row in campaign.runs:
        swept = {name: row[f"device_{name}"] for name in grid}
        pid = Pid(device | {"params": params | swept})
        measurement, command = close_loop(Linear(plant.values(), 0.01, initial=[0.3, 0]), pid, setpoints, 0.01)
        assert_trace(campaign.trace(row["run"])["measurement"], measurement, EXACT, swept)
        assert_trace(campaign.trace(row["run"])["command"], command, EXACT, swept)


@pytest.mark.parametrize(("outer_ticks", "inner_ticks"), [(1, 1), (10, 1), (7, 3), (2, 5)])
@pytest.mark.parametrize("order", [1, -1], ids=["outer_first", "inner_first"])
def test_cascade_with_periods(run, outer_ticks, inner_ticks, order):
    dt, system = 0.001, {"A": [[-60, -3], [50, -0.1]], "B": [[60], [0]], "C": [[1, 0], [0, 1]], "D": [[0], [0]]}
    devices = [
        {"name": "outer", "reads": ["setpoint", "speed"], "writes": ["target"], "period": outer_ticks * dt},
        {"name": "inner", "reads": ["target", "current"], "writes": ["volts"], "period": inner_ticks * dt},
    ]
    devices[0] |= {"type": "pid", "params": {"kp": 0.3, "ki": 2, "kd": 0.001, "out_max": 4}}
    devices[1] |= {"type": "pid", "params": {"kp": 2, "ki": 90, "kd": 0.0005, "out_max": 12}}
    plant = {"type": "state_space", "params": system, "inputs": ["volts"], "outputs": ["current", "speed"]}
    got = run({"plant": plant, "device": devices[::order], "scenarios": [scenario(0.5, dt, setpoint=30)]}).trace()

    plant, signals, rows = Linear(system.values(), dt), {"setpoint": 30, "target": 0, "volts": 0}, []
    chain = [(device, Pid(device)) for device in devices[::order]]
    for row in range(501):
        signals["current"], signals["speed"] = plant.outputs()
        for device, pid in chain:
            if row % round(device["period"] / dt) == 0:
                signals[device["writes"][0]] = pid.step(*(signals[name] for name in device["reads"]), device["period"])
        rows.append(dict(signals))
        plant.advance(signals["volts"])
    for name in signals:
        assert_trace(got[name], np.array([row[name] for row in rows]), EXACT, name)


def test_profiles(run, tmp_path):
    (tmp_path / "log.csv").write_text("t,load\n0,1\n0.25,-2\n0.9,4\n3,5\n")
    inputs = {
        "drive": {"ramp": [[0.45, 1], [1, 3], [2.05, -1]]},
        "stairs": {"steps": [[0.25, 1], [0.9, 2]]},
        "wave": "-t^2 + sin(2 * pi * t) * (0.9 <= t < 2.1)",
        "logged": {"file": "log.csv", "column": "load"},
    }
    plan = {"plant": "first_order", "device": OPEN_LOOP, "scenarios": [scenario(2.95, 0.3, inputs=inputs)]}
    got = run(plan | {"requirements": [{"id": "reads", "always": "stairs + wave + logged < 99"}]}).trace()
    t = np.arange(11) * 3 / 10
    assert list(got["t"]) == list(t)
    assert_trace(got["drive"], np.interp(t, [0.45, 1, 2.05], [1, 3, -1]), EXACT)
    assert_trace(got["wave"], -(t**2) + np.sin(2 * np.pi * t) * ((t >= 0.9) & (t < 2.1)), EXACT)
    assert list(got["stairs"]) == [0, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2]
    assert list(got["logged"]) == [1, -2, -2, 4, 4, 4, 4, 4, 4, 4, 5]


def channel(values, dt, keys, start):
    """What a channel whose memory begins at `start` makes of a signal."""
    rows = np.arange(len(values))
    delayed = np.interp(rows - keys.get("delay", 0) / dt, [-1, *rows], [start, *values])
    lagged, before, outputs = start, start, []
    for row, v in enumerate(delayed):
        now = {key: VARYING[value](row) if isinstance(value, str) else value for key, value in keys.items()}
        if "lag" in now:
            v = lagged = lagged + (1 - math.exp(-dt / now["lag"])) * (v - lagged)
        v = v * now.get("gain", 1) + now.get("offset", 0)
        v = math.copysign(max(abs(v) - now.get("deadband", 0), 0), v)
        if "resolution" in now:
            v = round(v / now["resolution"]) * now["resolution"]
        reach = now.get("rate_limit", math.inf) * dt
        v = min(max(v, before - reach), before + reach)
        v = min(max(v, now.get("min", -math.inf)), now.get("max", math.inf))
        before = before if now.get("stuck") else v
        outputs.append(before)
    return np.array(outputs)


VARYING = {
    "1 - t / 2": lambda row: 1 - row / 200,
    "0.3 * (t >= 0.5)": lambda row: 0.3 * (row >= 50),
    "0.4 <= t < 0.9": lambda row: 40 <= row < 90,
    "t < 0.2": lambda row: row < 20,
}
CHANNELS = [
    *({"delay": delay} for delay in [0.004, 0.03, 0.07, 0.125, 9]),
    {"lag": 0.04},
    {"gain": -1.5, "offset": 0.2},
    {"gain": "1 - t / 2", "offset": "0.3 * (t >= 0.5)"},
    {"deadband": 0.3},
    {"resolution": 0.07},
    {"rate_limit": 2},
    {"min": -0.2},
    {"max": 0.4},
    {"stuck": "0.4 <= t < 0.9"},
    {"stuck": "t < 0.2"},
    {"rate_limit": 2, "stuck": "0.4 <= t < 0.9"},
    {"rate_limit": 2, "min": -0.1, "max": 0.8},
    {"delay": 0.025, "lag": 0.02, "gain": 1.3, "offset": -0.1, "deadband": 0.1, "resolution": 0.03, "max": 1},
]


def test_channel_key_by_key(run):
    system, inputs = {"A": [[-9]], "B": [[9]], "C": [[1]], "D": [[0]]}, 2 * np.cos(np.arange(151) / 9)
    scenarios = [
        scenario(1.5, 0.01, f"s{n}", inputs={"drive": "2 * cos(t / 0.09)"}, sensors={"measurement": keys})
        | {"actuators": {"command": keys}}
        for n, keys in enumerate(CHANNELS)
    ]
    plant = {"type": "state_space", "params": system, "initial": [0.7]}
    campaign = run({"plant": plant, "device": OPEN_LOOP, "scenarios": scenarios})
    for number, keys in enumerate(CHANNELS):
        got, applied = campaign.trace(number), channel(inputs, 0.01, keys, 0)
        measurement = Linear(system.values(), 0.01, initial=[0.7]).respond(applied)[:, 0]
        assert_trace(got["command_applied"], applied, EXACT, f"actuator {keys}")
        assert_trace(got["measurement"], measurement, EXACT, f"plant {keys}")
        assert_trace(got["measurement_sensed"], channel(measurement, 0.01, keys, 0.7), EXACT, f"sensor {keys}")


def test_swept_channel_closes_the_loop_and_merges_with_the_scenario(run):
    grid = {"sensors.measurement.delay": [0, 0.004, 0.03], "sensors.measurement.lag": [0.001, 0.02]}
    step = scenario(1, 0.01, setpoint=1, sensors={"measurement": {"gain": 1.1}})
    sensors = {"measurement": {"gain": 5, "offset": 0.05}}
    campaign = run({"plant": "actuator", "sensors": sensors, "scenarios": [step], "sweep": {"grid": grid}})
    assert len(campaign.runs) == 6
    for row in campaign.runs:
        keys = {"gain": 1.1, "offset": 0.05} | {key: row[f"sensors_measurement_{key}"] for key in ["delay", "lag"]}
        plant, pid, wanted = Linear(actuator(), 0.01), Pid({}), []
        for _ in range(101):
            wanted.append(plant.outputs()[0])
            plant.advance(pid.step(1, channel(wanted, 0.01, keys, 0)[-1], 0.01))
        assert_trace(campaign.trace(row["run"])["measurement"], np.array(wanted), EXACT, keys)


def test_noise_is_normal_white_and_independent(run):
    still = {"inputs": {"drive": 0}}
    campaign = run(
        {
            "plant": "first_order",
            "device": OPEN_LOOP,
            "sensors": {"measurement": {"noise": 0.2, "offset": 3}},
            "actuators": {"command": {"noise": 0.5}},
            "scenarios": [scenario(10, 0.001, "a", **still), scenario(10, 0.001, "b", **still)],
            "sweep": {"tolerances": {"plant.K": {"pct": 1}}, "samples": 1},
        }
    )
    traces = [campaign.trace(number) for number in range(4)]
    draws = [(trace["measurement_sensed"] - trace["measurement"] - 3) / 0.2 for trace in traces]
    draws = np.array(draws + [trace["command_applied"] / 0.5 for trace in traces])
    # Four and a half standard errors: a sound generator breaks one of these 140 limits at one seed in 1000.
    limit = 4.5 / math.sqrt(draws.shape[1])
    assert np.abs(draws.mean(axis=1)).max() < limit
    assert np.abs(draws.std(axis=1) - 1).max() < limit / math.sqrt(2)
    assert np.abs(np.corrcoef([*draws[:, 1:], *draws[:, :-1]]) - np.eye(16)).max() < limit
    assert stats.kstest(draws.ravel(), "norm").pvalue > 1e-3


def test_disturbance_comes_after_the_limit_and_before_the_dead_time(run):
    plant = {"type": "first_order", "params": {"u_max": 0.5, "delay": 0.033}}
    step = scenario(1, 0.01, inputs={"drive": "3 * sin(9 * t)"}, disturbance="2 * (t >= 0.3)")
    got = run({"plant": plant, "device": OPEN_LOOP, "scenarios": [step]}).trace()
    inputs = np.clip(3 * np.sin(9 * got["t"]), -0.5, 0.5) + 2 * (got["t"] >= 0.3)
    assert_trace(got["measurement"], Linear(realise([2], [0.5, 1]), 0.01, 0.033).respond(inputs)[:, 0], EXACT)
