//! The plan's own metrics, which polars works out from whole traces.

use std::sync::Mutex;

use super::Job;
use crate::lock;
use crate::plan::{Form, Window};
use crate::sim::{Batch, Trace};
use crate::table::{Aggregate, Rows};

/// A metric over many rows takes several times their memory, so only one is worked out at a time.
static MANY_ROWS_TURN: Mutex<()> = Mutex::new(());

/// One of the plan's metrics, over whole runs or over one requirement's windows.
pub(super) struct Measurement {
    metric: usize,
    /// The place of that requirement among those of the scenario.
    pub requirement: Option<usize>,
    /// None if the scenario lacks a signal that it reads. The places of its columns among those held, `None` for the time.
    aggregate: Option<(Aggregate, Vec<Option<usize>>)>,
    /// In each lane, a value for each window.
    pub values: Vec<Vec<f64>>,
}

impl Measurement {
    /// Each metric over the whole run, then those that a requirement gives windows.
    pub fn all(job: &Job) -> Vec<Self> {
        let (plan, scenario) = (job.context.plan, job.scenario);
        let covering = scenario.requirements.iter().map(|&place| &plan.requirements[place]).enumerate();
        let windowed = covering.filter_map(|(place, requirement)| match requirement.form {
            Form::Sql(metric, _) if requirement.is_windowed() => Some((metric, Some(place))),
            _ => None,
        });
        let names: Vec<&str> = scenario.signals().all().map(|known| known.0).collect();
        let place_of = |name: &String| {
            let signal = scenario.signals().resolve(name).ok().filter(|_| name != "t")?;
            Some(scenario.held.iter().position(|&held| held == signal).expect("a scenario holds what its checks read"))
        };
        let measurement = |(metric, requirement): (usize, _)| {
            let aggregate = Aggregate::new(&plan.metrics[metric].1, &names).ok();
            let aggregate =
                aggregate.map(|aggregate| (aggregate.clone(), aggregate.columns.iter().map(place_of).collect()));
            Self { metric, requirement, aggregate, values: Vec::new() }
        };
        (0..plan.metrics.len()).map(|metric| (metric, None)).chain(windowed).map(measurement).collect()
    }

    pub fn reads_time(&self) -> bool {
        self.aggregate.iter().any(|(_, places)| places.contains(&None))
    }

    /// Whether a requirement on a metric reads its values here. `place` is None for one that has no windows of its own.
    pub fn serves(&self, metric: usize, place: Option<usize>) -> bool {
        (self.metric, self.requirement) == (metric, place)
    }

    /// Works it out in some windows, each with its lane.
    pub fn measure(
        &mut self,
        batch: &Batch,
        windows: &[(usize, Window)],
        traces: &[Trace],
        times: &[f64],
    ) -> Result<(), String> {
        let groups: Vec<Rows> =
            windows.iter().map(|(lane, window)| Rows { run: batch.runs[*lane], count: window.rows().len() }).collect();
        let values = match self.aggregate.as_ref().filter(|_| !groups.is_empty()) {
            None => vec![f64::NAN; groups.len()],
            Some((aggregate, places)) => {
                let _turn =
                    groups.iter().any(|group| group.count > Aggregate::MANY_ROWS).then(|| lock(&MANY_ROWS_TURN));
                let column = |place: &Option<usize>| {
                    let rows = |(lane, window): &(usize, Window)| {
                        &place.map_or(times, |place| &traces[*lane].signals[place])[window.rows()]
                    };
                    windows.iter().map(rows).collect::<Vec<_>>().concat()
                };
                let values = aggregate.of(&groups, places.iter().map(column).collect());
                values.map_err(|why| format!("one of the plan's metrics failed: {why}"))?
            }
        };
        self.values = vec![Vec::new(); batch.runs.len()];
        for ((lane, _), value) in windows.iter().zip(values) {
            self.values[*lane].push(value);
        }
        Ok(())
    }
}
