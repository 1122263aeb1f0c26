//! What a node may need from the job that it runs in.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::Observations;
use super::link::{Address, Links};
use crate::isolate::Pulse;
use crate::margins::Linearisation;

pub struct Site<'a> {
    /// What was prepared for each origin.
    pub prepared: &'a HashMap<String, PathBuf>,
    /// Present in a child process, the only place where native code is called.
    pub pulse: Option<Pulse>,
    pub links: &'a Arc<Links>,
    /// The boards that the job holds.
    pub boards: &'a [Address],
    pub seen: &'a Rc<RefCell<Observations>>,
    /// Whether runs wait for a link or for the clock.
    pub waits: bool,
    /// Present if a requirement asks for the margins of this loop.
    pub linear: Option<&'a Rc<Linearisation>>,
}

impl Site<'_> {
    /// What was prepared for an isolated kind, and the pulse to call it under.
    pub fn native(&self, origin: Option<String>) -> (&Path, Pulse) {
        let path = origin.and_then(|origin| self.prepared.get(&origin));
        (path.expect("nothing runs unless it was prepared"), self.pulse.expect("native code runs in a child process"))
    }
}
