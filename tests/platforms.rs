//! The `runner` binary with other devices and other runtimes.

mod adapters;
mod bug_reports;
mod common;
mod devices;
mod linked;
mod micro;
mod onnx;
mod test_delegate;
