"""What the sweeping peers share: the grid of gains, and the tables of results.

They skip interpolation, hashing and reports, which favours them.
"""

import json
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

Array = NDArray[np.float64]
# From each design's kp and kd to five rows: the largest measurement, the largest command, the ticks to rise, the last
# tick outside the band, and the last measurement.
Kernel = Callable[[Array, Array], Array]

TICKS, DT, LANES, NEVER = 3000, 0.001, 128, 1e9
BOUNDS = {"steady_state_error": 0.02, "overshoot_pct": 30, "rise_time_s": 0.5, "settling_time_s": 1.5}


def sweep(kernel: Kernel, kps: Array, kds: Array, folder: Path) -> None:
    """Writes the tables, and prints the counts and the kernel's own time."""
    kp, kd = np.repeat(kps, len(kds)), np.tile(kds, len(kps))
    padding = (0, -len(kp) % LANES)
    started = time.perf_counter()
    top, effort, rise, settled, final = kernel(np.pad(kp, padding), np.pad(kd, padding))[:, : len(kp)]
    seconds = (time.perf_counter() - started) * len(kp) / (len(kp) + padding[1])

    runs = pl.DataFrame(
        {
            "run": np.arange(len(kp)),
            "device_kp": kp,
            "device_kd": kd,
            "final": final,
            "peak_command": effort,
            "steady_state_error": abs(1 - final),
            "overshoot_pct": np.maximum(0, top - 1) * 100,
            "rise_time_s": rise * DT,
            "settling_time_s": np.where(abs(1 - final) > 0.02, np.inf, (settled + 1) * DT),
        }
    )
    runs = runs.with_columns(passed=pl.all_horizontal(pl.col(metric) <= bound for metric, bound in BOUNDS.items()))
    checks = pl.concat(
        runs.select(
            "run",
            requirement=pl.lit(metric, pl.Enum(list(BOUNDS))),
            passed=pl.col(metric) <= bound,
            measured=metric,
            margin=bound - pl.col(metric),
        )
        for metric, bound in BOUNDS.items()
    )
    folder.mkdir(parents=True, exist_ok=True)
    runs.write_parquet(folder / "runs.parquet")
    checks.write_parquet(folder / "checks.parquet")
    print(json.dumps({"runs": len(runs), "passed": runs["passed"].sum(), "seconds": seconds}))
