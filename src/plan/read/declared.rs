//! Reads the names that a plan declares for itself: `params`, `signals` and `units`, and numbers that use `params`.

use super::{Node, Reader, suggest};
use crate::expr::Expr;
use crate::plan::{Assignments, Derivations, Domain, Formula, Model, Name, Number, Params, Quantity, Scenario, plain};

impl Reader<'_> {
    pub fn is_param(&self, name: &str) -> bool {
        self.params.borrow().find(name).is_some()
    }

    /// Reads `params`, each of which may use those before it.
    pub(super) fn plan_params(&self, root: &Node) -> Params {
        for (name, given) in root.get("params").map(|given| self.entries(given, "`params`")).unwrap_or_default() {
            self.identifier(&name);
            let number = self.parameter(given, &name.text, Domain::Free);
            self.params.borrow_mut().0.push((name.text, Quantity::Number(number)));
        }
        self.params.borrow().clone()
    }

    /// A number, which may be an expression of the plan's `params`; a harmless one after a mistake.
    pub fn parameter(&self, node: &Node, what: &str, domain: Domain) -> Number {
        let params = self.params.borrow();
        let text = node.text().filter(|text| plain(text.trim()).is_none() && domain.parse(text).is_err());
        // `5-10` and `true` are more likely slips than sums.
        let is_meant = |expr: &Expr| {
            if expr.names.is_empty() { expr.text.contains(['*', '/', '(']) } else { !params.0.is_empty() }
        };
        let names_a_param =
            |text: &str| text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| params.find(word).is_some());
        let expr = match text.map(|text| (text, Expr::parse(text))) {
            Some((_, Ok(expr))) if is_meant(&expr) => expr,
            Some((text, Err(mistake))) if text.contains('*') || names_a_param(text) => {
                self.refuse_in(node.at, mistake.offset, format!("in `{what}`, {}", mistake.message));
                return Number::new(1.0, domain);
            }
            _ => return self.number(node, what, domain),
        };
        if let Some((name, offset)) = expr.names.iter().find(|(name, _)| params.find(name).is_none()) {
            let hint = suggest(name, params.names());
            let why = format!(
                "`{what}` takes a number or an expression of `params`, and `{name}` is not among those so far; {hint}"
            );
            self.refuse_in(node.at, *offset, why);
            return Number::new(1.0, domain);
        }
        let mut number =
            Number { formula: Some(Formula { expr: expr.into(), at: node.at }), ..Number::new(1.0, domain) };
        number.evaluate(&params);
        number
    }

    pub fn parameters(&self, node: &Node, what: &str) -> Vec<Number> {
        self.numeric_items(node, Domain::Any).iter().map(|item| self.parameter(item, what, Domain::Any)).collect()
    }

    /// Gives a number that is an expression its value in force, and its column if that differs between runs.
    pub(super) fn derive(&self, number: &mut Number, params: &Params, derivations: &mut Derivations) {
        let Some(Formula { expr, at }) = number.formula.clone() else { return };
        number.evaluate(params);
        if let Some(why) = number.domain.objection(number.value) {
            self.refuse(at, format!("`{}` {why}, but is {}", expr.text, number.value));
            number.value = 1.0;
        }
        match (derivations.column_of(number, params), number.swept) {
            (Some(column), Some(own)) if column != own => {
                self.refuse(at, format!("this is swept, and so are the `params` in `{}`; sweep only one", expr.text));
            }
            (column, own) => number.swept = column.or(own),
        }
    }

    /// Does that for all of a model's numbers.
    pub(super) fn derive_all(&self, model: &mut Model, derivations: &mut Derivations) {
        let (numbers, params) = model.numbers_mut();
        for place in 0..params.0.len() {
            let mut quantity = params.0[place].1.clone();
            for number in quantity.numbers_mut() {
                let is_later = |name: &str| params.0[place..].iter().any(|(later, _)| later == name);
                if let Some(formula) = number.formula.as_ref().filter(|formula| formula.expr.read_names().any(is_later))
                {
                    self.refuse(formula.at, "a parameter can use only those that come before it in `params`");
                }
                self.derive(number, params, derivations);
            }
            params.0[place].1 = quantity;
        }
        for number in numbers {
            self.derive(number, params, derivations);
        }
    }

    /// None if they are out of order, after which nothing that reads them can be checked.
    pub(super) fn signals(&self, root: &Node) -> Option<Assignments> {
        let entries = root.get("signals").map(|given| self.entries(given, "`signals`")).unwrap_or_default();
        let read = |(name, given): &(Name, &Node)| {
            self.identifier(name);
            let formula =
                self.formula(given, &name.text).or_else(|| self.formula(&Node::text_at("0", given.at), "signals"));
            Some((name.clone(), formula?))
        };
        let signals: Assignments = entries.iter().filter_map(read).collect();
        let mistakes = self.mistakes();
        for (place, (name, formula)) in signals.iter().enumerate() {
            for ((read, offset), &lag) in formula.expr.names.iter().zip(&formula.expr.lags) {
                let why = match signals[place..].iter().position(|(other, _)| other.text == *read) {
                    Some(0) if lag == 0 => format!("`{name}` reads itself, which is a cycle; use `prev({name})`"),
                    Some(1..) => format!(
                        "`signals` are worked out in order, and `{read}` comes after `{name}`; move it up, or if they read each other, break that cycle"
                    ),
                    _ => continue,
                };
                self.refuse_in(formula.at, *offset, why);
            }
        }
        (self.mistakes() == mistakes).then_some(signals)
    }

    /// Refuses one of the `signals` that no scenario can work out.
    pub(super) fn check_signals_exist(&self, scenarios: &[Scenario]) {
        let Some(first) = scenarios.first().filter(|first| first.model.recording().is_none()) else { return };
        for (name, formula) in &first.model.signals {
            if scenarios.iter().any(|scenario| scenario.signals().resolve(&name.text).is_ok()) {
                continue;
            }
            let signals = formula
                .expr
                .names
                .iter()
                .filter(|(read, _)| !["t", "dt", &name.text].contains(&read.as_str()) && !self.is_param(read));
            for (read, offset) in signals {
                if let Err(missing) = first.signals().resolve(read) {
                    self.refuse_in(formula.at, *offset, missing.to_string());
                }
            }
        }
    }

    pub(super) fn units(&self, root: &Node, scenarios: &[Scenario]) -> Vec<(Name, String)> {
        let entries = root.get("units").map(|given| self.entries(given, "`units`")).unwrap_or_default();
        let read = |(name, unit): (Name, &Node)| {
            let is_state = |scenario: &Scenario| {
                let mut states = scenario.model.plants.iter().flat_map(|plant| plant.kind.states());
                states.any(|state| name.text.rsplit('.').next() == Some(&state.text))
            };
            // A log, or a campaign that is judged again, may lack what the whole plan has.
            let has_it = |scenario: &Scenario| {
                scenario.model.recording().is_some()
                    || scenario.signals().resolve(&name.text).is_ok()
                    || is_state(scenario)
            };
            if !self.is_param(&name.text) && !scenarios.iter().any(has_it) && self.options.sealed.is_none() {
                let missing = scenarios.first()?.signals().resolve(&name.text).err()?;
                return self.fail(name.at, missing.to_string());
            }
            Some((name, self.text(unit, "units")?.trim().to_owned()))
        };
        entries.into_iter().filter_map(read).collect()
    }
}
