# A heater that warms up, rests, has its door opened, recovers and cools. The benchmark also runs it by time alone.
name: A sequence of five steps
params: {delay: 0.2, draught: 0.3}
plant:
  type: equations
  params: {tau: 0.2, lag: 0.03}
  inputs: [command, door]
  states: {core: 0, probe: 0}
  derivatives:
    core: (command - core * (1 + door)) / tau
    probe: (core - probe) / lag
  outputs: {measurement: probe}
device: {type: pid, params: {kp: 2, ki: 10, kd: 0, out_min: 0, out_max: 3}}
sensors: {measurement: {noise: 0.002, resolution: 0.001}}
dt: 0.001
scenarios:
  - name: cycle
    setpoint: 1
    inputs: {door: 0}
    sequence:
      - {name: warming, until: measurement > 0.98, timeout: 2}
      - {name: resting, for: 0.5 + delay}
      - {name: opened, for: 0.6, inputs: {door: draught}}
      - {name: shut, for: 0.8, inputs: {door: 0}}
      - {name: cooling, until: measurement < 0.05, timeout: 2, setpoint: 0}
requirements:
  - {id: STEADY, metric: mean, during: resting, from: 0.3, min: 0.98, max: 1.02}
  - {id: DIP, metric: min, during: opened, min: 0.92}
  - {id: BACK, always: abs(measurement - 1) < 0.02, during: shut, from: 0.5}
sweep:
  tolerances:
    plant.tau: {pct: 20}
    params.delay: {uniform: [0, 0.4]}
    params.draught: {uniform: [0.1, 0.5]}
  samples: 199999
