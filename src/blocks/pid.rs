//! The built-in PID controller.

use fearless_simd::prelude::*;

use super::Wires as Pins;
use crate::components::pid::{AntiWindup, Differenced, Pid as PidOptions};
use crate::plan::Params;
use crate::sim::{Batch, Block, LANES, Pack, Param, Row, Vector, clamp, vectorized};

/// One pack's coefficients, with the tick worked into them.
#[derive(Clone, Default)]
pub struct Gains {
    kp: Pack,
    /// kp + ki dt
    immediate: Pack,
    /// ki dt
    ki: Pack,
    /// kd / (filter + dt)
    kd: Pack,
    pub low: Pack,
    pub high: Pack,
    /// filter / (filter + dt)
    keep: Pack,
    /// dt / tracking
    track: Pack,
}

impl Gains {
    #[inline(always)]
    fn set<S: Simd>(&self, [kp, ki, kd, low, high, filter, tracking]: [Vector<S>; 7], dt: f64) {
        self.kp.store(kp);
        self.immediate.store(kp + ki * dt);
        self.ki.store(ki * dt);
        self.kd.store(kd / (filter + dt));
        self.low.store(low);
        self.high.store(high);
        self.keep.store(filter / (filter + dt));
        self.track.store(Vector::splat(kp.simd, dt) / tracking);
    }
}

/// What a controller remembers, in packs or in registers.
#[derive(Clone, Copy, Default)]
pub struct Memory<T> {
    /// The integral term: ki times the integral.
    integral: T,
    /// What the derivative term differences.
    previous: T,
    derivative: T,
}

impl Memory<Pack> {
    #[inline(always)]
    pub fn load<S: Simd>(&self, s: S) -> Memory<Vector<S>> {
        Memory { integral: self.integral.load(s), previous: self.previous.load(s), derivative: self.derivative.load(s) }
    }

    #[inline(always)]
    pub fn store<S: Simd>(&self, memory: Memory<Vector<S>>, filtered: bool) {
        self.integral.store(memory.integral);
        self.previous.store(memory.previous);
        if filtered {
            self.derivative.store(memory.derivative);
        }
    }
}

impl<S: Simd> Memory<Vector<S>> {
    /// One tick of the control law. Returns the command. `LIMITS` may be false where it is clear of them.
    #[inline(always)]
    pub fn tick<const LIMITS: bool>(
        &mut self,
        gains: &Gains,
        options: PidOptions,
        filtered: bool,
        setpoint: Vector<S>,
        measurement: Vector<S>,
    ) -> Vector<S> {
        let s = setpoint.simd;
        let (error, low, high) = (setpoint - measurement, gains.low.load(s), gains.high.load(s));
        let differenced = if options.differenced == Differenced::Measurement { -measurement } else { error };
        let change = gains.kd.load(s) * (differenced - self.previous);
        self.derivative = if filtered { gains.keep.load(s) * self.derivative + change } else { change };
        self.previous = differenced;
        let mut integral = self.integral + gains.ki.load(s) * error;
        let wanted = if options.anti_windup == AntiWindup::Clamp {
            integral = clamp(integral, low, high);
            gains.kp.load(s) * error + integral
        } else {
            gains.immediate.load(s) * error + self.integral
        } + self.derivative;
        let command = if LIMITS { clamp(wanted, low, high) } else { wanted };
        self.integral = match options.anti_windup {
            AntiWindup::Conditional if LIMITS => command.simd_eq(wanted).select(integral, self.integral),
            AntiWindup::BackCalculation => integral + (command - wanted) * gains.track.load(s),
            _ => integral,
        };
        command
    }
}

pub struct Pid {
    pins: Pins,
    options: PidOptions,
    filtered: bool,
    /// `kp`, `ki`, `kd`, `out_max`, `filter` and `integral`.
    params: [Param; 6],
    out_min: Option<Param>,
    tracking: Param,
    pub gains: Vec<Gains>,
    pub memories: Vec<Memory<Pack>>,
}

impl Pid {
    pub fn new(options: PidOptions, params: &Params, pins: Pins) -> Self {
        let width = pins.writes[0].width();
        Self {
            pins,
            options,
            filtered: !params.number("filter").is(0.0),
            params: ["kp", "ki", "kd", "out_max", "filter", "integral"].map(|name| params.number(name)),
            out_min: params.optional("out_min"),
            tracking: params.optional("tracking").unwrap_or(Param::fixed(1.0)),
            gains: vec![Gains::default(); width],
            memories: vec![Memory::default(); width],
        }
    }

    /// Its options, and whether its derivative is filtered.
    #[inline(always)]
    pub fn options(&self) -> (PidOptions, bool) {
        (self.options, self.filtered)
    }

    /// Takes a pack's first measurement, so that a derivative of that is 0 in the first tick.
    #[inline]
    pub fn start(&self, pack: usize, measurement: &Pack) {
        (0..LANES)
            .filter(|_| self.options.differenced == Differenced::Measurement)
            .for_each(|lane| self.memories[pack].previous.set(lane, -measurement.get(lane)));
    }

    #[inline(always)]
    fn tick<S: Simd>(&self, s: S, row: Row, options: PidOptions, filtered: bool) {
        let signals = self.pins.reads[0]
            .row(row.slot)
            .iter()
            .zip(self.pins.reads[1].row(row.slot))
            .zip(self.pins.writes[0].row(row.slot));
        for (((setpoint, measurement), command), (gains, stored)) in signals.zip(self.gains.iter().zip(&self.memories))
        {
            let (mut memory, measurement) = (stored.load(s), measurement.load(s));
            command.store(memory.tick::<true>(gains, options, filtered, setpoint.load(s), measurement));
            stored.store(memory, filtered);
        }
    }
}

impl Block for Pid {
    fn reset(&mut self, batch: &Batch) {
        vectorized!(s => {
            for (pack, (gains, memory)) in self.gains.iter().zip(&self.memories).enumerate() {
                let get = |param| batch.pack(param, pack).load(s);
                let [kp, ki, kd, high, filter, integral] = self.params;
                let low = if let Some(low) = self.out_min { get(low) } else { -get(high) };
                gains.set([get(kp), get(ki), get(kd), low, get(high), get(filter), get(self.tracking)], self.pins.dt);
                let zero = Vector::splat(s, 0.0);
                memory.store(Memory { integral: get(ki) * get(integral), previous: zero, derivative: zero }, true);
            }
        });
    }

    fn step(&mut self, row: Row, _: &Batch) {
        if row.k == 0 {
            self.pins.reads[1].row(row.slot).iter().enumerate().for_each(|(pack, first)| self.start(pack, first));
        }
        vectorized!(s => {
            if self.options == PidOptions::default() && !self.filtered {
                self.tick(s, row, PidOptions::default(), false);
            } else {
                self.tick(s, row, self.options, self.filtered);
            }
        });
    }

    fn flush(&mut self) {
        vectorized!(s => {
            for memory in &self.memories {
                memory.integral.flush(s);
                memory.derivative.flush(s);
            }
        });
    }
}

/// The same law for one loop, whose gains and tick may change from call to call.
#[derive(Clone)]
pub struct ScalarPid {
    pub kp: f64,
    pub ki: f64,
    pub kd: f64,
    pub out_max: f64,
    /// If not given, the negative of `out_max`.
    pub out_min: Option<f64>,
    /// The integral term, and the error of the tick before.
    pub integral: f64,
    pub previous: f64,
}

impl Default for ScalarPid {
    fn default() -> Self {
        let [kp, ki, kd, out_max, ..] = crate::components::pid::PARAMS.map(|param| param.1);
        Self { kp, ki, kd, out_max, out_min: None, integral: 0.0, previous: 0.0 }
    }
}

impl ScalarPid {
    pub fn reset(&mut self) {
        (self.integral, self.previous) = (0.0, 0.0);
    }

    pub fn update(&mut self, setpoint: f64, measurement: f64, dt: f64) -> f64 {
        let gains = Gains::default();
        vectorized!(s => {
            let all = |value: f64| Vector::splat(s, value);
            let low = self.out_min.unwrap_or(-self.out_max);
            gains.set([all(self.kp), all(self.ki), all(self.kd), all(low), all(self.out_max), all(0.0), all(1.0)], dt);
            let mut memory = Memory { integral: all(self.integral), previous: all(self.previous), derivative: all(0.0) };
            let command = memory.tick::<true>(&gains, PidOptions::default(), false, all(setpoint), all(measurement));
            (self.integral, self.previous) = (memory.integral[0], memory.previous[0]);
            command[0]
        })
    }
}
