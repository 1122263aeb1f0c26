# 10,000 runs whose 30 million rows are all kept.
name: Every trace kept
plant: actuator
scenarios:
  - {name: step, setpoint: 1.0, duration: 3.0, dt: 0.001}
requirements:
  - {id: REQ-1, metric: steady_state_error, max: 0.02}
  - {id: REQ-2, metric: overshoot_pct, max: 30}
  - {id: REQ-3, metric: rise_time_s, max: 0.5}
  - {id: REQ-4, metric: settling_time_s, max: 1.5}
telemetry: all
sweep:
  grid:
    device.kp: {from: 0.5, to: 8, steps: 100}
    device.kd: {from: 0.0, to: 0.2, steps: 100}
