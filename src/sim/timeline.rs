//! The times of a run's rows, and the one rule for turning seconds into rows.

use std::sync::Arc;

/// `seconds` as whole ticks and a fraction of one. A count within 1e-9 of a whole number is that number.
pub fn split_ticks(seconds: f64, dt: f64) -> (u64, f64) {
    let ticks = seconds / dt;
    // Past a million ticks, the division's own rounding is larger than 1e-9.
    if (ticks - ticks.round()).abs() <= 1e-9_f64.max(4.0 * f64::EPSILON * ticks) {
        (ticks.round() as u64, 0.0)
    } else {
        (ticks as u64, ticks.fract())
    }
}

/// `seconds` in ticks, rounded up.
pub fn ticks_up(seconds: f64, dt: f64) -> u64 {
    let (whole, fraction) = split_ticks(seconds, dt);
    whole.saturating_add(u64::from(fraction > 0.0))
}

/// When each row of a run takes place.
#[derive(Clone, Debug)]
pub enum Timeline {
    /// Rows 0 to `steps`, at multiples of `dt`, which is `digits` times ten to the `exponent`.
    Ticks { dt: f64, steps: u64, digits: u64, exponent: i32 },
    /// The rising times of a log, at least two of them.
    Logged(Arc<[f64]>),
}

const POWERS_OF_TEN: [f64; 23] = {
    let mut powers = [1.0; 23];
    let mut i = 1;
    while i < powers.len() {
        powers[i] = powers[i - 1] * 10.0;
        i += 1;
    }
    powers
};

/// The double nearest to `digits` times ten to the `exponent`.
#[inline(never)]
fn nearest(digits: u128, exponent: i32) -> f64 {
    match exponent {
        0.. if let Some(whole) = 10u128.checked_pow(exponent as u32).and_then(|power| power.checked_mul(digits)) => {
            whole as f64
        }
        // Ten is five times two. The quotient has over 55 bits, and its last tells whether anything was left over.
        -30..0 if digits > 0 => {
            let (shift, fives) = (digits.leading_zeros(), 5u128.pow(-exponent as u32));
            let quotient = (digits << shift) / fives;
            libm::scalbn((quotient | u128::from(quotient * fives != digits << shift)) as f64, exponent - shift as i32)
        }
        _ => format!("{digits}e{exponent}").parse().expect("digits and an exponent are a number"),
    }
}

/// Row numbers stop here, so that sums of them cannot overflow.
const FAR: u64 = 1 << 60;

impl Timeline {
    /// Ticks of `dt` that cover `duration`. Both are finite and positive.
    pub fn ticks(duration: f64, dt: f64) -> Self {
        let shortest = format!("{dt:e}");
        let (mantissa, exponent) = shortest.split_once('e').expect("scientific notation has an exponent");
        let digits = mantissa.replace('.', "");
        Self::Ticks {
            dt,
            steps: ticks_up(duration, dt).min(FAR),
            digits: digits.parse().expect("a double has at most 17 digits"),
            exponent: exponent.parse::<i32>().expect("an exponent is an integer") + 1 - digits.len() as i32,
        }
    }

    /// The same ticks, up to another last row. A log stays as it is.
    pub fn with_last(&self, last: u64) -> Self {
        match *self {
            Self::Ticks { dt, digits, exponent, .. } => Self::Ticks { dt, steps: last, digits, exponent },
            Self::Logged(_) => self.clone(),
        }
    }

    pub fn rows(&self) -> u64 {
        match self {
            Self::Ticks { steps, .. } => steps + 1,
            Self::Logged(times) => times.len() as u64,
        }
    }

    pub fn last(&self) -> u64 {
        self.rows() - 1
    }

    /// The time between rows; for a log, its mean.
    pub fn dt(&self) -> f64 {
        match self {
            Self::Ticks { dt, .. } => *dt,
            Self::Logged(times) => (times[times.len() - 1] - times[0]) / (times.len() - 1) as f64,
        }
    }

    /// The shorter of the steps at the two ends of these rows.
    #[inline]
    pub fn end_step(&self, (first, last): (u64, u64)) -> f64 {
        match self {
            Self::Logged(_) if first < last.min(self.last()) => {
                let last = last.min(self.last());
                (self.time(first + 1) - self.time(first)).min(self.time(last) - self.time(last - 1))
            }
            _ => self.dt(),
        }
    }

    /// The time of row `k`: the double nearest to k times dt as written in decimal.
    #[inline]
    pub fn time(&self, k: u64) -> f64 {
        match self {
            Self::Ticks { digits, exponent, .. } => {
                let product = u128::from(k) * u128::from(*digits);
                match POWERS_OF_TEN.get(-exponent as usize) {
                    // Both operands are exact, so the quotient is rounded once.
                    Some(power) if product < 1 << 53 => product as i64 as f64 / power,
                    _ => nearest(product, *exponent),
                }
            }
            Self::Logged(times) => times[(k as usize).min(times.len() - 1)],
        }
    }

    /// Fills a slice with the times of the rows from `first` on, each as [`Self::time`] gives it.
    pub fn fill(&self, first: u64, times: &mut [f64]) {
        if let Self::Ticks { digits, exponent, .. } = *self
            && let Some(power) = POWERS_OF_TEN.get(-exponent as usize)
            && let Ok(count) = i32::try_from(times.len())
            && (u128::from(first) + times.len() as u128) * u128::from(digits) < 1 << 53
        {
            // All is exact but the division, and a count of 32 bits lets the loop be vectorised.
            let (first, digits) = (first as f64, digits as f64);
            return times.iter_mut().zip(0..count).for_each(|(t, k)| *t = (first + f64::from(k)) * digits / power);
        }
        times.iter_mut().zip(first..).for_each(|(t, k)| *t = self.time(k));
    }

    /// Seconds from row `from` to row `to`.
    pub fn between(&self, from: u64, to: u64) -> f64 {
        match self {
            Self::Ticks { .. } => self.time(to - from),
            Self::Logged(_) => self.time(to) - self.time(from),
        }
    }

    /// The first row at least `seconds` after row `k`. It may lie past the last.
    pub fn at_least(&self, k: u64, seconds: f64) -> u64 {
        match self {
            Self::Ticks { dt, .. } => k + ticks_up(seconds, *dt).min(FAR),
            Self::Logged(times) => {
                let target = self.time(k) + seconds - self.slack();
                k.max(times.partition_point(|&t| t < target) as u64)
            }
        }
    }

    /// The last row at most `seconds` after row `k`. It may lie past the last.
    pub fn at_most(&self, k: u64, seconds: f64) -> u64 {
        match self {
            Self::Ticks { dt, .. } => k + split_ticks(seconds, *dt).0.min(FAR),
            Self::Logged(times) => {
                let target = self.time(k) + seconds + self.slack();
                let last = self.last();
                let next = self.time(last) + self.between(last - 1, last);
                if target >= next {
                    last + 1
                } else {
                    k.max(times.partition_point(|&t| t <= target).saturating_sub(1) as u64)
                }
            }
        }
    }

    /// As [`Self::at_least`], but far past the end if a log stops more than a step short of that time.
    pub fn after(&self, k: u64, seconds: f64) -> u64 {
        let last = self.last();
        let is_missed = matches!(self, Self::Logged(_))
            && seconds > self.between(k.min(last), last) + self.between(last - 1, last) + self.slack();
        if is_missed { FAR } else { self.at_least(k, seconds) }
    }

    /// The time between rows as a whole number over a power of ten, where both are exact.
    pub fn fraction(&self) -> Option<[f64; 2]> {
        let Self::Ticks { digits, exponent, .. } = *self else { return None };
        Some([digits as f64, *POWERS_OF_TEN.get(-exponent as usize)?]).filter(|_| digits < 1 << 23)
    }

    /// The first row of the last tenth of rows `first` to `last`. That tenth has two rows or more, if they do.
    pub fn last_tenth(&self, first: u64, last: u64) -> u64 {
        let start = match self {
            Self::Ticks { .. } => last - (last - first) / 10,
            Self::Logged(_) => self.at_least(first, 0.9 * self.between(first, last)),
        };
        start.min(last.saturating_sub(1)).max(first)
    }

    /// How far a logged time may be from a target and still be on it.
    pub fn slack(&self) -> f64 {
        (1e-9 * self.dt()).max(4.0 * f64::EPSILON * self.time(self.last()).abs())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_counts_survive_rounding() {
        for (duration, dt, rows) in [(0.7, 0.001, 701), (0.07, 0.01, 8), (1.0, 0.3, 5), (70_000.7, 0.0007, 100_001_001)]
        {
            assert_eq!(Timeline::ticks(duration, dt).rows(), rows, "{duration} / {dt}");
        }
    }

    #[test]
    fn times_are_the_nearest_doubles_to_decimal_multiples() {
        assert_eq!(Timeline::ticks(3.0, 0.3).time(3), 0.9);
        assert_eq!(Timeline::ticks(3.0, 0.1).time(3), 0.3);
        assert_eq!(Timeline::ticks(3e4, 20.0).time(7), 140.0);
        assert_eq!(Timeline::ticks(3.0, 0.333_333_333_333_333_3).time(30), 9.999_999_999_999_999);
        assert_eq!(Timeline::ticks(1e-20, 7e-30).time(3), 2.1e-29);
    }

    #[test]
    fn long_products_round_as_the_standard_parser_does() {
        let draws = crate::sim::random::Stream::new(1);
        for i in 0..200_000 {
            let digits = u128::from(draws.bits(2 * i) >> (i % 60)) * u128::from(draws.bits(2 * i + 1) >> 34);
            let exponent = (i % 47) as i32 - 34;
            assert_eq!(nearest(digits, exponent), format!("{digits}e{exponent}").parse::<f64>().unwrap());
        }
    }
}
