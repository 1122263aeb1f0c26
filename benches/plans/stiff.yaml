# A stiff nonlinear plant: the oil's pressure settles in some 10 us, and a tick is 1 ms.
name: Hydraulic ram
plant:
  type: equations
  params: {mass: 50, area: 0.001, supply: 1.0e7, stiffness: 1.0e15, orifice: 1.0e-7, load: 5000, damping: 2000}
  inputs: [valve]
  states: {spool: 0.1, pressure: 5.0e6, v: 0.01, x: 0.01}
  let:
    inflow: orifice * (1 + spool) * sqrt(supply - pressure)
    outflow: orifice * (1 - spool) * sqrt(pressure)
  derivatives:
    spool: (valve - spool) / 0.01
    pressure: stiffness / (1 + x) * (inflow - outflow - area * v)
    v: (area * pressure - load - damping * v) / mass
    x: v
  outputs: {position: x}
device: {type: pid, params: {kp: 60, ki: 0, kd: 0, out_max: 0.8}}
sensors: {position: {noise: 1.0e-5}}
scenarios:
  - {name: lift, setpoint: 0.02, duration: 0.2, dt: 1 ms}
requirements:
  - {id: PAST, metric: overshoot_pct, max: 15}
  - {id: QUICK, metric: rise_time_s, max: 0.08}
sweep:
  tolerances: {plant.mass: {pct: 20}, plant.orifice: {pct: 10}, plant.load: {pct: 10}}
  samples: 99999
