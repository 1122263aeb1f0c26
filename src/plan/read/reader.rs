//! Nodes to checked values. A mistake is noted and reading goes on, so that all are reported at once.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use super::diagnostic::excerpt;
use super::{Diagnostic, Node, Options, Refusal, Source, Value, suggest, tree};
use crate::expr::{Expr, FUNCTIONS};
use crate::logs::Log;
use crate::plan::keys::Key;
use crate::plan::{Domain, Formula, Name, Number, Params, Position, plain};

/// Mistakes past this many are not reported.
const MOST_MISTAKES: usize = 100;

pub struct Reader<'a> {
    pub options: &'a Options,
    sources: RefCell<Vec<Source>>,
    mistakes: RefCell<BTreeSet<(Position, Option<usize>, String)>>,
    /// The plan's own `params`, as far as they have been read.
    pub(super) params: RefCell<Params>,
    pub(super) is_sanitize_taken: Cell<bool>,
    /// The names of its steps and of its `signals`, each with an expression of what it reads.
    pub(super) definitions: RefCell<Vec<(String, String)>>,
    /// Each file is read once, however many scenarios name it.
    pub logs: RefCell<HashMap<PathBuf, Result<Arc<Log>, String>>>,
}

impl<'a> Reader<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self {
            options,
            sources: RefCell::default(),
            mistakes: RefCell::default(),
            params: RefCell::default(),
            definitions: RefCell::default(),
            is_sanitize_taken: Cell::default(),
            logs: RefCell::default(),
        }
    }

    pub fn parse(&self, source: Source) -> Option<Node> {
        let index = self.sources.borrow().len();
        let parsed = tree::parse(&source.text, index, &|at, message| self.refuse(at, message));
        self.add(source);
        parsed.map_err(|(at, message)| self.refuse(at, message)).ok()
    }

    pub fn add(&self, source: Source) {
        self.sources.borrow_mut().push(source);
    }

    /// The plan's folder.
    pub fn folder(&self) -> PathBuf {
        self.sources.borrow()[0].folder.clone()
    }

    pub fn refuse(&self, at: Position, message: impl Into<String>) {
        self.note(at, None, message.into());
    }

    /// Refuses, for a function that then has nothing to return.
    pub fn fail<T>(&self, at: Position, message: impl Into<String>) -> Option<T> {
        self.refuse(at, message);
        None
    }

    /// Refuses a place within an expression.
    pub fn refuse_in(&self, at: Position, offset: usize, message: String) {
        self.note(at, Some(offset), message);
    }

    pub(super) fn note(&self, at: Position, offset: Option<usize>, message: String) {
        if !self.is_full() {
            self.mistakes.borrow_mut().insert((at, offset, message));
        }
    }

    pub fn mistakes(&self) -> usize {
        self.mistakes.borrow().len()
    }

    pub fn is_full(&self) -> bool {
        self.mistakes() >= MOST_MISTAKES
    }

    pub fn refusal(&self, root: Option<&Node>) -> Refusal {
        let sources = self.sources.borrow();
        let describe = |(at, offset, message): &(Position, Option<usize>, String)| {
            let source = &sources[at.source];
            let line = source.text.lines().nth(at.line.saturating_sub(1)).unwrap_or_default();
            let quote = line.chars().nth(at.column.saturating_sub(1)).is_some_and(|c| c == '"' || c == '\'');
            let column = at.column + offset.map_or(0, |offset| offset + usize::from(quote));
            Diagnostic {
                file: source.name.clone(),
                line: at.line,
                column,
                message: message.clone(),
                path: root.and_then(|root| root.path_to(*at)).unwrap_or_default(),
                offset: *offset,
                excerpt: excerpt(line, column),
            }
        };
        Refusal(self.mistakes.borrow().iter().map(describe).collect())
    }

    /// The entries of a map. Nothing at all is an empty map.
    pub fn entries<'n>(&self, node: &'n Node, what: &str) -> Vec<(Name, &'n Node)> {
        let Some(entries) = node.entries() else {
            if !node.is_nothing() {
                self.refuse(node.at, format!("{what} must be a map of names to values, such as {{name: value}}"));
            }
            return Vec::new();
        };
        let mut read = Vec::new();
        for (i, (key, value)) in entries.iter().enumerate() {
            let name = Name { text: key.text().unwrap_or_default().to_owned(), at: key.at };
            let before = i.checked_sub(1).map(|i| &entries[i].1).filter(|before| before.at.line == key.at.line);
            match (before.and_then(Node::text), &value.value) {
                (Some(whole), Value::Empty) if plain(whole).is_some() && name.text.starts_with(|c: char| c.is_ascii_digit()) => {
                    self.refuse(key.at, format!("`{whole},{name}` has a decimal comma; write `{whole}.{name}`"));
                }
                (Some(_), Value::Empty) => self.refuse(
                    key.at,
                    format!("`{name}` is a key with no value; inside {{ }}, put text that has a comma in quotes, and a space after each `:`"),
                ),
                _ => read.push((name, value)),
            }
        }
        read
    }

    /// Checks that a node is a map with none but these keys.
    pub fn keys(&self, node: &Node, what: &str, known: &[Key]) {
        for (key, _) in self.entries(node, what) {
            if known.iter().all(|known| known.name != key.text) && !self.is_full() {
                self.refuse(
                    key.at,
                    format!("{what} has no key `{key}`; {}", suggest(&key.text, known.iter().map(|known| known.name))),
                );
            }
        }
    }

    pub fn required<'n>(&self, node: &'n Node, key: &str, what: &str) -> Option<&'n Node> {
        node.get(key).or_else(|| self.fail(node.at, format!("{what} needs `{key}`")))
    }

    pub fn text<'n>(&self, node: &'n Node, what: &str) -> Option<&'n str> {
        match &node.value {
            Value::Text { text, .. } if !text.trim().is_empty() => Some(text),
            Value::List(_) | Value::Map(_) => self.fail(node.at, format!("`{what}` must be a single value")),
            _ => self.fail(node.at, format!("`{what}` has no value")),
        }
    }

    pub fn name(&self, node: &Node, what: &str) -> Option<Name> {
        self.text(node, what).map(|text| Name { text: text.trim().to_owned(), at: node.at })
    }

    /// Free text, which may be left empty.
    pub fn prose(&self, node: &Node, key: &str) -> String {
        let given =
            node.get(key).filter(|node| !node.is_nothing() && node.text().is_none_or(|text| !text.trim().is_empty()));
        given.and_then(|node| self.text(node, key)).unwrap_or_default().trim().to_owned()
    }

    /// The items of a list. A single value is a list of one.
    pub fn items<'n>(&self, node: &'n Node) -> &'n [Node] {
        node.items().unwrap_or(if node.is_nothing() { &[] } else { std::slice::from_ref(node) })
    }

    /// A list of different names.
    pub fn names(&self, node: &Node, what: &str) -> Vec<Name> {
        let mut seen = BTreeSet::new();
        let names = self.items(node).iter().filter_map(|item| self.name(item, what));
        let unique = |name: Name| match seen.insert(name.text.clone()) {
            true => Some(name),
            false => self.fail(name.at, format!("`{name}` is in `{what}` twice")),
        };
        names.filter_map(unique).collect()
    }

    /// Checks a name that expressions will use.
    pub fn identifier(&self, name: &Name) {
        if !Expr::is_name(&name.text) || name.text == "run" {
            let rule =
                "use letters, digits and `_`, begin with a letter, and avoid `t`, `dt`, `pi`, `run` and the operators";
            self.refuse(name.at, format!("`{name}` cannot be a name here; {rule}"));
        }
    }

    pub fn value(&self, node: &Node, what: &str, domain: Domain) -> Option<f64> {
        domain.parse(self.text(node, what)?).map_err(|why| self.refuse(node.at, format!("`{what}` {why}"))).ok()
    }

    /// The number under a key, if that is there and right.
    pub fn field(&self, node: &Node, key: &str, domain: Domain) -> Option<f64> {
        self.value(node.get(key)?, key, domain)
    }

    /// A number; a harmless one after a mistake.
    pub fn number(&self, node: &Node, what: &str, domain: Domain) -> Number {
        Number::new(self.value(node, what, domain).unwrap_or(1.0), domain)
    }

    /// A list of numbers, in which a comma between digits cannot be taken for a decimal comma.
    pub fn numbers(&self, node: &Node, what: &str, domain: Domain) -> Vec<Number> {
        self.numeric_items(node, domain).iter().map(|item| self.number(item, what, domain)).collect()
    }

    pub(super) fn numeric_items<'n>(&self, node: &'n Node, domain: Domain) -> &'n [Node] {
        let items = self.items(node);
        let digits = |node: &Node| {
            node.text().is_some_and(|text| text.trim_start_matches('-').bytes().all(|b| b.is_ascii_digit()))
        };
        let touch = |pair: &[Node]| {
            let length = pair[0].text().map_or(0, |text| text.chars().count());
            pair[0].at.line == pair[1].at.line && pair[0].at.column + length + 1 == pair[1].at.column
        };
        let spaced = |item: &Node| {
            item.text()
                .is_some_and(|text| text.contains(' ') && domain.parse(text).is_err() && Expr::parse(text).is_err())
        };
        let mixed = items.windows(2).any(|pair| !touch(pair)) || items.iter().any(spaced);
        let splits = |pair: &&[Node]| {
            touch(pair)
                && digits(&pair[0])
                && pair[1].text().is_some_and(|text| text.starts_with(|c: char| c.is_ascii_digit()))
        };
        if let Some(pair) = items.windows(2).find(splits).filter(|_| mixed) {
            let [whole, part] = [0, 1].map(|i| pair[i].text().unwrap_or_default());
            self.refuse(
                pair[0].at,
                format!("`{whole},{part}` may be a decimal comma; write `{whole}.{part}` or `{whole}, {part}`"),
            );
        }
        items
    }

    pub fn count(&self, node: &Node, what: &str) -> Option<u64> {
        let text = self.text(node, what)?;
        let rounded = || plain(text).filter(|n| n.fract() == 0.0 && (0.0..1e18).contains(n)).map(|n| n as u64);
        let count = text.parse().ok().or_else(rounded);
        count.or_else(|| self.fail(node.at, format!("`{what}` must be a whole number from 0 up, not `{text}`")))
    }

    pub fn boolean(&self, node: &Node, what: &str) -> Option<bool> {
        self.choice(node, what, &[("true", true), ("false", false)])
    }

    /// Whether `--sanitize` was given. It is refused unless some device asks.
    pub fn take_sanitize_option(&self) -> bool {
        self.is_sanitize_taken.set(true);
        self.options.sanitize
    }

    /// One of a few words, in any letter case.
    pub fn choice<T: Copy>(&self, node: &Node, what: &str, choices: &[(&str, T)]) -> Option<T> {
        let text = self.text(node, what)?.trim();
        let found = choices.iter().find(|choice| choice.0.eq_ignore_ascii_case(text)).map(|choice| choice.1);
        let hint = || suggest(text, choices.iter().map(|choice| choice.0));
        found.or_else(|| self.fail(node.at, format!("`{what}` cannot be `{text}`; {}", hint())))
    }

    pub fn formula(&self, node: &Node, what: &str) -> Option<Formula> {
        let parsed = Expr::parse(self.text(node, what)?).map_err(|error| {
            let hint = error.function.map(|name| format!("; {}", suggest(&name, FUNCTIONS.map(|function| function.0))));
            self.refuse_in(node.at, error.offset, error.message + &hint.unwrap_or_default());
        });
        parsed.ok().map(|expr| Formula { expr: expr.into(), at: node.at })
    }

    /// Checks that an expression reads only `dt`, the plan's `params` and these names, as they are now. `unknown` begins
    /// the message about any other.
    pub fn scope(&self, formula: &Formula, known: &[&str], unknown: &str) {
        let params = self.params.borrow();
        let known: Vec<&str> = known.iter().copied().chain(params.names()).collect();
        for ((name, offset), &lag) in formula.expr.names.iter().zip(&formula.expr.lags) {
            if lag > 0 {
                self.refuse_in(formula.at, *offset, "equations have no `prev`; keep the value in a state".into());
            } else if name != "dt" && !known.contains(&name.as_str()) && !self.is_full() {
                let hint = suggest(name, known.iter().copied());
                self.refuse_in(formula.at, *offset, format!("{unknown} `{name}`; {hint}"));
            }
        }
    }

    /// Where a path leads: from the plan's folder, or for an option, from the working folder if not from there.
    pub fn locate(&self, text: &str, at: Position) -> PathBuf {
        let sources = self.sources.borrow();
        let beside_plan = sources[0].folder.join(text);
        if beside_plan.exists() { beside_plan } else { sources[at.source].folder.join(text) }
    }

    /// The folder that the text at a position is confined to, if it is not trusted.
    pub fn confinement(&self, at: Position) -> Option<&PathBuf> {
        self.options.confined.as_ref().filter(|_| !(self.options.trusted && at.source == 0))
    }

    /// A file or folder that exists, and that this plan may name.
    pub fn path(&self, node: &Node, what: &str) -> Option<PathBuf> {
        let text = self.text(node, what)?;
        let found = dunce::canonicalize(self.locate(text, node.at));
        match (found, self.confinement(node.at)) {
            (Ok(path), None) => Some(path),
            (Ok(path), Some(project)) if path.starts_with(project) => Some(path),
            (_, Some(_)) => self.fail(node.at, format!("`{text}` is not a file inside the project folder")),
            (Err(error), None) => {
                self.fail(node.at, format!("cannot open `{text}`: {error}; paths are relative to the plan's folder"))
            }
        }
    }

    pub fn file(&self, node: &Node, what: &str) -> Option<PathBuf> {
        let path = self.path(node, what)?;
        if path.is_file() { Some(path) } else { self.fail(node.at, format!("`{what}` must name a file")) }
    }
}
