//! Traces into a file of the `telemetry` table.

use std::path::PathBuf;

use super::{Folder, Staged};
use crate::table::{Encoding, ParquetWriter, Values};
use crate::{Error, Result};

/// A row group ends once it has this many values in all. Reading one run decodes a group or two.
const GROUP_VALUES: usize = 1 << 18;

pub struct TelemetryWriter {
    writer: ParquetWriter<Staged>,
    path: PathBuf,
    run: Vec<i64>,
    /// `t`, then each signal.
    columns: Vec<Vec<f64>>,
}

impl TelemetryWriter {
    pub fn new(folder: &Folder, name: &str) -> Result<Self> {
        let (file, outline) = (folder.stage(name)?, &folder.campaign.outline);
        // The times of short runs repeat within a row group.
        let repeats = outline.scenarios.iter().all(|scenario| scenario.rows <= 20_000);
        let time = if repeats { Encoding::Repeating } else { Encoding::Smooth };
        let signals = outline.signals.iter().map(|name| (name.clone(), Encoding::Smooth));
        let names: Vec<_> =
            [("run".into(), Encoding::Stretches), ("t".into(), time)].into_iter().chain(signals).collect();
        let path = file.path.clone();
        let writer = ParquetWriter::new(file, &names).map_err(Error::io("write", &path))?;
        Ok(Self { writer, path, run: Vec::new(), columns: vec![Vec::new(); names.len() - 1] })
    }

    /// Adds rows of a run. `values` gives those of each column of signals that the run has.
    pub fn add<'v>(&mut self, run: u64, times: &[f64], values: impl Fn(usize) -> Option<&'v [f64]>) -> Result<()> {
        self.run.resize(self.run.len() + times.len(), run as i64);
        self.columns[0].extend(times);
        for (place, column) in self.columns[1..].iter_mut().enumerate() {
            match values(place) {
                Some(values) => column.extend(values),
                None => column.resize(self.run.len(), f64::NAN),
            }
        }
        if self.run.len() * (self.columns.len() + 1) >= GROUP_VALUES { self.end_group() } else { Ok(()) }
    }

    fn end_group(&mut self) -> Result<()> {
        fn renew<T>(column: &mut Vec<T>) -> Vec<T> {
            std::mem::replace(column, Vec::with_capacity(column.len()))
        }
        let floats = self.columns.iter_mut().map(|column| Values::Floats(renew(column)));
        let columns = [Values::Integers(renew(&mut self.run))].into_iter().chain(floats).collect();
        self.writer.write(columns).map_err(Error::io("write", &self.path))
    }

    pub fn finish(mut self) -> Result<Staged> {
        self.end_group()?;
        self.writer.finish(None).map_err(Error::io("write", &self.path))
    }
}
