//! What `modelDescription.xml` says of an FMU's scalar numbers and truth values.

use roxmltree::{Document, Node};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Causality {
    Parameter,
    Input,
    Output,
    Other,
}

/// A variable's type in FMI 3's words. FMI 2's `Real` is `Float64`, and its `Integer` is `Int32`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    Float64,
    Float32,
    Int8,
    UInt8,
    Int16,
    UInt16,
    Int32,
    UInt32,
    Int64,
    UInt64,
    Boolean,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub reference: u32,
    pub kind: Type,
    pub causality: Causality,
    /// Its start value, if it can be given another before the run.
    pub start: Option<f64>,
    /// Its `min` and its `max`.
    pub range: (f64, f64),
}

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
    pub variables: Vec<Variable>,
}

fn child<'a>(node: Node<'a, 'a>, name: &str) -> Option<Node<'a, 'a>> {
    node.children().find(|child| child.has_tag_name(name))
}

fn variable(node: Node, version: u8) -> Option<Variable> {
    use Type::*;
    let typed = if version == 2 { node.first_element_child()? } else { node };
    let kind = match (version, typed.tag_name().name()) {
        (2, "Real") => Float64,
        (2, "Integer" | "Enumeration") => Int32,
        (_, "Enumeration") => Int64,
        (_, name) => [Float64, Float32, Int8, UInt8, Int16, UInt16, Int32, UInt32, Int64, UInt64, Boolean]
            .into_iter()
            .find(|kind| format!("{kind:?}") == name)?,
    };
    let causality = match node.attribute("causality") {
        _ if child(node, "Dimension").is_some() => return None,
        Some("parameter") => Causality::Parameter,
        Some("input") => Causality::Input,
        Some("output") => Causality::Output,
        _ => Causality::Other,
    };
    // Both standards let a variable be set before initialisation only if it is not constant and has a start value.
    // One that is `approx` is only a solver's first guess.
    let settable = node.attribute("variability") != Some("constant")
        && !matches!(node.attribute("initial"), Some("calculated" | "approx"))
        && !matches!(node.attribute("causality"), Some("input" | "structuralParameter"));
    let start = typed.attribute("start").filter(|_| settable).and_then(|start| match start.trim() {
        "true" => Some(1.0),
        "false" => Some(0.0),
        number => number.parse().ok(),
    });
    let declared = typed.attribute("declaredType").and_then(|name| {
        let found = child(node.document().root_element(), "TypeDefinitions")?
            .children()
            .find(|each| each.attribute("name") == Some(name));
        if version == 2 { found?.first_element_child() } else { found }
    });
    let limit =
        |key| typed.attribute(key).or(declared.and_then(|declared| declared.attribute(key)))?.trim().parse().ok();
    Some(Variable {
        range: (limit("min").unwrap_or(f64::NEG_INFINITY), limit("max").unwrap_or(f64::INFINITY)),
        name: node.attribute("name")?.into(),
        reference: node.attribute("valueReference")?.trim().parse().ok()?,
        kind,
        causality,
        start,
    })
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
            variables: variables.filter_map(|node| variable(node, version)).collect(),
        })
    }

    pub fn find(&self, name: &str) -> Option<&Variable> {
        self.variables.iter().find(|variable| variable.name == name)
    }

    pub fn named(&self, causality: Causality) -> impl Iterator<Item = &str> {
        self.variables
            .iter()
            .filter(move |variable| variable.causality == causality)
            .map(|variable| variable.name.as_str())
    }
}
