//! The `runner` binary on this machine, with the default library.

mod common;
mod conformance;
mod delegates;
mod diff;
mod exact;
mod model;
mod reports;
mod runs;
mod test_delegate;
