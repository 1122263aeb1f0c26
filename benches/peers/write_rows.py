"""Writes XiLoop's own rows again with polars' defaults:  write_rows.py TELEMETRY_DIR OUT_DIR

Only the write is timed: the rows are in memory, in one piece, before it starts.
"""

import json
import sys
import time
from pathlib import Path

import polars as pl

if __name__ == "__main__":
    rows, file = pl.read_parquet(sys.argv[1]).rechunk(), Path(sys.argv[2]) / "telemetry.parquet"
    file.parent.mkdir()
    started = time.perf_counter()
    rows.write_parquet(file)
    print(json.dumps({"seconds": time.perf_counter() - started, "bytes": file.stat().st_size}))
