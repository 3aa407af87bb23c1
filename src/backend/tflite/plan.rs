//! A delegate that takes nothing. Applied last, it reads the execution plan to see what the others took.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_int};
use std::ptr::null_mut;

use super::api::{Handle, Status};
use crate::backend::{Delegation, Extent};
use crate::model::BuiltinOp;

const DELEGATE_OP: i32 = 51;
const ALLOW_DYNAMIC_TENSORS: i64 = 1;

/// The start of `TfLiteContext`.
#[repr(C)]
struct Context {
    _tensors_size: usize,
    get_execution_plan: unsafe extern "C" fn(*mut Context, *mut *const c_int) -> Status,
    _between: [Handle; 5],
    get_node_and_registration:
        unsafe extern "C" fn(*mut Context, c_int, *mut Handle, *mut *const Registration) -> Status,
}

/// The start of `TfLiteRegistration`.
#[repr(C)]
struct Registration {
    _functions: [Handle; 5],
    builtin_code: i32,
    custom_name: *const c_char,
}

/// A `TfLiteDelegate`, followed by what it saw.
#[repr(C)]
pub struct PlanWatcher {
    _data: Handle,
    _prepare: unsafe extern "C" fn(*mut Context, *const PlanWatcher) -> Status,
    _buffer_handle_functions: [Handle; 3],
    _flags: i64,
    _newer_fields: [Handle; 8],
    /// By subgraph. A resize makes the runtime apply its delegates again, and the last reading holds.
    plans: RefCell<BTreeMap<usize, Plan>>,
}

#[derive(Default)]
struct Plan {
    partitions: usize,
    cpu_ops: Vec<String>,
}

impl PlanWatcher {
    pub fn new() -> Box<Self> {
        Box::new(Self {
            _data: null_mut(),
            _prepare: read_plan,
            _buffer_handle_functions: [null_mut(); 3],
            _flags: ALLOW_DYNAMIC_TENSORS,
            _newer_fields: [null_mut(); 8],
            plans: RefCell::default(),
        })
    }

    /// One that the runtime refuses to apply to a graph with dynamic tensors.
    pub fn for_static_graphs() -> Box<Self> {
        Box::new(Self { _flags: 0, ..*Self::new() })
    }

    pub fn handle(&self) -> Handle {
        std::ptr::from_ref(self).cast_mut().cast()
    }

    pub fn delegation(&self, ops: usize) -> Delegation {
        let plans = self.plans.borrow();
        let mut cpu_ops: Vec<String> = plans.values().flat_map(|plan| plan.cpu_ops.clone()).collect();
        let took_any = plans.values().any(|plan| plan.partitions > 0);
        let delegated_ops = if took_any { ops.saturating_sub(cpu_ops.len()) } else { 0 };
        let extent = match (took_any, cpu_ops.is_empty()) {
            (false, _) => Extent::None,
            (true, false) => Extent::Partial,
            (true, true) => Extent::Full,
        };
        cpu_ops.sort_unstable();
        cpu_ops.dedup();
        Delegation { extent, ops, delegated_ops: Some(delegated_ops), cpu_ops }
    }
}

unsafe extern "C" fn read_plan(context: *mut Context, watcher: *const PlanWatcher) -> Status {
    let mut plan = Plan::default();
    // SAFETY: the runtime passes a live context and the watcher that it was given. The plan is a
    // `TfLiteIntArray`: a length, then that many node indices.
    unsafe {
        let mut nodes = std::ptr::null();
        let status = ((*context).get_execution_plan)(context, &mut nodes);
        if status != 0 {
            return status;
        }
        for &index in std::slice::from_raw_parts(nodes.add(1), *nodes as usize) {
            let (mut node, mut registration) = (null_mut(), std::ptr::null());
            let status = ((*context).get_node_and_registration)(context, index, &mut node, &mut registration);
            if status != 0 {
                return status;
            }
            match ((*registration).builtin_code, (*registration).custom_name) {
                (DELEGATE_OP, _) => plan.partitions += 1,
                (code, name) if name.is_null() => plan.cpu_ops.push(BuiltinOp::from_number(code).to_string()),
                (_, name) => plan.cpu_ops.push(CStr::from_ptr(name).to_string_lossy().into()),
            }
        }
        (*watcher).plans.borrow_mut().insert(context.addr(), plan);
    }
    0
}
