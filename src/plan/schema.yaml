$schema: https://json-schema.org/draft/2020-12/schema
title: XiLoop plan
type: object
required: [plant, scenarios, requirements]
additionalProperties: false
properties:
  $schema: {type: string}
  name: &text {type: [string, number, boolean]}
  description: &prose {type: [string, number, boolean, "null"]}
  plant: {anyOf: [{$ref: "#/$defs/plant_type"}, {$ref: "#/$defs/plant"}]}
  device: {$ref: "#/$defs/devices"}
  scenarios: {type: array, minItems: 1, items: {$ref: "#/$defs/scenario"}}
  requirements: {type: array, minItems: 1, items: {$ref: "#/$defs/requirement"}}
  dt: &time {$ref: "#/$defs/time"}
  duration: *time
  sensors: &channels {type: object, additionalProperties: {$ref: "#/$defs/channel"}}
  actuators: *channels
  sweep: {$ref: "#/$defs/sweep"}
  metrics: {description: Further metrics as SQL aggregates over a run's telemetry, type: object, additionalProperties: {type: string}}
  tune: {description: Ranges for `xiloop tune`, type: object, additionalProperties: {type: array, minItems: 2, maxItems: 2}}
  telemetry: {description: Which traces the evidence keeps, enum: [auto, all, none]}
$defs:
  number: {type: [number, string]}
  time: {description: "Seconds, or a time with a unit such as 1 ms", type: [number, string]}
  expression: {description: An expression, type: [string, number, boolean]}
  names: {anyOf: [*text, {type: array, items: *text}]}
  assignments:
    anyOf:
      - &assignment {type: object, additionalProperties: &expression {$ref: "#/$defs/expression"}}
      - {type: array, items: {anyOf: [*assignment, {type: string}]}}
  profile:
    description: A number, an expression in t, steps, a ramp or a recorded file
    anyOf:
      - *expression
      - type: object
        additionalProperties: false
        properties:
          steps: &points {type: array, items: &pair {type: array, minItems: 2, maxItems: 2, items: &number {$ref: "#/$defs/number"}}}
          ramp: *points
          file: {type: string}
          column: *text
  plant_type:
    anyOf: [{enum: [actuator, first_order, dc_motor, transfer_function, state_space, equations, fmu, log]}, {type: string}]
  plant:
    type: object
    required: [type]
    additionalProperties: false
    properties:
      type: {$ref: "#/$defs/plant_type"}
      params: &params {type: [object, "null"], additionalProperties: {type: [number, string, array]}}
      solver: {enum: [exact, euler]}
      inputs: &names {$ref: "#/$defs/names"}
      outputs: {anyOf: [*names, &assignments {$ref: "#/$defs/assignments"}]}
      initial: {type: [array, number, string]}
      states: *assignments
      let: *assignments
      derivatives: *assignments
      file: {type: string}
      folder: {type: string}
      columns: {type: object, additionalProperties: *text}
  device_type:
    anyOf: [{enum: [pid, equations, fmu, c, process, socket, serial]}, {type: string}]
  devices:
    anyOf: [&device {anyOf: [{$ref: "#/$defs/device_type"}, {$ref: "#/$defs/device"}]}, {type: array, items: *device}]
  device:
    type: object
    additionalProperties: false
    properties:
      type: {$ref: "#/$defs/device_type"}
      name: *text
      params: *params
      reads: *names
      writes: *names
      period: *time
      derivative: {enum: [error, measurement]}
      anti_windup: {enum: [conditional, clamp, back_calculation, none]}
      states: *assignments
      each_tick: *assignments
      file: {type: string}
      folder: {type: string}
      sources: *names
      include: *names
      flags: *names
      command: {type: array, minItems: 1, items: *text}
      host: {type: string}
      port: *names
      baud: *number
      dtr: {type: boolean}
      timeout: *time
      boot_timeout: *time
  channel:
    type: object
    additionalProperties: false
    properties:
      delay: *time
      lag: *time
      gain: &profile {$ref: "#/$defs/profile"}
      offset: *profile
      noise: *profile
      deadband: *number
      resolution: *number
      rate_limit: *number
      min: *number
      max: *number
      stuck: *profile
  scenario:
    type: object
    required: [name]
    additionalProperties: false
    properties:
      name: *text
      description: *prose
      duration: *time
      dt: *time
      setpoint: *profile
      disturbance: *profile
      inputs: {type: object, additionalProperties: *profile}
      set: {description: Values by parameter path, type: object}
      sensors: *channels
      actuators: *channels
  requirement:
    type: object
    required: [id]
    additionalProperties: false
    oneOf: [{required: [metric]}, {required: [always]}, {required: [never]}, {required: [eventually]}, {required: [when, then, within]}, {required: [matches]}]
    properties:
      id: *text
      description: *prose
      scenarios: *names
      from: *time
      to: *time
      min_yield: *number
      confidence: *number
      metric: {}
      min: *number
      max: *number
      signal: {type: string}
      reference: {type: string}
      band: *number
      band_pct: *number
      open_at: {type: string}
      amplitude: *number
      always: *expression
      never: *expression
      eventually: *expression
      when: *expression
      then: *expression
      within: *time
      not_before: *time
      for: *time
      hold: {description: "A time, or `end`", type: [number, string]}
      until: *expression
      matches:
        type: object
        additionalProperties: false
        properties: {device: {$ref: "#/$defs/devices"}, evidence: {type: string}, signal: {type: string}, abs: *number, rel: *number, time: *time}
      abs: *number
      rel: *number
      time: *time
  sweep:
    type: object
    additionalProperties: false
    properties:
      grid:
        type: object
        additionalProperties:
          anyOf:
            - *number
            - {type: array, minItems: 1, items: *number}
            - type: object
              required: [from, to, steps]
              additionalProperties: false
              properties: {from: *number, to: *number, steps: *number, scale: {enum: [linear, log]}}
      tolerances:
        type: object
        additionalProperties:
          type: object
          minProperties: 1
          maxProperties: 1
          additionalProperties: false
          properties:
            pct: *number
            uniform: *pair
            normal: {type: object, required: [sd], additionalProperties: false, properties: {mean: *number, sd: *number}}
      corners: {type: boolean}
      samples: *number
      seed: *number
      search: {type: boolean}
