//! Suites that are drawn from a seed, with the exact evaluator's values and bounds as their answers.

mod describe;
#[cfg(test)]
mod tests;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use foldhash::HashMap;
use tflite_exact::{Evaluator, Limits, Shapes};
use tflite_generate::{Series, Specimen};
use tflite_model::tensor::Tensor;
use tflite_model::{Graph, GraphTensor, TensorType};

pub use self::describe::describe_model;
use super::drawing::Class;
use super::{Case, Classes, Data, Drawing, Invoke, Port, Step, Suite, Suites};
use crate::compare::Tolerance;
use crate::outcome::Fault;
use crate::tensor::{self};
use crate::util::parallel;

/// Which cases to draw.
#[derive(Clone, Debug)]
pub struct Wanted {
    pub seed: u64,
    /// The names of the suites. An empty list means all, here and for the types.
    pub suites: Vec<String>,
    pub types: Vec<TensorType>,
    pub cases_per_op: Option<usize>,
    /// The bytes of memory that a case should fit in.
    pub max_case_size: Option<u64>,
}

impl Default for Wanted {
    fn default() -> Self {
        Self { seed: 1, suites: Vec::new(), types: Vec::new(), cases_per_op: None, max_case_size: None }
    }
}

struct GeneratedSuite {
    name: Arc<str>,
    series: Series,
    seed: u64,
    cases: Vec<Entry>,
}

struct Entry {
    /// Its number in the series.
    number: usize,
    name: Box<str>,
    classes: Classes,
}

/// Each wanted suite that has a wanted type.
pub fn generated_suites(wanted: &Wanted) -> Result<Suites> {
    let mut names = Series::names();
    names.retain(|name| wanted.suites.is_empty() || wanted.suites.contains(name));
    // A case's name takes part of its drawing, which adds up over all the ops.
    let suites = parallel::map(&names, |name| GeneratedSuite::new(name.clone(), wanted));
    let suites =
        Suites::from_iter(suites.into_iter().flatten().map(|suite| Arc::new(suite) as Arc<dyn Suite>));
    ensure!(
        !suites.is_empty(),
        "none of these ops has one of these types; leave --types out to see those they have"
    );
    Ok(suites)
}

impl GeneratedSuite {
    fn new(suite: String, wanted: &Wanted) -> Option<Self> {
        let series = Series::named(&suite)?.fitting_in(wanted.max_case_size);
        let is_wanted =
            |number: &usize| wanted.types.is_empty() || wanted.types.contains(&series.main_type(*number));
        let usual = (0..series.default_length()).filter(is_wanted).count();
        let numbers =
            (0..).filter(is_wanted).take(wanted.cases_per_op.filter(|_| usual > 0).unwrap_or(usual));
        let mut shared = HashMap::<String, Arc<Class>>::default();
        let entry = |number| {
            // A case that panics here does so again when it is loaded, and is then invalid.
            let (name, classes) = catch_unwind(AssertUnwindSafe(|| series.sketch(wanted.seed, number)))
                .map(|sketch| (sketch.name, sketch.classes))
                .unwrap_or_else(|_| (format!("{suite}_seed={},n={number}", wanted.seed), Vec::new()));
            let share = |class: tflite_generate::Class| {
                shared.entry(class.to_string()).or_insert_with(|| Class::new(class.key, class.value)).clone()
            };
            Entry { number, name: name.into(), classes: classes.into_iter().map(share).collect() }
        };
        let cases = Vec::from_iter(numbers.map(entry));
        (usual > 0).then_some(Self { name: suite.into(), series, seed: wanted.seed, cases })
    }

    fn draw(&self, index: usize) -> Result<Case> {
        let sketch = self.series.sketch(self.seed, self.cases[index].number);
        case_of(sketch.fill(&|graph, invokes| Ok(evaluate(graph, invokes, false)?))?)
    }
}

impl Suite for GeneratedSuite {
    fn name(&self) -> &str {
        &self.name
    }

    fn case_count(&self) -> usize {
        self.cases.len()
    }

    fn case_name(&self, index: usize) -> &str {
        &self.cases[index].name
    }

    fn load(&self, index: usize) -> Result<Case, Fault> {
        let drawn = catch_unwind(AssertUnwindSafe(|| self.draw(index)))
            .unwrap_or_else(|_| Err(anyhow!("it panicked")));
        drawn.map_err(|why| {
            Fault::invalid(format!(
                "the generator failed, which is a bug in the runner; please report it: {why:#}"
            ))
        })
    }

    fn drawing(&self, index: usize) -> Option<Drawing> {
        Some(Drawing {
            suite: self.name.clone(),
            seed: self.seed,
            classes: self.cases[index].classes.clone(),
        })
    }

    /// A sketch has the ops, and costs far less than the whole case.
    fn graph(&self, index: usize) -> Option<Graph> {
        let sketch = || self.series.sketch(self.seed, self.cases[index].number).graph().clone();
        catch_unwind(AssertUnwindSafe(sketch)).ok()
    }

    fn generator(&self) -> Option<u32> {
        Some(tflite_generate::VERSION)
    }

    fn fingerprint(&self) -> u32 {
        tflite_generate::VERSION
    }
}

fn evaluate(graph: &Graph, invokes: &[Vec<Tensor>], half_precision: bool) -> Result<Vec<Vec<Tensor>>, Fault> {
    Ok(evaluate_each(graph, invokes, half_precision)?.into_iter().map(|(outputs, _)| outputs).collect())
}

/// The exact outputs of each invoke, and the shapes of the tensors in it.
pub fn evaluate_each(
    graph: &Graph,
    invokes: &[Vec<Tensor>],
    half_precision: bool,
) -> Result<Vec<(Vec<Tensor>, Shapes)>, Fault> {
    let mut evaluator = Evaluator::new(graph, Limits::default(), half_precision);
    let mut outputs = Vec::new();
    for (number, inputs) in invokes.iter().enumerate() {
        // A resize makes the runtime allocate again, which clears its state.
        let shapes = |inputs: &'_ [Tensor]| Vec::from_iter(inputs.iter().map(|input| input.shape().to_vec()));
        if number > 0 && shapes(inputs) != shapes(&invokes[number - 1]) {
            evaluator.reset();
        }
        outputs.push((evaluator.invoke(inputs)?, evaluator.take_shapes()));
    }
    Ok(outputs)
}

pub fn case_of(Specimen { graph, inputs, outputs, shows_rounding }: Specimen) -> Result<Case> {
    let main = graph.main();
    let answer = |(tensor, port): (Tensor, &usize)| match shows_rounding {
        true => unbiased(tensor, &main.tensors[*port]),
        false => tensor,
    };
    let invoke = |(inputs, outputs): (Vec<Tensor>, Vec<Tensor>)| {
        let outputs = outputs.into_iter().zip(&main.outputs).map(answer);
        Step::Invoke(Invoke {
            inputs: by_position(inputs),
            outputs: by_position(outputs),
            ..Invoke::default()
        })
    };
    let steps = inputs.into_iter().zip(outputs).map(invoke).collect();
    Ok(Case {
        is_generated: true,
        ..Case::from_steps(bytes::Bytes::from(graph.write()?), Tolerance::Bounds, steps)
    })
}

fn by_position(tensors: impl IntoIterator<Item = Tensor>) -> Vec<(Port, Data)> {
    let bind = |(position, tensor): (usize, Tensor)| {
        (Port::Position(position), Data::Value(tensor::Tensor(tensor).into()))
    };
    tensors.into_iter().enumerate().map(bind).collect()
}

/// Has a quantized answer judged by its mean error too.
fn unbiased(tensor: Tensor, declared: &GraphTensor) -> Tensor {
    let mut bounds = tensor.bounds().cloned();
    if let Some(bounds) = &mut bounds {
        bounds.unbiased_around =
            declared.per_tensor_quantization().map(|quantization| quantization.zero_point);
    }
    tensor.with_bounds(bounds)
}

impl Case {
    /// This generated case with the bounds of a runtime that computes float32 in float16.
    pub(crate) fn in_half_precision(&self) -> Result<Self, Fault> {
        let tensor = |(_, data): &(Port, Data)| match data {
            Data::Value(value) => Some(value.as_tensor()?.0.clone()),
            Data::Text(_) => None,
        };
        let inputs =
            Vec::from_iter(self.invokes().map(|invoke| invoke.inputs.iter().filter_map(tensor).collect()));
        let outputs =
            Graph::read(&self.model).map_err(Fault::from).and_then(|graph| evaluate(&graph, &inputs, true));
        let mut outputs = outputs
            .map_err(|fault| Fault::invalid(format!("it has no bounds for fp16: {fault}")))?
            .into_iter();
        let mut case = self.clone();
        for step in &mut case.steps {
            if let Step::Invoke(invoke) = step {
                invoke.outputs = by_position(outputs.next().unwrap_or_default());
            }
        }
        Ok(case)
    }
}
