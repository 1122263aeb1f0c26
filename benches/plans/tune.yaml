# Gains that ring, to be tuned for every corner.
name: Tuning
plant: actuator
device: {type: pid, params: {kp: 12, ki: 1, kd: 0}}
scenarios:
  - {name: step, setpoint: 1.0, duration: 3.0, dt: 0.001}
requirements:
  - {id: REQ-2, metric: overshoot_pct, max: 5}
  - {id: REQ-4, metric: settling_time_s, max: 0.5}
sweep:
  tolerances: {plant.J: {pct: 25}, plant.b: {pct: 25}}
  corners: true
tune: {device.kp: [0, 20], device.ki: [0, 10], device.kd: [0, 1]}
