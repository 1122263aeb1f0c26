//! The parameter paths into a scenario's loop.

use super::{Domain, Model, Name, Number, Params, Profile, Quantity};
use crate::components::{Component, Setting, Side, Unlisted};
use crate::plan::read::{listed, suggest};

/// What a path leads to.
pub(crate) enum Slot<'a> {
    Number(&'a mut Number),
    Quantity(&'a mut Quantity),
    Profile(&'a mut Profile, Domain),
}

impl<'a> Slot<'a> {
    /// The single number there, if that is what it is.
    pub fn number(self) -> Option<&'a mut Number> {
        match self {
            Self::Number(number)
            | Self::Quantity(Quantity::Number(number))
            | Self::Profile(Profile::Number(number), _) => Some(number),
            Self::Quantity(Quantity::List(list)) if list.len() == 1 => list.first_mut(),
            Self::Quantity(Quantity::Matrix(rows)) if rows.concat().len() == 1 => rows[0].first_mut(),
            _ => None,
        }
    }
}

impl Model {
    /// The plant or the device that a path leads into, and the rest of the path.
    fn owner<'p>(&mut self, path: &'p str) -> Option<(&mut Component, &'p str)> {
        let (components, path) = match path.split_once('.')? {
            ("plant", rest) => (&mut self.plants, rest),
            ("device", rest) => (&mut self.devices, rest),
            _ => return None,
        };
        let rest = |component: &Component| path.strip_prefix(&component.name.as_ref()?.text)?.strip_prefix('.');
        let named = components.iter().enumerate().find_map(|(i, component)| Some((i, rest(component)?)));
        let (place, rest) = named.or((components.len() == 1).then_some((0, path)))?;
        Some((&mut components[place], rest))
    }

    /// Follows a path. An input or a channel's key that is not there yet is added, with no value.
    pub(crate) fn slot(&mut self, path: &Name) -> Option<Slot<'_>> {
        let unset = |domain| Profile::Number(Number::new(f64::NAN, domain));
        match path.text.split_once('.').unwrap_or(("", &path.text)) {
            ("params", name) => self.params.find_mut(name).map(Slot::Quantity),
            ("plant" | "device", _) => {
                let (owner, name) = self.owner(&path.text)?;
                if owner.params.find(name).is_none()
                    && let Unlisted::Starts(value) = owner.kind.unlisted(name)
                {
                    owner.params.0.push((name.into(), value));
                }
                element(&mut owner.params, name)
            }
            ("", name @ ("setpoint" | "disturbance")) | ("inputs", name) => {
                if name == path.text && !self.inputs.iter().any(|input| input.0.text == name) {
                    self.inputs.push((path.clone(), unset(Domain::Any)));
                }
                let input = self.inputs.iter_mut().find(|input| input.0.text == name)?;
                Some(Slot::Profile(&mut input.1, Domain::Any))
            }
            (group, rest) => {
                let side = Side::of_group(group)?;
                let (signal, key) = rest.rsplit_once('.')?;
                let setting = Setting::ALL.into_iter().find(|setting| setting.key().name == key)?;
                let settings = &mut self.channel(side, &Name::new(signal, path.at)).settings;
                let profile = settings.entry(setting).or_insert_with(|| unset(setting.domain()));
                let slot = Slot::Profile(profile, setting.domain());
                if setting.varies() { Some(slot) } else { slot.number().map(Slot::Number) }
            }
        }
    }

    /// Whether the number that a path leads to has been given a value that no other may replace.
    pub(crate) fn is_pinned(&mut self, path: &Name) -> bool {
        self.slot(path).and_then(Slot::number).is_some_and(|number| number.pinned)
    }

    /// Whether anything in the loop can depend on what a path leads to.
    pub(crate) fn depends_on(&mut self, path: &str) -> bool {
        self.owner(path).is_none_or(|(owner, name)| owner.kind.depends_on(name))
    }

    /// Gives firmware a parameter that the plan does not mention. Only the firmware knows if it has one.
    pub(crate) fn declare(&mut self, path: &str) {
        if let Some((owner, name)) = self.owner(path)
            && owner.params.find(name).is_none()
            && matches!(owner.kind.unlisted(name), Unlisted::Unknown { can_be_sent: true })
        {
            owner.params.0.push((name.into(), Quantity::Number(Number::new(0.0, Domain::Any))));
        }
    }

    /// Why a path leads nowhere.
    pub(crate) fn no_such_path(&mut self, path: &str) -> String {
        if let Some((owner, name)) = self.owner(path) {
            match owner.kind.unlisted(name) {
                Unlisted::Unknown { .. } => {
                    let known = listed(&owner.params.names().collect::<Vec<_>>());
                    return format!(
                        "`{path}` has no base value, and firmware keeps the last one sent; add `{name}` to the device's `params` ({known})"
                    );
                }
                Unlisted::Refused(why) => return why,
                Unlisted::Absent | Unlisted::Starts(_) => {}
            }
        }
        let paths = match path.rsplit_once('.') {
            Some((channel, _)) if path.split('.').next().and_then(Side::of_group).is_some() => {
                Setting::ALL.map(|setting| format!("{channel}.{}", setting.key().name)).into()
            }
            _ => self.paths(),
        };
        if self.params.find(path).is_some() {
            return format!("there is no parameter `{path}`; did you mean `params.{path}`?");
        }
        format!("there is no parameter `{path}`; {}", suggest(path, paths.iter().map(String::as_str)))
    }

    /// The paths of the setpoint, the parameters and the inputs.
    fn paths(&self) -> Vec<String> {
        let mut paths = vec!["setpoint".to_owned()];
        paths.extend(self.params.names().map(|name| format!("params.{name}")));
        for (group, components) in [("plant", &self.plants), ("device", &self.devices)] {
            for component in components {
                let owner = match &component.name {
                    Some(name) if components.len() > 1 => format!("{group}.{name}"),
                    _ => group.into(),
                };
                paths.extend(component.params.names().map(|name| format!("{owner}.{name}")));
            }
        }
        let inputs = self.inputs.iter().filter(|input| input.0.text != "setpoint");
        paths.extend(inputs.map(|input| format!("inputs.{}", input.0)));
        paths
    }
}

/// A parameter, or one element of it, such as `den.1` or `A.0.1`.
fn element<'a>(params: &'a mut Params, path: &str) -> Option<Slot<'a>> {
    if params.find(path).is_some() {
        return params.find_mut(path).map(Slot::Quantity);
    }
    let (name, indices) = path.split_once('.')?;
    let indices: Vec<usize> = indices.split('.').map(|index| index.parse().ok()).collect::<Option<_>>()?;
    let number = match (params.find_mut(name)?, &indices[..]) {
        (Quantity::List(list), &[i]) => list.get_mut(i),
        (Quantity::Matrix(rows), &[i]) => {
            let is_vector = rows.len() == 1 || rows[0].len() == 1;
            rows.iter_mut().flatten().nth(i).filter(|_| is_vector)
        }
        (Quantity::Matrix(rows), &[i, j]) => rows.get_mut(i)?.get_mut(j),
        _ => None,
    };
    number.map(Slot::Number)
}
