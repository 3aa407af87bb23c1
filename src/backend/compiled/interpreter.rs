//! One `LiteRtCompiledModel`, with a buffer for each input and output.

use std::ffi::{c_char, c_int};

use tflite_model::GraphPort;

use super::api::{Api, Handle, Layout, MAX_RANK, Owned, Status, TensorType, answer, checked, text};
use super::calls::{NO_DYNAMIC_TENSORS, attempt, attempt_or_explain};
use super::environment::Environment;
use super::{Accelerator, CompiledModel};
use crate::backend::diagnosis::delegate_notes;
use crate::backend::tensor_io::{c_dimensions, copy_input, output_value};
use crate::backend::tflite::{PlanWatcher, type_code};
use crate::backend::{Delegation, Extent, Interpreter, POISON};
use crate::outcome::{Fault, Outcome, ProblemKind};
use crate::tensor::{ElementType, Value, shape_text};

const READ: c_int = 0;
const WRITE: c_int = 1;

pub struct CompiledInterpreter<'a> {
    api: &'a Api,
    environment: &'a Environment,
    source: &'a CompiledModel<'a>,
    signature: usize,
    // Fields are dropped in order, and each of these refers to those after it.
    inputs: Vec<Slot>,
    outputs: Vec<Slot>,
    compiled: Owned,
    _options: Owned,
    _model: Owned,
    watcher: Box<PlanWatcher>,
    notes: String,
}

/// An input or output, in the signature's order.
struct Slot {
    tensor: usize,
    element_type: ElementType,
    shape: Vec<usize>,
    buffer: Option<Owned>,
}

impl<'a> CompiledInterpreter<'a> {
    /// Each interpreter loads the model anew, since an NPU's compiler rewrites what it is given.
    pub(super) fn new(source: &'a CompiledModel) -> Result<Self, Fault> {
        let (api, environment, bytes) = (source.api, source.environment, source.bytes.get());
        // SAFETY: `source` keeps the bytes for longer than `Self` keeps the model.
        let model = attempt("load the model", || unsafe {
            Owned::new(api.LiteRtDestroyModel, |out| {
                (api.LiteRtCreateModelFromBuffer)(environment.handle, bytes.as_ptr(), bytes.len(), out)
            })
        });
        let has_variables = source.outline.graph.main().tensors.iter().any(|tensor| tensor.is_variable);
        let model = model.map_err(|fault| match fault.outcome {
            Outcome::Unsupported if has_variables => Fault { kind: Some(ProblemKind::ApiLimit), ..fault },
            _ => fault,
        })?;
        let (signature, [input_names, output_names]) =
            attempt("find the model's signature", || main_signature(api, model.handle))?;
        let inputs = slots(source, &input_names, &source.outline.graph.inputs())?;
        let outputs = slots(source, &output_names, &source.outline.graph.outputs())?;
        let watcher = PlanWatcher::new();
        // SAFETY: `Self` drops the model and the watcher last.
        let compile = || unsafe { environment.compile(api, model.handle, &watcher) };
        // A graph with dynamic shapes is refused with no message, so a silent failure is checked for that.
        let ((compiled, _options), printed) = attempt_or_explain("compile the model", compile, || {
            // SAFETY: the model is live.
            unsafe { environment.is_dynamic(api, model.handle) }.then(|| Fault::api_limit(NO_DYNAMIC_TENSORS))
        })?;
        Ok(Self {
            api,
            environment,
            source,
            signature,
            inputs,
            outputs,
            compiled,
            _options,
            _model: model,
            watcher,
            notes: delegate_notes(&printed),
        })
    }

    /// Where an input of the main subgraph is in `self.inputs`.
    fn input_slot(&self, input: usize) -> Result<usize, Fault> {
        slot_of(&self.inputs, self.source.outline.graph.main().inputs[input])
    }

    fn output_slot(&self, output: usize) -> Result<usize, Fault> {
        slot_of(&self.outputs, self.source.outline.graph.main().outputs[output])
    }

    /// An output that is also an input shares the input's buffer. With two, the runtime would never read the input.
    fn buffer(&self, slot: &Slot) -> Handle {
        let slot = slot_of(&self.inputs, slot.tensor).map_or(slot, |input| &self.inputs[input]);
        slot.buffer.as_ref().map_or(std::ptr::null_mut(), |buffer| buffer.handle)
    }

    fn input_layouts(&self) -> Result<Vec<Layout>, Status> {
        let get = self.api.LiteRtGetCompiledModelInputTensorLayout;
        // SAFETY: the indices are the signature's own.
        (0..self.inputs.len())
            .map(|index| unsafe { answer(|out| get(self.compiled.handle, self.signature, index, out)) })
            .collect()
    }

    fn output_layouts(&self, allocate: bool) -> Result<Vec<Layout>, Status> {
        // The runtime writes past a layout whose rank is too high, so one spare follows the last.
        let mut layouts = vec![Layout::default(); self.outputs.len() + 1];
        let get = self.api.LiteRtGetCompiledModelOutputTensorLayouts;
        // SAFETY: there is room for a layout for each output.
        checked(unsafe {
            get(self.compiled.handle, self.signature, self.outputs.len(), layouts.as_mut_ptr(), allocate)
        })?;
        layouts.pop();
        Ok(layouts)
    }

    /// Returns whether every buffer is packed.
    fn make_buffers(&mut self, output_layouts: Vec<Layout>) -> Result<bool, Status> {
        let (api, compiled, signature) = (self.api, self.compiled.handle, self.signature);
        // SAFETY: the indices are the signature's own, and the environment outlives every buffer.
        unsafe {
            let input_layouts = self.input_layouts()?;
            for (slots, layouts, requirements) in [
                (&mut self.inputs, input_layouts, api.LiteRtGetCompiledModelInputBufferRequirements),
                (&mut self.outputs, output_layouts, api.LiteRtGetCompiledModelOutputBufferRequirements),
            ] {
                for (index, (slot, layout)) in slots.iter_mut().zip(layouts).enumerate() {
                    let needs = answer(|out| requirements(compiled, signature, index, out))?;
                    let tensor = TensorType { element_type: type_code(slot.element_type), layout };
                    let create = api.LiteRtCreateManagedTensorBufferFromRequirements;
                    slot.shape = layout.shape();
                    // The GPU's strides describe its own storage, and locking one of its buffers gives packed bytes.
                    if self.source.accelerator != Some(Accelerator::Gpu)
                        && !is_packed(slot, api.strides(needs))
                    {
                        return Ok(false);
                    }
                    slot.buffer = Some(Owned::new(api.LiteRtDestroyTensorBuffer, |out| {
                        create(self.environment.handle, &tensor, needs, out)
                    })?);
                }
            }
        }
        Ok(true)
    }

    fn with_bytes<T>(
        &self,
        slot: &Slot,
        mode: c_int,
        action: &str,
        work: impl FnOnce(&mut [u8]) -> T,
    ) -> Result<T, Fault> {
        let (api, buffer) = (self.api, self.buffer(slot));
        // SAFETY: a locked buffer has its packed size at that address. LiteRT refuses a null buffer.
        attempt(action, || unsafe {
            let size = answer(|out| (api.LiteRtGetTensorBufferPackedSize)(buffer, out))?;
            let data = answer(|out| (api.LiteRtLockTensorBuffer)(buffer, out, mode))?;
            let result = work(std::slice::from_raw_parts_mut(data, size));
            checked((api.LiteRtUnlockTensorBuffer)(buffer)).map(|()| result)
        })
    }
}

impl Interpreter for CompiledInterpreter<'_> {
    fn input_layout(&self, input: usize) -> Result<Option<(ElementType, Vec<usize>)>, Fault> {
        let slot = &self.inputs[self.input_slot(input)?];
        Ok(Some((slot.element_type, slot.shape.clone())))
    }

    fn resize(&mut self, input: usize, shape: &[usize]) -> Result<(), Fault> {
        let index = self.input_slot(input)?;
        if self.inputs[index].shape == shape {
            return Ok(());
        }
        if shape.is_empty() || shape.len() > MAX_RANK || shape.contains(&0) {
            let shape = shape_text(shape);
            return Err(Fault::api_limit(format!("CompiledModel cannot resize an input to {shape}")));
        }
        let dims = c_dimensions(shape);
        let resize = self.api.LiteRtCompiledModelResizeInputTensorNonStrict;
        // SAFETY: `dims` is copied during the call.
        attempt("resize an input", || unsafe {
            checked(resize(self.compiled.handle, self.signature, index, dims.as_ptr(), dims.len()))
        })?;
        self.inputs[index].shape = shape.into();
        Ok(())
    }

    fn allocate(&mut self) -> Result<(), Fault> {
        let layouts = attempt("allocate tensors", || self.output_layouts(true))?;
        let inputs = self.inputs.iter().map(|slot| slot.shape.clone());
        if inputs.chain(layouts.iter().map(Layout::shape)).any(|shape| shape.contains(&0)) {
            return Err(Fault::api_limit("CompiledModel has no buffers for empty tensors"));
        }
        // A model that is compiled for an NPU may report a resize as done, and keep its shapes.
        let kept = attempt("tell an input's shape", || self.input_layouts())?;
        if let Some((slot, kept)) =
            self.inputs.iter().zip(kept).find(|(slot, kept)| slot.shape != kept.shape())
        {
            let [wanted, kept] = [&slot.shape, &kept.shape()].map(|shape| shape_text(shape));
            return Err(Fault::unsupported(format!(
                "the compiled model cannot resize an input to {wanted}, and keeps it at {kept}"
            )));
        }
        let has_complex128 = self.inputs.iter().any(|slot| slot.element_type == ElementType::Complex128);
        let made = attempt("create buffers", || self.make_buffers(layouts));
        match made.map_err(|fault| {
            if has_complex128 {
                Fault::api_limit("CompiledModel has no buffers for complex128")
            } else {
                fault
            }
        })? {
            true => Ok(()),
            false => Err(Fault::unsupported(
                "the accelerator wants a buffer with strides, and this runner fills and reads only packed ones",
            )),
        }
    }

    fn set_input(&mut self, input: usize, value: &Value) -> Result<(), Fault> {
        let source =
            value.as_tensor().ok_or_else(|| Fault::unsupported("LiteRT takes only tensors as inputs"))?;
        self.with_bytes(&self.inputs[self.input_slot(input)?], WRITE, "fill an input", |bytes| {
            copy_input(source, bytes)
        })?
    }

    fn invoke(&mut self) -> Result<(), Fault> {
        let [inputs, outputs] = [&self.inputs, &self.outputs]
            .map(|slots| slots.iter().map(|slot| self.buffer(slot)).collect::<Vec<_>>());
        let run = self.api.LiteRtRunCompiledModel;
        // SAFETY: the buffers are live, and the counts are the arrays'.
        attempt("invoke", || unsafe {
            checked(run(
                self.compiled.handle,
                self.signature,
                inputs.len(),
                inputs.as_ptr(),
                outputs.len(),
                outputs.as_ptr(),
            ))
        })
    }

    fn output(&mut self, output: usize) -> Result<Value, Fault> {
        let index = self.output_slot(output)?;
        let slot = &self.outputs[index];
        // If the shape changed during the invoke, the runtime may have put the values outside the buffer.
        if attempt("tell an output's shape", || self.output_layouts(false))?[index].shape() != slot.shape {
            return Err(Fault::api_limit(NO_DYNAMIC_TENSORS));
        }
        let bytes = self.with_bytes(slot, READ, "read an output", |bytes| bytes.to_vec())?;
        output_value(output, slot.element_type, slot.shape.clone(), bytes)
    }

    fn output_layout(&self, output: usize) -> Option<(ElementType, Vec<usize>)> {
        let index = self.output_slot(output).ok()?;
        let layouts = attempt("tell an output's shape", || self.output_layouts(false)).ok()?;
        Some((self.outputs[index].element_type, layouts[index].shape()))
    }

    fn input_bytes(&mut self, input: usize) -> Option<Vec<u8>> {
        self.with_bytes(&self.inputs[self.input_slot(input).ok()?], READ, "read an input", |bytes| {
            bytes.to_vec()
        })
        .ok()
    }

    fn poison_outputs(&mut self) {
        for slot in self.outputs.iter().filter(|slot| slot_of(&self.inputs, slot.tensor).is_err()) {
            // A buffer that cannot be locked fails the case when it is read.
            _ = self.with_bytes(slot, WRITE, "fill an output", |bytes| bytes.fill(POISON));
        }
    }

    fn delegation(&self) -> Option<Delegation> {
        let accelerator = self.source.accelerator?;
        let mut delegation = self.watcher.delegation(&self.source.outline.graph, &self.notes);
        let ask = self.api.LiteRtCompiledModelIsNonCpuFullyAccelerated;
        // SAFETY: the compiled model is live.
        let is_off_cpu = unsafe { answer(|out| ask(self.compiled.handle, out)) } == Ok(true);
        if accelerator != Accelerator::Cpu && !is_off_cpu {
            delegation.extent = delegation.extent.min(Extent::Partial);
        }
        Some(delegation)
    }
}

/// Vendors differ in the unit and the order of their strides, so any but those of a packed tensor are refused.
fn is_packed(slot: &Slot, strides: &[u32]) -> bool {
    let are_packed_in = |unit: usize| {
        let packed = (1..=slot.shape.len()).map(|axis| unit * slot.shape[axis..].iter().product::<usize>());
        packed.eq(strides.iter().map(|stride| *stride as usize))
    };
    strides.is_empty() || are_packed_in(1) || slot.element_type.byte_size(1).is_some_and(are_packed_in)
}

/// Of several buffers for one tensor, the runtime uses the last.
fn slot_of(slots: &[Slot], tensor: usize) -> Result<usize, Fault> {
    let found = slots.iter().rposition(|slot| slot.tensor == tensor);
    found.ok_or_else(|| {
        Fault::unsupported(format!("CompiledModel cannot reach tensor {tensor}, which no signature names"))
    })
}

/// The index of the first subgraph's signature, and the names of its inputs and of its outputs.
fn main_signature(api: &Api, model: Handle) -> Result<(usize, [Vec<String>; 2]), Status> {
    type Count = unsafe extern "C" fn(Handle, *mut usize) -> Status;
    type Name = unsafe extern "C" fn(Handle, usize, *mut *const c_char) -> Status;
    // SAFETY: the model is live, and an index that is too high is refused.
    unsafe {
        let main = answer(|out| (api.LiteRtGetModelSubgraph)(model, 0, out))?;
        let mut index = 0;
        let signature = loop {
            let signature = answer(|out| (api.LiteRtGetModelSignature)(model, index, out))?;
            if answer(|out| (api.LiteRtGetSignatureSubgraph)(signature, out))? == main {
                break signature;
            }
            index += 1;
        };
        let names = |count: Count, name: Name| -> Result<Vec<String>, Status> {
            let name = |index| answer(|out| name(signature, index, out)).map(|name| text(name));
            (0..answer(|out| count(signature, out))?).map(name).collect()
        };
        let inputs = names(api.LiteRtGetNumSignatureInputs, api.LiteRtGetSignatureInputName)?;
        Ok((index, [inputs, names(api.LiteRtGetNumSignatureOutputs, api.LiteRtGetSignatureOutputName)?]))
    }
}

fn slots(source: &CompiledModel, names: &[String], ports: &[GraphPort]) -> Result<Vec<Slot>, Fault> {
    let slot = |(position, name): (usize, &String)| {
        // Without a signature the names are the tensors', which need not differ.
        let mut candidates = ports.get(position).into_iter().chain(ports);
        let port = candidates.find(|port| port.names.contains(name));
        let tensor = port
            .ok_or_else(|| Fault::error(format!("the runtime lists {name:?}, which the model lacks")))?
            .tensor;
        let info = &source.outline.graph.main().tensors[tensor];
        let element_type = info.element_type().filter(|element_type| *element_type != ElementType::String);
        match element_type.filter(|_| info.shape.len() <= MAX_RANK) {
            Some(element_type) => Ok(Slot { tensor, element_type, shape: info.shape.clone(), buffer: None }),
            None => Err(Fault::api_limit(format!(
                "{name:?} is not a tensor of numbers with at most {MAX_RANK} dimensions, as CompiledModel needs"
            ))),
        }
    };
    names.iter().enumerate().map(slot).collect()
}
