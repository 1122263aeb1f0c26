# peers/loops.py does the same job.
name: Fan drive with a current loop inside a speed loop
plant:
  type: equations
  params: {R: 1, L: 0.0015, K: 0.05, J: 0.0001, drag: 1.0e-6}
  inputs: [voltage, load]
  states: {i: 0, w: 0}
  derivatives:
    i: (voltage - R * i - K * w) / L
    w: (K * i - drag * w * abs(w) - load) / J
  outputs: {current: i, speed: w}
device:
  - {name: speed, type: pid, period: 1 ms, reads: [setpoint, speed], writes: [target], params: {kp: 0.2, ki: 4, kd: 0, out_max: 8}}
  - {name: current, type: pid, reads: [target, current], writes: [voltage], params: {kp: 3, ki: 2000, kd: 0, out_max: 24}}
sensors: {current: {resolution: 0.02}, speed: {resolution: 0.25}}
scenarios:
  - {name: load_step, setpoint: 200, duration: 0.6, dt: 100 us, inputs: {load: {steps: [[0.3, 0.1]]}}}
requirements:
  - {id: AMPS, always: abs(current) <= 9}
  - {id: DIP, metric: min, signal: speed, from: 0.3, min: 195}
  - {id: BACK, metric: settling_time_s, signal: speed, band: 2, from: 0.3, max: 0.08}
sweep:
  grid:
    device.speed.kp: {from: 0.1, to: 0.8, steps: 256}
    plant.J: {from: 0.00005, to: 0.0002, steps: 1000}
