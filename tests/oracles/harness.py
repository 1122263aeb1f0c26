"""Runs the binary as a user does, and reads its evidence with pyarrow."""

import json
import os
import subprocess
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

ROOT = Path(__file__).resolve().parents[2]
XILOOP = Path(os.environ["XILOOP"]).resolve()

# A plan needs a requirement, even when the test is about its traces.
ANY_REQUIREMENT = [{"id": "runs", "always": "t >= 0"}]
# Hands the scenario's `drive` to the plant, so that the plant is seen alone.
OPEN_LOOP = {"type": "equations", "reads": ["drive"], "writes": ["command"], "each_tick": {"command": "drive"}}

# The accuracy that the plan reference promises, as a share of each signal's range.
PROMISED = 1e-5
# The promise is for smooth plants. At a kink or a jump a method loses its order, and its estimate of the error is only
# good to a factor, so what such a place feeds is allowed ten times as much.
PAST_A_KINK = 1e-4


def xiloop(*arguments, cwd=None):
    return subprocess.run([XILOOP, *map(str, arguments)], capture_output=True, text=True, cwd=cwd, timeout=300)


class Campaign:
    def __init__(self, parent, number, command, plan, options):
        self.plan_file = parent / f"plan{number}.json"
        self.folder = parent / f"evidence{number}"
        self.plan_file.write_text(json.dumps({"requirements": ANY_REQUIREMENT, **plan}, default=lambda a: a.tolist()))
        done = xiloop(command, self.plan_file, "--out", self.folder, *options, cwd=parent)
        self.exit, self.output = done.returncode, done.stdout + done.stderr

    def table(self, name):
        assert (self.folder / name).is_dir(), self.output
        return pq.read_table(self.folder / name)

    @cached_property
    def manifest(self):
        assert (self.folder / "manifest.json").is_file(), self.output
        return json.loads((self.folder / "manifest.json").read_text())

    @cached_property
    def runs(self):
        return self.table("runs").sort_by("run").to_pylist()

    @cached_property
    def checks(self):
        """By run and requirement."""
        return {(row["run"], row["requirement"]): row for row in self.table("checks").to_pylist()}

    @cached_property
    def telemetry(self):
        table = self.table("telemetry")
        return {name: table[name].to_numpy() for name in table.column_names}

    def trace(self, run=0):
        rows = self.telemetry["run"] == run
        assert rows.any(), self.output
        return {name: column[rows] for name, column in self.telemetry.items()}


def scenario(duration, dt, name="only", **keys):
    return {"name": name, "duration": duration, "dt": dt, **keys}


def plant(states, derivatives, **more):
    """Every state is also an output, with `_out` after its name."""
    outputs = {f"{name}_out": name for name in states}
    equations = {"states": states, "derivatives": dict(zip(states, derivatives, strict=True)), "outputs": outputs}
    return {"type": "equations", "inputs": ["command"], **equations, **more}


def open_loop(run, equations, duration, dt, drive=1, **more):
    scenarios = [scenario(duration, dt, inputs={"drive": drive})]
    return run({"plant": equations, "device": OPEN_LOOP, "scenarios": scenarios, **more})


def held(values, dt):
    """A profile that has these values in successive rows."""
    return {"steps": [[round(row * dt, 12), float(value)] for row, value in enumerate(values)]}


def assert_trace(got, wanted, share, what=""):
    """Every row agrees to a share of the wanted signal's range."""
    assert len(got) == len(wanted), what
    error = np.abs(got - wanted)
    scale = np.ptp(wanted) or np.abs(wanted).max()
    row = int(np.argmax(error))
    assert error[row] <= share * scale, f"{what} row {row}: {got[row]} for {wanted[row]}, of a range of {scale}"


def sound_trace(campaign):
    """Of a first run that must have ended well."""
    assert campaign.runs[0]["status"] == "ok", campaign.output
    return campaign.trace()
