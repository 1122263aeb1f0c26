# A lag as an FMU. peers/fmu.py builds it, and runs the same loop.
name: FMU sweep
plant: {type: fmu, file: lag.fmu}
device: {type: pid, reads: [setpoint, y], writes: [u], params: {ki: 4}}
scenarios:
  - {name: step, setpoint: 1.0, duration: 3.0, dt: 0.001, inputs: {mode: 0, enable: 1}}
requirements:
  - {id: REQ-1, metric: steady_state_error, signal: y, max: 0.02}
  - {id: REQ-2, metric: overshoot_pct, signal: y, max: 30}
sweep:
  grid:
    device.kp: {from: 0.5, to: 8, steps: 100}
    device.kd: {from: 0.0, to: 0.1, steps: 50}
