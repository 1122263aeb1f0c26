# A charger's state machine takes a 3 Ah Li-ion cell through precharge, constant current (CC) and constant voltage (CV).
# Then its voltage sensor starts to read low, some time into CV. Whatever the fault's size and moment, the charger must
# either stop, or be misled by too little to overcharge the cell. The worst fault is the largest that goes unnoticed:
# it lies between the corners, where only the search finds it.
# To see a failure, loosen the plausibility check: xiloop run testplan.yaml --set device.max_drop=0.08
name: Li-ion charger
params:
  fast: 1.5                                     # the current in CC
  full: 4.2                                     # the voltage in CV
  fault_size: 0.1                               # how much too low the sensor reads
  fault_delay: 2 min                            # from entering CV to the fault
  PRECHARGE: 0                                  # the values of `state`
  CC: 1
  CV: 2
  DONE: 3
  FAULT: 4
plant:
  type: equations
  params: {amp_hours: 3, R0: 0.04, R1: 0.02, C1: 1500, start: 0}
  inputs: [amps]
  states: {soc: start, polarisation: 0}
  let:
    open_circuit: table(soc, [0, 0.02, 0.05, 0.1, 0.3, 0.5, 0.7, 0.9, 1, 1.1],
                             [2.7, 3.05, 3.3, 3.45, 3.62, 3.74, 3.92, 4.09, 4.2, 4.4])
  derivatives:
    soc: amps / (3600 * amp_hours)
    polarisation: (amps - polarisation / R1) / C1
  outputs: {volts: open_circuit + polarisation + R0 * amps}
device:
  type: equations
  params: {trickle: 0.3, wake: 3, cutoff: 0.15, ki: 8, max_drop: 0.03}
  reads: [volts]
  writes: [amps, state]
  states: {state: PRECHARGE, amps: 0}
  each_tick:                                    # in CV, a reading more than max_drop too low is implausible
    state: if(state == PRECHARGE and volts >= wake, CC,
           if(state == CC and volts >= full, CV,
           if(state == CV and volts < full - max_drop, FAULT,
           if(state == CV and amps <= cutoff, DONE, state))))
    amps: if(state == PRECHARGE, trickle,
          if(state == CC, fast,
          if(state == CV, clamp(amps + ki * (full - volts) * dt, 0, fast), 0)))
sensors:
  volts: {noise: 0.001, resolution: 0.001}
actuators:
  amps: {gain: 1}
signals:
  charge: prev(charge) + amps_applied * dt / 3600
units: {volts: V, amps: A, charge: Ah}
dt: 1 s
scenarios:
  - name: whole_charge
    sequence:
      - {name: charging, until: state == DONE, timeout: 4 h}
      - {name: resting, for: 5 min}
  - name: sensor_fault
    set: {plant.start: 0.85}
    inputs: {misread: 0}
    sensors: {volts: {offset: -misread}}
    sequence:
      - {name: charging, until: state == CV, timeout: 30 min}
      - {name: waiting, for: fault_delay}
      - {name: broken, for: 5 min, inputs: {misread: fault_size}}
sweep:
  tolerances:
    params.fault_size: {uniform: [0.01, 0.2]}
    params.fault_delay: {uniform: [0, 10 min]}
    plant.R0: {pct: 25}
    actuators.amps.gain: {pct: 3}
  corners: true
  search: true
requirements:
  - id: CHG-1
    description: An empty cell gets little more than C/10
    metric: max
    signal: amps_applied
    during: volts < 2.99
    max: 0.33
    scenarios: [whole_charge]
  - id: CHG-2
    description: The current in CC is within 5 %
    metric: mean
    signal: amps_applied
    during: state == CC
    min: 0.95 * fast
    max: 1.05 * fast
    scenarios: [whole_charge]
  - id: CHG-3
    description: The voltage in CV is within 10 mV
    metric: peak_error
    signal: volts
    reference: full
    during: state == CV
    max: 0.01
    scenarios: [whole_charge]
  - {id: CHG-4, description: Ends within 3 hours, eventually: state == DONE, to: 3 h, scenarios: [whole_charge]}
  - {id: CHG-5, description: Fills to 98 %, metric: final, signal: charge, min: 2.94, scenarios: [whole_charge]}
  - id: CHG-6
    description: A fault of 40 mV or more stops the charge for good
    when: broken
    then: state == FAULT or fault_size < 0.04
    within: 2 s
    hold: end
    scenarios: [sensor_fault]
  - {id: CHG-7, description: The cell is never overcharged, metric: max, signal: volts, max: 4.25}
