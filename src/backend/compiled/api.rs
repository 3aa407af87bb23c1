//! The part of LiteRT's CompiledModel C API that the runner calls.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};

use crate::backend::library::{Library, c_functions};

/// A pointer to one of the API's opaque types.
pub type Handle = *mut c_void;
/// `LiteRtStatus`; zero is success.
pub type Status = c_int;
pub const UNSUPPORTED: Status = 5;
pub const INVALID_FLATBUFFER: Status = 501;

pub const MAX_RANK: usize = 8;
const KNOWN_ABI: &str = "1";

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Layout {
    /// The rank is in the low seven bits.
    rank_and_flag: u32,
    dimensions: [i32; MAX_RANK],
    strides: [u32; MAX_RANK],
}

impl Layout {
    pub fn shape(&self) -> Vec<usize> {
        let dimensions = self.dimensions.iter().take(self.rank_and_flag as usize & 0x7f);
        dimensions.map(|size| usize::try_from(*size).unwrap_or(usize::MAX)).collect()
    }
}

#[repr(C)]
pub struct TensorType {
    /// A `TfLiteType`.
    pub element_type: c_int,
    pub layout: Layout,
}

/// A `LiteRtEnvOption`.
#[repr(C)]
pub struct Setting {
    tag: c_int,
    value: Any,
}

#[repr(C)]
struct Any {
    kind: c_int,
    content: Content,
}

#[repr(C)]
union Content {
    integer: i64,
    text: *const c_char,
}

/// Values of an option's `tag`.
const COMPILER_PLUGIN_FOLDER: c_int = 0;
const DISPATCH_FOLDER: c_int = 1;
const ACCELERATOR_FOLDER: c_int = 22;
const ACCELERATORS_TO_REGISTER: c_int = 24;

/// Values of its `kind`.
const INTEGER: c_int = 2;
const TEXT: c_int = 8;

impl Setting {
    /// Where an NPU's compiler plug-in and dispatch library are looked for.
    pub fn npu_folder(folder: &CStr) -> [Self; 2] {
        [COMPILER_PLUGIN_FOLDER, DISPATCH_FOLDER].map(|tag| Self::text(tag, folder))
    }

    pub fn accelerator_folder(folder: &CStr) -> Self {
        Self::text(ACCELERATOR_FOLDER, folder)
    }

    pub fn register_only(hardware: c_int) -> Self {
        let value = Any { kind: INTEGER, content: Content { integer: hardware.into() } };
        Self { tag: ACCELERATORS_TO_REGISTER, value }
    }

    fn text(tag: c_int, text: &CStr) -> Self {
        Self { tag, value: Any { kind: TEXT, content: Content { text: text.as_ptr() } } }
    }
}

/// One of the callbacks that make up an accelerator, which writes its answer through the pointer.
pub type Getter<T> = unsafe extern "C" fn(Handle, *mut T) -> Status;
pub type CreateDelegate = unsafe extern "C" fn(Handle, Handle, Handle, Handle, *mut Handle) -> Status;
pub type Release = unsafe extern "C" fn(Handle);

c_functions! {
    /// The first function was added after the last change to the others' arguments, so a library that has it
    /// takes the arguments that are declared here.
    Api
    required {
        LiteRtCompiledModelIsNonCpuFullyAccelerated: fn(Handle, *mut bool) -> Status;
        LiteRtCreateEnvironment: fn(c_int, *const Setting, *mut Handle) -> Status;
        LiteRtGetNumAccelerators: fn(Handle, *mut usize) -> Status;
        LiteRtGetAccelerator: fn(Handle, usize, *mut Handle) -> Status;
        LiteRtGetAcceleratorHardwareSupport: fn(Handle, *mut c_int) -> Status;
        LiteRtCreateAccelerator: fn(*mut Handle) -> Status;
        LiteRtSetAcceleratorGetName: fn(Handle, Getter<*const c_char>) -> Status;
        LiteRtSetAcceleratorGetVersion: fn(Handle, Getter<[c_int; 3]>) -> Status;
        LiteRtSetAcceleratorGetHardwareSupport: fn(Handle, Getter<c_int>) -> Status;
        LiteRtSetDelegateFunction: fn(Handle, CreateDelegate) -> Status;
        LiteRtRegisterAccelerator: fn(Handle, Handle, Handle, Option<Release>) -> Status;
        LiteRtWrapDelegate: fn(Handle, Release, *mut Handle) -> Status;
        LiteRtCreateModelFromBuffer: fn(Handle, *const u8, usize, *mut Handle) -> Status;
        LiteRtDestroyModel: fn(Handle);
        LiteRtGetModelSubgraph: fn(Handle, usize, *mut Handle) -> Status;
        LiteRtGetModelSignature: fn(Handle, usize, *mut Handle) -> Status;
        LiteRtGetSignatureSubgraph: fn(Handle, *mut Handle) -> Status;
        LiteRtGetNumSignatureInputs: fn(Handle, *mut usize) -> Status;
        LiteRtGetNumSignatureOutputs: fn(Handle, *mut usize) -> Status;
        LiteRtGetSignatureInputName: fn(Handle, usize, *mut *const c_char) -> Status;
        LiteRtGetSignatureOutputName: fn(Handle, usize, *mut *const c_char) -> Status;
        LiteRtCreateOptions: fn(*mut Handle) -> Status;
        LiteRtDestroyOptions: fn(Handle);
        LiteRtSetOptionsHardwareAccelerators: fn(Handle, c_int) -> Status;
        LiteRtCreateOpaqueOptions: fn(*const c_char, *const c_char, Release, *mut Handle) -> Status;
        LiteRtAddOpaqueOptions: fn(Handle, Handle) -> Status;
        LiteRtCreateCompiledModel: fn(Handle, Handle, Handle, *mut Handle) -> Status;
        LiteRtDestroyCompiledModel: fn(Handle);
        LiteRtCompiledModelResizeInputTensorNonStrict: fn(Handle, usize, usize, *const c_int, usize) -> Status;
        LiteRtGetCompiledModelInputTensorLayout: fn(Handle, usize, usize, *mut Layout) -> Status;
        LiteRtGetCompiledModelOutputTensorLayouts: fn(Handle, usize, usize, *mut Layout, bool) -> Status;
        LiteRtGetCompiledModelInputBufferRequirements: fn(Handle, usize, usize, *mut Handle) -> Status;
        LiteRtGetCompiledModelOutputBufferRequirements: fn(Handle, usize, usize, *mut Handle) -> Status;
        LiteRtRunCompiledModel: fn(Handle, usize, usize, *const Handle, usize, *const Handle) -> Status;
        LiteRtCreateManagedTensorBufferFromRequirements: fn(Handle, *const TensorType, Handle, *mut Handle) -> Status;
        LiteRtGetTensorBufferRequirementsStrides: fn(Handle, *mut c_int, *mut *const u32) -> Status;
        LiteRtDestroyTensorBuffer: fn(Handle);
        LiteRtGetTensorBufferPackedSize: fn(Handle, *mut usize) -> Status;
        LiteRtLockTensorBuffer: fn(Handle, *mut *mut u8, c_int) -> Status;
        LiteRtUnlockTensorBuffer: fn(Handle) -> Status;
    }
    optional {
        LiteRtGetRuntimeAbiVersion: fn(*mut *const c_char) -> Status;
        TfLiteVersion: fn() -> *const c_char;
    }
}

impl Api {
    /// Functions have changed their arguments under the same name, so a call into another ABI could do anything.
    pub fn open(path: &Path) -> Result<Self> {
        let library = Library::open(path)?;
        let path = path.display();
        ensure!(
            library.exports("LiteRtCreateCompiledModel"),
            "{path} does not export LiteRtCreateCompiledModel, which --accelerator needs; use libLiteRt or the default library"
        );
        // SAFETY: the type is the one in the header.
        if let Some(abi) = unsafe { library.function("LiteRtGetRuntimeAbiVersion") }.map(abi) {
            ensure!(
                abi.split('.').next() == Some(KNOWN_ABI),
                "{path} has CompiledModel ABI {abi}, and this runner knows only {KNOWN_ABI}.x; use a newer runner or an older library"
            );
        }
        Self::load(library).map_err(|function| {
            anyhow!("{path} lacks {function}, so its CompiledModel ABI is not one that this runner knows; use a LiteRT newer than 2.2")
        })
    }

    /// The strides that a buffer must have, if any.
    ///
    /// # Safety
    /// `requirements` must be live for as long as the result is used.
    pub unsafe fn strides(&self, requirements: Handle) -> &[u32] {
        let mut count = 0;
        // SAFETY: as the caller vouches; the list has `count` elements.
        unsafe {
            match answer(|out| (self.LiteRtGetTensorBufferRequirementsStrides)(requirements, &mut count, out))
            {
                Ok(strides) if count > 0 => std::slice::from_raw_parts(strides, count as usize),
                _ => &[],
            }
        }
    }

    /// libLiteRt tells no release number, only that of its ABI.
    pub fn version(&self) -> String {
        // SAFETY: it returns a static C string.
        let release = self.TfLiteVersion.map(|version| unsafe { text(version()) });
        release
            .or_else(|| Some(format!("ABI {}", abi(self.LiteRtGetRuntimeAbiVersion?))))
            .unwrap_or("of unknown version".into())
    }
}

fn abi(get: unsafe extern "C" fn(*mut *const c_char) -> Status) -> String {
    // SAFETY: it gives a static C string.
    unsafe { answer(|abi| get(abi)).map_or("unknown".into(), |abi| text(abi)) }
}

pub fn describe(status: Status) -> String {
    let meaning = match status {
        1 => ", invalid argument",
        2 => ", out of memory",
        3 => ", runtime failure",
        UNSUPPORTED => ", unsupported",
        6 => ", not found",
        INVALID_FLATBUFFER => ", invalid model",
        502 => ", cannot load a library",
        504 => ", compilation failed",
        _ => "",
    };
    format!("status {status}{meaning}")
}

pub fn checked(status: Status) -> Result<(), Status> {
    if status == 0 { Ok(()) } else { Err(status) }
}

/// The result of a call that writes it through a pointer.
///
/// # Safety
/// Zeroed memory must be a valid `T`.
pub unsafe fn answer<T>(call: impl FnOnce(*mut T) -> Status) -> Result<T, Status> {
    let mut result = MaybeUninit::zeroed();
    // SAFETY: as the caller vouches.
    checked(call(result.as_mut_ptr())).map(|()| unsafe { result.assume_init() })
}

/// # Safety
/// `string` is a C string.
pub unsafe fn text(string: *const c_char) -> String {
    // SAFETY: as the caller vouches.
    unsafe { CStr::from_ptr(string) }.to_string_lossy().into_owned()
}

/// An object of the API, destroyed on drop.
pub struct Owned {
    pub handle: Handle,
    destroy: Release,
}

impl Owned {
    /// # Safety
    /// What `create` makes must be safe to give to `destroy` whenever this is dropped.
    pub unsafe fn new(destroy: Release, create: impl FnOnce(*mut Handle) -> Status) -> Result<Self, Status> {
        // SAFETY: a null pointer is a valid pointer value.
        Ok(Self { handle: unsafe { answer(create) }?, destroy })
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: as the caller of `new` vouched.
        unsafe { (self.destroy)(self.handle) }
    }
}
