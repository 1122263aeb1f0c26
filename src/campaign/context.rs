//! What all the jobs of one campaign share.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use super::Settings;
use super::isolate::Workers;
use crate::device::{Build, Links, Observations};
use crate::evidence::{Evidence, Kind, Outline, Place};
use crate::plan::{Address, Axis, CSources, Device, DeviceKind, Form, Matches, Other, Plan, Sweep};
use crate::{Error, Result};

/// What had to be made before any run.
#[derive(Default)]
pub(super) struct Built {
    pub libraries: HashMap<Arc<CSources>, PathBuf>,
    pub seen: Observations,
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
        Ok(Self {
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

    /// Compiles the C code, once.
    pub fn built(&self) -> &Result<Built, String> {
        self.built.get_or_init(|| {
            let mut built = Built::default();
            for device in self.devices() {
                if let DeviceKind::C(code) = &device.kind
                    && !built.libraries.contains_key(code)
                {
                    let (library, identity) = Build::new(code, &self.plan.folder).library()?;
                    let names: Vec<_> = code
                        .sources
                        .iter()
                        .map(|source| source.file_name().unwrap_or_default().to_string_lossy())
                        .collect();
                    built.seen.identities.insert((names.join(", "), identity));
                    built.libraries.insert(code.clone(), library);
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
        (run / self.outline.runs_per_scenario()) as usize
    }

    /// Sets `values` to a run's swept values. Returns its place, and its sample or 0.
    #[inline]
    pub fn locate(&self, run: u64, scenario: usize, values: &mut [f64]) -> (Place, u64) {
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
