//! The command line that runs one case again.

use crate::cases::select::Plan;
use crate::config::{Flag, RunConfig, RunFlags};
use crate::util::text::shell_word;

#[derive(Clone)]
pub struct Rerun {
    /// The program, and for another device the words that select it.
    pub program: Vec<String>,
    subcommand: Option<&'static str>,
    paths: Vec<Flag>,
    pub flags: Vec<Flag>,
}

impl Rerun {
    pub fn new(program: String, config: &RunConfig, flags: &RunFlags) -> Self {
        // A rerun must not rewrite the baseline, and the one that this run writes would excuse the failure.
        let baseline = if config.baseline.update_baseline { &[][..] } else { &flags.baseline };
        Self {
            program: vec![program],
            subcommand: config.mode.subcommand(),
            paths: flags.cases.clone(),
            flags: [&flags.results, baseline].concat(),
        }
    }

    pub fn line(&self, plan: &Plan, position: usize) -> String {
        // A numbered test name depends on the other suites, so then every path is repeated. The same goes for
        // a path that is not UTF-8, which can only be reached through its folder.
        let suite_path = plan
            .suite(position)
            .path()
            .and_then(|path| path.to_str())
            .filter(|_| !plan.has_numbered_name(position));
        let mut words = self.program.clone();
        words.extend(self.subcommand.map(String::from));
        words.extend(
            suite_path
                .map_or_else(|| self.paths.iter().map(Flag::text).collect(), |path| vec![path.to_owned()]),
        );
        let drawing = plan.suite(position).generator().and_then(|_| plan.drawing(position));
        let is_narrowed = |flag: &&Flag| {
            drawing.is_some() && matches!(flag.name.as_deref(), Some("ops" | "seed" | "duration"))
        };
        if let Some(drawing) = &drawing {
            words.push(format!("--ops={}", plan.suite(position).name().to_uppercase()));
            words.extend(drawing.seed.map(|seed| format!("--seed={seed}")));
        }
        words.extend(self.flags.iter().filter(|flag| !is_narrowed(flag)).map(Flag::word));
        let words = Vec::from_iter(words.iter().map(|word| shell_word(word)));
        let test = plan.id(position).test;
        format!("{} --gtest_filter='*/{}'", words.join(" "), test.rsplit('/').next().unwrap_or_default())
    }
}
