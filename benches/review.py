"""Writing, reading and reporting evidence, and the REST API."""

import http.client
import json
import statistics
import time
from collections.abc import Iterator
from contextlib import closing

from measure import MIB, TICKS, Bench, BenchError, Row, beside_earlier, fastest, listening


def traces(bench: Bench) -> Iterator[Row]:
    ours = bench.campaign(bench.plan("traces"))
    size = sum(part.stat().st_size for part in (bench.evidence / "telemetry").iterdir())
    run = ours.result["runs"]["total"] // 2
    sql = f"select * from telemetry where run = {run}"
    reading = fastest(bench.repeat([bench.xiloop, "query", bench.evidence, sql, "--format", "csv"]))
    if len(reading.output.splitlines()) != TICKS + 2:
        raise BenchError(f"`{sql}` did not give a header and every row of the run")
    peer = bench.peer("write_rows", bench.evidence / "telemetry", bench.peer_folder, most=3).result
    name = "30 million rows simulated, judged, written and hashed"
    yield Row(name, ours.seconds, "s", "polars, the write alone", peer["seconds"], at_least=1)
    yield Row("Their size", size / MIB, "MiB", "polars", peer["bytes"] / MIB, at_least=1)
    yield Row("Their peak memory", ours.peak_mib, "MiB", at_most=500)
    yield Row("Reading one run of them", reading.seconds * 1e3, "ms", at_most=50)


def report(bench: Bench) -> Iterator[Row]:
    bench.campaign(bench.plan("sweep"), most=1)
    file = bench.scratch / "report.html"
    ours = fastest(bench.repeat([bench.xiloop, "report", bench.evidence, "--html", file], exits=(0, 1)))
    yield Row("The HTML report of a million designs", ours.seconds, "s", at_most=2)
    yield Row("Its size", file.stat().st_size / 1e6, "MB", at_most=2)


def round_trip_ms(bench: Bench) -> float:
    seconds = []
    with (
        listening([bench.xiloop, "serve"], bench.scratch) as port,
        closing(http.client.HTTPConnection("127.0.0.1", port)) as connection,
    ):
        for number in range(bench.size(500)):
            # A new gain each time, as from a slider, so that no answer can be remembered.
            body = json.dumps({"device": {"type": "pid", "params": {"kp": 2 + number / 1000}}}).encode()
            started = time.perf_counter()
            connection.request("POST", "/api/simulate", body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            answer = response.read()
            seconds.append(time.perf_counter() - started)
            if response.status != 200 or json.loads(answer)["samples"] < TICKS:
                raise BenchError(f"/api/simulate answered {response.status}: {answer[:200]!r}")
    return statistics.median(seconds) * 1e3


def simulate(bench: Bench) -> Iterator[Row]:
    yield from beside_earlier(bench, "`/api/simulate` of 3000 ticks, median round trip", "ms", round_trip_ms, at_most=1)
