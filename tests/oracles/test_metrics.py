"""Every time-domain metric and its verdict against NumPy, on the trace that the run recorded."""

import math

import numpy as np
import pytest
from harness import scenario

STEP_METRICS = ["rise_time_s", "overshoot_pct", "undershoot_pct", "settling_time_s"]
OTHER_METRICS = ["final", "steady_state_error", "peak_command", "rms_command", "peak_error", "iae", "ise", "itae"]
OTHER_METRICS += ["min", "max", "mean", "rms", "ripple"]


def first_reaches(t, z, level):
    rows = np.flatnonzero(z >= level)
    return np.interp(level, z[rows[0] - 1 : rows[0] + 1], t[rows[0] - 1 : rows[0] + 1]) if len(rows) else math.inf


def last_enters(t, error, band):
    outside = np.flatnonzero(np.abs(error) > band)
    if len(outside) == 0:
        return 0
    row = outside[-1]
    if row == len(t) - 1:
        return math.inf
    edge = math.copysign(band, error[row])
    return t[row] + (t[row + 1] - t[row]) * (error[row] - edge) / (error[row] - error[row + 1])


def measure(requirement, trace):
    """The metric, or None where there is not one step; and for an end value, its size through the last tenth."""
    rows = np.flatnonzero((trace["t"] >= requirement.get("from", 0)) & (trace["t"] <= requirement.get("to", math.inf)))
    t, u = trace["t"][rows] - trace["t"][rows[0]], trace["command"][rows]
    y, reference = (
        trace[requirement.get("signal", "measurement")][rows],
        trace[requirement.get("reference", "setpoint")],
    )
    r, name = reference[rows], requirement["metric"]
    e, tail = r - y, t >= min(0.9 * t[-1] - 1e-9, t[-2])  # one row alone would show no change
    if "band" in requirement:
        return last_enters(t, e, requirement["band"]), np.abs(e[tail]).max() <= requirement["band"]
    if name in STEP_METRICS:
        if (rows[0] > 0 and reference[rows[0] - 1] == r[0]) or np.ptp(r[:-1]) > 0 or r[0] == y[0]:
            return None, False
        z, band = (y - y[0]) / (r[0] - y[0]), requirement.get("band_pct", 2) / 100
        if name == "settling_time_s":
            return last_enters(t, z - 1, band), np.abs(z[tail] - 1).max() <= band
        if name == "rise_time_s":
            return first_reaches(t, z, 0.9) - first_reaches(t, z, 0.1) if z.max() >= 0.9 else math.inf, True
        return 100 * max(0, z.max() - 1 if name == "overshoot_pct" else -z.min()), True
    if name == "steady_state_error":
        return abs(e[-1]), np.abs(e[tail]).max() <= requirement["max"]
    return {
        "final": y[-1],
        "peak_command": np.abs(u).max(),
        "rms_command": math.sqrt(np.mean(u**2)),
        "peak_error": np.abs(e).max(),
        "iae": np.trapezoid(np.abs(e), t),
        "ise": np.trapezoid(e**2, t),
        "itae": np.trapezoid(t * np.abs(e), t),
        "min": y.min(),
        "max": y.max(),
        "mean": y.mean(),
        "rms": math.sqrt(np.mean(y**2)),
        "ripple": np.ptp(y if {"from", "to"} & requirement.keys() else y[tail]),
    }[name], True


def compare(campaign, requirements):
    """Checks every check, and returns the verdicts met."""
    verdicts = set()
    for row in campaign.runs:
        trace = campaign.trace(row["run"])
        for requirement in requirements:
            check, (wanted, steady) = campaign.checks[row["run"], requirement["id"]], measure(requirement, trace)
            verdicts.add(check["verdict"])
            if wanted is None:
                assert (check["verdict"], check["measured"]) == ("INCONCLUSIVE", None), (requirement, row)
                continue
            # The same rows go into both sides, so only the order of summing differs.
            assert check["measured"] == pytest.approx(wanted, rel=1e-9, abs=1e-10), (requirement, row)
            margin = min(requirement["max"] - wanted, wanted - requirement.get("min", -math.inf))
            verdict = "FAIL" if margin < 0 else "PASS" if steady else "INCONCLUSIVE"
            assert check["verdict"] == verdict, (requirement, row, check)
            if verdict != "INCONCLUSIVE":
                assert check["margin"] == pytest.approx(margin, rel=1e-9, abs=1e-10), (requirement, row)
    return verdicts


def requirements_over(window):
    bounds = {"overshoot_pct": 20, "settling_time_s": 2.9, "steady_state_error": 0.03, "undershoot_pct": 3}
    requirements = [{"metric": name, "max": bounds.get(name, 0.777)} for name in STEP_METRICS + OTHER_METRICS]
    requirements += [
        {"metric": "settling_time_s", "band_pct": 11, "max": 2.9},
        {"metric": "settling_time_s", "band": 0.07, "max": 2.9},
        {"metric": "mean", "signal": "command", "min": -0.11, "max": 0.33},
        {"metric": "iae", "signal": "command", "reference": "measurement", "max": 1.1},
    ]
    return [requirement | window | {"id": f"R{number}"} for number, requirement in enumerate(requirements)]


# A zero in the right half-plane gives undershoot, and the gains run from sluggish to ringing.
WRONG_WAY_FIRST = {"type": "transfer_function", "params": {"num": [-0.05, 1], "den": [0.02, 0.25, 1]}}
GAINS = {"device.kp": {"from": 0.05, "to": 4.5, "steps": 6}, "device.ki": [0, 2, 5], "device.kd": [0, 0.05]}


@pytest.mark.parametrize(
    "window",
    [{}, {"to": 3}, {"to": 2.987}, {"from": 3, "to": 5.99}, {"from": 6}, {"from": 1.13, "to": 1.14}, {"from": 0.37}],
    ids=str,
)
def test_metrics_in_windows(run, window):
    scenarios = [
        scenario(9, 0.01, "down", setpoint=-2),
        scenario(9, 0.01, "stairs", setpoint={"steps": [[0, 20], [3, 21], [6, -1]]}),
        scenario(9, 0.01, "moving", setpoint="sin(t)"),
    ]
    requirements, device = requirements_over(window), {"type": "pid", "params": {"out_max": 40}}
    plan = {"plant": WRONG_WAY_FIRST, "device": device, "scenarios": scenarios, "sweep": {"grid": GAINS}}
    assert compare(run(plan | {"requirements": requirements}), requirements) == {"PASS", "FAIL", "INCONCLUSIVE"}


@pytest.mark.parametrize("setpoint", [1, -0.3, 25])
@pytest.mark.parametrize("rows", [7, 250, 1013])
def test_checks_do_not_depend_on_keeping_the_trace(run, setpoint, rows):
    """A plain sweep that keeps no trace is the fastest path, so it is held to the traces of the slower one."""
    names = ["rise_time_s", "overshoot_pct", "settling_time_s", "steady_state_error", "final", "peak_command"]
    requirements = [requirement for requirement in requirements_over({})[:17] if requirement["metric"] in names]
    grid = {"device.kp": {"from": 0.1, "to": 12, "steps": 13}, "device.kd": {"from": 0, "to": 0.3, "steps": 11}}
    step = scenario(rows * 3 / 1000, 0.003, setpoint=setpoint)
    plan = {"plant": "actuator", "scenarios": [step], "requirements": requirements, "sweep": {"grid": grid}}
    kept, fast = run(plan, "--telemetry", "all"), run(plan, "--telemetry", "none")
    assert "FAIL" in compare(kept, requirements)
    assert fast.checks == kept.checks
    for row in fast.runs:
        assert [row[r["metric"]] for r in requirements] == [
            kept.checks[row["run"], r["id"]]["measured"] for r in requirements
        ]


def test_a_window_that_outlasts_the_run_is_not_judged(run):
    requirements = requirements_over({"to": 3.01})
    campaign = run({"plant": "actuator", "scenarios": [scenario(3, 0.01, setpoint=1)], "requirements": requirements})
    assert {check["verdict"] for check in campaign.checks.values()} == {"INCONCLUSIVE"}


def test_the_plans_own_metric(run):
    campaign = run(
        {
            "plant": "actuator",
            "scenarios": [scenario(1, 0.01, setpoint=1)],
            "metrics": {"effort": "sum(command * command) * 1e-2"},
            "requirements": [{"id": "R", "metric": "effort", "max": 1}],
            "sweep": {"grid": {"device.kp": [1, 2, 8]}},
        }
    )
    wanted = [np.sum(campaign.trace(number)["command"] ** 2) / 100 for number in range(3)]
    assert [row["effort"] for row in campaign.runs] == pytest.approx(wanted, rel=1e-12)
    assert [row["verdict"] == "PASS" for row in campaign.runs] == [effort <= 1 for effort in wanted]
