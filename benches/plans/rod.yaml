# A nonlinear plant of 30 states: a rod in slices, which is heated at one end and radiates along its length.
name: Radiating rod
plant:
  type: equations
  params: {capacity: 2, conduction: 20, radiation: 2.0e-10}
  inputs: [watts]
  states:                                   # kelvin; still warm from the last job
    T1: 329
    T2: 328
    T3: 327
    T4: 326
    T5: 325
    T6: 324
    T7: 323
    T8: 322
    T9: 321
    T10: 320
    T11: 319
    T12: 318
    T13: 317
    T14: 316
    T15: 315
    T16: 314
    T17: 313
    T18: 312
    T19: 311
    T20: 310
    T21: 309
    T22: 308
    T23: 307
    T24: 306
    T25: 305
    T26: 304
    T27: 303
    T28: 302
    T29: 301
    T30: 300
  derivatives:
    T1: (watts + conduction * (T2 - T1) - radiation * (T1^4 - 293^4)) / capacity
    T2: (conduction * (T1 - 2 * T2 + T3) - radiation * (T2^4 - 293^4)) / capacity
    T3: (conduction * (T2 - 2 * T3 + T4) - radiation * (T3^4 - 293^4)) / capacity
    T4: (conduction * (T3 - 2 * T4 + T5) - radiation * (T4^4 - 293^4)) / capacity
    T5: (conduction * (T4 - 2 * T5 + T6) - radiation * (T5^4 - 293^4)) / capacity
    T6: (conduction * (T5 - 2 * T6 + T7) - radiation * (T6^4 - 293^4)) / capacity
    T7: (conduction * (T6 - 2 * T7 + T8) - radiation * (T7^4 - 293^4)) / capacity
    T8: (conduction * (T7 - 2 * T8 + T9) - radiation * (T8^4 - 293^4)) / capacity
    T9: (conduction * (T8 - 2 * T9 + T10) - radiation * (T9^4 - 293^4)) / capacity
    T10: (conduction * (T9 - 2 * T10 + T11) - radiation * (T10^4 - 293^4)) / capacity
    T11: (conduction * (T10 - 2 * T11 + T12) - radiation * (T11^4 - 293^4)) / capacity
    T12: (conduction * (T11 - 2 * T12 + T13) - radiation * (T12^4 - 293^4)) / capacity
    T13: (conduction * (T12 - 2 * T13 + T14) - radiation * (T13^4 - 293^4)) / capacity
    T14: (conduction * (T13 - 2 * T14 + T15) - radiation * (T14^4 - 293^4)) / capacity
    T15: (conduction * (T14 - 2 * T15 + T16) - radiation * (T15^4 - 293^4)) / capacity
    T16: (conduction * (T15 - 2 * T16 + T17) - radiation * (T16^4 - 293^4)) / capacity
    T17: (conduction * (T16 - 2 * T17 + T18) - radiation * (T17^4 - 293^4)) / capacity
    T18: (conduction * (T17 - 2 * T18 + T19) - radiation * (T18^4 - 293^4)) / capacity
    T19: (conduction * (T18 - 2 * T19 + T20) - radiation * (T19^4 - 293^4)) / capacity
    T20: (conduction * (T19 - 2 * T20 + T21) - radiation * (T20^4 - 293^4)) / capacity
    T21: (conduction * (T20 - 2 * T21 + T22) - radiation * (T21^4 - 293^4)) / capacity
    T22: (conduction * (T21 - 2 * T22 + T23) - radiation * (T22^4 - 293^4)) / capacity
    T23: (conduction * (T22 - 2 * T23 + T24) - radiation * (T23^4 - 293^4)) / capacity
    T24: (conduction * (T23 - 2 * T24 + T25) - radiation * (T24^4 - 293^4)) / capacity
    T25: (conduction * (T24 - 2 * T25 + T26) - radiation * (T25^4 - 293^4)) / capacity
    T26: (conduction * (T25 - 2 * T26 + T27) - radiation * (T26^4 - 293^4)) / capacity
    T27: (conduction * (T26 - 2 * T27 + T28) - radiation * (T27^4 - 293^4)) / capacity
    T28: (conduction * (T27 - 2 * T28 + T29) - radiation * (T28^4 - 293^4)) / capacity
    T29: (conduction * (T28 - 2 * T29 + T30) - radiation * (T29^4 - 293^4)) / capacity
    T30: (conduction * (T29 - T30) - radiation * (T30^4 - 293^4)) / capacity
  outputs: {near: T3, far: T30}
device: {type: pid, reads: [setpoint, near], params: {kp: 30, ki: 10, kd: 0, out_min: 0, out_max: 600}, writes: [watts]}
sensors: {near: {noise: 0.1}}
scenarios:
  - {name: warm_up, setpoint: 360, duration: 2.5, dt: 20 ms}
requirements:
  - {id: PAST, metric: overshoot_pct, signal: near, max: 10}
  - {id: THERE, metric: steady_state_error, signal: near, max: 2}
  - {id: SAFE, never: far > 310}
sweep:
  tolerances: {plant.capacity: {pct: 10}, plant.conduction: {pct: 15}, plant.radiation: {pct: 30}}
  samples: 99999
