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

    /// The plants or the devices under a key: none, one, or a list in which each has a name.
    fn components(
        &self,
        node: &Node,
        role: &str,
        read: fn(&Self, &Node) -> Option<Component>,
    ) -> Option<Vec<Component>> {
        let nodes = self.items(node);
        let is_none = |node: &Node| {
            node.long_form()
                .get("type")
                .and_then(Node::text)
                .is_some_and(|name| name.trim().eq_ignore_ascii_case(keys::NONE))
        };
        match nodes {
            [] => return self.fail(node.at, format!("`{role}` has no value; name one, or say `none`")),
            [only] if is_none(only) => return Some(Vec::new()),
            _ => {}
        }
        // Each is read before any is given up on, so that all their mistakes are reported.
        let components: Vec<Option<Component>> = nodes.iter().map(|node| read(self, &node.long_form())).collect();
        let components: Vec<Component> = components.into_iter().collect::<Option<_>>()?;
        let mut names = HashSet::new();
        for component in &components {
            match &component.name {
                None if components.len() > 1 => {
                    self.refuse(component.at, format!("each {role} in a list needs a `name`"))
                }
                Some(name) if !names.insert(&name.text) => {
                    self.refuse(name.at, format!("there is already a {role} called `{name}`"));
                }
                _ => {}
            }
        }
        Some(components)
    }

    pub(super) fn plants(&self, node: &Node) -> Option<Vec<Component>> {
        let plants = self.components(node, "plant", Self::plant)?;
        match plants.iter().find(|plant| plant.kind.recording().is_some()).filter(|_| plants.len() > 1) {
            Some(log) => self.fail(log.at, "a log stands for the whole loop, so it cannot be one of several plants"),
            None => Some(plants),
        }
    }

    fn plant(&self, node: &Node) -> Option<Component> {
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
        let name = node.get("name").and_then(|name| self.name(name, "name"));
        Some(Component { name, kind, params, reads, writes, period: None, at })
    }

    pub(super) fn devices(&self, node: &Node) -> Option<Vec<Component>> {
        let devices = self.components(node, "device", Self::device)?;
        let mut boards = HashSet::new();
        for device in &devices {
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
