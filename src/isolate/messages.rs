//! What a parent and its child say to each other, as lines of JSON, and the layout of the file that they share.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::components::Observations;
use crate::margins::Probe;
use crate::sim::Status;

/// The shared file's first words. Runs follow, each as a count of its rows and then a word for every signal in each.
///
/// A run that does not fit goes round and round the file, and waits each time until its parent has taken the rows.
pub const PULSE: usize = 0;
/// Where the present run begins.
pub const SLOT: usize = 1;
pub const HEADER: usize = 2;
/// The words that runs may take.
pub const ROOM: usize = 1 << 19;

/// The rows of so many signals that fit in the file.
pub fn rows_in_file(signals: usize) -> u64 {
    ((ROOM - 1) / signals) as u64
}

/// A child's first line.
#[derive(Serialize, Deserialize)]
pub enum Task {
    /// With the path of the shared file.
    Runs(PathBuf, Start),
    Query(Query),
}

#[derive(Serialize, Deserialize)]
pub struct Query {
    pub folder: PathBuf,
    pub sql: String,
    pub most_rows: u32,
}

#[derive(Serialize, Deserialize)]
pub struct Start {
    pub plan: String,
    pub folder: PathBuf,
    pub prepared: HashMap<String, PathBuf>,
    /// The boards that the parent's job holds.
    pub boards: Vec<String>,
    pub realtime: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub scenario: usize,
    /// Which of the scenario's loops.
    pub place: usize,
    pub probe: Option<Probe>,
    /// Where its rows go in the shared file.
    pub slot: usize,
    pub sample: u64,
    pub values: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    /// The file is full. Any line lets the run go on.
    Full,
    Ended {
        status: Status,
        seen: Observations,
        /// Whether its runs have left so much behind that it must do no other.
        is_spent: bool,
    },
}
