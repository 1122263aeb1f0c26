//! A device at the far end of a link.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use super::protocol::{Misbehaviour, Session, has_two_decimals, quote, read_numbers, write_number};
use super::{Address, Link, Links};
use crate::components::controller::fit_floats;
use crate::components::{Controller, Fault, Observations, Pins};
use crate::sim::Row;

/// A reset is tried with these, under a setpoint of 1. Small errors show a state that a limit would hide.
const TRIED_READS: [f64; 4] = [0.0, 0.99, 0.99, 1.0];
/// So many of each run's first ticks are repeated after it.
const REPEATED_TICKS: usize = 3;

/// A request, with its line's ending, and what it was answered.
#[derive(Clone)]
struct Exchange {
    request: String,
    reply: Vec<u8>,
}

pub struct LinkDevice {
    links: Arc<Links>,
    link: Link,
    address: Address,
    session: Option<Session>,
    request: String,
    seen: Rc<RefCell<Observations>>,
    /// The requests that try a new session's reset, after the parameters. None if its answers need not repeat.
    trial: Option<Vec<String>>,
    /// The present run from its reset on, and the ticks that are still to be added.
    opening: Vec<Exchange>,
    ticks_to_keep: usize,
    /// The trial from the parameters to a reset, to be repeated once more after the session's first run.
    tried: Vec<Exchange>,
}

impl LinkDevice {
    pub fn new(links: Arc<Links>, link: Link, address: Address, seen: Rc<RefCell<Observations>>) -> Self {
        Self {
            links,
            link,
            address,
            session: None,
            request: String::new(),
            seen,
            trial: None,
            opening: Vec::new(),
            ticks_to_keep: 0,
            tried: Vec::new(),
        }
    }

    /// Has it check, before its first run and after each, that a reset leaves nothing behind.
    pub fn with_reset_check(mut self, pins: &Pins, dt: f64) -> Self {
        let mut trial = Vec::new();
        if pins.setpoint.is_some() {
            self.compose("S", [1.0]);
            trial.push(self.request.clone());
        }
        let reads = pins.reads.len() - trial.len();
        for value in TRIED_READS {
            self.compose("T", std::iter::repeat_n(value, reads).chain([dt]));
            trial.push(self.request.clone());
        }
        Self { trial: self.link.repeats.then_some(trial), ..self }
    }

    /// Sends a request for the check of the reset. Any one line will do as its answer.
    fn exchange(&mut self, request: String) -> Result<Exchange, Fault> {
        self.request = request;
        let reply = self.session.as_mut().expect("a run has begun").ask(&self.request).map(<[u8]>::to_vec);
        let reply = reply.map_err(|why| self.fail(&why, "in the check of its reset"))?;
        Ok(Exchange { request: self.request.clone(), reply })
    }

    /// Sends some requests again, and gives the link up unless their answers are the same.
    fn repeat(&mut self, exchanges: Vec<Exchange>) -> Result<(), Fault> {
        for Exchange { request, reply: before } in exchanges {
            let Exchange { request, reply } = self.exchange(request)?;
            if reply != before {
                let (address, request, before, reply) =
                    (&self.address, request.trim_end(), quote(&before), quote(&reply));
                let why = format!(
                    "{address} answered `{request}` with {before} after one reset and with {reply} after another, so a run would depend on the one before; make `R` clear every state, or if it dithers on purpose, set `repeats: false`"
                );
                self.session = None;
                self.links.give_up(&self.address, &why);
                return Err(Fault::Error(why));
            }
        }
        Ok(())
    }

    fn keep_if_opening(&mut self, reply: &[u8]) {
        if self.ticks_to_keep > 0 {
            self.opening.push(Exchange { request: self.request.clone(), reply: reply.into() });
        }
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
        let reply = session.command(&self.request).map(<[u8]>::to_vec).map_err(|why| self.fail(&why, when))?;
        self.keep_if_opening(&reply);
        Ok(())
    }

    /// Drops the session, which can no longer be trusted to be in step.
    fn fail(&mut self, why: &Misbehaviour, when: &str) -> Fault {
        self.session = None;
        let message = format!("{when}, asked `{}`, {} {why}", self.request.trim_end(), self.address);
        let was_lost = matches!(why, Misbehaviour::Silent(..) | Misbehaviour::Closed(_));
        self.links.note_failure(&self.address, was_lost, &message);
        self.seen.borrow_mut().setbacks.extend(was_lost.then(|| message.clone()));
        Fault::Error(message)
    }
}

impl Controller for LinkDevice {
    fn begin(&mut self, params: &[(&str, f64)]) -> Result<(), Fault> {
        let mut session = self.links.take(&self.address, &self.link).inspect_err(|fault| {
            if let Fault::Error(why) | Fault::Dead(why) = fault {
                self.seen.borrow_mut().setbacks.insert(why.clone());
            }
        })?;
        let is_new = !std::mem::replace(&mut session.has_run, true);
        self.seen.borrow_mut().identities.insert((self.address.to_string(), session.identity.clone()));
        self.session = Some(session);
        self.opening.clear();
        self.tried.clear();
        self.ticks_to_keep = if self.trial.is_some() { REPEATED_TICKS } else { 0 };
        self.compose("R", []);
        self.command("before tick 0")?;
        for &(name, value) in params {
            self.compose(&format!("P {name}"), [value]);
            self.command("before tick 0")?;
        }
        if let Some(trial) = self.trial.clone().filter(|_| is_new) {
            let ticks: Vec<Exchange> =
                trial.into_iter().map(|request| self.exchange(request)).collect::<Result<_, _>>()?;
            self.repeat([&self.opening[..], &ticks, &self.opening].concat())?;
            self.tried = [&self.opening[1..], &ticks, &self.opening[..1]].concat();
        }
        Ok(())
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
        let reply = self.session.as_ref().expect("it answered").latest_line();
        let mut seen = self.seen.borrow_mut();
        seen.round_trips.add(start.elapsed());
        seen.replies_with_two_decimals += u64::from(has_two_decimals(reply));
        if self.ticks_to_keep > 0 {
            self.opening.push(Exchange { request: self.request.clone(), reply: reply.into() });
            self.ticks_to_keep -= 1;
        }
        Ok(())
    }

    fn end(&mut self) -> Result<(), Fault> {
        let opening = std::mem::take(&mut self.opening);
        self.ticks_to_keep = 0;
        self.compose("R", []);
        self.command("after the last tick, to prove that replies were in step")?;
        let tried = std::mem::take(&mut self.tried);
        self.repeat(tried)?;
        if let [reset, rest @ ..] = &opening[..] {
            self.repeat([rest, std::slice::from_ref(reset)].concat())?;
        }
        self.links.keep(&self.address, self.session.take());
        Ok(())
    }
}
