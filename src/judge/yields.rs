//! What a count of passing samples shows of the share of all units that pass.

use super::Verdict;
use crate::plan::{MAX_RUNS, MinYield};

/// The chance of at least `passed` passes in `samples`, when each passes with chance `share`.
fn chance_of(passed: u64, samples: u64, share: f64) -> f64 {
    let (k, n) = (passed as f64, samples as f64);
    if k <= n * share {
        // The first term could underflow, so sum the other tail.
        return if passed == 0 { 1.0 } else { 1.0 - chance_of(samples - passed + 1, samples, 1.0 - share) };
    }
    let ways = libm::lgamma(n + 1.0) - libm::lgamma(k + 1.0) - libm::lgamma(n - k + 1.0);
    let mut term = libm::exp(ways + k * libm::log(share) + (n - k) * libm::log1p(-share));
    let mut sum = 0.0;
    for i in passed..=samples {
        sum += term;
        term *= (n - i as f64) / (i as f64 + 1.0) * share / (1.0 - share);
        if term <= sum * 1e-17 {
            break;
        }
    }
    sum
}

/// The one-sided Clopper-Pearson bound: the lowest yield that these samples leave plausible at this confidence.
pub fn lower_bound(passed: u64, samples: u64, confidence: f64) -> f64 {
    let (mut low, mut high) = (0.0, 1.0);
    for _ in 0..50 {
        let middle = 0.5 * (low + high);
        if chance_of(passed, samples, middle) <= 1.0 - confidence { low = middle } else { high = middle }
    }
    low
}

fn shows(passed: u64, samples: u64, wanted: MinYield) -> bool {
    chance_of(passed, samples, wanted.share) <= 1.0 - wanted.confidence
}

pub fn yield_verdict(passed: u64, samples: u64, wanted: MinYield) -> Verdict {
    match passed as f64 / samples as f64 {
        share if share < wanted.share => Verdict::Fail,
        _ if shows(passed, samples, wanted) => Verdict::Pass,
        _ => Verdict::Inconclusive,
    }
}

/// How many samples would show the yield, if they went on failing at this rate and a campaign could hold them.
pub fn samples_needed(passed: u64, samples: u64, wanted: MinYield) -> Option<u64> {
    let enough = |n: u64| shows(n - ((samples - passed) * n).div_ceil(samples), n, wanted);
    let (mut low, mut high) = (samples, Some(MAX_RUNS).filter(|&most| enough(most))?);
    while high - low > 1 {
        let middle = low.midpoint(high);
        if enough(middle) { high = middle } else { low = middle }
    }
    Some(high)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn with_no_failures_the_bound_is_the_nth_root_of_the_risk() {
        for n in [1, 59, 299, 1_000_000] {
            assert!((lower_bound(n, n, 0.95) - 0.05f64.powf(1.0 / n as f64)).abs() < 1e-12, "{n}");
        }
        let wanted = MinYield { share: 0.99, confidence: 0.95 };
        assert_eq!([298, 299].map(|n| yield_verdict(n, n, wanted)), [Verdict::Inconclusive, Verdict::Pass]);
        assert_eq!(samples_needed(10, 10, wanted), Some(299));
        assert_eq!((yield_verdict(98, 100, wanted), samples_needed(99, 100, wanted)), (Verdict::Fail, None));
    }

    #[test]
    fn bounds_agree_with_scipy() {
        // scipy.stats.beta.ppf(1 - confidence, passed, samples - passed + 1)
        for (passed, samples, confidence, wanted) in [
            (1, 10, 0.95, 0.005116196892),
            (95, 100, 0.95, 0.897746622357),
            (997, 1_000, 0.99, 0.989990208008),
            (40, 50, 0.3, 0.817097187712),
            (9_900_000, 10_000_000, 0.9, 0.9899595568),
        ] {
            let bound = lower_bound(passed, samples, confidence);
            assert!((bound - wanted).abs() < 1e-9, "{passed} of {samples}: {bound}");
        }
    }
}
