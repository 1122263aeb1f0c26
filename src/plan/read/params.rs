//! Reads parameters, and the values that paths give them.

use std::time::Duration;

use super::{Node, Reader, suggest};
use crate::plan::Domain::{self, Any};
use crate::plan::keys::Key;
use crate::plan::{Model, Name, Number, Params, Quantity, Slot};

/// A longer timeout than this many seconds is no timeout at all.
const LONGEST_TIMEOUT_S: f64 = 1e6;

impl Reader<'_> {
    /// Checks the keys beside `params`, and points out any that belong under it.
    pub fn keys_beside(&self, node: &Node, what: &str, known: &[Key], params: &Params) {
        let mut rest = node.clone();
        for (key, _) in node.entries().unwrap_or_default() {
            if let Some(name) =
                key.text().filter(|name| params.find(name).is_some() && known.iter().all(|key| key.name != *name))
            {
                self.refuse(key.at, format!("`{name}` is a parameter; put it under `params`"));
                rest = rest.with(name, None);
            }
        }
        self.keys(&rest, what, known);
    }

    /// Puts the values under `params` in place of the defaults.
    pub fn declared_params(&self, node: &Node, what: &str, beside: &[Key], mut params: Params) -> Params {
        for (name, value) in node.get("params").map(|given| self.entries(given, "`params`")).unwrap_or_default() {
            match params.find_mut(&name.text) {
                Some(quantity) => self.assign(quantity, value, &name.text),
                None if beside.iter().any(|key| key.name == name.text) => {
                    self.refuse(name.at, format!("`{name}` goes beside `params`, not under it"));
                }
                None => self.refuse(
                    name.at,
                    format!("{what} has no parameter `{name}`; {}", suggest(&name.text, params.names())),
                ),
            }
        }
        params
    }

    /// Parameters whose names the plan chooses.
    pub fn free_params(&self, node: &Node) -> Vec<(Name, Quantity)> {
        let entries = node.get("params").map(|given| self.entries(given, "`params`")).unwrap_or_default();
        let read = |(name, value): (Name, &Node)| {
            let number = self.parameter(value, &name.text, Any);
            (name, Quantity::Number(number))
        };
        entries.into_iter().map(read).collect()
    }

    /// Reads a value of the same shape as the one that it replaces.
    pub fn assign(&self, quantity: &mut Quantity, node: &Node, what: &str) {
        *quantity = match quantity {
            Quantity::Number(old) => Quantity::Number(self.parameter(node, what, old.domain)),
            Quantity::Text(_) => match node.text() {
                Some(text) if !text.contains('\0') => Quantity::Text(text.into()),
                _ => return self.refuse(node.at, format!("`{what}` takes text")),
            },
            Quantity::List(_) => Quantity::List(self.coefficients(node, what)),
            Quantity::Matrix(old) => {
                let mut rows: Vec<Vec<Number>> = match node.items() {
                    Some(rows) if rows.iter().all(|row| row.items().is_some()) => {
                        rows.iter().map(|row| self.parameters(row, what)).collect()
                    }
                    _ => vec![self.parameters(node, what)],
                };
                let size = |rows: &[Vec<Number>]| (rows.len(), rows.first().map_or(0, Vec::len));
                let flat = node.items().is_some_and(|items| items.iter().all(|item| item.items().is_none()));
                if flat && (size(old) == (size(&rows).1, 1) || what == "B") {
                    rows = rows.concat().into_iter().map(|number| vec![number]).collect();
                }
                if size(&rows).1 == 0 || rows.iter().any(|row| row.len() != rows[0].len()) {
                    return self.refuse(
                        node.at,
                        format!("`{what}` must be a list of rows of one length, such as [[0, 1], [-2, -3]]"),
                    );
                }
                if !old.is_empty() && size(old) != size(&rows) {
                    return self.refuse(node.at, format!("`{what}` must stay {} by {}", size(old).0, size(old).1));
                }
                Quantity::Matrix(rows)
            }
        };
    }

    /// A list, a number, or text split at spaces or at commas.
    fn coefficients(&self, node: &Node, what: &str) -> Vec<Number> {
        let numbers = match node.text().map(|text| text.trim().trim_start_matches('[').trim_end_matches(']')) {
            None => self.parameters(node, what),
            Some(text) => {
                let parts: Vec<&str> =
                    if text.contains(',') { text.split(',').collect() } else { text.split_whitespace().collect() };
                if let Some(sign) = parts.iter().find(|part| part.starts_with(['+', '-']) && part.len() == 1) {
                    self.refuse(
                        node.at,
                        format!("`{sign}` stands alone; put coefficients that are expressions in a list"),
                    );
                    return vec![Number::new(1.0, Any)];
                }
                let tight = |part: &&str| part.starts_with(|c: char| c.is_ascii_digit());
                let mixed = parts.iter().any(|part| part.trim().contains(' '))
                    || parts.iter().skip(1).any(tight) && text.contains(", ")
                    || matches!(parts[..], ["0" | "-0", part] if tight(&part));
                if text.contains(',') && mixed {
                    self.refuse(
                        node.at,
                        format!(
                            "`{text}` may hold a decimal comma; write decimals with a point, and part them by spaces"
                        ),
                    );
                    return vec![Number::new(1.0, Any)];
                }
                parts.iter().map(|part| self.parameter(&Node::text_at(part, node.at), what, Any)).collect()
            }
        };
        if numbers.is_empty() {
            self.refuse(node.at, format!("`{what}` needs at least one number"));
        }
        numbers
    }

    /// Gives a path a value, and tells whether the path exists. A value that is `pinned` cannot be swept.
    pub(super) fn set(&self, model: &mut Model, path: &Name, node: &Node, pinned: bool) -> bool {
        let pin = |number: &mut Number| number.pinned = pinned;
        match model.slot(path) {
            None => return false,
            Some(Slot::Number(number)) => {
                *number = Number { pinned, ..self.parameter(node, &path.text, number.domain) }
            }
            Some(Slot::Profile(profile, domain)) => {
                *profile = self.profile(node, &path.text, domain);
                Slot::Profile(profile, domain).number().into_iter().for_each(pin);
            }
            Some(Slot::Quantity(quantity)) => {
                self.assign(quantity, node, &path.text);
                quantity.numbers_mut().into_iter().for_each(pin);
            }
        }
        true
    }

    pub fn timeout(&self, node: &Node, key: &str, default: f64) -> Duration {
        Duration::from_secs_f64(self.field(node, key, Domain::Span).unwrap_or(default).min(LONGEST_TIMEOUT_S))
    }

    /// Words for another program, which a request over the network may not give.
    pub fn arguments<'n>(&self, node: &'n Node, key: &str) -> &'n [Node] {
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
}
