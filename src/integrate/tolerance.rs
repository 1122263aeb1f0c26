//! How much error is allowed. Every threshold that decides whether a step stands is here.

/// A substep's estimated error may be this share of the furthest that its state has moved.
pub const SUBSTEP: f64 = 1e-8;

/// The same for the last term of a Taylor step. That term is itself added, so the error is far smaller.
pub const LAST_TERM: f64 = 1e-7;

/// That is the mean over a run. A transient may take up to this many times as much in one step...
pub const MOST_IN_A_STEP: f64 = 50.0;
/// ...while it lasts of this many steps' worth, which quieter steps pay back.
pub const CREDIT: f64 = 2000.0;

/// The last term that an order is chosen for: if the fastest mode rings on, and if it dies away.
pub const LASTING_TERM: f64 = 3e-8;
pub const PASSING_TERM: f64 = 1.5e-6;

/// A state that may vanish counts as having moved no more than its present size, down to this.
pub const SMALLEST_SIZE: f64 = 1e-100;

/// A tick that drags on holds some of its substeps to this share of their tolerance.
pub const CLOSER_LOOK: f64 = 1e-8;

/// A substep that errs by no more than this share tells roughly how far its states will move...
pub const ROUGH_ERROR: f64 = 0.25;
/// ...and this share of that counts as covered already.
pub const FORESEEN_SHARE: f64 = 0.05;

/// Any state may err by this much. It gives one that has not yet moved a scale, far below that of any quantity.
pub const FLOOR: f64 = 1e-40;

/// Rounding hides this share of a value, and this share of the terms that a derivative is summed from.
pub const ROUNDING_OF_VALUE: f64 = 1e-14;
pub const ROUNDING_OF_TERMS: f64 = 1e-15;

/// A state counts as on a switch within this share of how far it has moved...
pub const LAYER: f64 = 1e-7;
/// ...or within what the switch's own jump covers in this share of a tick.
pub const LAYER_TIME: f64 = 1e-8;

/// One side of a switch leaves a state where it is, if it moves it by no more than this share of the jump.
pub const STANDSTILL: f64 = 1e-12;

/// The moment of a switch is found to within a few of these shares of the tick, or of the time itself.
pub const HAIR_OF_TICK: f64 = 1e-10;
pub const HAIR_OF_TIME: f64 = 2e-15;

/// A derivative is held within this size, so that one that overflows still tells which way its state is going.
pub const STEEPEST: f64 = 1e300;

/// A state this large, whose derivative overflows away from zero, is leaving the range of a double.
pub const RUNAWAY: f64 = 1e100;

/// In seconds. The steepest derivative moves a state by 1e-5 in this time.
pub const SHORTEST_SUBSTEP: f64 = 1e-305;

pub const MOST_SUBSTEPS: f64 = 100_000.0;
