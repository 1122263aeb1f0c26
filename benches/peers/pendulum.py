"""plans/pendulum.yaml in Numba:  pendulum.py {expert|numba} OUT_DIR KP_STEPS

Both take one classical Runge-Kutta step a tick, the fewest there can be, which meets XiLoop's 1e-5 of the range.
`numba` is the plain parallel loop. `expert` is batched by hand, and has its own sine because the library's does not
vectorise.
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
def acceleration(x: float, v: float, u: float, own_sine: bool) -> float:
    return u - GRAVITY * (sine(x) if own_sine else math.sin(x)) - DAMPING * v


@njit(fastmath=True, inline="always")
def rk4(x: float, v: float, u: float, own_sine: bool) -> tuple[float, float]:
    a1 = acceleration(x, v, u, own_sine)
    v2 = v + DT / 2 * a1
    a2 = acceleration(x + DT / 2 * v, v2, u, own_sine)
    v3 = v + DT / 2 * a2
    a3 = acceleration(x + DT / 2 * v2, v3, u, own_sine)
    v4 = v + DT * a3
    a4 = acceleration(x + DT * v3, v4, u, own_sine)
    return x + DT / 6 * (v + 2 * (v2 + v3) + v4), v + DT / 6 * (a1 + 2 * (a2 + a3) + a4)


def one_at_a_time(kp: Array, kd: Array) -> Array:
    out = np.empty((5, len(kp)))
    for j in prange(len(kp)):
        p, d = float(kp[j]), float(kd[j]) / DT
        x = v = integral = before = top = effort = settled = 0.0
        low = high = NEVER
        for k in range(TICKS):
            e = 1 - x
            wanted = p * e + KI * (integral + e * DT) + d * (e - before)
            u = max(-LIMIT, min(LIMIT, wanted))
            if u == wanted:
                integral += e * DT
            x, v = rk4(x, v, u, False)
            before = e
            top, effort = max(top, x), max(effort, abs(u))
            if x >= 0.1:
                low = min(low, k)
            if x >= 0.9:
                high = min(high, k)
            if abs(x - 1) > 0.02:
                settled = k
        out[0, j], out[1, j], out[2, j], out[3, j], out[4, j] = top, effort, high - low, settled, x
    return out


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
                y, speed = rk4(x[j], v[j], u, True)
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
    kernel = njit(parallel=True, fastmath=True, cache=True)(batched if sys.argv[1] == "expert" else one_at_a_time)
    sweep(kernel, np.linspace(10, 60, int(sys.argv[3])), np.linspace(2, 12, 1000), Path(sys.argv[2]))
