"""The loop of plans/fmu.yaml through FMPy:  fmu.py build FILE, then fmu.py sweep FILE RUNS

It does all that FMPy allows for speed: a process for each core, one instance that is reset between runs, and the
calls that take ready-made C arrays. Only the loops are timed.
"""

import ctypes
import json
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import fmpy
import fmus
from fmpy.fmi2 import FMU2Slave

TICKS, DT, KI, KD = 3000, 0.001, 4.0, 0.05


def run_share(folder: str, kps: list[float]) -> tuple[float, int]:
    """The seconds taken, and how many designs pass."""
    fmu = FMU2Slave(guid=fmpy.read_model_description(folder).guid, modelIdentifier="model", unzipDirectory=folder)
    fmu.instantiate()
    component, put, get, step = fmu.component, fmu.fmi2SetReal, fmu.fmi2GetReal, fmu.fmi2DoStep
    u, y = ((ctypes.c_uint * 1)(fmus.reference(name)) for name in "uy")
    value, passed, started = (ctypes.c_double * 1)(), 0, time.perf_counter()
    for kp in kps:
        fmu.reset()
        fmu.setupExperiment(startTime=0)
        fmu.enterInitializationMode()
        fmu.exitInitializationMode()
        fmu.setBoolean([fmus.reference("enable")], [True])
        integral = before = top = 0.0
        for tick in range(TICKS):
            get(component, y, 1, value)
            e, top = 1 - value[0], max(top, value[0])
            wanted = kp * e + KI * (integral + e * DT) + KD * (e - before) / DT
            value[0], before = max(-10.0, min(10.0, wanted)), e
            if value[0] == wanted:
                integral += e * DT
            put(component, u, 1, value)
            step(component, tick * DT, DT, 1)
        passed += abs(before) <= 0.02 and top <= 1.3
    return time.perf_counter() - started, passed


def sweep(file: Path, runs: int) -> dict[str, float]:
    kps, cores = [0.5 + 7.5 * run / runs for run in range(runs)], os.cpu_count() or 1
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(cores) as pool:
        fmpy.extract(file, folder)
        seconds, passed = zip(*pool.map(partial(run_share, folder), [kps[n::cores] for n in range(cores)]), strict=True)
    return {"runs": runs, "passed": sum(passed), "seconds": max(seconds)}


if __name__ == "__main__":
    path = Path(sys.argv[2])
    if sys.argv[1] == "build":
        print(json.dumps({"file": str(fmus.pack(path, fmus.contents(path.parent, 2, "plant")))}))
    else:
        print(json.dumps(sweep(path, int(sys.argv[3]))))
