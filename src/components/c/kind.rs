//! C code as a device.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use super::build::{Build, Library};
use super::library::CDevice;
use super::sources::{self, CSources};
use crate::components::controller;
use crate::components::{
    Component, Isolation, Kind, Limit, Pace, Pins, Prepared, Reuse, Rung, Site, Traits, Trouble, Type, Unlisted,
    argument, firmware, pid,
};
use crate::plan::keys::{self, Key, Place, Shape, key};
use crate::plan::{Carrier, Params, Rule};
use crate::sim::Tick;

const KEYS: [Key; 5] = [
    key("sources", Shape::Names).required(),
    key("include", Shape::Names),
    key("flags", Shape::Names),
    key("sanitize", Shape::Flag),
    key("timeout", Shape::Time),
];

pub static DEVICE: Type = Type {
    name: "c",
    doc: "C code, built for this computer.",
    traits: Traits {
        rung: Rung::SiL,
        runs_code: true,
        isolated: true,
        hosted: false,
        repeatable: true,
        exclusive: false,
        pace: Pace::Called,
    },
    keys: &KEYS,
    defaults: Params::default,
    offer: Some(|| json!({})),
    read: |reader, declaration| {
        firmware::read_params(reader, declaration);
        Some(Arc::new(sources::read(reader, declaration.node)?))
    },
    hand_over: None,
};

impl Kind for CSources {
    fn type_name(&self) -> &str {
        DEVICE.name
    }

    fn traits(&self) -> Traits {
        DEVICE.traits
    }

    fn build(&self, pins: &Pins, tick: &mut Tick, site: &Site) {
        let (library, pulse) = site.native(self.origin());
        controller::call(CDevice::new(library.into(), pulse, pins), pins, tick);
    }

    fn document(&self, _: &Component, place: Place) -> Value {
        let [sources, include] =
            [&self.sources, &self.include].map(|paths| paths.iter().map(|path| place(path)).collect());
        keys::object(
            &KEYS,
            [
                sources,
                include,
                argument::document(&self.flags, place),
                json!(self.sanitize.then_some(true)),
                json!(self.timeout.as_secs_f64()),
            ],
        )
    }

    fn files(&self, folder: &Path) -> Result<Vec<PathBuf>, Trouble> {
        Ok(Build::new(self, folder).files)
    }

    fn origin(&self) -> Option<String> {
        Some(format!("{self:?}"))
    }

    fn prepare(&self, folder: &Path) -> Result<Option<Prepared>, Trouble> {
        let Library { path, identity, preload } = Build::new(self, folder).library()?;
        let names: Vec<_> =
            self.sources.iter().map(|file| file.file_name().unwrap_or_default().to_string_lossy()).collect();
        Ok(Some(Prepared { path, label: names.join(", "), identity, preload, scratch: None }))
    }

    fn isolation(&self) -> Option<Isolation> {
        Some(Isolation { timeout: self.timeout, reuse: Reuse::Freely })
    }

    fn unlisted(&self, name: &str) -> Unlisted {
        firmware::unlisted(name)
    }

    fn rules(&self, params: &Params, _: f64) -> Vec<Rule> {
        firmware::rules(params, Carrier::Float)
    }

    fn limits(&self, pins: &Pins) -> Vec<Limit> {
        pid::output_limits(pins)
    }
}
