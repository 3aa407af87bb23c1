//! Asks one kept delegate about model after model, so that a slow one need not be created for each.
//!
//! The scout never computes. When its delegate tries to take ops, it only notes that, and the graph stays on the CPU.

use std::cell::Cell;
use std::ffi::c_int;
use std::ptr::null_mut;

use super::api::{DelegateFields, Handle, Status};
use super::delegate::Delegate;

const FAILED: Status = 1;

type Prepare = unsafe extern "C" fn(*mut Context, Handle, Handle) -> Status;

/// The start of `TfLiteContext`.
#[repr(C)]
struct Context {
    _earlier_fields: [Handle; 8],
    replace_nodes: unsafe extern "C" fn(Handle, Registration, *const c_int, Handle) -> Status,
}

/// Its size differs between releases. On 64-bit targets, that does not move the arguments after it.
#[repr(C)]
struct Registration([usize; 4]);

/// A `TfLiteDelegate`, followed by the one that it stands for.
#[repr(C)]
pub struct Scout {
    _fields: DelegateFields,
    _newer_fields: [Handle; 8],
    pub delegate: Delegate,
    is_new: Cell<bool>,
}

// SAFETY: a run scouts only where each case has one interpreter, so one thread uses it at a time.
unsafe impl Send for Scout {}
// SAFETY: as above.
unsafe impl Sync for Scout {}

thread_local! {
    /// The runtime's function that the scout stands in for has no user data.
    static WANTS_OPS: Cell<bool> = const { Cell::new(false) };
}

impl Scout {
    pub fn new(delegate: Delegate) -> Box<Self> {
        let _fields = DelegateFields {
            data: null_mut(),
            prepare: ask as Handle,
            _buffer_handle_functions: [null_mut(); 3],
            flags: delegate.fields().flags,
            opaque_builder: std::ptr::null(),
        };
        Box::new(Self { _fields, _newer_fields: [null_mut(); 8], delegate, is_new: Cell::new(true) })
    }

    /// Begins with another model. Returns what is applied in place of the delegate.
    pub fn handle_for_next_model(&self) -> Handle {
        WANTS_OPS.set(false);
        std::ptr::from_ref(self).cast_mut().cast()
    }

    pub fn wants_ops(&self) -> bool {
        WANTS_OPS.get()
    }
}

unsafe extern "C" fn note_nodes(_: Handle, _: Registration, nodes: *const c_int, _: Handle) -> Status {
    // SAFETY: a `TfLiteIntArray` begins with its length.
    let wants_ops = !nodes.is_null() && unsafe { *nodes } > 0;
    WANTS_OPS.set(WANTS_OPS.get() || wants_ops);
    // A delegate that hears of a failure does not go on to use kernels that were never made.
    if wants_ops { FAILED } else { 0 }
}

unsafe extern "C" fn ask(context: *mut Context, scout: *const Scout) -> Status {
    // SAFETY: the runtime passes a live context and the scout that it was given. An opaque delegate's `prepare` takes
    // its data as a third argument, which the other kind ignores.
    unsafe {
        let (delegate, fields) = ((*scout).delegate.handle, (*scout).delegate.fields());
        let prepare: Prepare = std::mem::transmute(fields.prepare);
        let replace_nodes = std::mem::replace(&mut (*context).replace_nodes, note_nodes);
        // Only an answer after the first shows that the delegate can be asked more than once.
        if (*scout).is_new.take() {
            prepare(context, delegate, fields.data);
            WANTS_OPS.set(false);
        }
        let status = prepare(context, delegate, fields.data);
        (*context).replace_nodes = replace_nodes;
        if WANTS_OPS.get() { 0 } else { status }
    }
}
