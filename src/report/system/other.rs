//! Every system but Android. What Linux tells through files is simply absent elsewhere.

use super::read_fact;
use crate::report::Device;

pub const WRITE_LOG: Option<fn(log::Level, &str)> = None;

pub fn describe(device: &mut Device) {
    let board = read_fact("/sys/firmware/devicetree/base/model");
    // A PC's product name changes with the CI machine that a job lands on, so baselines do not go by it.
    if let Some(board) = &board {
        device.name.clone_from(board);
    }
    device.model = board.or_else(|| read_fact("/sys/class/dmi/id/product_name"));
    device.abi = Some(crate::backend::library::Platform::here().name);
    let release = read_fact("/etc/os-release").or_else(|| read_fact("/usr/lib/os-release"));
    device.fingerprint = release.and_then(|release| {
        let name = release.lines().find_map(|line| line.strip_prefix("PRETTY_NAME="))?;
        Some(name.trim_matches('"').into())
    });
}
