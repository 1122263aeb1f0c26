# A 12 V to 5 V buck converter, averaged over its 200 kHz switching period, with a current loop inside a voltage loop.
# It must reject hum on its supply at each frequency of a sweep, and ride out a load step. Each loop's margins are those
# with the other loop closed. The model has no switching ripple, so the ripple here is what the hum leaves.
# To see a failure, fit a smaller output capacitor: xiloop run testplan.yaml --set plant.C=100e-6
name: Buck converter
params: {supply: 12, target: 5, soft_start: 2 ms, hum: 1, hum_hz: 300}
plant:
  type: equations
  params: {L: 33e-6, dcr: 0.04, C: 470e-6, esr: 0.015}
  inputs: [duty, vin, ohms]
  states: {coil: 0, cap: 0}
  let: {out: (cap + esr * coil) * ohms / (ohms + esr)}
  derivatives:
    coil: (duty * vin - dcr * coil - out) / L
    cap: (coil - out / ohms) / C
  outputs: {current: coil, vout: out}
device:
  - name: voltage
    type: pid
    period: 10 us
    reads: [setpoint, vout]
    writes: [current_target]
    params: {kp: 5, ki: 12000, kd: 0, out_min: 0, out_max: 5}
  - name: current
    type: pid
    reads: [current_target, current]
    writes: [duty]
    params: {kp: 0.14, ki: 700, kd: 0, out_min: 0, out_max: 0.95}
actuators:
  duty: {delay: 5 us}                           # a new duty takes effect in the next period
units: {vin: V, vout: V, setpoint: V, current: A, current_target: A, ohms: ohm}
dt: 5 us
scenarios:
  - name: line_hum
    duration: 30 ms
    setpoint: {ramp: [[0, 0], [soft_start, target]]}
    inputs: {vin: supply + hum * sin(2 * pi * hum_hz * t), ohms: target / 1}
  - name: load_step
    setpoint: {ramp: [[0, 0], [soft_start, target]]}
    inputs: {vin: supply}
    sequence:
      - {name: light, for: soft_start + 0.003, inputs: {ohms: target / 1}}
      - {name: heavy, for: 3 ms, inputs: {ohms: target / 3}}
sweep:
  grid:
    params.hum_hz: {from: 100, to: 10000, steps: 9, scale: log}
  tolerances:
    plant.L: {pct: 20}
    plant.C: {pct: 20}
  corners: true
requirements:
  - id: BCK-1
    description: Hum on the supply is 26 dB smaller at the output
    metric: gain_db
    signal: vout
    reference: vin
    hz: hum_hz
    from: 8 ms
    max: -26
    scenarios: [line_hum]
  - id: BCK-2
    description: Hum leaves under 2 % of ripple
    metric: ripple
    signal: vout
    from: 8 ms
    max: 0.02 * target
    scenarios: [line_hum]
  - id: BCK-3
    description: A step from 1 A to 3 A moves the output by under 8 %
    metric: peak_error
    signal: vout
    during: heavy
    max: 0.08 * target
    scenarios: [load_step]
  - id: BCK-4
    description: Back within 1 % in 1.5 ms
    metric: settling_time_s
    signal: vout
    band: 0.05
    during: heavy
    max: 1.5 ms
    scenarios: [load_step]
  - {id: BCK-5, metric: phase_margin_deg, open_at: duty, min: 45, scenarios: [load_step]}
  - {id: BCK-6, metric: gain_margin_db, open_at: duty, min: 6, scenarios: [load_step]}
  - {id: BCK-7, metric: phase_margin_deg, open_at: current_target, min: 60, scenarios: [load_step]}
  - {id: BCK-8, metric: gain_margin_db, open_at: current_target, min: 10, scenarios: [load_step]}
