//! Chooses and draws a report's figures.

use std::collections::HashMap;

use serde::Serialize;

use super::svg::{self, Panel, Plot};
use super::windows::windows;
use super::{Guide, Row, count, figure, guides, map, thin};
use crate::Result;
use crate::evidence::{
    Evidence, Limit, Manifest, Outline, RequirementOutline, ScenarioOutline, StoredRun, StoredRuns, Worst,
};
use crate::expr::Expr;
use crate::judge::Verdict;
use crate::margins::FrequencyResponse;
use crate::plan::{Bounds, Metric};
use crate::sim::Trace;

/// The most figures of each kind.
const MOST_REQUIREMENTS: usize = 12;
const MOST_SCENARIOS: usize = 4;
const MOST_PANELS: usize = 5;
const ENVELOPE_UNITS: u64 = 33;

/// A run with more rows than this is thinned as it is read.
const LONG_ROWS: u64 = 500_000;
const LONG_STRETCHES: f64 = 2000.0;
/// A sequence may end long before it could, so each row group of its run is drawn in at least so many stretches.
const FEWEST_STRETCHES: f64 = 500.0;

#[derive(Serialize)]
pub(super) struct Figure {
    /// `requirement`, `scenario`, `bode`, `histogram` or `map`.
    pub kind: &'static str,
    pub title: String,
    pub caption: String,
    pub svg: String,
    /// Its file's name, and the link to that file from a report.
    pub name: String,
    pub link: String,
}

/// How much of one run a signal spent at a limit.
#[derive(Serialize)]
pub(super) struct Saturation {
    scenario: String,
    run: u64,
    signal: String,
    limits: String,
    share: String,
}

pub(super) struct Gallery<'a> {
    outline: &'a Outline,
    stored: StoredRuns<'a>,
    runs: HashMap<u64, Option<StoredRun>>,
    pub figures: Vec<Figure>,
    pub saturations: Vec<Saturation>,
}

/// A stretch of a scenario's run, with its share of the points that the whole run is drawn by.
fn thinned(stretch: &StoredRun, scenario: &ScenarioOutline) -> StoredRun {
    let signals: Vec<&[f64]> = stretch.trace.signals.iter().map(Vec::as_slice).collect();
    let share = stretch.times.len() as f64 / scenario.rows as f64;
    let stretches = (share * LONG_STRETCHES).ceil().max(if scenario.steps.is_empty() { 0.0 } else { FEWEST_STRETCHES });
    let kept = thin(&signals, stretch.times.len(), 2 + 2 * signals.len() * stretches as usize);
    let pick = |values: &[f64]| kept.iter().map(|&row| values[row]).collect();
    StoredRun {
        times: pick(&stretch.times),
        trace: Trace { first: 0, signals: signals.into_iter().map(pick).collect() },
    }
}

impl<'a> Gallery<'a> {
    pub fn new(evidence: &'a Evidence, manifest: &Manifest, rows: &[Row]) -> Result<Self> {
        let summary = &manifest.summary;
        let (outline, stored) = (evidence.outline(), StoredRuns::new(evidence)?);
        let mut gallery = Self { outline, stored, runs: HashMap::new(), figures: Vec::new(), saturations: Vec::new() };
        let mut order: Vec<usize> = (0..rows.len()).collect();
        order.sort_by_key(|&place| rows[place].verdict == Verdict::Pass);
        order.truncate(MOST_REQUIREMENTS);
        for &place in &order {
            let is_margin = Metric::ALL.iter().any(|metric| metric.is_margin() && metric.name() == rows[place].metric);
            if let Some(worst) = summary.requirements[place].worst.as_ref().filter(|_| !is_margin) {
                gallery.requirement(&outline.requirements[place], &rows[place], worst)?;
            }
        }
        (0..outline.scenarios.len().min(MOST_SCENARIOS)).try_for_each(|scenario| gallery.scenario(scenario))?;
        manifest.responses.iter().for_each(|response| gallery.bode(response));
        gallery.saturations.sort_by_key(|saturation| saturation.run);
        for (requirement, found) in
            order.iter().map(|&place| (&outline.requirements[place], &summary.requirements[place]))
        {
            let Some(histogram) = &found.histogram else { continue };
            let picked =
                if found.spread.as_ref().is_some_and(|spread| spread.approximate) { ", picked at random" } else { "" };
            let infinite = if histogram.infinite > 0 {
                format!("; {} more are infinite, and not drawn", count(histogram.infinite, ""))
            } else {
                String::new()
            };
            let caption = format!("{}{picked}{infinite}.", count(histogram.counts.iter().sum(), "run"));
            let (label, bounds) = match requirement.metric.as_str() {
                "always" | "never" | "eventually" => ("distance from violation", Bounds { min: Some(0.0), max: None }),
                "when" => ("slowest reaction (s)", requirement.bounds),
                "matches" => ("largest difference", requirement.bounds),
                metric => (metric, requirement.bounds),
            };
            gallery.add(
                "histogram",
                format!("{}: {label}", requirement.id),
                caption,
                svg::histogram(histogram, bounds, label),
            );
        }
        if outline.designs > 1 && evidence.campaign.shard.is_none() {
            let caption = "A cell holds every scenario, unit and design with its values, and is green only if all of those runs pass.";
            gallery.add("map", "Designs that pass".into(), caption.into(), svg::map(&map::shares(evidence, 100)?));
        }
        Ok(gallery)
    }

    fn add(&mut self, kind: &'static str, title: String, caption: String, svg: String) {
        let name = format!("{kind}-{}.svg", self.figures.iter().filter(|figure| figure.kind == kind).count() + 1);
        self.figures.push(Figure { kind, title, caption, svg, name, link: String::new() });
    }

    /// Reads a run for drawing, and notes how often it saturated.
    fn load(&mut self, run: u64, scenario: usize) -> Result<()> {
        if self.runs.contains_key(&run) {
            return Ok(());
        }
        let (outline, scenario) = (self.outline, &self.outline.scenarios[scenario]);
        let digest = |stretch: StoredRun| {
            let clipped = |limit: &Limit| {
                Some(
                    stretch.signal(outline, &limit.signal)?.iter().filter(|&&value| limit.is_reached_by(value)).count(),
                )
            };
            let (rows, clipped) = (stretch.times.len(), scenario.limits.iter().map(clipped).collect::<Vec<_>>());
            (rows, clipped, if scenario.rows > LONG_ROWS { thinned(&stretch, scenario) } else { stretch })
        };
        let stretches = match scenario.rows > LONG_ROWS {
            true => self.stored.stretches(run, digest)?,
            false => self.stored.get(run)?.map(digest).into_iter().collect(),
        };
        let rows: usize = stretches.iter().map(|stretch| stretch.0).sum();
        for (place, Limit { signal, low, high }) in scenario.limits.iter().enumerate() {
            let Some(clipped) = stretches.iter().filter_map(|stretch| stretch.1[place]).reduce(|a, b| a + b) else {
                continue;
            };
            self.saturations.push(Saturation {
                scenario: scenario.name.clone(),
                run,
                signal: signal.clone(),
                limits: format!("{} to {}", figure(*low), figure(*high)),
                share: format!("{} %", figure(100.0 * clipped as f64 / rows as f64)),
            });
        }
        self.runs.insert(run, stretches.into_iter().map(|stretch| stretch.2).reduce(StoredRun::followed_by));
        Ok(())
    }

    fn requirement(&mut self, requirement: &RequirementOutline, row: &Row, worst: &Worst) -> Result<()> {
        let run = worst.run;
        let Some(scenario) = self.outline.scenarios.iter().position(|scenario| scenario.name == row.scenario) else {
            return Ok(());
        };
        self.load(run, scenario)?;
        let Some(trace) = &self.runs[&run] else { return Ok(()) };
        let (outline, lines) = (self.outline, guides(requirement, self.outline, trace));
        let mut signals: Vec<(&str, &[f64])> =
            requirement.signals.iter().filter_map(|name| Some((name.as_str(), trace.signal(outline, name)?))).collect();
        let has_reference = signals.len() == 2 && Metric::ALL.iter().any(|metric| metric.name() == requirement.metric);
        let reference = signals.pop_if(|_| has_reference);
        let lines_of = |name: &str| lines.iter().filter(|guide| guide.signal == name).cloned().collect();
        let unit_of = |name: &str| outline.units.get(name).map(String::as_str);
        let mut panels: Vec<Panel> = signals
            .iter()
            .take(3)
            .map(|&(name, values)| Panel {
                name,
                unit: unit_of(name),
                values,
                reference,
                envelope: None,
                guides: lines_of(name),
            })
            .collect();
        // What decides the windows is drawn below.
        let during = requirement.during.as_deref().and_then(|during| Expr::parse(during).ok());
        for name in during
            .iter()
            .flat_map(Expr::read_names)
            .filter(|name| !requirement.signals.iter().any(|own| own == name))
            .take(2)
        {
            panels.extend(trace.signal(outline, name).map(|values| Panel {
                name,
                unit: unit_of(name),
                values,
                ..Panel::default()
            }));
        }
        if panels.is_empty() {
            return Ok(());
        }
        let title = format!("{} ({}): {} {}", row.id, row.verdict, row.metric, row.bound);
        let values = if row.parameters.is_empty() { String::new() } else { format!(", with {}", row.parameters) };
        let caption = format!(
            "Its worst run, {run}, in {}{values}. Measured: {}{}.",
            row.scenario,
            row.measured,
            if row.margin == "-" { String::new() } else { format!("; margin: {}", row.margin) }
        );
        let event = if row.remark.is_empty() { "broken" } else { "first held" };
        let marker = worst.t.map(|t| (t, format!("{event} at {} s", figure(t))));
        let svg = Plot {
            title: title.clone(),
            x: &trace.times,
            x_label: "t (s)",
            panels,
            windows: windows(requirement, outline, trace, worst),
            marker,
            logarithmic: false,
        }
        .svg();
        self.add("requirement", title, caption, svg);
        Ok(())
    }

    fn bode(&mut self, response: &FrequencyResponse) {
        let x: Vec<f64> = response.frequency_hz.iter().map(|&hz| libm::log10(hz)).collect();
        let panel = |name, values, value, label: &str| Panel {
            name,
            values,
            guides: vec![Guide { signal: String::new(), value, label: label.into() }],
            ..Panel::default()
        };
        // A dead time turns the phase without end, which would flatten all that matters.
        let phase: Vec<f64> =
            response.phase_deg.iter().map(|&phase| if phase < -540.0 { f64::NAN } else { phase }).collect();
        let panels =
            vec![panel("gain (dB)", &response.gain_db, 0.0, "0 dB"), panel("phase (degrees)", &phase, -180.0, "-180")];
        let title = format!("The loop opened at {}", response.open_at);
        let caption = format!(
            "Run {}, the nominal unit, {}.",
            response.run,
            if response.measured { "measured by injection" } else { "from the model" }
        );
        let svg = Plot {
            title: title.clone(),
            x: &x,
            x_label: "frequency (Hz)",
            logarithmic: true,
            panels,
            ..Plot::default()
        }
        .svg();
        self.add("bode", title, caption, svg);
    }

    fn scenario(&mut self, place: usize) -> Result<()> {
        let (outline, run) = (self.outline, place as u64 * self.outline.runs_per_scenario());
        let scenario = &outline.scenarios[place];
        self.load(run, place)?;
        let Some(trace) = &self.runs[&run] else { return Ok(()) };
        let mut units = Vec::new();
        for other in (run + 1..run + outline.units().min(ENVELOPE_UNITS)).filter(|_| scenario.rows <= LONG_ROWS / 10) {
            units.extend(
                self.stored
                    .get(other)?
                    .filter(|unit| unit.times.len() == trace.times.len() || !scenario.steps.is_empty()),
            );
        }
        let (setpoint, measurement) = (trace.signal(outline, "setpoint"), trace.signal(outline, "measurement"));
        let panel = |name: &'a String| {
            let values = trace.signal(outline, name).filter(|_| name != "setpoint" || measurement.is_none())?;
            let edge = |pick: fn(f64, f64) -> f64| {
                let others = units.iter().filter_map(|unit| unit.signal(outline, name));
                others.fold(values.to_vec(), |edge, other| {
                    edge.into_iter().enumerate().map(|(row, a)| other.get(row).map_or(a, |&b| pick(a, b))).collect()
                })
            };
            let reference = setpoint.filter(|_| measurement == Some(values)).map(|values| ("setpoint", values));
            Some(Panel {
                name,
                unit: outline.units.get(name).map(String::as_str),
                values,
                reference,
                envelope: (!units.is_empty()).then(|| [edge(f64::min), edge(f64::max)]),
                guides: Vec::new(),
            })
        };
        let panels: Vec<Panel> = scenario.signals.iter().filter_map(panel).take(MOST_PANELS).collect();
        let (title, design) =
            (format!("Scenario {}", scenario.name), if outline.designs > 1 { " of the first design" } else { "" });
        let shaded = if units.is_empty() {
            String::new()
        } else {
            format!(" The shade spans the first {} of its {}.", units.len() + 1, count(outline.units(), "unit"))
        };
        let caption = if outline.is_sweep() {
            format!("Run {run}, the nominal unit{design}.{shaded}")
        } else {
            format!("Run {run}.")
        };
        let svg = Plot { title: title.clone(), x: &trace.times, x_label: "t (s)", panels, ..Plot::default() }.svg();
        self.add("scenario", title, format!("{caption} {}", scenario.description).trim_end().into(), svg);
        Ok(())
    }
}
