# Dry friction and a table: the plate sticks and slips, and its return spring is steepest about the limp-home angle.
name: Electronic throttle
plant:
  type: equations
  params: {J: 0.002, K: 0.3, damping: 0.04, friction: 0.1}
  inputs: [volts]
  states: {angle: 0.1, w: 0.1}
  let:
    spring: table(angle, [0, 0.18, 0.2, 0.22, 0.6, 1, 1.57], [-0.35, -0.3, 0, 0.3, 0.4, 0.55, 0.8])
  derivatives:
    angle: w
    w: (K * volts - spring - damping * w - friction * sign(w)) / J
  outputs: {opening: angle}
device: {type: pid, derivative: measurement, params: {kp: 20, ki: 120, kd: 0.4, filter: 0.004, out_max: 12}}
sensors: {opening: {noise: 0.001}}
scenarios:
  - {name: open, setpoint: 0.8, duration: 0.2, dt: 2 ms}
requirements:
  - {id: PAST, metric: overshoot_pct, max: 12}
  - {id: THERE, metric: settling_time_s, max: 0.1}
sweep:
  tolerances: {plant.J: {pct: 15}, plant.K: {pct: 10}, plant.friction: {pct: 40}}
  samples: 99999
