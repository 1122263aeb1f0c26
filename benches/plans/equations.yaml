# The headline sweep with the actuator typed as equations, and a timing requirement.
name: Million designs as equations
plant:
  type: equations
  params: {J: 0.01, b: 0.1, Kt: 1}
  inputs: [u]
  states: {x: 0, v: 0}
  derivatives: {x: v, v: "(Kt * clamp(u, -10, 10) - b * v) / J"}
  outputs: {position: x}
device: {type: pid, params: {ki: 1.0}}
scenarios:
  - {name: step, setpoint: 1.0, duration: 3.0, dt: 0.001}
requirements:
  - {id: REQ-1, metric: steady_state_error, max: 0.02}
  - {id: REQ-2, metric: overshoot_pct, max: 30}
  - {id: REQ-3, metric: rise_time_s, max: 0.5}
  - {id: REQ-4, metric: settling_time_s, max: 1.5}
  - {id: REQ-5, when: setpoint > 0, then: abs(position - setpoint) < 0.05, within: 1}
sweep:
  grid:
    device.kp: {from: 0.5, to: 8, steps: 1000}
    device.kd: {from: 0.0, to: 0.2, steps: 1000}
