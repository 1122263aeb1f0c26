# The reference controller, compiled and called directly.
name: C sweep
plant: actuator
device: {type: c, sources: [../../firmware/pid.c], params: {kp: 2, ki: 1, kd: 0.05}}
scenarios:
  - {name: step, setpoint: 1.0, duration: 3.0, dt: 0.001}
requirements:
  - {id: REQ-1, metric: steady_state_error, max: 0.02}
  - {id: REQ-2, metric: overshoot_pct, max: 30}
  - {id: REQ-3, metric: rise_time_s, max: 0.5}
  - {id: REQ-4, metric: settling_time_s, max: 1.5}
sweep:
  grid:
    device.kp: {from: 0.5, to: 8, steps: 10}
    device.kd: {from: 0.0, to: 0.2, steps: 1000}
