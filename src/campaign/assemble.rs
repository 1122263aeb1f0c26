//! A scenario's model as blocks wired to columns.

use std::cell::RefCell;
use std::rc::Rc;

use super::adapters::{ClassBlock, FmuBlock};
use super::context::{Context, key};
use super::fused::{self, Fused};
use super::worker::Shared;
use crate::device::{CDevice, EquationDevice, LinkDevice, Observations, OneLane, Pacer, Pid, Pins, Pulse};
use crate::fmi::Fmu;
use crate::judge::Injector;
use crate::plan::{Address, Device, DeviceKind, Loop, Model, PlantKind, Profile, Scenario};
use crate::plant::{ChannelBlock, EquationPlant, Equations, ForeignPlant, Input, Linear, Logged, Terminals};
use crate::sim::random::Stream;
use crate::sim::{Block, Chain, Column, Every, Extremes, LANES, Pack, Rig, Shape, Stepper, split_ticks};

/// Bytes of the first-level cache that a tile, and that the blocks' coefficients, may each take.
const TILE_BYTES: usize = 32 << 10;
const COEFFICIENT_BYTES: usize = 16 << 10;

/// Bytes that one batch may spend on dead times.
const DELAY_BYTES: f64 = (32 << 20) as f64;

/// What a rig needs from the job that it runs in.
#[derive(Clone)]
pub(super) struct Workshop<'a> {
    pub context: &'a Context<'a>,
    pub scenario: &'a Scenario,
    /// The boards that the job holds.
    pub boards: &'a [Address],
    pub seen: Rc<RefCell<Observations>>,
    /// Present in a child process, the only place where foreign code is called.
    pub shared: Option<Shared>,
}

impl Loop {
    /// Whether it runs native code that is not ours, and so belongs in a child process.
    pub(super) fn is_foreign(&self) -> bool {
        self.model.devices.iter().any(|device| matches!(device.kind, DeviceKind::C(_)))
            || self.model.fmus().next().is_some()
    }

    pub(super) fn has_link(&self) -> bool {
        self.model.devices.iter().any(|device| device.link().is_some())
    }

    pub(super) fn has_class(&self) -> bool {
        self.model.classes().next().is_some()
    }

    fn is_fused(&self) -> bool {
        let Model { plant, devices, inputs, sensors, actuators } = &self.model;
        let disturbed = self.model.is_disturbed();
        let setpoints: Vec<_> = inputs.iter().filter(|input| !disturbed || input.0.text != "disturbance").collect();
        let ([device], [(input, _)]) = (&devices[..], &setpoints[..]) else {
            return false;
        };
        let order = || match &plant.kind {
            PlantKind::Linear { model, .. } => Linear::plain_order(*model, &plant.params),
            PlantKind::Equations(dynamics) if !disturbed => {
                Equations::new(plant, dynamics, 1, self.timeline.dt()).plain_order()
            }
            _ => None,
        };
        let place = |name: &crate::plan::Name| self.signals.place(&name.text);
        matches!(device.kind, DeviceKind::Pid(_))
            && device.period.is_none()
            && self.probe.is_none()
            && sensors.is_empty()
            && actuators.is_empty()
            && self.signals.names.len() == 3 + usize::from(disturbed)
            && plant.inputs.len() == 1
            && device.reads.iter().map(place).eq([place(input), place(&plant.outputs[0])])
            && order().is_some_and(|order| order <= fused::MAX_ORDER)
    }
}

impl<'a> Workshop<'a> {
    /// The most lanes that suit a loop.
    pub fn lanes(&self, wired: &Loop) -> usize {
        let plant = &wired.model.plant;
        let states = match &plant.kind {
            PlantKind::Linear { .. } => plant.params.list("den").len().max(plant.params.list("initial").len()).max(2),
            PlantKind::Equations(dynamics) => dynamics.states.len(),
            _ => 0,
        };
        let packs_each = match plant.kind {
            PlantKind::Equations(_) => 8 + 10 * states,
            _ => 12 + states * if plant.params.vary() { states + 1 } else { 1 },
        };
        let (rows, dt) = (self.scenario.timeline.rows() as f64, self.scenario.timeline.dt());
        let delay_rows: f64 = wired
            .model
            .delays()
            .map(|delay| if delay.swept.is_some() { rows } else { rows.min(delay.value / dt) })
            .sum();
        let width = match () {
            () if wired.has_link() || wired.has_class() => return 1,
            () if wired.is_foreign() => 2,
            () if wired.is_fused() => fused::width(),
            () => (COEFFICIENT_BYTES / (packs_each * size_of::<Pack>())).clamp(4, 8),
        };
        LANES * width.min((DELAY_BYTES / (delay_rows.max(1.0) * size_of::<Pack>() as f64)) as usize).max(1)
    }

    /// A tile for so many lanes, with room for `spare` columns more than the loop's own.
    pub fn shape(&self, wired: &Loop, lanes: usize, spare: usize) -> Shape {
        let width = Some(lanes.div_ceil(LANES)).filter(|&width| width != 3).unwrap_or(4);
        let held = wired.model.inputs.iter().filter(|input| matches!(input.1, Profile::Number(_))).count();
        let fitting = TILE_BYTES / ((wired.signals.names.len() - held + spare).max(1) * width * size_of::<Pack>());
        Shape { width, rows: 1 << fitting.clamp(16, 64).ilog2() }
    }

    /// A rig whose signals are all played back by a stepper that `make` gives.
    pub fn played<T: Stepper + 'a>(&self, wired: &Loop, shape: Shape, make: impl FnOnce(&[Column]) -> T) -> Rig<'a> {
        let signals: Vec<Column> = wired.signals.names.iter().map(|_| Column::tiled(shape)).collect();
        let stepper = Box::new(make(&signals));
        Rig::new(shape, signals, wired.timeline.clone(), stepper)
    }

    /// A rig that runs the loop in this process.
    pub fn rig(&self, wired: &Loop, mut shape: Shape) -> Rig<'a> {
        let (Loop { model, signals, .. }, timeline, realtime) =
            (wired, &wired.timeline, self.context.settings.realtime);
        if realtime || wired.has_link() || wired.has_class() && self.context.settings.live {
            shape.rows = 1;
        }
        let is_number =
            |name: &str| model.inputs.iter().any(|input| input.0.text == name && matches!(input.1, Profile::Number(_)));
        let columns: Vec<Column> = signals
            .names
            .iter()
            .map(|name| if is_number(name) { Column::held(shape.width) } else { Column::tiled(shape) })
            .collect();
        let own = |name: &str| columns[signals.place(name)].clone();
        let through = |name: &str, suffix: &str| columns[signals.through(name, suffix)].clone();
        let mut inputs: Vec<Input> =
            model.inputs.iter().map(|(name, profile)| Input::new(profile, own(&name.text), timeline)).collect();
        let terminals = Terminals {
            inputs: model.plant.inputs.iter().map(|input| through(&input.text, "applied")).collect(),
            disturbance: model.is_disturbed().then(|| own("disturbance")),
            outputs: model.plant.outputs.iter().map(|output| own(&output.text)).collect(),
        };
        let pins = |place: usize| {
            let device = &model.devices[place];
            let read = |name: &crate::plan::Name| match wired.source(place, &name.text) {
                (signal, true) => columns[signal].previous(),
                (signal, false) => columns[signal].clone(),
            };
            let writes = device.writes.iter().map(|name| own(&name.text)).collect();
            Pins { reads: device.reads.iter().map(read).collect(), writes, dt: device.period.unwrap_or(timeline.dt()) }
        };

        let (mut equations, mut linear) = (None, None);
        match &model.plant.kind {
            PlantKind::Linear { model: kind, solver } => {
                linear = Some(Linear::built_in(*kind, *solver, &model.plant.params, terminals.clone(), timeline))
            }
            PlantKind::Equations(dynamics) => {
                linear = equations
                    .insert(Equations::new(&model.plant, dynamics, shape.width, timeline.dt()))
                    .as_linear(&terminals, timeline)
            }
            _ => {}
        }
        if let [Device { kind: DeviceKind::Pid(options), params, writes, .. }] = &model.devices[..]
            && let Some(plant) = linear.take_if(|_| wired.is_fused() && !realtime && shape.width <= fused::width())
        {
            let (pid, mut columns) = (Pid::new(*options, params, pins(0)), columns.clone());
            let ends = [(&model.plant.outputs[0], Extremes::Both), (&writes[0], Extremes::Peak)].map(|(name, kind)| {
                let column = &mut columns[signals.place(&name.text)];
                *column = column.with_extremes(kind);
                column.clone()
            });
            if model.is_disturbed() && model.inputs[0].0.text == "disturbance" {
                inputs.reverse();
            }
            let fused = Fused::new(inputs, pid, plant, ends);
            return Rig::new(shape, columns, timeline.clone(), Box::new(fused));
        }
        let plant: Box<dyn Block> = match (&model.plant.kind, linear, equations) {
            (_, Some(linear), _) => Box::new(linear),
            (_, _, Some(equations)) => Box::new(EquationPlant::new(equations, terminals, timeline)),
            (PlantKind::Fmu(fmu), ..) => {
                let [inputs, outputs] = [&model.plant.inputs, &model.plant.outputs]
                    .map(|names| names.iter().map(ToString::to_string).collect());
                Box::new(ForeignPlant::new(self.fmu(fmu, inputs, outputs), &model.plant, terminals, timeline.dt()))
            }
            (PlantKind::Class(class), ..) => Box::new(ForeignPlant::new(
                ClassBlock { class: class.clone(), instance: None },
                &model.plant,
                terminals,
                timeline.dt(),
            )),
            (PlantKind::Linear { .. } | PlantKind::Equations(_), ..) => unreachable!("these were made above"),
            (PlantKind::Log(recording), ..) => {
                Box::new(Logged { recording: recording.clone(), outputs: terminals.outputs })
            }
        };

        let mut chain = Chain::default();
        if realtime {
            chain.blocks.push(Box::new(Pacer::new(timeline.dt(), self.seen.clone())));
        }
        chain.blocks.extend(inputs.into_iter().map(|input| Box::new(input) as Box<dyn Block>));
        chain.plant = Some(chain.blocks.len());
        chain.blocks.push(plant);
        let injector = |written: &[crate::plan::Name]| {
            let probe =
                wired.probe.filter(|probe| written.iter().any(|name| signals.place(&name.text) == probe.signal));
            probe.map(|probe| Box::new(Injector::new(probe, columns[probe.signal].clone())) as Box<dyn Block>)
        };
        chain.blocks.extend(injector(&model.plant.outputs));
        let noise = Stream::new(self.context.plan.sweep.seed).named(&self.scenario.name.text);
        let channel = |channel: &crate::plan::Channel, group: &str, suffix: &str| -> Box<dyn Block> {
            let (signal, noise) = (&channel.signal.text, noise.named(&format!("{group}.{}.noise", channel.signal)));
            Box::new(ChannelBlock::new(
                channel,
                group == "sensors",
                [own(signal), through(signal, suffix)],
                noise,
                timeline,
            ))
        };
        chain.blocks.extend(model.sensors.iter().map(|sensor| channel(sensor, "sensors", "sensed")));
        for (place, device) in model.devices.iter().enumerate() {
            chain.blocks.extend([self.device(device, pins(place))].into_iter().chain(injector(&device.writes)));
        }
        chain.blocks.extend(model.actuators.iter().map(|actuator| channel(actuator, "actuators", "applied")));
        chain.blocks.extend(self.shared.map(|shared| Box::new(shared.witness(&columns)) as Box<dyn Block>));
        let mut rig = Rig::new(shape, columns, timeline.clone(), Box::new(chain));
        if let Some(class) = model.classes().find_map(|class| class.class.clone()) {
            let waits = realtime || wired.has_link();
            rig.host = Some(Box::new(move |run| class.host(waits, run)));
        }
        rig
    }

    /// What was built from C code or from an FMU's file, and the pulse to call it under.
    fn foreign(&self, source: &dyn std::fmt::Debug) -> (std::path::PathBuf, Pulse) {
        let built = self.context.built().as_ref().expect("nothing runs unless it was built");
        (built.paths[&key(source)].clone(), self.shared.expect("foreign code runs in a child process").pulse())
    }

    fn fmu(&self, fmu: &std::sync::Arc<Fmu>, inputs: Vec<String>, outputs: Vec<String>) -> FmuBlock {
        let (folder, pulse) = self.foreign(&fmu.file);
        FmuBlock { fmu: fmu.clone(), folder, inputs, outputs, pulse, slave: None }
    }

    fn device(&self, device: &Device, pins: Pins) -> Box<dyn Block> {
        let (writes, ticks) = (pins.writes.clone(), split_ticks(pins.dt, self.scenario.timeline.dt()).0);
        let block: Box<dyn Block> = match &device.kind {
            DeviceKind::Pid(options) => Box::new(Pid::new(*options, &device.params, pins)),
            DeviceKind::Equations(logic) => Box::new(EquationDevice::new(device, logic, pins)),
            DeviceKind::C(code) => {
                let (library, pulse) = self.foreign(code);
                Box::new(OneLane::new(CDevice::new(library, pulse, &pins), device, pins))
            }
            DeviceKind::Fmu(own) => {
                let mut inputs = own.inputs.clone();
                device
                    .reads
                    .iter()
                    .position(|name| name.text == "setpoint")
                    .into_iter()
                    .for_each(|place| inputs[place..].rotate_left(1));
                Box::new(OneLane::new(self.fmu(&own.fmu, inputs, own.outputs.clone()), device, pins))
            }
            DeviceKind::Class(class) => {
                Box::new(OneLane::new(ClassBlock { class: class.clone(), instance: None }, device, pins))
            }
            DeviceKind::Link(link) => {
                let address =
                    link.addresses.iter().find(|address| self.boards.contains(address)).unwrap_or(&link.addresses[0]);
                Box::new(OneLane::new(
                    LinkDevice::new(self.context.links.clone(), link.clone(), address.clone(), self.seen.clone()),
                    device,
                    pins,
                ))
            }
        };
        if ticks > 1 { Box::new(Every::new(ticks, block, &writes)) } else { block }
    }
}
