//! YAML text to a tree with source positions. Scalars stay text, since only the reader knows what they mean.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_saphyr::Budget;
use serde_saphyr::granit_parser::{Event, Marker, Parser, ScalarStyle};

use crate::plan::keys::Key;
use crate::plan::{Position, plain};

#[derive(Clone, Debug)]
pub struct Node {
    pub at: Position,
    pub value: Value,
}

#[derive(Clone, Debug)]
pub enum Value {
    /// Nothing was written.
    Empty,
    /// `null` or `~`.
    Null,
    Text {
        text: Arc<str>,
        quoted: bool,
    },
    List(Arc<[Node]>),
    Map(Arc<[(Node, Node)]>),
}

impl Node {
    pub fn text_at(text: &str, at: Position) -> Self {
        Self { at, value: Value::Text { text: text.into(), quoted: false } }
    }

    /// A document that was never text, and so has no positions.
    pub fn of(document: &serde_json::Value) -> Self {
        let at = Position::default();
        let value = match document {
            serde_json::Value::Null => Value::Null,
            serde_json::Value::String(text) => Value::Text { text: text.as_str().into(), quoted: true },
            serde_json::Value::Array(items) => Value::List(items.iter().map(Self::of).collect()),
            serde_json::Value::Object(entries) => {
                Value::Map(entries.iter().map(|(key, value)| (Self::text_at(key, at), Self::of(value))).collect())
            }
            plain => return Self::text_at(&plain.to_string(), at),
        };
        Self { at, value }
    }

    pub fn text(&self) -> Option<&str> {
        if let Value::Text { text, .. } = &self.value { Some(text) } else { None }
    }

    pub fn items(&self) -> Option<&[Node]> {
        if let Value::List(items) = &self.value { Some(items) } else { None }
    }

    pub fn entries(&self) -> Option<&[(Node, Node)]> {
        if let Value::Map(entries) = &self.value { Some(entries) } else { None }
    }

    pub fn is_nothing(&self) -> bool {
        matches!(self.value, Value::Empty | Value::Null)
    }

    /// The value of a key. A `null` counts as no key.
    pub fn get(&self, key: &str) -> Option<&Node> {
        let entry = self.entries()?.iter().find(|entry| entry.0.text() == Some(key))?;
        Some(&entry.1).filter(|node| !matches!(node.value, Value::Null))
    }

    /// The value of each key of a table.
    pub fn fields<const N: usize>(&self, keys: &[Key; N]) -> [Option<&Node>; N] {
        keys.map(|key| self.get(key.name))
    }

    /// A plant or a device as a map: `actuator` is short for `{type: actuator}`.
    pub fn long_form(&self) -> Self {
        if self.text().is_some() { self.with("type", Some(self.clone())) } else { self.clone() }
    }

    /// This map with a key set or removed.
    pub fn with(&self, key: &str, value: Option<Node>) -> Self {
        let kept = self.entries().unwrap_or_default().iter().filter(|entry| entry.0.text() != Some(key)).cloned();
        let added = value.map(|value| (Self::text_at(key, value.at), value));
        Self { at: self.at, value: Value::Map(kept.chain(added).collect()) }
    }

    /// The keys and indices that lead to the innermost node at a position, joined by points.
    pub fn path_to(&self, at: Position) -> Option<String> {
        let below = |step: String, node: &Node| {
            node.path_to(at).map(|rest| if rest.is_empty() { step } else { format!("{step}.{rest}") })
        };
        let inner = match &self.value {
            Value::List(items) => items.iter().enumerate().find_map(|(i, item)| below(i.to_string(), item)),
            Value::Map(entries) => entries.iter().find_map(|(key, value)| {
                let step = key.text()?.to_owned();
                // A block map begins where its first key does, and a mistake there is most often the map's.
                if key.at == at && self.at != at { Some(step) } else { below(step, value).filter(|_| self.at != at) }
            }),
            _ => None,
        };
        inner.or_else(|| (self.at == at).then(String::new))
    }
}

/// Nodes and bytes of text, counting each alias as a copy.
#[derive(Clone, Copy, Default)]
struct Size {
    nodes: usize,
    bytes: usize,
}

struct Open {
    at: Position,
    anchor: usize,
    is_map: bool,
    children: Vec<Node>,
    size_before: Size,
}

/// What copying from a page may have left in a line that does not parse, or in the one before it.
fn pasting_slip(text: &str, line: usize) -> &'static str {
    let mut near = text.lines().take(line).skip(line.saturating_sub(2));
    if near.clone().any(|line| line.contains('\u{a0}')) {
        "; this line or the one before has a no-break space, so type its spaces again"
    } else if near.any(|line| line.starts_with("```")) {
        "; remove the ``` lines around the plan"
    } else {
        ""
    }
}

/// Parses one document. Duplicate keys go to `refuse`; any other mistake ends the parse.
pub fn parse(text: &str, source: usize, refuse: &dyn Fn(Position, String)) -> Result<Node, (Position, String)> {
    let position = |marker: &Marker| Position { source, line: marker.line(), column: marker.col() + 1 };
    let budget = Budget::default();
    let (mut open, mut anchors, mut size) =
        (Vec::<Open>::new(), HashMap::<usize, (Node, Size)>::new(), Size::default());
    let mut root = None;
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| {
            let at = position(error.marker());
            (at, format!("not valid YAML: {}{}", error.info(), pasting_slip(text, at.line)))
        })?;
        let (at, before) = (position(&span.start), size);
        let (node, anchor, before) = match event {
            Event::Scalar { value, style, anchor_id, .. } => {
                size = Size { nodes: size.nodes + 1, bytes: size.bytes + value.len() };
                let quoted = !matches!(style, ScalarStyle::Plain { .. });
                let value = match (style, value.as_ref()) {
                    (ScalarStyle::Plain { implicit: true, .. }, _) => Value::Empty,
                    (ScalarStyle::Plain { .. }, "~" | "null" | "Null" | "NULL") => Value::Null,
                    (_, text) => Value::Text { text: text.into(), quoted },
                };
                (Node { at, value }, anchor_id, before)
            }
            Event::Alias { anchor_id, .. } => {
                let (node, copied) =
                    anchors.get(&anchor_id).ok_or((at, "an alias cannot be inside its own anchor".into()))?;
                size = Size { nodes: size.nodes + copied.nodes, bytes: size.bytes + copied.bytes };
                (node.clone(), 0, before)
            }
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                if open.len() == budget.max_depth {
                    return Err((at, format!("the plan is nested deeper than the limit of {}", budget.max_depth)));
                }
                size.nodes += 1;
                let is_map = matches!(event, Event::MappingStart { .. });
                open.push(Open { at, anchor: anchor_id, is_map, children: Vec::new(), size_before: before });
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let done = open.pop().expect("the parser closes only what it opened");
                let value = if done.is_map { map(&done.children, refuse) } else { Value::List(done.children.into()) };
                (Node { at: done.at, value }, done.anchor, done.size_before)
            }
            _ => continue,
        };
        if size.nodes > budget.max_nodes || size.bytes > budget.max_total_scalar_bytes {
            return Err((
                at,
                format!("with its aliases expanded, the plan is past the limit of {} values", budget.max_nodes),
            ));
        }
        if anchor != 0 {
            anchors.insert(
                anchor,
                (node.clone(), Size { nodes: size.nodes - before.nodes, bytes: size.bytes - before.bytes }),
            );
        }
        match open.last_mut() {
            Some(parent) => parent.children.push(node),
            None if node.is_nothing() => {}
            None if root.is_none() => root = Some(node),
            None => return Err((node.at, "a plan is one YAML document; remove the `---` above this line".into())),
        }
    }
    Ok(root.unwrap_or(Node { at: Position { source, line: 1, column: 1 }, value: Value::Empty }))
}

/// Pairs keys with values, and takes in `<<` merges, which give way to the map's own keys.
fn map(children: &[Node], refuse: &dyn Fn(Position, String)) -> Value {
    let pairs = || children.chunks_exact(2).map(|pair| (&pair[0], &pair[1]));
    let written: HashSet<&str> = pairs().filter_map(|pair| pair.0.text()).collect();
    let (mut seen, mut merged_keys, mut own) = (HashSet::new(), HashSet::new(), Vec::new());
    for (key, value) in pairs() {
        match key.text() {
            None => refuse(key.at, "a key must be a name".into()),
            Some(name) if !seen.insert(name) => {
                refuse(key.at, format!("duplicate key `{name}`: it is given twice; keep one"))
            }
            Some("<<") => {
                for merged in value.items().unwrap_or(std::slice::from_ref(value)) {
                    let Some(entries) = merged.entries() else {
                        refuse(key.at, "`<<` merges a map, or a list of maps".into());
                        continue;
                    };
                    own.extend(
                        entries
                            .iter()
                            .filter(|entry| {
                                entry.0.text().is_some_and(|name| !written.contains(name) && merged_keys.insert(name))
                            })
                            .cloned(),
                    );
                }
            }
            // An empty value has no place of its own in the text.
            Some(_) if matches!(value.value, Value::Empty) => {
                own.push((key.clone(), Node { at: key.at, value: Value::Empty }))
            }
            Some(_) => own.push((key.clone(), value.clone())),
        }
    }
    Value::Map(own.into())
}

/// A tree as JSON, with plain scalars as numbers or Booleans where they read as such.
pub fn json_of(node: &Node) -> serde_json::Value {
    match &node.value {
        Value::Empty | Value::Null => serde_json::Value::Null,
        Value::List(items) => items.iter().map(json_of).collect(),
        Value::Map(entries) => {
            let entry = |key: &Node, value: &Node| match (key.text(), value.text()) {
                // A name such as 1.10 is not the number 1.1.
                (Some("name" | "id" | "description"), Some(text)) => text.into(),
                (Some("scenarios"), _)
                    if value.items().is_some_and(|items| items.iter().all(|item| item.text().is_some())) =>
                {
                    value.items().unwrap_or_default().iter().map(Node::text).collect()
                }
                _ => json_of(value),
            };
            entries.iter().map(|(key, value)| (key.text().unwrap_or_default(), entry(key, value))).collect()
        }
        Value::Text { text, quoted } => match (quoted, text.parse::<i64>(), plain(text)) {
            (false, Ok(whole), _) => whole.into(),
            (false, _, Some(number)) if number.is_finite() => number.into(),
            (false, ..) if matches!(&**text, "true" | "false") => (&**text == "true").into(),
            _ => (**text).into(),
        },
    }
}
