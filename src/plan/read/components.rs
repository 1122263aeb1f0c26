//! Reads what all plants and devices have, and leaves the rest to their kinds.

use std::collections::HashSet;

use super::{Node, Reader};
use crate::components::{Component, Declaration, Role, Type, registry};
use crate::plan::{Domain, Name, keys};

impl Reader<'_> {
    /// The type that `type` names.
    fn type_named(&self, given: &Node, role: Role) -> Option<&'static Type> {
        given.text().and_then(|name| registry::find(role, name)).or_else(|| {
            let named: Vec<_> = registry::named(role).map(|each| (each.name, each)).collect();
            self.choice(given, "type", &named)
        })
    }

    pub(super) fn plant(&self, node: &Node) -> Option<Component> {
        let node = &node.long_form();
        let of_type = self.type_named(self.required(node, "type", "the plant")?, Role::Plant)?;
        let mut declaration = Declaration {
            node,
            of_type,
            what: format!("this `{}` plant", of_type.name),
            params: (of_type.defaults)(),
            reads: vec![Name::new("command", node.at)],
            writes: vec![Name::new("measurement", node.at)],
            at: node.at,
        };
        self.keys_beside(node, &declaration.what, &[&keys::PLANT, of_type.keys].concat(), &declaration.params);
        let kind = (of_type.read)(self, &mut declaration)?;
        let Declaration { params, reads, writes, at, .. } = declaration;
        Some(Component { name: None, kind, params, reads, writes, period: None, at })
    }

    pub(super) fn devices(&self, node: &Node) -> Option<Vec<Component>> {
        let nodes = self.items(node);
        if nodes.is_empty() {
            return self.fail(node.at, "`device` has no value; name one, such as `pid`, or remove the key");
        }
        // Every device is read before any is given up on, so that all their mistakes are reported.
        let devices: Vec<Option<Component>> = nodes.iter().map(|node| self.device(&node.long_form())).collect();
        let devices: Vec<Component> = devices.into_iter().collect::<Option<_>>()?;
        let mut names = HashSet::new();
        let mut boards = HashSet::new();
        for device in &devices {
            match &device.name {
                None if devices.len() > 1 => self.refuse(device.at, "each device in a list needs a `name`"),
                Some(name) if !names.insert(&name.text) => {
                    self.refuse(name.at, format!("there is already a device called `{name}`"))
                }
                _ => {}
            }
            let own: Vec<String> = device.kind.boards().iter().map(ToString::to_string).collect();
            if let Some(board) = own.iter().find(|board| boards.contains(*board)) {
                self.refuse(device.at, format!("two devices cannot share {board}"));
            }
            boards.extend(own);
        }
        Some(devices)
    }

    fn device(&self, node: &Node) -> Option<Component> {
        let [name, given_type, _] = node.fields(&keys::DEVICE_HEAD);
        let of_type =
            given_type.map_or(Some(registry::DEFAULT_DEVICE), |given| self.type_named(given, Role::Device))?;
        let what = format!("this `{}` device", of_type.name);
        let known = [&keys::DEVICE_HEAD, &keys::DEVICE_PINS, of_type.keys].concat();
        // Firmware most often has the default device's parameters too.
        self.keys_beside(node, &what, &known, &(registry::DEFAULT_DEVICE.defaults)());
        let signals = |key, default: &[&str]| match node.get(key) {
            Some(given) => self.names(given, key),
            None => default.iter().map(|name| Name::new(name, node.at)).collect(),
        };
        let mut declaration = Declaration {
            node,
            of_type,
            what,
            params: (of_type.defaults)(),
            reads: signals("reads", &["setpoint", "measurement"]),
            writes: signals("writes", &["command"]),
            at: node.at,
        };
        if declaration.writes.is_empty() {
            return self.fail(node.at, "a device must write at least one signal");
        }
        let kind = (of_type.read)(self, &mut declaration)?;
        let Declaration { params, reads, writes, at, .. } = declaration;
        for write in writes.iter().filter(|_| !kind.names_its_signals()) {
            self.identifier(write);
        }
        let name = name.and_then(|name| self.name(name, "name"));
        Some(Component { name, kind, params, reads, writes, period: self.field(node, "period", Domain::Span), at })
    }
}
