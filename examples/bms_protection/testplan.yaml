# A battery's overcurrent protection: the contactor opens in time, rides through inrush, stays latched, and opens
# when the current sensor breaks. The same requirements hold for the C port:
#     xiloop run testplan.yaml --device '{type: c, sources: [bms.c]}'
# To see a failure, fit a slower contactor: xiloop run testplan.yaml --set plant.release=0.04
name: Battery overcurrent protection
params: {load: 40, short: 300, surge: 200, surge_time: 10 ms}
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
units: {current: A, demand: A}
sensors:
  current: {noise: 0.5, resolution: 0.25, gain: 1}
scenarios:
  - name: short_circuit
    sequence:
      - {name: driving, for: 100 ms, inputs: {demand: load}}
      - {name: shorted, for: 200 ms, inputs: {demand: short}}
      - {name: cleared, for: 300 ms, inputs: {demand: load}}
  - name: inrush
    sequence:
      - {name: driving, for: 100 ms, inputs: {demand: load}}
      - {name: surging, for: surge_time, inputs: {demand: surge}}
      - {name: settled, for: 200 ms, inputs: {demand: load}}
  - name: broken_sensor
    description: A wire comes off, and the reading falls to the bottom of its range.
    inputs: {demand: load, wire_off: 0}
    sensors: {current: {offset: -1000 * wire_off, min: -200}}
    sequence:
      - {name: driving, for: 200 ms}
      - {name: broken, for: 400 ms, inputs: {wire_off: 1}}
sweep:
  tolerances:
    plant.release: {pct: 25}
    sensors.current.gain: {pct: 3}
  corners: true
  samples: 100
requirements:
  - id: BMS-1
    description: Current stops within 50 ms of an overcurrent, and stays off
    when: current > 100
    then: current < 1
    within: 50 ms
    hold: end
    scenarios: [short_circuit]
  - {id: BMS-2, description: Rides through 10 ms of inrush, always: closed, scenarios: [inrush]}
  - id: BMS-3
    description: Stays latched once the fault has gone
    never: closed
    during: cleared
    scenarios: [short_circuit]
  - id: BMS-4
    description: Opens within 30 ms of an implausible reading
    when: current_sensed < -150
    then: not closed
    within: 30 ms
    hold: end
    scenarios: [broken_sensor]
