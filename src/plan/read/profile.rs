//! Reads values over time.

use std::path::PathBuf;
use std::sync::Arc;

use super::{Node, Reader, suggest};
use crate::expr::Expr;
use crate::logs::Log;
use crate::plan::{Domain, Formula, Model, Number, Points, PointsOrigin, Profile, keys, plain, seconds};
use crate::sim::Timeline;

impl Reader<'_> {
    /// A profile; a harmless one after a mistake.
    pub fn profile(&self, node: &Node, what: &str, domain: Domain) -> Profile {
        let harmless = || Profile::Number(Number::new(1.0, domain));
        if let Some(formula) = self.moving_points(node, what, domain) {
            return Profile::Formula(formula);
        }
        if node.entries().is_some() {
            return self.points(node, what, domain).map_or_else(harmless, |points| Profile::Points(Arc::new(points)));
        }
        if node.text().is_none_or(|text| plain(&text.trim().replace(',', ".")).or(seconds(text)).is_some()) {
            return Profile::Number(self.number(node, what, domain));
        }
        let Some(formula) = self.formula(node, what) else { return harmless() };
        match formula.expr.constant() {
            Some(value) => Profile::Number(self.number(&Node::text_at(&value.to_string(), node.at), what, domain)),
            None if formula.expr.read_names().all(|name| self.is_param(name)) => {
                Profile::Number(self.parameter(node, what, domain))
            }
            None => Profile::Formula(formula),
        }
    }

    /// `steps` or a `ramp` with `params` in its points, as an expression.
    fn moving_points(&self, node: &Node, what: &str, domain: Domain) -> Option<Formula> {
        let [(key, pairs)] = node.entries()? else { return None };
        let pairs: Vec<&[Node; 2]> =
            pairs.items()?.iter().map(|pair| pair.items()?.as_array()).collect::<Option<_>>()?;
        let is_moving = |cell: &Node| {
            let expr = cell.text().filter(|text| plain(text).is_none()).and_then(|text| Expr::parse(text).ok());
            expr.is_some_and(|expr| expr.read_names().any(|name| self.is_param(name)))
        };
        pairs.iter().flat_map(|pair| pair.iter()).find(|cell| is_moving(cell))?;
        let text = |cell: &Node, what, domain| {
            let number = self.parameter(cell, what, domain);
            number.formula.map_or_else(|| number.value.to_string(), |formula| formula.expr.text.clone())
        };
        let (times, values): (Vec<String>, Vec<String>) =
            pairs.iter().map(|[time, value]| (text(time, "time", Domain::Time), text(value, "value", domain))).unzip();
        let whole = match key.text()? {
            "steps" => times
                .iter()
                .zip(&values)
                .fold("0".into(), |earlier, (time, value)| format!("if(t + 1e-9 * dt >= {time}, {value}, {earlier})")),
            "ramp" => format!("table(t, [{}], [{}])", times.join(", "), values.join(", ")),
            _ => return None,
        };
        self.formula(&Node::text_at(&whole, node.at), what)
    }

    fn points(&self, node: &Node, what: &str, domain: Domain) -> Option<Points> {
        self.keys(node, &format!("`{what}`"), &keys::POINTS);
        match node.fields(&keys::POINTS) {
            [Some(steps), None, None, None] => self.pairs(steps, "steps", domain, PointsOrigin::Steps),
            [None, Some(ramp), None, None] => self.pairs(ramp, "ramp", domain, PointsOrigin::Ramp),
            [None, None, Some(given), Some(column)] => {
                let (file, log) = self.log(given)?;
                let name = self.text(column, "column")?;
                let values = match log.find(name) {
                    Some(values) => values.map_err(|why| self.refuse(column.at, why)).ok()?.clone(),
                    None => {
                        return self.fail(
                            column.at,
                            format!("the file has no column `{name}`; {}", suggest(name, log.names())),
                        );
                    }
                };
                Some(Points {
                    times: log.times.clone(),
                    values,
                    origin: PointsOrigin::File { file, column: name.to_owned() },
                })
            }
            _ => self.fail(node.at, format!("`{what}` takes one of `steps`, `ramp`, or `file` with `column`")),
        }
    }

    fn pairs(&self, node: &Node, what: &str, domain: Domain, origin: PointsOrigin) -> Option<Points> {
        let shape = format!("`{what}` must be a list of [time, value] pairs, with a point in decimals and not a comma");
        let (mut times, mut values) = (Vec::new(), Vec::new());
        for pair in self.items(node) {
            let Some([time, value]) = pair.items() else { return self.fail(pair.at, shape) };
            let (t, value) = (self.value(time, "time", Domain::Time), self.value(value, "value", domain));
            // Two points of a ramp at one time make a jump.
            let follows = |last: &f64| t.is_none_or(|t| t > *last || t == *last && what == "ramp");
            if !times.last().is_none_or(follows) {
                return self.fail(time.at, format!("the times of `{what}` must rise"));
            }
            times.push(t?);
            values.push(value?);
        }
        if times.is_empty() {
            self.fail(node.at, shape)
        } else {
            Some(Points { times: times.into(), values: values.into(), origin })
        }
    }

    pub fn log(&self, node: &Node) -> Option<(PathBuf, Arc<Log>)> {
        let file = self.file(node, "file")?;
        let log = self.logs.borrow_mut().entry(file.clone()).or_insert_with(|| Log::read(&file).map(Arc::new)).clone();
        Some((file, log.map_err(|why| self.refuse(node.at, why)).ok()?))
    }

    /// Refuses a recorded input that misses the run, as one does whose time is that of the day, or in milliseconds.
    pub(super) fn check_recordings(&self, model: &Model, timeline: &Timeline) {
        let end = timeline.time(timeline.last());
        for (name, profile) in &model.inputs {
            if let Profile::Points(points) = profile
                && let (PointsOrigin::File { .. }, &[start, ref others @ .., last]) =
                    (&points.origin, &points.times[..])
            {
                let why = match others.first() {
                    _ if start > end => format!(
                        "begins at t = {start} s, after the run ends at {end} s; count its time from the run's start"
                    ),
                    _ if last <= timeline.time(0) => {
                        format!("ends at t = {last} s, before the run begins; count its time from the run's start")
                    }
                    Some(&second) if second > end => format!(
                        "has its second row at t = {second} s, after the run ends at {end} s; name the time's unit, as in `time (ms)`, or give its first value as a number"
                    ),
                    _ => continue,
                };
                self.refuse(name.at, format!("the recording of `{name}` {why}"));
            }
        }
    }
}
