//! One `tflitec` interpreter. The crate shows a tensor only once it has memory, so types and input
//! shapes come from the model's graph.

use tflite_model::{Graph, GraphTensor};
use tflitec::ErrorKind;
use tflitec::interpreter::Options;
use tflitec::tensor::{DataType, Shape};

use crate::backend::capture::capture;
use crate::backend::diagnosis::{TFLITE_ERROR_PREFIX, printed_tflite_fault};
use crate::backend::tensor_io::{check_writable, malformed_output, output_value, outputs_to_poison};
use crate::backend::{Interpreter, POISON};
use crate::outcome::Fault;
use crate::tensor::{ElementType, Tensor, Value};

pub struct TflitecInterpreter<'a> {
    inner: tflitec::interpreter::Interpreter<'a>,
    graph: &'a Graph,
    input_shapes: Vec<Vec<usize>>,
    allocations: usize,
    invoked: bool,
}

impl<'a> TflitecInterpreter<'a> {
    pub fn new(
        model: &'a tflitec::model::Model,
        graph: &'a Graph,
        num_threads: usize,
    ) -> Result<Self, Fault> {
        let options = Options { thread_count: num_threads.max(graph.threads()) as i32 };
        let inner =
            attempt("build an interpreter", || tflitec::interpreter::Interpreter::new(model, Some(options)))?;
        let main = graph.main();
        let input_shapes = main.inputs.iter().map(|index| main.tensors[*index].shape.clone()).collect();
        Ok(Self { inner, graph, input_shapes, allocations: 0, invoked: false })
    }

    fn input_info(&self, input: usize) -> &GraphTensor {
        &self.graph.main().tensors[self.graph.main().inputs[input]]
    }

    fn set_shape(&self, input: usize, shape: &[usize]) -> Result<(), Fault> {
        // The crate would let a larger size wrap around.
        let sizes: Vec<usize> = shape.iter().map(|size| (*size).min(i32::MAX as usize)).collect();
        attempt("resize an input", || self.inner.resize_input(input, Shape::new(sizes.clone())))
    }
}

impl Interpreter for TflitecInterpreter<'_> {
    fn input_layout(&self, input: usize) -> Result<Option<(ElementType, Vec<usize>)>, Fault> {
        Ok(Some((element_type(self.input_info(input))?, self.input_shapes[input].clone())))
    }

    fn resize(&mut self, input: usize, shape: &[usize]) -> Result<(), Fault> {
        // The crate has no call to reset variables. Allocating does it, but only if a shape has changed.
        if self.invoked && shape == self.input_shapes[input] {
            self.set_shape(input, &[shape, &[1]].concat())?;
        }
        self.set_shape(input, shape)?;
        self.input_shapes[input] = shape.into();
        Ok(())
    }

    fn allocate(&mut self) -> Result<(), Fault> {
        self.allocations += 1;
        attempt("allocate tensors", || self.inner.allocate_tensors())
    }

    fn set_input(&mut self, input: usize, value: &Value) -> Result<(), Fault> {
        check_writable(self.graph, input)?;
        let name = &self.input_info(input).name;
        match value.as_tensor() {
            None => Err(unsupported_by_crate("feed a sequence or an optional", name)),
            Some(tensor) if tensor.element_type() == ElementType::String => {
                Err(unsupported_by_crate("feed a string input", name))
            }
            Some(tensor) if tensor.bytes().is_empty() => Ok(()),
            Some(tensor) => self
                .inner
                .copy(tensor.bytes(), input)
                .map_err(|error| Fault::error(format!("the runtime refused the input {name:?}: {error}"))),
        }
    }

    fn invoke(&mut self) -> Result<(), Fault> {
        self.invoked = true;
        attempt("invoke", || self.inner.invoke())
    }

    fn output(&mut self, output: usize) -> Result<Value, Fault> {
        let info = &self.graph.main().tensors[self.graph.main().outputs[output]];
        element_type(info)?;
        if !has_readable_name(info) {
            return Err(unsupported_by_crate("read a tensor whose name is not UTF-8", &info.name));
        }
        let tensor = self.inner.output(output).map_err(|error| match error.kind() {
            // Its word for a tensor that has no memory, even after an invoke.
            ErrorKind::InvokeInterpreterRequired => unsupported_by_crate("read an empty tensor", &info.name),
            _ => Fault::error(format!("cannot read the output {:?}: {error}", info.name)),
        })?;
        let element_type =
            from_data_type(tensor.data_type()).ok_or_else(|| malformed_output(output, "it is packed"))?;
        output_value(output, element_type, tensor.shape().dimensions().clone(), tensor.data::<u8>().to_vec())
    }

    /// The crate does not tell how a tensor is allocated, so this is done only where the graph proves it safe.
    fn poison_outputs(&mut self) {
        // Later on, a tensor may point into a freed arena, or into a branch's memory.
        if self.invoked || self.allocations > 1 {
            return;
        }
        let main = self.graph.main();
        if !main.inputs.iter().chain(&main.outputs).all(|index| has_readable_name(&main.tensors[*index])) {
            return;
        }
        let inputs = (0..main.inputs.len()).filter_map(|input| self.inner.input(input).ok());
        let taken: Vec<_> = inputs.map(|input| input.data::<u8>().as_ptr_range()).collect();
        let computed = outputs_to_poison(main);
        for (output, _) in main.outputs.iter().enumerate().filter(|(_, index)| computed.contains(index)) {
            let Ok(tensor) = self.inner.output(output) else { continue };
            let (span, size) = (tensor.data::<u8>().as_ptr_range(), tensor.data::<u8>().len());
            let is_apart = taken.iter().all(|input| input.end <= span.start || span.end <= input.start);
            if is_apart {
                // It fails only for the wrong size.
                let _ = tensor.set_data(&vec![POISON; size]);
            }
        }
    }

    fn zero_tensor(&mut self, index: usize) -> Result<(), Fault> {
        let main = self.graph.main();
        let Some(info) = main.tensors.get(index).filter(|info| !info.is_constant()) else {
            return Err(Fault::invalid(format!("init_state names tensor {index}, which is no state")));
        };
        let Some(input) = main.inputs.iter().position(|input| *input == index) else {
            return Err(unsupported_by_crate("zero a tensor that is not an input", &info.name));
        };
        let zeros = Tensor::zeros(element_type(info)?, self.input_shapes[input].clone())?;
        self.set_input(input, &zeros.into())
    }
}

/// Makes a call and, only if it fails, makes it again with standard error captured, since the crate has no error
/// reporter. Capturing the first try would keep concurrent interpreters from overlapping.
fn attempt<T>(action: &str, call: impl Fn() -> tflitec::Result<T>) -> Result<T, Fault> {
    call().map_err(|_| {
        // Calls take turns here, so that each gets only its own reasons.
        let _turn = std::io::stderr().lock();
        let ((), printed) = capture(&[TFLITE_ERROR_PREFIX], || drop(call())).unwrap_or_default();
        printed_tflite_fault(action, &printed)
    })
}

fn unsupported_by_crate(action: &str, tensor: &str) -> Fault {
    Fault::unsupported(format!("the tflitec crate cannot {action} ({tensor:?}); use the default backend"))
}

/// The crate panics on a name that is not UTF-8.
fn has_readable_name(tensor: &GraphTensor) -> bool {
    !tensor.name.contains(char::REPLACEMENT_CHARACTER)
}

fn element_type(tensor: &GraphTensor) -> Result<ElementType, Fault> {
    tensor.element_type().ok_or_else(|| {
        Fault::unsupported(format!(
            "cases cannot hold {:?}: a resource, a variant or a packed type",
            tensor.name
        ))
    })
}

fn from_data_type(data_type: DataType) -> Option<ElementType> {
    Some(match data_type {
        DataType::Bool => ElementType::Bool,
        DataType::UInt8 => ElementType::U8,
        DataType::UInt16 => ElementType::U16,
        DataType::UInt32 => ElementType::U32,
        DataType::UInt64 => ElementType::U64,
        DataType::Int8 => ElementType::I8,
        DataType::Int16 => ElementType::I16,
        DataType::Int32 => ElementType::I32,
        DataType::Int64 => ElementType::I64,
        DataType::BFloat16 => ElementType::BF16,
        DataType::Float16 => ElementType::F16,
        DataType::Float32 => ElementType::F32,
        DataType::Float64 => ElementType::F64,
        DataType::Complex64 => ElementType::Complex64,
        DataType::Complex128 => ElementType::Complex128,
        DataType::String => ElementType::String,
        DataType::Int4 => return None,
    })
}
