//! The types that a plan may name.

use super::{Role, Type, c, class, equations, fmu, linear, link, log, pid};

static PLANTS: [&Type; 9] = [
    &linear::ACTUATOR,
    &linear::FIRST_ORDER,
    &linear::DC_MOTOR,
    &linear::TRANSFER_FUNCTION,
    &linear::STATE_SPACE,
    &equations::PLANT,
    &fmu::PLANT,
    &log::PLANT,
    &class::PLANT,
];

static DEVICES: [&Type; 8] = [
    &pid::DEVICE,
    &equations::DEVICE,
    &c::DEVICE,
    &fmu::DEVICE,
    &link::PROCESS,
    &link::SOCKET,
    &link::SERIAL,
    &class::DEVICE,
];

pub static DEFAULT_DEVICE: &Type = &pid::DEVICE;

pub fn all(role: Role) -> &'static [&'static Type] {
    match role {
        Role::Plant => &PLANTS,
        Role::Device => &DEVICES,
    }
}

/// The types that are named by a word, and not by a pattern such as `module:Class`.
pub fn named(role: Role) -> impl Iterator<Item = &'static Type> {
    all(role).iter().copied().filter(|each| !each.name.contains(':'))
}

/// The type that a plan's `type` names, in any letter case.
pub fn find(role: Role, name: &str) -> Option<&'static Type> {
    let is_it =
        |each: &&Type| each.name.eq_ignore_ascii_case(name.trim()) || each.name.contains(':') && name.contains(':');
    all(role).iter().copied().find(is_it)
}
