//! One signature of a bare model as a suite: a case for each trial, and for each set of the user's arrays.

use std::path::{Path, PathBuf};

use anyhow::Result;
use tflite_generate::ValueGenerator;
use tflite_model::Cutter;

use super::arrays::ArraySet;
use super::edges::Edges;
use super::entry_points::EntryPoint;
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
    edge_values: bool,
    invokes: usize,
    /// For each set of arrays, the model's inputs in order.
    sets: Vec<Vec<Input>>,
    /// For each case, its set and its seed.
    trials: Vec<(usize, u64)>,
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
        sets: &[ArraySet],
    ) -> Result<Self> {
        let graph = &entry.graph;
        let invokes = options.invokes.unwrap_or(if graph.has_state() { INVOKES_WITH_STATE } else { 1 });
        let inputs = sets.iter().map(|set| {
            InputMatcher::new(graph).inputs(options, set, |shapes| {
                graph.check_sizes(shapes.iter().map(|(_, shape)| shape), limits.tensor_size)?;
                let shaped =
                    shapes.iter().map(|(tensor, shape)| (&graph.main().tensors[*tensor], &shape[..]));
                let bytes = tensor_bytes(shaped).saturating_add(output_bytes(graph));
                let what = format!("the inputs and outputs of {}", counted(invokes, "invoke"));
                Budget::for_files_of(entry.file.len() + set.file_size, limits)
                    .spend(bytes.saturating_mul(invokes as u64), &what)
            })
        });
        let seeds = (0..options.trials as u64).map(|trial| options.seed.wrapping_add(trial));
        // One huge value would drown every other in the rule for whole models.
        let by_value = options.edge_values && Cutter::new(graph).live_ops().len() == 1;
        let trials =
            Vec::from_iter((0..sets.len()).flat_map(|set| seeds.clone().map(move |seed| (set, seed))));
        let case_name = |(set, seed): &(usize, u64)| {
            let class = Edges::for_seed(*seed).class_name().filter(|_| options.edge_values);
            let classes = [
                ("signature", entry.other_signature.as_deref()),
                ("input", sets[*set].name.as_deref()),
                ("values", class),
            ];
            let named = classes.iter().filter_map(|(label, value)| Some(format!("{label}={},", (*value)?)));
            format!("{}_{}seed={seed}", entry.name, String::from_iter(named))
        };
        Ok(Self {
            case_names: trials.iter().map(case_name).collect(),
            name: Self::name_of(&entry),
            path: path.into(),
            tolerance: if by_value { Tolerance::Op } else { Tolerance::MODEL },
            edge_values: options.edge_values,
            invokes,
            sets: inputs.collect::<Result<_>>()?,
            trials,
            entry,
        })
    }

    fn case(&self, inputs: &[Input], seed: u64) -> Result<Case> {
        let mut invokes = vec![Invoke::default(); self.invokes];
        for (position, input) in inputs.iter().enumerate() {
            let mut generator = ValueGenerator::new(seed, position);
            for invoke in &mut invokes {
                let tensor = match input {
                    Input::Unset => continue,
                    Input::Given(tensor) => tensor.clone(),
                    Input::Seeded(seeded) => {
                        let tensor = seeded.role.draw(&mut generator, seeded.element_type, &seeded.shape)?;
                        match self.edge_values {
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
        Ok(Case::from_steps(
            self.entry.model()?,
            self.tolerance,
            invokes.into_iter().map(Step::Invoke).collect(),
        ))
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
        let (set, seed) = self.trials[index];
        self.case(&self.sets[set], seed).map_err(|why| unreadable_case(&self.path, why))
    }

    fn with_other_inputs(&self, index: usize) -> Box<dyn Iterator<Item = Case> + '_> {
        let (set, seed) = self.trials[index];
        Box::new(retries::other_inputs(&self.sets[set]).filter_map(move |(inputs, changes)| {
            let warnings = vec![format!("the usual inputs do not work, so it ran with {changes}")];
            Some(Case { warnings, ..self.case(&inputs, seed).ok()? })
        }))
    }

    fn advice_on_inputs(&self, index: usize) -> Option<String> {
        retries::advice(&self.sets[self.trials[index].0])
    }

    fn path(&self) -> Option<&Path> {
        Some(&self.path)
    }

    fn fingerprint(&self) -> u32 {
        let mut checksum = crc32fast::Hasher::new();
        checksum.update(&self.entry.file);
        for input in self.sets.iter().flatten() {
            if let Input::Given(tensor) = input {
                checksum.update(tensor.bytes());
            }
        }
        checksum.finalize()
    }
}
