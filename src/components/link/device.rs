//! A device at the far end of a link.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use super::protocol::{Misbehaviour, Session, quote, read_numbers, write_number};
use super::{Address, Link, Links};
use crate::components::controller::fit_floats;
use crate::components::{Controller, Fault, Observations};
use crate::sim::Row;

pub struct LinkDevice {
    links: Arc<Links>,
    link: Link,
    address: Address,
    session: Option<Session>,
    request: String,
    seen: Rc<RefCell<Observations>>,
}

impl LinkDevice {
    pub fn new(links: Arc<Links>, link: Link, address: Address, seen: Rc<RefCell<Observations>>) -> Self {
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
        let was_lost = matches!(why, Misbehaviour::Silent(..) | Misbehaviour::Closed(_));
        self.links.note_failure(&self.address, was_lost, &message);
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
        self.links.keep(&self.address, self.session.take());
        Ok(())
    }
}
