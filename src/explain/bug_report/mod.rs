//! The folder that goes with a saved failure, for a maintainer who does not have the runner: the model, its arrays, a
//! Python script that shows the fault, and the text of a bug report.

mod arrays;
mod script;
mod way;

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tflite_model::Graph;

use self::arrays::Arrays;
pub use self::way::SideSettings;
use self::way::Way;
use crate::backend::RuntimeInfo;
use crate::backend::static_shapes::StaticShapes;
use crate::cases::Case;
use crate::cases::generated::describe_model;
use crate::cases::write::{SuiteZip, as_saved};
use crate::catalogue;
use crate::compare::{DifferenceKind, Rule};
use crate::outcome::Outcome;
use crate::report::system;
use crate::tensor::Tensor;
use crate::util::text::printable;

/// Python needs this much longer than the runner to start.
const TIME_TO_START: Duration = Duration::from_secs(30);
const MOST_LINES_OF_A_PART: usize = 40;

type Files = Vec<(&'static str, Vec<u8>)>;

pub struct BugReport<'a> {
    pub case: &'a Case,
    pub rule: Rule,
    /// The side that is at fault.
    pub runtime: &'a RuntimeInfo,
    pub side: &'a SideSettings,
    pub timeout: Duration,
    pub outcome: Outcome,
    pub difference: Option<DifferenceKind>,
    /// The model is beyond its op's limits, so a release that cleanly refuses it has mended the fault.
    pub may_be_refused: bool,
    pub trigger: Option<String>,
    /// How this very case failed, and what the library printed.
    pub message: &'a str,
    pub output: &'a str,
}

impl BugReport<'_> {
    /// An error means that the zip cannot be written.
    pub fn add_to(&self, zip: &mut SuiteZip, folder: &str) -> Result<()> {
        zip.add_report(folder, || {
            let graph = Graph::read(&self.case.model).ok();
            let runnable = graph
                .as_ref()
                .context("the model cannot be read")
                .and_then(|graph| self.runnable_files(graph));
            let text = self.text(graph.as_ref(), runnable.as_ref().err());
            let mut files = runnable.unwrap_or_else(|_| vec![("model.tflite", self.case.model.to_vec())]);
            files.push(("report.md", text.into_bytes()));
            files
        })
    }

    /// The error says why no script can run the case.
    fn runnable_files(&self, graph: &Graph) -> Result<Files> {
        let arrays = Arrays::of(&as_saved(self.case)?, graph, self.rule)?;
        let Way { mut tags, mut settings, out_of_reach } =
            Way::choose(self.runtime, self.side, graph, &arrays);
        let model = if tags == ["adapter"] {
            self.with_static_shapes(graph, &arrays)?
        } else {
            self.case.model.to_vec()
        };
        let spoils_memory = self.difference.is_some_and(DifferenceKind::spoils_memory);
        let parts = [
            ("memory", spoils_memory && tags.contains(&"interpreter")),
            ("flat", arrays.are_flat),
            ("lean", arrays.has_limit("_weights")),
            ("signal", arrays.has_limit("_norm")),
        ];
        tags.extend(parts.into_iter().filter_map(|(tag, is_needed)| is_needed.then_some(tag)));
        let [on_load_error, on_error] = match self.outcome {
            _ if out_of_reach.is_some() => [2, 2],
            Outcome::Error | Outcome::Unsupported => [1, 1],
            _ if self.may_be_refused => [0, 0],
            _ if catalogue::may_be_refused(graph) => [2, 0],
            _ => [2, 1],
        };
        let blind_spot = match out_of_reach {
            Some(runtime) => {
                Some(format!("But they are the builtin kernels', since Python cannot run this on {runtime}."))
            }
            None if self.is_seen_by(&tags, &arrays) => None,
            None => Some("But this script cannot make the check that failed; see report.md.".into()),
        };
        tags.push(if blind_spot.is_some() { "blind" } else { "sighted" });
        settings.extend([
            ("INVOKES", json!(arrays.inputs.len())),
            ("ON_LOAD_ERROR", json!(on_load_error)),
            ("ON_ERROR", json!(on_error)),
            (
                "SECONDS",
                json!(self.timeout.saturating_add(TIME_TO_START).min(Duration::from_secs(86_400)).as_secs()),
            ),
            ("BLIND_SPOT", json!(blind_spot.unwrap_or_default())),
        ]);
        let mut files =
            vec![("model.tflite", model), ("repro.py", script::script(&tags, &settings).into_bytes())];
        files.extend(arrays.files()?);
        Ok(files)
    }

    /// Whether a script with these parts makes the check that the case failed.
    fn is_seen_by(&self, tags: &[&str], arrays: &Arrays) -> bool {
        // The script watches the bytes up to the next multiple of 64. A write to an empty tensor crashes.
        let shows_overrun =
            |(_, output): &(String, Tensor)| output.bytes().is_empty() || output.bytes().len() % 64 != 0;
        let limits = self.rule.whole;
        match self.difference {
            None | Some(DifferenceKind::Values | DifferenceKind::Shape) => true,
            Some(DifferenceKind::Rounding) => tags.contains(&"lean"),
            Some(DifferenceKind::Signal) => limits.min_cosine.or(limits.max_mean_error).is_none(),
            Some(DifferenceKind::ChangedInput) => tags.contains(&"memory"),
            Some(DifferenceKind::Overrun) => {
                tags.contains(&"memory") && arrays.expected.iter().all(shows_overrun)
            }
            Some(DifferenceKind::Distribution | DifferenceKind::Type | DifferenceKind::Other) => false,
        }
    }

    /// The model as an adapter was given it.
    fn with_static_shapes(&self, graph: &Graph, arrays: &Arrays) -> Result<Vec<u8>> {
        let (mut shapes, mut models) = (StaticShapes::new("an adapter", &self.case.model, graph), Vec::new());
        for inputs in &arrays.inputs {
            shapes.load_for(inputs, |model| {
                models.push(model.file.into_owned());
                Ok(())
            })?;
        }
        ensure!(models.len() == 1, "its shapes change between invokes");
        Ok(models.remove(0))
    }

    /// All that comes from a model, a library or a device is indented, so Markdown shows it as it is.
    fn text(&self, graph: Option<&Graph>, why_no_script: Option<&anyhow::Error>) -> String {
        let device = self.runtime.board.as_ref().map_or_else(system::describe, system::describe_board);
        let emulated = device.emulated.then(|| "emulated".into());
        let features = format!("{} {}", device.arch, device.cpu_features.join(" ")).trim_end().into();
        let facts = [device.model.or(Some(device.name)), device.fingerprint, Some(features), emulated];
        let how_to_run = match why_no_script {
            None => {
                "pip install ai-edge-litert numpy\npython repro.py    # exits 1 while the fault shows".into()
            }
            Some(why) => format!("There is no script, because {why:#}.\nGive the whole zip to `runner`."),
        };
        let parts = [
            ("Library", self.runtime.to_string()),
            ("Device", Vec::from_iter(facts.into_iter().flatten()).join(", ")),
            ("Trigger", self.trigger.clone().unwrap_or("none was found, beyond the model below".into())),
            ("Model", graph.map(describe_model).unwrap_or_default()),
            ("Got and expected", format!("{}: {}", self.outcome, self.message)),
            ("What the library printed", self.output.into()),
            ("To reproduce it", how_to_run),
        ];
        let mut text = format!("Found by tflite-op-runner {}.\n", env!("CARGO_PKG_VERSION"));
        for (heading, body) in parts.iter().filter(|(_, body)| !body.trim().is_empty()) {
            let cut = body.lines().nth(MOST_LINES_OF_A_PART).map(|_| "…");
            let lines = body.lines().take(MOST_LINES_OF_A_PART).chain(cut);
            text += &format!("\n### {heading}\n\n");
            text.extend(lines.map(|line| format!("    {}\n", printable(line))));
        }
        text
    }
}
