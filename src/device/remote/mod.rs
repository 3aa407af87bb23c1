//! Runs on other devices.
//!
//! A [`Transport`] is the user's `adb` or `ssh`. A [`Link`] puts deadlines on it. A `Station` is a link
//! whose device has everything that an [`Errand`] names. [`run_cases`] shares a plan out among
//! stations, and [`run_command`] runs any other command on them.

mod adb;
mod batch;
mod cases;
mod command;
mod driver;
mod errand;
mod fleet;
mod link;
mod output;
mod ssh;
mod station;
mod store;
mod transport;
mod watch;

pub use adb::find_adb_devices;
pub use cases::run_cases;
pub use command::run_command;
pub use errand::{Argument, Errand, Role};
pub use fleet::Fleet;
pub use ssh::ssh_boards;
pub use transport::Transport;
