# A PID positions a small actuator. Two steps, four requirements.
# To see a failure: xiloop run testplan.yaml --set device.kp=12 --set device.kd=0
name: Actuator PID verification
plant: {type: actuator, params: {J: 0.01, b: 0.1}}
device: {type: pid, params: {kp: 2.0, ki: 1.0, kd: 0.05}}
scenarios:
  - {name: step_small, setpoint: 0.5, duration: 3.0, dt: 0.001}
  - {name: step_1rad, setpoint: 1.0, duration: 3.0, dt: 0.001}
requirements:
  - {id: REQ-1, description: Ends within 0.02 rad of the target, metric: steady_state_error, max: 0.02}
  - {id: REQ-2, description: Overshoots by less than 30 %, metric: overshoot_pct, max: 30}
  - {id: REQ-3, description: Rises within half a second, metric: rise_time_s, max: 0.5}
  - {id: REQ-4, description: Settles within 1.5 s, metric: settling_time_s, max: 1.5, scenarios: [step_1rad]}
