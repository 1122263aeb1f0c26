//! Nonlinear equations, advanced under error control. Each lane chooses its own way, so none depends on its neighbours.
//!
//! The tick itself takes one Taylor step, and checks it. Lanes that fail the check take that tick again in substeps.

mod control;
mod explicit;
mod failure;
mod guards;
mod implicit;
mod integrator;
mod linear_system;
mod noise;
mod series;
mod sliding;
mod system;
mod taylor;
mod tolerance;
mod vanishing;

pub use integrator::{Equations, integrate};
