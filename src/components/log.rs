//! What a real bench recorded, in the place of a plant and its devices.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Component, Declaration, Kind, Pace, Pins, Recording, Site, Traits, Type};
use crate::logs::fold_name;
use crate::plan::keys::{self, Key, Place, Shape, key};
use crate::plan::read::Reader;
use crate::plan::{Name, Params};
use crate::sim::Tick;

const KEYS: [Key; 2] = [key("file", Shape::Text).required(), key("columns", Shape::MapOf(&Shape::Text))];

pub static PLANT: Type = Type {
    name: "log",
    doc: "Signals that a real bench recorded.",
    traits: Traits::built_in(Pace::Arithmetic),
    keys: &KEYS,
    defaults: Params::default,
    offer: None,
    read,
    hand_over: None,
};

#[derive(Debug)]
struct Logged(Arc<Recording>);

fn read(reader: &Reader, declaration: &mut Declaration) -> Option<Arc<dyn Kind>> {
    declaration.read_declared_params(reader);
    let given = reader.required(declaration.node, "file", "a `log` plant")?;
    let (file, log) = reader.log(given)?;
    let renames = declaration.node.get("columns").map(|columns| reader.entries(columns, "`columns`"));
    let columns: Vec<(String, String)> = (renames.unwrap_or_default().into_iter())
        .filter_map(|(signal, column)| Some((signal.text, reader.text(column, "columns")?.to_owned())))
        .collect();
    let is_renamed = |name: &str| columns.iter().any(|(signal, column)| signal == name && log.find(column).is_some());
    let worked_out = reader.worked_out(|name| log.find(name).is_some() || is_renamed(name));
    let renamed = columns.iter().filter(|(signal, _)| log.find(signal).is_none()).cloned();
    let (outputs, values) = (log.names().map(|name| (name.to_owned(), name.to_owned())).chain(renamed))
        .filter(|(signal, _)| signal != "run" && !worked_out.contains(&fold_name(signal)))
        .filter_map(|(signal, column)| Some((Name::new(&signal, given.at), log.find(&column)?.ok()?.clone())))
        .unzip();
    declaration.reads.clear();
    declaration.writes = outputs;
    Some(Arc::new(Logged(Arc::new(Recording { file, log, columns, values }))))
}

impl Kind for Logged {
    fn type_name(&self) -> &str {
        PLANT.name
    }

    fn traits(&self) -> Traits {
        PLANT.traits
    }

    fn build(&self, pins: &Pins, tick: &mut Tick, _: &Site) {
        for (&signal, values) in pins.writes.iter().zip(&self.0.values) {
            let values = values.clone();
            let value = tick.of_row(move |row| values[row.k as usize]);
            tick.write(signal, value);
        }
    }

    fn document(&self, _: &Component, place: Place) -> Value {
        keys::object(&KEYS, [json!(place(&self.0.file)), self.0.columns.iter().cloned().collect()])
    }

    fn recording(&self) -> Option<&Recording> {
        Some(&self.0)
    }
}
