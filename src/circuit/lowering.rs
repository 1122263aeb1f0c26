//! Lowers a model to a circuit: gives each signal its one writer, and then each reader its signal.

use super::wiring::Wiring;
use super::{Circuit, Node, Refuse, SignalId, Stage};
use crate::components::Side;
use crate::plan::{Model, Name, Requirement};

/// Wires a scenario's model, with all that its requirements read. After a mistake, which goes to `refuse`, the circuit is
/// fit only for further checks.
pub fn wire<'a>(model: &'a Model, requirements: &[&'a Requirement], scenario: &'a Name, refuse: Refuse<'a>) -> Circuit {
    let mut wiring = Wiring::new(model, scenario, refuse);
    let outputs: Vec<Vec<SignalId>> = model.plants.iter().map(|plant| wiring.declare_writes(plant, "plant")).collect();
    let inputs = wiring.declare_inputs();
    let writes: Vec<Vec<SignalId>> =
        model.devices.iter().map(|device| wiring.declare_writes(device, "device")).collect();
    let driven = writes.concat();
    let sensors = wiring.declare_channels(Side::Sensor, &outputs.concat());
    let actuators = wiring.declare_channels(Side::Actuator, &driven);
    wiring.name_the_single_loop();
    let steps = wiring.declare_steps();
    let in_requirements = || requirements.iter().flat_map(|requirement| requirement.read_names());
    let recorded = model.read_names(in_requirements().chain(model.signals.iter().map(|(name, _)| name.text.as_str())));
    let states: Vec<_> = model.plants.iter().map(|plant| wiring.declare_states(plant, &recorded)).collect();
    let read = model.read_names(in_requirements());
    let mut derived = wiring.declare_derived(&read);
    derived.extend(wiring.declare_measured(requirements));

    let mut nodes = Vec::from_iter(wiring.sequence(steps));
    nodes.extend(wiring.inputs(&inputs));
    for ((plant, outputs), shown) in model.plants.iter().zip(outputs).zip(states) {
        nodes.push(wiring.plant(plant, outputs, shown));
    }
    wiring.require_driven(&driven, &read);
    nodes.extend(sensors.into_iter().map(|ends| wiring.channel(Side::Sensor, ends)));
    nodes.extend(model.devices.iter().zip(writes).map(|(device, writes)| wiring.device(device, writes)));
    nodes.extend(actuators.into_iter().map(|ends| wiring.channel(Side::Actuator, ends)));
    nodes.extend(derived.into_iter().map(|(formula, signal)| wiring.derived(formula, signal)));
    mark_late_reads(&mut nodes, wiring.signals.names().len());
    Circuit { signals: wiring.signals, nodes, reacts: wiring.reacts }
}

/// A device gets a signal a row late if it, or a node after it, writes that. A plant's outputs always follow
/// from its inputs of the row before.
fn mark_late_reads(nodes: &mut [Node], signals: usize) {
    let mut is_written = vec![false; signals];
    for Node { pins, stage, .. } in nodes {
        for read in pins.reads.iter_mut().filter(|_| stage.is_in_loop()) {
            read.late = !is_written[read.signal.0] || *stage == Stage::Plant;
        }
        for write in &pins.writes {
            is_written[write.0] = true;
        }
    }
}
