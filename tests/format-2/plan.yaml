name: Format 1
plant:
  type: first_order
  params:
    K: 1.0
    tau: 0.5
    delay: 0.0
  solver: exact
device:
  type: equations
  params: {}
  each_tick:
    command: setpoint
  reads:
  - setpoint
  writes:
  - command
scenarios:
- name: step
  duration: 1.0
  dt: 0.1
  setpoint: 1.0
requirements:
- id: END
  metric: final
  signal: measurement
  min: 0.8
- id: CAP
  always: measurement < 2
sweep:
  grid:
    plant.K:
    - 1.0
    - 0.5
  tolerances:
    plant.tau:
      pct: 10.0
  corners: true
  samples: 3
  seed: 0
  search: false
telemetry: auto
