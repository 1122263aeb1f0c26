# A heater warms a block from ambient to 60 degrees. It cannot cool, and its heat takes 8 s to reach the sensor, so
# an overshoot takes minutes to undo. 99 % of built units must keep it small.
# To see a failure, mount the sensor further away: xiloop run testplan.yaml --set actuators.watts.delay=40
name: Heater with dead time
plant:
  type: equations
  params: {capacity: 500, conduction: 2, radiation: 2.0e-9, ambient: 20}
  inputs: [watts]
  states: {temp: ambient}
  let: {loss: conduction * (temp - ambient) + radiation * ((temp + 273)^4 - (ambient + 273)^4)}
  derivatives: {temp: (watts - loss) / capacity}
  outputs: {temperature: temp}
device: {type: pid, params: {kp: 14, ki: 0.1, kd: 0, out_min: 0, out_max: 200}}
actuators:
  watts: {delay: 8 s}
sensors:
  temperature: {noise: 0.05}
scenarios:
  - {name: warm_up, setpoint: 60, duration: 20 min, dt: 1 s}
sweep:
  tolerances:
    plant.capacity: {pct: 15}
    plant.conduction: {normal: {mean: 2, sd: 0.1}}
    actuators.watts.delay: {pct: 25}
  corners: true
  samples: 500
requirements:
  - {id: HTR-1, description: Overshoots by less than 2 % of the rise, metric: overshoot_pct, max: 2, min_yield: 0.99}
  - {id: HTR-2, description: Within half a degree in 10 minutes, metric: settling_time_s, band: 0.5, max: 10 min}
  - {id: HTR-3, description: Never scalds, never: temperature > 62}
