"""The rule of plans/timing.yaml in RTAMT, on traces that XiLoop kept:  timing.py EVIDENCE RUNS

Only the judging is timed, in whichever of RTAMT's two offline monitors is faster. Its verdicts must be XiLoop's.
"""

import json
import sys
import time

import polars as pl
import rtamt

# Time counts in rows. The trigger is worked out beforehand, because the dense monitor has no `rise`.
RULE = "always((trigger > 0.5) implies eventually[0:300](y > 0.9))"


def parsed(specification: rtamt.StlDiscreteTimeOfflineSpecification) -> rtamt.StlDiscreteTimeOfflineSpecification:
    specification.declare_var("trigger", "float")
    specification.declare_var("y", "float")
    specification.spec = RULE
    specification.parse()
    return specification


def main(evidence: str, count: int) -> None:
    traces = pl.read_parquet(f"{evidence}/telemetry").partition_by("run")[:count]
    verdicts = dict(pl.read_parquet(f"{evidence}/checks", columns=["run", "verdict"]).iter_rows())
    discrete = parsed(rtamt.StlDiscreteTimeOfflineSpecification())
    dense = parsed(rtamt.StlDenseTimeOfflineSpecification())
    seconds = [0.0, 0.0]
    for trace in traces:
        high = trace["setpoint"] > 0.5
        trigger = (high & ~high.shift(1, fill_value=False)).cast(float)
        columns = {"time": list(range(len(trace))), "trigger": trigger.to_list(), "y": trace["measurement"].to_list()}
        pairs = [[name, [[row, value] for row, value in enumerate(columns[name])]] for name in ["trigger", "y"]]
        started = time.perf_counter()
        robustness = discrete.evaluate(columns)[0][1]
        between = time.perf_counter()
        dense.evaluate(*pairs)
        seconds = [seconds[0] + between - started, seconds[1] + time.perf_counter() - between]
        if (robustness > 0) != (verdicts[trace["run"][0]] == "PASS"):
            sys.exit(f"RTAMT and XiLoop disagree on run {trace['run'][0]}")
    print(json.dumps({"rows": sum(map(len, traces)), "seconds": min(seconds)}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
