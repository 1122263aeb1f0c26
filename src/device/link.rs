//! A device at the far end of a link, and the links that a campaign keeps open.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use super::controller::fit_floats;
use super::protocol::{Misbehaviour, Session, quote, read_numbers, write_number};
use super::{Controller, Fault, Observations};
use crate::lock;
use crate::plan::{Address, Link};
use crate::sim::Row;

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

    fn take(&self, address: &Address, link: &Link) -> Result<Session, Fault> {
        if let Some(state) = self.states().get_mut(address) {
            if let Some(why) = &state.dead {
                return Err(Fault::Dead(format!("not run, since {why}")));
            }
            if let Some(session) = state.idle.pop() {
                return Ok(session);
            }
        }
        Session::open(address, link, &self.stop).map_err(|why| {
            self.states().entry(address.clone()).or_default().dead = Some(why.clone());
            Fault::Error(why)
        })
    }
}

pub struct LinkDevice {
    links: Arc<Links>,
    link: Arc<Link>,
    address: Address,
    session: Option<Session>,
    request: String,
    seen: Rc<RefCell<Observations>>,
}

impl LinkDevice {
    pub fn new(links: Arc<Links>, link: Arc<Link>, address: Address, seen: Rc<RefCell<Observations>>) -> Self {
        Self { links, link, address, session: None, request: String::new(), seen }
    }

    /// Writes a request's line.
    fn compose(&mut self, verb: &str, numbers: impl IntoIterator<Item = f64>) {
        self.request.clear();
        self.request.push_str(verb);
        for number in numbers {
            self.request.push(' ');
            write_number(&mut self.request, number);
        }
        self.request.push('\n');
    }

    fn command(&mut self, when: &str) -> Result<(), Fault> {
        let session = self.session.as_mut().expect("a run has begun");
        session.command(&self.request).map_err(|why| self.fail(&why, when))
    }

    /// Drops the session, which can no longer be trusted to be in step.
    fn fail(&mut self, why: &Misbehaviour, when: &str) -> Fault {
        self.session = None;
        let message = format!("{when}, asked `{}`, {} {why}", self.request.trim_end(), self.address);
        let mut states = self.links.states();
        let state = states.entry(self.address.clone()).or_default();
        state.losses =
            if matches!(why, Misbehaviour::Silent(..) | Misbehaviour::Closed(_)) { state.losses + 1 } else { 0 };
        if state.losses >= MOST_LOSSES {
            state.dead = Some(format!("the link failed in {MOST_LOSSES} runs in a row: {message}"));
        }
        Fault::Error(message)
    }
}

impl Controller for LinkDevice {
    fn begin(&mut self, params: &[(&str, f64)]) -> Result<(), Fault> {
        let session = self.links.take(&self.address, &self.link)?;
        self.seen.borrow_mut().identities.insert((self.address.to_string(), session.identity.clone()));
        self.session = Some(session);
        self.compose("R", []);
        self.command("before tick 0")?;
        params.iter().try_for_each(|&(name, value)| {
            self.compose(&format!("P {name}"), [value]);
            self.command("before tick 0")
        })
    }

    fn set_setpoint(&mut self, row: Row, value: f64) -> Result<(), Fault> {
        fit_floats(&[value])?;
        self.compose("S", [value]);
        self.command(&format!("at tick {}", row.k))
    }

    fn tick(&mut self, row: Row, reads: &[f64], writes: &mut [f64], dt: f64) -> Result<(), Fault> {
        fit_floats(reads)?;
        self.compose("T", reads.iter().copied().chain([dt]));
        let (session, start) = (self.session.as_mut().expect("a run has begun"), Instant::now());
        let count = writes.len();
        let wanted = || if count == 1 { "a finite number".into() } else { format!("{count} finite numbers") };
        let answered = session
            .ask(&self.request)
            .and_then(|reply| read_numbers(reply, writes).ok_or_else(|| Misbehaviour::Wrong(quote(reply), wanted())));
        answered.map_err(|why| self.fail(&why, &format!("at tick {}", row.k)))?;
        self.seen.borrow_mut().round_trips.add(start.elapsed());
        Ok(())
    }

    fn end(&mut self) -> Result<(), Fault> {
        self.compose("R", []);
        self.command("after the last tick, to prove that replies were in step")?;
        let mut states = self.links.states();
        let state = states.entry(self.address.clone()).or_default();
        state.losses = 0;
        state.idle.extend(self.session.take());
        Ok(())
    }
}
