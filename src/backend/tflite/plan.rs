//! A delegate that takes nothing. Applied last, it reads the execution plan to see what the others took.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ffi::c_int;
use std::ptr::null_mut;

use tflite_model::{BuiltinOp, Graph, Subgraph};

use super::api::{ALLOW_DYNAMIC_TENSORS, DelegateFields, Handle, Status};
use crate::backend::{Delegation, Extent};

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
}

/// A `TfLiteDelegate`, followed by what it saw.
#[repr(C)]
pub struct PlanWatcher {
    _delegate: DelegateFields,
    _newer_fields: [Handle; 8],
    /// In the order of their subgraphs, of which the runtime skips some.
    plans: RefCell<Vec<Plan>>,
}

struct Plan {
    /// The address of the subgraph's context.
    context: usize,
    /// The index and the code of each node that is left.
    cpu_nodes: Vec<(usize, BuiltinOp)>,
    /// The indices of the delegates' nodes, which come after those of the model's ops.
    partitions: Vec<usize>,
}

impl Plan {
    /// Whether this can be the subgraph's plan. The runtime does not say which subgraph a plan is for.
    fn fits(&self, subgraph: &Subgraph) -> bool {
        let is_there =
            |(index, code): &(usize, _)| subgraph.ops.get(*index).is_some_and(|op| op.code == *code);
        self.cpu_nodes.iter().all(is_there)
            && self.partitions.iter().min().unwrap_or(&self.cpu_nodes.len()) == &subgraph.ops.len()
    }
}

impl PlanWatcher {
    pub fn new() -> Box<Self> {
        Self::with_flags(ALLOW_DYNAMIC_TENSORS)
    }

    /// One that the runtime refuses to apply to a graph with dynamic tensors.
    pub fn for_static_graphs() -> Box<Self> {
        Self::with_flags(0)
    }

    fn with_flags(flags: i64) -> Box<Self> {
        let _delegate = DelegateFields {
            data: null_mut(),
            prepare: read_plan as Handle,
            _buffer_handle_functions: [null_mut(); 3],
            flags,
            opaque_builder: std::ptr::null(),
        };
        Box::new(Self { _delegate, _newer_fields: [null_mut(); 8], plans: RefCell::default() })
    }

    pub fn handle(&self) -> Handle {
        std::ptr::from_ref(self).cast_mut().cast()
    }

    /// Counts the ops of the main subgraph, and of those that an op on the CPU calls. No other subgraph runs.
    pub fn delegation(&self, graph: &Graph, notes: &str) -> Delegation {
        let plans = self.plans.borrow();
        let mut unmatched = plans.iter().peekable();
        let by_subgraph = Vec::from_iter(
            (graph.subgraphs.iter().enumerate())
                .map(|(number, subgraph)| unmatched.next_if(|plan| number == 0 || plan.fits(subgraph))),
        );
        let (mut ops, mut cpu_ops, mut took_any) = (0, Vec::new(), false);
        let (mut waiting, mut reached) = (vec![0], BTreeSet::new());
        while let Some(number) = waiting.pop() {
            let Some(subgraph) = graph.subgraphs.get(number).filter(|_| reached.insert(number)) else {
                continue;
            };
            let left = match by_subgraph[number] {
                Some(plan) => plan.cpu_nodes.clone(),
                None => subgraph.ops.iter().map(|op| op.code).enumerate().collect(),
            };
            for (index, code) in left {
                // An NPU's compiler moves the ops, and the runtime may have added nodes of its own.
                let op = subgraph.ops.get(index).into_iter().chain(&subgraph.ops).find(|op| op.code == code);
                cpu_ops.push(op.map_or_else(|| code.name(), |op| op.name()).into_owned());
                waiting.extend(op.iter().flat_map(|op| op.builtin_options.called_subgraphs()));
            }
            ops += subgraph.ops.len();
            took_any |= by_subgraph[number].is_some_and(|plan| !plan.partitions.is_empty());
        }
        let delegated_ops = Some(if took_any { ops.saturating_sub(cpu_ops.len()) } else { 0 });
        let extent = Extent::of(took_any, &cpu_ops);
        cpu_ops.sort_unstable();
        cpu_ops.dedup();
        Delegation { extent, ops, delegated_ops, cpu_ops, notes: notes.into() }
    }
}

unsafe extern "C" fn read_plan(context: *mut Context, watcher: *const PlanWatcher) -> Status {
    let mut plan = Plan { context: context.addr(), cpu_nodes: Vec::new(), partitions: Vec::new() };
    // SAFETY: the runtime passes a live context and the watcher that it was given. The plan is a
    // `TfLiteIntArray`: a length, then that many node indices.
    let mut plans = unsafe {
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
            match BuiltinOp::from_number((*registration).builtin_code) {
                BuiltinOp::Delegate => plan.partitions.push(index as usize),
                code => plan.cpu_nodes.push((index as usize, code)),
            }
        }
        (*watcher).plans.borrow_mut()
    };
    // A resize makes the runtime apply its delegates again, and the last reading holds.
    match plans.iter_mut().find(|earlier| earlier.context == plan.context) {
        Some(earlier) => *earlier = plan,
        None => plans.push(plan),
    }
    0
}
