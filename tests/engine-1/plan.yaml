name: diode
plant:
  type: equations
  inputs:
  - u
  states:
    v: "0"
  derivatives:
    v: (1e-12 * (exp((u - v) / 0.026) - 1) - v / 1000) / 1e-4
  outputs:
    "y": v
device:
  type: equations
  params: {}
  each_tick:
    u: "1.7"
  reads:
  - "y"
  writes:
  - u
scenarios:
- name: s
  duration: 0.01
  dt: 0.0001
requirements:
- id: R
  metric: final
  signal: measurement
  min: 1.6
telemetry: none
