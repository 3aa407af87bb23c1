//! The system that this process runs on: what it tells of the device, and its log.

mod logcat;
#[cfg_attr(target_os = "android", path = "android.rs")]
#[cfg_attr(not(target_os = "android"), path = "other.rs")]
mod platform;

use std::env::consts::{ARCH, OS};

use self::logcat::Logcat;
use crate::backend::BoardInfo;
use crate::report::{Device, Reporter};

/// Every run calls this, so it reads a few small files at most.
pub fn describe() -> Device {
    let mut device = Device {
        name: format!("{OS}-{ARCH}"),
        arch: ARCH.into(),
        os: OS.into(),
        cpu_features: crate::backend::library::diagnose::cpu::features(),
        emulated: is_translated(),
        ..Device::default()
    };
    platform::describe(&mut device);
    device
}

/// A microcontroller computes in this machine's place, so known bugs and baselines go by the board.
pub fn describe_board(board: &BoardInfo) -> Device {
    Device { name: board.name.clone(), arch: board.arch.clone(), os: "none".into(), ..Device::default() }
}

/// Whether the kernel is for another family of CPU, as under qemu-user. That fakes `uname`, but not these files.
fn is_translated() -> bool {
    let kernel = read_fact("/proc/sys/kernel/arch")
        .or_else(|| Some(read_fact("/sys/devices/system/cpu/modalias")?.strip_prefix("cpu:type:")?.into()));
    let is_x86 = |arch: &str| arch.starts_with("x86") || arch == "i686";
    kernel.is_some_and(|kernel| is_x86(&kernel) != is_x86(ARCH))
}

fn read_fact(path: &str) -> Option<String> {
    let text = std::fs::read_to_string(path).ok()?;
    Some(text.trim_matches(['\0', '\n', ' ']).to_owned()).filter(|text| !text.is_empty())
}

/// The writer to the system's log, on systems where results go there too.
pub fn system_log() -> Option<Box<dyn Reporter>> {
    Some(Box::new(Logcat::new(platform::WRITE_LOG?)))
}

/// Copies a diagnostic to the system's log, on those systems.
pub fn log_to_system(level: log::Level, text: &str) {
    if let Some(write) = platform::WRITE_LOG {
        logcat::entries(text).for_each(|entry| write(level, &entry));
    }
}
