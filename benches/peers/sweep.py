"""plans/sweep.yaml as people write it today:  sweep.py {expert|python} OUT_DIR KP_STEPS

`expert` is the one to beat: a Numba kernel batched by hand so that it vectorises, for this one model, with fast-math
and a warm compile cache. `python` is the plain loop, uncompiled.
"""

import sys
from pathlib import Path

import numpy as np
from designs import DT, LANES, NEVER, TICKS, Array, sweep
from numba import njit, prange

# The default actuator, held exactly over one tick.
DECAY = float(np.exp(-10 * DT))
X_V, V_U, X_U = (1 - DECAY) / 10, 10 * (1 - DECAY), 10 * DT - (1 - DECAY)


def one_at_a_time(kp: Array, kd: Array) -> Array:
    out = np.empty((5, len(kp)))
    for j in range(len(kp)):
        p, d = float(kp[j]), float(kd[j]) / DT
        x = v = integral = before = top = effort = settled = 0.0
        low = high = NEVER
        for k in range(TICKS):
            e = 1 - x
            wanted = p * e + (integral + e * DT) + d * (e - before)
            u = max(-10.0, min(10.0, wanted))
            if u == wanted:
                integral += e * DT
            x, v, before = x + X_V * v + X_U * u, DECAY * v + V_U * u, e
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
                wanted = p[j] * e + grown + d[j] * (e - before[j])
                u = max(-10.0, min(10.0, wanted))
                integral[j], before[j] = grown if u == wanted else held, e
                y = x[j] + X_V * v[j] + X_U * u
                x[j], v[j] = y, DECAY * v[j] + V_U * u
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
    compiled = njit(parallel=True, fastmath=True, cache=True)
    kernel = compiled(batched) if sys.argv[1] == "expert" else one_at_a_time
    sweep(kernel, np.linspace(0.5, 8, int(sys.argv[3])), np.linspace(0, 0.2, 1000), Path(sys.argv[2]))
