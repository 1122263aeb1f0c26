//! The built-in controller, plants and links, stepped one call at a time.

use std::sync::{Arc, Mutex};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde_json::json;
use xiloop::components::linear::ScalarPlant;
use xiloop::components::link::{LinkDevice, Links, link_of};
use xiloop::components::pid::ScalarPid;
use xiloop::components::{Component, Controller, Fault};
use xiloop::sim::Row;

use crate::document;
use crate::error::DeviceError;
use crate::host::lock;

fn positive(dt: f64) -> PyResult<f64> {
    let refuse = || PyValueError::new_err(format!("`dt` must be a positive number of seconds, not {dt}"));
    (dt > 0.0 && dt.is_finite()).then_some(dt).ok_or_else(refuse)
}

/// One tick of the PID. Returns the command and the controller's new memory.
#[pyfunction]
pub fn pid_update(
    gains: (f64, f64, f64, f64),
    memory: (f64, f64),
    setpoint: f64,
    measurement: f64,
    dt: f64,
) -> PyResult<(f64, (f64, f64))> {
    let ((kp, ki, kd, out_max), (integral, previous)) = (gains, memory);
    let mut pid = ScalarPid { kp, ki, kd, out_max, out_min: None, integral, previous };
    Ok((pid.update(setpoint, measurement, positive(dt)?), (pid.integral, pid.previous)))
}

/// A part of the engine that shares its values through `Rc`, with every clone of each inside it.
struct Whole<T>(T);

// SAFETY: no clone of the plant's columns leaves it, so they all move between threads together.
unsafe impl Send for Whole<ScalarPlant> {}

// SAFETY: the device holds the only handle on its observations, and its other fields are `Send`.
unsafe impl Send for Whole<LinkDevice> {}

/// A linear plant, discretised for one tick.
#[pyclass(frozen, module = "xiloop._xiloop")]
pub struct LinearPlant(Mutex<Whole<ScalarPlant>>);

#[pymethods]
impl LinearPlant {
    /// The plant that a spec describes, at rest or in the state of `earlier`.
    #[new]
    fn new(name: &str, spec: &Bound<PyAny>, dt: f64, earlier: Option<&Self>) -> PyResult<Self> {
        let dt = positive(dt)?;
        let step = json!({"name": "step", "setpoint": 1, "duration": dt, "dt": dt});
        let plan =
            document::check(name, &json!({"plant": document::of(spec)?, "device": "pid", "scenarios": [step]}), None)?;
        let earlier = earlier.map(|earlier| lock(&earlier.0));
        let plant = ScalarPlant::new(&plan.plants[0], dt, earlier.as_ref().map(|earlier| &earlier.0))
            .ok_or_else(|| PyValueError::new_err("only a linear plant with one input and one output can be stepped"))?;
        Ok(Self(Mutex::new(Whole(plant))))
    }

    fn step(&self, command: f64) -> f64 {
        lock(&self.0).0.step(command)
    }

    fn output(&self) -> f64 {
        lock(&self.0).0.output()
    }
}

/// A link in the middle of a run. It is of no more use after it has failed.
#[pyclass(module = "xiloop._xiloop")]
pub struct Link {
    /// The device and its next tick.
    run: Mutex<Option<(Whole<LinkDevice>, u64)>>,
    device: Component,
}

impl Link {
    fn talk<T: Send>(
        &self,
        py: Python,
        say: impl FnOnce(&mut LinkDevice, &mut u64) -> Result<T, Fault> + Send,
    ) -> PyResult<T> {
        py.detach(|| {
            let mut run = lock(&self.run);
            let (device, tick) =
                run.as_mut().ok_or_else(|| Fault::Dead("the link has failed; reset() opens it again".into()))?;
            say(&mut device.0, tick).inspect_err(|_| *run = None)
        })
        .map_err(|fault| match fault {
            Fault::Error(why) | Fault::Dead(why) => DeviceError::new_err(why),
            Fault::Overflow => {
                DeviceError::new_err("a value is not finite, or is past the range of the device's floats")
            }
        })
    }
}

#[pymethods]
impl Link {
    /// The link that a spec describes. Nothing is opened until `begin`.
    #[new]
    fn new(name: &str, spec: &Bound<PyAny>) -> PyResult<Self> {
        let step = json!({"name": "step", "setpoint": 1, "duration": 1});
        let plan = json!({"plant": "actuator", "device": document::of(spec)?, "scenarios": [step]});
        let device = document::check(name, &plan, None)?.devices.remove(0);
        let link = link_of(&device).ok_or_else(|| PyValueError::new_err("this device is not on a link"))?;
        let links = Arc::new(Links::new(Arc::default()));
        let open = LinkDevice::new(links, link.clone(), link.addresses[0].clone(), Default::default());
        Ok(Self { run: Mutex::new(Some((Whole(open), 0))), device })
    }

    /// Whether it has not failed.
    fn is_well(&self, py: Python) -> bool {
        py.detach(|| lock(&self.run).is_some())
    }

    fn begin(&self, py: Python) -> PyResult<()> {
        let mut params: Vec<_> = self.device.params.numbers().map(|(name, param)| (name, param.value)).collect();
        // Firmware lets `out_min` follow `out_max` until it is set.
        params.sort_by_key(|param| param.0 == "out_min");
        self.talk(py, |device, tick| device.begin(&params).map(|()| *tick = 0))
    }

    /// Closes the run that `begin` opened, and keeps the connection for the next.
    fn end(&self, py: Python) -> PyResult<()> {
        self.talk(py, |device, _| device.end())
    }

    fn set_setpoint(&self, py: Python, value: f64) -> PyResult<()> {
        self.talk(py, |device, &mut k| device.set_setpoint(Row { k, slot: 0, t: 0.0 }, value))
    }

    fn step(&self, py: Python, measurement: f64, dt: f64) -> PyResult<f64> {
        let (dt, mut command) = (positive(dt)?, [0.0]);
        self.talk(py, |device, tick| {
            device.tick(Row { k: *tick, slot: 0, t: 0.0 }, &[measurement], &mut command, dt).map(|()| *tick += 1)
        })?;
        Ok(command[0])
    }

    fn close(&self, py: Python) {
        py.detach(|| *lock(&self.run) = None);
    }
}
