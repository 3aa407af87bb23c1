//! The part of the TFLite C API that the runner calls.

use std::ffi::{CStr, c_char, c_int, c_void};

use crate::backend::library::c_functions;
use crate::tensor::ElementType;

/// A pointer to one of the API's opaque types.
pub type Handle = *mut c_void;
/// `TfLiteStatus`; zero is success.
pub type Status = c_int;
/// The last argument is a `va_list`, which every supported ABI passes as one pointer-sized value.
pub type ErrorReporter = unsafe extern "C" fn(Handle, *const c_char, Handle);
pub type FindBuiltinOp = unsafe extern "C" fn(Handle, c_int, c_int) -> Handle;
pub type FindCustomOp = unsafe extern "C" fn(Handle, *const c_char, c_int) -> Handle;

/// Values of `TfLiteAllocationType`.
pub const ARENA_ALLOCATION: c_int = 2;
pub const DYNAMIC_ALLOCATION: c_int = 4;

/// The start of `TfLiteTensor`, for libraries that are too old to have a function for the allocation type.
#[repr(C)]
pub struct TensorFields {
    _element_type: c_int,
    pub data: *mut u8,
    _dims: Handle,
    _quantization: [i32; 2],
    pub allocation_type: c_int,
    pub bytes: usize,
}

/// The statuses that say why a delegate could not be applied: it failed, or it does not suit the graph.
pub const DELEGATE_ERROR: Status = 2;
pub const APPLICATION_ERROR: Status = 3;

/// A bit of a delegate's flags.
pub const ALLOW_DYNAMIC_TENSORS: i64 = 1;

/// The start of `TfLiteDelegate`. `TfLiteOpaqueDelegateBuilder` is the same, up to the flags.
#[repr(C)]
pub struct DelegateFields {
    pub data: Handle,
    pub prepare: Handle,
    pub _buffer_handle_functions: [Handle; 3],
    pub flags: i64,
    /// Stands for the delegate if that has no `prepare`.
    pub opaque_builder: *const Self,
}

/// Memory that the caller lends to a tensor.
#[repr(C)]
pub struct CustomAllocation {
    pub data: *mut u8,
    pub bytes: usize,
}

c_functions! {
    /// What is required has been there since before TFLite 2.9.
    Api
    required {
        TfLiteVersion: fn() -> *const c_char;
        TfLiteModelCreate: fn(*const c_void, usize) -> Handle;
        TfLiteModelDelete: fn(Handle);
        TfLiteInterpreterOptionsCreate: fn() -> Handle;
        TfLiteInterpreterOptionsDelete: fn(Handle);
        TfLiteInterpreterOptionsSetNumThreads: fn(Handle, i32);
        TfLiteInterpreterOptionsAddDelegate: fn(Handle, Handle);
        TfLiteInterpreterOptionsSetErrorReporter: fn(Handle, ErrorReporter, Handle);
        TfLiteInterpreterCreate: fn(Handle, Handle) -> Handle;
        TfLiteInterpreterDelete: fn(Handle);
        TfLiteInterpreterGetInputTensor: fn(Handle, i32) -> Handle;
        TfLiteInterpreterGetOutputTensor: fn(Handle, i32) -> Handle;
        TfLiteInterpreterResizeInputTensor: fn(Handle, i32, *const c_int, i32) -> Status;
        TfLiteInterpreterAllocateTensors: fn(Handle) -> Status;
        TfLiteInterpreterInvoke: fn(Handle) -> Status;
        TfLiteTensorType: fn(Handle) -> c_int;
        TfLiteTensorNumDims: fn(Handle) -> i32;
        TfLiteTensorDim: fn(Handle, i32) -> i32;
        TfLiteTensorByteSize: fn(Handle) -> usize;
        TfLiteTensorData: fn(Handle) -> *mut u8;
    }
    optional {
        TfLiteInterpreterCreateWithSelectedOps: fn(Handle, Handle) -> Handle;
        TfLiteInterpreterOptionsSetOpResolver: fn(Handle, FindBuiltinOp, FindCustomOp, Handle);
        TfLiteInterpreterOptionsSetUseNNAPI: fn(Handle, bool);
        TfLiteInterpreterModifyGraphWithDelegate: fn(Handle, Handle) -> Status;
        TfLiteInterpreterResetVariableTensors: fn(Handle) -> Status;
        TfLiteInterpreterGetTensor: fn(Handle, c_int) -> Handle;
        TfLiteOpaqueTensorGetAllocationType: fn(Handle) -> c_int;
        TfLiteTensorRealloc: fn(usize, Handle);
        TfLiteInterpreterSetCustomAllocationForTensor: fn(Handle, c_int, *const CustomAllocation, i64) -> Status;
    }
}

impl Api {
    pub fn version(&self) -> String {
        // SAFETY: it returns a static C string.
        unsafe { CStr::from_ptr((self.TfLiteVersion)()) }.to_string_lossy().into_owned()
    }
}

/// The `TfLiteType` of an element type; zero stands for none.
pub fn type_code(wanted: ElementType) -> c_int {
    (1..32).find(|code| element_type(*code) == Some(wanted)).unwrap_or(0)
}

/// From a `TfLiteType`, whose numbers differ from those in a model file.
pub fn element_type(code: c_int) -> Option<ElementType> {
    use ElementType::*;
    Some(match code {
        1 => F32,
        2 => I32,
        3 => U8,
        4 => I64,
        5 => String,
        6 => Bool,
        7 => I16,
        8 => Complex64,
        9 => I8,
        10 => F16,
        11 => F64,
        12 => Complex128,
        13 => U64,
        16 => U32,
        17 => U16,
        19 => BF16,
        _ => return None,
    })
}
