//! How a node refers to a signal.

/// A signal's place among its loop's, and so among the columns of a trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct SignalId(pub usize);

/// What a node reads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Read {
    pub signal: SignalId,
    /// Whether it is written later in the tick, so that the node gets it as it was in the row before.
    pub late: bool,
}
