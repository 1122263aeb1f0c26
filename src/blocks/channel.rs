//! What a sensor or an actuator does to a signal.

use std::f64::consts::TAU;

use fearless_simd::prelude::*;

use super::Input;
use crate::components::{Channel, Setting::*};
use crate::sim::random::Stream;
use crate::sim::{
    Batch, Block, Column, DelayLine, LANES, Pack, Param, Row, Timeline, Vector, clamp, math, split_ticks, vectorized,
};

/// One pack's settings that cannot vary with time, and its memory.
#[derive(Clone, Default)]
struct State {
    /// The part of the delay that is less than a tick.
    fraction: Pack,
    /// The share of the distance to its input that the lag covers in a tick.
    pull: Pack,
    deadband: Pack,
    resolution: Pack,
    /// The largest change in a tick.
    slew: Pack,
    min: Pack,
    max: Pack,
    streams: [Stream; LANES],
    /// The normal draw of the present row.
    draw: Pack,
    lagged: Pack,
    last: Pack,
}

pub struct ChannelBlock {
    input: Column,
    output: Column,
    /// `delay`, `lag`, `deadband`, `resolution`, `rate_limit`, `min` and `max`.
    fixed: [Option<Param>; 7],
    /// `gain`, `offset`, `noise` and `stuck`.
    varying: [Option<Input>; 4],
    /// A sensor's memory starts from its first value, an actuator's from 0.
    is_sensor: bool,
    noise: Stream,
    timeline: Timeline,
    line: DelayLine,
    states: Vec<State>,
    /// If every lane is one unit, and so has one stream: the draws of eight rows in a row.
    ahead: Option<Pack>,
}

impl ChannelBlock {
    pub fn new(
        channel: &Channel,
        is_sensor: bool,
        [input, output]: [Column; 2],
        noise: Stream,
        timeline: &Timeline,
    ) -> Self {
        let width = output.width();
        let varying = |key| channel.settings.get(&key).filter(|_| key != Noise || channel.is_noisy());
        Self {
            fixed: [Delay, Lag, Deadband, Resolution, RateLimit, Min, Max].map(|key| channel.param(key)),
            varying: [Gain, Offset, Noise, Stuck]
                .map(|key| Some(Input::new(varying(key)?, Column::held(width), timeline))),
            input,
            output,
            is_sensor,
            noise,
            timeline: timeline.clone(),
            line: DelayLine::default(),
            states: vec![State::default(); width],
            ahead: None,
        }
    }

    #[inline(always)]
    fn draw<S: Simd>(&self, s: S, k: u64) {
        let Some(ahead) = &self.ahead else {
            for state in &self.states {
                state.draw.store(normal(
                    s,
                    #[inline(always)]
                    |lane| state.streams[lane].bits(k),
                ));
            }
            return;
        };
        if k.is_multiple_of(LANES as u64) {
            ahead.store(normal(
                s,
                #[inline(always)]
                |row| self.states[0].streams[0].bits(k + row as u64),
            ));
        }
        for state in &self.states {
            state.draw.store(Vector::splat(s, ahead.get(k as usize % LANES)));
        }
    }

    #[inline(always)]
    fn pass<S: Simd>(&self, s: S, pack: usize, row: Row) -> Vector<S> {
        let (state, input) = (&self.states[pack], &self.input.row(row.slot)[pack]);
        let [delay, lag, deadband, resolution, rate_limit, min, max] = &self.fixed;
        let [gain, offset, noise, stuck] = &self.varying;
        let starts = self.is_sensor && row.k == 0;
        let mut v = input.load(s);
        if delay.is_some() {
            if starts {
                self.line.prime(pack, input);
            }
            let [newer, older] = self.line.pass(pack, v);
            v = newer + (older - newer) * state.fraction.load(s);
        }
        if lag.is_some() {
            let (x, pull) = (if starts { v } else { state.lagged.load(s) }, state.pull.load(s));
            v = pull.simd_eq(1.0).select(v, x + pull * (v - x));
            state.lagged.store(v);
        }
        if let Some(gain) = gain {
            v *= gain.output.all()[pack].load(s);
        }
        if let Some(offset) = offset {
            v += offset.output.all()[pack].load(s);
        }
        if let Some(noise) = noise {
            v += noise.output.all()[pack].load(s) * state.draw.load(s);
        }
        if deadband.is_some() {
            v -= clamp(v, -state.deadband.load(s), state.deadband.load(s));
        }
        if resolution.is_some() {
            let step = state.resolution.load(s);
            v = step.simd_gt(0.0).select((v / step).round_ties_even() * step + 0.0, v);
        }
        let last = state.last.load(s);
        if rate_limit.is_some() && !starts {
            v = clamp(v, last - state.slew.load(s), last + state.slew.load(s));
        }
        if min.is_some() || max.is_some() {
            v = clamp(v, state.min.load(s), state.max.load(s));
        }
        if let Some(stuck) = stuck.as_ref().filter(|_| !starts) {
            let stuck = stuck.output.all()[pack].load(s);
            v = stuck.is_nan().select(stuck, stuck.simd_eq(0.0).select(v, last));
        }
        state.last.store(v);
        v
    }
}

/// A normal draw from each lane's bits, by Box and Muller's transform of their two halves.
#[inline(always)]
fn normal<S: Simd>(s: S, bits: impl Fn(usize) -> u64) -> Vector<S> {
    let mut lanes = [0; LANES];
    for (lane, drawn) in lanes.iter_mut().enumerate() {
        *drawn = bits(lane);
    }
    let bits = fearless_simd::u64x8::load_array(s, lanes);
    // A half in the top of the mantissa, with one bit below it, makes a number strictly between 1 and 2.
    let one = 1f64.to_bits() | 1 << 19;
    let radius = Vector::from_bits(bits >> 32 << 20 | one) - 1.0;
    let angle = Vector::from_bits((bits & 0xffff_ffff) << 20 | one) * TAU;
    (math::log(radius) * -2.0).sqrt() * math::cos(angle)
}

impl Block for ChannelBlock {
    fn reset(&mut self, batch: &Batch) {
        self.varying.iter_mut().flatten().for_each(|input| input.reset(batch));
        let (dt, fixed) = (self.timeline.dt(), self.fixed);
        let value = |i: usize, lane: usize, default: f64| fixed[i].map_or(default, |param| batch.value(param, lane));
        for lane in 0..self.states.len() * LANES {
            let state = &mut self.states[lane / LANES];
            state.streams[lane % LANES] = self.noise.numbered(batch.samples[lane]);
            for (pack, value) in [
                (&state.fraction, split_ticks(value(0, lane, 0.0), dt).1),
                (&state.pull, -libm::expm1(-dt / value(1, lane, 0.0))),
                (&state.deadband, value(2, lane, 0.0)),
                (&state.resolution, value(3, lane, 0.0)),
                (&state.slew, value(4, lane, 0.0) * dt),
                (&state.min, value(5, lane, f64::NEG_INFINITY)),
                (&state.max, value(6, lane, f64::INFINITY)),
                (&state.lagged, 0.0),
                (&state.last, 0.0),
            ] {
                pack.set(lane % LANES, value);
            }
        }
        self.ahead = batch.samples.iter().all(|&sample| sample == batch.samples[0]).then(Pack::default);
        self.line.reset(self.states.len(), |lane| split_ticks(value(0, lane, 0.0), dt).0.min(self.timeline.rows()));
    }

    fn step(&mut self, row: Row, batch: &Batch) {
        self.varying.iter_mut().flatten().for_each(|input| input.step(row, batch));
        self.line.turn();
        vectorized!(s => {
            if self.varying[2].is_some() {
                self.draw(s, row.k);
            }
            for (pack, output) in self.output.row(row.slot).iter().enumerate() {
                output.store(self.pass(s, pack, row));
            }
        });
    }

    fn flush(&mut self) {
        vectorized!(s => {
            for state in &self.states {
                state.lagged.flush(s);
            }
        });
    }
}
