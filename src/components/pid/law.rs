//! The PID's control law.

use crate::compile::Value;
use crate::plan::{Declared, Domain};

pub const PARAMS: [Declared; 8] = [
    ("kp", 2.0, Domain::Any),
    ("ki", 1.0, Domain::Any),
    ("kd", 0.05, Domain::Any),
    ("out_max", 10.0, Domain::Any),
    ("out_min", f64::NAN, Domain::Any),
    ("filter", 0.0, Domain::Time),
    ("integral", 0.0, Domain::Any),
    ("tracking", f64::NAN, Domain::Span),
];

/// What the derivative term differences.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Differenced {
    #[default]
    Error,
    Measurement,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum AntiWindup {
    #[default]
    Conditional,
    Clamp,
    BackCalculation,
    None,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pid {
    pub differenced: Differenced,
    pub anti_windup: AntiWindup,
}

/// A controller's parameters, and its seconds between ticks.
pub struct Gains<'s> {
    pub kp: Value<'s>,
    pub ki: Value<'s>,
    pub kd: Value<'s>,
    pub low: Value<'s>,
    pub high: Value<'s>,
    /// Time constants: of the derivative's filter, and of back-calculation.
    pub filter: Value<'s>,
    pub tracking: Value<'s>,
    pub dt: Value<'s>,
}

/// What a controller remembers from tick to tick.
pub struct Memory<'s> {
    /// The integral term: ki times the integral.
    pub integral: Value<'s>,
    /// What the derivative term differences.
    pub differenced: Value<'s>,
    /// The derivative term, which only a filter remembers.
    pub derivative: Value<'s>,
}

impl Pid {
    pub fn differenced<'s>(self, setpoint: Value<'s>, measurement: Value<'s>) -> Value<'s> {
        match self.differenced {
            Differenced::Error => setpoint - measurement,
            Differenced::Measurement => -measurement,
        }
    }

    /// One tick: the command, and what to remember.
    pub fn tick<'s>(
        self,
        gains: &Gains<'s>,
        before: &Memory<'s>,
        setpoint: Value<'s>,
        measurement: Value<'s>,
    ) -> (Value<'s>, Memory<'s>) {
        let &Gains { kp, ki, kd, low, high, filter, tracking, dt } = gains;
        let error = setpoint - measurement;
        let differenced = self.differenced(setpoint, measurement);
        let kd = kd / (filter + dt);
        let mut integral = (ki * dt).mul_add(error, before.integral);
        // The command is a gain times the error, plus a rest that is known sooner, which shortens the loop's critical path.
        let (mut gain, mut rest) = (kp + ki * dt, before.integral);
        if self.anti_windup == AntiWindup::Clamp {
            integral = integral.clamp(low, high);
            (gain, rest) = (kp, integral);
        }
        let mut derivative = before.derivative;
        if filter.number() != Some(0.0) {
            derivative = kd.mul_add(differenced - before.differenced, filter / (filter + dt) * derivative);
            rest = rest + derivative;
        } else if kd.number() != Some(0.0) && differenced == error {
            (gain, rest) = (gain + kd, (-kd).mul_add(before.differenced, rest));
        } else if kd.number() != Some(0.0) {
            rest = kd.mul_add(differenced - before.differenced, rest);
        }
        let wanted = gain.mul_add(error, rest);
        let command = wanted.clamp(low, high);
        let integral = match self.anti_windup {
            AntiWindup::Conditional => command.equals(wanted).select(integral, before.integral),
            AntiWindup::BackCalculation => (command - wanted).mul_add(dt / tracking, integral),
            AntiWindup::Clamp | AntiWindup::None => integral,
        };
        (command, Memory { integral, differenced, derivative })
    }
}
