# peers/loops.py does the same job.
name: A drone in a plane, flown to a point
plant:
  type: equations
  params: {m: 1, I: 0.01, arm: 0.2, lag: 0.03, drag: 0.1, g: 9.81}
  inputs: [left, right]
  states: {x: 0, z: 0, a: 0, vx: 0, vz: 0, w: 0, fl: 4.905, fr: 4.905}
  derivatives:
    x: vx
    z: vz
    a: w
    vx: ((fl + fr) * sin(a) - drag * vx * abs(vx)) / m
    vz: ((fl + fr) * cos(a) - drag * vz * abs(vz)) / m - g
    w: (fl - fr) * arm / I
    fl: (left - fl) / lag
    fr: (right - fr) / lag
  outputs: {east: x, up: z, tilt: a, east_rate: vx, up_rate: vz, tilt_rate: w}
device:
  type: equations
  params: {kx: 0.3, kv: 0.3}
  reads: [setpoint, east, up, tilt, east_rate, up_rate, tilt_rate]
  writes: [left, right]
  each_tick:
    lean: clamp(kx * (setpoint - east) - kv * east_rate, -0.5, 0.5)
    lift: 4.905 + 6 * (1 - up) - 3 * up_rate
    turn: 2.5 * (lean - tilt) - 0.4 * tilt_rate
    left: clamp(lift + turn, 0, 10)
    right: clamp(lift - turn, 0, 10)
scenarios:
  - {name: hop, setpoint: 2, duration: 6, dt: 2 ms}
requirements:
  - {id: LEVEL, always: abs(tilt) <= 0.6}
  - {id: PAST, metric: overshoot_pct, signal: east, max: 10}
  - {id: THERE, metric: settling_time_s, signal: east, max: 3}
sweep:
  grid:
    device.kx: {from: 0.1, to: 1.0, steps: 128}
    device.kv: {from: 0.1, to: 0.6, steps: 1000}
