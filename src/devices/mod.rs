//! Runs commands on other devices.
//!
//! A `Transport` is the user's `adb` or `ssh`, and a `Link` puts deadlines on it. A `PreparedDevice` has every
//! file that a [`RemoteJob`] names. [`run_cases`] shares a plan out among such devices, and [`run_command`]
//! runs any other command on them.

mod abi;
mod adb;
mod batch;
mod binary;
mod cases;
mod command;
mod describe;
mod dispatch;
mod fleet;
mod job;
mod link;
mod neighbours;
mod output;
mod prepared;
mod ssh;
mod store;
mod transport;
mod watch;

pub use adb::{AdbClient, android_sdk_folders, find_adb_devices};
pub use binary::wheel_folder;
pub use cases::run_cases;
pub use command::run_command;
pub use fleet::Fleet;
pub use job::RemoteJob;
pub use ssh::ssh_boards;
