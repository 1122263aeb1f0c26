"""`amplitude`, `gain_db`, `phase_deg` and `thd_pct` against sums of sines, whose answers are their own coefficients."""

import math

import numpy as np
import pytest
from harness import Campaign, scenario

DT, METRICS = 0.001, ["amplitude", "gain_db", "phase_deg", "thd_pct"]
# An offset and harmonics below the Nyquist frequency are all that these signals hold, so least squares leaves no
# residue and only rounding remains: 1e-16 of a phase of up to 1e3, times an offset of up to 1e3 amplitudes, times the
# fit's conditioning. Each metric is allowed what this share of the component would do to it.
EXACT = 1e-7
ORDERS = [2, 3, 7, 16, 39, 40]


def assert_metrics(campaign, number, wanted, what="", leak=0):
    allowed = {"amplitude": wanted["amplitude"], "gain_db": 20 / math.log(10), "phase_deg": 180 / math.pi}
    for name, value in wanted.items():
        check = campaign.checks[number, name]
        share = EXACT if name == "thd_pct" else EXACT + leak
        assert check["measured"] == pytest.approx(value, abs=share * allowed.get(name, 100)), (what, check)
        assert check["verdict"] == "PASS", (what, check)


def requirements(**keys):
    rules = [{"id": name, "metric": name, "signal": "y", "max": 1e9} for name in METRICS]
    return [rule | ({"reference": "r"} if rule["id"] in ["gain_db", "phase_deg"] else {}) | keys for rule in rules]


def source(y, r, duration, **keys):
    device = {"type": "equations", "reads": [], "writes": ["y", "r"], "each_tick": {"y": y, "r": r}}
    return {"plant": "none", "device": device, "scenarios": [scenario(duration, DT)], "telemetry": "none", **keys}


class Wave:
    """A signal with an offset and harmonics, and a reference with an offset."""

    def __init__(self, rng, rows_a_period, orders=ORDERS):
        self.size, self.reference_size = (10 ** rng.uniform(-2, 2, 2)).tolist()
        self.phase, self.reference_phase = rng.uniform(-math.pi, math.pi, 2).tolist()
        self.offset = self.size * float(rng.choice([0, -3, 1000]))
        self.harmonics = {n: rng.uniform(0.01, 0.3) for n in orders if n < rows_a_period / 2}

    def y(self, hz):
        terms = [f"{share} * sin(2 * pi * {n} * {hz} * t + {n})" for n, share in self.harmonics.items()]
        return f"{self.offset} + {self.size} * ({' + '.join([f'sin(2 * pi * {hz} * t + {self.phase})', *terms])})"

    def r(self, hz):
        return f"5 + {self.reference_size} * sin(2 * pi * {hz} * t + {self.reference_phase})"

    def leak(self, rows):
        """The share of the component by which harmonics may move it, since only `thd_pct` is defined to fit them all.

        One that is left out is orthogonal to the component, but for the part of a row by which the rows miss whole
        periods, and a row has a weight of 2 / rows. A short window is still held to 0.1 %, or it would prove little.
        """
        return min(2 / rows * sum(self.harmonics.values()), 1e-3)

    def metrics(self, scale=1):
        return {
            "amplitude": self.size * scale,
            "gain_db": 20 * math.log10(self.size * scale / self.reference_size),
            "phase_deg": math.degrees(math.remainder(self.phase - self.reference_phase, 2 * math.pi)),
            "thd_pct": 100 * math.hypot(*self.harmonics.values()),
        }


def only_measurable(wanted, rows_a_period):
    """With no harmonic below the Nyquist frequency there is no distortion to speak of."""
    return {name: value for name, value in wanted.items() if name != "thd_pct" or rows_a_period > 4}


@pytest.mark.parametrize("orders", [[], ORDERS], ids=["pure", "harmonics"])
@pytest.mark.parametrize("periods", [2.05, 3.7, 19.2, 200.4])
@pytest.mark.parametrize("rows_a_period", [2.3, 3.1, 4.3, 6.7, 16.67, 80.5, 333.3, 4999.7])
def test_closed_forms(run, rows_a_period, periods, orders):
    rng = np.random.default_rng([round(rows_a_period * 10), round(periods), len(orders)])
    wave, hz = Wave(rng, rows_a_period, orders), 1 / (rows_a_period * DT)
    duration = math.ceil(periods * rows_a_period) * DT
    campaign = run(source(wave.y(hz), wave.r(hz), round(duration, 3), requirements=requirements(hz=hz)))
    assert_metrics(
        campaign,
        0,
        only_measurable(wave.metrics(), rows_a_period),
        leak=wave.leak(math.floor(duration * hz) * rows_a_period),
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_swept_frequency_and_only_whole_periods(run, seed):
    """What lies before the last whole periods of the window, or after it, is spoilt."""
    rng = np.random.default_rng(seed)
    wave, bases = Wave(rng, 15), rng.uniform(1.5, 30, 70).tolist()
    spoilt = "(t < 0.9 - floor(0.8 * 2 * base) / (2 * base) - 1.001 * dt or t > 0.9)"
    plan = source(f"{wave.y('2 * base')} + 1e4 * {spoilt}", wave.r("2 * base"), 1, params={"base": 5})
    plan["requirements"] = requirements(hz="2 * base", to=0.9, **{"from": 0.1})
    campaign = run(plan | {"sweep": {"grid": {"params.base": bases}}})
    for number, base in enumerate(bases):
        assert_metrics(campaign, number, wave.metrics(), base, wave.leak(math.floor(1.6 * base) / (2 * base * DT)))


@pytest.mark.parametrize("periods", [2, 5, 12])
def test_every_whole_period_counts(run, periods):
    """The first whole period is twice as large, so the amplitude is the mean of them all."""
    hz = 1 / (1234.5 * DT)
    duration = round((periods + 0.6) / hz, 3)
    since = f"(t - {duration - periods / hz})"
    y = f"if({since} * {hz} < 1, 2, 1) * sin(2 * pi * {hz} * {since})"
    campaign = run(source(y, "0", duration, requirements=requirements(hz=hz)[:1]))
    # The sum over rows stands for an integral, and errs by at most a row in a period.
    assert campaign.checks[0, "amplitude"]["measured"] == pytest.approx(1 + 1 / periods, rel=1 / 1234.5)


def test_harmonics_past_the_fortieth_are_no_distortion(run):
    hz = 1 / (500.3 * DT)
    y = f"sin(2 * pi * {hz} * t) + 0.1 * sin(2 * pi * {40 * hz} * t) + 0.2 * sin(2 * pi * {41 * hz} * t)"
    campaign = run(source(y, "0", 10.2, requirements=requirements(hz=hz)[3:]))
    # The 41st is not fitted. Up to a row of it is left over in 10,000, which is 2 x 20 % / 10,000 in the 40th.
    assert campaign.checks[0, "thd_pct"]["measured"] == pytest.approx(10, abs=0.004)


@pytest.mark.parametrize("bound", ["min", "max"])
@pytest.mark.parametrize("window", [{}, {"from": 0.017}, {"from": 0.017, "to": 0.25}], ids=str)
def test_the_worst_window_of_a_sequence(run, window, bound):
    rng = np.random.default_rng(len(window))
    wave, frequencies = Wave(rng, 15), rng.uniform(11, 60, 70).tolist()
    steps = [
        {"name": "soft", "for": "0.017 + 2.6 / f", "inputs": {"scale": 0.5}},
        {"name": "pause", "for": "0.3 / f", "inputs": {"scale": 0}},
        {"name": "loud", "for": "0.017 + 7.3 / f", "inputs": {"scale": 3}},
        {"name": "rest", "for": 0.02, "inputs": {"scale": 0}},
    ]
    plan = source(f"scale * ({wave.y('f')})", wave.r("f"), 2, params={"f": 20})
    plan["device"]["reads"] = ["scale"]
    plan["scenarios"][0] |= {"inputs": {"scale": 0}, "sequence": steps}
    bounds = {"min": -1e4, "max": 1e6} if bound == "min" else {"max": 1e4}
    plan["requirements"] = requirements(hz="f", during="scale > 0", **window, **bounds)
    campaign = run(plan | {"sweep": {"grid": {"params.f": frequencies}}})
    for number, hz in enumerate(frequencies):
        assert_metrics(campaign, number, wave.metrics(0.5 if bound == "min" else 3), hz, wave.leak(2 / (hz * DT)))


@pytest.mark.parametrize("steps", ["jitter", "random", "two rates"])
@pytest.mark.parametrize("rows_a_period", [23.7, 411.3])
def test_a_log_with_uneven_steps(tmp_path, rows_a_period, steps):
    rng = np.random.default_rng([round(rows_a_period), len(steps)])
    wave, hz, rows = Wave(rng, rows_a_period / 2), 1 / (rows_a_period * DT), round(9.4 * rows_a_period)
    gaps = {
        "jitter": rng.uniform(0.95, 1.05, rows),
        "random": rng.uniform(0.2, 1.8, rows),
        "two rates": np.where(np.arange(rows) < 0.6 * rows, 0.6, 1.6),
    }[steps]
    t = np.concatenate([[0], np.cumsum(gaps * DT)])
    columns = [eval(text, {"sin": np.sin, "pi": np.pi, "t": t}) for text in [wave.y(hz), wave.r(hz)]]
    np.savetxt(tmp_path / "log.csv", np.column_stack([t, *columns]), "%.17g", ",", header="t,y,r", comments="")
    plan = source("0", "0", math.floor(t[-1] / DT) * DT, requirements=requirements(hz=hz))
    # Least squares needs no even steps, so this is held to the same as a simulation.
    campaign = Campaign(tmp_path, 0, "judge", plan, ["--log", "log.csv"])
    assert_metrics(campaign, 0, wave.metrics(), leak=wave.leak(rows))


TONE = "sin(2 * pi * f * t + 1)"


@pytest.mark.parametrize(
    ("y", "r", "hz", "keys", "undecided"),
    [
        pytest.param(TONE, TONE, 2, {}, [], id="two periods exactly"),
        pytest.param(TONE, TONE, 1.99, {}, METRICS, id="under two periods"),
        pytest.param(TONE, TONE, 10, {"from": 0.81}, METRICS, id="under two periods in the window"),
        pytest.param(TONE, TONE, 10, {"during": "t < 0.15 or t > 0.85"}, METRICS, id="under two in each stretch"),
        pytest.param(TONE, TONE, 10, {"during": "y > 2"}, METRICS, id="no window"),
        pytest.param(TONE, TONE, 10, {"to": 1.5}, METRICS, id="a window that outlasts the run"),
        pytest.param(TONE, TONE, 500, {}, METRICS, id="at Nyquist"),
        pytest.param(TONE, TONE, 730, {}, METRICS, id="above Nyquist"),
        pytest.param(TONE, "0", 10.3, {}, ["gain_db", "phase_deg"], id="a reference of zero"),
        pytest.param(TONE, "12.3", 10.3, {}, ["gain_db", "phase_deg"], id="a constant reference"),
        pytest.param(TONE, "sin(4 * pi * f * t)", 10.3, {}, ["gain_db", "phase_deg"], id="a harmonic as reference"),
        pytest.param("12.3", TONE, 10.3, {}, ["phase_deg", "thd_pct"], id="a constant signal"),
        pytest.param("sin(6 * pi * f * t)", TONE, 10.3, {}, ["phase_deg", "thd_pct"], id="a harmonic as signal"),
        pytest.param(TONE, TONE, 10.3, {"signal": "y + 0 * sqrt(abs(t - 0.5) - 0.01)"}, METRICS, id="no number"),
    ],
)
def test_what_cannot_be_measured_is_inconclusive(run, y, r, hz, keys, undecided):
    # The frequency is swept, so that the plan cannot be refused for it.
    plan = source(y, r, 1, params={"f": 25}, requirements=requirements(hz="f", **keys))
    campaign = run(plan | {"sweep": {"grid": {"params.f": [25, hz]}}})
    verdicts = {name: campaign.checks[1, name]["verdict"] for name in METRICS}
    assert verdicts == {name: "INCONCLUSIVE" if name in undecided else "PASS" for name in METRICS}, campaign.output
    assert all(campaign.checks[1, name]["note"] for name in undecided)
