//! The variables of `modelDescription.xml`. An array is a variable for each element, and an alias one more.

use std::collections::HashMap;

use roxmltree::Node;

/// The most elements in all of an FMU's arrays.
const MAX_ELEMENTS: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Causality {
    Parameter,
    Input,
    Output,
    Other,
}

/// A variable's type in FMI 3's words. FMI 2's `Real` is `Float64`, and its `Integer` is `Int32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
    String,
}

#[derive(Clone, Debug)]
pub enum Start {
    Number(f64),
    Text(String),
}

/// A variable's place in its array.
#[derive(Clone, Debug)]
pub struct Element {
    pub index: usize,
    /// The start value of each of the array's elements, in rows.
    pub starts: std::sync::Arc<[f64]>,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub reference: u32,
    pub kind: Type,
    pub causality: Causality,
    /// Its start value, if it can be given another before the run.
    pub start: Option<Start>,
    /// Its `min` and its `max`.
    pub range: (f64, f64),
    pub element: Option<Element>,
    /// Whether it is another name of a variable that is listed too.
    pub is_alias: bool,
}

impl Variable {
    /// What all names of one value have in common.
    pub fn identity(&self) -> (u32, Type, Option<usize>) {
        (self.reference, self.kind, self.element.as_ref().map(|element| element.index))
    }
}

pub(super) fn child<'a>(node: Node<'a, 'a>, name: &str) -> Option<Node<'a, 'a>> {
    node.children().find(|child| child.has_tag_name(name))
}

fn number(text: &str) -> Option<f64> {
    match text.trim() {
        "true" => Some(1.0),
        "false" => Some(0.0),
        number => number.parse().ok(),
    }
}

/// A variable as if it were no array. None if its type is of no use to a plan.
fn scalar(node: Node, version: u8) -> Option<Variable> {
    use Type::*;
    let typed = if version == 2 { node.first_element_child()? } else { node };
    let kind = match (version, typed.tag_name().name()) {
        (2, "Real") => Float64,
        (2, "Integer" | "Enumeration") => Int32,
        (_, "Enumeration") => Int64,
        (_, name) => [Float64, Float32, Int8, UInt8, Int16, UInt16, Int32, UInt32, Int64, UInt64, Boolean, String]
            .into_iter()
            .find(|kind| format!("{kind:?}") == name)?,
    };
    let causality = match node.attribute("causality") {
        Some("parameter") => Causality::Parameter,
        Some("input") if kind != String => Causality::Input,
        Some("output") if kind != String => Causality::Output,
        _ => Causality::Other,
    };
    // Both standards let a variable be set before initialisation only if it is not constant and has a start value.
    // One that is `approx` is only a solver's first guess.
    let settable = node.attribute("variability") != Some("constant")
        && !matches!(node.attribute("initial"), Some("calculated" | "approx"))
        && !matches!(node.attribute("causality"), Some("input" | "structuralParameter"));
    let text = typed.attribute("start").or_else(|| child(node, "Start")?.attribute("value"));
    let start = text.filter(|_| settable).and_then(|text| match kind {
        String => Some(Start::Text(text.into())),
        _ => number(text.split_whitespace().next()?).map(Start::Number),
    });
    let declared = typed.attribute("declaredType").and_then(|name| {
        let types = child(node.document().root_element(), "TypeDefinitions")?;
        let found = types.children().find(|each| each.attribute("name") == Some(name));
        if version == 2 { found?.first_element_child() } else { found }
    });
    let limit = |key| number(typed.attribute(key).or(declared.and_then(|declared| declared.attribute(key)))?);
    Some(Variable {
        range: (limit("min").unwrap_or(f64::NEG_INFINITY), limit("max").unwrap_or(f64::INFINITY)),
        name: node.attribute("name")?.into(),
        reference: node.attribute("valueReference")?.trim().parse().ok()?,
        kind,
        causality,
        start,
        element: None,
        is_alias: false,
    })
}

/// The size of each of an array's dimensions. One may be the start value of another variable.
fn dimensions(node: Node, by_reference: &HashMap<&str, Node>) -> Option<Vec<usize>> {
    let size = |dimension: Node| {
        let holder =
            dimension.attribute("valueReference").map_or(Some(&dimension), |other| by_reference.get(other.trim()))?;
        holder.attribute("start")?.trim().parse().ok()
    };
    node.children().filter(|child| child.has_tag_name("Dimension")).map(size).collect()
}

/// An array's elements, named from 1 as in `gain[1,2]`. A single start value stands for all.
fn elements(array: &Variable, sizes: &[usize], start: Option<&str>) -> Vec<Variable> {
    let given: Vec<f64> = start.unwrap_or_default().split_whitespace().filter_map(number).collect();
    let start = |index: usize| given.get(index).or(given.first()).copied().unwrap_or(0.0);
    let starts: std::sync::Arc<[f64]> = (0..sizes.iter().product()).map(start).collect();
    let element = |index: usize| {
        let along = |axis: usize| index / sizes[axis + 1..].iter().product::<usize>() % sizes[axis] + 1;
        let indices: Vec<String> = (0..sizes.len()).map(|axis| along(axis).to_string()).collect();
        Variable {
            name: format!("{}[{}]", array.name, indices.join(",")),
            start: array.start.as_ref().map(|_| Start::Number(starts[index])),
            element: Some(Element { index, starts: starts.clone() }),
            ..array.clone()
        }
    };
    (0..starts.len()).map(element).collect()
}

/// In FMI 2, variables of one type and reference are one. Each stands for the one that can be set, or else is an output.
fn join_aliases(variables: &mut [Variable]) {
    let rank = |variable: &Variable| match variable.causality {
        _ if variable.causality == Causality::Input || variable.start.is_some() => 0,
        Causality::Output => 1,
        _ => 2,
    };
    let mut chief: HashMap<_, Variable> = HashMap::new();
    for variable in variables.iter() {
        let known = chief.entry(variable.identity()).or_insert_with(|| variable.clone());
        if rank(variable) < rank(known) {
            *known = variable.clone();
        }
    }
    for variable in variables {
        let chief = &chief[&variable.identity()];
        // An output that only repeats an input or a parameter is still an output.
        if variable.name != chief.name
            && (variable.causality != Causality::Output || chief.causality == Causality::Output)
        {
            *variable = Variable { name: std::mem::take(&mut variable.name), is_alias: true, ..chief.clone() };
        }
    }
}

pub(super) fn read(nodes: &[Node], version: u8) -> Result<Vec<Variable>, String> {
    let by_reference =
        nodes.iter().filter_map(|&node| Some((node.attribute("valueReference")?.trim(), node))).collect();
    let mut variables = Vec::new();
    for &node in nodes {
        let Some(own) = scalar(node, version) else { continue };
        let sizes = dimensions(node, &by_reference)
            .ok_or_else(|| format!("the size of its array `{}` is not given", own.name))?;
        let aliases =
            node.children().filter(|child| child.has_tag_name("Alias")).filter_map(|alias| alias.attribute("name"));
        let aliases = aliases.map(|name| Variable { name: name.into(), is_alias: true, ..own.clone() });
        for named in [own.clone()].into_iter().chain(aliases) {
            let count = sizes.iter().fold(1, |count: usize, &size| count.saturating_mul(size));
            if sizes.is_empty() {
                variables.push(named);
            } else if count.saturating_add(variables.len()) > MAX_ELEMENTS {
                return Err(format!("its arrays are past the limit of {MAX_ELEMENTS} elements"));
            } else if named.kind != Type::String {
                variables.extend(elements(&named, &sizes, node.attribute("start")));
            }
        }
    }
    if version == 2 {
        join_aliases(&mut variables);
    }
    Ok(variables)
}
