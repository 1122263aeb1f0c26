//! A loop's signals, and the one function that finds a signal by its name.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use crate::logs::{Log, fold_name};
use crate::plan::read::{listed, nearest};
use crate::sim::{Param, SignalId};

/// What gives a signal its value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    /// A plant's output, a device or a channel.
    Loop,
    Input,
    Step,
    /// A plant's state that is no output.
    State,
    /// An expression. It may be no number, and its run goes on.
    Derived,
}

#[derive(Clone, Debug, Default)]
pub struct Signals {
    /// Each signal's own name.
    names: Vec<String>,
    origins: Vec<Origin>,
    /// The plan's `params`, whose names no signal may have.
    pub(super) params: Vec<(String, Param)>,
    /// Further names, in the order in which they were given.
    aliases: Vec<(String, SignalId)>,
    ids: HashMap<String, SignalId>,
    /// The log that they come from. Its names are matched whatever their letter case and spaces.
    log: Option<Arc<Log>>,
    /// Those that the standard metrics are of.
    pub setpoint: Option<SignalId>,
    pub measurement: Option<SignalId>,
    pub command: Option<SignalId>,
}

/// A name that no signal has. It is shown with the names that can be used.
pub struct Missing<'a> {
    name: &'a str,
    signals: &'a Signals,
}

impl Signals {
    pub(super) fn of_log(log: Option<Arc<Log>>) -> Self {
        Self { log, ..Self::default() }
    }

    /// Adds a signal, or gives the one that has this name already.
    pub(super) fn add(&mut self, name: &str, origin: Origin) -> Result<SignalId, SignalId> {
        if let Some(&taken) = self.ids.get(name) {
            return Err(taken);
        }
        let id = SignalId(self.names.len());
        self.names.push(name.into());
        self.origins.push(origin);
        self.ids.insert(name.into(), id);
        Ok(id)
    }

    /// Gives a signal a further name, unless that is taken.
    pub(super) fn alias(&mut self, name: &str, id: SignalId) {
        if self.resolve(name).is_err() {
            self.aliases.push((name.into(), id));
            self.ids.insert(name.into(), id);
        }
    }

    /// The name of the signal that records an expression in a requirement's `signal` or `reference`.
    pub fn name_of_expression(text: &str) -> String {
        format!("({text})")
    }

    /// The signal with exactly this name.
    pub(super) fn exactly(&self, name: &str) -> Option<SignalId> {
        self.ids.get(name).copied()
    }

    /// The signal that a requirement's `signal` or `reference` stands for.
    pub fn measured<'a>(&'a self, text: &'a str) -> Result<SignalId, Missing<'a>> {
        self.exactly(&Self::name_of_expression(text)).map_or_else(|| self.resolve(text.trim_matches('`')), Ok)
    }

    pub fn origin(&self, id: SignalId) -> Origin {
        self.origins[id.0]
    }

    /// Those that cannot show a run to have diverged.
    pub fn unwatched(&self) -> Vec<SignalId> {
        (0..self.names.len())
            .map(SignalId)
            .filter(|&id| matches!(self.origin(id), Origin::Step | Origin::Derived))
            .collect()
    }

    pub fn resolve<'a>(&'a self, name: &'a str) -> Result<SignalId, Missing<'a>> {
        let loosely = || {
            let folded = self.log.as_ref().map(|_| fold_name(name))?;
            self.all().find(|(known, _)| fold_name(known) == folded).map(|(_, id)| id)
        };
        self.ids.get(name).copied().or_else(loosely).ok_or(Missing { name, signals: self })
    }

    /// Each signal's own name, in the order of their ids.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn name(&self, id: SignalId) -> &str {
        &self.names[id.0]
    }

    /// Every name, with its signal.
    pub fn all(&self) -> impl Iterator<Item = (&str, SignalId)> {
        let own = self.names.iter().enumerate().map(|(place, name)| (name.as_str(), SignalId(place)));
        own.chain(self.aliases.iter().map(|(name, id)| (name.as_str(), *id)))
    }

    /// The signal behind each column of a table of telemetry, where this loop has it.
    pub fn columns(&self, names: &[String]) -> Vec<Option<SignalId>> {
        names.iter().map(|name| self.ids.get(name).copied()).collect()
    }
}

impl fmt::Display for Missing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { name, signals } = *self;
        if let Some(Err(why)) = signals.log.as_ref().and_then(|log| log.find(name)) {
            return f.write_str(why);
        }
        let names: Vec<&str> = signals.all().map(|(name, _)| name).collect();
        let params = signals.params.iter().map(|(name, _)| name.as_str());
        let hint = match (name, nearest(name, &names.iter().copied().chain(params).collect::<Vec<_>>())) {
            ("elapsed", _) => "only a step of a `sequence` has that. ".into(),
            ("setpoint", _) => "give the scenario a `setpoint`, which has no default. ".into(),
            (_, Some(near)) => format!("did you mean `{near}`? "),
            (_, None) => String::new(),
        };
        write!(f, "there is no signal `{name}`; {hint}The signals are {}", listed(&names))
    }
}
