//! Reads `device`, and puts one device in another's place.

use std::sync::Arc;
use std::time::Duration;

use super::equations;
use super::foreign::Role;
use super::number::{Declared, Domain, Params, plain};
use super::plant::long_form;
use super::reader::Reader;
use super::spec::FmuDevice;
use super::spec::{Address, AntiWindup, Argument, Device, DeviceKind, Link, Name, PidOptions};
use super::tree::{Node, Value};
use crate::fmi::Causality;

/// The built-in PID's parameters.
pub const PID_PARAMS: [Declared; 8] = [
    ("kp", 2.0, Domain::Any),
    ("ki", 1.0, Domain::Any),
    ("kd", 0.05, Domain::Any),
    ("out_max", 10.0, Domain::Any),
    ("out_min", f64::NAN, Domain::Any),
    ("filter", 0.0, Domain::Time),
    ("integral", 0.0, Domain::Any),
    ("tracking", f64::NAN, Domain::Span),
];

pub(super) const ANTI_WINDUPS: [(&str, AntiWindup); 4] = [
    ("conditional", AntiWindup::Conditional),
    ("clamp", AntiWindup::Clamp),
    ("back_calculation", AntiWindup::BackCalculation),
    ("none", AntiWindup::None),
];

/// Each type, with the keys that only it has.
const TYPES: [(&str, &[&str]); 7] = [
    ("pid", &["derivative", "anti_windup"]),
    ("equations", &["states", "each_tick"]),
    ("c", &["sources", "include", "flags", "timeout"]),
    ("fmu", &["file"]),
    ("process", &["command", "timeout", "boot_timeout"]),
    ("socket", &["host", "port", "timeout", "boot_timeout"]),
    ("serial", &["port", "baud", "dtr", "timeout", "boot_timeout"]),
];

fn type_of(node: &Node) -> String {
    node.get("type").and_then(Node::text).unwrap_or("pid").trim().to_lowercase()
}

impl Reader<'_> {
    pub(super) fn devices(&self, node: &Node) -> Option<Vec<Device>> {
        let nodes = self.items(node);
        if nodes.is_empty() {
            return self.fail(node.at, "`device` has no value; name one, such as `pid`, or remove the key");
        }
        let devices: Vec<Option<Device>> = nodes.iter().map(|node| self.device(&long_form(node))).collect();
        let devices: Vec<Device> = devices.into_iter().collect::<Option<_>>()?;
        for (i, device) in devices.iter().enumerate() {
            let same = |name: &Name| {
                devices[..i].iter().any(|earlier| earlier.name.as_ref().is_some_and(|n| n.text == name.text))
            };
            match &device.name {
                None if devices.len() > 1 => self.refuse(device.at, "each device in a list needs a `name`"),
                Some(name) if same(name) => self.refuse(name.at, format!("there is already a device called `{name}`")),
                _ => {}
            }
            let shared = |address: &&Address| {
                let mut earlier = devices[..i].iter().filter_map(Device::link).flat_map(|link| &link.addresses);
                !matches!(address, Address::Process { .. })
                    && earlier.any(|other| other.to_string() == address.to_string())
            };
            if let Some(address) = device.link().and_then(|link| link.addresses.iter().find(shared)) {
                self.refuse(device.at, format!("two devices cannot share {address}"));
            }
        }
        Some(devices)
    }

    fn device(&self, node: &Node) -> Option<Device> {
        let types = TYPES.map(|entry| (entry.0, entry));
        let (type_name, own) = match node.get("type") {
            None => TYPES[0],
            Some(_) if super::foreign::names_class(node) => ("module:Class", &["folder"][..]),
            Some(given) => self.choice(given, "type", &types)?,
        };
        let what = format!("this `{type_name}` device");
        let keys = [&["type", "name", "params", "reads", "writes", "period"], own].concat();
        self.keys_beside(node, &what, &keys, &Params::declared(&PID_PARAMS));
        let signals = |key, default: &[&str]| match node.get(key) {
            Some(given) => self.names(given, key),
            None => default.iter().map(|name| Name::new(name, node.at)).collect(),
        };
        let (mut reads, mut writes) = (signals("reads", &["setpoint", "measurement"]), signals("writes", &["command"]));
        writes.iter().filter(|_| type_name != "fmu").for_each(|name| self.identifier(name));
        if writes.is_empty() {
            return self.fail(node.at, "a device must write at least one signal");
        }
        let (params, kind) = match type_name {
            "pid" => {
                if (reads.len(), writes.len()) != (2, 1) {
                    return self
                        .fail(node.at, "a `pid` reads two signals, its setpoint and its measurement, and writes one");
                }
                (
                    self.declared_params(node, &what, own, Params::declared(&PID_PARAMS)),
                    DeviceKind::Pid(self.pid_options(node)),
                )
            }
            "equations" => {
                let (params, logic) = equations::device(self, node, &mut reads, &writes);
                (params, DeviceKind::Equations(Arc::new(logic)))
            }
            "fmu" => {
                let (fmu, params) = self.fmu(node)?;
                let (inputs, outputs);
                (reads, inputs) = self.fmu_signals(&fmu, node, "reads", Causality::Input);
                (writes, outputs) = self.fmu_signals(&fmu, node, "writes", Causality::Output);
                if writes.is_empty() {
                    return self.fail(
                        node.at,
                        "this FMU needs an output that is a single number or a Boolean, to be a device",
                    );
                }
                (params, DeviceKind::Fmu(Arc::new(FmuDevice { fmu, inputs, outputs })))
            }
            "module:Class" => {
                if (reads.iter().filter(|name| name.text != "setpoint").count(), writes.len()) != (1, 1) {
                    return self.fail(
                        node.at,
                        "a class reads one signal, and `setpoint` if it is among its `reads`, and writes one",
                    );
                }
                self.class(node, Role::Device).map(|(class, params)| (params, DeviceKind::Class(class)))?
            }
            "c" => (self.firmware_params(node, own), DeviceKind::C(Arc::new(self.c_sources(node)?))),
            _ => (self.firmware_params(node, own), DeviceKind::Link(Arc::new(self.link(node, type_name)?))),
        };
        let name = node.get("name").and_then(|name| self.name(name, "name"));
        Some(Device {
            name,
            kind,
            params,
            reads,
            writes,
            period: self.field(node, "period", Domain::Span),
            at: node.at,
        })
    }

    fn pid_options(&self, node: &Node) -> PidOptions {
        let derivative = node
            .get("derivative")
            .and_then(|given| self.choice(given, "derivative", &[("error", false), ("measurement", true)]));
        let anti_windup = node.get("anti_windup").and_then(|given| self.choice(given, "anti_windup", &ANTI_WINDUPS));
        PidOptions { on_measurement: derivative.unwrap_or_default(), anti_windup: anti_windup.unwrap_or_default() }
    }

    /// Parameters that travel by name to code that is not ours.
    fn firmware_params(&self, node: &Node, beside: &[&str]) -> Params {
        let params = self.free_params(node);
        for (name, _) in &params {
            if beside.contains(&name.text.as_str()) && name.text != "timeout" {
                self.refuse(name.at, format!("`{name}` goes beside `params`, not under it"));
            } else if !is_wire_name(&name.text) {
                self.refuse(
                    name.at,
                    format!(
                        "firmware cannot be sent a parameter called `{}`; use ASCII with no spaces",
                        name.text.escape_debug()
                    ),
                );
            }
        }
        Params(params.into_iter().map(|(name, quantity)| (name.text, quantity)).collect())
    }

    pub(super) fn timeout(&self, node: &Node, key: &str, default: f64) -> Duration {
        Duration::from_secs_f64(self.field(node, key, Domain::Span).unwrap_or(default).min(1e6))
    }

    /// Words for another program, which a request over the network may not give.
    pub(super) fn arguments<'n>(&self, node: &'n Node, key: &str) -> &'n [Node] {
        let items = node.get(key).map(|given| self.items(given)).unwrap_or_default();
        if items.iter().any(|item| self.confinement(item.at).is_some()) {
            self.refuse(
                items[0].at,
                format!("a request cannot carry `{key}`; save the plan in the project folder and name it by `path`"),
            );
            return &[];
        }
        items
    }

    fn link(&self, node: &Node, type_name: &str) -> Option<Link> {
        let ports = node.get("port").map(|given| self.names(given, "port"));
        let addresses: Vec<Address> = match type_name {
            "process" => vec![self.process(node)?],
            "socket" => {
                let host = node.get("host").map_or(Some("127.0.0.1"), |host| self.text(host, "host"))?;
                let address = |port: &Name| match port.text.parse() {
                    Ok(number) if number > 0 => Some(Address::Socket { host: host.to_owned(), port: number }),
                    _ => self.fail(port.at, format!("`port` must be from 1 to 65535, not `{port}`")),
                };
                ports.unwrap_or_else(|| vec![Name::new("5555", node.at)]).iter().map(address).collect::<Option<_>>()?
            }
            _ => {
                let baud = node.get("baud").map_or(Some(115_200), |given| {
                    let baud = u32::try_from(self.count(given, "baud")?).ok().filter(|&baud| baud > 0);
                    baud.or_else(|| self.fail(given.at, "`baud` must be a rate such as 115200"))
                })?;
                let dtr = node.get("dtr").and_then(|given| self.boolean(given, "dtr")).unwrap_or(true);
                ports
                    .unwrap_or_default()
                    .into_iter()
                    .map(|port| Address::Serial { port: port.text, baud, dtr })
                    .collect()
            }
        };
        if addresses.is_empty() {
            return self
                .fail(node.at, format!("a `{type_name}` device needs a `port`; `xiloop ports` lists the serial ones"));
        }
        Some(Link {
            addresses,
            timeout: self.timeout(node, "timeout", 2.0),
            boot_timeout: self.timeout(node, "boot_timeout", 5.0),
        })
    }

    fn process(&self, node: &Node) -> Option<Address> {
        let given = self.required(node, "command", "a `process` device")?;
        if given.items().is_none_or(<[Node]>::is_empty) {
            return self.fail(given.at, "`command` must be a list, such as [./firmware, --stdio]; no shell is used");
        }
        let argument = |(i, word): (usize, &Node)| {
            let text =
                word.text().map(str::to_owned).or_else(|| self.fail(word.at, "each word of `command` must be text"))?;
            let path = std::path::Path::new(&text);
            // A bare program name is looked up on the search path, as a shell would.
            let local =
                path.is_relative() && (i > 0 || path.components().count() > 1) && self.locate(&text, word.at).is_file();
            if local { self.file(word, "command").map(Argument::File) } else { Some(Argument::Text(text)) }
        };
        let command: Vec<Argument> =
            self.arguments(node, "command").iter().enumerate().map(argument).collect::<Option<_>>()?;
        (!command.is_empty()).then(|| Address::Process { command, folder: self.folder() })
    }

    /// The devices `old`, with `new` in the place of the one that it names, or of the only one.
    pub(super) fn swap(&self, old: &Node, new: &Node) -> Option<Node> {
        let old: Vec<Node> = self.items(old).iter().map(long_form).collect();
        let name = |node: &Node| node.get("name").and_then(Node::text).map(str::to_owned);
        let place = |new: &Node| old.iter().position(|old| name(old) == name(new)).or((old.len() == 1).then_some(0));
        let list = match new.items() {
            Some(list) => {
                let inherit = |new: Node| match old.iter().find(|old| name(old) == name(&new)) {
                    Some(old) => self.inherit(old, &new),
                    None => new,
                };
                list.iter().map(long_form).map(inherit).collect()
            }
            None => {
                let new = long_form(new);
                let Some(place) = place(&new).filter(|_| new.entries().is_some()) else {
                    return self.fail(
                        new.at,
                        "give a device, with the `name` of the one that it replaces if the plan has several",
                    );
                };
                let mut list = old.clone();
                list[place] = self.inherit(&old[place], &new);
                list
            }
        };
        Some(Node { at: new.at, value: Value::List(list.into()) })
    }

    fn inherit(&self, old: &Node, new: &Node) -> Node {
        let (old_type, new_type) = (type_of(old), type_of(if new.get("type").is_some() { new } else { old }));
        let same_type = old_type == new_type;
        let own = TYPES.iter().find(|entry| same_type && entry.0 == old_type).map_or(&[][..], |entry| entry.1);
        let mut merged = new.clone();
        for key in ["type", "name", "params", "reads", "writes", "period"].iter().chain(own) {
            if let (None, Some(value)) = (new.get(key), old.get(key)) {
                merged = merged.with(key, Some(value.clone()));
            }
        }
        if old_type != "pid" || same_type {
            return merged;
        }
        let cannot = |node: &Node, key: &str| {
            let value = node.text().unwrap_or_default();
            self.refuse(
                node.at,
                format!("a `{new_type}` device cannot honour the PID's `{key}: {value}`; remove it from the plan"),
            );
        };
        for (key, default) in [("derivative", "error"), ("anti_windup", "conditional")] {
            if let Some(given) =
                old.get(key).filter(|given| given.text().is_none_or(|text| !text.eq_ignore_ascii_case(default)))
            {
                cannot(given, key);
            }
        }
        if let (None, Some(mut params)) = (new.get("params"), old.get("params").cloned()) {
            for key in ["filter", "integral", "tracking"] {
                if let Some(given) = params.get(key).filter(|given| given.text().and_then(plain) != Some(0.0)) {
                    cannot(given, key);
                }
                params = params.with(key, None);
            }
            merged = merged.with("params", Some(params));
        }
        merged
    }
}

/// Whether a parameter's name fits in a line of the protocol.
pub(super) fn is_wire_name(name: &str) -> bool {
    (1..=64).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_graphic()) && name != "setpoint"
}
