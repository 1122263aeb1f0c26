"""The plan language's blocks as plain Python, written from their definitions."""

import math

import numpy as np
from scipy import integrate, linalg, signal


def realise(num, den):
    """A balanced state space of G(s). SciPy's conversion drops small leading coefficients, so it gets only `den`."""
    den, num = np.asarray(den, float) / den[0], np.asarray(num, float) / den[0]
    num = np.pad(num, (len(den) - len(num), 0))
    a, b, _, _ = signal.tf2ss([1.0], den)
    c = (num[1:] - num[0] * den[1:])[None, :]
    a, (scale, _) = linalg.matrix_balance(a, permute=False, separate=True)
    return a, b / scale[:, None], c * scale, np.array([[num[0]]])


def hold(a, b, seconds):
    """What the state and a held input contribute to the state some time later."""
    states, inputs = b.shape
    # A large B would raise expm's count of squarings for nothing, and cost digits.
    size = np.abs(b).max() or 1
    both = linalg.expm(np.block([[a, b / size], [np.zeros((inputs, states + inputs))]]) * seconds)
    return both[:states, :states], both[:states, states:] * size


def sample(a, b, dt, delay):
    """Whole ticks n of dead time, and the matrices of x' = step x + newer u[k - n] + older u[k - n - 1].

    Astrom and Wittenmark's sampling of a system with a time delay.
    """
    ticks = math.floor(delay / dt + 1e-9)
    part = max(delay - ticks * dt, 0)
    rest, newer = hold(a, b, dt - part)
    return ticks, hold(a, b, dt)[0], newer, rest @ hold(a, b, part)[1]


class Linear:
    def __init__(self, system, dt, delay=0.0, initial=None):
        a, b, self.c, self.d = (np.asarray(matrix, float) for matrix in system)
        self.ticks, self.step, self.newer, self.older = sample(a, b, dt, delay)
        self.x = np.zeros(len(a)) if initial is None else np.array(initial, float)
        self.inputs = [np.zeros(b.shape[1])] * (self.ticks + 2)

    def outputs(self):
        return self.c @ self.x + self.d @ self.inputs[-1 - self.ticks]

    def advance(self, inputs):
        self.inputs.append(np.atleast_1d(inputs))
        self.x = self.step @ self.x + self.newer @ self.inputs[-1 - self.ticks]
        self.x += self.older @ self.inputs[-2 - self.ticks]

    def respond(self, inputs):
        """The outputs in each row, one column for each."""
        rows = []
        for row in inputs:
            rows.append(self.outputs())
            self.advance(row)
        return np.array(rows)


def solve(slope, start, t, method="DOP853", scale=1.0, **options):
    """With tolerances 10,000 times tighter than the promise."""
    span, atol = (t[0], t[-1]), 1e-12 * np.asarray(scale)
    solution = integrate.solve_ivp(slope, span, start, method, t, rtol=1e-9, atol=atol, **options)
    assert solution.success
    return solution.y


class Pid:
    def __init__(self, spec):
        self.p = {"kp": 2, "ki": 1, "kd": 0.05, "out_max": 10, "filter": 0, "integral": 0, **spec.get("params", {})}
        self.low, self.high = self.p.get("out_min", -self.p["out_max"]), self.p["out_max"]
        self.on_measurement = spec.get("derivative") == "measurement"
        self.anti_windup = spec.get("anti_windup", "conditional")
        self.term = self.p["ki"] * self.p["integral"]
        self.previous = None if self.on_measurement else 0.0
        self.derivative = 0.0

    def step(self, setpoint, measurement, dt):
        p, error = self.p, setpoint - measurement
        differenced = -measurement if self.on_measurement else error
        difference = 0 if self.previous is None else differenced - self.previous
        self.previous = differenced
        self.derivative = (p["filter"] * self.derivative + p["kd"] * difference) / (p["filter"] + dt)
        term = self.term + p["ki"] * error * dt
        if self.anti_windup == "clamp":
            term = min(max(term, self.low), self.high)
        wanted = p["kp"] * error + term + self.derivative
        command = min(max(wanted, self.low), self.high)
        if self.anti_windup == "back_calculation":
            term += (command - wanted) * dt / p["tracking"]
        if self.anti_windup != "conditional" or command == wanted:
            self.term = term
        return command


def close_loop(plant, pid, setpoints, dt, u_max=math.inf, disturbance=None):
    """The measurement and the command in each row of a single loop."""
    rows = []
    for row, setpoint in enumerate(setpoints):
        measurement = plant.outputs()[0]
        command = pid.step(setpoint, measurement, dt)
        rows.append((measurement, command))
        plant.advance(min(max(command, -u_max), u_max) + (0 if disturbance is None else disturbance[row]))
    return np.array(rows).T


def actuator(J=0.01, b=0.1, Kt=1.0):
    return realise([Kt], [J, b, 0])


def random_roots(rng, order, slowest, fastest):
    """Stable, with sizes spread evenly in their logarithm; some in pairs, damped as lightly as 0.03."""
    roots = []
    while len(roots) < order:
        size = math.exp(rng.uniform(math.log(slowest), math.log(fastest)))
        if order - len(roots) >= 2 and rng.random() < 0.5:
            root = -size * np.exp(1j * math.acos(rng.uniform(0.03, 0.95)))
            roots += [root, root.conjugate()]
        else:
            roots.append(-size)
    return roots


def polynomial(roots):
    """With these roots, and 1 at s = 0."""
    coefficients = np.atleast_1d(np.poly(roots)).real
    return coefficients / coefficients[-1]
