//! Takes a model through the steps of a case, as requests to the adapter.

use super::AdapterBackend;
use super::message::{Array, Reply, Request};
use super::model::{AdapterModel, mistake};
use super::partitions::delegation_of;
use crate::backend::held_inputs::HeldInputs;
use crate::backend::static_shapes::StaticShapes;
use crate::backend::tensor_io::{output_type, outputs_to_poison};
use crate::backend::{Delegation, Extent, Interpreter};
use crate::outcome::{Fault, Outcome};
use crate::tensor::{ElementType, Tensor, Value};
use crate::util::text::counted;

fn garbled() -> Fault {
    Fault::new(Outcome::Crash, "the adapter's reply makes no sense")
}

pub struct AdapterInterpreter<'a> {
    model: &'a AdapterModel<'a>,
    /// `None` for the built-in adapter, which can resize. Any other gets its model only at the invoke, because a
    /// shape may depend on an input's values.
    shapes: Option<StaticShapes<'a>>,
    inputs: HeldInputs<'a>,
    outputs: Vec<Tensor>,
    /// The built-in adapter holds the model.
    is_prepared: bool,
    /// It has been invoked since its variables were last at zero.
    has_run: bool,
    delegation: Option<Delegation>,
}

impl<'a> AdapterInterpreter<'a> {
    pub fn new(model: &'a AdapterModel) -> Self {
        let shapes = match &model.runtime.settings {
            AdapterBackend::File { .. } => {
                Some(StaticShapes::new("an adapter", &model.file, &model.outline.graph))
            }
            AdapterBackend::Litert(_) => None,
        };
        let inputs = HeldInputs::new(&model.outline);
        Self {
            model,
            shapes,
            inputs,
            outputs: Vec::new(),
            is_prepared: false,
            has_run: false,
            delegation: None,
        }
    }

    fn compute(&mut self) -> Result<(), Fault> {
        let (model, inputs) = (self.model, self.inputs.all()?);
        if let Some(shapes) = &mut self.shapes {
            shapes.load_for(&inputs, |shaped| model.load(&shaped.file))?;
        }
        let request = Request::Invoke { inputs: inputs.iter().map(Array::of).collect() };
        let (Reply::Outputs { outputs }, mut data) = model.ask(&request, &inputs)? else {
            return Err(garbled());
        };
        let main = model.outline.graph.main();
        if outputs.len() != main.outputs.len() {
            let (given, has) = (counted(outputs.len(), "array"), counted(main.outputs.len(), "output"));
            return Err(mistake(format!(
                "`invoke` returned {given}, and the model has {has}; return one for each, in the model's order"
            )));
        }
        self.outputs.clear();
        for (position, (array, output)) in outputs.iter().zip(&main.outputs).enumerate() {
            let declared = &main.tensors[*output];
            let wanted = output_type(declared)?;
            // TFLite sets the types of some results itself, and the comparison then judges those.
            let has_right_type = |tensor: &Tensor| tensor.element_type() == wanted || self.shapes.is_none();
            let Some(tensor) = array.take_from(&mut data).map_err(|_| garbled())?.filter(has_right_type)
            else {
                let advice = match declared.per_tensor_quantization() {
                    Some(_) => "return its raw integers".into(),
                    None => format!("if that is as it should be, convert it with .astype(\"{wanted}\")"),
                };
                let given = &array.type_name;
                return Err(mistake(format!(
                    "`invoke` returned {given} for output {position}, which the model declares as {wanted}; {advice}"
                )));
            };
            self.outputs.push(tensor);
        }
        Ok(())
    }
}

impl Interpreter for AdapterInterpreter<'_> {
    fn input_layout(&self, input: usize) -> Result<Option<(ElementType, Vec<usize>)>, Fault> {
        self.inputs.layout(input)
    }

    fn resize(&mut self, input: usize, shape: &[usize]) -> Result<(), Fault> {
        if self.inputs.shapes[input] != shape {
            (self.inputs.shapes[input], self.has_run) = (shape.into(), false);
            self.shapes.iter_mut().for_each(StaticShapes::resized);
        }
        Ok(())
    }

    fn allocate(&mut self) -> Result<(), Fault> {
        let (model, graph) = (self.model, &self.model.outline.graph);
        let AdapterBackend::Litert(litert) = &model.runtime.settings else { return Ok(()) };
        let write = || model.with_python(|python| python.write_model(&model.file));
        let request = Request::Prepare {
            path: (!self.is_prepared).then(write).transpose()?,
            threads: litert.num_threads.max(graph.threads()),
            shapes: &self.inputs.shapes,
            poisoned: outputs_to_poison(graph.main()),
        };
        let (Reply::Prepared { partitions }, _) = self.model.ask(&request, &[])? else {
            return Err(garbled());
        };
        let has_delegate = self.model.runtime.info.delegate.is_some();
        self.delegation = has_delegate.then(|| delegation_of(&self.model.outline.graph, &partitions));
        (self.is_prepared, self.has_run) = (true, false);
        Ok(())
    }

    fn set_input(&mut self, input: usize, value: &Value) -> Result<(), Fault> {
        self.inputs.set(input, value)
    }

    fn invoke(&mut self) -> Result<(), Fault> {
        let ended = self.compute();
        self.has_run = true;
        if self.shapes.is_some() {
            let ops = self.model.outline.graph.main().ops.len();
            // A model that it fails at counts as taken.
            let is_declined = ended.as_ref().is_err_and(|fault| fault.outcome == Outcome::Unsupported);
            let (extent, taken) = if is_declined { (Extent::None, 0) } else { (Extent::Full, ops) };
            let (cpu_ops, notes) = Default::default();
            self.delegation = Some(Delegation { extent, ops, delegated_ops: Some(taken), cpu_ops, notes });
        }
        ended
    }

    fn output(&mut self, output: usize) -> Result<Value, Fault> {
        Ok(self.outputs[output].clone().into())
    }

    /// A model that is loaded starts with its variables at zero.
    fn zero_tensor(&mut self, index: usize) -> Result<(), Fault> {
        match self.has_run {
            false => Ok(()),
            true => Err(Fault::api_limit(format!("an adapter cannot clear tensor {index} between invokes"))),
        }
    }

    fn release(&mut self) -> Result<(), Fault> {
        let is_there = self.model.runtime.python().as_ref().is_some_and(|python| python.is_listening());
        if is_there { self.model.ask(&Request::Release, &[]).map(drop) } else { Ok(()) }
    }

    fn delegation(&self) -> Option<Delegation> {
        self.delegation.clone()
    }
}
