# Two pumps fill two tanks that a pipe joins, each level under its own PI loop. Raising one level must not pull the
# other along.
# To see a failure, widen the pipe: xiloop run testplan.yaml --set plant.pipe=0.3
name: Two coupled tanks
plant:
  type: equations
  params: {area: 0.5, drain: 0.1, pipe: 0.05}
  inputs: [pump_a, pump_b]
  states: {a: 0.5, b: 0.5}
  let: {across: pipe * (a - b)}
  derivatives:
    a: (pump_a - drain * sqrt(a) - across) / area
    b: (pump_b - drain * sqrt(b) + across) / area
  outputs: {level_a: a, level_b: b}
device:
  - {name: a, type: pid, reads: [target_a, level_a], writes: [pump_a], params: {kp: 0.8, ki: 0.2, kd: 0, integral: 0.35, out_min: 0, out_max: 0.3}}
  - {name: b, type: pid, reads: [target_b, level_b], writes: [pump_b], params: {kp: 0.8, ki: 0.2, kd: 0, integral: 0.35, out_min: 0, out_max: 0.3}}
scenarios:
  - {name: raise_a, duration: 60, dt: 0.05, inputs: {target_a: {steps: [[0, 0.5], [10, 0.9]]}, target_b: 0.5}}
sweep:
  tolerances:
    plant.drain: {pct: 15}
    plant.pipe: {pct: 30}
  corners: true
requirements:
  - {id: LVL-1, description: Tank A settles in 15 s, metric: settling_time_s, signal: level_a, reference: target_a, from: 10, max: 15}
  - {id: LVL-2, description: Tank B stays within 3 cm, metric: peak_error, signal: level_b, reference: target_b, max: 0.03}
  - {id: LVL-3, description: Neither tank overflows, always: level_a < 1 and level_b < 1}
