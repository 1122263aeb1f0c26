//! Eight runs side by side, and the choice of instructions that advance them.
//!
//! Kernels use IEEE operations in a fixed order, so every instruction set gives the same bits.

use std::cell::Cell;
use std::sync::LazyLock;

use fearless_simd::{Level, f64x8, mask64x8, prelude::*};

/// Runs in one [`Pack`].
pub const LANES: usize = 8;

/// A pack in registers.
pub type Vector<S> = f64x8<S>;

/// One truth value for each lane of a [`Vector`].
pub type Mask<S> = mask64x8<S>;

/// Magnitudes below this are set to zero every 64 rows, long before they or their squares become denormal.
const NEGLIGIBLE: f64 = 1e-150;

/// One value of each of eight runs, in memory that machine code shares.
#[derive(Clone, Debug, Default)]
#[repr(C, align(64))]
pub struct Pack(Cell<[f64; LANES]>);

impl Pack {
    #[inline(always)]
    pub fn load<S: Simd>(&self, s: S) -> Vector<S> {
        Vector::load_array(s, self.0.get())
    }

    #[inline(always)]
    pub fn store<S: Simd>(&self, value: Vector<S>) {
        self.0.set(value.to_array());
    }

    /// Stores `value` in the lanes of `mask` alone.
    #[inline(always)]
    pub fn store_if<S: Simd>(&self, mask: Mask<S>, value: Vector<S>) {
        self.store(mask.select(value, self.load(value.simd)));
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> f64 {
        self.0.as_array_of_cells()[lane].get()
    }

    #[inline(always)]
    pub fn set(&self, lane: usize, value: f64) {
        self.0.as_array_of_cells()[lane].set(value);
    }

    #[inline(always)]
    pub fn set_all(&self, values: [f64; LANES]) {
        self.0.set(values);
    }

    #[inline(always)]
    pub fn fill(&self, value: f64) {
        self.0.set([value; LANES]);
    }

    #[inline(always)]
    pub fn copy(&self, from: &Pack) {
        self.0.set(from.0.get());
    }

    /// Sets negligible magnitudes to zero.
    #[inline(always)]
    pub fn flush<S: Simd>(&self, s: S) {
        let value = self.load(s);
        self.store(value.abs().simd_lt(NEGLIGIBLE).select(Vector::splat(s, 0.0), value));
    }
}

/// `count` packs of zeros.
pub fn packs(count: usize) -> Vec<Pack> {
    vec![Pack::default(); count]
}

/// `value` held within the limits. A NaN passes through, and a zero on a limit keeps its sign.
#[inline(always)]
pub fn clamp<S: Simd>(value: Vector<S>, low: Vector<S>, high: Vector<S>) -> Vector<S> {
    // On x86 `min` and `max` are defined as these very comparisons. Other CPUs' differ on zeros.
    if cfg!(target_arch = "x86_64") {
        high.min(low.max(value))
    } else {
        value.simd_gt(high).select(high, value.simd_lt(low).select(low, value))
    }
}

/// `f` of each lane.
#[inline(always)]
pub fn each<S: Simd>(values: Vector<S>, f: impl Fn(f64) -> f64) -> Vector<S> {
    Vector::load_array(values.simd, values.to_array().map(f))
}

/// The lanes whose bits are set.
pub fn lanes_of(bits: u64) -> impl Iterator<Item = usize> {
    (0..LANES).filter(move |lane| bits >> lane & 1 == 1)
}

/// The widest instructions this CPU has, or the narrower ones that `XILOOP_SIMD` names.
#[inline]
pub fn level() -> Level {
    static LEVEL: LazyLock<Level> = LazyLock::new(|| match std::env::var("XILOOP_SIMD").as_deref() {
        Ok("baseline") => Level::baseline(),
        #[cfg(target_arch = "x86_64")]
        Ok("avx2") => Level::new().as_avx2().map_or_else(Level::new, Level::Avx2),
        _ => Level::new(),
    });
    *LEVEL
}

/// The name of the instructions in use.
#[inline]
pub fn vector_width() -> &'static str {
    match level() {
        #[cfg(target_arch = "x86_64")]
        Level::Avx512(_) => "avx512",
        #[cfg(target_arch = "x86_64")]
        Level::Avx2(_) => "avx2",
        #[cfg(target_arch = "aarch64")]
        Level::Neon(_) => "neon",
        _ => "baseline",
    }
}

/// Compiles the body once for each instruction set and runs the one in use. All it calls must be inlined.
macro_rules! vectorized {
    ($s:pat => $body:expr) => {
        fearless_simd::dispatch!($crate::lanes::level(), $s => $body)
    };
}
pub(crate) use vectorized;
