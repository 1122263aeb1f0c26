//! What a parent and its child say to each other, as lines of JSON, and the layout of the file that they share.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::components::Observations;
use crate::sim::Status;

/// The shared file's first words. Runs follow, each as a count of its rows and then a word for every signal in each.
pub const PULSE: usize = 0;
/// Where the present run begins.
pub const SLOT: usize = 1;
pub const HEADER: usize = 2;

/// The first line holds the path of the shared file, and this.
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
    /// Where its rows go in the shared file.
    pub slot: usize,
    pub sample: u64,
    pub values: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
pub struct Reply {
    pub status: Status,
    pub seen: Observations,
}
