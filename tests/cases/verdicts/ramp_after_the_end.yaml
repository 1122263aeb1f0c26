# The load begins 2 s after the run has ended.
# exit: 2
# says: duration
plant: actuator
scenarios: [{name: s, setpoint: 1, duration: 3, disturbance: "9 * max(0, t - 5)"}]
requirements: [{id: R, always: measurement < 1.5}]
