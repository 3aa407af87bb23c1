//! One `TfLiteInterpreter`, driven by tensor index.

use std::ffi::c_int;

use tflite_model::Graph;

use super::TfliteModel;
use super::api::{
    APPLICATION_ERROR, ARENA_ALLOCATION, Api, CustomAllocation, DELEGATE_ERROR, DYNAMIC_ALLOCATION, Handle,
    Status,
};
use super::delegate::DelegateFactory;
use super::delegating::{Delegating, Stage};
use super::guard::GuardedBuffer;
use super::messages::{self, Messages};
use super::scout::Scout;
use super::tensor::RawTensor;
use crate::backend::diagnosis::tflite_fault;
use crate::backend::exceptions::uncaught;
use crate::backend::tensor_io::{c_dimensions, check_writable, copy_input, output_value};
use crate::backend::{Delegation, Interpreter, POISON};
use crate::outcome::{Fault, ProblemKind};
use crate::tensor::{ElementType, Value};

fn needs_static_shapes() -> Fault {
    let why = "the delegate allows only static shapes, and the runtime finds some shape of this model only during the invoke";
    Fault { kind: Some(ProblemKind::DynamicShapes), ..Fault::unsupported(why) }
}

pub struct TfliteInterpreter<'a> {
    api: &'a Api,
    graph: &'a Graph,
    handle: Handle,
    allocations: usize,
    // The runtime holds pointers to these two until it is deleted.
    messages: Box<Messages>,
    delegating: Option<Delegating<'a>>,
    /// The buffers that outputs were moved to, by the output's position.
    guards: Vec<Option<GuardedBuffer>>,
}

impl<'a> TfliteInterpreter<'a> {
    pub(super) fn new(model: &'a TfliteModel, scout: Option<&'a Scout>) -> Result<Self, Fault> {
        let runtime = model.runtime;
        let api = &runtime.api;
        let can_wait = api.TfLiteInterpreterModifyGraphWithDelegate.is_some();
        let threads = runtime.settings.num_threads.max(model.outline.graph.threads());
        let start_delegating = |factory| Delegating::new(factory, scout, can_wait, threads);
        let mut delegating = runtime.delegate.as_ref().map(start_delegating).transpose()?;
        let applied_on_creation = delegating.as_mut().filter(|delegating| delegating.stage == Stage::Applied);
        let messages = Box::<Messages>::default();
        // SAFETY: all that the options point to is moved, boxed, into the interpreter's owner.
        let (handle, words) = unsafe {
            let options = (api.TfLiteInterpreterOptionsCreate)();
            (api.TfLiteInterpreterOptionsSetNumThreads)(options, threads as i32);
            let user_data = std::ptr::from_ref(&*messages).cast_mut().cast();
            (api.TfLiteInterpreterOptionsSetErrorReporter)(options, messages::report, user_data);
            if let (Some(DelegateFactory::Nnapi), Some(enable)) =
                (&runtime.delegate, api.TfLiteInterpreterOptionsSetUseNNAPI)
            {
                // The runtime applies NNAPI before the delegates in the options, so the watcher sees what it took.
                enable(options, true);
            }
            for delegate in applied_on_creation.iter().flat_map(|delegating| delegating.handles()) {
                (api.TfLiteInterpreterOptionsAddDelegate)(options, delegate);
            }
            let mut create = api.TfLiteInterpreterCreate;
            if let Some(resolver) = &runtime.resolver {
                resolver.install(options);
                create = api.TfLiteInterpreterCreateWithSelectedOps.unwrap_or(create);
            }
            let create = || uncaught(|| create(model.handle, options));
            let created = match applied_on_creation {
                Some(delegating) => delegating.listen(&messages, create),
                None => (create(), messages.take()),
            };
            (api.TfLiteInterpreterOptionsDelete)(options);
            created
        };
        if handle.is_null() {
            // Dynamic tensors are the one reason that the runtime does not report.
            let is_dynamic =
                words.is_empty() && delegating.is_some_and(|delegating| delegating.needs_static_shapes);
            return Err(match is_dynamic {
                true => needs_static_shapes(),
                false => tflite_fault("build an interpreter", &words),
            });
        }
        let graph = &model.outline.graph;
        Ok(Self { api, graph, handle, allocations: 0, messages, delegating, guards: Vec::new() })
    }

    /// Runs one call. Earlier messages are dropped first, so that a failure is judged by this call's alone.
    fn call(&self, action: &str, call: impl FnOnce() -> Status) -> Result<(), Fault> {
        self.messages.take();
        self.checked(action, uncaught(call), || self.messages.take())
    }

    fn checked(&self, action: &str, status: Status, words: impl FnOnce() -> String) -> Result<(), Fault> {
        match status {
            0 => Ok(()),
            APPLICATION_ERROR
                if self.delegating.as_ref().is_some_and(|delegating| delegating.needs_static_shapes) =>
            {
                Err(needs_static_shapes())
            }
            _ => Err(tflite_fault(action, &words())),
        }
    }

    fn allocate_tensors(&self) -> Result<(), Fault> {
        // SAFETY: the handle is live.
        self.call("allocate tensors", || unsafe { (self.api.TfLiteInterpreterAllocateTensors)(self.handle) })
    }

    /// Moves an output to a new buffer of its present size.
    fn guard_output(&mut self, position: usize) -> Result<(), Fault> {
        let guard = GuardedBuffer::new(self.output_tensor(position).byte_size());
        let allocation = self.guards[position].insert(guard).allocation();
        self.lend(position, allocation)
    }

    /// Has the runtime keep an output in the buffer of one of `guards`.
    fn lend(&self, position: usize, allocation: CustomAllocation) -> Result<(), Fault> {
        let Some(lend) = self.api.TfLiteInterpreterSetCustomAllocationForTensor else { return Ok(()) };
        let tensor = self.graph.main().outputs[position];
        // SAFETY: the buffer is aligned, and is dropped only after the interpreter, or as another takes its place.
        self.call("take an output's buffer", || unsafe { lend(self.handle, tensor as c_int, &allocation, 0) })
    }

    fn apply_waiting_delegate(&mut self) -> Result<(), Fault> {
        let waiting = self.delegating.as_mut().filter(|delegating| delegating.stage != Stage::Applied);
        let Some((delegating, apply)) = waiting.zip(self.api.TfLiteInterpreterModifyGraphWithDelegate) else {
            return Ok(());
        };
        // SAFETY: the handles are live, and the delegates are dropped only after the interpreter.
        let mut statuses = delegating
            .handles()
            .into_iter()
            .map(|delegate| uncaught(|| unsafe { apply(self.handle, delegate) }));
        let (status, words) =
            delegating.listen(&self.messages, || statuses.find(|status| *status != 0).unwrap_or(0));
        delegating.stage = match status {
            0 => Stage::Applied,
            DELEGATE_ERROR => Stage::Waiting,
            _ => Stage::NeverAsked,
        };
        self.checked("apply the delegate", status, || words)
    }

    fn tensor(&self, get: unsafe extern "C" fn(Handle, i32) -> Handle, index: usize) -> RawTensor<'_> {
        // SAFETY: an index comes from the model's graph, or `Checked` has found it in range.
        RawTensor { api: self.api, handle: unsafe { get(self.handle, index as i32) } }
    }

    fn input_tensor(&self, index: usize) -> RawTensor<'_> {
        self.tensor(self.api.TfLiteInterpreterGetInputTensor, index)
    }

    fn output_tensor(&self, index: usize) -> RawTensor<'_> {
        self.tensor(self.api.TfLiteInterpreterGetOutputTensor, index)
    }

    /// Any tensor of the graph, if the library can reach it.
    fn by_index(&self, index: usize) -> Option<RawTensor<'_>> {
        Some(self.tensor(self.api.TfLiteInterpreterGetTensor?, index))
    }

    /// Tensors behind a dynamic one are placed during the invoke. After a second allocation, they point into
    /// the freed arena until then.
    fn may_point_into_old_arena(&self) -> bool {
        self.allocations > 1 && self.may_have_dynamic_tensors()
    }

    fn may_have_dynamic_tensors(&self) -> bool {
        let may_be_dynamic =
            |index| self.by_index(index).is_none_or(|tensor| tensor.has_allocation(DYNAMIC_ALLOCATION));
        self.graph.main().ops.iter().flat_map(|op| op.outputs.iter().copied()).any(may_be_dynamic)
    }
}

impl Interpreter for TfliteInterpreter<'_> {
    fn input_layout(&self, input: usize) -> Result<Option<(ElementType, Vec<usize>)>, Fault> {
        let tensor = self.input_tensor(input);
        Ok(Some((tensor.element_type()?, tensor.shape())))
    }

    fn resize(&mut self, input: usize, shape: &[usize]) -> Result<(), Fault> {
        let dims = c_dimensions(shape);
        // SAFETY: `dims` is copied during the call.
        self.call("resize an input", || unsafe {
            (self.api.TfLiteInterpreterResizeInputTensor)(
                self.handle,
                input as i32,
                dims.as_ptr(),
                dims.len() as i32,
            )
        })
    }

    fn allocate(&mut self) -> Result<(), Fault> {
        self.apply_waiting_delegate()?;
        self.allocations += 1;
        // An output may outgrow its buffer, which the runtime would refuse. So the buffers claim to be endless
        // until the new sizes are known, and are then replaced.
        let mut guarded = Vec::new();
        for position in 0..self.guards.len() {
            if let Some(allocation) = self.guards[position].as_mut().map(GuardedBuffer::allocation) {
                self.lend(position, CustomAllocation { bytes: usize::MAX, ..allocation })?;
                guarded.push(position);
            }
        }
        self.allocate_tensors()?;
        guarded.into_iter().try_for_each(|position| self.guard_output(position))?;
        let reset = self.api.TfLiteInterpreterResetVariableTensors;
        // SAFETY: the handle is live.
        self.call("reset variables", || reset.map_or(0, |reset| unsafe { reset(self.handle) }))
    }

    fn set_input(&mut self, input: usize, value: &Value) -> Result<(), Fault> {
        check_writable(self.graph, input)?;
        let source =
            value.as_tensor().ok_or_else(|| Fault::unsupported("TFLite takes only tensors as inputs"))?;
        let (mut target, size) = (self.input_tensor(input), source.bytes().len());
        if source.element_type() == ElementType::String {
            let lacking =
                || Fault::unsupported("string inputs need TfLiteTensorRealloc, which this library lacks");
            // SAFETY: the tensor is live, and string tensors own their buffers.
            unsafe { self.api.TfLiteTensorRealloc.ok_or_else(lacking)?(size, target.handle) };
        }
        copy_input(source, target.bytes())
    }

    fn invoke(&mut self) -> Result<(), Fault> {
        // SAFETY: the handle is live.
        self.call("invoke", || unsafe { (self.api.TfLiteInterpreterInvoke)(self.handle) })
    }

    fn output(&mut self, output: usize) -> Result<Value, Fault> {
        let mut tensor = self.output_tensor(output);
        output_value(output, tensor.element_type()?, tensor.shape(), tensor.bytes().to_vec())
    }

    fn guard_outputs(&mut self) -> Result<(), Fault> {
        // The ops after a dynamic tensor are prepared during the invoke, and may then move their outputs.
        if self.api.TfLiteInterpreterSetCustomAllocationForTensor.is_none() || self.may_have_dynamic_tensors()
        {
            return Ok(());
        }
        let main = self.graph.main();
        self.guards.resize_with(main.outputs.len(), || None);
        for (position, index) in main.outputs.iter().enumerate() {
            let mut tensor = self.output_tensor(position);
            // After a RESHAPE whose shape is computed, outputs get their size and their memory only in the invoke.
            let is_planned = tensor.bytes().len() == tensor.byte_size();
            if is_planned && tensor.has_allocation(ARENA_ALLOCATION) && !main.inputs.contains(index) {
                self.guard_output(position)?;
            }
        }
        self.allocate_tensors()
    }

    fn overran(&mut self, output: usize) -> bool {
        let size = self.output_tensor(output).bytes().len();
        self.guards.get(output).and_then(Option::as_ref).is_some_and(|guard| guard.is_overrun(size))
    }

    fn input_bytes(&mut self, input: usize) -> Option<Vec<u8>> {
        Some(self.input_tensor(input).bytes().to_vec())
    }

    fn poison_outputs(&mut self) {
        self.guards.iter_mut().flatten().for_each(GuardedBuffer::poison);
        if self.may_point_into_old_arena() {
            return;
        }
        let main = self.graph.main();
        let inputs: Vec<_> =
            (0..main.inputs.len()).map(|input| self.input_tensor(input).bytes().as_ptr_range()).collect();
        let outputs = (0..main.outputs.len()).map(|output| self.output_tensor(output));
        // A delegate that fails to write a quantized result is followed by a DEQUANTIZE that does write.
        let sources =
            main.outputs.iter().filter_map(|index| self.by_index(self.graph.dequantized_from(*index)?));
        for mut tensor in outputs.chain(sources).filter(|tensor| tensor.has_allocation(ARENA_ALLOCATION)) {
            let span = tensor.bytes().as_ptr_range();
            if inputs.iter().all(|input| input.end <= span.start || span.end <= input.start) {
                tensor.bytes().fill(POISON);
            }
        }
    }

    fn zero_tensor(&mut self, index: usize) -> Result<(), Fault> {
        let main = self.graph.main();
        let among = |tensors: &[usize]| tensors.iter().position(|tensor| *tensor == index);
        if main.tensors.get(index).is_none_or(|tensor| tensor.is_constant()) {
            return Err(Fault::invalid(format!(
                "init_state names tensor {index}, which the model has no state in"
            )));
        }
        let is_computed = main.ops.iter().any(|op| op.outputs.contains(&index));
        let mut tensor = if let Some(input) = among(&main.inputs) {
            self.input_tensor(input)
        } else if is_computed && self.may_point_into_old_arena() {
            // It may have no memory now, and the invoke overwrites it anyway.
            return Ok(());
        } else if let Some(output) = among(&main.outputs) {
            self.output_tensor(output)
        } else if let Some(tensor) = self.by_index(index) {
            tensor
        } else {
            // What is left is a variable, which allocating has just reset.
            return Ok(());
        };
        tensor.bytes().fill(0);
        Ok(())
    }

    fn delegation(&self) -> Option<Delegation> {
        self.delegating.as_ref()?.delegation(self.graph)
    }
}

impl Drop for TfliteInterpreter<'_> {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and is not used again.
        uncaught(|| unsafe { (self.api.TfLiteInterpreterDelete)(self.handle) })
    }
}
