//! Reads `plant`.

use std::sync::Arc;

use super::diagnostic::suggest;
use super::equations;
use super::number::{Declared, Domain, Number, Params, Quantity};
use super::reader::Reader;
use super::spec::{LinearModel, Name, Plant, PlantKind, Solver};
use super::tree::Node;
use Domain::{Any, NonNegative, Positive, Span, Time};

/// The most states of a linear plant.
pub const MAX_STATES: usize = 64;

const NONE: f64 = f64::NAN;

impl LinearModel {
    pub const ALL: [Self; 5] =
        [Self::Actuator, Self::FirstOrder, Self::DcMotor, Self::TransferFunction, Self::StateSpace];

    pub fn name(self) -> &'static str {
        match self {
            Self::Actuator => "actuator",
            Self::FirstOrder => "first_order",
            Self::DcMotor => "dc_motor",
            Self::TransferFunction => "transfer_function",
            Self::StateSpace => "state_space",
        }
    }

    /// Its equations, in a line.
    pub fn doc(self) -> &'static str {
        match self {
            Self::Actuator => "A position actuator: J x'' + b x' = Kt u. Measures x.",
            Self::FirstOrder => "A lag: tau y' + y = K u.",
            Self::DcMotor => "A DC motor: L i' = V - R i - Ke w; J w' = Kt i - b w. Measures the speed w.",
            Self::TransferFunction => "G(s) = num / den, in descending powers of s.",
            Self::StateSpace => "x' = A x + B u; y = C x + D u.",
        }
    }

    /// Its parameters, with their defaults.
    pub fn defaults(self) -> Params {
        let (own, u_max): (&[Declared], f64) = match self {
            Self::Actuator => (&[("J", 0.01, Positive), ("b", 0.1, NonNegative), ("Kt", 1.0, Any)], 10.0),
            Self::FirstOrder => (&[("K", 2.0, Any), ("tau", 0.5, Span)], NONE),
            Self::DcMotor => (
                &[
                    ("R", 1.0, Positive),
                    ("Ke", 0.1, Any),
                    ("Kt", 0.1, Any),
                    ("J", 0.01, Positive),
                    ("b", 0.001, NonNegative),
                    ("V_max", 24.0, Positive),
                    ("L", 0.0, NonNegative),
                ],
                NONE,
            ),
            Self::TransferFunction | Self::StateSpace => (&[], NONE),
        };
        let list = |values: &[f64]| values.iter().map(|&value| Number::new(value, Any)).collect();
        let mut params = match self {
            Self::TransferFunction => {
                vec![("num".into(), Quantity::List(list(&[2.0]))), ("den".into(), Quantity::List(list(&[0.5, 1.0])))]
            }
            Self::StateSpace => ["A", "B", "C", "D"].map(|name| (name.into(), Quantity::Matrix(Vec::new()))).into(),
            _ => Params::declared(own).0,
        };
        params.extend(Params::declared(&[("u_max", u_max, Positive), ("delay", 0.0, Time)]).0);
        Params(params)
    }
}

impl Plant {
    /// Whether running it runs code that the plan names.
    pub fn is_code(&self) -> bool {
        !matches!(self.kind, PlantKind::Linear { .. } | PlantKind::Equations(_) | PlantKind::Log(_))
    }

    /// The plan's word for its type.
    pub fn type_name(&self) -> &str {
        match &self.kind {
            PlantKind::Linear { model, .. } => model.name(),
            PlantKind::Equations(_) => "equations",
            PlantKind::Fmu(_) => "fmu",
            PlantKind::Class(class) => &class.name,
            PlantKind::Log(_) => "log",
        }
    }
}

/// A plant or a device as a map: `actuator` is short for `{type: actuator}`.
pub(super) fn long_form(node: &Node) -> Node {
    if node.text().is_some() { node.with("type", Some(node.clone())) } else { node.clone() }
}

impl Reader<'_> {
    pub(super) fn plant(&self, node: &Node) -> Option<Plant> {
        #[derive(Clone, Copy)]
        enum Type {
            Linear(LinearModel),
            Equations,
            Fmu,
            Log,
        }
        let node = &long_form(node);
        let mut types = LinearModel::ALL.map(|model| (model.name(), Type::Linear(model))).to_vec();
        types.extend([("equations", Type::Equations), ("fmu", Type::Fmu), ("log", Type::Log)]);
        if super::foreign::names_class(node) {
            return self.class_plant(node);
        }
        match self.choice(self.required(node, "type", "the plant")?, "type", &types)? {
            Type::Linear(model) => self.linear_plant(node, model),
            Type::Equations => equations::plant(self, node),
            Type::Fmu => self.fmu_plant(node),
            Type::Log => self.log_plant(node),
        }
    }

    /// Checks the keys beside `params`, and points out any that belong under it.
    pub(super) fn keys_beside(&self, node: &Node, what: &str, known: &[&str], params: &Params) {
        let mut rest = node.clone();
        for (key, _) in node.entries().unwrap_or_default() {
            if let Some(name) = key.text().filter(|name| params.find(name).is_some() && !known.contains(name)) {
                self.refuse(key.at, format!("`{name}` is a parameter; put it under `params`"));
                rest = rest.with(name, None);
            }
        }
        self.keys(&rest, what, known);
    }

    /// Puts the values under `params` in place of the defaults.
    pub(super) fn declared_params(&self, node: &Node, what: &str, beside: &[&str], mut params: Params) -> Params {
        for (name, value) in node.get("params").map(|given| self.entries(given, "`params`")).unwrap_or_default() {
            match params.find_mut(&name.text) {
                Some(quantity) => self.assign(quantity, value, &name.text),
                None if beside.contains(&name.text.as_str()) => {
                    self.refuse(name.at, format!("`{name}` goes beside `params`, not under it"));
                }
                None => self.refuse(
                    name.at,
                    format!("{what} has no parameter `{name}`; {}", suggest(&name.text, params.names())),
                ),
            }
        }
        params
    }

    /// Parameters whose names the plan chooses.
    pub(super) fn free_params(&self, node: &Node) -> Vec<(Name, Quantity)> {
        let entries = node.get("params").map(|given| self.entries(given, "`params`")).unwrap_or_default();
        let read = |(name, value): (Name, &Node)| {
            let number = self.number(value, &name.text, Any);
            (name, Quantity::Number(number))
        };
        entries.into_iter().map(read).collect()
    }

    /// Reads a value of the same shape as the one that it replaces.
    pub(super) fn assign(&self, quantity: &mut Quantity, node: &Node, what: &str) {
        *quantity = match quantity {
            Quantity::Number(old) => Quantity::Number(self.number(node, what, old.domain)),
            Quantity::List(_) => Quantity::List(self.coefficients(node, what)),
            Quantity::Matrix(old) => {
                let mut rows: Vec<Vec<Number>> = match node.items() {
                    Some(rows) if rows.iter().all(|row| row.items().is_some()) => {
                        rows.iter().map(|row| self.numbers(row, what, Any)).collect()
                    }
                    _ => vec![self.numbers(node, what, Any)],
                };
                let size = |rows: &[Vec<Number>]| (rows.len(), rows.first().map_or(0, Vec::len));
                let flat = node.items().is_some_and(|items| items.iter().all(|item| item.items().is_none()));
                if flat && (size(old) == (size(&rows).1, 1) || what == "B") {
                    rows = rows.concat().into_iter().map(|number| vec![number]).collect();
                }
                if size(&rows).1 == 0 || rows.iter().any(|row| row.len() != rows[0].len()) {
                    return self.refuse(
                        node.at,
                        format!("`{what}` must be a list of rows of one length, such as [[0, 1], [-2, -3]]"),
                    );
                }
                if !old.is_empty() && size(old) != size(&rows) {
                    return self.refuse(node.at, format!("`{what}` must stay {} by {}", size(old).0, size(old).1));
                }
                Quantity::Matrix(rows)
            }
        };
    }

    /// A list, a number, or text split at spaces or at commas.
    fn coefficients(&self, node: &Node, what: &str) -> Vec<Number> {
        let numbers = match node.text().map(|text| text.trim().trim_start_matches('[').trim_end_matches(']')) {
            None => self.numbers(node, what, Any),
            Some(text) => {
                let parts: Vec<&str> =
                    if text.contains(',') { text.split(',').collect() } else { text.split_whitespace().collect() };
                let tight = |part: &&str| part.starts_with(|c: char| c.is_ascii_digit());
                let mixed = parts.iter().any(|part| part.trim().contains(' '))
                    || parts.iter().skip(1).any(tight) && text.contains(", ")
                    || matches!(parts[..], ["0" | "-0", part] if tight(&part));
                if text.contains(',') && mixed {
                    self.refuse(
                        node.at,
                        format!(
                            "`{text}` may hold a decimal comma; write decimals with a point, and part them by spaces"
                        ),
                    );
                    return vec![Number::new(1.0, Any)];
                }
                parts.iter().map(|part| self.number(&Node::text_at(part, node.at), what, Any)).collect()
            }
        };
        if numbers.is_empty() {
            self.refuse(node.at, format!("`{what}` needs at least one number"));
        }
        numbers
    }

    fn linear_plant(&self, node: &Node, model: LinearModel) -> Option<Plant> {
        let what = format!("this `{}` plant", model.name());
        let keys = ["type", "params", "solver", "inputs", "outputs", "initial"];
        let keys = if model == LinearModel::StateSpace { &keys[..] } else { &keys[..3] };
        self.keys_beside(node, &what, keys, &model.defaults());
        let solver = node.get("solver").and_then(|given| {
            let solver = self.choice(given, "solver", &[("exact", Solver::Exact), ("euler", Solver::Euler)]);
            if solver == Some(Solver::Euler) && model == LinearModel::TransferFunction {
                self.refuse(
                    given.at,
                    "`solver: euler` needs states, and a G(s) has none of its own; remove it, or use `state_space`",
                );
            }
            solver
        });
        let mut plant = Plant {
            kind: PlantKind::Linear { model, solver: solver.unwrap_or(Solver::Exact) },
            params: self.declared_params(node, &what, keys, model.defaults()),
            inputs: vec![Name::new("command", node.at)],
            outputs: vec![Name::new("measurement", node.at)],
            at: node.get("params").map_or(node.at, |params| params.at),
        };
        if model == LinearModel::StateSpace {
            self.state_space(node, &mut plant)?;
        }
        Some(plant)
    }

    /// Checks that the matrices fit each other, and names their inputs and outputs.
    fn state_space(&self, node: &Node, plant: &mut Plant) -> Option<()> {
        let size = |name| match plant.params.find(name) {
            Some(Quantity::Matrix(rows)) if !rows.is_empty() => Some((rows.len(), rows[0].len())),
            _ => None,
        };
        let place = |name| node.get("params").and_then(|params| params.get(name)).map_or(plant.at, |node| node.at);
        let (Some((n, _)), Some((_, m)), Some((p, _))) = (size("A"), size("B"), size("C")) else {
            return self.fail(plant.at, "a `state_space` plant needs the matrices `A`, `B` and `C` under `params`");
        };
        if n.max(m).max(p) > MAX_STATES {
            return self
                .fail(place("A"), format!("the plant is past the limit of {MAX_STATES} states, inputs or outputs"));
        }
        let no_d = plant.params.list("D").iter().all(|d| d.is(0.0)) && size("D").is_none_or(|size| size == (1, 1));
        let mistakes = self.mistakes();
        for (name, wanted) in [("A", (n, n)), ("B", (n, m)), ("C", (p, n)), ("D", (p, m))] {
            if let Some(found) = size(name).filter(|&found| found != wanted && !(name == "D" && no_d)) {
                let sizes = format!("{} by {}, not {} by {}", wanted.0, wanted.1, found.0, found.1);
                self.refuse(
                    place(name),
                    format!("with {n} states, {m} inputs and {p} outputs, `{name}` must be {sizes}"),
                );
            }
        }
        let zeros = |count| vec![Number::new(0.0, Any); count];
        if no_d {
            *plant.params.find_mut("D")? = Quantity::Matrix(vec![zeros(m); p]);
        }
        let initial = node.get("initial").map_or_else(|| zeros(n), |given| self.numbers(given, "initial", Any));
        plant.params.0.push(("initial".into(), Quantity::List(initial)));
        for (key, names, count) in [("inputs", &mut plant.inputs, m), ("outputs", &mut plant.outputs, p)] {
            if let Some(given) = node.get(key) {
                *names = self.names(given, key);
                names.iter().for_each(|name| self.identifier(name));
            }
            if names.len() != count {
                self.refuse(
                    node.get(key).unwrap_or(node).at,
                    format!("the matrices have {count} {key}; name each of them in `{key}`"),
                );
            }
        }
        (self.mistakes() == mistakes).then_some(())
    }

    fn log_plant(&self, node: &Node) -> Option<Plant> {
        self.keys(node, "a `log` plant", &["type", "file", "columns"]);
        let given = self.required(node, "file", "a `log` plant")?;
        let (file, log) = self.log(given)?;
        let renames = node.get("columns").map(|columns| self.entries(columns, "`columns`")).unwrap_or_default();
        let columns: Vec<(String, String)> = renames
            .into_iter()
            .filter_map(|(signal, column)| Some((signal.text, self.text(column, "columns")?.to_owned())))
            .collect();
        let renamed = columns.iter().filter(|(signal, _)| log.find(signal).is_none()).cloned();
        let (outputs, values) = log
            .names()
            .map(|name| (name.to_owned(), name.to_owned()))
            .chain(renamed)
            .filter(|(signal, _)| signal != "run")
            .filter_map(|(signal, column)| Some((Name::new(&signal, given.at), log.find(&column)?.ok()?.clone())))
            .unzip();
        let kind = PlantKind::Log(Arc::new(super::spec::Recording { file, log, columns, values }));
        Some(Plant { kind, params: Params::default(), inputs: Vec::new(), outputs, at: node.at })
    }
}
