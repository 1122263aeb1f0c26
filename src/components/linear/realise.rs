//! The built-in linear plants as matrices. Each puts its output in its first state.

use super::LinearModel;
use super::exponential::Matrix;
use crate::lanes::LANES;
use crate::plan::Params;
use crate::sim::{Batch, Param};

/// One pack's matrices in continuous time.
pub struct Continuous {
    /// [A, B]
    pub system: Matrix,
    /// [C, D]
    pub readout: Matrix,
}

/// A model that can be written as matrices.
pub trait Realisation {
    fn states(&self) -> usize;

    /// Whether D may be other than zero in some run, although it is zero where the swept numbers are not.
    fn may_lose_order(&self) -> bool {
        false
    }

    /// Whether Euler steps move the last state first.
    fn moves_last_first(&self) -> bool {
        false
    }

    /// Takes new parameters, before it is asked for any values.
    fn prepare(&mut self, _batch: &Batch) {}

    /// Sets the cells that are not zero.
    fn fill(&self, batch: &Batch, pack: usize, matrices: &Continuous);
}

/// A lane with fewer states than the others leaves its last ones at zero.
pub enum BuiltIn {
    Actuator([Param; 3]),
    FirstOrder([Param; 2]),
    DcMotor([Param; 6]),
    TransferFunction { num: Vec<Param>, den: Vec<Param> },
    StateSpace([Vec<Param>; 4]),
}

impl BuiltIn {
    pub fn new(model: LinearModel, params: &Params) -> Self {
        let polynomial = |name| params.list(name).into_iter().skip_while(|term| term.is(0.0)).collect();
        match model {
            LinearModel::Actuator => Self::Actuator(["J", "b", "Kt"].map(|name| params.number(name))),
            LinearModel::FirstOrder => Self::FirstOrder(["K", "tau"].map(|name| params.number(name))),
            LinearModel::DcMotor => Self::DcMotor(["L", "R", "Ke", "Kt", "J", "b"].map(|name| params.number(name))),
            LinearModel::TransferFunction => Self::TransferFunction { num: polynomial("num"), den: polynomial("den") },
            LinearModel::StateSpace => Self::StateSpace(["A", "B", "C", "D"].map(|name| params.list(name))),
        }
    }

    fn fill_lane(&self, value: impl Fn(Param) -> f64, lane: usize, Continuous { system, readout }: &Continuous) {
        let input = system.rows;
        let set = |cells: &[(usize, usize, f64)]| {
            for &(i, j, cell) in cells {
                system.at(i, j).set(lane, cell);
            }
        };
        if system.rows > 0 && !matches!(self, Self::StateSpace(_)) {
            readout.at(0, 0).set(lane, 1.0);
        }
        match self {
            Self::Actuator(params) => {
                let [inertia, friction, kt] = params.map(value);
                set(&[(0, 1, 1.0), (1, 1, -friction / inertia), (1, input, kt / inertia)]);
            }
            Self::FirstOrder(params) => {
                let [gain, tau] = params.map(value);
                set(&[(0, 0, -1.0 / tau), (0, input, gain / tau)]);
            }
            Self::DcMotor(params) => match params.map(value) {
                [0.0, r, ke, kt, inertia, friction] => {
                    set(&[(0, 0, -(friction + kt * ke / r) / inertia), (0, input, kt / r / inertia)])
                }
                [l, r, ke, kt, inertia, friction] => {
                    set(&[
                        (0, 0, -friction / inertia),
                        (0, 1, kt / inertia),
                        (1, 0, -ke / l),
                        (1, 1, -r / l),
                        (1, input, 1.0 / l),
                    ]);
                }
            },
            // The observable canonical form.
            Self::TransferFunction { num, den } => {
                let den = &den[den.iter().position(|&term| value(term) != 0.0).unwrap_or(0)..];
                let (order, leading) = (den.len() - 1, value(den[0]));
                let above = |i: usize| (num.len() + i).checked_sub(den.len()).map_or(0.0, |i| value(num[i]) / leading);
                readout.at(0, input).set(lane, above(0));
                for i in 0..order {
                    let below = value(den[i + 1]) / leading;
                    set(&[(i, 0, -below), (i, input, above(i + 1) - below * above(0))]);
                    if i > 0 {
                        set(&[(i - 1, i, 1.0)]);
                    }
                }
            }
            Self::StateSpace([a, b, c, d]) => {
                let inputs = system.columns - input;
                for (matrix, cells, first, width) in [
                    (system, a, 0, input),
                    (system, b, input, inputs),
                    (readout, c, 0, input),
                    (readout, d, input, inputs),
                ] {
                    for (i, &cell) in cells.iter().enumerate() {
                        matrix.at(i / width, first + i % width).set(lane, value(cell));
                    }
                }
            }
        }
    }
}

impl Realisation for BuiltIn {
    fn states(&self) -> usize {
        match self {
            Self::Actuator(_) => 2,
            Self::FirstOrder(_) => 1,
            Self::DcMotor([inductance, ..]) => 2 - usize::from(inductance.is(0.0)),
            Self::TransferFunction { den, .. } => den.len() - 1,
            Self::StateSpace([a, ..]) => a.len().isqrt(),
        }
    }

    fn may_lose_order(&self) -> bool {
        let Self::TransferFunction { num, den } = self else { return false };
        num.len() >= den.iter().skip_while(|term| term.swept.is_some() || term.is(0.0)).count()
    }

    fn moves_last_first(&self) -> bool {
        matches!(self, Self::Actuator(_) | Self::DcMotor(_))
    }

    fn fill(&self, batch: &Batch, pack: usize, matrices: &Continuous) {
        for lane in 0..LANES {
            self.fill_lane(|param| batch.value(param, pack * LANES + lane), lane, matrices);
        }
    }
}
