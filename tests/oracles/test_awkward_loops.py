"""Margins of awkward loops: exact where the loop is known, and never wrong where they are measured.

`XILOOP_FUZZ` multiplies the number of loops. `awkward_loops.py` writes the plan of one that is listed as wrong.
"""

import math
import os
from dataclasses import dataclass

import pytest
from awkward_loops import METRICS, draw
from test_margins import single_loop

GAIN, PHASE, DELAY, BANDWIDTH = METRICS
# A gain margin beyond this is a response lost in rounding. A measurement may stop here, and still count as decided.
AMPLE_DB = 40


@dataclass(frozen=True)
class Promise:
    db: float
    degrees: float
    # Whether every loop gets its true verdict. Otherwise a check may be INCONCLUSIVE, or understate.
    known: bool
    # The least share of the stable loops whose margins are given, to within the tolerance.
    decided: float


EXACT = Promise(0.02, 0.02, known=True, decided=1)
# A loop with two periods has no one response at its fast signals, so a margin taken from one is only near the edge.
NEAR = Promise(1.5, math.inf, known=True, decided=1)
MEASURED = Promise(0.5, 2, known=False, decided=0.8)
FIXED_POINT = Promise(1, 3, known=False, decided=0.8)
TWELVE_BITS = Promise(1, 3, known=False, decided=1)
FORMS = {"pid": EXACT, "equations": EXACT, "c": MEASURED}

# How many loops each family gives.
LINEAR = {
    "dead_time": 8,
    "integrating": 6,
    "doubly_integrating": 6,
    "conditionally_stable": 7,
    "unstable_plant_held": 8,
    "unstable_plant_not_held": 6,
    "wrong_way_first": 7,
    "resonant": 10,
    "slow_dipole": 7,
    "short_scenario": 6,
    "long_scenario": 3,
    "low_gain": 6,
}
SLOWLY_UNSTABLE = dict.fromkeys(["slow_zero", "slow_pole", "wrong_sign_at_rest", "slow_swing", "just_past_the_edge"], 6)
NONLINEAR = {"tank": 3, "pendulum": 4, "balanced_pendulum": 2, "boost_converter": 3}


def seeded(families):
    times = int(os.environ.get("XILOOP_FUZZ", 1))
    return [(name, seed) for name, count in families.items() for seed in range(count * times)]


def bounds(loop, metric, promise):
    """The least and the greatest value that agree with the expected one."""
    wanted = loop.expected[metric]
    if metric == BANDWIDTH:
        # A closed loop that hovers near -3 dB moves its bandwidth far for a small error in gain.
        low, high = (loop.opened.bandwidth_hz(3 + sign * promise.db) or math.inf for sign in (-1, 1))
        return low * 10 ** (-promise.db / 20), high * 10 ** (promise.db / 20)
    if metric == DELAY:
        # A delay is a phase over a frequency, and has the errors of both.
        share = promise.degrees / loop.expected[PHASE] + 10 ** (promise.db / 20) - 1
        return wanted / (1 + share), wanted * (1 + share)
    if metric == PHASE:
        return wanted - promise.degrees, wanted + promise.degrees
    return (wanted if promise.known else min(wanted, AMPLE_DB)) - promise.db, wanted + promise.db


def fault(loop, check, promise):
    """What is wrong with a check, if anything."""
    metric, got, verdict = check["requirement"], check["measured"], check["verdict"]
    if verdict not in ("PASS", "FAIL", "INCONCLUSIVE"):
        return "no verdict"
    if metric == BANDWIDTH and got is not None:
        nyquist = 0.5 / (loop.dt if loop.fast_signal else loop.opened.period)
        if not 0 <= got <= nyquist * (1 + 1e-9):
            return "impossible bandwidth"
    if loop.growth > 0:
        if verdict == "PASS":
            return "unstable, yet passed"
        missed = promise.known and metric != BANDWIDTH and verdict != "FAIL"
        return "unstable, yet not failed" if missed else None
    if metric not in loop.expected:
        return "stable, yet failed" if metric != BANDWIDTH and verdict == "FAIL" else None
    low, high = bounds(loop, metric, promise)
    if metric == BANDWIDTH and got is None and high == math.inf:
        return "passed with no bandwidth" if verdict == "PASS" else None
    if verdict == "INCONCLUSIVE":
        return "known, yet undecided" if promise.known else None
    if got is None or (verdict == "FAIL" and low > 0):
        return "stable, yet failed"
    if got > high:
        return "overstated"
    return "understated" if promise.known and got < low else None


def is_decided(loop, check, promise):
    if check["verdict"] != "PASS":
        return False
    low, high = bounds(loop, check["requirement"], promise)
    return low <= check["measured"] <= high


def line(name, seed, problems):
    """One loop, with each of its checks that has a problem."""
    loop = draw(name, seed)

    def number(value):
        return "none" if value is None else f"{value:.5g}"

    def part(problem, check):
        metric = check["requirement"]
        wanted = f"growth of {loop.growth:.2g} a run" if loop.growth > 0 else number(loop.expected.get(metric))
        return f"{metric} {problem}: expected {wanted}, got {number(check['measured'])}, {check['verdict']}"

    notes = dict.fromkeys(check["note"] for _, check in problems if check["note"])
    return f"{name} {seed}: " + "; ".join([*(part(*problem) for problem in problems), *notes])


def checks_of(run, loop, form):
    campaign = run(loop.plan(form))
    return [campaign.checks[0, metric] for metric in METRICS]


def assert_promise(run, families, form, promise):
    wrong, undecided, stable = [], [], 0
    for name, seed in seeded(families):
        loop = draw(name, seed)
        checks = checks_of(run, loop, form)
        if faults := [(problem, check) for check in checks if (problem := fault(loop, check, promise))]:
            wrong.append(line(name, seed, faults))
        if loop.growth < 0:
            stable += 1
            margins = [check for check in checks[:2] if check["requirement"] in loop.expected]
            if missing := [("undecided", check) for check in margins if not is_decided(loop, check, promise)]:
                undecided.append(line(name, seed, missing))
    decided = stable - len(undecided)
    summary = f"{form}: {len(wrong)} wrong; {decided} of {stable} stable loops decided, {promise.decided:.0%} wanted"
    # A known loop that is undecided is already among the wrong.
    listed = wrong if promise.known else [*wrong, "Undecided:", *undecided]
    report = "\n".join([summary, *listed])
    print(report)
    if wrong or decided < promise.decided * stable:
        pytest.fail(report, pytrace=False)


@pytest.mark.parametrize("name", ["integrating", "conditionally_stable", "unstable_plant_held", "low_gain"])
def test_the_oracle_agrees_with_python_control(name):
    loop = draw(name, 0)
    gains = {key: getattr(loop.law, key) for key in ("kp", "ki", "kd", "filter")}
    wanted = single_loop(dt=loop.dt, **loop.plant["params"], **gains)
    assert list(loop.expected.values()) == pytest.approx(wanted, rel=1e-4)


@pytest.mark.parametrize("form", FORMS)
def test_linear_plants(run, form):
    assert_promise(run, LINEAR, form, FORMS[form])


@pytest.mark.parametrize("form", FORMS)
def test_slowly_unstable_loops(run, form):
    assert_promise(run, SLOWLY_UNSTABLE, form, FORMS[form])


@pytest.mark.parametrize("form", ["equations", "c"])
def test_nonlinear_plants_where_they_rest(run, form):
    assert_promise(run, NONLINEAR, form, FORMS[form])


@pytest.mark.parametrize("form", FORMS)
def test_two_periods_opened_at_the_slow_output(run, form):
    assert_promise(run, {"slow_device": 6, "cascade": 6, "unstable_with_two_periods": 4}, form, FORMS[form])


@pytest.mark.parametrize("form", ["pid", "equations"])
def test_two_periods_opened_at_a_fast_signal(run, form):
    families = {"slow_device_at_its_sensor": 3, "cascade_at_a_fast_signal": 7, "unstable_at_a_fast_signal": 4}
    assert_promise(run, families, form, NEAR)


def test_fixed_point_with_twelve_bits_is_decided(run):
    assert_promise(run, {"twelve_bits": 10}, "c", TWELVE_BITS)


def test_fixed_point_with_fewer_bits(run):
    assert_promise(run, {"fewer_bits": 15, "unstable_in_fixed_point": 4}, "c", FIXED_POINT)


def test_a_noisy_sensor(run):
    assert_promise(run, {"noisy": 10}, "c", MEASURED)


@pytest.mark.parametrize("form", FORMS)
def test_a_loop_that_ends_on_a_limit_is_inconclusive(run, form):
    wrong = []
    for name, seed in seeded({"on_a_limit": 6}):
        checks = checks_of(run, draw(name, seed), form)
        if decided := [("is of an open loop", check) for check in checks if check["verdict"] != "INCONCLUSIVE"]:
            wrong.append(line(name, seed, decided))
    if wrong:
        pytest.fail("\n".join(wrong), pytrace=False)
