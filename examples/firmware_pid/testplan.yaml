# The actuator's controller as C firmware. XiLoop compiles it, calls it, and proves that it agrees with the
# built-in PID, in a step large enough to saturate too.
# To see a failure, let the integral in pid.c grow while the command is clamped.
name: Firmware PID against its model
plant: actuator
device: {type: c, sources: [../../firmware/pid.c], params: {kp: 2.0, ki: 1.0, kd: 0.05, out_max: 10}}
duration: 3
scenarios:
  - {name: step_1rad, setpoint: 1.0}
  - {name: saturating, setpoint: 40}
requirements:
  - {id: REQ-2, description: Overshoots by less than 30 %, metric: overshoot_pct, max: 30}
  - {id: REQ-4, description: Settles within 1.5 s, metric: settling_time_s, max: 1.5, scenarios: [step_1rad]}
  - {id: B2B-1, description: Moves as the model does, matches: {device: pid}, abs: 0.0001, rel: 0.0001}
  - {id: B2B-2, description: Commands what the model does, matches: {device: pid}, signal: command, abs: 0.002}
