//! Normal draws, one for each row and sample, by Box and Muller's transform.

use std::f64::consts::TAU;

use crate::compile::Value;
use crate::expr::Op;
use crate::lanes::{Column, LANES, vectorized};
use crate::sim::random::Stream;
use crate::sim::{Batch, Curve, Hook, Tick, Tile};

/// Two numbers strictly between 1 and 2, from the halves of a draw. Each half tops a mantissa, with one bit below it.
#[inline(always)]
fn uniforms(bits: u64) -> [f64; 2] {
    let one = 1f64.to_bits() | 1 << 19;
    [f64::from_bits(bits >> 32 << 20 | one), f64::from_bits((bits & 0xffff_ffff) << 20 | one)]
}

fn transform([radius, angle]: [Value<'_>; 2]) -> Value<'_> {
    ((radius - 1.0).unary(Op::Log) * -2.0).sqrt() * (angle * TAU).unary(Op::Cos)
}

/// Feeds each lane the uniform draws of its own sample.
struct Uniforms {
    draws: Stream,
    streams: Vec<Stream>,
    columns: [Column; 2],
}

impl Hook for Uniforms {
    fn reset(&mut self, batch: &Batch) {
        self.streams = batch.samples.iter().map(|&sample| self.draws.numbered(sample)).collect();
    }

    fn feed(&mut self, tile: Tile, _: &Batch) {
        vectorized!(_ => {
            for row in tile.rows() {
                let packs = self.columns[0].row(row.slot).iter().zip(self.columns[1].row(row.slot));
                for ((radii, angles), streams) in packs.zip(self.streams.as_chunks::<LANES>().0) {
                    let [mut radius, mut angle] = [[0.0; LANES]; 2];
                    for lane in 0..LANES {
                        [radius[lane], angle[lane]] = uniforms(streams[lane].bits(row.k));
                    }
                    radii.set_all(radius);
                    angles.set_all(angle);
                }
            }
        });
    }
}

/// A draw with mean 0 and deviation 1, from the stream of this name.
pub fn normal<'s>(tick: &mut Tick<'s, '_>, name: &str) -> Value<'s> {
    let draws = tick.draws.named(name);
    if !tick.samples_differ {
        let nominal = draws.numbered(0);
        let mut curve = Curve::new(transform);
        return tick.of_row(move |row| curve.in_row(row.k, |k| uniforms(nominal.bits(k))));
    }
    let columns = [tick.scope.memory.tiled(), tick.scope.memory.tiled()];
    let value = transform(columns.each_ref().map(|column| tick.scope.each_row(column)));
    tick.add_hook(Uniforms { draws, streams: Vec::new(), columns });
    value
}
