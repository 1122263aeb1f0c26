//! One scenario's loop, and the parameter paths into it.

use super::device::is_wire_name;
use super::diagnostic::suggest;
use super::foreign;
use super::number::{Domain, Number, Params, Quantity};
use super::profile::CHANNEL_KEYS;
use super::reader::Reader;
use super::spec::{Channel, Device, DeviceKind, Name, Plant, PlantKind, Profile};
use super::tree::Node;

/// Everything that takes part in a run.
#[derive(Clone, Debug)]
pub struct Model {
    pub plant: Plant,
    pub devices: Vec<Device>,
    /// The signals that the scenario gives, `setpoint` and `disturbance` among them.
    pub inputs: Vec<(Name, Profile)>,
    pub sensors: Vec<Channel>,
    pub actuators: Vec<Channel>,
}

/// What a path leads to.
pub(super) enum Slot<'a> {
    Number(&'a mut Number),
    Quantity(&'a mut Quantity),
    Profile(&'a mut Profile, Domain),
}

impl<'a> Slot<'a> {
    /// The single number there, if that is what it is.
    pub fn number(self) -> Option<&'a mut Number> {
        match self {
            Self::Number(number)
            | Self::Quantity(Quantity::Number(number))
            | Self::Profile(Profile::Number(number), _) => Some(number),
            Self::Quantity(Quantity::List(list)) if list.len() == 1 => list.first_mut(),
            Self::Quantity(Quantity::Matrix(rows)) if rows.concat().len() == 1 => rows[0].first_mut(),
            _ => None,
        }
    }
}

impl Model {
    /// The name of the signal that `name` stands for: `measurement` and `command` may be a plant's own.
    pub fn canonical<'a>(&'a self, name: &'a str) -> &'a str {
        let given = |name: &str| self.inputs.iter().any(|input| input.0.text == name);
        let plants_own = self.plant.inputs.iter().chain(&self.plant.outputs).any(|own| own.text == name);
        let mut driven = self.plant.inputs.iter().filter(|input| !given(&input.text));
        match (name, &self.plant.outputs[..], driven.next(), driven.next()) {
            // A log's only usable column may be anything, the setpoint included.
            _ if plants_own || matches!(self.plant.kind, PlantKind::Log(_)) => name,
            ("measurement", [only], ..) | ("command", _, Some(only), None) => &only.text,
            _ => name,
        }
    }

    /// Each FMU, once for each use.
    pub fn fmus(&self) -> impl Iterator<Item = &std::sync::Arc<crate::fmi::Fmu>> {
        let devices = self
            .devices
            .iter()
            .filter_map(|device| if let DeviceKind::Fmu(own) = &device.kind { Some(&own.fmu) } else { None });
        devices.chain(if let PlantKind::Fmu(fmu) = &self.plant.kind { Some(fmu) } else { None })
    }

    /// Each Python class.
    pub fn classes(&self) -> impl Iterator<Item = &super::ClassRef> {
        let devices = self
            .devices
            .iter()
            .filter_map(|device| if let DeviceKind::Class(class) = &device.kind { Some(&**class) } else { None });
        devices.chain(if let PlantKind::Class(class) = &self.plant.kind { Some(&**class) } else { None })
    }

    /// The scenario's `disturbance`, unless that is the name of one of the plant's inputs.
    pub fn is_disturbed(&self) -> bool {
        let named = |name: &Name| name.text == "disturbance";
        self.inputs.iter().any(|input| named(&input.0)) && !self.plant.inputs.iter().any(named)
    }

    /// Lays channels over those already there, key by key.
    pub(super) fn merge(&mut self, group: &str, channels: &[Channel]) {
        for channel in channels {
            let settings = &mut self.channel(group, &channel.signal).settings;
            settings.retain(|setting| channel.get(setting.0).is_none());
            settings.extend(channel.settings.iter().cloned());
        }
    }

    fn channel(&mut self, group: &str, signal: &Name) -> &mut Channel {
        let signal = Name::new(self.canonical(&signal.text), signal.at);
        let channels = if group == "sensors" { &mut self.sensors } else { &mut self.actuators };
        let place = channels.iter().position(|channel| channel.signal.text == signal.text).unwrap_or_else(|| {
            channels.push(Channel { signal, settings: Vec::new() });
            channels.len() - 1
        });
        &mut channels[place]
    }

    /// Follows a path. An input or a channel's key that is not there yet is added, with no value.
    pub(super) fn slot(&mut self, path: &Name) -> Option<Slot<'_>> {
        let unset = |domain| Profile::Number(Number::new(f64::NAN, domain));
        match path.text.split_once('.').unwrap_or(("", &path.text)) {
            ("plant", rest) => {
                if let PlantKind::Fmu(fmu) = &self.plant.kind {
                    foreign::declare(fmu, &mut self.plant.params, rest).ok()?;
                }
                element(&mut self.plant.params, rest)
            }
            ("device", rest) => {
                let (device, rest) = self.device(rest)?;
                if let DeviceKind::Fmu(own) = &device.kind {
                    foreign::declare(&own.fmu, &mut device.params, rest).ok()?;
                }
                element(&mut device.params, rest)
            }
            (group @ ("sensors" | "actuators"), rest) => {
                let (signal, key) = rest.rsplit_once('.')?;
                let &(key, domain, varies) = CHANNEL_KEYS.iter().find(|known| known.0 == key)?;
                let settings = &mut self.channel(group, &Name::new(signal, path.at)).settings;
                if !settings.iter().any(|setting| setting.0 == key) {
                    settings.push((key, unset(domain)));
                }
                let slot = Slot::Profile(&mut settings.iter_mut().find(|setting| setting.0 == key)?.1, domain);
                if varies { Some(slot) } else { slot.number().map(Slot::Number) }
            }
            ("", name @ ("setpoint" | "disturbance")) | ("inputs", name) => {
                if name == path.text && !self.inputs.iter().any(|input| input.0.text == name) {
                    self.inputs.push((path.clone(), unset(Domain::Any)));
                }
                self.inputs
                    .iter_mut()
                    .find(|input| input.0.text == name)
                    .map(|input| Slot::Profile(&mut input.1, Domain::Any))
            }
            _ => None,
        }
    }

    /// The device that a path names after `device.`, and the rest of the path.
    fn device<'p>(&mut self, path: &'p str) -> Option<(&mut Device, &'p str)> {
        let rest = |device: &Device| path.strip_prefix(&device.name.as_ref()?.text)?.strip_prefix('.');
        let named = self.devices.iter().enumerate().find_map(|(i, device)| Some((i, rest(device)?)));
        let (place, rest) = named.or((self.devices.len() == 1).then_some((0, path)))?;
        Some((&mut self.devices[place], rest))
    }

    /// Gives firmware a parameter that the plan does not mention. Only the firmware knows if it has one.
    pub(super) fn declare(&mut self, path: &str) {
        if let Some((device, name)) = path.strip_prefix("device.").and_then(|rest| self.device(rest))
            && matches!(device.kind, DeviceKind::C(_) | DeviceKind::Link(_))
            && device.params.find(name).is_none()
            && is_wire_name(name)
        {
            device.params.0.push((name.into(), Quantity::Number(Number::new(0.0, Domain::Any))));
        }
    }

    /// Why a path leads nowhere.
    pub(super) fn no_such_path(&mut self, path: &str) -> String {
        if let Some((device, name)) = path.strip_prefix("device.").and_then(|rest| self.device(rest))
            && matches!(device.kind, DeviceKind::C(_) | DeviceKind::Link(_))
        {
            let known = super::diagnostic::listed(&device.params.names().collect::<Vec<_>>());
            return format!(
                "`{path}` has no base value, and firmware keeps the last one sent; add `{name}` to the device's `params` ({known})"
            );
        }
        let fmu = match (path.split_once('.'), self.plant.kind.clone()) {
            (Some(("plant", name)), PlantKind::Fmu(fmu)) => Some((fmu, name)),
            (Some(("device", rest)), _) => self.device(rest).and_then(|(device, name)| {
                if let DeviceKind::Fmu(own) = &device.kind { Some((own.fmu.clone(), name)) } else { None }
            }),
            _ => None,
        };
        if let Some(Err(why)) = fmu.map(|(fmu, name)| foreign::declare(&fmu, &mut Params::default(), name)) {
            return why;
        }
        let mut paths = vec!["setpoint".to_owned()];
        let mut add =
            |prefix: &str, params: &Params| paths.extend(params.names().map(|name| format!("{prefix}.{name}")));
        add("plant", &self.plant.params);
        for device in &self.devices {
            let name = device.name.as_ref().filter(|_| self.devices.len() > 1);
            add(&name.map_or("device".into(), |name| format!("device.{name}")), &device.params);
        }
        paths.extend(
            self.inputs.iter().map(|input| format!("inputs.{}", input.0)).filter(|path| path != "inputs.setpoint"),
        );
        if let Some((channel, _)) =
            path.rsplit_once('.').filter(|_| path.starts_with("sensors.") || path.starts_with("actuators."))
        {
            paths = CHANNEL_KEYS.iter().map(|key| format!("{channel}.{}", key.0)).collect();
        }
        format!("there is no parameter `{path}`; {}", suggest(path, paths.iter().map(String::as_str)))
    }
}

/// A parameter, or one element of it, such as `den.1` or `A.0.1`.
fn element<'a>(params: &'a mut Params, path: &str) -> Option<Slot<'a>> {
    if params.find(path).is_some() {
        return params.find_mut(path).map(Slot::Quantity);
    }
    let (name, indices) = path.split_once('.')?;
    let indices: Vec<usize> = indices.split('.').map(|index| index.parse().ok()).collect::<Option<_>>()?;
    let number = match (params.find_mut(name)?, &indices[..]) {
        (Quantity::List(list), &[i]) => list.get_mut(i),
        (Quantity::Matrix(rows), &[i]) => {
            let is_vector = rows.len() == 1 || rows[0].len() == 1;
            rows.iter_mut().flatten().nth(i).filter(|_| is_vector)
        }
        (Quantity::Matrix(rows), &[i, j]) => rows.get_mut(i)?.get_mut(j),
        _ => None,
    };
    number.map(Slot::Number)
}

impl Reader<'_> {
    /// Gives a path a value, and tells whether the path exists. A value that is `pinned` cannot be swept.
    pub(super) fn set(&self, model: &mut Model, path: &Name, node: &Node, pinned: bool) -> bool {
        let pin = |number: &mut Number| number.pinned = pinned;
        match model.slot(path) {
            None => return false,
            Some(Slot::Number(number)) => *number = Number { pinned, ..self.number(node, &path.text, number.domain) },
            Some(Slot::Profile(profile, domain)) => {
                *profile = self.profile(node, &path.text, domain);
                Slot::Profile(profile, domain).number().into_iter().for_each(pin);
            }
            Some(Slot::Quantity(quantity)) => {
                self.assign(quantity, node, &path.text);
                match quantity {
                    Quantity::Number(number) => pin(number),
                    Quantity::List(list) => list.iter_mut().for_each(pin),
                    Quantity::Matrix(rows) => rows.iter_mut().flatten().for_each(pin),
                }
            }
        }
        true
    }
}
