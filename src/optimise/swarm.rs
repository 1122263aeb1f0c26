//! Minimises a cost over the unit cube with argmin's particle swarm, a whole population at a time.

use std::borrow::Borrow;
use std::cell::RefCell;

use argmin::core::{CostFunction, Executor, PopulationState, State};
use argmin::solver::particleswarm::{Particle, ParticleSwarm};
use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::SeedableRng;

use crate::components::Pace;
use crate::judge::{Check, Verdict};
use crate::plan::Plan;
use crate::sim::random::Stream;
use crate::{Error, Result};

/// How much searching a plan's runs are quick enough for.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    /// Points spread over the cube, of which the best become the swarm.
    pub survey: usize,
    pub particles: usize,
    pub steps: u64,
}

impl Effort {
    pub fn for_plan(plan: &Plan) -> Self {
        match plan.pace() {
            _ if plan.has_code() || plan.scenarios.iter().any(|scenario| scenario.loops.len() > 1) => {
                Self { survey: 128, particles: 16, steps: 20 }
            }
            Pace::Arithmetic => Self { survey: 1024, particles: 32, steps: 50 },
            _ => Self { survey: 512, particles: 32, steps: 25 },
        }
    }

    /// A Latin hypercube: each axis has one point in each of its equal stretches.
    pub fn survey(self, dimensions: usize, draws: Stream) -> Vec<Vec<f64>> {
        let mut points = vec![Vec::new(); self.survey];
        for draws in (0..dimensions).map(|axis| draws.numbered(axis as u64)) {
            let mut order: Vec<usize> = (0..self.survey).collect();
            order.sort_by_key(|&i| draws.bits(i as u64));
            points.iter_mut().zip(order).for_each(|(point, stretch)| {
                point.push((stretch as f64 + draws.uniform((self.survey + stretch) as u64)) / self.survey as f64)
            });
        }
        points
    }
}

/// How badly a check went: its margin as a share of the bound, negated and brought between -1 and 1, or more for
/// one with no margin. Every check that does not pass costs more than any that does.
pub(super) fn cost(check: &Check, scale: f64) -> f64 {
    let share = -check.margin / scale;
    let squashed = if share.is_finite() { share / (1.0 + share.abs()) } else { share.signum() };
    match check.verdict {
        Verdict::Pass => squashed,
        Verdict::Inconclusive => 0.5,
        Verdict::Fail if share.is_nan() => 2.0,
        Verdict::Fail => squashed.max(0.0) + 1e-9,
        _ => 3.0,
    }
}

struct Costs<F> {
    of: RefCell<F>,
}

impl<F: FnMut(&[&[f64]]) -> Result<Vec<f64>>> CostFunction for Costs<F> {
    type Param = Vec<f64>;
    type Output = f64;

    fn cost(&self, point: &Vec<f64>) -> Result<f64, argmin::core::Error> {
        Ok(self.bulk_cost(std::slice::from_ref(point))?[0])
    }

    fn bulk_cost<P: Borrow<Vec<f64>>>(&self, points: &[P]) -> Result<Vec<f64>, argmin::core::Error> {
        Ok(self.of.borrow_mut()(&points.iter().map(|point| point.borrow().as_slice()).collect::<Vec<_>>())?)
    }
}

/// The best point found from the best of a survey, and its cost.
pub(super) fn minimise(
    effort: Effort,
    mut surveyed: Vec<(f64, &Vec<f64>)>,
    draws: Stream,
    costs: impl FnMut(&[&[f64]]) -> Result<Vec<f64>>,
) -> Result<(f64, Vec<f64>)> {
    surveyed.sort_by(|a, b| a.0.total_cmp(&b.0));
    let dimensions = surveyed[0].1.len();
    let particle = |(i, &(cost, point)): (usize, &(f64, &Vec<f64>))| {
        Particle::new(
            point.clone(),
            cost,
            (0..dimensions).map(|axis| 0.2 * (draws.uniform((i * dimensions + axis) as u64) - 0.5)).collect(),
        )
    };
    let population: Vec<_> = surveyed.iter().take(effort.particles).enumerate().map(particle).collect();
    let swarm = ParticleSwarm::new((vec![0.0; dimensions], vec![1.0; dimensions]), population.len());
    // The library's own weights come from the platform's logarithm.
    let swarm =
        swarm.with_rng_generator(Xoshiro256PlusPlus::seed_from_u64(draws.bits(u64::MAX))).with_inertia_factor(0.7);
    let run = |swarm: ParticleSwarm<Vec<f64>, f64, Xoshiro256PlusPlus>| {
        Executor::new(Costs { of: RefCell::new(costs) }, swarm)
            .configure(|state: PopulationState<Particle<Vec<f64>, f64>, f64>| {
                state.population(population).max_iters(effort.steps)
            })
            .timer(false)
            .run()
    };
    let result = swarm.and_then(|swarm| swarm.with_cognitive_factor(1.4)?.with_social_factor(1.4)).and_then(run);
    let result = result.map_err(|error| {
        error.downcast().unwrap_or_else(|other: argmin::core::Error| Error::Bench(other.to_string()))
    })?;
    let best = result.state().get_best_param().ok_or_else(|| Error::Bench("the search found no point".into()))?;
    Ok((best.cost, best.position.clone()))
}
