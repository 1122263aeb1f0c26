# The outer loop asks for its top speed throughout, so only the inner one is closed. Free, the two are unstable.
# exit: 1
# says: limit
# expect: "INCONCLUSIVE" <- select verdict from checks
plant: {type: equations, inputs: [command], states: {x: 0, v: 0}, derivatives: {x: v, v: (command - v) / 0.1}, outputs: {x: x, v: v}}
device:
  type: equations
  reads: [setpoint, x, v]
  writes: [command]
  states: {i: 0}
  each_tick: {e: "clamp(5000 * (setpoint - x), -0.1, 0.1) - v", i: i + e * dt, command: 2 * e + 20 * i}
scenarios: [{name: s, setpoint: 1, duration: 3}]
requirements: [{id: PM, metric: phase_margin_deg, min: 30}]
