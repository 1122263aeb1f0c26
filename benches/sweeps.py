"""Campaigns that stay inside the engine."""

from collections.abc import Iterator
from functools import cache

import yaml
from measure import ROOT, Bench, BenchError, Row, Timing, kp_steps_of, require_same_answer


@cache
def million_designs(bench: Bench) -> Timing:
    return bench.campaign(bench.plan("sweep"))


def headline(bench: Bench) -> Iterator[Row]:
    plan, ours = bench.plan("sweep"), million_designs(bench)
    peer = bench.peer("sweep", "expert", bench.peer_folder, kp_steps_of(plan))
    require_same_answer(ours, peer)
    vectors, beside = ours.result["host"]["vectors"], "Numba, batched by hand"
    yield Row(f"A million designs ({vectors})", ours.seconds, "s", beside, peer.seconds, at_least=2)
    if vectors == "avx512":
        narrow = bench.campaign(plan, env={"XILOOP_SIMD": "avx2"})
        yield Row("The same with `XILOOP_SIMD=avx2`", narrow.seconds, "s", beside, peer.seconds)
        avx2 = {"NUMBA_CPU_NAME": "znver3", "NUMBA_CPU_FEATURES": "+avx2,+fma"}
        peer = bench.peer("sweep", "expert", bench.peer_folder, kp_steps_of(plan), env=avx2)
        yield Row("The same", narrow.seconds, "s", f"{beside}, held to AVX2 too", peer.seconds)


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
    ours = bench.campaign(bench.plan("sweep", kp_steps=10_000), most=1)
    yield Row("Ten million runs", ours.seconds, "s")
    yield Row("Their peak memory", ours.peak_mib, "MiB", at_most=500)


def demo(bench: Bench) -> Iterator[Row]:
    plan = yaml.safe_load((ROOT / "examples/actuator_pid/testplan.yaml").read_text())
    yield Row("The demo plan", bench.campaign(plan).seconds * 1e3, "ms", at_most=25)


def equations(bench: Bench) -> Iterator[Row]:
    plan = bench.plan("equations")
    ours, peer = bench.campaign(plan), bench.peer("sweep", "numba", bench.peer_folder, kp_steps_of(plan))
    yield Row("A million designs as equations, with a `when`", ours.seconds, "s", "Numba", peer.seconds, at_least=2)


def pendulum(bench: Bench) -> Iterator[Row]:
    plan = bench.plan("pendulum")
    ours = bench.campaign(plan)
    peers = [("numba", "Numba RK4", 2), ("expert", "Numba RK4, batched by hand with its own sine", None)]
    for kernel, beside, target in peers:
        peer = bench.peer("pendulum", kernel, bench.peer_folder, kp_steps_of(plan))
        require_same_answer(ours, peer)
        yield Row("100,000 pendulums", ours.seconds, "s", beside, peer.seconds, at_least=target)


def timing(bench: Bench) -> Iterator[Row]:
    ours = bench.campaign(bench.plan("timing"))
    peer = bench.peer("timing", bench.evidence, bench.size(20), most=2).result
    rate, name = peer["rows"] / peer["seconds"] / 1e6, "A timing requirement, simulated and judged"
    yield Row(name, ours.mega_ticks_per_s, "M rows/s", "RTAMT, judging alone", rate, at_least=1000)


def tune(bench: Bench) -> Iterator[Row]:
    ours = bench.campaign(bench.plan("tune"), command="tune")
    if ours.result["verdict"] != "PASS":
        raise BenchError(f"tuning found nothing that passes:\n{ours.output}")
    yield Row("Tuning three gains over five units", ours.seconds, "s", at_most=1)
