# A battery's protection, whose plant and device both switch, with 100,000 runs over its three scenarios.
name: Battery overcurrent protection
plant:
  type: equations
  params: {release: 0.008, rise: 0.002}     # time constants of the contactor's coil and of the load, in seconds
  inputs: [closed, demand]
  states: {coil: 1, amps: 0}
  derivatives:
    coil: (closed - coil) / release
    amps: (if(coil > 0.5, demand, 0) - amps) / rise
  outputs: {current: amps}
device:
  type: equations
  params: {limit: 100, debounce: 0.02, lowest_plausible: -150}
  reads: [current]
  writes: [closed]
  states: {suspect_for: 0, tripped: 0}
  each_tick:
    suspect: current > limit or current < lowest_plausible
    suspect_for: if(suspect, suspect_for + dt, 0)
    tripped: tripped or suspect_for > debounce + dt / 2
    closed: not tripped
sensors:
  current: {noise: 0.5, resolution: 0.25, gain: 1}
duration: 0.6
scenarios:
  - {name: short_circuit, inputs: {demand: {steps: [[0, 40], [0.1, 300], [0.3, 40]]}}}
  - {name: inrush, inputs: {demand: 40 + 160 * (0.1 <= t < 0.11)}}
  - name: broken_sensor
    description: At 0.2 s a wire comes off, and the reading falls to the bottom of its range.
    inputs: {demand: 40}
    sensors: {current: {offset: -1000 * (t >= 0.2), min: -200}}
sweep:
  tolerances:
    plant.release: {pct: 25}
    sensors.current.gain: {pct: 3}
  corners: true
  samples: 33329
requirements:
  - id: BMS-1
    description: Current stops within 50 ms of an overcurrent, and stays off
    when: current > 100
    then: current < 1
    within: 50 ms
    hold: end
    scenarios: [short_circuit]
  - {id: BMS-2, description: Rides through 10 ms of inrush, always: closed, scenarios: [inrush]}
  - {id: BMS-3, description: Stays latched once the fault has gone, never: closed, from: 0.3, scenarios: [short_circuit]}
  - id: BMS-4
    description: Opens within 30 ms of an implausible reading
    when: current_sensed < -150
    then: not closed
    within: 30 ms
    hold: end
    scenarios: [broken_sensor]
