"""plans/pendulum.yaml as an expert would write it:  pendulum.py OUT_DIR KP_STEPS

It takes one classical Runge-Kutta step a tick, the fewest there can be, which meets XiLoop's 1e-5 of the range. It is
batched by hand, and has its own sine because the library's does not vectorise.
"""

import math
import sys
from pathlib import Path

import numpy as np
from designs import DT, LANES, NEVER, TICKS, Array, sweep
from numba import njit, prange

GRAVITY, DAMPING, KI, LIMIT = 9.81, 0.5, 60.0, 30.0
# Taylor's series of sin(x) / x in x^2, highest power first. Within half a turn it errs by under 1e-6.
SERIES: tuple[float, ...] = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(8, -1, -1))


@njit(fastmath=True, inline="always")
def sine(x: float) -> float:
    x -= 2 * math.pi * float(np.rint(x / (2 * math.pi)))
    s, c = x * x, SERIES
    high = c[4] + s * (c[3] + s * (c[2] + s * (c[1] + s * c[0])))
    return x * (c[8] + s * (c[7] + s * (c[6] + s * (c[5] + s * high))))


@njit(fastmath=True, inline="always")
def acceleration(x: float, v: float, u: float) -> float:
    return u - GRAVITY * float(sine(x)) - DAMPING * v


@njit(fastmath=True, inline="always")
def rk4(x: float, v: float, u: float) -> tuple[float, float]:
    a1 = acceleration(x, v, u)
    v2 = v + DT / 2 * a1
    a2 = acceleration(x + DT / 2 * v, v2, u)
    v3 = v + DT / 2 * a2
    a3 = acceleration(x + DT / 2 * v2, v3, u)
    v4 = v + DT * a3
    a4 = acceleration(x + DT * v3, v4, u)
    return x + DT / 6 * (v + 2 * (v2 + v3) + v4), v + DT / 6 * (a1 + 2 * (a2 + a3) + a4)


def batched(kp: Array, kd: Array) -> Array:
    out = np.empty((5, len(kp)))
    for batch in prange(len(kp) // LANES):
        first = batch * LANES
        p, d = kp[first : first + LANES].copy(), kd[first : first + LANES] / DT
        x, v, integral, before = np.zeros(LANES), np.zeros(LANES), np.zeros(LANES), np.zeros(LANES)
        top, effort, settled = np.zeros(LANES), np.zeros(LANES), np.zeros(LANES)
        low, high = np.full(LANES, NEVER), np.full(LANES, NEVER)
        for tick in range(TICKS):
            k = float(tick)
            for j in range(LANES):
                e, held = 1 - x[j], integral[j]
                grown = held + e * DT
                wanted = p[j] * e + KI * grown + d[j] * (e - before[j])
                u = max(-LIMIT, min(LIMIT, wanted))
                integral[j], before[j] = grown if u == wanted else held, e
                y, speed = rk4(x[j], v[j], u)
                x[j], v[j] = y, speed
                top[j], effort[j] = max(top[j], y), max(effort[j], abs(u))
                low[j] = min(low[j], k if y >= 0.1 else NEVER)
                high[j] = min(high[j], k if y >= 0.9 else NEVER)
                settled[j] = max(settled[j], k if abs(y - 1) > 0.02 else 0.0)
        for j in range(LANES):
            i = first + j
            out[0, i], out[1, i], out[2, i] = top[j], effort[j], high[j] - low[j]
            out[3, i], out[4, i] = settled[j], x[j]
    return out


if __name__ == "__main__":
    kernel = njit(parallel=True, fastmath=True, cache=True)(batched)
    sweep(kernel, np.linspace(10, 60, int(sys.argv[2])), np.linspace(2, 12, 1000), Path(sys.argv[1]))
