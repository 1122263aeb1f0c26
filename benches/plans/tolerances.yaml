# A million units, each with matrices of its own.
name: Million-unit sweep
plant: actuator
scenarios:
  - {name: step, setpoint: 1.0, duration: 3.0, dt: 0.001}
requirements:
  - {id: REQ-1, metric: steady_state_error, max: 0.02}
  - {id: REQ-2, metric: overshoot_pct, max: 30}
  - {id: REQ-3, metric: rise_time_s, max: 0.5}
  - {id: REQ-4, metric: settling_time_s, max: 1.5}
sweep:
  tolerances: {plant.J: {pct: 20}, plant.b: {pct: 20}, plant.Kt: {normal: {mean: 1, sd: 0.02}}}
  samples: 999999
