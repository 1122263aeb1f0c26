//! One substep of Dormand and Prince's explicit pair, of orders 5 and 4.

use fearless_simd::prelude::*;

use super::integrator::{Work, worse};
use crate::sim::{Pack, Vector, packs, vectorized};

const STAGES: usize = 7;
const TIMES: [f64; STAGES] = [0.0, 0.2, 0.3, 0.8, 8.0 / 9.0, 1.0, 1.0];
const WEIGHTS: [&[f64]; STAGES] = [
    &[],
    &[0.2],
    &[3.0 / 40.0, 9.0 / 40.0],
    &[44.0 / 45.0, -56.0 / 15.0, 32.0 / 9.0],
    &[19372.0 / 6561.0, -25360.0 / 2187.0, 64448.0 / 6561.0, -212.0 / 729.0],
    &[9017.0 / 3168.0, -355.0 / 33.0, 46732.0 / 5247.0, 49.0 / 176.0, -5103.0 / 18656.0],
    &[35.0 / 384.0, 0.0, 500.0 / 1113.0, 125.0 / 192.0, -2187.0 / 6784.0, 11.0 / 84.0],
];
const ERROR: [f64; STAGES] =
    [71.0 / 57600.0, 0.0, -71.0 / 16695.0, 71.0 / 1920.0, -17253.0 / 339200.0, 22.0 / 525.0, -1.0 / 40.0];

/// The method is stable up to a step of 3.3 time constants. From this many on, a step counts as held back by that.
const NEARLY_UNSTABLE: f64 = 2.5;

pub(super) struct Explicit {
    /// For each state and pack, the slope at each stage.
    slopes: Vec<[Pack; STAGES]>,
    /// For each state and pack, the point of the last stage but one.
    sixth: Vec<Pack>,
    width: usize,
}

#[inline(always)]
fn weighted<S: Simd>(s: S, weights: &[f64], slopes: &[Pack; STAGES]) -> Vector<S> {
    let mut sum = slopes[0].load(s) * weights[0];
    for j in 1..weights.len() {
        if weights[j] != 0.0 {
            sum += slopes[j].load(s) * weights[j];
        }
    }
    sum
}

impl Explicit {
    pub fn new(states: usize, width: usize) -> Self {
        Self { slopes: vec![Default::default(); states * width], sixth: packs(states * width), width }
    }

    /// A state's slope at the start of the latest substep.
    pub fn first_slope(&self, state: usize, pack: usize) -> &Pack {
        &self.slopes[state * self.width + pack][0]
    }

    /// Tries a substep in every lane. Leaves its result in the system's point, and its error in the progress.
    pub fn attempt(&self, work: &Work) {
        vectorized!(s => {
            work.return_to_start(s);
            work.derivatives.run(0);
            self.stage::<_, 1>(s, work);
            self.stage::<_, 2>(s, work);
            self.stage::<_, 3>(s, work);
            self.stage::<_, 4>(s, work);
            self.stage::<_, 5>(s, work);
            self.stage::<_, 6>(s, work);
            for pack in 0..self.width {
                self.measure(s, work, pack);
            }
        });
    }

    #[inline(always)]
    fn stage<S: Simd, const STAGE: usize>(&self, s: S, work: &Work) {
        for (i, slopes) in self.slopes.chunks_exact(self.width).enumerate() {
            let columns = work.system.point[i].all().iter().zip(work.x[i].all()).zip(work.slope[i].all());
            for (pack, ((((point, x), slope), slopes), progress)) in columns.zip(slopes).zip(&work.progress).enumerate()
            {
                slopes[STAGE - 1].copy(slope);
                if STAGE == STAGES - 1 {
                    self.sixth[i * self.width + pack].copy(point);
                }
                point.store(x.load(s) + progress.step.load(s) * weighted(s, WEIGHTS[STAGE], slopes));
            }
        }
        work.evaluate(s, TIMES[STAGE]);
    }

    #[inline(always)]
    fn measure<S: Simd>(&self, s: S, work: &Work, pack: usize) {
        let progress = &work.progress[pack];
        let (step, zero) = (progress.step.load(s), Vector::splat(s, 0.0));
        // The last two stages are at one time, so their slopes differ by the fastest rate times their distance.
        let (mut error, mut turned, mut apart) = (zero, zero, zero);
        for i in 0..work.x.len() {
            let slopes = &self.slopes[i * self.width + pack];
            slopes[STAGES - 1].copy(&work.slope[i].all()[pack]);
            let (old, new) = (work.x[i].all()[pack].load(s), work.system.point[i].all()[pack].load(s));
            let scale = Vector::splat(s, 1.0) / work.allowed(i, pack, old, new);
            error = worse(error, (step * weighted(s, &ERROR, slopes)).abs() * scale + new * 0.0);
            turned += (slopes[6].load(s) - slopes[5].load(s)).abs() * scale;
            apart += (new - self.sixth[i * self.width + pack].load(s)).abs() * scale;
        }
        progress.error.store(error);
        progress.stiff.store((step * turned).simd_gt(apart * NEARLY_UNSTABLE).select(Vector::splat(s, 1.0), zero));
    }
}
