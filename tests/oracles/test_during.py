"""Every form of requirement under `during`, against brute force over each window."""

import math
from collections import Counter

import numpy as np
import pytest
import test_timing
from harness import scenario
from test_metrics import OTHER_METRICS, STEP_METRICS, measure
from test_timing import DT, judge_trigger, random_condition, random_rule, rows_of, seconds, worst

RUNS, ROWS = 70, 150
TIMES = np.array([seconds(row) for row in range(ROWS)])
WINDOWS = [{}, {"from": seconds(2)}, {"to": seconds(9)}, {"from": seconds(1.5), "to": seconds(20.5)}]
with_and_without_a_sequence = pytest.mark.parametrize("sequence", [False, True], ids=["whole", "sequence"])


def stretches(rng, values, mean_rows):
    return np.repeat(values, rng.geometric(1 / mean_rows, len(values)))[:ROWS].astype(float)


def truths(rng, odds, mean_rows):
    return stretches(rng, rng.random(ROWS) < odds, rng.choice(mean_rows))


def gate(rng):
    return truths(rng, 0.5, [1.2, 5, 25, 90])


def playback(cases):
    """A device that writes the signals of the case that the plan's parameter names."""
    rows, each_tick = list(range(len(cases) * ROWS)), {}
    for name in cases[0]:
        values = np.concatenate([case[name] for case in cases]).tolist()
        each_tick[name] = f"table(round(t / dt) + case * {ROWS}, {rows}, {values})"
    return {"type": "equations", "reads": [], "writes": list(each_tick), "each_tick": each_tick}


def checks(run, rng, cases, rules, sequence, **more):
    """Yields each check with its rule's number, its run's number, and the rows of that run."""
    lengths = rng.choice([12, 40, 63, 64, 65, 66, 99, 128, 129, ROWS], RUNS).tolist() if sequence else [ROWS] * RUNS
    steps = [{"name": "going", "for": f"table(case, {list(range(RUNS))}, {lengths}) * {float(DT)}"}]
    only = {"name": "only", "dt": float(DT)} | ({"sequence": steps} if sequence else {"duration": TIMES[-1]})
    plan = {"params": {"case": 0}, "plant": "none", "device": playback(cases), "scenarios": [only]}
    plan |= {"requirements": [rule | {"id": f"R{n}"} for n, rule in enumerate(rules)], "telemetry": "none"}
    campaign = run(plan | {"sweep": {"grid": {"params.case": list(range(RUNS))}}} | more)
    assert len(campaign.checks) == RUNS * len(rules)
    assert {check["verdict"] for check in campaign.checks.values()} == {"PASS", "FAIL", "INCONCLUSIVE"}
    for (number, name), check in campaign.checks.items():
        trace = {key: column[: lengths[number]] for key, column in (cases[number] | {"t": TIMES}).items()}
        yield check, int(name[1:]), number, trace


def windows(rule, holds, fewest_rows=2):
    """The first and last row of each. A stretch that lasts to the run's end ends there."""
    edges = np.flatnonzero(np.diff(np.concatenate([[0], holds != 0, [0]]))).tolist()
    for start, stop in zip(edges[::2], edges[1::2], strict=True):
        first = start + math.ceil(rows_of(rule.get("from", 0)))
        last = min(start + math.floor(rows_of(rule.get("to", 999))), stop - 1)
        if last - first + 1 >= fewest_rows:
            yield first, last


def assert_worst(check, judged, what):
    """`judged` has the verdict, margin and value of each window. Of equally bad ones, any may be the check."""
    verdict = worst([window[0] for window in judged] or ["INCONCLUSIVE"])
    assert check["verdict"] == verdict, (what, check, judged)
    if verdict != "INCONCLUSIVE":
        least = min(margin for own, margin, _ in judged if own == verdict)
        # The same rows go into both sides, so only the order of summing differs.
        close = {"rel": 1e-9, "abs": 1e-10}
        values = [value for own, margin, value in judged if own == verdict and margin <= least + 1e-10]
        assert check["margin"] == pytest.approx(least, **close), (what, check, judged)
        assert any(check["measured"] == pytest.approx(value, **close) for value in values), (what, check, judged)


def bounded(value, steady, low, high):
    if value is None:
        return "INCONCLUSIVE", None, None
    margin = min(high - value, value - low)
    return "FAIL" if margin < 0 else "PASS" if steady else "INCONCLUSIVE", margin, value


def broken_in_a_row(rule, row, low, high):
    """One row can break a bound on an extreme, and shows nothing else."""
    y, u = row["measurement"], row["command"]
    value = {"max": y, "min": y, "peak_command": abs(u), "peak_error": abs(row["setpoint"] - y)}.get(rule["metric"])
    is_broken = value is not None and (value < low if rule["metric"] == "min" else value > high)
    return [bounded(value, True, low, high)] if is_broken else []


def staircase(rng):
    """Steps between three levels, and a response that may ring, crawl or start the wrong way."""
    r = stretches(rng, rng.choice([-1, 0.5, 2], ROWS), rng.choice([6, 20, 45]))
    pull, drag, wrong_way = rng.uniform(0.05, 0.7), rng.uniform(0.3, 1), rng.choice([0, 0.8])
    y, position, speed = [], rng.normal(), 0
    for level in r:
        y.append(position - wrong_way * speed + rng.normal() * 1e-3)
        speed += pull * (level - position) - drag * speed
        position += speed
    return {"setpoint": r, "measurement": np.round(y, 7), "command": rng.normal(size=ROWS).round(3), "g": gate(rng)}


def against_final(rule, trace, first, last):
    """The step to the window's last value, which must have stood within 2 % through the last tenth."""
    own = {name: column[first : last + 1] for name, column in trace.items()}
    own["setpoint"] = np.full(last + 1 - first, own["measurement"][-1])
    value, steady = measure({"metric": rule["metric"]}, own)
    return value, steady and measure({"metric": "settling_time_s"}, own)[1]


@with_and_without_a_sequence
@pytest.mark.parametrize("window", WINDOWS, ids=str)
def test_metrics(run, window, sequence):
    rng = np.random.default_rng([1, WINDOWS.index(window), sequence])
    cases = [staircase(rng) for _ in range(RUNS)]
    shapes = [{"metric": name} for name in STEP_METRICS + OTHER_METRICS]
    shapes += [{"metric": name, "reference": "final"} for name in STEP_METRICS]
    shapes += [{"metric": "settling_time_s", "band_pct": 11}, {"metric": "settling_time_s", "band": 0.07}]
    shapes += [{"metric": "iae", "signal": "command", "reference": "measurement"}]
    rules = []
    for during in ["setpoint == 2", "g"]:
        for shape in shapes:
            scale = 30 if shape["metric"].endswith("pct") else 1
            low = {"min": "case / 50 - 1.2345"} if shape["metric"] in ["final", "min", "mean"] else {}
            rules.append(shape | window | low | {"during": during, "max": f"{scale} * (0.1234 + case / 25)"})
    for check, index, number, trace in checks(run, rng, cases, rules, sequence):
        rule, judged = rules[index], []
        high = (30 if rule["metric"].endswith("pct") else 1) * (0.1234 + number / 25)
        low = number / 50 - 1.2345 if "min" in rule else -math.inf
        for first, last in windows(rule, trace["g"] if rule["during"] == "g" else trace["setpoint"] == 2, 1):
            if first == last:
                judged += broken_in_a_row(rule, {name: column[first] for name, column in trace.items()}, low, high)
                continue
            if rule.get("reference") == "final":
                value, steady = against_final(rule, trace, first, last)
            else:
                value, steady = measure(rule | {"from": TIMES[first], "to": TIMES[last], "max": high}, trace)
            judged.append(bounded(value, steady, low, high))
        assert_worst(check, judged, rule)


@with_and_without_a_sequence
def test_the_plans_own_metrics(run, sequence):
    rng = np.random.default_rng([2, sequence])
    cases = [{"x": rng.normal(size=ROWS).round(4), "g": gate(rng)} for _ in range(RUNS)]
    metrics = {"energy": "sum(x * x) / 10", "spread": "max(x) - avg(x)", "length": "count(x) / 10"}
    meanings = {"energy": lambda x: x @ x / 10, "spread": lambda x: x.max() - x.mean(), "length": lambda x: len(x) / 10}
    rules = [{"metric": name, "during": "g", "max": "0.5123 + case / 30"} | w for name in metrics for w in WINDOWS]
    for check, index, number, trace in checks(run, rng, cases, rules, sequence, metrics=metrics):
        rule = rules[index]
        values = [meanings[rule["metric"]](trace["x"][first : last + 1]) for first, last in windows(rule, trace["g"])]
        assert_worst(check, [bounded(value, True, -math.inf, 0.5123 + number / 30) for value in values], rule)


def levels(rng):
    return stretches(rng, rng.integers(-3, 4, ROWS), rng.choice([2, 12, 50]))


@with_and_without_a_sequence
@pytest.mark.parametrize("form", ["always", "never", "eventually"])
def test_conditions(run, form, sequence):
    rng = np.random.default_rng([3, len(form), sequence])
    cases = [{"x": levels(rng), "y": levels(rng), "g": gate(rng)} for _ in range(RUNS)]
    conditions = [random_condition(rng, rng.integers(3)) for _ in range(20)]
    rules = [{form: text, "during": "g"} | WINDOWS[n % 4] for n, (text, _) in enumerate(conditions)]
    for check, index, _, trace in checks(run, rng, cases, rules, sequence):
        truth, distance = conditions[index][1](trace)
        if form == "never":
            truth, distance = ~truth, -distance
        judged, moments = [], []
        for first, last in windows(rules[index], trace["g"], 1):
            rows = slice(first, last + 1)
            decisive = np.flatnonzero(truth[rows] == (form == "eventually"))
            holds = truth[rows].any() if form == "eventually" else truth[rows].all()
            if first == last and (holds or form == "eventually"):
                continue
            margin = distance[rows].max() if form == "eventually" else distance[rows].min()
            judged.append(("PASS" if holds else "FAIL", margin, margin))
            # An `eventually` is broken when its window closes.
            otherwise = TIMES[last] if form == "eventually" else None
            moments.append(TIMES[first + decisive[0]] if len(decisive) else otherwise)
        assert_worst(check, judged, rules[index])
        # The worst window is the check, so `t` is that window's.
        ours = (check["verdict"], check["margin"])
        allowed = [t for t, window in zip(moments, judged, strict=True) if window[:2] == ours]
        assert check["t"] in (allowed or [None]), (rules[index], check, judged, moments)


def test_a_run_fails_whatever_its_neighbours_do(run):
    """Run 33 breaks the rule in the row where the window of run 34, which had broken it already, closes."""
    rule = {"id": "R", "never": "n == 32 or n == 34 or n == 33 and t >= 2"}
    rule["during"] = "n == 0 or n == 33 or n == 34 and t < 2"
    plan = {"params": {"n": 0}, "plant": "first_order", "scenarios": [scenario(20, 1, setpoint=1)]}
    check = run(plan | {"requirements": [rule], "sweep": {"grid": {"params.n": list(range(35))}}}).checks[33, "R"]
    assert (check["verdict"], check["t"]) == ("FAIL", 2)


def exchanges(rng):
    """A trigger, a response that often follows it, and a release."""
    a = truths(rng, 0.3, [3, 8, 25])
    follows = np.convolve(np.pad(a, (rng.integers(6), 0)), np.ones(rng.choice([1, 12, 199])))[:ROWS] > 0
    b = follows ^ (truths(rng, rng.choice([0, 0.05]), [1, 4]) > 0)
    return {"a": a, "b": b.astype(float), "c": truths(rng, 0.15, [1, 4, 15]), "g": gate(rng)}


@with_and_without_a_sequence
@pytest.mark.parametrize("holding", ["deadline", "time", "end", "until"])
def test_when(run, monkeypatch, holding, sequence):
    rng = np.random.default_rng([4, len(holding), sequence])
    cases = [exchanges(rng) for _ in range(RUNS)]
    rules = [{k: v for k, v in random_rule(rng, holding).items() if k not in ["from", "to"]} for _ in range(16)]
    rules = [rule | {"during": "g"} | WINDOWS[n % 4] for n, rule in enumerate(rules)]
    seen, wrong = Counter(), []
    for check, index, _, trace in checks(run, rng, cases, rules, sequence):
        rule, case = rules[index], {name: trace[name] > 0 for name in "abcg"}
        a, wait = case["a"], math.ceil(rows_of(rule.get("for", 0)))
        monkeypatch.setattr(test_timing, "LAST", len(a) - 1)
        starts = np.flatnonzero(np.diff(a, prepend=False) & a).tolist()
        triggers = [row + wait for row in starts if row + wait < len(a) and a[row : row + wait + 1].all()]
        judged = [
            judge_trigger(rule | {"from": seconds(first), "to": seconds(last)}, k, case)
            for first, last in windows(rule, case["g"], 1)
            for k in triggers
            if first <= k <= last
        ]
        verdict = worst([verdict for verdict, _ in judged] or ["INCONCLUSIVE"])
        measured = check["measured"]
        if judged and all(len(reactions) == 1 for _, reactions in judged):
            measured = pytest.approx(max(max(reactions) for _, reactions in judged) * float(DT), abs=1e-12)
        seen[verdict] += 1
        if check["verdict"] not in verdict or check["measured"] != measured:
            wrong.append(f"{rule} on {test_timing.show(case)}: {check}, not {verdict} from {judged}")
    assert not wrong, "\n".join([f"{len(wrong)} of {seen.total()} differ", *wrong[:3]])


@with_and_without_a_sequence
def test_matches(run, sequence):
    rng = np.random.default_rng([5, sequence])
    others = [{"x": levels(rng), "g": gate(rng)} for _ in range(RUNS)]
    shifted = [other["x"][np.clip(np.arange(ROWS) + rng.integers(-2, 3), 0, ROWS - 1)] for other in others]
    # The other device's `g` differs, since the windows are those of the run that is judged.
    cases = [{"x": x + truths(rng, 0.02, [1]) * rng.choice([0.25, -0.5]), "g": gate(rng)} for x in shifted]
    common = {"matches": {"device": playback(others)}, "signal": "x", "during": "g"}
    rules = [common | window | {"abs": 0.25, "time": seconds(n % 3)} for n, window in enumerate(WINDOWS)]
    for check, index, number, trace in checks(run, rng, cases, rules, sequence):
        own, other, reach = trace["x"], others[number]["x"][: len(trace["x"])], index % 3
        judged = []
        for first, last in windows(rules[index], trace["g"], 1):
            largest = 0
            for row in range(first, last + 1):
                near = slice(max(row - reach, 0), row + reach + 1)
                for one, another in [(own, other), (other, own)]:
                    largest = max(largest, another[near].min() - one[row], one[row] - another[near].max())
            if first < last or largest > 0.25:
                judged.append(bounded(largest, True, -math.inf, 0.25))
        assert_worst(check, judged, WINDOWS[index])
