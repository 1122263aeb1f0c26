//! A process, a socket and a serial port as devices.

use std::any::Any;
use std::sync::Arc;

use serde_json::{Value, json};

use super::{Address, Link, LinkDevice};
use crate::components::argument::{self, Argument};
use crate::components::controller;
use crate::components::firmware::{self, TIMEOUT_S};
use crate::components::{Component, Declaration, Kind, Limit, Pace, Pins, Rung, Site, Traits, Type, Unlisted, pid};
use crate::plan::keys::{self, Key, Place, Shape, key};
use crate::plan::read::{Node, Reader};
use crate::plan::{Carrier, Name, Params, Rule};
use crate::sim::Tick;

const DEFAULT_HOST: &str = "127.0.0.1";
const DEFAULT_PORT: u16 = 5555;
const DEFAULT_BAUD: u32 = 115_200;
const BOOT_TIMEOUT_S: f64 = 5.0;

const TIMEOUT: Key = key("timeout", Shape::Time);
const BOOT_TIMEOUT: Key = key("boot_timeout", Shape::Time);
const REPEATS: Key =
    key("repeats", Shape::Flag).meaning("False for firmware that dithers, and so answers differently after each reset");
const PORT: Key = key("port", Shape::Names);

const PROCESS_KEYS: [Key; 4] = [key("command", Shape::ListOf(&Shape::Text)).required(), TIMEOUT, BOOT_TIMEOUT, REPEATS];
const SOCKET_KEYS: [Key; 5] = [key("host", Shape::Text), PORT, TIMEOUT, BOOT_TIMEOUT, REPEATS];
const SERIAL_KEYS: [Key; 6] =
    [PORT, key("baud", Shape::Number), key("dtr", Shape::Flag), TIMEOUT, BOOT_TIMEOUT, REPEATS];

const BOARD: Traits = Traits {
    rung: Rung::PiL,
    runs_code: false,
    isolated: false,
    hosted: false,
    repeatable: false,
    exclusive: true,
    pace: Pace::Linked,
};

pub static PROCESS: Type = Type {
    name: "process",
    doc: "A program that speaks the line protocol on its standard input and output.",
    // Each job starts a process of its own.
    traits: Traits { rung: Rung::SiL, runs_code: true, exclusive: false, ..BOARD },
    keys: &PROCESS_KEYS,
    defaults: Params::default,
    offer: Some(|| json!({})),
    read: |reader, declaration| read(reader, declaration, process),
    hand_over: None,
};

pub static SOCKET: Type = Type {
    name: "socket",
    doc: "Firmware or an emulator that speaks the line protocol over TCP.",
    traits: BOARD,
    keys: &SOCKET_KEYS,
    defaults: Params::default,
    offer: Some(|| json!({"host": DEFAULT_HOST, "port": DEFAULT_PORT})),
    read: |reader, declaration| read(reader, declaration, sockets),
    hand_over: None,
};

pub static SERIAL: Type = Type {
    name: "serial",
    doc: "A board that speaks the line protocol over a serial port.",
    traits: Traits { rung: Rung::HiL, ..BOARD },
    keys: &SERIAL_KEYS,
    defaults: Params::default,
    offer: Some(|| json!({"port": "", "baud": DEFAULT_BAUD})),
    read: |reader, declaration| read(reader, declaration, serial_ports),
    hand_over: None,
};

/// A device's link, if it is on one.
pub fn link_of(device: &Component) -> Option<&Link> {
    (&*device.kind as &dyn Any).downcast_ref()
}

fn read(
    reader: &Reader,
    declaration: &mut Declaration,
    addresses: fn(&Reader, &Node) -> Option<Vec<Address>>,
) -> Option<Arc<dyn Kind>> {
    firmware::read_params(reader, declaration);
    let node = declaration.node;
    let addresses = addresses(reader, node)?;
    if addresses.is_empty() {
        let name = declaration.of_type.name;
        return reader.fail(node.at, format!("a `{name}` device needs a `port`; `xiloop ports` lists the serial ones"));
    }
    Some(Arc::new(Link {
        addresses,
        timeout: reader.timeout(node, TIMEOUT.name, TIMEOUT_S),
        boot_timeout: reader.timeout(node, BOOT_TIMEOUT.name, BOOT_TIMEOUT_S),
        repeats: node.get(REPEATS.name).and_then(|given| reader.boolean(given, REPEATS.name)).unwrap_or(true),
    }))
}

fn sockets(reader: &Reader, node: &Node) -> Option<Vec<Address>> {
    let [host, ports, ..] = node.fields(&SOCKET_KEYS);
    let ports =
        ports.map_or_else(|| vec![Name::new(&DEFAULT_PORT.to_string(), node.at)], |given| reader.names(given, "port"));
    let host = host.map_or(Some(DEFAULT_HOST), |host| reader.text(host, "host"))?;
    let address = |port: &Name| match port.text.parse() {
        Ok(number) if number > 0 => Some(Address::Socket { host: host.to_owned(), port: number }),
        _ => reader.fail(port.at, format!("`port` must be from 1 to 65535, not `{port}`")),
    };
    ports.iter().map(address).collect()
}

fn serial_ports(reader: &Reader, node: &Node) -> Option<Vec<Address>> {
    let [ports, baud, dtr, ..] = node.fields(&SERIAL_KEYS);
    let ports = ports.map(|given| reader.names(given, "port")).unwrap_or_default();
    let baud = baud.map_or(Some(DEFAULT_BAUD), |given| {
        let baud = u32::try_from(reader.count(given, "baud")?).ok().filter(|&baud| baud > 0);
        baud.or_else(|| reader.fail(given.at, "`baud` must be a rate such as 115200"))
    })?;
    let dtr = dtr.and_then(|given| reader.boolean(given, "dtr")).unwrap_or(true);
    Some(ports.into_iter().map(|port| Address::Serial { port: port.text, baud, dtr }).collect())
}

fn process(reader: &Reader, node: &Node) -> Option<Vec<Address>> {
    let given = reader.required(node, "command", "a `process` device")?;
    if given.items().is_none_or(<[Node]>::is_empty) {
        return reader.fail(given.at, "`command` must be a list, such as [./firmware, --stdio]; no shell is used");
    }
    let argument = |(i, word): (usize, &Node)| {
        let text =
            word.text().map(str::to_owned).or_else(|| reader.fail(word.at, "each word of `command` must be text"))?;
        let path = std::path::Path::new(&text);
        // A bare program name is looked up on the search path, as a shell would.
        let local =
            path.is_relative() && (i > 0 || path.components().count() > 1) && reader.locate(&text, word.at).is_file();
        if local { reader.file(word, "command").map(Argument::File) } else { Some(Argument::Text(text)) }
    };
    let command: Vec<Argument> =
        reader.arguments(node, "command").iter().enumerate().map(argument).collect::<Option<_>>()?;
    (!command.is_empty()).then(|| vec![Address::Process { command, folder: reader.folder() }])
}

fn type_of(link: &Link) -> &'static Type {
    match link.addresses[0] {
        Address::Process { .. } => &PROCESS,
        Address::Socket { .. } => &SOCKET,
        Address::Serial { .. } => &SERIAL,
    }
}

impl Kind for Link {
    fn type_name(&self) -> &str {
        type_of(self).name
    }

    fn traits(&self) -> Traits {
        type_of(self).traits
    }

    fn build(&self, pins: &Pins, tick: &mut Tick, site: &Site) {
        let address = self.addresses.iter().find(|address| site.boards.contains(address)).unwrap_or(&self.addresses[0]);
        let device = LinkDevice::new(site.links.clone(), self.clone(), address.clone(), site.seen.clone());
        let device = device.with_reset_check(pins, pins.dt(tick.timeline));
        controller::call(device, pins, tick);
    }

    fn document(&self, _: &Component, place: Place) -> Value {
        let port = |address: &Address| match address {
            Address::Socket { port, .. } => json!(port),
            other => json!(other.to_string()),
        };
        let ports =
            if let [only] = &self.addresses[..] { port(only) } else { self.addresses.iter().map(port).collect() };
        let [timeout, boot_timeout] = [self.timeout, self.boot_timeout].map(|time| json!(time.as_secs_f64()));
        let repeats = json!((!self.repeats).then_some(false));
        match &self.addresses[0] {
            Address::Process { command, .. } => {
                keys::object(&PROCESS_KEYS, [argument::document(command, place), timeout, boot_timeout, repeats])
            }
            Address::Socket { host, .. } => {
                keys::object(&SOCKET_KEYS, [json!(host), ports, timeout, boot_timeout, repeats])
            }
            Address::Serial { baud, dtr, .. } => {
                keys::object(&SERIAL_KEYS, [ports, json!(baud), json!(dtr), timeout, boot_timeout, repeats])
            }
        }
    }

    fn boards(&self) -> &[Address] {
        if self.traits().exclusive { &self.addresses } else { &[] }
    }

    fn unlisted(&self, name: &str) -> Unlisted {
        firmware::unlisted(name)
    }

    fn rules(&self, params: &Params, _: f64) -> Vec<Rule> {
        firmware::rules(params, Carrier::Line)
    }

    fn limits(&self, pins: &Pins) -> Vec<Limit> {
        pid::output_limits(pins)
    }
}
