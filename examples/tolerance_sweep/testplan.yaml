# Do the gains hold on every unit that the factory may build? Nine designs each meet the nominal unit, the eight
# corners and 1,000 random units. Corners must all pass; 99 % of the random units must settle in time.
# To see a failure, remove the damping that friction gave: xiloop run testplan.yaml --set plant.b=0.01
name: Actuator over production tolerances
plant: {type: actuator, params: {J: 0.01, b: 0.1, Kt: 1}}
device: {type: pid, params: {kp: 4.5, ki: 0.2, kd: 0.2}}
scenarios:
  - {name: step, setpoint: 0.5, duration: 2}
sweep:
  grid:
    device.kp: {from: 4, to: 5, steps: 3}
    device.kd: [0.15, 0.2, 0.25]
  tolerances:
    plant.J: {pct: 20}
    plant.b: {pct: 25}
    plant.Kt: {normal: {mean: 1, sd: 0.02}}
  corners: true
  samples: 1000
  seed: 1
requirements:
  - {id: REQ-1, description: Ends within 0.01 rad of the target, metric: steady_state_error, max: 0.01}
  - {id: REQ-2, description: Overshoots by less than 25 %, metric: overshoot_pct, max: 25}
  - {id: REQ-3, description: Settles within 0.6 s, metric: settling_time_s, max: 0.6, min_yield: 0.99}
