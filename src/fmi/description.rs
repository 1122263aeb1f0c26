//! What `modelDescription.xml` says of an FMU.

use std::collections::HashMap;

use roxmltree::{Document, Node};

use super::variables::{self, Causality, Variable, child};

#[derive(Debug)]
pub struct Description {
    /// 2 or 3.
    pub version: u8,
    /// The name of its binary.
    pub identifier: String,
    /// The GUID, or in FMI 3 the instantiation token.
    pub token: String,
    pub tool: String,
    pub once_per_process: bool,
    /// The seconds of each step that it takes within itself, if they are fixed. It sees no input between two.
    pub internal_step: Option<f64>,
    pub variables: Vec<Variable>,
    /// The place of each, by its name.
    places: HashMap<String, usize>,
}

impl Description {
    pub fn parse(xml: &str) -> Result<Self, String> {
        let document =
            Document::parse(xml).map_err(|error| format!("its modelDescription.xml is not valid XML: {error}"))?;
        let root = document.root_element();
        let version = match root.attribute("fmiVersion").unwrap_or("unknown") {
            version if version.starts_with("2.") => 2,
            version if version.starts_with("3.") => 3,
            other => return Err(format!("its FMI version is {other}; export it as FMI 2 or 3")),
        };
        let Some(interface) = child(root, "CoSimulation") else {
            return Err("it is for model exchange or scheduled execution only; export it for co-simulation".into());
        };
        let is_identifier = |name: &&str| {
            !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
        };
        let variables =
            child(root, "ModelVariables").into_iter().flat_map(|list| list.children().filter(Node::is_element));
        if variables.clone().any(|node| node.has_tag_name("Clock") && node.attribute("causality") == Some("input")) {
            return Err("it has clocks for the importer to tick, which needs event mode; export it without them".into());
        }
        let variables = variables::read(&variables.collect::<Vec<_>>(), version)?;
        Ok(Self {
            version,
            identifier: interface
                .attribute("modelIdentifier")
                .filter(is_identifier)
                .ok_or("its `modelIdentifier` is missing, or is not a C name")?
                .into(),
            token: root.attribute("guid").or(root.attribute("instantiationToken")).unwrap_or_default().into(),
            tool: root.attribute("generationTool").unwrap_or("an unnamed tool").into(),
            once_per_process: matches!(interface.attribute("canBeInstantiatedOnlyOncePerProcess"), Some("true" | "1")),
            internal_step: interface
                .attribute("fixedInternalStepSize")
                .and_then(|step| step.trim().parse().ok())
                .filter(|&step| step > 0.0),
            places: variables.iter().map(|variable| variable.name.clone()).zip(0..).collect(),
            variables,
        })
    }

    pub fn find(&self, name: &str) -> Option<&Variable> {
        Some(&self.variables[*self.places.get(name)?])
    }

    /// The elements of the array of this name, in rows; none if there is no such array.
    pub fn elements(&self, array: &str) -> Vec<&Variable> {
        let is_in = |name: &str| name.rsplit_once('[').is_some_and(|(start, _)| start == array);
        self.variables.iter().filter(|variable| variable.element.is_some() && is_in(&variable.name)).collect()
    }

    pub fn named(&self, causality: Causality) -> impl Iterator<Item = &str> {
        self.variables
            .iter()
            .filter(move |variable| variable.causality == causality && !variable.is_alias)
            .map(|variable| variable.name.as_str())
    }
}
