//! A signal that a scenario gives, which depends on the time alone.

use super::{Kind, Pace, Pins, Sampling, Site, SmallSignal, Traits};
use crate::compile::Value;
use crate::margins::{Network, Term};
use crate::plan::Profile;
use crate::sim::{Batch, Curve, Tick};

#[derive(Debug)]
pub struct Input(pub Profile);

/// A profile's value in each row.
pub(super) fn profile<'s>(profile: &Profile, tick: &mut Tick<'s, '_>) -> Value<'s> {
    let timeline = tick.timeline.clone();
    match profile {
        Profile::Number(number) => tick.param(number.param()),
        Profile::Formula(formula) => {
            let mut curve = Curve::of_time(&formula.expr, timeline.dt());
            tick.of_row(move |row| curve.at_row(row.k, &timeline))
        }
        Profile::Points(points) => {
            let points = points.clone();
            let slack = timeline.slack();
            // The points at or before the latest row.
            let mut passed = 0;
            tick.of_row(move |row| {
                if row.k == 0 {
                    passed = 0;
                }
                while points.times.get(passed).is_some_and(|&time| time <= row.t + slack) {
                    passed += 1;
                }
                points.at(passed, row.t)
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
        let value = profile(&self.0, tick);
        tick.write(pins.writes[0], value);
    }

    fn small_signal(&self, pins: &Pins, _: Sampling) -> Option<Box<dyn SmallSignal>> {
        let signal = pins.writes[0].0;
        Some(Box::new(move |network: &mut Network, _: &Batch, _: usize| network.own(Term::of(signal, 1.0))))
    }
}
