//! What all the jobs of one campaign share.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, OnceLock};

use super::Settings;
use crate::components::link::{Address, Links};
use crate::components::{self, Observations, Trouble};
use crate::evidence::{Evidence, Kind, Outline, Place};
use crate::isolate::Workers;
use crate::plan::{Axis, Form, Matches, Other, Plan, Purpose, Sweep};
use crate::{Error, Result, lock};

/// What had to be made before any run.
#[derive(Default)]
pub struct Preparations {
    /// Each library of C code and each unpacked FMU, by its origin.
    pub paths: HashMap<String, PathBuf>,
    pub preload: Option<PathBuf>,
    pub seen: Observations,
    /// Folders that are removed with this.
    pub scratch: Vec<tempfile::TempDir>,
}

pub struct Context<'a> {
    pub plan: &'a Plan,
    pub outline: Outline,
    pub settings: &'a Settings,
    /// Evidence whose traces are judged in place of running the plan's own loop.
    pub stored: Option<&'a Evidence>,
    /// The evidence that requirements match, by their places.
    pub baselines: HashMap<usize, Evidence>,
    pub links: Arc<Links>,
    pub workers: Workers,
    /// The kinds of the nodes that will really run.
    kinds: Vec<&'a dyn components::Kind>,
    prepared: OnceLock<Result<Preparations, Trouble>>,
    /// The plan's sweep, with its shorter ranges written out.
    sweep: Sweep,
    /// Each scenario's first run of kind `search`, and the values of those found so far.
    search_starts: Vec<u64>,
    found: Mutex<HashMap<u64, Vec<f64>>>,
}

impl<'a> Context<'a> {
    pub fn new(plan: &'a Plan, settings: &'a Settings, stored: Option<&'a Evidence>) -> Result<Self> {
        let mut sweep = plan.sweep.clone();
        for axis in
            sweep.paths.iter_mut().filter_map(|swept| swept.axis.as_mut()).filter(|axis| axis.steps() <= 1 << 14)
        {
            *axis = Axis::List((0..axis.steps()).map(|i| axis.value(i)).collect());
        }
        let mut baselines = HashMap::new();
        for (place, requirement) in plan.requirements.iter().enumerate() {
            if let Form::Matches(Matches { other: Other::Evidence(folder), .. }) = &requirement.form {
                baselines.insert(place, Evidence::open(folder)?);
            }
        }
        let links = Arc::new(Links::new(settings.stop.clone()));
        let first_search = plan.runs_per_scenario() * plan.scenarios.len() as u64;
        let search_starts = plan
            .scenarios
            .iter()
            .scan(first_search, |next, scenario| Some(std::mem::replace(next, *next + plan.searches_in(scenario))))
            .collect();
        Ok(Self {
            search_starts,
            found: Mutex::default(),
            plan,
            outline: Outline::of(plan),
            settings,
            stored,
            baselines,
            links,
            workers: Workers::default(),
            kinds: plan.kinds(|each| stored.is_none() || each.purpose != Purpose::Own),
            prepared: OnceLock::new(),
            sweep,
        })
    }

    /// The pools of boards, of each of which a job needs one to itself.
    pub fn pools(&self) -> Vec<&'a [Address]> {
        self.kinds.iter().filter(|kind| kind.traits().exclusive).map(|kind| kind.boards()).collect()
    }

    /// Whether runs call Python in this process. It runs one thread at a time, and more would only contend for it.
    pub fn calls_python(&self) -> bool {
        self.plan.loops().any(|each| each.circuit.any(|traits| traits.hosted) && !each.circuit.is_isolated())
    }

    /// Compiles the C code and unpacks the FMUs, once.
    pub fn prepared(&self) -> Result<&Preparations, &Trouble> {
        self.prepared.get_or_init(|| self.prepare()).as_ref()
    }

    /// The same, for work that has no verdict to report a failure in.
    pub fn require_prepared(&self) -> Result<()> {
        self.prepared().map(drop).map_err(|why| Error::Bench(why.to_string()))
    }

    fn prepare(&self) -> Result<Preparations, Trouble> {
        let mut made = Preparations::default();
        for kind in &self.kinds {
            if let Some(origin) = kind.origin().filter(|origin| !made.paths.contains_key(origin))
                && let Some(prepared) = kind.prepare(&self.plan.folder)?
            {
                made.paths.insert(origin, prepared.path);
                made.seen.identities.insert((prepared.label, prepared.identity));
                made.preload = made.preload.or(prepared.preload);
                made.scratch.extend(prepared.scratch);
            }
        }
        Ok(made)
    }

    /// Takes what another process has prepared.
    pub fn adopt(&self, prepared: Preparations) {
        self.prepared.get_or_init(|| Ok(prepared));
    }

    /// How long one call into native code may take.
    pub fn native_timeout(&self) -> std::time::Duration {
        self.kinds
            .iter()
            .filter_map(|kind| kind.isolation())
            .map(|isolation| isolation.timeout)
            .max()
            .unwrap_or_default()
    }

    /// Whether the values of a run of kind `search` are known.
    pub fn has_found(&self, run: u64) -> bool {
        lock(&self.found).contains_key(&run)
    }

    pub fn scenario_of(&self, run: u64) -> usize {
        match run < self.outline.first_search() {
            true => (run / self.outline.runs_per_scenario()) as usize,
            false => self.search_starts.partition_point(|&start| start <= run) - 1,
        }
    }

    /// The design of a run of kind `search`, and the place of its requirement among its scenario's.
    pub fn search_of(&self, run: u64, scenario: usize) -> (u64, u64) {
        let (within, each) =
            (run - self.search_starts[scenario], self.plan.scenarios[scenario].requirements.len() as u64);
        (within / each, within % each)
    }

    /// Takes the values of a run of kind `search` as found.
    pub fn assume(&self, run: u64, values: Vec<f64>) {
        lock(&self.found).insert(run, values);
    }

    /// Sets `values` to a run's swept values. Returns its place, and its sample or 0.
    #[inline]
    pub fn locate(&self, run: u64, scenario: usize, values: &mut [f64]) -> (Place, u64) {
        if run >= self.outline.first_search() {
            let (design, place) = self.search_of(run, scenario);
            values.copy_from_slice(&lock(&self.found)[&run]);
            return (Place { design, unit: self.outline.units() + place, kind: Kind::Search }, 0);
        }
        let (units, within) = (self.outline.units(), run - scenario as u64 * self.outline.runs_per_scenario());
        let (design, unit) = (within / units, within % units);
        values.copy_from_slice(&self.plan.scenarios[scenario].nominal);
        self.sweep.design(design, values);
        let sample = self.sweep.unit(unit, values);
        let kind = match (unit, sample) {
            (0, _) => Kind::Nominal,
            (_, 0) => Kind::Corner,
            _ => Kind::Sample,
        };
        (Place { design, unit, kind }, sample)
    }

    pub fn check_stop(&self) -> Result<()> {
        if self.settings.stop.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }
}
