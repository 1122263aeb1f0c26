# peers/loops.py does the same job, with other noise.
name: An oven that radiates, with dead time and a noisy sensor
plant:
  type: equations
  params: {capacity: 500, conduction: 2, radiation: 2.0e-9}
  inputs: [watts]
  states: {temp: 20}
  derivatives: {temp: (watts - conduction * (temp - 20) - radiation * ((temp + 273)^4 - 293^4)) / capacity}
  outputs: {temperature: temp}
device: {type: pid, params: {kd: 0, out_min: 0, out_max: 200}}
actuators: {watts: {delay: 8 s}}
sensors: {temperature: {noise: 0.05}}
scenarios:
  - {name: warm_up, setpoint: 60, duration: 20 min, dt: 0.5}
requirements:
  - {id: PAST, metric: overshoot_pct, max: 2}
  - {id: THERE, metric: settling_time_s, band: 0.5, max: 10 min}
  - {id: SAFE, never: temperature > 62}
sweep:
  grid:
    device.kp: {from: 4, to: 40, steps: 1024}
    device.ki: {from: 0.02, to: 0.3, steps: 1000}
