//! Which of an FMU's variables a plan's names stand for.

use std::collections::HashMap;

use crate::components::Unlisted;
use crate::fmi::{Causality, Description, Start, Type, Variable};
use crate::plan::read::{Node, Reader, listed, suggest};
use crate::plan::{Domain, Name, Number, Params, Quantity};

pub fn parameter(fmu: &Description, name: &str) -> Unlisted {
    let Some(variable) = fmu.find(name) else {
        if let Some(first) = fmu.elements(name).first() {
            return Unlisted::Refused(format!(
                "the FMU's `{name}` is an array; name an element, such as `{}`",
                first.name
            ));
        }
        let settable = fmu.variables.iter().filter(|variable| variable.start.is_some());
        let hint = suggest(name, settable.map(|variable| variable.name.as_str()));
        return Unlisted::Refused(format!("the FMU has no parameter `{name}`; {hint}"));
    };
    let domain = if variable.kind == Type::Boolean { Domain::Truth } else { Domain::Any };
    match &variable.start {
        Some(Start::Number(start)) => Unlisted::Starts(Quantity::Number(Number::new(*start, domain))),
        Some(Start::Text(start)) => Unlisted::Starts(Quantity::Text(start.clone())),
        None => Unlisted::Refused(format!(
            "the FMU's `{name}` cannot be set: it is a constant, an input, calculated or only a solver's guess; make it a parameter, and export the FMU again"
        )),
    }
}

/// Refuses two names of one variable, since one would undo the other.
fn check_distinct<'n>(reader: &Reader, fmu: &Description, names: impl Iterator<Item = &'n Name>) {
    let mut seen = HashMap::new();
    for name in names {
        if let Some(first) = fmu.find(&name.text).and_then(|variable| seen.insert(variable.identity(), name)) {
            reader.refuse(name.at, format!("`{name}` and `{first}` are one variable of the FMU; give only one"));
        }
    }
}

/// The values under `params`. A list gives each element of an array its own.
pub fn read_params(reader: &Reader, fmu: &Description, node: &Node) -> Params {
    let mut given: Vec<(Name, &Node)> = Vec::new();
    for (name, value) in node.get("params").map(|given| reader.entries(given, "`params`")).unwrap_or_default() {
        let elements = fmu.elements(&name.text);
        let items: Vec<&Node> = reader.items(value).iter().flat_map(|row| reader.items(row)).collect();
        if elements.is_empty() {
            given.push((name, value));
        } else if items.len() == elements.len() {
            given.extend(elements.iter().map(|element| Name::new(&element.name, name.at)).zip(items));
        } else {
            reader.refuse(value.at, format!("the FMU's `{name}` takes {} values, not {}", elements.len(), items.len()));
        }
    }
    check_distinct(reader, fmu, given.iter().map(|(name, _)| name));
    let mut params = Params::default();
    for (name, value) in given {
        match parameter(fmu, &name.text) {
            Unlisted::Starts(mut quantity) => {
                reader.assign(&mut quantity, value, &name.text);
                params.0.push((name.text, quantity));
            }
            Unlisted::Refused(why) => reader.refuse(name.at, why),
            Unlisted::Absent | Unlisted::Unknown { .. } => {}
        }
    }
    params
}

/// The signals under a key, and the FMU's variables that they stand for. By default they are all those of a causality.
///
/// Where all but one are named, that one may have any name. No more may, since their order could be wrong unseen.
pub fn signals(
    reader: &Reader,
    fmu: &Description,
    node: &Node,
    key: &str,
    causality: Causality,
) -> (Vec<Name>, Vec<String>) {
    let own: Vec<&str> = fmu.named(causality).collect();
    let Some(given) = node.get(key) else {
        let usable = own.iter().filter(|name| !["t", "run"].contains(name));
        return usable.map(|&name| (Name::new(name, node.at), name.to_owned())).unzip();
    };
    let names = reader.names(given, key);
    let fits = |found: &&Variable| {
        found.kind != Type::String && (causality == Causality::Output || found.causality == causality)
    };
    let find = |name: &str| fmu.find(name).filter(fits).map(Variable::identity);
    if causality == Causality::Input {
        check_distinct(reader, fmu, names.iter());
    }
    let mut variables: Vec<String> = names.iter().map(|name| name.text.clone()).collect();
    let named: Vec<_> = names.iter().map(|name| find(&name.text)).collect();
    let left: Vec<&str> = own.iter().copied().filter(|name| !named.contains(&find(name))).collect();
    let unknown: Vec<usize> = (0..names.len()).filter(|&place| named[place].is_none()).collect();
    let is_renamed = |place: &usize| fmu.find(&names[*place].text).is_none();
    // A plan that has been sealed was run with its names in the FMU's order.
    if unknown.len() == left.len()
        && (left.len() == 1 && unknown.iter().all(is_renamed) || reader.options.sealed.is_some())
    {
        for (place, name) in unknown.into_iter().zip(left) {
            variables[place] = name.into();
        }
        return (names, variables);
    }
    for name in unknown.into_iter().map(|place| &names[place]) {
        reader.refuse(name.at, format!("`{name}` cannot be among the FMU's {key}; those are {}", listed(&own)));
    }
    (names, variables)
}
