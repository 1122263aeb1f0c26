"""Campaigns that stay inside the engine."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import yaml
from measure import ROOT, Bench, BenchError, Row, Timing, beside_earlier, outer_steps_of, require_same_answer

EXPERT = "Numba, batched by hand"
XILOOP_ON_AVX2 = {"XILOOP_SIMD": "avx2"}
NUMBA_ON_AVX2 = {"NUMBA_CPU_NAME": "znver3", "NUMBA_CPU_FEATURES": "+avx2,+fma"}
# What peers/loops.py has a kernel for, by the name of the plan.
LOOPS = {"drive": "fan drives", "drone": "drones", "oven": "ovens"}
# Loops that no kernel was written for, by the name of the plan.
OTHERS = {
    "bms": "a battery's protection, with switches",
    "stiff": "a stiff hydraulic ram",
    "rod": "a radiating rod of 30 states",
    "friction": "a throttle with dry friction and a table",
}


@cache
def million_designs(bench: Bench) -> Timing:
    return bench.campaign(bench.plan("sweep"))


def headline(bench: Bench) -> Iterator[Row]:
    plan, ours = bench.plan("sweep"), million_designs(bench)
    peer = bench.peer("sweep", "expert", bench.peer_folder, outer_steps_of(plan))
    # The peer takes times from the tick grid and passes a lucky last row, which moves a few designs in a hundred.
    require_same_answer(ours, peer, of_runs=0.03)
    vectors = ours.result["host"]["vectors"]
    yield Row(f"A million designs ({vectors})", ours.seconds, "s", EXPERT, peer.seconds, at_least=2)
    if vectors == "avx512":
        narrow = bench.campaign(plan, env=XILOOP_ON_AVX2)
        yield Row("The same with `XILOOP_SIMD=avx2`", narrow.seconds, "s", EXPERT, peer.seconds)
        peer = bench.peer("sweep", "expert", bench.peer_folder, outer_steps_of(plan), env=NUMBA_ON_AVX2)
        yield Row("The same", narrow.seconds, "s", f"{EXPERT}, held to AVX2 too", peer.seconds)


def tolerances(bench: Bench) -> Iterator[Row]:
    ours = bench.campaign(bench.plan("tolerances"))
    yield Row("A million units, each with its own matrices", ours.seconds, "s")
    yield Row("Their cost", ours.seconds / million_designs(bench).seconds, "x the designs'", at_most=1.5)


def sixth_order(bench: Bench) -> Iterator[Row]:
    plan = bench.plan("sixth_order")
    ours, narrow = bench.campaign(plan), bench.campaign(plan, env={"XILOOP_SIMD": "baseline"}, most=2)
    beside = f"itself on {narrow.result['host']['vectors']} vectors"
    yield Row("Sixth order with dead time", ours.mega_ticks_per_s, "M ticks/s", beside, narrow.mega_ticks_per_s)


def memory(bench: Bench) -> Iterator[Row]:
    ours = bench.campaign(bench.plan("sweep", outer_steps=10_000), most=1)
    yield Row("Ten million runs", ours.seconds, "s")
    yield Row("Their peak memory", ours.peak_mib, "MiB", at_most=500)


def demo(bench: Bench) -> Iterator[Row]:
    plan = yaml.safe_load((ROOT / "examples/actuator_pid/testplan.yaml").read_text())
    yield from beside_earlier(bench, "The demo plan", "ms", lambda side: side.campaign(plan).seconds * 1e3, at_most=25)


def equations(bench: Bench) -> Iterator[Row]:
    plan = bench.plan("equations")
    ours, peer = bench.campaign(plan), bench.peer("sweep", "expert", bench.peer_folder, outer_steps_of(plan))
    yield Row(
        "A million designs as equations, with a `when`", ours.seconds, "s", f"{EXPERT}, with no `when`", peer.seconds
    )


def beside_expert(bench: Bench, name: str, things: str, *peer_words: str) -> Iterator[Row]:
    """A plan and its hand-batched peer, on the widest vectors and then with both held to AVX2."""
    plan = bench.plan(name)

    def race(our_env: dict[str, str], peer_env: dict[str, str]) -> tuple[Timing, Timing]:
        ours = bench.campaign(plan, env=our_env)
        peer = bench.peer(peer_words[0], *peer_words[1:], bench.peer_folder, outer_steps_of(plan), env=peer_env)
        require_same_answer(ours, peer, of_passes=0.01)
        return ours, peer

    ours, peer = race({}, {})
    runs, vectors = ours.result["runs"], ours.result["host"]["vectors"]
    job = f"{runs['total']:,} {things} ({vectors}), of which {runs['passed']:,} pass"
    yield Row(job, ours.seconds, "s", f"{EXPERT}, passing {peer.result['passed']:,}", peer.seconds, at_least=1)
    if vectors == "avx512":
        ours, peer = race(XILOOP_ON_AVX2, NUMBA_ON_AVX2)
        yield Row("The same with `XILOOP_SIMD=avx2`", ours.seconds, "s", f"{EXPERT}, held to AVX2 too", peer.seconds)


def pendulum(bench: Bench) -> Iterator[Row]:
    yield from beside_expert(bench, "pendulum", "pendulums", "pendulum")


def loops(bench: Bench) -> Iterator[Row]:
    for name, things in LOOPS.items():
        yield from beside_expert(bench, name, things, "loops", name)


def sound_seconds(name: str, bench: Bench) -> float:
    """A run that diverges or errs stops early, so its time would flatter."""
    ours = bench.campaign(bench.plan(name), most=3)
    unfinished = ours.result["runs"]["errors"] + ours.result["diverged"]
    if unfinished:
        raise BenchError(f"{bench.xiloop} did not finish {unfinished} runs of plans/{name}.yaml:\n{ours.output}")
    return ours.seconds


def others(bench: Bench) -> Iterator[Row]:
    for name, what in OTHERS.items():
        yield from beside_earlier(bench, f"100,000 runs of {what}", "s", partial(sound_seconds, name))


def timing(bench: Bench) -> Iterator[Row]:
    ours = bench.campaign(bench.plan("timing"))
    peer = bench.peer("timing", bench.evidence, bench.size(20), most=2).result
    rate, name = peer["rows"] / peer["seconds"] / 1e6, "A timing requirement, simulated and judged"
    yield Row(name, ours.mega_ticks_per_s, "M rows/s", "RTAMT, judging alone", rate, at_least=1000)


def by_time_alone(plan: dict[str, Any]) -> dict[str, Any]:
    """plans/sequence.yaml with its steps and windows at about the times that its nominal unit has them."""
    scenario = {
        "name": "cycle",
        "duration": 3,
        "setpoint": {"steps": [[0, 1], [2.35, 0]]},
        "inputs": {"door": "draught * (0.75 + delay <= t < 1.35 + delay)"},
    }
    windows = {"resting": (0.25, 0.95), "opened": (0.95, 1.55), "shut": (1.55, 2.35)}
    requirements = []
    for requirement in map(dict, plan["requirements"]):
        start, end = windows[requirement.pop("during")]
        requirements.append(requirement | {"from": start + requirement.get("from", 0), "to": end})
    return plan | {"scenarios": [scenario], "requirements": requirements}


def beside_time_alone(bench: Bench, name: str, plan: dict[str, Any]) -> Iterator[Row]:
    # The runs differ in length, so their rows are counted in a smaller campaign that keeps every trace.
    few = bench.campaign(plan | {"sweep": plan["sweep"] | {"samples": 499}}, "--telemetry", "all", most=1)
    query = [bench.xiloop, "query", bench.evidence, "select count(*) from telemetry", "--format", "csv"]
    rows_each = int(bench.once(query, {}, [0]).output.split()[-1]) / few.result["runs"]["total"]
    ours, timed = bench.campaign(plan), bench.campaign(by_time_alone(plan)).mega_ticks_per_s
    rate = ours.result["runs"]["total"] * rows_each / ours.seconds / 1e6
    yield Row(name, rate, "M rows/s", "itself by time alone", timed)
    yield Row("Its cost for each row", timed / rate, "x", at_most=1.3)


def sequence(bench: Bench) -> Iterator[Row]:
    plan = bench.plan("sequence")
    yield from beside_time_alone(bench, "A sequence of five steps, judged `during` three", plan)
    yield from beside_time_alone(bench, "The same with a perfect sensor", plan | {"sensors": {}})


def tune(bench: Bench) -> Iterator[Row]:
    ours = bench.campaign(bench.plan("tune"), command="tune")
    if ours.result["verdict"] != "PASS":
        raise BenchError(f"tuning found nothing that passes:\n{ours.output}")
    yield Row("Tuning three gains over five units", ours.seconds, "s", at_most=1)
