"""Single runs, and the built-in objects stepped by hand."""

import copy
import csv
import math
import pickle
import threading
import traceback
from dataclasses import dataclass
from decimal import Decimal

import numpy
import pytest

import xiloop
from xiloop import PID, ActuatorPlant, FirstOrderPlant, LoopEngine, LoopResult, PIDDevice, step_metrics


@dataclass
class Integrator(xiloop.Plant):
    start: float = 0.0

    def reset(self):
        self.y = self.start

    def output(self):
        return self.y

    def step(self, command, dt):
        self.y += command * dt
        return self.y


class Gain(xiloop.Device):
    def __init__(self, gain):
        self.gain = gain

    def reset(self):
        self.ticks = 0

    def set_setpoint(self, setpoint):
        self.setpoint = setpoint

    def step(self, measurement, dt):
        self.ticks += 1
        return self.gain * (self.setpoint - measurement)


def test_the_demo_has_its_known_figures():
    result = LoopEngine(PIDDevice(), ActuatorPlant()).run(1.0, 3.0)
    metrics = step_metrics(result)
    assert metrics["overshoot_pct"] == pytest.approx(18.70, abs=0.005)
    assert metrics["settling_time_s"] == pytest.approx(1.224, abs=0.001)
    assert (len(result.t), result.t[0], result.t[-1], type(result.command)) == (3001, 0, 3, list)
    assert step_metrics(result) == pytest.approx(metrics, rel=1e-12)
    assert (metrics["final"], metrics["peak_command"]) == (result.measurement[-1], max(map(abs, result.command)))


@pytest.mark.parametrize("device", [Gain(4), PIDDevice(PID(4, 0, 0))])
@pytest.mark.parametrize("plant", [Integrator(), xiloop.TransferFunctionPlant(num=1, den=[1, 0])])
def test_python_and_built_in_parts_mix(device, plant):
    # Each tick leaves 1 - gain dt of the error.
    result = LoopEngine(device, plant).run(2.0, 1.0, dt=0.01)
    assert result.measurement == pytest.approx([2 - 2 * 0.96**k for k in range(101)], abs=1e-12)


def test_the_objects_themselves_are_reset_and_stepped():
    engine = LoopEngine(Gain(4), Integrator(start=20))
    first, second = engine.run(21, 1, dt=0.01), engine.run(21, 1, dt=0.01)
    assert first == second
    assert (first.measurement[0], engine.device.ticks, engine.plant.y) == (20, 101, first.measurement[-1])


def test_metrics_of_a_lag_follow_edits_to_the_rows():
    t = [k / 1000 for k in range(10001)]
    metrics = step_metrics(LoopResult(t, [1 - math.exp(-at) for at in t], [1.0] * len(t), 1.0))
    # Interpolation errs by O(dt^2).
    assert (metrics["rise_time_s"], metrics["settling_time_s"]) == pytest.approx((math.log(9), math.log(50)), abs=1e-6)
    result = LoopEngine(PIDDevice(), ActuatorPlant()).run(1.0, 3.0)
    result.measurement[1500] = 3.0
    assert step_metrics(result)["overshoot_pct"] == 200
    result.command.pop()
    with pytest.raises(ValueError, match="3001 rows"):
        step_metrics(result)


def test_a_run_that_diverges_has_no_metrics():
    result = LoopEngine(Gain(-1e6), Integrator()).run(1, 5, dt=0.01)
    assert result.status == "diverged"
    assert all(map(math.isnan, step_metrics(result).values()))
    assert "<polyline" in result._repr_html_()
    assert all(map(math.isnan, step_metrics(result).values()))


def test_by_hand_gives_what_the_engine_does():
    pid, plant = PID(kp=3), ActuatorPlant(J=0.02, delay=0.0025)
    result, measurement = LoopEngine(PIDDevice(pid), plant).run(1.0, 0.5), [0.0]
    pid.reset()
    plant.reset()
    for _ in range(500):
        measurement.append(plant.step(pid.update(1.0, measurement[-1], 0.001), 0.001))
    assert measurement == result.measurement


def test_by_hand_follows_changes_of_tick_and_parameters():
    plant = FirstOrderPlant(K=2, tau=0.5)
    plant.step(1, 0.1)
    assert plant.step(1, 0.4) == pytest.approx(2 - 2 * math.exp(-1))
    plant.tau = 0.25
    assert plant.step(1, 0.25) == pytest.approx(2 - 2 * math.exp(-2))
    late = FirstOrderPlant(delay=1)
    late.step(1, 0.1)
    with pytest.raises(ValueError, match="delay"):
        late.step(1, 0.2)


def test_the_pid_law():
    pid = PID(kp=2, ki=10, kd=0.5, out_max=8)
    assert pid.update(1, 0, 0.1) == pytest.approx(2 + 1 + 5)
    assert copy.deepcopy(pid).update(100, 0, 0.1) == 8
    assert pid.update(1, 0.5, 0.1) == pytest.approx(1 + 1.5 - 2.5)
    with pytest.raises(ValueError, match="dt"):
        pid.update(1, 0, 0)


def test_whatever_changes_a_built_in_takes_effect():
    class Stuck(ActuatorPlant):
        def step(self, command, dt):
            return min(super().step(command, dt), 0.25)

    class Off(PID):
        def update(self, setpoint, measurement, dt):
            return 0.0

    patched = ActuatorPlant()
    patched.step = lambda command, dt: 7.0
    assert max(LoopEngine(PIDDevice(), Stuck()).run(1, 1).measurement) == 0.25
    assert max(LoopEngine(PIDDevice(Off()), ActuatorPlant()).run(1, 1).measurement) == 0
    assert LoopEngine(PIDDevice(), patched).run(1, 1).measurement[-1] == 7


def test_on_tick_sees_each_row_and_can_retune_and_stop():
    pid, lengths = PID(kp=1, ki=0, kd=0), []

    def on_tick(result):
        lengths.append(len(result.t))
        pid.kp = 0 if len(result.t) >= 3 else 1
        return len(result.t) == 5

    result = LoopEngine(PIDDevice(pid), ActuatorPlant()).run(1, 3, on_tick=on_tick)
    assert (lengths, result.status, result.t[-1]) == ([1, 2, 3, 4, 5], "stopped", 0.004)
    assert result.command[2] > 0.9 and result.command[3:] == [0, 0]
    engine = LoopEngine(PIDDevice(), ActuatorPlant())
    assert engine.run(1, 1, on_tick=lambda _: None) == engine.run(1, 1) == engine.run(1, 1, on_tick=lambda _: False)


def test_numpy_values_are_numbers():
    plant = xiloop.TransferFunctionPlant(num=numpy.int64(2), den=numpy.array([0.5, 1]))
    result = LoopEngine(PIDDevice(PID(kp=numpy.float32(2))), plant).run(numpy.float64(1), 1)
    assert result.measurement == pytest.approx(LoopEngine(PIDDevice(), FirstOrderPlant()).run(1, 1).measurement)
    plant.step(1, 0.25)
    assert plant.step(1, 0.25) == pytest.approx(2 - 2 * math.exp(-1))


@pytest.mark.parametrize("dt", ["0.001", "0.3", "0.0123456789012", "20"])
def test_times_are_those_of_the_decimal_tick(dt):
    t = LoopEngine(PIDDevice(PID(0, 0, 0)), FirstOrderPlant()).run(1, 100_000 * float(dt), float(dt)).t
    assert t == [float(k * Decimal(dt)) for k in range(100_001)]


def test_real_time_changes_no_value():
    for engine in LoopEngine(PIDDevice(), ActuatorPlant()), LoopEngine(Gain(1), Integrator()):
        assert engine.run(1, 0.02, realtime=True) == engine.run(1, 0.02)


def test_exceptions_keep_their_tracebacks():
    class Broken(Integrator):
        def step(self, command, dt):
            return self.inner()

        def inner(self):
            raise LookupError("no such gear")

    with pytest.raises(LookupError, match="no such gear") as caught:
        LoopEngine(PIDDevice(), Broken()).run(1, 1)
    assert [frame.name for frame in traceback.extract_tb(caught.tb)][-2:] == ["step", "inner"]
    with pytest.raises(ZeroDivisionError):
        LoopEngine(PIDDevice(), ActuatorPlant()).run(1, 1, on_tick=lambda _: 1 / 0)


def test_mistakes_are_named():
    class Forgetful(Integrator):
        def step(self, command, dt):
            pass

    with pytest.raises(TypeError, match=r"step\(\) must return one real number, not NoneType"):
        LoopEngine(PIDDevice(), Forgetful()).run(1, 1)
    with pytest.raises(TypeError, match=r"xiloop\.Device"):
        LoopEngine(ActuatorPlant(), PIDDevice())
    with pytest.raises(xiloop.PlanError, match="`J`"):
        LoopEngine(PIDDevice(), ActuatorPlant(J=0)).run(1, 1)
    for arguments in (1, 1, 0), (math.nan, 1), (1, -1):
        with pytest.raises(xiloop.PlanError):
            LoopEngine(PIDDevice(), ActuatorPlant()).run(*arguments)


def test_python_runs_on_the_callers_thread():
    threads = set()
    LoopEngine(Gain(1), Integrator()).run(1, 0.01, realtime=True, on_tick=lambda _: threads.add(threading.get_ident()))
    assert threads == {threading.get_ident()}


def test_results_survive_csv_and_pickle():
    result = LoopEngine(PIDDevice(), ActuatorPlant()).run(0.5, 0.1)
    assert pickle.loads(pickle.dumps(result)) == result
    result.to_csv("new/step.csv")
    with open("new/step.csv") as file:
        names, *rows = csv.reader(file)
    assert names == ["t", "setpoint", "measurement", "command"]
    assert [tuple(map(float, row)) for row in rows] == list(
        zip(result.t, [0.5] * 101, result.measurement, result.command)
    )
