# A nonlinear plant. peers/pendulum.py does the same job.
name: Pendulum sweep
plant:
  type: equations
  params: {g: 9.81, damping: 0.5}
  inputs: [torque]
  states: {angle: 0, speed: 0}
  derivatives: {angle: speed, speed: torque - g * sin(angle) - damping * speed}
  outputs: {theta: angle}
device: {type: pid, params: {ki: 60, out_max: 30}}
scenarios:
  - {name: step, setpoint: 1.0, duration: 3.0, dt: 0.001}
requirements:
  - {id: REQ-1, metric: steady_state_error, max: 0.02}
  - {id: REQ-2, metric: overshoot_pct, max: 30}
  - {id: REQ-3, metric: rise_time_s, max: 0.5}
  - {id: REQ-4, metric: settling_time_s, max: 1.5}
sweep:
  grid:
    device.kp: {from: 10, to: 60, steps: 100}
    device.kd: {from: 2, to: 12, steps: 1000}
