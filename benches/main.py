"""Times XiLoop beside its peers and prints a Markdown table. `benches/run` starts it."""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import links
import review
import sweeps
import width
from measure import ROOT, Bench, BenchError, Row

BENCHMARKS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "sweep": sweeps.headline,
    "tolerances": sweeps.tolerances,
    "sixth_order": sweeps.sixth_order,
    "memory": sweeps.memory,
    "demo": sweeps.demo,
    "equations": sweeps.equations,
    "pendulum": sweeps.pendulum,
    "loops": sweeps.loops,
    "others": sweeps.others,
    "timing": sweeps.timing,
    "sequence": sweeps.sequence,
    "tune": sweeps.tune,
    "c": links.c_sweep,
    "fmu": links.fmu_sweep,
    "tcp": links.tcp,
    "realtime": links.realtime,
    "traces": review.traces,
    "report": review.report,
    "simulate": review.simulate,
    "large_plans": width.large_plans,
    "chained_devices": width.chained_devices,
    "large_evidence": width.large_evidence,
}


def build() -> Path:
    command = ["cargo", "build", "--release", "--bin", "xiloop", "--message-format", "json-render-diagnostics"]
    messages = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    return next(Path(message["executable"]) for message in map(json.loads, messages) if message.get("executable"))


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    return next((line.split(":")[1].strip() for line in lines if line.startswith("model name")), platform.machine())


def main() -> int:
    parser = argparse.ArgumentParser(prog="benches/run", description="Times XiLoop beside its peers.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(BENCHMARKS)}; default: all")
    parser.add_argument("--xiloop", type=Path, metavar="PATH", help="the binary to time; default: a release build")
    parser.add_argument(
        "--against", type=Path, metavar="PATH", help="an earlier binary, as the peer of others, demo and simulate"
    )
    parser.add_argument("--quick", action="store_true", help="small sizes, only to see that each benchmark works")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in BENCHMARKS]:
        parser.error(f"no benchmark is named {unknown[0]}; choose from {', '.join(BENCHMARKS)}")
    if options.against and not options.against.is_file():
        parser.error(f"--against needs an XiLoop binary, and {options.against} is not a file")
    against = options.against.resolve() if options.against else None
    xiloop = options.xiloop.resolve() if options.xiloop else build()

    print(f"{processor()}, {os.cpu_count()} cores. Times are the best of a few, of whole processes unless it says so.")
    if options.quick:
        print("These are the small sizes of --quick, to which the targets do not apply.")
    print("\n| Benchmark | XiLoop | Beside | Ratio | Target | Met |\n|---|--:|---|--:|---|---|", flush=True)
    broken = False
    with tempfile.TemporaryDirectory(prefix="xiloop-bench-") as scratch:
        bench = Bench(xiloop, Path(scratch), options.quick, against)
        for name in options.names or BENCHMARKS:
            try:
                for row in BENCHMARKS[name](bench):
                    print(row.markdown(judged=not options.quick), flush=True)
            except BenchError as error:
                print(f"{name}: {error}", file=sys.stderr)
                broken = True
    return int(broken)


if __name__ == "__main__":
    sys.exit(main())
