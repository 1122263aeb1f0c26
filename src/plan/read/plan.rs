//! Reads a whole plan: the top level, the overrides, and what ties the parts together.

use std::collections::HashMap;
use std::path::Path;

use super::scenario::Draft;
use super::shared::Shared;
use super::tree::json_of;
use super::{Glance, Node, Options, Reader, Refusal, Source, Tuning, suggest};
use crate::components::{Channel, Classes, Side, registry};
use crate::plan::{
    Domain, Form, MAX_RUNS, Matches, Metric, Model, Name, Other, Plan, Position, Requirement, Scenario, Telemetry, keys,
};

/// The columns of the table of runs, whose names a plan's own metrics cannot take.
const RUN_COLUMNS: [&str; 8] = ["run", "scenario", "design", "unit", "kind", "status", "verdict", "note"];

fn device_of(root: &Node) -> Node {
    root.get("device").cloned().unwrap_or_else(|| Node::text_at(registry::DEFAULT_DEVICE.name, root.at))
}

impl Plan {
    pub fn read(source: Source, options: &Options) -> Result<Self, Refusal> {
        let reader = Reader::new(options);
        let file_name = Path::new(&source.name).file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let root = reader.root(source);
        let plan = root.as_ref().and_then(|root| reader.plan(root, &file_name));
        plan.filter(|_| reader.mistakes() == 0).ok_or_else(|| reader.refusal(root.as_ref()))
    }

    /// Checks a document that a program has built, for a quick look. Parsing it as text would take as long as a run.
    pub fn of_document(
        name: &str,
        document: &serde_json::Value,
        classes: Option<std::sync::Arc<dyn Classes>>,
    ) -> Result<Self, Refusal> {
        let options = Options { glance: Some(Glance::All), classes, ..Options::default() };
        let reader = Reader::new(&options);
        reader.add(Source { name: name.into(), text: String::new(), folder: ".".into() });
        let plan = reader.plan(&Node::of(document), name);
        plan.filter(|_| reader.mistakes() == 0).ok_or_else(|| reader.refusal(None))
    }

    pub fn load(path: &Path, options: &Options) -> Result<Self, Refusal> {
        Self::read(Source::load(path)?, options)
    }
}

/// A plan's text as a document, with its merges made but nothing else checked or filled in.
pub fn document_of(source: Source) -> Result<serde_json::Value, Refusal> {
    let options = Options::default();
    let reader = Reader::new(&options);
    let root = reader.parse(source);
    root.as_ref().filter(|_| reader.mistakes() == 0).map(json_of).ok_or_else(|| reader.refusal(root.as_ref()))
}

impl Reader<'_> {
    /// The plan's tree, with whole parts replaced as the options ask.
    pub(super) fn root(&self, source: Source) -> Option<Node> {
        let mut root = self.parse(source)?;
        if root.entries().is_none() {
            return self.fail(
                root.at,
                "a plan is a map with a `plant`, `scenarios` and `requirements`; `xiloop init` writes one",
            );
        }
        if let Some(source) = &self.options.requirements {
            let other = self.parse(source.clone())?;
            self.keys(&other, "a plan", &keys::PLAN);
            root = self.with_requirements(&root, &other)?;
        }
        for (key, source) in &self.options.replace {
            root = root.with(key, Some(self.parse(source.clone())?));
        }
        if let (Some(glance @ (Glance::Nominal | Glance::Corners)), Some(sweep)) =
            (self.options.glance, root.get("sweep"))
        {
            let tolerances = sweep.get("tolerances").filter(|_| glance == Glance::Corners);
            let (key, value) = if tolerances.and_then(Node::entries).is_some_and(|all| all.len() > 6) {
                ("samples", "64")
            } else {
                ("corners", "true")
            };
            let units = ["grid", "samples", "corners", "search"]
                .iter()
                .fold(sweep.with("tolerances", tolerances.cloned()), |sweep, key| sweep.with(key, None));
            root = root.with("sweep", Some(units.with(key, Some(Node::text_at(value, sweep.at)))));
        }
        if let Some(stage) = self.options.tuning {
            root = self.reshape(&root, stage);
        }
        if let Some(log) = &self.options.log {
            return self.with_log(&root, log);
        }
        if let Some(spec) = &self.options.device {
            root = root
                .with("device", Some(self.swap(&device_of(&root), &self.parse(Source::option("--device", spec))?)?));
        }
        Some(root)
    }

    pub(super) fn plan(&self, root: &Node, file_name: &str) -> Option<Plan> {
        self.keys(root, "a plan", &keys::PLAN);
        for key in ["dt", "duration"] {
            self.field(root, key, Domain::Span);
        }
        let (name, description) = (self.prose(root, "name"), self.prose(root, "description"));
        let telemetry = root.get("telemetry").and_then(|given| self.choice(given, "telemetry", &Telemetry::ALL));
        let mut base = self.base(root);
        let metrics = self.metrics(root);
        let device = device_of(root);
        let read = |node| self.requirement(node, &metrics, &device);
        let mut requirements: Vec<Requirement> = self.list(root, "requirements").iter().filter_map(read).collect();
        self.unique(requirements.iter().map(|requirement| &requirement.id), "requirement");

        let sets = self.sets();
        let is_shared = |path: &Name| ["params.", "plant.", "device."].iter().any(|start| path.text.starts_with(start));
        if let Some(base) = &mut base {
            sets.iter()
                .filter(|set| is_shared(&set.0))
                .for_each(|(path, value)| self.set_shared(base, &mut requirements, path, value));
        }
        let nodes = self.list(root, "scenarios");
        let mut drafts: Vec<Draft> = nodes.iter().filter_map(|node| self.draft(node, root, base.as_ref())).collect();
        self.unique(drafts.iter().map(|draft| &draft.name), "scenario");
        for model in drafts.iter_mut().filter_map(|draft| draft.model.as_mut()) {
            for (path, value) in sets.iter().filter(|set| !is_shared(&set.0)) {
                if !self.set(model, path, value, false) {
                    self.refuse(path.at, model.no_such_path(&path.text));
                }
            }
        }

        let covering = self.covering(&drafts, &requirements, drafts.len() == nodes.len());
        let model = drafts.iter().find_map(|draft| draft.model.as_ref())?;
        let sweep = root.get("sweep").map(|given| self.sweep(given, model)).unwrap_or_default();
        let runs = sweep.designs() as f64 * sweep.units() as f64 * drafts.len() as f64;
        if runs > MAX_RUNS as f64 {
            self.refuse(
                root.get("sweep").unwrap_or(root).at,
                format!("{runs:.3e} runs are past the limit of 10^8; use fewer steps, corners or samples"),
            );
        }
        let overridden: Vec<(String, Position)> = sets.iter().map(|(path, _)| (path.text.clone(), path.at)).collect();
        let shared =
            Shared { sweep: &sweep, requirements: &requirements, metrics: &metrics, overridden: &overridden, root };
        let scenarios: Vec<Scenario> = drafts
            .into_iter()
            .zip(covering)
            .filter_map(|(draft, covering)| self.scenario(draft, covering, &shared))
            .collect();
        if self.options.glance.is_none() && self.options.tuning != Some(Tuning::Trial) {
            self.check_yields(&scenarios, &shared);
        }
        if self.options.glance.is_none() && self.options.sealed.is_none() && self.mistakes() == 0 {
            self.check_sets_act(&scenarios, &requirements, &sets);
            self.check_sweep_acts(&scenarios, &requirements, &sweep, root);
            self.check_inputs_are_seen(&scenarios, |scenario| {
                scenario.derivations.ranges(self.ranges(&sweep, &scenario.nominal, root))
            });
            self.check_columns_differ(&scenarios, &shared);
        }
        if self.options.sanitize && !self.is_sanitize_taken.get() {
            self.refuse(root.at, "`--sanitize` would check nothing, since no device here has `type: c`");
        }
        self.check_metrics(&scenarios, &shared);
        self.check_signals_exist(&scenarios);
        let units = self.units(root, &scenarios);
        if let Some(search) = root.get("sweep").and_then(|sweep| sweep.get("search")).filter(|_| sweep.search) {
            self.check_search(&scenarios, &sweep, search.at);
        }
        let tune = self.tune(root, scenarios.iter().map(|scenario| (&scenario.name, &scenario.model)));
        let Model { params, plants, devices, signals, .. } = base?;
        Some(Plan {
            name: if name.is_empty() { file_name.to_owned() } else { name },
            description,
            params,
            plants,
            devices,
            signals,
            units,
            scenarios,
            requirements,
            sweep,
            metrics,
            tune,
            telemetry: telemetry.unwrap_or_default(),
            folder: self.folder(),
        })
    }

    /// What all scenarios start from.
    fn base(&self, root: &Node) -> Option<Model> {
        self.note_definitions(root);
        let (params, signals) = (self.plan_params(root), self.signals(root));
        let plants = self.required(root, "plant", "a plan").and_then(|plant| self.plants(plant));
        let is_log = plants.iter().flatten().any(|plant| plant.kind.recording().is_some());
        if let Some(device) = root.get("device").filter(|_| is_log) {
            self.refuse(device.at, "a log is judged as it was recorded, so no `device` would run; remove it");
        }
        let devices = if is_log { Some(Vec::new()) } else { self.devices(&device_of(root)) };
        let [sensors, actuators] = Side::BOTH.map(|side| Channel::read_all(self, root, side));
        let model = Model {
            params,
            plants: plants?,
            devices: devices?,
            sensors,
            actuators,
            signals: signals?,
            ..Model::default()
        };
        if model.components().next().is_none() {
            return self.fail(root.get("plant")?.at, "with no plant and no device, there is nothing to test");
        }
        Some(model)
    }

    /// A list that cannot be empty.
    fn list<'n>(&self, root: &'n Node, key: &str) -> &'n [Node] {
        let items = root.get(key).map(|given| self.items(given)).unwrap_or_default();
        if items.iter().all(Node::is_nothing) && !(key == "requirements" && self.options.glance.is_some()) {
            self.refuse(
                root.get(key).unwrap_or(root).at,
                format!("the plan has no `{key}`, so it would check nothing; add at least one"),
            );
        }
        items
    }

    fn unique<'n>(&self, names: impl Iterator<Item = &'n Name>, what: &str) {
        let mut lines = HashMap::new();
        for name in names {
            if let Some(line) = lines.insert(&name.text, name.at.line) {
                self.refuse(name.at, format!("duplicate {what} `{name}`: line {line} already has one"));
            }
        }
    }

    /// The paths and values of `--set`.
    fn sets(&self) -> Vec<(Name, Node)> {
        let read = |text: &String| {
            // With its sign changed the option is YAML, and a message can point into it.
            let node = self.parse(Source::option("--set", &text.replacen('=', ": ", 1)))?;
            match node.entries() {
                Some([(path, value)]) => Some((self.name(path, "--set")?, value.clone())),
                _ => self.fail(node.at, "write PATH=VALUE, as in device.kp=3"),
            }
        };
        self.options.set.iter().filter_map(read).collect()
    }

    fn set_shared(&self, base: &mut Model, requirements: &mut [Requirement], path: &Name, value: &Node) {
        base.declare(&path.text);
        if !self.set(base, path, value, false) {
            return self.refuse(path.at, base.no_such_path(&path.text));
        }
        for requirement in requirements {
            if let Form::Matches(Matches { other: Other::Devices { devices, inherited: true }, .. }) =
                &mut requirement.form
            {
                let mut other = Model { devices: std::mem::take(devices), ..base.clone() };
                other.declare(&path.text);
                self.set(&mut other, path, value, false);
                *devices = other.devices;
            }
        }
    }

    /// For each scenario, the places of the requirements that cover it.
    fn covering(&self, drafts: &[Draft], requirements: &[Requirement], all_read: bool) -> Vec<Vec<usize>> {
        let places: HashMap<&str, usize> =
            drafts.iter().enumerate().map(|(i, draft)| (draft.name.text.as_str(), i)).collect();
        let mut covering = vec![Vec::new(); drafts.len()];
        for (place, requirement) in requirements.iter().enumerate() {
            let Some(names) = &requirement.scenarios else {
                covering.iter_mut().for_each(|list| list.push(place));
                continue;
            };
            for name in names {
                match places.get(name.text.as_str()) {
                    Some(&scenario) => covering[scenario].push(place),
                    None if !all_read || self.is_full() => {}
                    None => {
                        let hint = suggest(&name.text, drafts.iter().map(|draft| draft.name.text.as_str()));
                        self.refuse(name.at, format!("there is no scenario `{name}`; {hint}"));
                    }
                }
            }
        }
        covering
    }

    fn metrics(&self, root: &Node) -> Vec<(Name, String)> {
        let entries = root.get("metrics").map(|given| self.entries(given, "`metrics`")).unwrap_or_default();
        let mut taken: Vec<String> =
            RUN_COLUMNS.into_iter().chain(Metric::ALL.iter().map(|metric| metric.name())).map(Into::into).collect();
        let read = |(name, sql): (Name, &Node)| {
            if taken.contains(&name.text.to_lowercase()) {
                self.refuse(
                    name.at,
                    format!("`{name}` is already a metric or a column of the runs; choose another name"),
                );
            }
            taken.push(name.text.to_lowercase());
            (name, self.text(sql, "metrics").unwrap_or("count(*)").to_owned())
        };
        entries.into_iter().map(read).collect()
    }
}
