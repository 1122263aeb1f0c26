//! An FMU's keys, files and traits.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::names::{parameter, read_params, signals};
use super::running::Running;
use crate::components::{
    Component, Declaration, Isolation, Kind, Limit, Pace, Pins, Prepared, Reuse, Role, Rung, Site, Traits, Trouble,
    Type, Unlisted, controller, mechanism, pid,
};
use crate::fmi::{Causality, Description, Fmu};
use crate::plan::keys::{self, Key, Place, Shape, key};
use crate::plan::read::Reader;
use crate::plan::{Params, Quantity, Rule};
use crate::sim::{Tick, split_ticks};

/// How long one call into an FMU may take.
const TIMEOUT: Duration = Duration::from_secs(10);

const FILE: Key = key("file", Shape::Text).required();
const PLANT_KEYS: [Key; 3] = [FILE, key("inputs", Shape::Names), key("outputs", Shape::Names)];

pub static PLANT: Type = Type {
    name: "fmu",
    doc: "An FMI 2 or 3 co-simulation.",
    traits: Traits {
        rung: Rung::SiL,
        runs_code: true,
        isolated: true,
        hosted: false,
        repeatable: true,
        exclusive: false,
        pace: Pace::Called,
    },
    keys: &PLANT_KEYS,
    defaults: Params::default,
    offer: Some(|| json!({})),
    read: |reader, declaration| read(Role::Plant, reader, declaration),
    hand_over: None,
};

pub static DEVICE: Type =
    Type { keys: &[FILE], read: |reader, declaration| read(Role::Device, reader, declaration), ..PLANT };

#[derive(Debug)]
struct Imported {
    role: Role,
    fmu: Arc<Fmu>,
    /// The variables that the component's reads and writes stand for.
    inputs: Vec<String>,
    outputs: Vec<String>,
}

fn read(role: Role, reader: &Reader, declaration: &mut Declaration) -> Option<Arc<dyn Kind>> {
    let node = declaration.node;
    let given = reader.required(node, FILE.name, "an `fmu`")?;
    let fmu = match Fmu::open(&reader.file(given, FILE.name)?) {
        Ok(fmu) => Arc::new(fmu),
        Err(why) => return reader.fail(given.at, format!("this FMU cannot be used: {why}")),
    };
    declaration.params = read_params(reader, &fmu.description, node);
    let [input_key, output_key] = if role == Role::Plant { ["inputs", "outputs"] } else { ["reads", "writes"] };
    let (reads, inputs) = signals(reader, &fmu.description, node, input_key, Causality::Input);
    let (writes, outputs) = signals(reader, &fmu.description, node, output_key, Causality::Output);
    if role == Role::Plant && (reads.is_empty() || writes.is_empty()) {
        return reader
            .fail(node.at, "this FMU needs an input and an output that are numbers or Booleans, to be a plant");
    }
    if writes.is_empty() {
        return reader.fail(node.at, "this FMU needs an output that is a number or a Boolean, to be a device");
    }
    declaration.reads = reads;
    declaration.writes = writes;
    Some(Arc::new(Imported { role, fmu, inputs, outputs }))
}

impl Kind for Imported {
    fn type_name(&self) -> &str {
        PLANT.name
    }

    fn traits(&self) -> Traits {
        PLANT.traits
    }

    fn build(&self, pins: &Pins, tick: &mut Tick, site: &Site) {
        let (folder, pulse) = site.native(self.origin());
        let mut inputs = self.inputs.clone();
        if let Some(place) = pins.setpoint {
            inputs[place..].rotate_left(1);
        }
        let text = |(name, value): &(String, Quantity)| match value {
            Quantity::Text(text) => Some((name.clone(), text.clone())),
            _ => None,
        };
        let running = Running {
            fmu: self.fmu.clone(),
            folder: folder.into(),
            inputs,
            outputs: self.outputs.clone(),
            texts: pins.params.0.iter().filter_map(text).collect(),
            pulse,
            slave: None,
        };
        match self.role {
            Role::Plant => mechanism::call(running, pins, tick),
            Role::Device => controller::call(running, pins, tick),
        }
    }

    fn document(&self, declared: &Component, place: Place) -> Value {
        let file = json!(place(&self.fmu.file));
        match self.role {
            Role::Plant => {
                keys::object(&PLANT_KEYS, [file, keys::names(&declared.reads), keys::names(&declared.writes)])
            }
            Role::Device => keys::object(&[FILE], [file]),
        }
    }

    fn origin(&self) -> Option<String> {
        Some(format!("{:?}", self.fmu.file))
    }

    fn prepare(&self, _: &Path) -> Result<Option<Prepared>, Trouble> {
        let scratch = tempfile::Builder::new().prefix("xiloop-fmu").tempdir();
        let scratch = scratch.map_err(|error| format!("cannot make a folder for the FMU: {error}"))?;
        self.fmu.unpack(scratch.path())?;
        let Description { version, tool, token, .. } = &self.fmu.description;
        Ok(Some(Prepared {
            preload: None,
            path: scratch.path().to_owned(),
            label: self.fmu.file.file_name().unwrap_or_default().to_string_lossy().into(),
            identity: format!("FMI {version} from {tool}, {token}"),
            scratch: Some(scratch),
        }))
    }

    fn isolation(&self) -> Option<Isolation> {
        let reuse = if self.fmu.description.once_per_process { Reuse::Never } else { Reuse::AfterSuccess };
        Some(Isolation { timeout: TIMEOUT, reuse })
    }

    fn names_its_signals(&self) -> bool {
        true
    }

    fn unlisted(&self, name: &str) -> Unlisted {
        parameter(&self.fmu.description, name)
    }

    fn rules(&self, _: &Params, dt: f64) -> Vec<Rule> {
        let step = self.fmu.description.internal_step.filter(|&step| !matches!(split_ticks(dt, step), (1.., 0.0)));
        let why = |step| {
            format!(
                "this FMU's `fixedInternalStepSize` is {step} s, so it would miss inputs that come every {dt} s; make `dt` or its `period` a whole multiple of that, or export it with a shorter step"
            )
        };
        step.map(|step| Rule::Broken(why(step))).into_iter().collect()
    }

    fn limits(&self, pins: &Pins) -> Vec<Limit> {
        if self.role == Role::Device { pid::output_limits(pins) } else { Vec::new() }
    }
}
