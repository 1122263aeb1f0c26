# A timing requirement on 100,000 runs. peers/timing.py judges the same rule.
name: Timing requirement
plant: actuator
scenarios:
  - {name: steps, setpoint: {steps: [[0, 1], [1, 0], [2, 1]]}, duration: 3.0, dt: 0.001}
requirements:
  - {id: T-1, when: setpoint > 0.5, then: measurement > 0.9, within: 0.3, hold: 0}
sweep:
  grid:
    device.kp: {from: 0.5, to: 8, steps: 100}
    device.kd: {from: 0.0, to: 0.2, steps: 1000}
