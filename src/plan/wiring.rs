//! Which signals a scenario has, and that each has one writer.

use super::diagnostic::{Position, listed, nearest};
use super::model::Model;
use super::reader::Reader;
use super::spec::{Name, PlantKind};
use crate::table::fold_name;

/// A scenario's signals.
#[derive(Clone, Debug, Default)]
pub struct Signals {
    /// Each signal's own name.
    pub names: Vec<String>,
    /// Further names, each with its signal's place among `names`.
    aliases: Vec<(String, usize)>,
    /// Whether names are matched as a log's are, whatever their letter case and spaces.
    loose: bool,
}

impl Signals {
    /// Every name, with its signal's place.
    pub fn all(&self) -> impl Iterator<Item = (&str, usize)> {
        let own = self.names.iter().enumerate().map(|(i, name)| (name.as_str(), i));
        own.chain(self.aliases.iter().map(|(name, i)| (name.as_str(), *i)))
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        let loosely = || self.all().find(|known| self.loose && fold_name(known.0) == fold_name(name));
        self.all().find(|known| known.0 == name).or_else(loosely).map(|known| known.1)
    }

    /// The place of a signal that the plan's reader has checked.
    pub fn place(&self, name: &str) -> usize {
        self.find(name).unwrap_or_else(|| panic!("the signal `{name}` was checked"))
    }

    /// The place of what comes out of a signal's channel, or of the signal itself if it has none.
    pub fn through(&self, name: &str, suffix: &str) -> usize {
        let place = self.place(name);
        self.find(&format!("{}_{suffix}", self.names[place])).unwrap_or(place)
    }

    /// Why a name cannot be used, with the names that can.
    pub(super) fn missing(&self, name: &str, model: &Model) -> String {
        if let PlantKind::Log(recording) = &model.plant.kind
            && let Some(Err(why)) = recording.log.find(name)
        {
            return why.to_owned();
        }
        let names: Vec<&str> = self.all().map(|known| known.0).collect();
        let hint = match (name, nearest(name, &names)) {
            ("setpoint", _) => "give the scenario a `setpoint`, which has no default. ".into(),
            (_, Some(near)) => format!("did you mean `{near}`? "),
            (_, None) => String::new(),
        };
        format!("there is no signal `{name}`; {hint}The signals are {}", listed(&names))
    }
}

impl Reader<'_> {
    /// Finds a model's signals, and checks its wiring. `scenario` is where a missing input belongs.
    pub(super) fn wire(&self, model: &Model, scenario: &Name) -> Signals {
        let mut signals = Signals { loose: matches!(model.plant.kind, PlantKind::Log(_)), ..Signals::default() };
        let mut writers: Vec<String> = Vec::new();
        let mut add =
            |name: &str, at: Position, writer: String| match signals.names.iter().position(|known| known == name) {
                Some(i) => self.refuse(
                    at,
                    format!("`{name}` has two writers, {} and {writer}; a signal has exactly one", writers[i]),
                ),
                None => {
                    signals.names.push(name.to_owned());
                    writers.push(writer);
                }
            };
        model.plant.outputs.iter().for_each(|output| add(&output.text, output.at, "the plant".into()));
        model.inputs.iter().for_each(|(name, _)| add(model.canonical(&name.text), name.at, "the scenario".into()));
        for device in &model.devices {
            device.writes.iter().for_each(|name| add(model.canonical(&name.text), name.at, device.label()));
        }
        let outputs: Vec<&str> = model.plant.outputs.iter().map(|name| name.text.as_str()).collect();
        let writes: Vec<&str> =
            model.devices.iter().flat_map(|device| &device.writes).map(|name| model.canonical(&name.text)).collect();
        for (channels, sources, suffix, owner) in [
            (&model.sensors, &outputs, "sensed", "a sensor is on an output of the plant"),
            (&model.actuators, &writes, "applied", "an actuator is on an output of a device"),
        ] {
            for signal in channels.iter().map(|channel| &channel.signal) {
                if !sources.contains(&signal.text.as_str()) {
                    self.refuse(
                        signal.at,
                        format!("{owner}, which `{signal}` is not; choose from {}", listed(sources)),
                    );
                }
                add(&format!("{signal}_{suffix}"), signal.at, "its channel".into());
            }
        }
        for (alias, suffix) in
            [("measurement", ""), ("command", ""), ("measurement", "_sensed"), ("command", "_applied")]
        {
            let (name, alias) = (format!("{}{suffix}", model.canonical(alias)), format!("{alias}{suffix}"));
            if let (Some(place), None) = (signals.find(&name), signals.find(&alias)) {
                signals.aliases.push((alias, place));
            }
        }
        self.check_readers(model, &signals, &writes, scenario);
        signals
    }

    fn check_readers(&self, model: &Model, signals: &Signals, writes: &[&str], scenario: &Name) {
        for read in
            model.devices.iter().flat_map(|device| &device.reads).filter(|read| signals.find(&read.text).is_none())
        {
            let at = if read.text == "setpoint" { scenario.at } else { read.at };
            self.refuse(at, format!("in scenario `{scenario}`, {}", signals.missing(&read.text, model)));
        }
        let inputs = &model.plant.inputs;
        let mut complete = true;
        for input in inputs {
            if model.plant.outputs.iter().any(|output| output.text == input.text) {
                self.refuse(input.at, format!("`{input}` cannot be both an input and an output of the plant"));
            } else if signals.find(&input.text).is_none() {
                complete = false;
                let names = listed(&signals.all().map(|known| known.0).collect::<Vec<_>>());
                let remedy = "add it to a device's `writes` or to the scenario's `inputs`";
                self.refuse(input.at, format!("in scenario `{scenario}`, nothing writes the plant's input `{input}`; {remedy}. The signals are {names}"));
            }
        }
        if complete && !signals.loose && !inputs.iter().any(|input| writes.contains(&input.text.as_str())) {
            let names = listed(&inputs.iter().map(|input| input.text.as_str()).collect::<Vec<_>>());
            self.refuse(
                scenario.at,
                format!(
                    "in scenario `{scenario}`, no device drives the plant; one must write one of its inputs: {names}"
                ),
            );
        }
        if model.is_disturbed() && inputs.len() > 1 {
            self.refuse(scenario.at, "`disturbance` needs a plant with one input; give this plant's under `inputs`");
        }
    }
}
