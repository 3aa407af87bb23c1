//! The delegates of the classic API. Each interpreter gets one of its own.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_void};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};

use super::api::{ALLOW_DYNAMIC_TENSORS, DelegateFields, Handle};
use super::{Kernels, TfliteBackend};
use crate::backend::Precision;
use crate::backend::exceptions::uncaught;
use crate::backend::library::Library;
use crate::outcome::{Fault, ProblemKind};

/// The files that hold the classic GPU delegate, in Android's packages and in other builds.
pub const GPU_LIBRARIES: &[&str] = &["libtensorflowlite_gpu_jni.so", "libtensorflowlite_gpu_delegate.so"];
const CREATE_GPU: &str = "TfLiteGpuDelegateV2Create";

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum DelegateChoice {
    Xnnpack,
    Nnapi,
    /// `library` is where the delegate is, if neither in the runtime nor beside it.
    Gpu {
        library: Option<PathBuf>,
    },
    External {
        library: PathBuf,
        options: Vec<(String, String)>,
    },
}

impl DelegateChoice {
    /// XNNPACK is a delegate too, though it is chosen as a set of kernels.
    pub fn or_xnnpack(chosen: Option<Self>, kernels: Kernels) -> Option<Self> {
        chosen.or((kernels == Kernels::Xnnpack).then_some(Self::Xnnpack))
    }

    pub fn name(&self) -> String {
        match self {
            Self::Xnnpack => "xnnpack".into(),
            Self::Nnapi => "nnapi".into(),
            Self::Gpu { .. } => "gpu".into(),
            Self::External { library, .. } => {
                library.file_name().unwrap_or_default().to_string_lossy().into()
            }
        }
    }
}

type Create = unsafe extern "C" fn(*const c_void) -> Handle;
type Defaults = unsafe extern "C" fn() -> std::mem::MaybeUninit<Options>;
type Destroy = unsafe extern "C" fn(Handle);
type CreateExternal = unsafe extern "C" fn(
    *const *const c_char,
    *const *const c_char,
    usize,
    unsafe extern "C" fn(*const c_char),
) -> Handle;

/// Larger than any delegate's struct of options, of which only the first fields are set here.
#[repr(C, align(8))]
pub struct Options([i32; 64]);

pub enum DelegateFactory {
    /// NNAPI is switched on in the interpreter's options, and has no handle of its own.
    Nnapi,
    Xnnpack {
        create: Create,
        destroy: Destroy,
        runtime: Library,
    },
    Gpu {
        create: Create,
        destroy: Destroy,
        options: Option<Box<Options>>,
    },
    External {
        create: CreateExternal,
        destroy: Destroy,
        keys: Vec<CString>,
        values: Vec<CString>,
    },
}

pub struct Delegate {
    pub handle: Handle,
    destroy: Destroy,
}

impl Delegate {
    /// Whether the runtime must know every shape before it applies this delegate.
    pub fn needs_static_shapes(&self) -> bool {
        self.fields().flags & ALLOW_DYNAMIC_TENSORS == 0
    }

    /// Its own fields or, if it is an opaque delegate, those of its builder.
    pub fn fields(&self) -> &DelegateFields {
        // SAFETY: the handle is a live `TfLiteDelegate`, and only one with no `prepare` has a builder.
        unsafe {
            let delegate = self.handle.cast_const().cast::<DelegateFields>();
            let is_opaque = (*delegate).prepare.is_null() && !(*delegate).opaque_builder.is_null();
            &*if is_opaque { (*delegate).opaque_builder } else { delegate }
        }
    }
}

impl Drop for Delegate {
    fn drop(&mut self) {
        // SAFETY: the interpreter that used it has been deleted.
        uncaught(|| unsafe { (self.destroy)(self.handle) })
    }
}

thread_local! {
    /// The plug-in interface's callback takes no user data.
    static COMPLAINTS: RefCell<String> = const { RefCell::new(String::new()) };
}

unsafe extern "C" fn complain(message: *const c_char) {
    // SAFETY: plug-ins pass a C string.
    let message = unsafe { CStr::from_ptr(message) }.to_string_lossy();
    COMPLAINTS.with_borrow_mut(|complaints| *complaints += &format!(": {message}"));
}

/// # Safety
/// As for [`Library::function`].
unsafe fn exported<F: Copy>(library: Library, path: &Path, name: &str, needed_for: &str) -> Result<F> {
    // SAFETY: as the caller vouches.
    unsafe { library.function(name) }
        .ok_or_else(|| anyhow!("{} does not export {name}, {needed_for}", path.display()))
}

impl DelegateFactory {
    /// Also makes one delegate, so that one which cannot be made stops the run rather than each case.
    pub fn open(choice: &DelegateChoice, settings: &TfliteBackend, runtime: Library) -> Result<Self> {
        let factory = match choice {
            DelegateChoice::Xnnpack => Self::xnnpack(runtime, &settings.library)?,
            DelegateChoice::Nnapi => Self::nnapi(runtime, &settings.library)?,
            DelegateChoice::Gpu { library } => {
                let path = &settings.library;
                let beside =
                    || GPU_LIBRARIES.iter().map(|name| path.with_file_name(name)).find(|file| file.is_file());
                match library.clone().or_else(|| beside().filter(|_| !runtime.exports(CREATE_GPU))) {
                    Some(file) => Self::gpu(Library::open_plugin(&file, path)?, &file, settings.precision)?,
                    None => Self::gpu(runtime, path, settings.precision)?,
                }
            }
            DelegateChoice::External { library, options } => {
                Self::external(library, options, &settings.library)?
            }
        };
        factory
            .create(settings.num_threads)
            .with_context(|| format!("cannot start the delegate {}", choice.name()))?;
        Ok(factory)
    }

    fn xnnpack(runtime: Library, path: &Path) -> Result<Self> {
        let why = "so it has no XNNPACK; use --kernels=builtin or another library";
        // SAFETY: each type is the one in the delegate's header.
        unsafe {
            Ok(Self::Xnnpack {
                create: exported(runtime, path, "TfLiteXNNPackDelegateCreate", why)?,
                destroy: exported(runtime, path, "TfLiteXNNPackDelegateDelete", why)?,
                runtime,
            })
        }
    }

    fn nnapi(runtime: Library, path: &Path) -> Result<Self> {
        let why = "which --use_nnapi needs";
        // SAFETY: the function is only looked up, and is not called through this type.
        unsafe { exported::<Destroy>(runtime, path, "TfLiteInterpreterOptionsSetUseNNAPI", why) }?;
        // Without this library, the runtime silently falls back to the CPU.
        Library::open(Path::new("libneuralnetworks.so"))
            .context("--use_nnapi needs libneuralnetworks.so, which only Android 8.1 and later has")?;
        Ok(Self::Nnapi)
    }

    fn external(path: &Path, options: &[(String, String)], runtime: &Path) -> Result<Self> {
        let plugin = Library::open_plugin(path, runtime).context("cannot load the external delegate")?;
        let why = "so it is not an external delegate";
        let keys = options.iter().map(|(key, _)| CString::new(key.as_str()));
        let values = options.iter().map(|(_, value)| CString::new(value.as_str()));
        // SAFETY: each type is the one in the plug-in interface's header.
        unsafe {
            Ok(Self::External {
                create: exported(plugin, path, "tflite_plugin_create_delegate", why)?,
                destroy: exported(plugin, path, "tflite_plugin_destroy_delegate", why)?,
                keys: keys.collect::<Result<_, _>>()?,
                values: values.collect::<Result<_, _>>()?,
            })
        }
    }

    fn gpu(library: Library, path: &Path, precision: Precision) -> Result<Self> {
        let why = "which --use_gpu needs; name the classic GPU delegate's library or AAR with --gpu_delegate_path, or use --accelerator=gpu";
        // SAFETY: each type is the one in the delegate's header, and its struct of options is a large one.
        unsafe {
            let create = exported(library, path, CREATE_GPU, why)?;
            let mut options = None;
            if precision == Precision::Fp16 {
                let defaults = exported(library, path, "TfLiteGpuDelegateOptionsV2Default", why)?;
                // The first field is `is_precision_loss_allowed`.
                options.insert(default_options(defaults)).0[0] = 1;
            }
            Ok(Self::Gpu {
                create,
                destroy: exported(library, path, "TfLiteGpuDelegateV2Delete", why)?,
                options,
            })
        }
    }

    /// One has been made before, so a failure here is not the doing of the case.
    pub fn create_again(&self, threads: usize) -> Result<Option<Delegate>, Fault> {
        self.create(threads).map_err(|why| Fault {
            kind: Some(ProblemKind::NoDelegate),
            ..Fault::error(format!("the delegate has worked, but now {why}"))
        })
    }

    fn create(&self, threads: usize) -> Result<Option<Delegate>> {
        let pointers = |strings: &[CString]| strings.iter().map(|string| string.as_ptr()).collect::<Vec<_>>();
        let address =
            |options: Option<&Options>| options.map_or(std::ptr::null(), |options| options.0.as_ptr().cast());
        // SAFETY: the options outlive the calls, and null asks for the defaults.
        let (handle, destroy) = unsafe {
            match self {
                Self::Nnapi => return Ok(None),
                Self::Xnnpack { create, destroy, runtime } => {
                    let options = (threads > 1).then(|| xnnpack_options(*runtime, threads));
                    (uncaught(|| create(address(options.as_deref()))), *destroy)
                }
                Self::Gpu { create, destroy, options } => {
                    (uncaught(|| create(address(options.as_deref()))), *destroy)
                }
                Self::External { create, destroy, keys, values } => (
                    uncaught(|| {
                        create(pointers(keys).as_ptr(), pointers(values).as_ptr(), keys.len(), complain)
                    }),
                    *destroy,
                ),
            }
        };
        let complaints = COMPLAINTS.take();
        ensure!(!handle.is_null(), "it refused to be created{complaints}");
        Ok(Some(Delegate { handle, destroy }))
    }
}

/// # Safety
/// `defaults` must return its struct through memory, where a larger buffer is harmless.
unsafe fn default_options(defaults: Defaults) -> Box<Options> {
    let mut options = Box::new(Options([0; 64]));
    // SAFETY: as the caller vouches; only the delegate reads what is copied.
    unsafe { std::ptr::copy_nonoverlapping(defaults().as_ptr(), &raw mut *options, 1) };
    options
}

/// The first two fields are the threads and the flags.
fn xnnpack_options(runtime: Library, num_threads: usize) -> Box<Options> {
    const SIGNED_AND_UNSIGNED_INT8: i32 = 3;
    let mut options = Box::new(Options([0; 64]));
    options.0[1] = SIGNED_AND_UNSIGNED_INT8;
    if runtime.exports("TfLiteXNNPackDelegateGetFlags") {
        // SAFETY: libraries with that function return a large struct. Older ones return a small one in registers.
        let defaults = unsafe {
            runtime.function("TfLiteXNNPackDelegateOptionsDefault").map(|get| default_options(get))
        };
        options = defaults.unwrap_or(options);
    }
    options.0[0] = num_threads as i32;
    options
}
