# A tank and its level controller begin as Python classes. The controller is then ported to C, and the port is shown
# to meet the same requirements and to command what the prototype does. This needs the Python package.
# To run the prototype in the port's place: xiloop run testplan.yaml --device controller:LevelController
# To see a failure, drop the term `(duty - wanted) * ki / kp` from controller.c.
name: Level controller, from Python to C
plant: tank:Tank
device: {type: c, sources: [controller.c], params: {kp: 6, ki: 0.3, hold: 0.44}}
duration: 3 min
dt: 0.1
scenarios:
  - {name: fill, setpoint: 0.8}
  - {name: top_up, setpoint: 0.1}
sweep:
  tolerances:
    plant.hole: {pct: 15}
    plant.pump: {pct: 10}
  corners: true
requirements:
  - {id: LVL-1, description: Ends within 2 mm of the level, metric: steady_state_error, max: 0.002}
  - {id: LVL-2, description: Overshoots by less than 15 %, metric: overshoot_pct, max: 15}
  - {id: LVL-3, description: Never spills, never: measurement > 1}
  - id: B2B-1
    description: The port commands what the prototype does
    matches: {device: "controller:LevelController"}
    signal: command
    abs: 0.0001
