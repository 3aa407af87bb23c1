//! The checks of the machine that this process runs on, be it a laptop or a phone.

use std::path::PathBuf;

use anyhow::Result;

use super::Check;
use crate::backend::RuntimeInfo;
use crate::backend::compiled::Accelerator;
use crate::backend::library::{Platform, TFLITE, find_default};
use crate::cases::ModelKind;
use crate::config::{InputPath, Side, defaults};
use crate::outcome::{Fault, ProblemKind};
use crate::util::files::cache_folder;
use crate::util::text::shell_word;
use crate::worker::{self, ExecOptions};

/// It downloads nothing. It may fork, so the process must have no other thread.
pub fn check_machine(runtime: Option<&InputPath>) -> Vec<Check> {
    let device = crate::report::system::describe();
    let emulated = device.emulated.then(|| "emulated".into());
    let system = [device.model, device.fingerprint, device.abi, emulated].into_iter().flatten();
    let features = Some(device.cpu_features.join(" ")).filter(|features| !features.is_empty());
    let mut checks = vec![
        Check::ok("system", Vec::from_iter(system).join(", ")),
        Check::ok(
            "CPU",
            format!("{}: {}", device.arch, features.as_deref().unwrap_or("no optional features")),
        ),
    ];
    checks.extend(check_runtime(Side { runtime: runtime.cloned(), ..defaults() }));
    checks.extend(check_space());
    checks
}

fn check_runtime(mut side: Side) -> Vec<Check> {
    if side.runtime.is_none() && find_default(&TFLITE).is_none() {
        return vec![match TFLITE.pin_for(&Platform::here()) {
            Ok(_) => {
                Check::missing("runtime", "the default library is not fetched yet", "runner runtime fetch")
            }
            Err(error) => Check::failed("runtime", &error),
        }];
    }
    let runtime = match start(&side) {
        Ok(info) => Check::ok("runtime", format!("TFLite {} at {}", info.version, info.path)),
        Err(error) => return vec![Check::failed("runtime", &error)],
    };
    side.tflite.accelerator = Some(Accelerator::Gpu);
    let gpu = match start(&side) {
        Ok(_) => Check::ok("GPU", "--accelerator=gpu can compile a model"),
        Err(error) => {
            let kind = error.downcast_ref::<Fault>().and_then(|fault| fault.kind);
            let fix = match cfg!(target_os = "linux") && kind == Some(ProblemKind::NoGpuDriver) {
                true => "sudo apt-get install libvulkan1 mesa-vulkan-drivers",
                false => {
                    "name a library that has a GPU accelerator with --runtime, or a delegate with --use_gpu"
                }
            };
            Check::missing("GPU", error.to_string().lines().next().unwrap_or_default(), fix)
        }
    };
    vec![runtime, gpu]
}

fn start(side: &Side) -> Result<RuntimeInfo> {
    let backend = side.backend(ModelKind::Tflite, true)?;
    Ok(worker::start(backend, [].into(), &ExecOptions::default())?.info().clone())
}

/// A phone has no cache, so there it is the working folder that counts.
fn check_space() -> Option<Check> {
    let cache = cache_folder().filter(|_| !cfg!(target_os = "android"));
    let folder = cache.clone().unwrap_or(PathBuf::from("."));
    let existing = folder.ancestors().find(|folder| folder.is_dir())?;
    let fix = match cache {
        Some(cache) => format!("rm -r {}, or set XDG_CACHE_HOME", shell_word(&cache.to_string_lossy())),
        None => "delete some files, or name another folder with --device_dir".into(),
    };
    Some(Check::of_space(fs4::available_space(existing).ok()?, &existing.to_string_lossy(), fix))
}
