# A 10 kHz current loop inside a 1 kHz speed loop, with quantised sensors. The motor takes a load step, and is held
# stalled for a while; the speed loop must not wind up meanwhile.
# To see a failure, change the speed loop's `anti_windup` to `none`.
name: Cascaded motor drive
plant:
  type: equations
  params: {R: 1, L: 0.0015, K: 0.05, J: 0.0001, b: 0.00001}
  inputs: [voltage, load, brake]
  states: {i: 0, w: 0}
  derivatives:
    i: (voltage - R * i - K * w) / L
    w: (K * i - (b + brake) * w - load) / J
  outputs: {current: i, speed: w}
device:
  - name: speed
    type: pid
    period: 1 ms
    reads: [setpoint, speed]
    writes: [current_target]
    anti_windup: conditional
    params: {kp: 0.2, ki: 4, kd: 0, out_max: 8}
  - name: current
    type: pid
    reads: [current_target, current]
    writes: [voltage]
    params: {kp: 3, ki: 2000, kd: 0, out_max: 24}
sensors:
  current: {resolution: 0.02}
  speed: {resolution: 0.25}
dt: 100 us
duration: 0.6
scenarios:
  - {name: load_step, setpoint: 200, inputs: {load: {steps: [[0.3, 0.1]]}, brake: 0}}
  - {name: stall, setpoint: 200, inputs: {load: 0, brake: 0.5 * (t < 0.25)}}
sweep:
  tolerances:
    plant.R: {pct: 20}
    plant.J: {pct: 20}
  corners: true
requirements:
  - {id: DRV-1, description: The current stays within the bridge's rating, always: abs(current) <= 9}
  - {id: DRV-2, description: A load step costs under 5 % of speed, metric: min, signal: speed, from: 0.3, min: 190, scenarios: [load_step]}
  - {id: DRV-3, description: Recovers from the load step, metric: settling_time_s, signal: speed, band: 2, from: 0.3, max: 0.15, scenarios: [load_step]}
  - {id: DRV-4, description: No windup after a stall, metric: overshoot_pct, signal: speed, max: 8}
