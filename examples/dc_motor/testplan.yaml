# A PI loop holds a DC motor's speed on a 24 V supply, with a light rotor and with a heavy one.
# To see a failure, sag the supply until back EMF wins: xiloop run testplan.yaml --set plant.V_max=10
name: DC motor speed loop
plant: {type: dc_motor, params: {L: 0.005, V_max: 24}}
device: {type: pid, params: {kp: 1.5, ki: 3, kd: 0, out_max: 24}}
duration: 5 s
dt: 1 ms
scenarios:
  - {name: spin_up, setpoint: 100}
  - {name: heavy_rotor, setpoint: 100, set: {plant.J: 0.02}}
  - {name: reverse, setpoint: -60}
requirements:
  - {id: SPD-1, description: Holds speed to 1 rad/s, metric: steady_state_error, max: 1}
  - {id: SPD-2, description: Overshoots by less than 5 %, metric: overshoot_pct, max: 5}
  - {id: SPD-3, description: Settles within 2 s, metric: settling_time_s, max: 2}
