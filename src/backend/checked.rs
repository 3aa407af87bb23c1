//! Checks the arguments and the order of calls, so that safe code cannot make a C runtime misbehave.
//!
//! The C APIs trust their callers. For example, they do not check an index, and after a resize a tensor has
//! its new size but still its old memory.

use super::{BoardUsage, Delegation, Interpreter, Model};
use crate::outcome::{Fault, Outcome};
use crate::tensor::{ElementType, Tensor, Value, element_count, shape_text};
use crate::util::text::counted;

/// Every backend in this folder hands out its interpreters inside one of these.
pub struct Checked<I> {
    inner: I,
    stage: Stage,
    /// For each input, how many elements it was last given. `None` if it holds no valid value.
    filled: Vec<Option<usize>>,
    output_count: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Unallocated,
    Allocated,
    Invoked,
}

impl<I: Interpreter> Checked<I> {
    pub fn new(inner: I, model: &dyn Model) -> Self {
        let (filled, output_count) = (vec![None; model.inputs().len()], model.outputs().len());
        Self { inner, stage: Stage::Unallocated, filled, output_count }
    }

    fn check_input(&self, input: usize) -> Result<(), Fault> {
        check_index(input, self.filled.len(), "input")
    }

    fn check_output(&self, output: usize) -> Result<(), Fault> {
        check_index(output, self.output_count, "output")?;
        match self.stage {
            Stage::Invoked => Ok(()),
            _ => Err(Fault::error("there are no outputs until `invoke` succeeds")),
        }
    }

    fn check_allocated(&self) -> Result<(), Fault> {
        match self.stage {
            Stage::Unallocated => Err(Fault::error("the tensors have no memory until `allocate` succeeds")),
            _ => Ok(()),
        }
    }

    /// Kernels would otherwise read uninitialized memory, or follow the offsets of strings that are not there.
    fn zero_unset_inputs(&mut self) -> Result<(), Fault> {
        for input in 0..self.filled.len() {
            if self.filled[input].is_none()
                && let Ok(Some((element_type, shape))) = self.inner.input_layout(input)
            {
                let zeros = Tensor::zeros(element_type, shape)?;
                match self.set_input(input, &zeros.into()) {
                    // The input is a constant, which has its value already.
                    Err(fault) if fault.outcome == Outcome::Invalid => {}
                    result => result?,
                }
            }
        }
        Ok(())
    }
}

fn check_index(index: usize, count: usize, kind: &str) -> Result<(), Fault> {
    if index < count {
        return Ok(());
    }
    Err(Fault::invalid(format!("the model has no {kind} {index}; it has {}", counted(count, kind))))
}

impl<I: Interpreter> Interpreter for Checked<I> {
    fn input_layout(&self, input: usize) -> Result<Option<(ElementType, Vec<usize>)>, Fault> {
        self.check_input(input)?;
        self.inner.input_layout(input)
    }

    fn resize(&mut self, input: usize, shape: &[usize]) -> Result<(), Fault> {
        self.check_input(input)?;
        self.stage = Stage::Unallocated;
        self.filled[input].take_if(|count| Some(*count) != element_count(shape));
        self.inner.resize(input, shape)
    }

    fn allocate(&mut self) -> Result<(), Fault> {
        self.stage = Stage::Unallocated;
        self.inner.allocate()?;
        self.stage = Stage::Allocated;
        Ok(())
    }

    fn set_input(&mut self, input: usize, value: &Value) -> Result<(), Fault> {
        self.check_input(input)?;
        self.check_allocated()?;
        let tensor = value.as_tensor();
        if let Some((tensor, (wanted, shape))) = tensor.zip(self.inner.input_layout(input)?)
            && (tensor.element_type() != wanted || Some(tensor.element_count()) != element_count(&shape))
        {
            let [wanted, given] = [(wanted, &shape[..]), (tensor.element_type(), tensor.shape())]
                .map(|(element_type, shape)| format!("{element_type} {}", shape_text(shape)));
            return Err(Fault::error(format!("input {input} takes {wanted}, not {given}")));
        }
        self.inner.set_input(input, value)?;
        self.filled[input] = tensor.map(Tensor::element_count);
        Ok(())
    }

    fn invoke(&mut self) -> Result<(), Fault> {
        self.check_allocated()?;
        self.stage = Stage::Allocated;
        self.zero_unset_inputs()?;
        self.inner.invoke()?;
        self.stage = Stage::Invoked;
        Ok(())
    }

    fn output(&mut self, output: usize) -> Result<Value, Fault> {
        self.check_output(output)?;
        self.inner.output(output)
    }

    fn output_layout(&self, output: usize) -> Option<(ElementType, Vec<usize>)> {
        self.check_output(output).ok()?;
        self.inner.output_layout(output)
    }

    fn poison_outputs(&mut self) {
        if self.stage != Stage::Unallocated {
            self.inner.poison_outputs();
        }
    }

    fn guard_outputs(&mut self) -> Result<(), Fault> {
        self.check_allocated()?;
        self.inner.guard_outputs()
    }

    fn overran(&mut self, output: usize) -> bool {
        self.check_output(output).is_ok() && self.inner.overran(output)
    }

    fn input_bytes(&mut self, input: usize) -> Option<Vec<u8>> {
        self.check_input(input).and(self.check_allocated()).ok()?;
        self.inner.input_bytes(input)
    }

    fn zero_tensor(&mut self, index: usize) -> Result<(), Fault> {
        self.check_allocated()?;
        self.inner.zero_tensor(index)
    }

    fn release(&mut self) -> Result<(), Fault> {
        self.stage = Stage::Unallocated;
        self.inner.release()
    }

    fn board_usage(&self) -> Option<BoardUsage> {
        self.inner.board_usage()
    }

    fn delegation(&self) -> Option<Delegation> {
        self.inner.delegation()
    }
}
