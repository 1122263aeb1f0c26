"""A resonator in C is narrower than the lines of a first injection. Its true margins must be found all the same."""

import numpy as np
import pytest

DT, COIL, OHMS, KP, KI = 1e-4, 0.002, 0.1, 5, 250
CODE = """
#include <math.h>
#include <string.h>
static float setpoint, turn, gain, sum, a, b;
void xiloop_reset(void) { sum = a = b = 0; }
int xiloop_set(const char *name, float value) {
    *(!strcmp(name, "turn") ? &turn : !strcmp(name, "gain") ? &gain : &setpoint) = value;
    return 0;
}
void xiloop_step(const float *reads, float *writes, float dt) {
    float error = setpoint - reads[0], next = cosf(turn) * a - sinf(turn) * b + error * dt;
    b = sinf(turn) * a + cosf(turn) * b;
    a = next;
    sum += error * dt;
    writes[0] = 5 * error + 250 * sum + gain * a;
}
"""


def loop_gain(turn, gain):
    """The numerator and denominator in z: a PI and a resonator, around a coil with a tick of dead time."""
    kept = np.exp(-OHMS * DT / COIL)
    integrator, resonator = np.poly1d([1, -1]), np.poly1d([1, -2 * np.cos(turn), 1])
    law = (KP * integrator + np.poly1d([KI * DT, 0])) * resonator
    law += np.poly1d([gain * DT, -gain * DT * np.cos(turn), 0]) * integrator
    return law * ((1 - kept) / OHMS), integrator * resonator * np.poly1d([1, -kept, 0])


@pytest.mark.parametrize(("harmonic", "gain"), [(5, 100), (11, 300), (13, 100), (19, 100), (25, 50), (19, 20)])
def test_a_resonator_is_never_missed(run, tmp_path, harmonic, gain):
    turn, source = 2 * np.pi * 50 * harmonic * DT, tmp_path / "resonator.c"
    source.write_text(CODE)
    check = run(
        {
            "plant": {"type": "transfer_function", "params": {"num": 1, "den": [COIL, OHMS], "delay": DT}},
            "device": {"type": "c", "sources": [str(source)], "params": {"turn": turn, "gain": gain}},
            "scenarios": [{"name": "only", "setpoint": 1, "duration": 0.1, "dt": DT}],
            "requirements": [{"id": "PM", "metric": "phase_margin_deg", "min": 0}],
        }
    ).checks[0, "PM"]
    num, den = loop_gain(turn, gain)
    if np.abs((num + den).roots).max() > 1:
        assert check["verdict"] in ("FAIL", "INCONCLUSIVE")
        return
    z = np.exp(1j * np.linspace(1e-3, np.pi, 4_000_000))
    gains = num(z) / den(z)
    at_unity = gains[np.flatnonzero(np.diff(np.abs(gains) > 1))]
    assert check["measured"] == pytest.approx(np.degrees(np.abs(np.angle(-at_unity))).min(), abs=1), check
