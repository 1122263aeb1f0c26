//! What the nodes of a loop tell of their answer to small signals, where its run ends.

use std::cell::RefCell;

use super::Network;
use crate::compile::Value;
use crate::lanes::Column;
use crate::sim::{Batch, Tick};

/// A slope that stays within this share of itself has not moved.
const STEADY: f64 = 1e-3;

/// Which of its values through the last tenth of the run each slope takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Moment {
    End,
    /// The extreme that is nearer to zero, and the other.
    Weakest,
    Strongest,
}

/// A value that the tick follows through the last tenth of the run.
#[derive(Clone)]
pub struct Slope {
    latest: Column,
    least: Column,
    greatest: Column,
}

impl Slope {
    pub fn at(&self, moment: Moment, lane: usize) -> f64 {
        if moment == Moment::End {
            return self.latest.get(0, lane);
        }
        let (least, greatest) = (self.least.get(0, lane), self.greatest.get(0, lane));
        if (least.abs() < greatest.abs()) == (moment == Moment::Weakest) { least } else { greatest }
    }

    /// Whether it was anything but zero in any of those rows.
    pub fn ever_held(&self, lane: usize) -> bool {
        self.at(Moment::Strongest, lane) != 0.0
    }

    /// The distance between its extremes, which is not finite if it ever was not.
    pub fn range(&self, lane: usize) -> f64 {
        self.greatest.get(0, lane) - self.least.get(0, lane)
    }
}

/// A node's answer to small signals.
pub trait SmallSignal {
    /// Forgets the batch before.
    fn reset(&mut self) {}

    /// Adds the node's equations in one lane. A node that has none there adds nothing, and is measured.
    fn write(&mut self, network: &mut Network, batch: &Batch, lane: usize, moment: Moment);
}

impl<F: Fn(&mut Network, &Batch, usize, Moment)> SmallSignal for F {
    fn write(&mut self, network: &mut Network, batch: &Batch, lane: usize, moment: Moment) {
        self(network, batch, lane, moment);
    }
}

/// Collects the small-signal laws of a loop's nodes while its tick is built.
pub struct Linearisation {
    /// The rows between the only samples of the plant that matter: the devices' period, if they share one and no
    /// channel lies between.
    pub stride: u64,
    nodes: RefCell<Vec<Box<dyn SmallSignal>>>,
    slopes: RefCell<Vec<Slope>>,
}

impl Linearisation {
    pub fn new(stride: u64) -> Self {
        Self { stride, nodes: RefCell::default(), slopes: RefCell::default() }
    }

    pub fn add(&self, node: impl SmallSignal + 'static) {
        self.nodes.borrow_mut().push(Box::new(node));
    }

    /// Follows a value that is no weight, such as whether a limit is reached.
    pub fn watch<'s>(&self, tick: &mut Tick<'s, '_>, value: Value<'s>) -> Slope {
        if value.is_steady() {
            let column = tick.record(value);
            return Slope { latest: column.clone(), least: column.clone(), greatest: column };
        }
        let counts = tick.is_in_last_tenth();
        let [latest, least, greatest] = [(); 3].map(|()| tick.carried(0.0));
        tick.keep(&latest, value);
        tick.keep(&least, counts.select(least.now.min(value), value));
        tick.keep(&greatest, counts.select(greatest.now.max(value), value));
        Slope { latest: latest.column, least: least.column, greatest: greatest.column }
    }

    /// Follows a weight of a node's equations.
    pub fn slope<'s>(&self, tick: &mut Tick<'s, '_>, value: Value<'s>) -> Slope {
        let slope = self.watch(tick, value);
        self.slopes.borrow_mut().extend((!value.is_steady()).then(|| slope.clone()));
        slope
    }

    pub fn reset(&self) {
        for node in self.nodes.borrow_mut().iter_mut() {
            node.reset();
        }
    }

    pub fn write(&self, network: &mut Network, batch: &Batch, lane: usize, moment: Moment) {
        for node in self.nodes.borrow_mut().iter_mut() {
            node.write(network, batch, lane, moment);
        }
    }

    /// Whether any weight was still changing as a lane's run ended.
    pub fn moves(&self, lane: usize) -> bool {
        self.slopes.borrow().iter().any(|slope| slope.range(lane) > STEADY * slope.at(Moment::End, lane).abs())
    }
}
