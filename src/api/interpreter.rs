//! One model in one interpreter, driven by a test.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use self_cell::self_cell;

use super::Tflite;
use crate::backend::{Backend, Delegation, Extent, Interpreter, Model, PortInfo, Runtime};
use crate::tensor::{Tensor, Value};
use crate::util::text::counted;

/// Where a test wants its graph to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Placement {
    /// On the CPU kernels, whatever accelerator is set.
    CpuOnly,
    /// On the accelerator as far as it takes the graph, and on the CPU kernels if it cannot be opened.
    PreferAccelerator,
    /// Wholly on the accelerator. Anything less is an error.
    RequireAccelerator,
}

type BoxedModel<'a> = Box<dyn Model + 'a>;
type BoxedInterpreter<'a> = Box<dyn Interpreter + 'a>;

self_cell!(
    struct Loaded {
        owner: (Box<dyn Runtime>, Vec<u8>),
        #[covariant]
        dependent: BoxedModel,
    }
);

self_cell!(
    struct Instance {
        owner: Loaded,
        #[covariant]
        dependent: BoxedInterpreter,
    }
);

/// A model that a test feeds and reads. Its state carries over between runs until a shape changes.
pub struct TestInterpreter {
    instance: Instance,
    is_allocated: bool,
    requires_accelerator: bool,
}

impl std::fmt::Debug for TestInterpreter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("TestInterpreter").field("inputs", &self.model().inputs()).finish_non_exhaustive()
    }
}

impl Tflite {
    /// Opens a model file's bytes with these settings.
    pub fn interpreter(&self, model: &[u8], placement: Placement) -> Result<TestInterpreter> {
        let mut cpu = self.clone();
        let has_accelerator = cpu.accelerator.take().is_some();
        match placement {
            Placement::PreferAccelerator if has_accelerator => {
                self.side()?;
                TestInterpreter::new(self, model).and_then(TestInterpreter::with_delegate_applied).or_else(
                    |refusal| {
                        let fallback = TestInterpreter::new(&cpu, model)?;
                        eprintln!("running on the CPU, because the accelerator failed: {refusal:#}");
                        Ok(fallback)
                    },
                )
            }
            Placement::CpuOnly | Placement::PreferAccelerator => TestInterpreter::new(&cpu, model),
            Placement::RequireAccelerator => {
                Ok(TestInterpreter { requires_accelerator: true, ..TestInterpreter::new(self, model)? })
            }
        }
    }
}

impl TestInterpreter {
    /// Opens a model file's bytes on any backend. [`Tflite::interpreter`] also takes a placement.
    pub fn new(backend: &dyn Backend, model: &[u8]) -> Result<Self> {
        let mut runtime = backend.open()?;
        runtime.start()?;
        let loaded = Loaded::try_new((runtime, model.to_vec()), |(runtime, model)| runtime.load(model))?;
        let instance = Instance::try_new(loaded, |loaded| loaded.borrow_dependent().interpreter())?;
        Ok(Self { instance, is_allocated: false, requires_accelerator: false })
    }

    /// A delegate for static shapes waits for the first allocation, and its refusal would then come too late.
    fn with_delegate_applied(mut self) -> Result<Self> {
        if self.delegation().is_none() {
            self.instance.with_dependent_mut(|_, interpreter| interpreter.allocate())?;
            self.is_allocated = true;
        }
        Ok(self)
    }

    /// Invokes the model on all of its inputs, which are resized to fit, and returns its outputs in order.
    pub fn run(&mut self, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
        let wanted = self.model().inputs().len();
        ensure!(inputs.len() == wanted, "the model takes {}, not {}", counted(wanted, "input"), inputs.len());
        let is_allocated = &mut self.is_allocated;
        let outputs = self.instance.with_dependent_mut(|loaded, interpreter| {
            feed(&mut **interpreter, inputs, is_allocated)?;
            interpreter.poison_outputs();
            interpreter.invoke()?;
            let read = |output| match interpreter.output(output)? {
                Value::Tensor(tensor) => Ok(tensor),
                _ => bail!("output {output} is not a tensor"),
            };
            (0..loaded.borrow_dependent().outputs().len()).map(read).collect::<Result<_>>()
        })?;
        if self.requires_accelerator {
            self.ensure_accelerated()?;
        }
        Ok(outputs)
    }

    /// [`run`](Self::run) with inputs and outputs by name: their keys in the signature, or else their tensors'.
    pub fn run_named(&mut self, inputs: &[(&str, Tensor)]) -> Result<BTreeMap<String, Tensor>> {
        let ports = self.model().inputs();
        let given: Vec<&str> = inputs.iter().map(|(name, _)| *name).collect();
        let value_for = |port: &PortInfo| {
            let found = inputs.iter().find(|(name, _)| port.names.iter().any(|port_name| port_name == name));
            found.map(|(_, tensor)| tensor.clone())
        };
        let ordered: Option<Vec<Tensor>> = ports.iter().map(value_for).collect();
        let ordered = ordered.filter(|_| inputs.len() == ports.len()).with_context(|| {
            let names: Vec<&String> = ports.iter().flat_map(|port| &port.names).collect();
            format!("the model's inputs are {names:?}, not {given:?}")
        })?;
        let outputs = self.run(&ordered)?;
        let mut named = BTreeMap::new();
        for (port, tensor) in self.model().outputs().iter().zip(outputs) {
            for name in &port.names {
                let earlier = named.insert(name.clone(), tensor.clone());
                let is_clear = earlier.is_none_or(|earlier| earlier == tensor);
                ensure!(is_clear, "two outputs are named {name:?}; read them by position, with `run`");
            }
        }
        Ok(named)
    }

    /// How much of the graph the last run had on a delegate, of which XNNPACK is one.
    pub fn extent(&self) -> Extent {
        self.delegation().map_or(Extent::None, |delegation| delegation.extent)
    }

    /// The same in detail. `None` if no delegate is in use.
    pub fn delegation(&self) -> Option<Delegation> {
        self.instance.borrow_dependent().delegation()
    }

    fn model(&self) -> &dyn Model {
        &**self.instance.borrow_owner().borrow_dependent()
    }

    fn ensure_accelerated(&self) -> Result<()> {
        let Delegation { extent, ops, cpu_ops, .. } =
            self.delegation().context("the accelerator is required, and none is set")?;
        let left = if cpu_ops.is_empty() { "ops".into() } else { cpu_ops.join(", ") };
        ensure!(
            extent == Extent::Full || ops == 0,
            "the accelerator is required, and it left {left} on the CPU"
        );
        Ok(())
    }
}

fn feed(interpreter: &mut dyn Interpreter, inputs: &[Tensor], is_allocated: &mut bool) -> Result<()> {
    for (input, tensor) in inputs.iter().enumerate() {
        let Some((wanted, shape)) = interpreter.input_layout(input)? else { continue };
        let given = tensor.element_type();
        ensure!(given == wanted, "input {input} is {given}, and the model takes {wanted}");
        if shape != tensor.shape() {
            *is_allocated = false;
            interpreter.resize(input, tensor.shape())?;
        }
    }
    if !*is_allocated {
        interpreter.allocate()?;
        *is_allocated = true;
    }
    for (input, tensor) in inputs.iter().enumerate() {
        interpreter.set_input(input, &tensor.clone().into())?;
    }
    Ok(())
}
