"""Plans that are large in one way each, in full and at a tenth of their size, to show how their cost grows."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

from measure import Bench, Row, Timing, fastest

Plan = dict[str, Any]

STEP = {"name": "step", "setpoint": 1, "duration": 3}
BASE: Plan = {
    "plant": "actuator",
    "scenarios": [STEP],
    "requirements": [
        {"id": "overshoot", "metric": "overshoot_pct", "max": 30},
        {"id": "settling", "metric": "settling_time_s", "max": 1.5},
    ],
}
GENTLE = {"type": "pid", "params": {"kp": 0.2, "ki": 0.2, "kd": 0}}


def designs(count: int) -> Plan:
    return {"sweep": {"grid": {"device.kp": {"from": 0.5, "to": 8, "steps": count}}}}


def lags(order: int, outputs: int) -> Plan:
    """Lags in series, of which the last few are measured."""
    rates = [[20.0 * ((j == i - 1) - (j == i)) for j in range(order)] for i in range(order)]
    readout = [[float(j == order - 1 - i) for j in range(order)] for i in range(outputs)]
    plant = {
        "type": "state_space",
        "params": {"A": rates, "B": [[20.0 * (i == 0)] for i in range(order)], "C": readout},
        "outputs": ["measurement", *(f"y{i}" for i in range(1, outputs))],
    }
    return {"plant": plant, "device": GENTLE}


def requirement(number: int) -> Plan:
    forms: list[Plan] = [
        {"metric": "overshoot_pct", "max": 30 + number},
        {"always": f"measurement < {2 + number}"},
        {"metric": "iae", "max": 3, "from": number / 1000},
        {"when": f"measurement > {number / 1000}", "then": "measurement > 0.9", "within": 1},
    ]
    return forms[number % 4] | {"id": f"R{number}"}


def only(form: Plan) -> Plan:
    return {"requirements": [form | {"id": "R"}]}


PLANS: list[tuple[str, int, Callable[[int], Plan]]] = [
    ("One run of {:,} ticks", 10**8, lambda n: {"scenarios": [STEP | {"duration": n / 1000}]}),
    (
        "{:,} scenarios",
        10_000,
        lambda n: {"scenarios": [STEP | {"name": f"s{i}", "setpoint": 1 + i / n} for i in range(n)]},
    ),
    ("{:,} requirements on 5,000 runs", 500, lambda n: designs(5000) | {"requirements": [*map(requirement, range(n))]}),
    ("{:,} runs of order 64", 2000, lambda n: designs(n) | lags(64, 1)),
    ("{:,} runs with 40 signals", 10_000, lambda n: designs(n) | lags(40, 40)),
    (
        "{:,} runs with a noisy sensor",
        100_000,
        lambda n: {"sensors": {"measurement": {"noise": 1e-3}}, "sweep": {"samples": n}},
    ),
    (
        "{:,} runs of 300 s, with 20 s of dead time",
        10_000,
        lambda n: (
            designs(n)
            | {"plant": {"type": "first_order", "params": {"delay": 20}}, "scenarios": [STEP | {"duration": 300}]}
        ),
    ),
    (
        "{:,} runs with a filter and a disturbance",
        1_000_000,
        lambda n: (
            designs(n)
            | {"device": {"params": {"filter": 0.01}}, "scenarios": [STEP | {"disturbance": {"steps": [[1.5, 0.1]]}}]}
        ),
    ),
    ("{:,} runs with an SQL metric", 100_000, lambda n: designs(n) | {"metrics": {"effort": "sum(command * command)"}}),
    ("{:,} runs with `matches`", 100_000, lambda n: designs(n) | only({"matches": {"device": "pid"}, "abs": 0.01})),
    ("{:,} runs with a phase margin", 100_000, lambda n: designs(n) | only({"metric": "phase_margin_deg", "min": 30})),
]


def row(name: str, tenth: Timing, full: Timing) -> Row:
    cost = f"{name} ({full.peak_mib:.0f} MiB)"
    return Row(cost, full.seconds, "s", f"a tenth of it ({tenth.peak_mib:.0f} MiB)", tenth.seconds)


def large_plans(bench: Bench) -> Iterator[Row]:
    for name, size, make in PLANS:
        tenth, full = (bench.campaign(BASE | make(bench.size(count)), most=3) for count in (size // 10, size))
        yield row(name.format(size), tenth, full)


def chain(count: int) -> Plan:
    """A PID, and then devices that each smooth a little what the one before wrote."""
    signals = [*(f"s{i}" for i in range(1, count)), "command"]
    devices: list[Plan] = [{"name": "pid", "type": "pid", "writes": signals[:1]}]
    for read, written in itertools.pairwise(signals):
        law = {"states": {"held": 0}, "each_tick": {"held": f"held + 0.999 * ({read} - held)", written: "held"}}
        devices.append({"name": f"to_{written}", "type": "equations", "reads": [read], "writes": [written]} | law)
    return {"device": devices, "scenarios": [STEP | {"duration": 0.1}]} | only({"always": "abs(measurement) < 2"})


def chained_devices(bench: Bench) -> Iterator[Row]:
    checks, runs = [], []
    for count in map(bench.size, (200, 2000)):
        runs.append(bench.campaign(BASE | chain(count), most=3))
        checks.append(fastest(bench.repeat([bench.xiloop, "check", bench.scratch / "plan.json"], most=3)))
    yield row("`check` of a plan of 2,000 chained devices", *checks)
    yield row("A run of it, of 100 ticks", *runs)


def large_evidence(bench: Bench) -> Iterator[Row]:
    evidence, judged, log = bench.evidence, bench.scratch / "judged", bench.scratch / "log.csv"
    plan = bench.scratch / "plan.json"
    commands: dict[str, list[object]] = {
        "`verify` of 1,000,000 runs": ["verify", evidence],
        "`verify --rerun` of them": ["verify", evidence, "--rerun"],
        "`judge` of them": ["judge", plan, "--evidence", evidence, "--out", judged],
        "`diff` of them": ["diff", evidence, evidence],
        "`query` of all their checks, as CSV": ["query", evidence, "select * from checks", "--format", "csv"],
        "`judge` of a CSV log of 5,000,000 rows": ["judge", plan, "--log", log, "--out", judged],
    }
    timings: dict[str, list[Timing]] = {name: [] for name in commands}
    for count in map(bench.size, (100_000, 1_000_000)):
        bench.campaign(BASE | designs(count), most=1)
        with log.open("w") as file:
            file.write("t,setpoint,measurement\n")
            file.writelines(f"{k / 1000},1,{1 - math.exp(-k / 100):.6f}\n" for k in range(5 * count))
        for name, words in commands.items():
            timings[name].append(fastest(bench.repeat([bench.xiloop, *words], judged, exits=(0, 1), most=3)))
    for name, (tenth, full) in timings.items():
        yield row(name, tenth, full)
