"""`always`, `never`, `eventually`, `when` and `matches` against a brute-force reading of their definitions."""

import math
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from harness import held, scenario

# A tick with no exact double, so that rounding times to rows is tested too.
DT, LAST, LANES = Fraction(3, 100), 70, 72
# The run ends before a deadline or a hold does, though no sequel could pass. The definitions allow either verdict.
DOOMED = "FAIL or INCONCLUSIVE"


def seconds(rows):
    return float(Fraction(rows) * DT)


def rows_of(time):
    return Fraction(str(time)) / DT


def stretches(rng, values, mean_rows):
    return np.repeat(values, rng.geometric(1 / mean_rows, len(values)))[: LAST + 1]


def truths(rng):
    """A trigger, a response that often follows it, and a release."""
    a, noise, c = (stretches(rng, rng.random(LAST + 1) < odds, rng.choice([1, 4, 15])) for odds in [0.3, 0.1, 0.15])
    if rng.random() < 0.6:
        start = rng.integers(LAST + 1)
        a = (np.arange(LAST + 1) >= start) & (np.arange(LAST + 1) < start + rng.integers(1, 30))
    since = np.convolve(np.pad(a, (rng.integers(8), 0)), np.ones(rng.choice([1, 6, 99])))[: LAST + 1] > 0
    return {"a": a, "b": since ^ (noise if rng.random() < 0.5 else False), "c": c}


def playback(cases):
    """A device that writes, in each design, the signals of one case. So neighbouring lanes differ in everything."""
    rows, each_tick = list(range(len(cases) * (LAST + 1))), {"command": 0}
    for name in cases[0]:
        values = np.concatenate([case[name] for case in cases]).astype(float).tolist()
        each_tick[name] = f"table(round(t / dt) + case * {LAST + 1}, {rows}, {values})"
    return {"type": "equations", "params": {"case": 0}, "reads": [], "writes": list(each_tick), "each_tick": each_tick}


def judge(run, cases, requirements, source):
    plan = {"plant": "first_order", "requirements": [r | {"id": f"R{n}"} for n, r in enumerate(requirements)]}
    plan |= {"duration": seconds(LAST), "dt": float(DT), "telemetry": "none"}
    if source == "device":
        plan |= {"device": playback(cases), "scenarios": [{"name": "only"}]}
        return run(plan | {"sweep": {"grid": {"device.case": list(range(len(cases)))}}})
    read = [name for name in cases[0] if name != "c" or "until" in requirements[0]]
    inputs = [{name: held(case[name], float(DT)) for name in read} for case in cases]
    return run(plan | {"scenarios": [{"name": f"s{n}", "setpoint": 0, "inputs": i} for n, i in enumerate(inputs)]})


def random_window(rng):
    start, end = rng.choice([0, 3, 10.5, 24]), rng.choice([33, 47.5, LAST, LAST + 9])
    return [{}, {}, {"from": seconds(start)}, {"to": seconds(end)}, {"from": seconds(start), "to": seconds(end)}][
        rng.integers(5)
    ]


def window(requirement):
    return math.ceil(rows_of(requirement.get("from", 0))), math.floor(rows_of(requirement.get("to", seconds(LAST))))


def worst(verdicts):
    return min(verdicts, key=["FAIL", DOOMED, "INCONCLUSIVE", "PASS"].index)


def reaction(rule, k, b, c):
    """The rows from trigger k to its response, given B and C as lists that go on past the run."""
    end = max(window(rule)[1], k + math.floor(rows_of(rule["within"])))
    if "until" in rule:
        end = next((row - 1 for row in range(k + 1, len(c)) if c[row]), end)
    for j in range(k, len(b)):
        if "until" in rule or rule.get("hold") == "end":
            if j > end:
                break
            through = end
        elif "hold" in rule:
            through = j + math.ceil(rows_of(rule["hold"]))
        else:
            through = max(j, k + math.floor(rows_of(rule["within"])))
        if through < len(b) and all(b[j : through + 1]):
            return j - k
    return math.inf


def judge_trigger(rule, k, case):
    """The verdict on one trigger: the same in every way that the run could have gone on, or else INCONCLUSIVE."""
    soonest, latest = math.ceil(rows_of(rule.get("not_before", 0))), math.floor(rows_of(rule["within"]))
    futures = [[True] * 40, [False] * 40]
    if k + latest > LAST:
        futures += [[False] * gap + [True] * 40 for gap in range(1, k + latest - LAST + 1)]
    reactions = {reaction(rule, k, [*case["b"].tolist(), *b], [*case["c"].tolist(), *[False] * 60]) for b in futures}
    holds = {soonest <= rows <= latest for rows in reactions}
    if holds == {False}:
        cut_short = k + latest > LAST or (len(reactions) > 1 and min(reactions) < soonest)
        return (DOOMED, set()) if cut_short else ("FAIL", reactions)
    if holds != {True}:
        return "INCONCLUSIVE", reactions
    # The last tenth is at least two rows, since one alone shows nothing held.
    rest = window(rule)[1] - k
    to_the_end = rule.get("hold") == "end" or ("until" in rule and not case["c"][k + 1 :].any())
    late = to_the_end and latest <= rest and max(reactions) > max(rest - max(rest // 10, 1), 0)
    return "INCONCLUSIVE" if late else "PASS", reactions


def judge_when(rule, case):
    """The verdict, and the slowest reaction if the run shows it."""
    a, wait, (first, last) = case["a"], math.ceil(rows_of(rule.get("for", 0))), window(rule)
    starts = [row for row in range(LAST + 1 - wait) if a[row : row + wait + 1].all() and (row == 0 or not a[row - 1])]
    judged = [judge_trigger(rule, row + wait, case) for row in starts if first <= row + wait <= last]
    unseen = ["INCONCLUSIVE"] if last > LAST or not judged else []
    known = judged and all(len(reactions) == 1 for _, reactions in judged)
    return worst([verdict for verdict, _ in judged] + unseen), max(max(r) for _, r in judged) if known else None


def random_rule(rng, holding):
    rule = {"when": "a", "then": "b", "within": seconds(rng.choice([0, 1, 4, 7.5, 9, 21]))} | random_window(rng)
    if rng.random() < 0.4:
        rule["for"] = seconds(rng.choice([1, 2.5, 5]))
    if rng.random() < 0.3:
        rule["not_before"] = min(seconds(rng.choice([1, 1.5, 3])), rule["within"])
    holds = {"time": {"hold": seconds(rng.choice([0, 1, 3.5, 14]))}, "end": {"hold": "end"}, "until": {"until": "c"}}
    return rule | holds.get(holding, {})


def show(case):
    return {name: "".join(str(int(value)) for value in values) for name, values in case.items()}


@pytest.mark.parametrize("source", ["device", "scenario"])
@pytest.mark.parametrize("holding", ["deadline", "time", "end", "until"])
def test_when(run, holding, source):
    rng = np.random.default_rng([len(holding), len(source)])
    cases = [truths(rng) for _ in range(LANES if source == "device" else 12)]
    rules = [random_rule(rng, holding) for _ in range(40)]
    campaign, seen, wrong = judge(run, cases, rules, source), Counter(), []
    for (number, name), check in campaign.checks.items():
        rule, case = rules[int(name[1:])], cases[number]
        verdict, slowest = judge_when(rule, case)
        seen[verdict] += 1
        measured = check["measured"] if slowest is None else pytest.approx(slowest * float(DT), abs=1e-12)
        if check["verdict"] not in verdict or check["measured"] != measured:
            wrong.append(f"{rule} on {show(case)}: {check}, not {verdict} after {slowest} rows")
    assert not wrong, "\n".join([f"{len(wrong)} of {seen.total()} differ", *wrong[:5]])
    assert len(campaign.checks) == len(cases) * len(rules) and len(seen) >= 3


def random_condition(rng, depth):
    """Its text, and a function from signals to its truth and distance in each row."""
    if depth == 0:
        name, level = rng.choice(["x", "y"]), int(rng.integers(-3, 4))
        return [
            (f"{name} <= {level}", lambda s: (s[name] <= level, level - s[name])),
            (f"{name} < {level}", lambda s: (s[name] < level, level - s[name])),
            (f"{name} > {level}", lambda s: (s[name] > level, s[name] - level)),
            (f"{name} != {level}", lambda s: (s[name] != level, abs(s[name] - level))),
            ("x >= y", lambda s: (s["x"] >= s["y"], s["x"] - s["y"])),
            (f"{name} == {level}", lambda s: (s[name] == level, -abs(s[name] - level))),
            (f"-3 < {name} <= 2", lambda s: ((s[name] > -3) & (s[name] <= 2), np.minimum(s[name] + 3, 2 - s[name]))),
            (str(name), lambda s: (s[name] != 0, np.where(s[name] != 0, 1, -1))),
        ][rng.integers(8)]
    (left, f), (right, g) = random_condition(rng, depth - 1), random_condition(rng, rng.integers(depth))
    return [
        (f"({left}) and ({right})", lambda s: (f(s)[0] & g(s)[0], np.minimum(f(s)[1], g(s)[1]))),
        (f"({left}) or ({right})", lambda s: (f(s)[0] | g(s)[0], np.maximum(f(s)[1], g(s)[1]))),
        (f"not ({left})", lambda s: (~f(s)[0], -f(s)[1])),
    ][rng.integers(3)]


def levels(rng):
    return stretches(rng, rng.integers(-3, 4, LAST + 1), rng.choice([2, 12, 50]))


@pytest.mark.parametrize("source", ["device", "scenario"])
@pytest.mark.parametrize("form", ["always", "never", "eventually"])
def test_conditions(run, form, source):
    rng = np.random.default_rng([len(form), len(source)])
    cases = [{"x": levels(rng), "y": levels(rng)} for _ in range(LANES if source == "device" else 12)]
    conditions = [random_condition(rng, rng.integers(4)) for _ in range(30)]
    rules = [{form: text} | random_window(rng) for text, _ in conditions]
    campaign, seen = judge(run, cases, rules, source), set()
    for (number, name), check in campaign.checks.items():
        rule, condition = rules[int(name[1:])], conditions[int(name[1:])][1]
        first, last = window(rule)
        truth, distance = (column[first : last + 1] for column in condition(cases[number]))
        if form == "never":
            truth, distance = ~truth, -distance
        holds, measured = (truth.any(), distance.max()) if form == "eventually" else (truth.all(), distance.min())
        undecided = last > LAST and holds != (form == "eventually")
        seen.add(check["verdict"])
        assert check["verdict"] == ("INCONCLUSIVE" if undecided else "PASS" if holds else "FAIL"), (rule, check)
        if not undecided:
            assert check["measured"] == check["margin"] == measured, (rule, check)
        if form != "eventually":
            assert check["t"] == (None if holds else seconds(first + int(np.argmin(truth)))), (rule, check)
    assert len(campaign.checks) == len(cases) * len(rules) and len(seen) == 3


@pytest.mark.parametrize(
    ("rule", "verdict"),
    [
        ({"always": "sqrt(x) >= 0"}, "INCONCLUSIVE"),
        ({"never": "sqrt(x) > 9"}, "INCONCLUSIVE"),
        ({"always": "not (sqrt(x) > 9)"}, "INCONCLUSIVE"),
        ({"always": "min(sqrt(x), 1) < 9 and max(sqrt(x), 1) < 9"}, "INCONCLUSIVE"),
        ({"always": "clamp(sqrt(x), 0, 1) < 9"}, "INCONCLUSIVE"),
        ({"always": "sign(sqrt(x)) < 9"}, "INCONCLUSIVE"),
        ({"always": "table(sqrt(x), [0, 1], [0, 1]) < 9"}, "INCONCLUSIVE"),
        ({"always": "if(sqrt(x) > 1, 1, 2) < 9"}, "INCONCLUSIVE"),
        ({"always": "sqrt(x)"}, "INCONCLUSIVE"),
        ({"always": "x < 0 or sqrt(x) >= 0"}, "PASS"),
        ({"never": "x > 0 and sqrt(x) > 9"}, "PASS"),
        ({"always": "if(x < 0, 0, sqrt(x)) < 9"}, "PASS"),
        ({"when": "sqrt(x) > 0", "then": "t >= 0", "within": 0.1}, "INCONCLUSIVE"),
        ({"when": "t >= 0.4", "then": "not (sqrt(x) > 9)", "within": 0.2}, "INCONCLUSIVE"),
        ({"when": "t >= 0.1", "then": "t < 0.7", "within": 0.1, "until": "sqrt(x) > 9"}, "INCONCLUSIVE|FAIL"),
    ],
    ids=str,
)
def test_a_nan_is_never_taken_for_truth(run, rule, verdict):
    step = scenario(1, 0.01, setpoint=1, inputs={"x": "if(t == 0.5, -1, 1)"})
    campaign = run({"plant": "first_order", "scenarios": [step], "requirements": [{"id": "R"} | rule]})
    assert campaign.manifest["verdict"] in verdict.split("|")


def test_matches(run):
    rng = np.random.default_rng(5)
    others = [levels(rng).astype(float) for _ in range(24)]
    ours = [
        other[np.clip(np.arange(LAST + 1) + rng.integers(-3, 4), 0, LAST)] * rng.choice([1, 1, 1.125])
        + (np.arange(LAST + 1) == rng.integers(LAST + 1)) * rng.choice([0, 0, 0.25, -0.5])
        for other in others
    ]
    other_device = playback([{"x": values} for values in others])
    rules = [
        {
            "matches": {"device": other_device, "follows": ["device.case"]},
            "signal": "x",
            "abs": absolute,
            "rel": relative,
            "time": seconds(rows),
        }
        | random_window(rng)
        for absolute, relative in [(0, 0), (0.25, 0), (0, 0.125), (0.125, 0.0625)]
        for rows in [0, 1, 2.5, 3]
    ]
    campaign, seen = judge(run, [{"x": values} for values in ours], rules, "device"), set()
    for (number, name), check in campaign.checks.items():
        rule, other = rules[int(name[1:])], others[number]
        (first, last), reach = window(rule), float(rows_of(rule["time"]))
        differences, broken = [], []
        for row in range(first, min(last, LAST) + 1):
            # A trace is a line through its rows, so it takes every value between the extremes of a stretch.
            times, own = np.arange(row - reach, row + reach + 0.25, 0.5), ours[number]
            near_own, near_other = (np.interp(times, np.arange(LAST + 1), trace) for trace in (own, other))
            for one, another in [
                (own[row], np.clip(own[row], near_other.min(), near_other.max())),
                (np.clip(other[row], near_own.min(), near_own.max()), other[row]),
            ]:
                differences.append(abs(one - another))
                if differences[-1] > rule["abs"] + rule["rel"] * abs(another):
                    broken.append(seconds(row))
        what = ({key: value for key, value in rule.items() if key != "matches"}, check, ours[number], other)
        assert check["verdict"] == ("FAIL" if broken else "INCONCLUSIVE" if last > LAST else "PASS"), what
        assert check["t"] == min(broken, default=None), what
        if rule["rel"] == 0 and last <= LAST:
            assert check["measured"] == pytest.approx(max(differences), abs=1e-12), what
        seen.add(check["verdict"])
    assert {"PASS", "FAIL"} <= seen
