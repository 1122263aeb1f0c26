# A sixth-order plant with 12.5 ticks of dead time.
name: Sixth order with dead time
plant: {type: transfer_function, params: {num: 6.4e7, den: [1, 120, 6000, 160000, 2400000, 19200000, 6.4e7], delay: 0.0125}}
device: {type: pid, params: {ki: 1.5}}
scenarios:
  - {name: step, setpoint: 1.0, duration: 3.0, dt: 0.001}
requirements:
  - {id: REQ-1, metric: steady_state_error, max: 0.02}
  - {id: REQ-2, metric: overshoot_pct, max: 30}
  - {id: REQ-3, metric: rise_time_s, max: 0.5}
  - {id: REQ-4, metric: settling_time_s, max: 1.5}
sweep:
  grid:
    device.kp: {from: 0.1, to: 1, steps: 200}
    device.kd: {from: 0.0, to: 0.05, steps: 1000}
