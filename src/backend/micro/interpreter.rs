//! Runs a model on the board. Nothing is sent until the invoke, because a shape may depend on an input's values.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use tflite_model::{BuiltinOp, Graph, Op};

use super::board::Board;
use super::connection::Request;
use super::frame::words;
use crate::backend::checked::Checked;
use crate::backend::held_inputs::HeldInputs;
use crate::backend::static_shapes::{ShapedModel, StaticShapes};
use crate::backend::tensor_io::{malformed_output, output_type, output_value};
use crate::backend::{BoardUsage, Interpreter, Model, Outline, PortInfo};
use crate::outcome::Fault;
use crate::tensor::{ElementType, Value, element_count};

/// TFLM keeps its own records in the arena too, and asserts if even the first of them do not fit.
const SMALLEST_ARENA: usize = 2048;

pub struct MicroModel<'a> {
    board: &'a Mutex<Board>,
    file: &'a [u8],
    outline: Outline,
}

impl<'a> MicroModel<'a> {
    pub fn new(board: &'a Mutex<Board>, file: &'a [u8]) -> Result<Self, Fault> {
        let graph = Graph::read(&Bytes::copy_from_slice(file))?;
        let model = Self { board, file, outline: Outline::drivable(Arc::new(graph))? };
        let mut tensors = model.outline.graph.subgraphs.iter().flat_map(|subgraph| &subgraph.tensors);
        if tensors.any(|tensor| tensor.element_type() == Some(ElementType::String)) {
            return Err(Fault::unsupported("TFLite Micro has no strings"));
        }
        // This spares the evaluator a model that is far too large.
        model.check_fit(file, &model.outline.graph, 0).map(|()| model)
    }

    fn board(&self) -> MutexGuard<'a, Board> {
        self.board.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn check_fit(&self, file: &[u8], graph: &Graph, arena: usize) -> Result<(), Fault> {
        let board = self.board();
        match file.len().saturating_add(arena).saturating_add(SMALLEST_ARENA)
            <= board.greeting.info.memory_bytes
        {
            true => Ok(()),
            false => Err(board.too_large((file.len() + SMALLEST_ARENA).saturating_add(least_arena(graph)))),
        }
    }

    /// Sends `data` in chunks. Each request has `arguments`, and then the chunk's offset.
    fn send(&self, request: Request, arguments: &[usize], data: &[u8]) -> Result<(), Fault> {
        let mut board = self.board();
        let chunk_size = board.greeting.chunk_size;
        for (number, chunk) in data.chunks(chunk_size).enumerate() {
            board.ask(request, &[arguments, &[number * chunk_size]].concat(), chunk)?;
        }
        Ok(())
    }

    /// Returns how much of the arena it uses.
    fn load(&self, ShapedModel { file, graph }: &ShapedModel) -> Result<usize, Fault> {
        self.check_fit(file, graph, least_arena(graph))?;
        self.send(Request::WriteModel, &[], file)?;
        let variables = graph.ops().filter(|op| op.code == BuiltinOp::VarHandle).count();
        let reply = self.board().ask(Request::Load, &[file.len(), variables], &[])?;
        Ok(words(&reply).first().copied().unwrap_or(0))
    }
}

impl Model for MicroModel<'_> {
    fn inputs(&self) -> &[PortInfo] {
        &self.outline.inputs
    }

    fn outputs(&self) -> &[PortInfo] {
        &self.outline.outputs
    }

    fn interpreter(&self) -> Result<Box<dyn Interpreter + '_>, Fault> {
        let interpreter = MicroInterpreter {
            model: self,
            shapes: StaticShapes::new("TFLite Micro", self.file, &self.outline.graph),
            inputs: HeldInputs::new(&self.outline),
            usage: None,
        };
        Ok(Box::new(Checked::new(interpreter, self)))
    }
}

struct MicroInterpreter<'a> {
    model: &'a MicroModel<'a>,
    shapes: StaticShapes<'a>,
    inputs: HeldInputs<'a>,
    usage: Option<BoardUsage>,
}

impl Interpreter for MicroInterpreter<'_> {
    fn input_layout(&self, input: usize) -> Result<Option<(ElementType, Vec<usize>)>, Fault> {
        self.inputs.layout(input)
    }

    fn resize(&mut self, input: usize, shape: &[usize]) -> Result<(), Fault> {
        if self.inputs.shapes[input] != shape {
            self.inputs.shapes[input] = shape.into();
            self.shapes.resized();
        }
        Ok(())
    }

    fn set_input(&mut self, input: usize, value: &Value) -> Result<(), Fault> {
        self.inputs.set(input, value)
    }

    fn invoke(&mut self) -> Result<(), Fault> {
        let inputs = self.inputs.all()?;
        self.shapes.load_for(&inputs, |shaped| {
            let (arena_bytes, usage) = (self.model.load(&shaped)?, self.usage.get_or_insert_default());
            usage.arena_bytes = usage.arena_bytes.max(arena_bytes);
            Ok(())
        })?;
        self.model.board().ask(Request::ClearOutputs, &[], &[])?;
        // TFLM reuses the memory of its inputs, so each invoke needs them all again.
        for (position, input) in inputs.iter().enumerate() {
            self.model.send(Request::WriteInput, &[position], input.bytes())?;
        }
        let reply = self.model.board().ask(Request::Invoke, &[], &[])?;
        self.usage.get_or_insert_default().cycles = words(&reply).first().copied();
        Ok(())
    }

    fn output(&mut self, output: usize) -> Result<Value, Fault> {
        let main = self.model.outline.graph.main();
        let declared = &main.tensors[main.outputs[output]];
        let (element_type, mut board) = (output_type(declared)?, self.model.board());
        let described = words(&board.ask(Request::DescribeOutput, &[output], &[])?);
        let (size, shape) = described
            .split_first()
            .filter(|(size, _)| **size <= board.greeting.info.memory_bytes)
            .ok_or_else(|| malformed_output(output, "it is larger than the board's memory"))?;
        let (chunk_size, mut bytes) = (board.greeting.chunk_size, Vec::new());
        for offset in (0..*size).step_by(chunk_size) {
            bytes.extend(board.ask(
                Request::ReadOutput,
                &[output, offset, chunk_size.min(size - offset)],
                &[],
            )?);
        }
        output_value(output, element_type, shape.into(), bytes)
    }

    /// A model that is loaded starts with its variables at zero.
    fn zero_tensor(&mut self, index: usize) -> Result<(), Fault> {
        match self.shapes.is_loaded() {
            false => Ok(()),
            true => Err(Fault::unsupported(format!("a board cannot clear tensor {index} between invokes"))),
        }
    }

    fn board_usage(&self) -> Option<BoardUsage> {
        self.usage
    }
}

/// The arena must at least hold all the tensors of any one op.
pub fn least_arena(graph: &Graph) -> usize {
    let main = graph.main();
    let size = |index: usize| {
        let tensor = Some(&main.tensors[index]).filter(|tensor| !tensor.is_constant())?;
        tensor.element_type()?.byte_size(element_count(&tensor.shape)?)
    };
    let of_op = |op: &Op| {
        let tensors = BTreeSet::from_iter(op.present_inputs().chain(op.outputs.iter().copied()));
        tensors.into_iter().filter_map(size).fold(0, usize::saturating_add)
    };
    main.ops.iter().map(of_op).max().unwrap_or(0)
}
