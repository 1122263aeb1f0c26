"""Yields, tolerances, sensitivity, search and tuning against SciPy and closed forms."""

import math
import re

import numpy as np
import pytest
import yaml
from harness import scenario, xiloop
from reference import Linear, Pid, actuator, close_loop
from scipy import stats


def function_plan(expression, params, sweep, **requirement):
    """A plan whose `final` is an expression in the device's parameters."""
    device = {"type": "equations", "params": params, "reads": [], "writes": ["command", "y"]}
    return {
        "plant": "first_order",
        "device": device | {"each_tick": {"command": 0, "y": expression}},
        "scenarios": [scenario(0.1, 0.1)],
        "requirements": [{"id": "R", "metric": "final", "signal": "y", **requirement}],
        "sweep": sweep,
    }


def test_draws_follow_their_distributions(run):
    tolerances = {
        "device.a": {"pct": 20},
        "device.b": {"uniform": [1, 4]},
        "device.c": {"normal": {"mean": 5, "sd": 2}},
    }
    sweep = {"tolerances": tolerances, "corners": True, "samples": 5000}
    runs = run(function_plan("a + b + c", {"a": -10, "b": 2, "c": 5}, sweep, max=99)).runs
    values = np.array([[row[f"device_{name}"] for name in "abc"] for row in runs])
    assert [row["kind"] for row in runs] == ["nominal"] + ["corner"] * 8 + ["sample"] * 5000
    assert sorted(values[1:9].round(9).tolist()) == [[a, b, c] for a in (-12, -8) for b in (1, 4) for c in (-1, 11)]
    for draws, law in zip(values[9:].T, [stats.uniform(-12, 4), stats.uniform(1, 3), stats.norm(5, 2)], strict=True):
        assert stats.kstest(draws, law.cdf).pvalue > 1e-3
    # Four standard errors of a correlation.
    assert np.abs(np.corrcoef(values[9:].T) - np.eye(3)).max() < 4 / math.sqrt(5000)


@pytest.mark.parametrize(
    ("samples", "bound", "confidence"),
    [(30, 1, 0.95), (299, 1, 0.95), (200, 0.9, 0.8), (5000, 0.995, 0.999), (50, 0.5, 0.9)],
)
def test_yield_is_judged_by_the_clopper_pearson_bound(run, samples, bound, confidence):
    sweep = {"tolerances": {"device.x": {"uniform": [0, 1]}}, "samples": samples}
    plan = function_plan("x", {"x": 0.1}, sweep, max=bound)
    passed = sum(row["device_x"] <= bound for row in run(plan).runs[1:])
    test = stats.binomtest(passed, samples, alternative="greater")
    lower, share = test.proportion_ci(confidence, "exact").low, passed / samples
    # A millionth to either side of SciPy's bound pins ours between them.
    wanted = {lower - 1e-6: "PASS", lower + 1e-6: "INCONCLUSIVE"}
    if share < 1:
        wanted |= {share: "INCONCLUSIVE", share + 1e-6: "FAIL"}
    plan["requirements"] = [
        plan["requirements"][0] | {"id": f"R{number}", "min_yield": target, "confidence": confidence}
        for number, target in enumerate(wanted)
    ]
    assert [requirement["verdict"] for requirement in run(plan).manifest["requirements"]] == list(wanted.values())


@pytest.mark.parametrize(
    ("expression", "more"),
    [
        ("x == 0.1", {}),
        ("x == 1", {"corners": True}),
        ("x > 0.7 and design == 20", {"grid": {"device.design": {"from": 0, "to": 20, "steps": 21}}}),
    ],
    ids=["nominal", "corner", "one_design_of_many"],
)
def test_a_yield_does_not_excuse(run, expression, more):
    sweep = {"tolerances": {"device.x": {"uniform": [0, 1]}}, "samples": 200} | more
    campaign = run(function_plan(expression, {"x": 0.1, "design": 0}, sweep, max=0.5, min_yield=0.9))
    assert (campaign.exit, campaign.manifest["verdict"]) == (1, "FAIL")


def test_sensitivity_of_the_ishigami_function(run):
    tolerances = {f"device.{name}": {"uniform": [-math.pi, math.pi]} for name in ["x1", "x2", "x3"]}
    ishigami, start = "sin(x1) + 7 * sin(x2)^2 + 0.1 * x3^4 * sin(x1)", {"x1": 0, "x2": 0, "x3": 0}
    campaign = run(function_plan(ishigami, start, {"tolerances": tolerances, "samples": 10000}, max=99))
    # The first-order variances in closed form; the rest is the interaction of x1 and x3.
    first, second, joint = (1 + 0.1 * math.pi**4 / 5) ** 2 / 2, 49 / 8, 0.01 * math.pi**8 * (1 / 18 - 1 / 50)
    ranked = campaign.manifest["requirements"][0]["sensitivity"]
    assert [entry["path"] for entry in ranked] == ["device.x2", "device.x1", "device.x3"]
    # An index from n samples has a standard error of about 1 / sqrt(n).
    wanted = np.array([second, first, 0]) / (first + second + joint)
    assert [entry["share"] for entry in ranked] == pytest.approx(wanted, abs=0.03)


def test_search_finds_a_resonance_between_passing_corners(run):
    # x'' + c x' + k x = sin(10 t) swings by 1 / hypot(k - 100, 10 c): at most 0.25 here, and 0.04 at the corners.
    plant = {"type": "state_space", "params": {"A": [[0, 1], [-160, -0.5]], "B": [[0], [1]], "C": [[1, 0]]}}
    tolerances = {"plant.A.1.0": {"uniform": [-250, -60]}, "plant.A.1.1": {"uniform": [-0.6, -0.4]}}
    plan = {
        "plant": plant,
        "device": {"type": "pid", "params": {"kp": 0, "ki": 0, "kd": 0}},
        "scenarios": [scenario(30, 0.02, setpoint=0, disturbance="sin(10 * t)")],
        "requirements": [{"id": "R", "metric": "max", "from": 25, "max": 0.2}],
    }
    assert run(plan | {"sweep": {"tolerances": tolerances, "corners": True}}).exit == 0
    campaign = run(plan | {"sweep": {"tolerances": tolerances, "corners": True, "search": True}})
    assert campaign.exit == 1
    worst = min(campaign.checks.values(), key=lambda check: check["margin"])
    row = campaign.runs[worst["run"]]
    # Holding the drive for a tick, and what is left of the transient, each take under 1 %.
    assert (row["kind"], worst["measured"]) == ("search", pytest.approx(0.25, rel=0.02))
    assert row["plant_A_1_0"] == pytest.approx(-100, abs=1)
    replayed = xiloop("replay", campaign.folder, "--run", worst["run"]).stdout.splitlines()
    trace = np.genfromtxt(replayed, delimiter=",", names=True)
    assert trace["measurement"][trace["t"] >= 25].max() == worst["measured"]


def test_what_search_finds_is_not_excused_by_a_yield(run):
    sweep = {"tolerances": {"device.x": {"uniform": [0, 1]}}, "samples": 100}
    plan = function_plan("-abs(x - 0.777)", {"x": 0.1}, sweep, max=-1e-3, min_yield=0.9)
    alone, searched = run(plan), run(plan | {"sweep": sweep | {"search": True}})
    assert (alone.exit, searched.exit) == (0, 1)
    assert searched.manifest["requirements"][0]["yield"] == alone.manifest["requirements"][0]["yield"]


TO_TUNE = {
    "plant": "actuator",
    "device": {"type": "pid", "params": {"kp": 12, "ki": 1, "kd": 0}},
    "scenarios": [scenario(2, 0.001, setpoint=1)],
    "requirements": [
        {"id": "overshoot", "metric": "overshoot_pct", "max": 5},
        {"id": "settling", "metric": "settling_time_s", "max": 0.5},
    ],
    "sweep": {"tolerances": {"plant.J": {"pct": 25}, "plant.b": {"pct": 25}}, "corners": True},
    "tune": {"device.kp": [0, 20], "device.ki": [0, 10], "device.kd": [0, 1]},
}


def test_tuned_gains_hold_in_a_plain_loop_at_every_corner(run, tmp_path):
    assert run(TO_TUNE).exit == 1
    for name in ["tuned.yaml", "again.yaml"]:
        campaign = run(TO_TUNE, "--write", name, command="tune")
        assert campaign.exit == 0, campaign.output
    assert (tmp_path / "tuned.yaml").read_text() == (tmp_path / "again.yaml").read_text()
    assert xiloop("run", "tuned.yaml", cwd=tmp_path).returncode == 0
    params = yaml.safe_load((tmp_path / "tuned.yaml").read_text())["device"]["params"]
    gains = {name: float(params[name]) for name in ["kp", "ki", "kd"]}
    assert all(0 <= gain <= TO_TUNE["tune"][f"device.{name}"][1] for name, gain in gains.items())
    for inertia, friction in [(0.01, 0.1), (0.0075, 0.075), (0.0075, 0.125), (0.0125, 0.075), (0.0125, 0.125)]:
        y, _ = close_loop(Linear(actuator(inertia, friction), 0.001), Pid({"params": gains}), [1] * 2001, 0.001, 10)
        assert y.max() <= 1.05 and np.abs(y[500:] - 1).max() <= 0.02


def test_tune_finds_the_middle_of_a_known_range(run, tmp_path):
    # Over x +/- 10 %, the margins to 2 and to 4 as shares of each bound are (0.9 x - 2) / 2 and (4 - 1.1 x) / 4.
    plan = function_plan("x", {"x": 9}, {"tolerances": {"device.x": {"pct": 10}}, "corners": True}, min=2)
    plan["requirements"].append({"id": "S", "metric": "final", "signal": "y", "max": 4})
    assert run(plan | {"tune": {"device.x": [0, 10]}}, "--write", "tuned.yaml", command="tune").exit == 0
    tuned = yaml.safe_load((tmp_path / "tuned.yaml").read_text())["device"]["params"]["x"]
    assert tuned == pytest.approx(8 / 2.9, rel=0.01)


def test_requirements_in_conflict_are_named_and_nothing_is_written(run, tmp_path):
    # A command of 0.2 moves the shaft at 2 rad/s at most, so it cannot arrive in 0.3 s.
    requirements = [
        {"id": "gentle", "metric": "peak_command", "max": 0.2},
        {"id": "prompt", "metric": "settling_time_s", "max": 0.3},
    ]
    campaign = run(TO_TUNE | {"requirements": requirements}, "--write", "tuned.yaml", command="tune")
    assert campaign.exit == 1
    assert re.search(r"conflict.*gentle.*prompt|gentle.*prompt.*conflict", campaign.output), campaign.output
    assert not (tmp_path / "tuned.yaml").exists()
