//! Finds an input or a fault that no row would show: one that lies between two rows, or after the last.

use std::collections::BTreeMap;

use super::Reader;
use crate::expr::Expr;
use crate::plan::{Formula, Model, Name, Params, Points, PointsOrigin, Position, Profile, Scenario, Unmet, figure};
use crate::sim::{Curve, Param, Timeline};

/// An expression is looked at in up to so many ticks, spread over the run, and at these shares of each.
const MOST_TICKS: u64 = 1 << 16;
const WITHIN_A_TICK: [f64; 3] = [0.29, 0.53, 0.81];
/// After the end, it is looked at where it can jump, and at these multiples of the run's length.
const LATER: [f64; 12] = [1.01, 1.1, 1.3, 1.7, 2.1, 3.1, 4.7, 7.3, 13.0, 37.0, 170.0, 1100.0];

/// A value that a profile takes between two rows, and those that it has in them.
struct Between {
    time: f64,
    value: f64,
    rows: [f64; 2],
    /// Whether the plan names its time. If not, it counts only if it is large, and so no part of a curve or of noise.
    is_named: bool,
}

/// What the rows of a run show of a profile, and what they miss.
struct Survey {
    /// Its least and greatest value in the rows that the plant is driven by.
    range: [f64; 2],
    between: Vec<Between>,
    /// A later time at which it has another value.
    later: Option<f64>,
}

fn range_of(values: impl Iterator<Item = f64>) -> [f64; 2] {
    values.fold([f64::INFINITY, f64::NEG_INFINITY], |[least, greatest], value| [least.min(value), greatest.max(value)])
}

impl Survey {
    fn of_points(points: &Points, timeline: &Timeline) -> Self {
        let (last, slack) = (timeline.last(), timeline.slack());
        let in_row = |k: u64| {
            let t = timeline.time(k);
            points.at(points.times.partition_point(|&time| time <= t + slack), t)
        };
        // The points, grouped by the first row that comes at or after each.
        let rows: Vec<u64> = points.times.iter().map(|&time| timeline.at_least(0, time.max(0.0))).collect();
        let fewest = if matches!(points.origin, PointsOrigin::Ramp) { 3 } else { 2 };
        let is_named = !matches!(points.origin, PointsOrigin::File { .. });
        let (mut shown, mut between, mut first) = (vec![in_row(0), in_row(last - 1)], Vec::new(), 0);
        for group in rows.chunk_by(|a, b| a == b) {
            if (1..=last).contains(&group[0]) {
                let rows = [in_row(group[0] - 1), in_row(group[0])];
                shown.extend(&rows[..if group[0] < last { 2 } else { 1 }]);
                let places = (first..first + group.len()).filter(|_| group.len() >= fewest);
                between.extend(places.map(|i| Between {
                    time: points.times[i],
                    value: points.values[i],
                    rows,
                    is_named,
                }));
            }
            first += group.len();
        }
        let later = (0..rows.len()).find(|&i| rows[i] >= last && points.values[i] != shown[0]);
        Self { range: range_of(shown.into_iter()), between, later: later.map(|i| points.times[i]) }
    }

    fn of_expression(expr: &Expr, timeline: &Timeline) -> Self {
        let (last, dt) = (timeline.last(), timeline.dt());
        // It can jump where it compares the time with a number.
        let mut jumps: Vec<f64> = expr.levels().iter().map(|level| level.1).filter(|time| *time > 0.0).collect();
        jumps.sort_by(f64::total_cmp);
        let middles = jumps.array_windows().map(|[a, b]| (a + b) / 2.0);
        let named: Vec<f64> = middles.chain(jumps.iter().flat_map(|&time| [time, time + dt])).collect();
        let (early, mut late): (Vec<f64>, Vec<f64>) = named.into_iter().partition(|&time| time < timeline.time(last));
        late.extend(LATER.iter().map(|factor| factor * timeline.time(last)));
        // Each time, between the rows on either side of it.
        let mut times: Vec<[f64; 3]> = Vec::new();
        for &time in &early {
            let k = timeline.at_most(0, time).min(last - 1);
            times.push([timeline.time(k), time, timeline.time(k + 1)]);
        }
        for k in (0..last).step_by(last.div_ceil(MOST_TICKS) as usize) {
            let (from, to) = (timeline.time(k), timeline.time(k + 1));
            times.extend(WITHIN_A_TICK.iter().map(|share| [from, from + share * dt, to]));
        }
        let values = Curve::of_time(expr, dt).at_times(&[times.as_flattened(), &late].concat());
        let (values, later) = values.split_at(3 * times.len());
        let values = values.as_chunks::<3>().0;
        let between = times.iter().zip(values).enumerate().map(|(i, (times, &[before, value, after]))| Between {
            time: times[1],
            value,
            rows: [before, after],
            is_named: i < early.len() && jumps.iter().filter(|&&jump| times[0] < jump && jump <= times[2]).count() > 1,
        });
        let range = range_of(values.iter().map(|values| values[0]));
        let later =
            late.iter().zip(later).find(|(_, value)| value.is_finite() && **value != range[0]).map(|(time, _)| *time);
        Self { range, between: between.collect(), later }
    }

    /// None if it reads the loop. One that is swept is surveyed as planned and at both ends of the sweep, for a change alone.
    fn of_formula(formula: &Formula, scenario: &Scenario, ranges: impl Fn(&Scenario) -> Vec<[f64; 2]>) -> Option<Self> {
        let survey = |value: &dyn Fn(Param) -> Option<f64>| {
            Some(Self::of_expression(&of_time(formula, &scenario.model.params, value)?, &scenario.timeline))
        };
        if let Some(fixed) = survey(&|param| param.swept.is_none().then_some(param.value)) {
            return Some(fixed);
        }
        let (planned, ranges) = (survey(&|param| Some(param.value))?, ranges(scenario));
        let at_end = |end: usize| survey(&|param| Some(param.swept.map_or(param.value, |column| ranges[column][end])));
        let all = [planned, at_end(0)?, at_end(1)?];
        let later =
            all.iter().find_map(|each| each.later).filter(|_| all.iter().all(|each| each.range[0] == each.range[1]));
        Some(Self { range: all[0].range, between: Vec::new(), later })
    }

    /// The time of a pulse that begins and ends between two rows.
    fn pulse(&self) -> Option<f64> {
        let is_missed = |between: &&Between| {
            let [least, greatest] = range_of(between.rows.into_iter());
            let rounding = 1e-9 * least.abs().max(greatest.abs());
            let allowed = if between.is_named { 0.0 } else { self.range[1] - self.range[0] };
            (between.value - greatest).max(least - between.value) > allowed + rounding
        };
        self.between.iter().find(is_missed).map(|between| between.time)
    }
}

/// The expression of a profile, if `value` gives all that it reads but the time.
fn of_time(formula: &Formula, params: &Params, value: impl Fn(Param) -> Option<f64>) -> Option<Expr> {
    Some(formula.expr.given(|name| value(params.optional(name)?))).filter(Expr::is_of_time)
}

/// The first row in which a profile that all runs share has changed.
fn onset(profile: &Profile, params: &Params, timeline: &Timeline) -> Option<u64> {
    match profile {
        Profile::Number(_) => None,
        Profile::Points(points) => {
            let first = points.at(points.times.partition_point(|&time| time <= timeline.slack()), 0.0);
            let other = (0..points.times.len()).find(|&i| points.times[i] > 0.0 && points.values[i] != first)?;
            let is_ramp = matches!(points.origin, PointsOrigin::Ramp);
            Some(timeline.at_least(0, points.times[other - usize::from(is_ramp)].max(0.0)))
        }
        Profile::Formula(formula) => {
            let expr = of_time(formula, params, |param| param.swept.is_none().then_some(param.value))?;
            let step = timeline.last().div_ceil(MOST_TICKS) as usize;
            let jumps = expr
                .levels()
                .into_iter()
                .flat_map(|(_, time)| [0, 1].map(|more| timeline.at_least(0, time.max(0.0)) + more));
            let rows: Vec<u64> = (0..timeline.rows()).step_by(step).chain(jumps).collect();
            let times: Vec<f64> = rows.iter().map(|&row| timeline.time(row)).collect();
            let values = Curve::of_time(&expr, timeline.dt()).at_times(&times);
            rows.iter().zip(&values).filter(|(_, value)| **value != values[0]).map(|(&row, _)| row).min()
        }
    }
}

/// The input that changes last, where a sequence may end before that.
pub(super) fn latest_input(model: &Model, timeline: &Timeline) -> Option<Unmet> {
    model.sequence.first()?;
    let is_replaced =
        |name: &Name| model.sequence.iter().flat_map(|step| &step.inputs).any(|own| own.0.text == name.text);
    let inputs = model.inputs.iter().filter(|(name, _)| !is_replaced(name));
    let (row, name) =
        inputs.filter_map(|(name, profile)| Some((onset(profile, &model.params, timeline)?, &name.text))).max()?;
    let time = figure(timeline.time(row));
    let why = format!(
        "the sequence ended before the loop met `{name}`, which first changes at t = {time} s; change it in a step"
    );
    Some(Unmet { rows: row + 1, why })
}

impl Reader<'_> {
    /// `ranges` gives the least and the greatest of a scenario's swept columns.
    pub(super) fn check_inputs_are_seen(&self, scenarios: &[Scenario], ranges: impl Fn(&Scenario) -> Vec<[f64; 2]>) {
        // Scenarios may share a profile, which then need change in only one of them.
        let mut too_late: BTreeMap<(Position, String), Option<String>> = BTreeMap::new();
        for whole @ Scenario { name: scenario, model, timeline, .. } in scenarios {
            let inputs = model.inputs.iter().map(|(name, profile)| (name.at, name.text.clone(), profile));
            let faults = model.sensors.iter().chain(&model.actuators).flat_map(|channel| {
                channel
                    .settings
                    .iter()
                    .map(|(setting, profile)| (channel.signal.at, setting.key().name.to_owned(), profile))
            });
            for (at, name, profile) in inputs.chain(faults).filter(|_| matches!(timeline, Timeline::Ticks { .. })) {
                let survey = match profile {
                    Profile::Number(_) => continue,
                    Profile::Points(points) => Survey::of_points(points, timeline),
                    Profile::Formula(formula) => {
                        let Some(survey) = Survey::of_formula(formula, whole, &ranges) else { continue };
                        survey
                    }
                };
                if let Some(time) = survey.pulse() {
                    let pulse = format!("`{name}` has a pulse near t = {time} s that lies between two rows");
                    self.refuse(
                        at,
                        format!("in scenario `{scenario}`, {pulse}, so the loop would never meet it; shorten `dt`"),
                    );
                }
                let why = survey.later.filter(|_| survey.range[0] == survey.range[1]).map(|time| {
                    let end = figure(timeline.time(timeline.last()));
                    format!("`{name}` changes by t = {} s, but not before scenario `{scenario}` ends at {end} s, so the loop would never meet that; lengthen `duration`", figure(time))
                });
                let known = too_late.entry((at, name)).or_insert(why.clone());
                *known = known.take().filter(|_| why.is_some());
            }
        }
        for ((at, _), why) in too_late {
            if let Some(why) = why {
                self.refuse(at, why);
            }
        }
    }
}
