//! One signature of a bare model as a suite: a case for each trial, and for each set of the user's arrays.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tflite_generate::{Pattern, ValueGenerator};
use tflite_model::{Cutter, Graph, ModelFile, Selection};

use super::edges::Edges;
use super::entry_points::EntryPoint;
use super::files::stem;
use super::input_files::{ArraySet, Given, InputFiles, read_sets};
use super::inputs::{Input, InputMatcher};
use super::{InputOptions, retries};
use crate::cases::budget::{Budget, output_bytes, tensor_bytes};
use crate::cases::{Case, Data, Invoke, Limits, Port, Step, Suite, unreadable_case};
use crate::compare::Tolerance;
use crate::outcome::Fault;
use crate::util::text::counted;

/// Enough for a state to be written, read, and written over.
const INVOKES_WITH_STATE: usize = 4;

pub struct ModelSuite {
    name: String,
    path: PathBuf,
    case_names: Vec<String>,
    entry: EntryPoint,
    tolerance: Tolerance,
    options: InputOptions,
    limits: Limits,
    invokes: usize,
    sets: Vec<Inputs>,
    /// For each case, its set and its seed.
    trials: Vec<(usize, u64)>,
}

/// The model's inputs in order, for one set of the user's arrays.
enum Inputs {
    Ready(Vec<Input>),
    InFile(PathBuf),
}

impl ModelSuite {
    /// The name of the suite for an entry point.
    pub fn name_of(entry: &EntryPoint) -> String {
        entry.other_signature.iter().fold(entry.name.clone(), |name, key| format!("{name}.{key}"))
    }

    /// An error is written to follow the file's name.
    pub fn open(
        path: &Path,
        entry: EntryPoint,
        limits: Limits,
        options: &InputOptions,
        files: &InputFiles,
    ) -> Result<Self> {
        let graph = &entry.graph;
        let sets = files.cases(|name| InputMatcher::new(graph).find(name).is_ok(), limits)?;
        let seeds = (0..options.trials as u64).map(|trial| options.seed.wrapping_add(trial));
        // One huge value would drown every other in the rule for whole models.
        let by_value = options.edge_values && Cutter::new(graph).live_ops().len() == 1;
        let trials =
            Vec::from_iter((0..sets.len()).flat_map(|set| seeds.clone().map(move |seed| (set, seed))));
        let case_name = |(set, seed): &(usize, u64)| {
            let pattern = Some(options.pattern(*seed)).filter(|pattern| *pattern != Pattern::Noise);
            let class = Edges::for_seed(*seed)
                .class_name()
                .filter(|_| options.edge_values)
                .or(pattern.map(Into::into));
            let input = match &sets[*set] {
                Given::Set(set) => set.name.clone(),
                Given::Unread(path) => Some(stem(path)),
            };
            let classes = [
                ("signature", entry.other_signature.as_deref()),
                ("input", input.as_deref()),
                ("values", class),
            ];
            let named = classes.iter().filter_map(|(label, value)| Some(format!("{label}={},", (*value)?)));
            format!("{}_{}seed={seed}", entry.name, String::from_iter(named))
        };
        let mut suite = Self {
            case_names: trials.iter().map(case_name).collect(),
            name: Self::name_of(&entry),
            path: path.into(),
            tolerance: if by_value { Tolerance::Op } else { Tolerance::MODEL },
            options: options.clone(),
            limits,
            invokes: options.invokes.unwrap_or(if graph.has_state() { INVOKES_WITH_STATE } else { 1 }),
            sets: Vec::new(),
            trials,
            entry,
        };
        for given in sets {
            suite.sets.push(match given {
                Given::Set(set) => Inputs::Ready(suite.matched(&set)?),
                Given::Unread(path) => Inputs::InFile(path),
            });
        }
        Ok(suite)
    }

    fn matched(&self, set: &ArraySet) -> Result<Vec<Input>> {
        let Self { entry: EntryPoint { graph, file, .. }, options, limits, invokes, .. } = self;
        InputMatcher::new(graph).inputs(options, set, |shapes| {
            graph.check_sizes(shapes.iter().map(|(_, shape)| shape), limits.tensor_size)?;
            let shaped = shapes.iter().map(|(tensor, shape)| (&graph.main().tensors[*tensor], &shape[..]));
            let bytes = tensor_bytes(shaped).saturating_add(output_bytes(graph));
            let what = format!("the inputs and outputs of {}", counted(*invokes, "invoke"));
            Budget::for_files_of(file.len() + set.file_size, *limits)
                .spend(bytes.saturating_mul(*invokes as u64), &what)
        })
    }

    fn inputs(&self, index: usize) -> Result<Cow<'_, [Input]>> {
        Ok(match &self.sets[self.trials[index].0] {
            Inputs::Ready(inputs) => inputs.into(),
            Inputs::InFile(path) => {
                self.matched(&read_sets(std::slice::from_ref(path), self.limits)?[0])?.into()
            }
        })
    }

    fn case(&self, inputs: &[Input], seed: u64) -> Result<Case> {
        let mut invokes = vec![Invoke::default(); self.invokes];
        for (position, input) in inputs.iter().enumerate() {
            let mut generator = ValueGenerator::new(seed, position);
            for invoke in &mut invokes {
                let tensor = match input {
                    Input::Unset => continue,
                    Input::Given(tensor, _) => tensor.clone(),
                    Input::Seeded(seeded) => {
                        let tensor = seeded.role.draw(
                            &mut generator,
                            self.options.pattern(seed),
                            seeded.element_type,
                            &seeded.shape,
                        )?;
                        match self.options.edge_values {
                            true => Edges::for_seed(seed).apply(
                                tensor,
                                &seeded.declared,
                                &seeded.role,
                                &mut generator,
                            ),
                            false => tensor,
                        }
                    }
                };
                invoke.inputs.push((Port::Position(position), Data::Value(tensor.into())));
            }
        }
        let how = |input: &Input| if let Input::Given(_, how) = input { how.clone() } else { None };
        let steps = invokes.into_iter().map(Step::Invoke).collect();
        Ok(Case {
            warnings: inputs.iter().filter_map(how).collect(),
            ..Case::from_steps(self.entry.model()?, self.tolerance, steps)
        })
    }
}

impl Suite for ModelSuite {
    fn name(&self) -> &str {
        &self.name
    }

    fn case_count(&self) -> usize {
        self.case_names.len()
    }

    fn case_name(&self, index: usize) -> &str {
        &self.case_names[index]
    }

    fn load(&self, index: usize) -> Result<Case, Fault> {
        let case = self.inputs(index).and_then(|inputs| self.case(&inputs, self.trials[index].1));
        case.map_err(|why| unreadable_case(&self.path, why))
    }

    fn with_other_inputs(&self, index: usize) -> Box<dyn Iterator<Item = Case> + '_> {
        let seed = self.trials[index].1;
        let others = Vec::from_iter(retries::other_inputs(&self.inputs(index).unwrap_or_default()));
        Box::new(others.into_iter().filter_map(move |(inputs, changes)| {
            let warnings = vec![format!("the usual inputs do not work, so it ran with {changes}")];
            Some(Case { warnings, ..self.case(&inputs, seed).ok()? })
        }))
    }

    fn advice_on_inputs(&self, index: usize) -> Option<String> {
        retries::advice(&self.inputs(index).ok()?)
    }

    fn graph(&self, _index: usize) -> Option<Graph> {
        Some(self.entry.graph.clone())
    }

    fn part(&self, selection: &Selection) -> Result<ModelFile, Fault> {
        if *selection == Selection::whole(&self.entry.graph) {
            return self.entry.model().map_err(|why| unreadable_case(&self.path, why));
        }
        selection.write(&self.entry.graph).map(Into::into).map_err(|why| Fault::unsupported(why.to_string()))
    }

    fn path(&self) -> Option<&Path> {
        Some(&self.path)
    }

    fn fingerprint(&self) -> u32 {
        let mut checksum = crc32fast::Hasher::new();
        checksum.update(&self.entry.file);
        for set in &self.sets {
            match set {
                Inputs::InFile(path) => {
                    checksum.update(&crate::cases::archive::map(path).unwrap_or_default())
                }
                Inputs::Ready(inputs) => {
                    let given = inputs.iter().filter_map(|input| {
                        if let Input::Given(tensor, _) = input { Some(tensor) } else { None }
                    });
                    given.for_each(|tensor| checksum.update(tensor.bytes()));
                }
            }
        }
        checksum.finalize()
    }
}
