//! What all the jobs of one campaign share.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, OnceLock};

use super::Settings;
use super::isolate::Workers;
use crate::device::{Build, Links, Observations};
use crate::evidence::{Evidence, Kind, Outline, Place};
use crate::fmi::Description;
use crate::plan::{Address, Axis, Device, DeviceKind, Form, Matches, Other, Plan, Sweep};
use crate::{Error, Result, lock};

/// What had to be made before any run.
#[derive(Default)]
pub(super) struct Built {
    /// Each library of C code and each unpacked FMU, by the key of what it was made from.
    pub paths: HashMap<String, PathBuf>,
    pub seen: Observations,
    /// The unpacked FMUs' folders, which are removed with this.
    pub scratch: Vec<tempfile::TempDir>,
}

/// What C code or an FMU's file is known by, in a child process too.
pub(super) fn key(source: &dyn std::fmt::Debug) -> String {
    format!("{source:?}")
}

pub(super) struct Context<'a> {
    pub plan: &'a Plan,
    pub outline: Outline,
    pub settings: &'a Settings,
    /// Evidence whose traces are judged in place of running the plan's own loop.
    pub stored: Option<&'a Evidence>,
    /// The evidence that requirements match, by their places.
    pub baselines: HashMap<usize, Evidence>,
    pub links: Arc<Links>,
    pub workers: Workers,
    built: OnceLock<Result<Built, String>>,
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
            built: OnceLock::new(),
            sweep,
        })
    }

    /// The devices that will really run.
    pub fn devices(&self) -> impl Iterator<Item = &'a Device> {
        self.plan.all_devices().skip(if self.stored.is_some() { self.plan.devices.len() } else { 0 })
    }

    /// The pools of boards, of each of which a job needs one to itself. Processes are not shared, and need no turns.
    pub fn pools(&self) -> Vec<&'a [Address]> {
        let links = self.devices().filter_map(Device::link).map(|link| link.addresses.as_slice());
        links.filter(|pool| !matches!(pool[0], Address::Process { .. })).collect()
    }

    /// Whether runs call Python in this process. It runs one thread at a time, and more would only contend for it.
    pub fn calls_python(&self) -> bool {
        self.plan.scenarios[0].loops.iter().any(|each| each.has_class() && !each.is_foreign())
    }

    /// Compiles the C code and unpacks the FMUs, once.
    pub fn built(&self) -> &Result<Built, String> {
        self.built.get_or_init(|| {
            let (mut built, name) = (Built::default(), |file: &PathBuf| {
                file.file_name().unwrap_or_default().to_string_lossy().into_owned()
            });
            for device in self.devices() {
                if let DeviceKind::C(code) = &device.kind
                    && !built.paths.contains_key(&key(code))
                {
                    let (library, identity) = Build::new(code, &self.plan.folder).library()?;
                    built
                        .seen
                        .identities
                        .insert((code.sources.iter().map(name).collect::<Vec<_>>().join(", "), identity));
                    built.paths.insert(key(code), library);
                }
            }
            let loops =
                self.plan.scenarios.iter().flat_map(|scenario| &scenario.loops[usize::from(self.stored.is_some())..]);
            for fmu in loops.flat_map(|each| each.model.fmus()) {
                if !built.paths.contains_key(&key(&fmu.file)) {
                    let folder = tempfile::Builder::new()
                        .prefix("xiloop-fmu")
                        .tempdir()
                        .map_err(|error| format!("cannot make a folder for the FMU: {error}"))?;
                    fmu.unpack(folder.path())?;
                    let Description { version, tool, token, .. } = &fmu.description;
                    built.seen.identities.insert((name(&fmu.file), format!("FMI {version} from {tool}, {token}")));
                    built.paths.insert(key(&fmu.file), folder.path().to_owned());
                    built.scratch.push(folder);
                }
            }
            Ok(built)
        })
    }

    /// Takes what another process has built.
    pub fn adopt(&self, built: Built) {
        self.built.get_or_init(|| Ok(built));
    }

    pub fn scenario_of(&self, run: u64) -> usize {
        match run < self.outline.first_search() {
            true => (run / self.outline.runs_per_scenario()) as usize,
            false => self.search_starts.partition_point(|&start| start <= run) - 1,
        }
    }

    /// The design of a run of kind `search`, and the place of its requirement among its scenario's.
    fn search_of(&self, run: u64, scenario: usize) -> (u64, u64) {
        let (within, each) =
            (run - self.search_starts[scenario], self.plan.scenarios[scenario].requirements.len() as u64);
        (within / each, within % each)
    }

    /// Takes the values of a run of kind `search` as found.
    pub fn assume(&self, run: u64, values: Vec<f64>) {
        lock(&self.found).insert(run, values);
    }

    /// Makes the searches that these runs are the results of. They give the same whenever they are made.
    pub fn search_for(&self, runs: &[u64]) -> Result<()> {
        for &run in &runs[runs.partition_point(|&run| run < self.outline.first_search())..] {
            if !lock(&self.found).contains_key(&run) {
                let (design, place) = self.search_of(run, self.scenario_of(run));
                let units = super::search::worst_units(self, self.scenario_of(run), design)?;
                (run - place..).zip(units).for_each(|(run, values)| self.assume(run, values));
            }
        }
        Ok(())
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
