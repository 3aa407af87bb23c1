//! Cases in forked workers, so that a crash or a hang is one case's outcome.
//!
//! The parent never loads a runtime. It forks a single-threaded server, which loads the library once and
//! forks every worker. Nothing is exec'd, because a program cannot exec itself under qemu-user.

mod capture;
mod channel;
mod child;
mod death;
mod pool;
mod server;
mod worker;

pub use pool::Pool;
