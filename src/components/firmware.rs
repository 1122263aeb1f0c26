//! What C code and linked boards have in common: parameters that travel by name.

use super::{Declaration, Unlisted};
use crate::plan::read::Reader;
use crate::plan::{Carrier, Params, Rule};

/// The most bytes of a parameter's name that fit in a line of the protocol.
const LONGEST_NAME: usize = 64;

/// Seconds that firmware may take over one request, unless the plan says otherwise.
pub const TIMEOUT_S: f64 = 2.0;

fn can_be_sent(name: &str) -> bool {
    (1..=LONGEST_NAME).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_graphic()) && name != "setpoint"
}

pub fn unlisted(name: &str) -> Unlisted {
    Unlisted::Unknown { can_be_sent: can_be_sent(name) }
}

pub fn rules(params: &Params, carrier: Carrier) -> Vec<Rule> {
    params.numbers().map(|(name, value)| Rule::Carried { name: name.into(), value, carrier }).collect()
}

pub fn read_params(reader: &Reader, declaration: &mut Declaration) {
    for (name, quantity) in reader.free_params(declaration.node) {
        if declaration.of_type.keys.iter().any(|key| key.name == name.text) && name.text != "timeout" {
            reader.refuse(name.at, format!("`{name}` goes beside `params`, not under it"));
        } else if !can_be_sent(&name.text) {
            let shown = name.text.escape_debug();
            reader.refuse(
                name.at,
                format!("firmware cannot be sent a parameter called `{shown}`; use ASCII with no spaces"),
            );
        }
        declaration.params.0.push((name.text, quantity));
    }
}
