//! The links that a campaign keeps open between its runs.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard};

use super::{Address, Link, Session};
use crate::components::Fault;
use crate::lock;

/// A link that falls silent or closes in this many runs in a row is given up.
const MOST_LOSSES: u32 = 2;

#[derive(Default)]
struct State {
    idle: Vec<Session>,
    losses: u32,
    /// Why the link was given up.
    dead: Option<String>,
}

/// Sessions between runs. Opening a port may reboot its board, so each is opened once.
pub struct Links {
    states: Mutex<HashMap<Address, State>>,
    stop: Arc<AtomicBool>,
}

impl Links {
    pub fn new(stop: Arc<AtomicBool>) -> Self {
        Self { states: Mutex::default(), stop }
    }

    fn states(&self) -> MutexGuard<'_, HashMap<Address, State>> {
        lock(&self.states)
    }

    pub fn is_dead(&self, address: &Address) -> bool {
        self.states().get(address).is_some_and(|state| state.dead.is_some())
    }

    pub fn close(&self) {
        self.states().clear();
    }

    /// Takes back the session of a run that ended well.
    pub(super) fn keep(&self, address: &Address, session: Option<Session>) {
        let mut states = self.states();
        let state = states.entry(address.clone()).or_default();
        state.losses = 0;
        state.idle.extend(session);
    }

    /// Notes that a run failed, and whether its link `was_lost`.
    pub(super) fn note_failure(&self, address: &Address, was_lost: bool, message: &str) {
        let mut states = self.states();
        let state = states.entry(address.clone()).or_default();
        state.losses = if was_lost { state.losses + 1 } else { 0 };
        if state.losses >= MOST_LOSSES {
            state.dead = Some(format!("the link failed in {MOST_LOSSES} runs in a row: {message}"));
        }
    }

    pub(super) fn give_up(&self, address: &Address, why: &str) {
        self.states().entry(address.clone()).or_default().dead = Some(why.into());
    }

    pub(super) fn take(&self, address: &Address, link: &Link) -> Result<Session, Fault> {
        if let Some(state) = self.states().get_mut(address) {
            if let Some(why) = &state.dead {
                return Err(Fault::Dead(format!("not run, since {why}")));
            }
            if let Some(session) = state.idle.pop() {
                return Ok(session);
            }
        }
        Session::open(address, link, &self.stop).map_err(|why| {
            self.give_up(address, &why);
            Fault::Error(why)
        })
    }
}
