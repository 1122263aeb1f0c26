"""What happens between two rows: pulses, switches, static friction, and states that almost die out."""

import math

import numpy as np
import pytest
from harness import PROMISED, assert_trace, open_loop, plant, sound_trace
from reference import solve
from scipy import special


def trace(run, states, derivatives, duration, dt, drive=0):
    return sound_trace(open_loop(run, plant(states, derivatives), duration, dt, drive))


@pytest.mark.parametrize("dt", [0.001, 0.02, 0.1])
@pytest.mark.parametrize("wave", ["sin(100 * pi * t)", "sin(angle)"])
def test_charger_gets_every_peak_of_the_mains(run, wave, dt):
    got = trace(run, {"v": 12, "angle": 0}, [f"max(13 * {wave} - v, 0) / 0.1 + command", "100 * pi"], 1, dt)

    def slope(t, s):
        return [max(13 * math.sin(100 * math.pi * t) - s[0], 0) / 0.1]

    assert_trace(got["v_out"], solve(slope, [12], got["t"], max_step=1e-4, scale=0.01)[0], 10 * PROMISED)


@pytest.mark.parametrize("dt", [0.01, 0.02, 0.05])
def test_rectifier_conducts_for_a_sliver_of_each_period(run, dt):
    got = trace(run, {"v": 0}, ["max(10 * sin(100 * pi * t) - v - 0.7, 0) / 1e-4 - v / 10 + command"], 0.5, dt)

    def slope(t, s):
        return [max(10 * math.sin(100 * math.pi * t) - s[0] - 0.7, 0) / 1e-4 - s[0] / 10]

    assert_trace(got["v_out"], solve(slope, [0], got["t"], max_step=5e-5)[0], PROMISED)


@pytest.mark.parametrize(("speed", "dt"), [(100, 0.001), (700, 0.001), (800, 0.01), (3000, 0.01)])
def test_cam_is_closed_for_its_share_of_each_turn(run, speed, dt):
    got = trace(run, {"angle": 0, "closed": 0}, ["command", "if(sin(angle) > 0.9, 1, 0)"], 3, dt, speed)
    turns, rest = np.divmod(speed * got["t"], 2 * math.pi)
    width = 2 * math.acos(0.9)
    assert_trace(got["closed_out"], (turns * width + np.clip(rest - math.asin(0.9), 0, width)) / speed, PROMISED)


def test_square_wave_integrates_to_a_triangle(run):
    got = trace(run, {"y": 0}, ["sign(sin(300 * t)) + command"], 5, 0.001)
    assert_trace(got["y_out"], np.arccos(np.cos(300 * got["t"])) / 300, PROMISED)


def test_pulse_written_as_a_high_power(run):
    got = trace(run, {"y": 0}, ["sin(2 * pi * t + 0.15)^4000 + command"], 2, 0.5)
    assert_trace(got["y_out"], got["t"] * special.beta(0.5, 2000.5) / math.pi, PROMISED)


STATIC_FRICTION = [
    "if(v > 0, 1, if(v < 0, -1, clamp(command, -1.5, 1.5)))",
    "if(v == 0, clamp(command, -1.5, 1.5), sign(v))",
    "if(abs(v) < 1e-7, clamp(command, -1.5, 1.5), sign(v))",
    "if(v < 1e-7 and v > -1e-7, clamp(command, -1.5, 1.5), sign(v))",
]


@pytest.mark.parametrize("friction", STATIC_FRICTION)
@pytest.mark.parametrize("braking", [0, -1.2])
def test_static_friction_holds_up_to_its_limit(run, friction, braking):
    drive = {"steps": [[0, braking], [2, 1.2], [3, 1.6]]}
    got = trace(run, {"v": 1}, [f"command - {friction}"], 4, 0.01, drive)
    t = got["t"]
    assert_trace(got["v_out"], np.maximum(1 - (1 - braking) * t, 0) + 0.6 * np.maximum(t - 3, 0), PROMISED)


@pytest.mark.parametrize("dt", [0.001, 0.1])
@pytest.mark.parametrize(
    "friction", ["v / max(abs(v), 1e-12)", "if(v == 0, 0, v / abs(v))", "tanh(v / 1e-12)", "v / sqrt(v^2 + 1e-24)"]
)
def test_friction_that_is_barely_smoothed_stops_a_mass(run, friction, dt):
    got = trace(run, {"v": 1}, [f"command - {friction}"], 2, dt, {"steps": [[1.5, 0.5]]})
    assert_trace(got["v_out"], np.maximum(1 - got["t"], 0), PROMISED)


def test_puck_slides_to_rest_in_a_plane(run):
    speed = "max(sqrt(a^2 + b^2), 1e-12)"
    got = trace(run, {"a": 3, "b": 4}, [f"command - a / {speed}", f"-b / {speed}"], 8, 0.1)
    assert_trace(got["b_out"], 0.8 * np.maximum(5 - got["t"], 0), PROMISED)


@pytest.mark.parametrize("dt", [0.001, 0.01, 0.5])
@pytest.mark.parametrize("rate", [30, 150])
def test_population_that_almost_dies_out_grows_back_in_as_long(run, rate, dt):
    got = trace(run, {"x": 1}, ["command * x * (1 - x / 2)"], 2, dt, {"steps": [[0, -rate], [1, rate]]})
    assert_trace(got["x_out"], 2 * special.expit(rate * (np.abs(got["t"] - 1) - 1)), 10 * PROMISED)


def test_oscillator_leaves_a_hopf_point_as_late_as_it_came(run):
    growth = "(t - 10 - x^2 - y^2)"
    got = trace(run, {"x": 0.01, "y": 0}, [f"{growth} * x - 5 * y + command", f"{growth} * y + 5 * x"], 22, 0.1)
    logarithm = solve(lambda t, s: [t - 10 - math.exp(2 * s[0])], [math.log(0.01)], got["t"], max_step=0.05)[0]
    assert_trace(got["x_out"], np.exp(logarithm) * np.cos(5 * got["t"]), 10 * PROMISED)
