//! Reads `requirements`.

use super::{Node, Reader, suggest};
use crate::components::Component;
use crate::expr::Expr;
use crate::plan::keys::{self, Key};
use crate::plan::{
    Band, Bounds, Domain, Form, Formula, Hold, Limits, Matches, Measure, Metric, MinYield, Name, Other, Quantifier,
    Quantity, Requirement, When,
};

impl Reader<'_> {
    /// Reads a requirement. `device` is the plan's, which that of a `matches` replaces.
    pub(super) fn requirement(&self, node: &Node, metrics: &[(Name, String)], device: &Node) -> Option<Requirement> {
        let forms: Vec<&[Key]> = keys::FORMS.into_iter().filter(|form| node.get(form[0].name).is_some()).collect();
        let own = if forms.len() == 1 { forms.concat() } else { keys::FORMS.concat() };
        self.keys(node, "this requirement", &[&keys::REQUIREMENT_HEAD[..], &keys::REQUIREMENT_SCOPE, &own].concat());
        node.entries()?;
        let id = self.required(node, "id", "a requirement").and_then(|id| self.name(id, "id"));
        let scenarios = node.get("scenarios").map(|given| {
            if self.items(given).is_empty() {
                self.refuse(
                    given.at,
                    "with no `scenarios` this requirement would never be checked; name some, or remove the key",
                );
            }
            self.names(given, "scenarios")
        });
        let (from, to) = (self.field(node, "from", Domain::Time), self.field(node, "to", Domain::Time));
        let min_yield = self.min_yield(node);
        let condition = |quantifier: Quantifier| {
            self.formula(node.get(quantifier.name())?, quantifier.name())
                .map(|formula| Form::Condition(quantifier, formula))
        };
        let form = match forms.iter().map(|form| form[0].name).collect::<Vec<_>>()[..] {
            ["metric"] => self.metric(node, metrics),
            ["always"] => condition(Quantifier::Always),
            ["never"] => condition(Quantifier::Never),
            ["eventually"] => condition(Quantifier::Eventually),
            ["when"] => self.when(node),
            ["matches"] => self.matches(node, device),
            _ => self.fail(
                node.at,
                "a requirement has exactly one of `metric`, `always`, `never`, `eventually`, `when` and `matches`",
            ),
        };
        let during = node.get("during").and_then(|given| self.formula(given, "during"));
        let mut requirement = Requirement {
            during,
            expressions: Vec::new(),
            id: id?,
            description: self.prose(node, "description"),
            scenarios,
            from,
            to,
            form: form?,
            min_yield,
        };
        let as_formula = |name: &Name| Some(Formula { expr: Expr::parse(&name.text).ok()?.into(), at: name.at });
        let measured = requirement.named_signals().into_iter().filter(|_| requirement.margin().is_none());
        requirement.expressions = measured.filter_map(as_formula).collect();
        Some(requirement)
    }

    fn min_yield(&self, node: &Node) -> Option<MinYield> {
        let share = |key| {
            let value = self.field(node, key, Domain::Positive)?;
            let why = format!("`{key}` is a share below 1, such as 0.99, not {value}");
            if value < 1.0 { Some(value) } else { self.fail(node.get(key)?.at, why) }
        };
        if let (None, Some(confidence)) = (node.get("min_yield"), node.get("confidence")) {
            self.refuse(confidence.at, "`confidence` does nothing without `min_yield`");
        }
        let confidence = share("confidence").unwrap_or(0.95);
        Some(MinYield { share: share("min_yield")?, confidence })
    }

    fn signal(&self, node: &Node, key: &str, default: &str) -> Option<Name> {
        node.get(key).map_or_else(|| Some(Name::new(default, node.at)), |given| self.name(given, key))
    }

    fn metric(&self, node: &Node, own: &[(Name, String)]) -> Option<Form> {
        let name = self.name(node.get("metric")?, "metric")?;
        let built_in = Metric::ALL.iter().copied().find(|metric| metric.name().eq_ignore_ascii_case(&name.text));
        let domain =
            if built_in.is_some_and(|metric| metric.name().ends_with("_s")) { Domain::Time } else { Domain::Any };
        let number = |key, domain| node.get(key).map(|given| self.parameter(given, key, domain));
        let mistakes = self.mistakes();
        let bounds = Limits { min: number("min", domain), max: number("max", domain) };
        if node.get("min").or(node.get("max")).is_none() {
            self.refuse(node.at, "this requirement has no bound, so it could never fail; give it `min`, `max` or both");
        }
        if let Bounds { min: Some(min), max: Some(max) } = bounds.bounds(|number| number.value)
            && min > max
            && self.mistakes() == mistakes
        {
            self.refuse(node.get("min")?.at, format!("`min` ({min}) is above `max` ({max})"));
        }
        let takes = |key: &str| match (key, built_in) {
            ("from" | "to" | "during", metric) => !metric.is_some_and(Metric::is_margin),
            (_, None) => false,
            ("signal", Some(metric)) => !metric.is_margin(),
            ("open_at" | "amplitude", Some(metric)) => metric.is_margin(),
            ("hz", Some(metric)) => metric.is_at_frequency(),
            ("reference", Some(metric)) => metric.needs_reference(),
            (_, metric) => metric == Some(Metric::SettlingTime),
        };
        let sql = own.iter().position(|metric| metric.0.text.to_lowercase() == name.text.to_lowercase());
        if built_in.is_none() && sql.is_none() {
            let names =
                Metric::ALL.iter().map(|metric| metric.name()).chain(own.iter().map(|metric| metric.0.text.as_str()));
            return self.fail(name.at, format!("there is no metric `{name}`; {}", suggest(&name.text, names)));
        }
        for key in ["signal", "reference", "band", "band_pct", "open_at", "amplitude", "hz", "during", "from", "to"]
            .into_iter()
            .filter(|key| !takes(key))
        {
            if let Some(given) = node.get(key) {
                self.refuse(given.at, format!("`{name}` takes no `{key}`"));
            }
        }
        let Some(metric) = built_in else { return Some(Form::Sql(sql?, bounds)) };
        let band = match (self.field(node, "band", Domain::Positive), self.field(node, "band_pct", Domain::Positive)) {
            (Some(_), Some(_)) => return self.fail(node.at, "give `band` or `band_pct`, not both"),
            (absolute, pct) => absolute.map(Band::Absolute).or(pct.map(Band::Pct)).unwrap_or_default(),
        };
        let (signal, reference) = (
            self.signal(node, if metric.is_margin() { "open_at" } else { "signal" }, metric.default_signal()),
            self.signal(node, "reference", "setpoint"),
        );
        if metric.is_at_frequency() {
            self.required(node, "hz", &format!("`{name}`"))?;
        }
        Some(Form::Metric(
            Box::new(Measure {
                hz: number("hz", Domain::Positive),
                metric,
                amplitude: self.field(node, "amplitude", Domain::Positive),
                signal: signal?,
                reference: reference?,
                band,
            }),
            bounds,
        ))
    }

    fn when(&self, node: &Node) -> Option<Form> {
        let formula = |key| self.formula(self.required(node, key, "a `when` requirement")?, key);
        let (trigger, response) = (formula("when"), formula("then"));
        let within = self
            .required(node, "within", "a `when` requirement")
            .and_then(|given| self.value(given, "within", Domain::Time));
        let [not_before, lasting] = ["not_before", "for"].map(|key| self.field(node, key, Domain::Time).unwrap_or(0.0));
        let hold = match (node.get("hold"), node.get("until")) {
            (None, None) => Some(Hold::Deadline),
            (Some(hold), None) if hold.text().is_some_and(|text| text.eq_ignore_ascii_case("end")) => Some(Hold::End),
            (Some(hold), None) => self.value(hold, "hold", Domain::Time).map(Hold::For),
            (None, Some(_)) => formula("until").map(Hold::Until),
            (Some(hold), Some(_)) => self.fail(hold.at, "give `hold` or `until`, not both"),
        };
        let within = within?;
        if not_before > within {
            self.refuse(node.at, format!("`not_before` ({not_before} s) is after `within` ({within} s)"));
        }
        Some(Form::When(Box::new(When {
            trigger: trigger?,
            response: response?,
            within,
            not_before,
            lasting,
            hold: hold?,
        })))
    }

    /// Keeps sweeps and scenarios from changing the parameters that a reference states, but for those that it `follows`.
    fn pin_stated(&self, devices: &mut [Component], stated: &Node, follows: Option<&Node>) {
        let mut follows = follows.map(|given| self.names(given, "follows")).unwrap_or_default();
        let is_alone = devices.len() == 1;
        for device in devices {
            let name = device.name.as_ref().map(|name| name.text.as_str());
            let node = self.items(stated).iter().find(|node| is_alone || node.get("name").and_then(Node::text) == name);
            for (param, quantity) in &mut device.params.0 {
                let Quantity::Number(number) = quantity else { continue };
                let paths =
                    [name.map(|name| format!("device.{name}.{param}")), is_alone.then(|| format!("device.{param}"))];
                let is_followed = follows.extract_if(.., |path| paths.contains(&Some(path.text.clone()))).count() > 0;
                number.pinned = !is_followed && node.and_then(|node| node.get("params")?.get(param)).is_some();
            }
        }
        for path in follows {
            self.refuse(path.at, format!("the other device has no parameter `{path}` to follow"));
        }
    }

    fn matches(&self, node: &Node, device: &Node) -> Option<Form> {
        let given = node.get("matches")?;
        self.keys(given, "`matches`", &[&keys::OTHER[..], &keys::MATCHES[1..]].concat());
        // The tolerances may stand inside `matches` or beside it.
        let mut node = node.clone();
        for key in keys::MATCHES[1..].iter().map(|key| key.name) {
            match (given.get(key), node.get(key)) {
                (Some(inner), Some(_)) => self.refuse(inner.at, format!("`{key}` is given twice")),
                (Some(inner), None) => node = node.with(key, Some(inner.clone())),
                (None, _) => {}
            }
        }
        let [abs, rel] = ["abs", "rel"].map(|key| self.field(&node, key, Domain::NonNegative).unwrap_or(0.0));
        let (time, signal) =
            (self.field(&node, "time", Domain::Time).unwrap_or(0.0), self.signal(&node, "signal", "measurement"));
        let other = match (given.get("device"), given.get("evidence")) {
            (Some(other), None) => {
                let inherited = self.items(other).iter().all(|device| device.get("params").is_none());
                let mut devices = self.devices(&self.swap(device, other)?)?;
                // In format 1, a reference followed every path, and its sealed plan states every parameter.
                if self.options.sealed != Some(1) {
                    self.pin_stated(&mut devices, other, given.get("follows"));
                }
                Other::Devices { devices, inherited }
            }
            (None, Some(folder)) => Other::Evidence(self.path(folder, "evidence")?),
            _ => return self.fail(given.at, "`matches` takes one of {device: ..} and {evidence: FOLDER}"),
        };
        Some(Form::Matches(Matches { other, signal: signal?, abs, rel, time }))
    }
}
