"""Random sequences against a plain loop, and every way of running or judging them against the others."""

import csv
import json
import math
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from harness import Campaign, xiloop
from test_metrics import measure
from test_timing import DT, seconds

RUNS, TICK = 72, float(DT)
# Rows are likely to be handled in blocks of a power of two, so runs end on and beside those edges.
ENDS = [62, 63, 64, 65, 126, 127, 128, 129, 191, 256, 330]
LIMITS = [None, 63, 64, 126.5, 128, None, 400, 127]
STANDARD = ["rise_time_s", "overshoot_pct", "steady_state_error", "settling_time_s", "final", "peak_command"]
# Everything in the loop moves in eighths from this start. So no threshold is a tie, even for a device in floats.
START = 0.0137

PLANT = {"type": "equations", "inputs": ["command", "load"], "states": {"h": START}}
PLANT |= {"derivatives": {"h": f"(command - load) / {TICK}"}, "outputs": {"measurement": "h"}}
LAW = {"command": "clamp(floor(8 * gain * (setpoint - measurement) + 0.1) / 8, -1, 1)"}
DEVICE = {"type": "equations", "reads": ["setpoint", "measurement"], "writes": ["command"], "each_tick": LAW}
SAME_IN_C = """
#include <math.h>
#include <string.h>
static float gain, setpoint;
void xiloop_reset(void) {}
int xiloop_set(const char *name, float value) {
    *(strcmp(name, "gain") ? &setpoint : &gain) = value;
    return 0;
}
void xiloop_step(const float *reads, float *writes, float dt) {
    writes[0] = fminf(fmaxf(floorf(8 * gain * (setpoint - reads[0]) + 0.1f) / 8, -1), 1);
}
"""
SIGNALS = {"rate": "measurement - prev(measurement)", "total": "prev(total) + h * dt + probe", "bend": "prev(rate)"}
REQUIREMENTS = [
    {"id": "mean", "metric": "mean", "signal": "total", "max": "30 * size"},
    {"id": "itae", "metric": "itae", "during": "s1", "max": 0.2},
    {"id": "final", "metric": "final", "min": "size - 0.5"},
    {"id": "ripple", "metric": "ripple", "max": 0.3},
    {"id": "always", "always": "abs(bend) < 0.9"},
    {"id": "eventually", "eventually": "measurement > size"},
    {"id": "when", "when": "s1", "then": "abs(command) < 0.4", "within": seconds(5), "hold": "end"},
]

# Each text means a function of the parameters, this row, the row before, and the rows since its step began.
INPUTS = {
    "setpoint": {
        "size": lambda p, now, old, age: p["size"],
        "-2 * size": lambda p, now, old, age: -2 * p["size"],
        "3": lambda p, now, old, age: 3,
        "size + floor(elapsed / dt / 16 + 0.01)": lambda p, now, old, age: p["size"] + age // 16,
    },
    "load": {
        "0": lambda p, now, old, age: 0,
        "command / 2 > 0.2": lambda p, now, old, age: float(old["command"] / 2 > 0.2),
        "if(measurement > setpoint, 0.25, -0.125)": lambda p, now, old, age: (
            0.25 if old["measurement"] > now["setpoint"] else -0.125
        ),
        "(rate > 0.05) / 8": lambda p, now, old, age: (old["rate"] > 0.05) / 8,
    },
    "probe": {
        "t": lambda p, now, old, age: now["t"],
        "load + h": lambda p, now, old, age: now["load"] + old["h"],
        "s0 + 2 * s1 - total / 64": lambda p, now, old, age: old["s0"] + 2 * old["s1"] - old["total"] / 64,
        "gain * elapsed": lambda p, now, old, age: p["gain"] * seconds(age),
    },
}
CONDITIONS = {
    "abs(setpoint - measurement) < 0.7": lambda p, now, old, age: abs(now["setpoint"] - now["measurement"]) < 0.7,
    "abs(bend) < 0.05 and elapsed > 0.1": lambda p, now, old, age: abs(now["bend"]) < 0.05 and age > 3,
    "prev(command) <= command": lambda p, now, old, age: (old if now["t"] else now)["command"] <= now["command"],
    "h > size or t > 1": lambda p, now, old, age: now["h"] > p["size"] or now["t"] > 1,
}


def rows_in(time, p):
    """A step's time is a number of seconds, or the name of a parameter that counts rows."""
    return Fraction(p[time]) if isinstance(time, str) else Fraction(str(time)) / DT


@dataclass
class Step:
    name: str
    lasts: str | float | None = None
    until: str | None = None
    timeout: str | float | None = None
    inputs: dict = field(default_factory=dict)

    def written(self):
        step = {"name": self.name, "for": self.lasts, "until": self.until, "timeout": self.timeout}
        step |= {key: f"{step[key]} * {TICK}" for key in ["for", "timeout"] if isinstance(step[key], str)}
        step["setpoint"] = self.inputs.get("setpoint")
        step["inputs"] = {name: text for name, text in self.inputs.items() if name != "setpoint"} or None
        return {key: value for key, value in step.items() if value is not None}

    def ends(self, p, now, old, age):
        if self.until is None:
            return age + 1 == math.ceil(rows_in(self.lasts, p))
        if self.until in CONDITIONS:
            return CONDITIONS[self.until](p, now, old, age)
        return age > p[f"{self.name}_rows"] - 1.25


def simulate(steps, inputs, limit, p):
    """The status, the step that the run ended in, and the trace."""
    rows, h, sources = [], START, {name: (text, 0) for name, text in inputs.items()}
    old = dict.fromkeys(["measurement", "command", "h", "s0", "s1", *SIGNALS], 0)

    def result(status, step):
        return status, step, {name: np.array([row[name] for row in rows], float) for name in rows[0]}

    for step in steps:
        first = len(rows)
        sources |= {name: (text, first) for name, text in step.inputs.items()}
        done = step.until is None and rows_in(step.lasts, p) == 0
        while not done:
            k = len(rows)
            if (limit and k > math.ceil(limit)) or (step.timeout and k - first > rows_in(step.timeout, p)):
                return result("timeout", step)
            now = {"t": seconds(k), "h": h, "measurement": h} | {other.name: other is step for other in steps}
            for name in INPUTS:
                text, since = sources[name]
                now[name] = INPUTS[name][text](p, now, old, k - since)
            now["command"] = min(max(math.floor(8 * p["gain"] * (now["setpoint"] - h) + 0.1) / 8, -1), 1)
            now["rate"] = h - old["measurement"] if k else 0
            now["total"] = old["total"] + h * TICK + now["probe"]
            now["bend"] = old["rate"] if k else now["rate"]
            done = step.ends(p, now, old, k - first)
            rows.append(now)
            h, old = h + now["command"] - now["load"], now
    return result("ok", None)


def pick(rng, choices):
    return list(choices)[rng.integers(len(choices))]


def random_step(rng, name, limit, kinds):
    step = Step(name, inputs={key: pick(rng, texts) for key, texts in INPUTS.items() if rng.random() < 0.4})
    kind = pick(rng, kinds)
    if kind in ["swept", "fixed"]:
        step.lasts = f"{name}_rows" if kind == "swept" else pick(rng, [0, 0, seconds(1), seconds(6.5)])
        return step
    step.until = pick(rng, CONDITIONS) if kind == "event" else f"elapsed > ({name}_rows - 1.25) * dt"
    step.timeout = pick(rng, [f"{name}_patience", f"{name}_patience", None if limit else seconds(340)])
    return step


@cache
def random_sweep(seed):
    """A plan, and what each of its runs must give. Each parameter is looked up by `case`, so neighbours share none."""
    rng, limit = np.random.default_rng(seed), LIMITS[seed % len(LIMITS)]
    inputs = {name: pick(rng, [text for text in texts if "elapsed" not in text]) for name, texts in INPUTS.items()}
    kinds = ["swept", "swept", "fixed", "event", "event", "clock"]
    steps = [random_step(rng, f"s{n}", limit, kinds) for n in range(rng.integers(2, 6))]
    last = random_step(rng, "last", limit, ["swept", "clock"])
    after = [Step("unseen", 0, inputs={"load": "0"})] if seed % 3 == 0 else []
    cases = []
    for _ in range(RUNS):
        p = {"size": pick(rng, [-3, -1, 1, 2, 5]), "gain": pick(rng, [0.25, 0.5, 1, 1.25])}
        for step in steps:
            p[f"{step.name}_rows"] = pick(rng, [0, 1, 2, 3.5, 7, 19, 30])
            p[f"{step.name}_patience"] = max(p[f"{step.name}_rows"] + pick(rng, [-1.5, -1, -1, 0, 9.5, 40, 40, 40]), 1)
        so_far = len(simulate([*steps, Step("last", seconds(1))], inputs, limit, p)[2]["t"]) - 1
        p["last_rows"] = max(pick(rng, [*ENDS, 9, 40]) + 1 - so_far, 2)
        p["last_patience"] = max(p["last_rows"] + pick(rng, [-2, -1, -1, 5]), 1)
        cases.append(p)
    steps += [last, *after]
    scenario = {"name": "only", "dt": TICK, "setpoint": inputs["setpoint"], "sequence": [s.written() for s in steps]}
    scenario["inputs"] = {"load": inputs["load"], "probe": inputs["probe"]}
    scenario |= {"duration": seconds(limit)} if limit else {}
    used = [name for name in cases[0] if name in json.dumps([scenario, LAW, REQUIREMENTS])]
    params = {"case": 0} | {name: f"table(case, {list(range(RUNS))}, {[p[name] for p in cases]})" for name in used}
    plan = {"params": params, "plant": PLANT, "device": DEVICE, "signals": SIGNALS, "scenarios": [scenario]}
    plan |= {"requirements": REQUIREMENTS, "sweep": {"grid": {"params.case": list(range(RUNS))}}}
    return plan, [simulate(steps, inputs, limit, p) for p in cases]


def assert_rows(got, wanted, what):
    assert len(got["t"]) == len(wanted["t"]), what
    for name, column in wanted.items():
        # Only the plant's step is rounded otherwise, by an ulp a row; `total` sums that over some hundred rows.
        assert np.allclose(got[name], column, rtol=1e-10, atol=1e-9), (what, name, got[name], column)


def assert_sweep(campaign, wanted):
    assert len(campaign.runs) == len(wanted)
    for row, (status, step, trace) in zip(campaign.runs, wanted, strict=True):
        assert row["status"] == status, row
        assert_rows(campaign.trace(row["run"]), trace, row)
        if status == "timeout":
            for check in (campaign.checks[row["run"], requirement["id"]] for requirement in REQUIREMENTS):
                assert check["verdict"] == "FAIL" and f"`{step.name}`" in check["note"], check
                assert (step.until or "") in check["note"], check
            continue
        for name in [*STANDARD, "ripple"]:
            value = measure({"metric": name, "max": 0}, trace)[0]
            got = row[name] if name in STANDARD else campaign.checks[row["run"], name]["measured"]
            assert got == (None if value is None else pytest.approx(value, rel=1e-9, abs=1e-9)), (name, row)


SEEDS = range(24)


@pytest.mark.parametrize("seed", SEEDS)
def test_every_row_of_every_run(run, seed):
    plan, wanted = random_sweep(seed)
    kept = run(plan, "--telemetry", "all", "--jobs", 1)
    assert_sweep(kept, wanted)
    dropped = run(plan, "--telemetry", "none", "--jobs", 2)
    assert (dropped.runs, dropped.checks) == (kept.runs, kept.checks)


def test_the_sweeps_end_at_every_edge_in_both_ways():
    ends = {(status, len(trace["t"]) - 1) for seed in SEEDS for status, _, trace in random_sweep(seed)[1]}
    assert {("ok", row) for row in ENDS} | {("timeout", row) for row in [63, 64, 127, 128]} <= ends


def one_step(run, step, values):
    scenario = {"name": "only", "dt": 0.1, "setpoint": 1, "sequence": [{"name": "step"} | step]}
    sweep = {"grid": {"params.n": values}}
    return run({"params": {"n": values[0]}, "plant": "first_order", "scenarios": [scenario], "sweep": sweep})


def test_a_timeout_between_two_rows_does_not_wait_for_the_later(run):
    campaign = one_step(run, {"until": "t >= 0.3", "timeout": "n"}, [0.2, 0.25, 0.3])
    assert [row["status"] for row in campaign.runs] == ["timeout", "timeout", "ok"]


def test_the_longest_run_may_lie_anywhere_in_the_sweep(run):
    campaign = one_step(run, {"for": "if(n == 37, 3, 1)"}, list(range(70)))
    assert [len(campaign.trace(n)["t"]) for n in range(70)] == [30 if n == 37 else 10 for n in range(70)]


def judged(folder, number, plan, *options):
    return Campaign(folder, f"_judged{number}", "judge", plan, options)


@pytest.mark.parametrize("telemetry", ["all", "none"])
@pytest.mark.parametrize("seed", [0, 2, 3, 6])
def test_evidence_gives_the_same_again(run, tmp_path, seed, telemetry):
    plan, _ = random_sweep(seed)
    first = run(plan, "--telemetry", telemetry, "--jobs", 2)
    again = judged(tmp_path, 0, plan, "--evidence", first.folder)
    assert (again.runs, again.checks) == (first.runs, first.checks)
    verified = xiloop("verify", first.folder, "--rerun")
    assert verified.returncode == 0, verified.stdout + verified.stderr


@pytest.mark.parametrize("columns", ["all", "loop"])
@pytest.mark.parametrize("seed", [0, 1, 5, 6])
def test_a_replayed_run_is_judged_alike_as_a_log(run, tmp_path, seed, columns):
    plan, wanted = random_sweep(seed)
    first = run(plan, "--telemetry", "none")
    for status in ["ok", "timeout"]:
        for number in [n for n in reversed(range(RUNS)) if wanted[n][0] == status][:3]:
            rows = list(csv.DictReader(xiloop("replay", first.folder, "--run", number).stdout.splitlines()))
            assert_rows({name: [float(row[name]) for row in rows] for name in rows[0]}, wanted[number][2], number)
            names = list(rows[0]) if columns == "all" else ["t", "measurement", "command", "h", *INPUTS]
            log = tmp_path / f"run{number}.csv"
            log.write_text("\n".join([",".join(names), *(",".join(row[name] for name in names) for row in rows)]))
            alone = {key: value for key, value in plan.items() if key != "sweep"}
            logged = judged(tmp_path, number, alone | {"params": plan["params"] | {"case": number}}, "--log", log)
            assert logged.runs[0]["status"] == status, logged.output
            for (_, name), check in logged.checks.items():
                for key in ["verdict", "measured", "margin", "t"]:
                    # A log's time steps are differences of its stamps, which are rounded.
                    assert check[key] == pytest.approx(first.checks[number, name][key], abs=1e-9), (number, check)


@pytest.mark.parametrize("seed", [0, 2, 4, 6])
def test_the_same_law_in_c(run, tmp_path, seed):
    plan, wanted = random_sweep(seed)
    (tmp_path / "law.c").write_text(SAME_IN_C)
    device = {"type": "c", "sources": ["law.c"], "params": {"gain": "gain"}}
    compiled = run(plan | {"device": device}, "--telemetry", "all")
    assert_sweep(compiled, wanted)
    assert compiled.checks == run(plan).checks
