"""The installed package against plain Python doing the same job, and what a cluster costs for each shard.

Usage: python benches/python_package.py    (needs a release build of `xiloop[cluster]`)
"""

import math
import statistics
import tempfile
import time
from pathlib import Path

import xiloop

TICKS, DT = 3000, 0.001

# The default actuator, held exactly over one tick.
DECAY = math.exp(-10 * DT)
X_V, V_U, X_U = (1 - DECAY) / 10, 10 * (1 - DECAY), 10 * DT - (1 - DECAY)


class Actuator(xiloop.Plant):
    def reset(self):
        self.x = self.v = 0.0

    def step(self, command, dt):
        u = 10.0 if command > 10.0 else -10.0 if command < -10.0 else command
        v = self.v
        self.v = DECAY * v + V_U * u
        x = self.x = self.x + X_V * v + X_U * u
        return x


class Controller:
    def __init__(self):
        self.kp, self.ki, self.kd, self.limit = 2.0, 1.0, 0.05, 10.0
        self.integral = self.previous = 0.0

    def update(self, setpoint, measurement, dt):
        error, limit = setpoint - measurement, self.limit
        integral = self.integral + error * dt
        wanted = self.kp * error + self.ki * integral + self.kd * (error - self.previous) / dt
        self.previous = error
        if -limit <= wanted <= limit:
            self.integral = integral
            return wanted
        return limit if wanted > 0 else -limit


def metrics_of(t, y, u):
    """The six metrics of a unit step, on the grid of ticks, with as much as possible left to built-in functions."""
    low = next(k for k, value in enumerate(y) if value >= 0.1)
    high = next(k for k in range(low, len(y)) if y[k] >= 0.9)
    outside = next(k for k in range(len(y) - 1, -1, -1) if not 0.98 <= y[k] <= 1.02)
    return {
        "rise_time_s": t[high] - t[low],
        "overshoot_pct": 100 * (max(y) - 1),
        "steady_state_error": abs(1 - y[-1]),
        "settling_time_s": t[outside + 1],
        "final": y[-1],
        "peak_command": max(max(u), -min(u)),
    }


def plain_objects():
    """A controller and a plant as objects, which is the job that a LoopEngine does."""
    plant = Actuator()
    plant.reset()
    update, step, measurement, y, u = Controller().update, plant.step, 0.0, [], []
    for _ in range(TICKS + 1):
        command = update(1.0, measurement, DT)
        y.append(measurement)
        u.append(command)
        measurement = step(command, DT)
    return metrics_of([k * DT for k in range(TICKS + 1)], y, u)


def plain_inlined():
    """The same loop with no calls and all its state in local variables, which serves this one model alone."""
    x = v = integral = previous = 0.0
    dt, decay, x_v, v_u, x_u, y, u = DT, DECAY, X_V, V_U, X_U, [], []
    for _ in range(TICKS + 1):
        error = 1.0 - x
        grown = integral + error * dt
        command = 2.0 * error + grown + 0.05 * (error - previous) / dt
        previous = error
        if -10.0 <= command <= 10.0:
            integral = grown
        else:
            command = 10.0 if command > 0 else -10.0
        y.append(x)
        u.append(command)
        x, v = x + x_v * v + x_u * command, decay * v + v_u * command
    return metrics_of([k * dt for k in range(TICKS + 1)], y, u)


def built_in():
    return xiloop.step_metrics(xiloop.LoopEngine(xiloop.PIDDevice(), xiloop.ActuatorPlant()).run(1.0, 3.0))


def built_in_with_lists():
    result = xiloop.LoopEngine(xiloop.PIDDevice(), xiloop.ActuatorPlant()).run(1.0, 3.0)
    metrics = xiloop.step_metrics(result)
    assert len(result.t) == len(result.measurement) == len(result.command)
    return metrics


def python_plant():
    return xiloop.step_metrics(xiloop.LoopEngine(xiloop.PIDDevice(), Actuator()).run(1.0, 3.0))


def medians(jobs, rounds, repeats=1):
    """Each job's median seconds. The jobs take turns, so that a change in the machine's load falls on all alike."""
    times = [[] for _ in jobs]
    for _ in range(rounds):
        for job, taken in zip(jobs, times):
            start = time.perf_counter()
            for _ in range(repeats):
                job()
            taken.append((time.perf_counter() - start) / repeats)
    return [statistics.median(taken) for taken in times]


def show(label, *cells):
    print(f"{label:38}" + "".join(f"{cell:>11}" if isinstance(cell, str) else f"{cell:11.1f}" for cell in cells))


def single_runs():
    jobs = {
        "plain Python, objects": plain_objects,
        "plain Python, inlined": plain_inlined,
        "XiLoop, built-in plant": built_in,
        "XiLoop, built-in plant, lists read": built_in_with_lists,
        "XiLoop, Python plant": python_plant,
    }
    expected = plain_objects()
    for name, job in jobs.items():
        # The peers' times are on the grid of ticks.
        assert all(abs(value - expected[metric]) <= DT for metric, value in job().items()), name
    seconds = medians(jobs.values(), rounds=41, repeats=25)
    show("One step of 3000 ticks, with metrics", "us", "M ticks/s", "x objects", "x inlined")
    for name, taken in zip(jobs, seconds):
        show(name, taken * 1e6, TICKS / taken / 1e6, seconds[0] / taken, seconds[1] / taken)


def cluster():
    from distributed import Client, LocalCluster

    plan = {
        "plant": "actuator",
        "scenarios": [{"name": "step", "setpoint": 1, "duration": 3}],
        "sweep": {
            "grid": {"device.kp": {"from": 1, "to": 8, "steps": 100}, "device.kd": {"from": 0, "to": 0.2, "steps": 100}}
        },
        "requirements": [{"id": "OVERSHOOT", "metric": "overshoot_pct", "max": 30}],
    }
    few, many = 4, 36
    # With one worker, no shard's cost hides behind another's.
    workers = LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    show("10,000 runs on one worker, in ms", "local", f"{few} shards", f"{many} shards", "per shard")
    with workers, Client(workers) as client, tempfile.TemporaryDirectory() as folder:
        for telemetry in "auto", "none":

            def job(telemetry=telemetry, **options):
                return lambda: xiloop.run(plan, out=Path(tempfile.mkdtemp(dir=folder)), telemetry=telemetry, **options)

            jobs = [job(jobs=1), job(client=client, shards=few), job(client=client, shards=many)]
            local, short, long = (1e3 * taken for taken in medians(jobs, rounds=5))
            show(f"telemetry: {telemetry}", local, short, long, (long - short) / (many - few))


if __name__ == "__main__":
    single_runs()
    print()
    cluster()
