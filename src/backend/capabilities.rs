//! What a backend can do, so that its callers need not know which backend it is.

/// What a backend can do. A case that needs more is `unsupported`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Capabilities {
    /// It can change the shape of an input.
    pub resize: bool,
    /// It can be fed strings.
    pub strings: bool,
    /// Interpreters of one model can run on several threads at once, as `--concurrency` needs.
    pub threads: bool,
    /// It can run a signature that is not the model's first subgraph.
    pub signatures: bool,
    /// It has an NPU with no compiler, and so computes only precompiled models.
    pub(crate) lacks_compiler: bool,
    /// It computes in another process or on a board. So it keeps deadlines itself, and outlives a kernel's crash.
    pub(crate) is_remote: bool,
    /// It fills every output with [`POISON`](super::POISON) before an invoke.
    pub(crate) poisons_outputs: bool,
    /// Where it computes.
    pub machine: Machine,
}

/// Where a backend computes.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Machine {
    /// This machine's CPU, where each core can run a case.
    Cpu,
    /// One accelerator of this machine, for which workers would compete.
    Accelerator,
    /// A microcontroller.
    Microcontroller {
        /// There is only one, and not one for each worker.
        is_single: bool,
    },
}

impl Default for Capabilities {
    fn default() -> Self {
        Self {
            resize: true,
            strings: true,
            threads: true,
            signatures: true,
            lacks_compiler: false,
            is_remote: false,
            poisons_outputs: true,
            machine: Machine::Cpu,
        }
    }
}
