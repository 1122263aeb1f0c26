//! A signal that a scenario gives, and that the steps of its sequence may replace.

use super::{Kind, Pace, Pins, Site, Traits};
use crate::compile::Value;
use crate::plan::Profile;
use crate::sim::{Curve, Expression, Read, Tick};

/// A profile in a circuit.
#[derive(Clone, Debug)]
pub enum Drive {
    /// It depends on nothing that differs between runs, or is one number.
    Plain(Profile),
    Reactive(Expression),
}

#[derive(Debug)]
pub struct Input {
    pub first: Drive,
    /// Those that take over, each with the place of its step.
    pub later: Vec<(usize, Drive)>,
}

impl Drive {
    pub fn value<'s>(&self, tick: &mut Tick<'s, '_>) -> Value<'s> {
        match self {
            Self::Plain(plain) => profile(plain, tick),
            Self::Reactive(expression) => expression.value(tick),
        }
    }

    pub fn reads(&self) -> Vec<Read> {
        if let Self::Reactive(expression) = self { expression.reads().collect() } else { Vec::new() }
    }
}

/// A profile's value in each row. Past the scenario's end, it keeps its last.
fn profile<'s>(profile: &Profile, tick: &mut Tick<'s, '_>) -> Value<'s> {
    let (timeline, last) = (tick.timeline.clone(), tick.scenario_end);
    match profile {
        Profile::Number(number) => tick.param(number.param()),
        Profile::Formula(formula) => {
            let mut curve = Curve::of_time(&formula.expr, timeline.dt());
            tick.of_row(move |row| curve.at_row(row.k.min(last), &timeline))
        }
        Profile::Points(points) => {
            let points = points.clone();
            let (slack, end) = (timeline.slack(), timeline.time(last));
            // The points at or before the latest row.
            let mut passed = 0;
            tick.of_row(move |row| {
                if row.k == 0 {
                    passed = 0;
                }
                let t = row.t.min(end);
                while points.times.get(passed).is_some_and(|&time| time <= t + slack) {
                    passed += 1;
                }
                points.at(passed, t)
            })
        }
    }
}

impl Kind for Input {
    fn type_name(&self) -> &str {
        "input"
    }

    fn traits(&self) -> Traits {
        Traits::built_in(Pace::Arithmetic)
    }

    fn build(&self, pins: &Pins, tick: &mut Tick, _: &Site) {
        let mut value = self.first.value(tick);
        for (step, drive) in &self.later {
            value = tick.has_reached(*step).select(drive.value(tick), value);
        }
        tick.write(pins.writes[0], value);
    }
}
