# The plant cannot pass 0.5, so the command ends at 15, where tanh has no slope to speak of.
# exit: 1
# says: limit
# expect: "INCONCLUSIVE" <- select verdict from checks
plant: {type: equations, inputs: [u], states: {a: 0}, derivatives: {a: 0.5 * tanh(u) - a}, outputs: {y: a}}
device: {type: pid, params: {kp: 30, ki: 0, kd: 0, out_max: 100}, writes: [u]}
scenarios: [{name: s, setpoint: 1, duration: 30, dt: 0.01}]
requirements: [{id: GM, metric: gain_margin_db, min: 6}]
