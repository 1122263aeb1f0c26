//! Puts one device in another's place, as `--device` and `matches` do.

use super::{Node, Reader, Value};
use crate::components::{Role, registry};
use crate::plan::keys;

fn type_of(node: &Node) -> String {
    node.get("type").and_then(Node::text).unwrap_or(registry::DEFAULT_DEVICE.name).trim().to_lowercase()
}

impl Reader<'_> {
    /// The devices `old`, with `new` in the place of the one that it names, or of the only one.
    pub(super) fn swap(&self, old: &Node, new: &Node) -> Option<Node> {
        let old: Vec<Node> = self.items(old).iter().map(Node::long_form).collect();
        let name = |node: &Node| node.get("name").and_then(Node::text).map(str::to_owned);
        let place = |new: &Node| old.iter().position(|old| name(old) == name(new)).or((old.len() == 1).then_some(0));
        let list = match new.items() {
            Some(list) => {
                let inherit = |new: Node| match old.iter().find(|old| name(old) == name(&new)) {
                    Some(old) => self.inherit(old, &new),
                    None => new,
                };
                list.iter().map(Node::long_form).map(inherit).collect()
            }
            None => {
                let new = new.long_form();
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

    /// `new`, with the keys of `old` that it does not give and can take.
    fn inherit(&self, old: &Node, new: &Node) -> Node {
        let old_type = registry::named(Role::Device).find(|known| known.name == type_of(old));
        let new_type = type_of(if new.get("type").is_some() { new } else { old });
        let same_type = old_type.filter(|known| known.name == new_type);
        let mut merged = new.clone();
        for key in [&keys::DEVICE_HEAD[..], &keys::DEVICE_PINS, same_type.map_or(&[][..], |known| known.keys)].concat()
        {
            if let (None, Some(value)) = (new.get(key.name), old.get(key.name)) {
                merged = merged.with(key.name, Some(value.clone()));
            }
        }
        match old_type.and_then(|known| known.hand_over).filter(|_| same_type.is_none()) {
            Some(hand_over) => {
                let params = hand_over(self, old, &new_type, new.get("params").is_none());
                merged.with("params", new.get("params").cloned().or(params))
            }
            None => merged,
        }
    }
}
