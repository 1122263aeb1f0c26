//! The folds of one scenario's requirements.

use super::Check;
use super::condition::{Condition, SpannedCondition};
use super::metrics::{Frame, Gauge, Request};
use super::spans::{Folding, Spans};
use super::stretches::{Member, Stretches};
use super::when::Response;
use super::windows::Framing;
use crate::circuit::{Signals, Taps};
use crate::compile::Value;
use crate::lanes::vectorized;
use crate::plan::{Band, Form, Limits, Metric, Requirement, Window};
use crate::sim::{Batch, SignalId, Tick, Tile};

enum Fold {
    /// These two have one window in all lanes.
    Metric(Gauge, Frame),
    Condition(Condition),
    /// The places of its stretches, and of itself among their members.
    Member(usize, usize),
    When(Box<Response>),
    /// These two need whole traces, or the loop's frequency response. One has its window, and one its stretches.
    Unfolded(Window),
    Listed(usize),
}

/// Judges the runs of one scenario.
pub struct Judge {
    spans: Spans,
    stretches: Vec<Stretches>,
    standard: Vec<Option<Fold>>,
    folds: Vec<Fold>,
}

/// A judge while its folds are added to a tick.
pub(super) struct Builder<'t, 's, 'h> {
    judge: Judge,
    folding: Folding<'t, 's, 'h>,
    /// That of each of the judge's stretches.
    framings: Vec<Framing<'s>>,
    /// Whether runs end in rows of their own.
    has_sequence: bool,
}

impl<'t, 's, 'h> Builder<'t, 's, 'h> {
    pub fn new(tick: &'t mut Tick<'s, 'h>, has_sequence: bool) -> Self {
        let judge = Judge { spans: Spans::default(), stretches: Vec::new(), standard: Vec::new(), folds: Vec::new() };
        Self { judge, folding: Folding::new(tick), framings: Vec::new(), has_sequence }
    }

    /// The window that all lanes have, or else the place of the stretches that follow each one's own.
    fn frame(&mut self, framing: Framing<'s>) -> Result<Window, usize> {
        if framing.during.is_none() && !self.has_sequence {
            return Ok(Window::new(framing.from, framing.to, self.folding.tick.timeline));
        }
        Err(self.framings.iter().position(|known| *known == framing).unwrap_or_else(|| {
            self.framings.push(framing);
            self.judge.stretches.push(Stretches::new(framing, self.folding.tick));
            self.framings.len() - 1
        }))
    }

    /// A request for a metric with no bounds, over the whole run.
    pub fn request(&self, metric: Metric, signal: SignalId, reference: Option<SignalId>) -> Request<'s> {
        let (tick, reference) = (&self.folding.tick, reference.unwrap_or(signal));
        Request {
            metric,
            signal: tick.signal(signal),
            reference: tick.signal(reference),
            band: Band::default(),
            limits: Limits::default(),
            window: None,
            is_windowed: false,
            needs_change: false,
            may_be_undefined: [signal, reference].iter().any(|signal| tick.unwatched.contains(signal)),
        }
    }

    fn metric(&mut self, request: Request<'s>, framing: Framing<'s>) -> Fold {
        match self.frame(framing) {
            Ok(window) => {
                let request = Request { window: Some(window), needs_change: window.first > 0, ..request };
                let frame = Frame::new(window, self.folding.tick.timeline);
                Fold::Metric(Gauge::new(request, &mut self.judge.spans, &mut self.folding), frame)
            }
            Err(place) => {
                let stretches = &mut self.judge.stretches[place];
                let gauge = Gauge::new(request, &mut stretches.spans, &mut self.folding);
                Fold::Member(place, stretches.add(Member::Metric(gauge)))
            }
        }
    }

    /// Adds the six standard metrics.
    pub fn standard(mut self, [setpoint, measurement, command]: [Option<SignalId>; 3]) -> Self {
        for metric in Metric::STANDARD {
            let signal = if metric == Metric::PeakCommand { command } else { measurement };
            let reference = setpoint.filter(|_| metric.needs_reference());
            let signal = signal.filter(|_| reference.is_some() || !metric.needs_reference());
            let fold = signal.map(|signal| self.metric(self.request(metric, signal, reference), Framing::default()));
            self.judge.standard.push(fold);
        }
        self
    }

    fn requirement(&mut self, requirement: &Requirement, taps: &Taps) -> Fold {
        let tick = &mut *self.folding.tick;
        let values: Vec<Value> = taps.formulas.iter().map(|formula| formula.judged(tick)).collect();
        let during = taps.during.as_ref().map(|during| during.judged(tick));
        let framing = Framing { during, from: requirement.from, to: requirement.to };
        match (&requirement.form, taps.signal) {
            (Form::Metric(measure, _), Some(signal)) if !measure.metric.is_margin() && !taps.needs_traces => {
                let request = Request {
                    band: measure.band,
                    limits: taps.limits,
                    is_windowed: requirement.is_windowed(),
                    needs_change: during.is_some() || requirement.from.is_some(),
                    ..self.request(measure.metric, signal, taps.reference)
                };
                self.metric(request, framing)
            }
            (&Form::Condition(quantifier, _), _) => match self.frame(framing) {
                Ok(window) => Fold::Condition(Condition::new(quantifier, values[0], window, self.folding.tick)),
                Err(place) => {
                    let stretches = &mut self.judge.stretches[place];
                    let condition =
                        SpannedCondition::new(quantifier, values[0], &mut stretches.spans, &mut self.folding);
                    Fold::Member(place, stretches.add(Member::Condition(condition)))
                }
            },
            (Form::When(when), _) => Fold::When(Box::new(Response::new(when, &values, framing, tick))),
            (Form::Metric(..) | Form::Sql(..) | Form::Matches(_), _) => match self.frame(framing) {
                Ok(window) => Fold::Unfolded(window),
                Err(place) => {
                    self.judge.stretches[place].list_windows();
                    Fold::Listed(place)
                }
            },
        }
    }

    /// A judge whose one requirement is this metric, in each stretch of `during`.
    pub fn of_metric(mut self, request: Request<'s>, during: Value<'s>) -> Judge {
        let fold = self.metric(request, Framing { during: Some(during), ..Framing::default() });
        Judge { folds: vec![fold], ..self.judge }
    }

    pub fn finish(self) -> Judge {
        self.judge
    }
}

impl Judge {
    /// Adds the folds to a tick whose signals are all written. `taps` are those of each requirement.
    pub fn new(
        requirements: &[&Requirement],
        taps: &[Taps],
        signals: &Signals,
        has_sequence: bool,
        tick: &mut Tick,
    ) -> Self {
        let mut builder =
            Builder::new(tick, has_sequence).standard([signals.setpoint, signals.measurement, signals.command]);
        let folds = requirements.iter().zip(taps).map(|(requirement, taps)| builder.requirement(requirement, taps));
        Self { folds: folds.collect(), ..builder.finish() }
    }

    pub fn reset(&mut self, batch: &Batch) {
        self.spans.reset();
        for stretches in &mut self.stretches {
            stretches.reset(batch);
        }
        for fold in &mut self.folds {
            if let Fold::When(response) = fold {
                response.reset(batch);
            }
        }
    }

    pub fn fold(&mut self, tile: Tile, batch: &Batch) {
        self.spans.fold(tile);
        for stretches in &mut self.stretches {
            stretches.fold(tile, batch);
        }
        for fold in &mut self.folds {
            match fold {
                Fold::Condition(condition) => condition.fold(tile),
                Fold::When(response) => response.fold(tile, batch),
                _ => {}
            }
        }
    }

    /// Works out the metrics, after the last tile.
    pub fn conclude(&mut self, batch: &Batch) {
        for stretches in &mut self.stretches {
            stretches.conclude(batch);
        }
        for fold in self.standard.iter_mut().flatten().chain(&mut self.folds) {
            match fold {
                Fold::When(response) => response.conclude(batch),
                Fold::Metric(gauge, frame) => vectorized!(s => {
                    for pack in 0..batch.width() {
                        gauge.conclude(s, &self.spans, pack, frame);
                    }
                }),
                _ => {}
            }
        }
    }

    /// One of the six standard metrics, of a run that ended well; NaN if it does not apply.
    #[inline(always)]
    pub fn standard(&self, metric: usize, lane: usize) -> f64 {
        match self.standard[metric] {
            Some(Fold::Metric(ref gauge, _)) => gauge.value(lane),
            Some(Fold::Member(place, member)) => {
                self.stretches[place].worst(member, lane).map_or(f64::NAN, |check| check.measured)
            }
            _ => f64::NAN,
        }
    }

    /// When a requirement was broken, if that is sure however the run went on. It tells only of a window that has begun.
    pub fn broken_at(&self, requirement: usize, lane: usize) -> Option<f64> {
        match &self.folds[requirement] {
            Fold::Metric(gauge, _) => gauge.broken_at(&self.spans, lane),
            Fold::Condition(condition) => condition.broken_at(lane),
            &Fold::Member(place, member) => self.stretches[place].broken_at(member, lane),
            _ => None,
        }
    }

    /// Gives `take` a requirement's check of a run that ended well, and tells whether a fold could. Ask once for each run.
    #[inline(always)]
    pub fn check(&mut self, requirement: usize, lane: usize, batch: &Batch, take: impl FnOnce(Check)) -> bool {
        match &mut self.folds[requirement] {
            Fold::Metric(gauge, frame) => take(gauge.check(&self.spans, lane, frame, batch)),
            Fold::Condition(condition) => take(condition.check(lane)),
            &mut Fold::Member(place, member) => {
                let stretches = &self.stretches[place];
                take(stretches.overall(lane, stretches.worst(member, lane).cloned()));
            }
            Fold::When(response) => take(response.check(lane, batch)),
            Fold::Unfolded(_) | Fold::Listed(_) => return false,
        }
        true
    }

    /// A run's windows, for a requirement that no fold can judge.
    pub fn windows(&self, requirement: usize, lane: usize) -> &[Window] {
        match &self.folds[requirement] {
            Fold::Unfolded(window) => std::slice::from_ref(window),
            &Fold::Listed(place) => &self.stretches[place].listed(lane).windows,
            _ => &[],
        }
    }

    /// Its windows of one row, which can break a requirement but not meet it.
    pub fn single_rows(&self, requirement: usize, lane: usize) -> &[Window] {
        match self.folds[requirement] {
            Fold::Listed(place) => &self.stretches[place].listed(lane).single_rows,
            _ => &[],
        }
    }

    /// That requirement's check, given those of its windows.
    pub fn worst_of(&self, requirement: usize, lane: usize, checks: impl IntoIterator<Item = Check>) -> Check {
        let worst = checks.into_iter().reduce(Check::worse);
        match self.folds[requirement] {
            Fold::Listed(place) => self.stretches[place].overall(lane, worst),
            _ => worst.expect("it has its one window"),
        }
    }
}
