//! Counter-based draws: each is a function of its key and its number, so no order of work can change it.

use std::f64::consts::TAU;

/// A stream of draws.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stream(u64);

impl Stream {
    pub fn new(seed: u64) -> Self {
        Self(Self(seed).bits(0))
    }

    /// An independent stream for a name.
    pub fn named(self, name: &str) -> Self {
        name.bytes().fold(self.numbered(name.len() as u64), |stream, byte| stream.numbered(byte.into()))
    }

    /// An independent stream for a number.
    pub fn numbered(self, number: u64) -> Self {
        Self(self.bits(number))
    }

    /// SplitMix64's output number `counter`.
    #[inline(always)]
    pub fn bits(self, counter: u64) -> u64 {
        let z = self.0.wrapping_add(counter.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    }

    /// Uniform between 0 and 1, neither included.
    pub fn uniform(self, counter: u64) -> f64 {
        ((self.bits(counter) >> 12) as f64 + 0.5) / (1u64 << 52) as f64
    }

    /// Normal with mean 0 and deviation 1, by Box and Muller's transform.
    pub fn normal(self, counter: u64) -> f64 {
        (-2.0 * libm::log(self.uniform(2 * counter))).sqrt() * libm::cos(TAU * self.uniform(2 * counter + 1))
    }
}
