//! Suites that are drawn from a seed, with the exact evaluator's values and bounds as their answers.

mod describe;
mod half_precision;
mod order;
#[cfg(test)]
mod tests;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use anyhow::{Result, anyhow};
use indexmap::IndexSet;
use tflite_exact::{Evaluator, Limits, Shapes};
use tflite_generate::{BEYOND, Series, Sketch, Specimen};
use tflite_model::tensor::Tensor;
use tflite_model::{BuiltinOp, Graph, GraphTensor, TensorType};

pub use self::describe::describe_model;
use super::drawing::{Class, SharedClasses};
use super::{Case, Classes, Drawing, Edge, Invoke, Step, Suite, Suites, by_position};
use crate::compare::Tolerance;
use crate::outcome::Fault;
use crate::tensor::wrapped;
use crate::util::parallel;

/// The suite of `conformance` that holds the probes of known faults.
pub const CATALOGUE: &str = "catalogue";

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
    /// Cases that have an [`Edge`] are left out.
    pub only_ordinary: bool,
}

impl Wanted {
    pub fn has_suite(&self, name: &str) -> bool {
        self.suites.is_empty() || self.suites.iter().any(|wanted| wanted == name)
    }

    /// Whether each wanted suite has all the cases of its default run, and no more.
    pub fn has_whole_suites(&self) -> bool {
        self.types.is_empty() && self.cases_per_op.is_none() && !self.only_ordinary
    }
}

impl Default for Wanted {
    fn default() -> Self {
        Self {
            seed: 1,
            suites: Vec::new(),
            types: Vec::new(),
            cases_per_op: None,
            max_case_size: None,
            only_ordinary: false,
        }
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
    /// How many cases of the same types come before it in a run.
    depth: usize,
    name: Box<str>,
    classes: Classes,
}

/// Each wanted suite that has a wanted type.
pub fn generated_suites(wanted: &Wanted) -> Suites {
    let mut names = Series::names();
    names.retain(|name| wanted.has_suite(name));
    // A case's name takes part of its drawing, which adds up over all the ops.
    let suites = parallel::map(&names, |name| GeneratedSuite::new(name.clone(), wanted));
    suites.into_iter().flatten().map(|suite| Arc::new(suite) as Arc<dyn Suite>).collect()
}

/// For each type of an op, its first few small cases with ordinary values. They are the same in every run.
pub fn plain_cases(op: BuiltinOp) -> Vec<impl Iterator<Item = Case>> {
    const TRIES: usize = 12;
    let Some(series) = Series::named(&op.name()).map(Arc::new) else { return Vec::new() };
    let types = IndexSet::<_>::from_iter((0..series.default_length()).map(|number| series.main_type(number)));
    let of_type = |main_type| {
        let series = series.clone();
        let numbers = Vec::from_iter(
            (0..series.default_length()).filter(|number| series.main_type(*number) == main_type),
        );
        let sketches = numbers.into_iter().map(move |number| series.sketch(1, number));
        let is_plain = |sketch: &Sketch| {
            let has = |text: &str| sketch.classes.iter().any(|class| class.to_string() == text);
            let is_unusual = sketch
                .classes
                .iter()
                .any(|class| [BEYOND, "folded", "threads", "version"].contains(&class.key));
            has("values=ordinary") && (has("size=small") || has("size=tail")) && !is_unusual
        };
        sketches.filter(is_plain).take(TRIES).filter_map(|sketch| filled(sketch).ok())
    };
    types.into_iter().map(of_type).collect()
}

fn filled(sketch: Sketch) -> Result<Case> {
    case_of(sketch.fill(&|graph, invokes| Ok(evaluate(graph, invokes)?))?)
}

impl GeneratedSuite {
    fn new(suite: String, wanted: &Wanted) -> Option<Self> {
        let series = Series::named(&suite)?.fitting_in(wanted.max_case_size);
        let is_wanted =
            |number: &usize| wanted.types.is_empty() || wanted.types.contains(&series.main_type(*number));
        (0..series.default_length()).find(is_wanted)?;
        let mut shared = SharedClasses::default();
        let entry = |number| {
            // A case that panics here does so again when it is loaded, and is then invalid.
            let (name, classes) = catch_unwind(AssertUnwindSafe(|| series.sketch(wanted.seed, number)))
                .map(|sketch| (sketch.name, sketch.classes))
                .unwrap_or_else(|_| (format!("{suite}_seed={},n={number}", wanted.seed), Vec::new()));
            let share = |class: tflite_generate::Class| shared.share(Class::new(class.key, class.value));
            Entry { number, depth: 0, name: name.into(), classes: classes.into_iter().map(share).collect() }
        };
        let is_plain_enough = |entry: &Entry| !wanted.only_ordinary || Edge::of(&entry.classes).is_none();
        let is_default = |entry: &Entry| entry.number < series.default_length();
        let count = wanted.cases_per_op;
        let entries = (0..).filter(is_wanted).map(entry).filter(is_plain_enough).enumerate();
        let entries = entries.take_while(|(taken, entry)| is_default(entry) || *taken < count.unwrap_or(0));
        let mut cases = Vec::from_iter(entries.map(|(_, entry)| entry));
        order::keep_best(&mut cases, &series, count.unwrap_or(usize::MAX));
        Some(Self { name: suite.into(), series, seed: wanted.seed, cases })
    }

    fn draw(&self, index: usize) -> Result<Case> {
        filled(self.series.sketch(self.seed, self.cases[index].number))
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
            seed: Some(self.seed),
            classes: self.cases[index].classes.clone(),
        })
    }

    fn depth(&self, index: usize) -> usize {
        self.cases[index].depth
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

fn evaluate(graph: &Graph, invokes: &[Vec<Tensor>]) -> Result<Vec<Vec<Tensor>>, Fault> {
    Ok(evaluate_each(graph, invokes)?.into_iter().map(|(outputs, _)| outputs).collect())
}

/// The exact outputs of each invoke, and the shapes of the tensors in it.
pub fn evaluate_each(graph: &Graph, invokes: &[Vec<Tensor>]) -> Result<Vec<(Vec<Tensor>, Shapes)>, Fault> {
    invoke_each(&mut Evaluator::new(graph, Limits::default(), false), invokes)
}

fn invoke_each(
    evaluator: &mut Evaluator,
    invokes: &[Vec<Tensor>],
) -> Result<Vec<(Vec<Tensor>, Shapes)>, Fault> {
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
        let outputs = outputs.into_iter().zip(&main.outputs).map(answer).collect();
        Step::Invoke(Invoke {
            inputs: by_position(wrapped(inputs)),
            outputs: by_position(wrapped(outputs)),
            ..Invoke::default()
        })
    };
    let steps = inputs.into_iter().zip(outputs).map(invoke).collect();
    Ok(Case {
        is_generated: true,
        ..Case::from_steps(bytes::Bytes::from(graph.write()?), Tolerance::Bounds, steps)
    })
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
