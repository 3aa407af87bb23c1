//! Joins the stages: a [`Session`] keeps the books of one run, and a driver feeds it results.
//!
//! [`run_locally`] is the driver for golden cases on this machine. `diff` and `device` have their own.

mod baselines;
mod journal;
mod judge;
mod local;
mod session;

pub use judge::{DelegationRequirement, Expectations, Judge, Rerun};
pub use local::run_locally;
pub use session::{Session, SessionOptions};
