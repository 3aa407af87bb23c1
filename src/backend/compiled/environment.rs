//! A worker's `LiteRtEnvironment`: the accelerator under test, then one that only reads the plan.

use std::cell::Cell;
use std::ffi::{CString, c_char, c_int};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, anyhow, ensure};

use super::api::{Api, Handle, Owned, Release, Setting, Status, answer, checked, describe};
use super::plugins::{DISPATCH, has_accelerator, holds};
use super::{Accelerator, CompiledBackend, options};
use crate::backend::tflite::PlanWatcher;
use crate::util::files::folder_of;

/// The bits of a set of hardware.
const CPU: c_int = 1;
const GPU: c_int = 2;
const NPU: c_int = 4;

/// Never destroyed: accelerators keep threads that use it.
pub struct Environment {
    pub handle: Handle,
    /// The accelerator's bit, and that of the CPU, which takes what the accelerator leaves.
    hardware: c_int,
    /// The name and TOML text of each group of options.
    options: Vec<(CString, CString)>,
    /// Accelerators set their device up during the first compilation, with no lock of their own.
    compiling: Mutex<()>,
    _folders: [CString; 2],
}

// SAFETY: an environment is meant to be shared by compiled models, and `compiling` guards its changes.
unsafe impl Send for Environment {}
// SAFETY: as above.
unsafe impl Sync for Environment {}

impl Environment {
    pub fn new(api: &Api, settings: &CompiledBackend) -> Result<Self> {
        let wanted = match settings.accelerator {
            None => 0,
            Some(Accelerator::Cpu) => CPU,
            Some(Accelerator::Gpu) => GPU,
            Some(Accelerator::Npu) => NPU,
        };
        let c_path = |path: &Path| -> Result<CString> {
            Ok(CString::new(std::path::absolute(path)?.into_os_string().into_encoded_bytes())?)
        };
        let beside = folder_of(&settings.library);
        let plugins = settings.plugin_folder();
        if wanted == NPU {
            ensure!(
                holds(plugins, DISPATCH),
                "{} has no libLiteRtDispatch library, which --accelerator=npu needs; name the vendor's folder with --plugin_dir",
                plugins.display()
            );
        }
        let accelerators = if has_accelerator(plugins) { plugins } else { beside };
        let folders = [c_path(plugins)?, c_path(accelerators)?];
        // If XNNPACK were registered too, its share of a graph would count as the accelerator's.
        let mut list = Vec::from([Setting::register_only(wanted)]);
        if wanted == NPU {
            list.extend(Setting::npu_folder(&folders[0]));
        }
        list.push(Setting::accelerator_folder(&folders[1]));

        let refused = |status| anyhow!("LiteRT cannot set up its environment: {}", describe(status));
        // SAFETY: the settings' strings are kept for as long as the environment.
        let handle =
            unsafe { answer(|out| (api.LiteRtCreateEnvironment)(list.len() as c_int, list.as_ptr(), out)) };
        let handle = handle.map_err(refused)?;
        let registered = registered_hardware(api, handle).map_err(refused)?;
        if let Some(name) = settings.accelerator {
            let library = settings.library.display();
            ensure!(
                registered & wanted != 0,
                "{library} has no {name} accelerator, and found none in {}; name its folder with --plugin_dir",
                accelerators.display()
            );
            ensure!(
                wanted == CPU || registered & CPU == 0,
                "{library} insists on its CPU accelerator, so results could not tell what the {name} computed"
            );
        }
        register_watcher(api, handle).map_err(refused)?;

        let options = options::groups(settings)?;
        Ok(Self { handle, hardware: wanted | CPU, options, compiling: Mutex::default(), _folders: folders })
    }

    /// The compiled model, and the options that it refers to.
    ///
    /// # Safety
    /// `model` and `watcher` must outlive the results.
    pub unsafe fn compile(
        &self,
        api: &Api,
        model: Handle,
        watcher: &PlanWatcher,
    ) -> Result<(Owned, Owned), Status> {
        // SAFETY: as the caller vouches.
        unsafe { self.compile_for(self.hardware, api, model, watcher) }
    }

    /// Whether the graph has a tensor whose shape is found during the invoke. Accelerators refuse such graphs,
    /// and the runtime says why only the first time.
    ///
    /// # Safety
    /// `model` must be live.
    pub unsafe fn is_dynamic(&self, api: &Api, model: Handle) -> bool {
        // SAFETY: as the caller vouches; each result is dropped before its watcher.
        let accepts =
            |watcher: Box<PlanWatcher>| unsafe { self.compile_for(CPU, api, model, &watcher).is_ok() };
        accepts(PlanWatcher::new()) && !accepts(PlanWatcher::for_static_graphs())
    }

    /// # Safety
    /// As for [`compile`](Self::compile).
    unsafe fn compile_for(
        &self,
        hardware: c_int,
        api: &Api,
        model: Handle,
        watcher: &PlanWatcher,
    ) -> Result<(Owned, Owned), Status> {
        let _alone = self.compiling.lock().unwrap_or_else(PoisonError::into_inner);
        WATCHER.set(Some((watcher.handle(), api.LiteRtWrapDelegate)));
        // SAFETY: as the caller vouches; the options' texts live as long as `self`.
        unsafe {
            let options = Owned::new(api.LiteRtDestroyOptions, |out| (api.LiteRtCreateOptions)(out))?;
            checked((api.LiteRtSetOptionsHardwareAccelerators)(options.handle, hardware))?;
            for (name, text) in &self.options {
                let group =
                    answer(|out| (api.LiteRtCreateOpaqueOptions)(name.as_ptr(), text.as_ptr(), keep, out))?;
                checked((api.LiteRtAddOpaqueOptions)(options.handle, group))?;
            }
            let compiled = Owned::new(api.LiteRtDestroyCompiledModel, |out| {
                (api.LiteRtCreateCompiledModel)(self.handle, model, options.handle, out)
            })?;
            Ok((compiled, options))
        }
    }
}

fn registered_hardware(api: &Api, environment: Handle) -> Result<c_int, Status> {
    // SAFETY: the environment is live, and the indices are below its count.
    unsafe {
        (0..answer(|out| (api.LiteRtGetNumAccelerators)(environment, out))?).try_fold(0, |all, index| {
            let accelerator = answer(|out| (api.LiteRtGetAccelerator)(environment, index, out))?;
            Ok(all | answer(|out| (api.LiteRtGetAcceleratorHardwareSupport)(accelerator, out))?)
        })
    }
}

type Wrap = unsafe extern "C" fn(Handle, Release, *mut Handle) -> Status;

thread_local! {
    /// For the compilation under way; an accelerator's callbacks get no data from their caller.
    static WATCHER: Cell<Option<(Handle, Wrap)>> = const { Cell::new(None) };
}

/// A deleter that does nothing, for what the runner frees itself.
extern "C" fn keep(_: Handle) {}

/// Accelerators are applied in the order of their registration, so this one sees what the other left.
fn register_watcher(api: &Api, environment: Handle) -> Result<(), Status> {
    unsafe extern "C" fn name(_: Handle, out: *mut *const c_char) -> Status {
        // SAFETY: LiteRT passes room for the answer.
        unsafe { out.write(c"PlanWatcher".as_ptr()) };
        0
    }
    unsafe extern "C" fn version(_: Handle, out: *mut [c_int; 3]) -> Status {
        // SAFETY: as above.
        unsafe { out.write([1, 0, 0]) };
        0
    }
    unsafe extern "C" fn hardware(_: Handle, out: *mut c_int) -> Status {
        // SAFETY: as above.
        unsafe { out.write(CPU) };
        0
    }
    unsafe extern "C" fn delegate(_: Handle, _: Handle, _: Handle, _: Handle, out: *mut Handle) -> Status {
        // SAFETY: as above; the caller of `compile` keeps the watcher alive.
        WATCHER.take().map_or(0, |(watcher, wrap)| unsafe { wrap(watcher, keep, out) })
    }
    // SAFETY: the environment is live, and takes the accelerator over.
    unsafe {
        let accelerator = answer(|out| (api.LiteRtCreateAccelerator)(out))?;
        checked((api.LiteRtSetAcceleratorGetName)(accelerator, name))?;
        checked((api.LiteRtSetAcceleratorGetVersion)(accelerator, version))?;
        checked((api.LiteRtSetAcceleratorGetHardwareSupport)(accelerator, hardware))?;
        checked((api.LiteRtSetDelegateFunction)(accelerator, delegate))?;
        checked((api.LiteRtRegisterAccelerator)(environment, accelerator, std::ptr::null_mut(), None))
    }
}
