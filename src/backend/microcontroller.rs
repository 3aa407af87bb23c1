//! What every build knows of microcontrollers: how one is reached, and what results say of it.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct MicroBackend {
    pub wire: Wire,
    /// The shell command that restarts a board which hangs.
    pub reset: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Wire {
    Port { device: String, baud: u32 },
    Command(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BoardInfo {
    pub name: String,
    pub arch: String,
    /// What a model and its arena may use together.
    pub memory_bytes: usize,
}

/// What a case took on a microcontroller.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BoardUsage {
    pub(crate) arena_bytes: usize,
    /// Those of its last invoke, if the board counts them.
    pub(crate) cycles: Option<usize>,
}

impl fmt::Display for Wire {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Port { device, .. } => f.write_str(device),
            Self::Command(line) => write!(f, "`{line}`"),
        }
    }
}
