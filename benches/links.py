"""Campaigns on foreign code, over a link, and by the wall clock."""

from collections.abc import Iterator
from typing import Any

from measure import ROOT, TICKS, Bench, BenchError, Row, listening


def c_sweep(bench: Bench) -> Iterator[Row]:
    ours = bench.campaign(bench.plan("c"), "--jobs", 1).mega_ticks_per_s
    peer = bench.peer("sweep", "python", bench.peer_folder, 1, most=2).result
    rate = peer["runs"] * TICKS / peer["seconds"] / 1e6
    yield Row("A sweep of C on one core", ours, "M ticks/s", at_least=10)
    yield Row("The same", ours, "M ticks/s", "a Python loop, the loop alone", rate, at_least=10)


def fmu_sweep(bench: Bench) -> Iterator[Row]:
    file = bench.scratch / "lag.fmu"
    bench.peer("fmu", "build", file, most=1)
    plan = bench.plan("fmu")
    plan["plant"]["file"] = str(file)
    ours = bench.campaign(plan).mega_ticks_per_s
    peer = bench.peer("fmu", "sweep", file, bench.size(200), most=3).result
    rate = peer["runs"] * TICKS / peer["seconds"] / 1e6
    yield Row("A sweep of an FMU", ours, "M ticks/s", "FMPy on every core, the loops alone", rate, at_least=10)


def one_step(ticks: int) -> dict[str, Any]:
    return {
        "plant": "actuator",
        "scenarios": [{"name": "step", "setpoint": 1, "duration": ticks / 1000}],
        "requirements": [{"id": "REQ-2", "metric": "overshoot_pct", "max": 30}],
    }


def tcp(bench: Bench) -> Iterator[Row]:
    bench.repeat(["make", "-C", ROOT / "firmware", f"OUT={bench.scratch}", "host"], most=1)
    ticks = bench.size(60_000)
    with listening([bench.scratch / "xiloop-host"], bench.scratch) as port:
        ours = bench.campaign(one_step(ticks) | {"device": {"type": "socket", "port": port}})
        peer = bench.peer("tcp_client", port, ticks)
    # Both drive the same single-precision firmware, and send it nine digits.
    if abs(ours.result["requirements"][0]["worst"]["measured"] - peer.result["overshoot_pct"]) > 1e-3:
        raise BenchError(f"the peer did another job: it gave {peer.result}, and XiLoop\n{ours.output}")
    beside = "a blocking Python client"
    yield Row("Lock-step over TCP", ticks / ours.seconds, "ticks/s", beside, ticks / peer.seconds, at_least=2)


def realtime(bench: Bench) -> Iterator[Row]:
    clock = bench.campaign(one_step(bench.size(5000)), "--realtime", most=1).result["realtime"]
    yield Row("Real-time jitter at 1 kHz, median", clock["jitter"]["median_s"] * 1e6, "µs")
    yield Row("Real-time jitter at 1 kHz, 99th percentile", clock["jitter"]["p99_s"] * 1e6, "µs")
