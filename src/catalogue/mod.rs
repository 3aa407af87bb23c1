//! The known faults of TFLite: which ops they reach, what they do there, and the small case that shows each.
//!
//! `faults.toml` is the data. A run first tries a fault's *probe*, which tells whether the library has it. A worker
//! then looks for the fault's *trigger* in each case, and excuses only the *damage* that the fault does.

mod damage;
mod facts;
mod fault;
mod forms;
mod mechanisms;
mod misreading;
mod op_versions;
mod refusal;
mod suite;
mod suspects;
#[cfg(test)]
mod tests;
mod trigger;

pub use fault::{Culprit, KnownFault};
pub use op_versions::is_newer_than;
pub use refusal::may_be_refused;
pub use suite::{covers, probe_of, suite};
pub use suspects::{Confirmed, Excuse, Kernel, Place, Suspects};
