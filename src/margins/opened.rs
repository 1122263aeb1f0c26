//! A network opened at one variable, and its answer at any frequency.
//!
//! Where variables have different periods, a wave comes back as several harmonics, a cycle of all periods apart. Each
//! variable then has an unknown for every harmonic that its own samples tell apart. Those of the variables with the
//! shortest period are eliminated one harmonic at a time, so the work grows only in proportion to the cycle.

use std::f64::consts::{PI, TAU};
use std::ops::Range;

use num_complex::Complex64;

use super::network::{Entry, Network, Term};
use super::response::log_size;

/// The most samples in a cycle, and the most unknowns that its slower variables may have.
const LONGEST_CYCLE: u64 = 1 << 14;
const MOST_SLOW_UNKNOWNS: usize = 200;

/// Integrators have no finite gain at a harmonic of rest, so a frequency keeps this share of a cycle away from one.
const OFF_HARMONICS: f64 = 1e-4;

/// A number in some direction, and the log of a size that may be past the range of a double.
#[derive(Clone, Copy)]
pub(super) struct Product {
    pub direction: Complex64,
    pub log_scale: f64,
}

impl Product {
    pub fn times(self, factor: Complex64) -> Self {
        let direction = self.direction * factor;
        match direction.l1_norm() {
            1e-50..1e50 => Self { direction, ..self },
            size => Self { direction: direction / size, log_scale: self.log_scale + libm::log(size) },
        }
    }

    pub fn log_size(self) -> f64 {
        log_size(self.direction) + self.log_scale
    }
}

/// The loop at one frequency. Its gain is `returned / own`, and its characteristic polynomial `rest (own + returned)`.
pub(super) struct Answer {
    pub own: Complex64,
    pub returned: Complex64,
    pub rest: Product,
}

/// Where a variable's unknowns are.
#[derive(Clone, Copy, Default)]
struct Slots {
    /// Its period, in the network's shortest step.
    period: u64,
    /// The place of its first harmonic. Later ones lie before that.
    place: usize,
    count: u64,
}

pub struct Opened {
    entries: Vec<Entry>,
    slots: Vec<Slots>,
    open: usize,
    /// Steps after which all periods begin together again.
    cycle: u64,
    /// The unknowns that belong to one harmonic, which come first; and all.
    quick: usize,
    size: usize,
    matrix: Vec<Complex64>,
    /// The rows between the samples of the opened variable.
    pub every: u64,
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// What multiplies a wave that is delayed by this angle.
pub(super) fn lag(angle: f64) -> Complex64 {
    let (sine, cosine) = libm::sincos(angle);
    Complex64::new(cosine, -sine)
}

/// What multiplies a wave that is differenced. It keeps its digits at low frequencies.
pub(super) fn difference(frequency: f64) -> Complex64 {
    let (sine, cosine) = libm::sincos(frequency / 2.0);
    Complex64::new(2.0 * sine * sine, 2.0 * sine * cosine)
}

impl Opened {
    /// None if the variable has no equation, or if the periods have too long a cycle.
    pub fn new(network: &Network, open: usize) -> Option<Self> {
        let step = network.every.iter().copied().fold(0, gcd);
        let mut slots: Vec<Slots> =
            network.every.iter().map(|every| Slots { period: every / step.max(1), ..Slots::default() }).collect();
        let mut periods = slots.iter().map(|slots| slots.period).filter(|&period| period > 0);
        let cycle = periods.try_fold(1, |cycle: u64, period| (cycle / gcd(cycle, period)).checked_mul(period));
        let cycle = cycle.filter(|&cycle| cycle <= LONGEST_CYCLE && network.defines(open))?;
        let mut size = 0;
        for (variable, slots) in slots.iter_mut().enumerate() {
            if slots.period == 1 && (variable != open || cycle > 1) {
                *slots = Slots { place: size, count: 1, ..*slots };
                size += 1;
            }
        }
        let quick = size;
        for variable in (0..slots.len()).filter(|&variable| variable != open).chain([open]) {
            let slots = &mut slots[variable];
            if slots.period > 1 {
                slots.count = cycle / slots.period;
                size += slots.count as usize;
                slots.place = size - 1;
            }
        }
        size += usize::from(slots[open].period == 1);
        let entries = network.entries.iter().filter(|entry| network.defines(entry.term.variable)).copied().collect();
        (size - quick <= MOST_SLOW_UNKNOWNS).then(|| Self {
            entries,
            slots,
            open,
            cycle,
            quick,
            size,
            matrix: Vec::new(),
            every: network.every[open],
        })
    }

    /// A loop with a gain of 1, to stand in for one of which nothing is known.
    pub fn unit(every: u64) -> Self {
        let mut network = Network::default();
        let only = network.add_variables(1, every);
        network.own(Term::of(only, 1.0));
        network.reads(only, Term::of(only, -1.0));
        Self::new(&network, only).expect("one variable has a short cycle")
    }

    /// The frequency past which the characteristic polynomial repeats. It is Nyquist's if nothing is slower than the opening.
    pub fn end_of_cycle(&self) -> f64 {
        PI * (self.slots[self.open].period as f64 / self.cycle as f64)
    }

    /// Its dead times added up, in samples of the opened variable. Equal ones count once.
    pub(super) fn dead_time(&self) -> f64 {
        let long = self.entries.iter().filter(|entry| entry.term.delay > 1);
        let steps: std::collections::BTreeSet<u64> =
            long.map(|entry| entry.term.delay * self.slots[entry.equation].period).collect();
        steps.iter().sum::<u64>() as f64 / self.slots[self.open].period as f64
    }

    /// The opened variable's first harmonic is the last unknown, and is never eliminated.
    fn place(&self, variable: usize, harmonic: u64) -> usize {
        let Slots { place, count, .. } = self.slots[variable];
        match harmonic {
            0 if variable == self.open => self.size - 1,
            0 => place,
            _ => place - (harmonic % count) as usize,
        }
    }

    /// Adds every term at one harmonic of so many radians a step. Returns the opened variable's own terms there.
    fn add_terms(&mut self, harmonic: u64, rate: f64) -> Complex64 {
        // Whole turns are left out, so that a low frequency keeps its digits.
        let cycle = self.cycle;
        let angle = |steps: u64| match harmonic {
            0 => rate * steps as f64,
            _ => rate * steps as f64 + TAU * (harmonic * steps % cycle) as f64 / cycle as f64,
        };
        let mut own = Complex64::ZERO;
        let mut differenced = (0, Complex64::ZERO);
        let mut delayed = (0, Complex64::ONE);
        for &Entry { equation, is_own, term } in &self.entries {
            let period = self.slots[equation].period;
            let source_period = self.slots[term.variable].period;
            if period == source_period && harmonic * period >= self.cycle {
                continue;
            }
            if differenced.0 != period {
                differenced = (period, difference(angle(period)));
            }
            let mut value = (0..term.differences).fold(Complex64::from(term.weight), |value, _| value * differenced.1);
            let steps = term.delay * period + u64::from(term.late) * if period == source_period { period } else { 1 };
            if steps == period {
                value *= 1.0 - differenced.1;
            } else if steps > 0 {
                if delayed.0 != steps {
                    delayed = (steps, lag(angle(steps)));
                }
                value *= delayed.1;
            }
            if source_period != period && source_period > 1 {
                value *= difference(angle(source_period)) / (difference(angle(1)) * source_period as f64);
            }
            let (row, column) = (self.place(equation, harmonic), self.place(term.variable, harmonic));
            match is_own {
                true if row == self.size - 1 => own += value,
                true => self.matrix[row * self.size + column] += value,
                false => self.matrix[row * self.size + column] -= value,
            }
        }
        own
    }

    /// Eliminates some unknowns from the equations after them, and multiplies `product` by their determinant.
    fn eliminate(&mut self, unknowns: Range<usize>, mut product: Product) -> Product {
        let (n, matrix) = (self.size, &mut self.matrix);
        for k in unknowns.clone() {
            let size = |row: usize| matrix[row * n + k].l1_norm();
            let best = (k..unknowns.end).max_by(|&a, &b| size(a).total_cmp(&size(b))).unwrap_or(k);
            for j in (k..n).filter(|_| best != k) {
                matrix.swap(k * n + j, best * n + j);
            }
            let (above, below) = matrix.split_at_mut((k + 1) * n);
            let pivots = &above[k * n + k..];
            let inverse = pivots[0].inv();
            product = product.times(if best == k { pivots[0] } else { -pivots[0] });
            for row in below.chunks_exact_mut(n).filter(|row| row[k] != Complex64::ZERO) {
                let multiple = row[k] * inverse;
                for (cell, pivot) in row[k + 1..].iter_mut().zip(&pivots[1..]) {
                    *cell -= multiple * pivot;
                }
            }
        }
        product
    }

    /// `frequency` is in radians a sample of the opened variable.
    pub(super) fn at(&mut self, frequency: f64) -> Answer {
        let (n, quick, opened) = (self.size, self.quick, self.slots[self.open]);
        let cycles = frequency / (2.0 * self.end_of_cycle());
        let is_near_harmonic = cycles > 0.75 && (cycles - cycles.round()).abs() < OFF_HARMONICS;
        let frequency =
            if is_near_harmonic { (cycles.round() - OFF_HARMONICS) * 2.0 * self.end_of_cycle() } else { frequency };
        self.matrix.clear();
        self.matrix.resize(n * n, Complex64::ZERO);
        let rate = frequency / opened.period as f64;
        let mut rest = Product { direction: Complex64::ONE, log_scale: 0.0 };
        for harmonic in 1..self.cycle {
            self.add_terms(harmonic, rate);
            rest = self.eliminate(0..quick, rest);
            for (place, row) in self.matrix.chunks_exact_mut(n).enumerate() {
                row[..if place < quick { n } else { quick }].fill(Complex64::ZERO);
            }
        }
        if opened.period == 1 && self.cycle > 1 {
            // Its place among the quick unknowns is empty at the first harmonic.
            self.matrix[opened.place * (n + 1)] = Complex64::ONE;
        }
        // Near rest, integrators need a pivot from among all equations, so the first harmonic comes last.
        let own = self.add_terms(0, rate);
        let rest = self.eliminate(0..n - 1, rest);
        Answer { own, returned: self.matrix[n * n - 1], rest }
    }

    pub(super) fn gain(&mut self, frequency: f64) -> Complex64 {
        let Answer { own, returned, .. } = self.at(frequency);
        returned / own
    }
}
