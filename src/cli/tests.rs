//! What holds for every flag. The flags are listed by clap, so a new one is tested with no edit here.

use clap::{Arg, Args, Command};

use super::argv::Arguments;
use super::devices::Request;
use super::{config_of, parse};
use crate::cases::ModelKind;
use crate::config::{DiffConfig, Flag, Mode, RunConfig, SelectionConfig, Side, defaults};
use crate::outcome::ExitStatus::{Green, Red};
use crate::testing::{Behavior, Harness};
use crate::util::text::shell_word;

/// A flag with no list of choices must take one of these. A new kind of value may need another here.
const SAMPLE_VALUES: [&str; 8] = ["true", "false", "7", "0.5", "key:value", "group:key=1", "1,2", "7s"];

fn grammar<T: Args>() -> Command {
    let mut command = T::augment_args(Command::new("runner").no_binary_name(true).disable_help_flag(true));
    command.build();
    command
}

/// A word such as `--num_threads=7` for each named flag of `T`, with a value that is not its default.
fn samples<T: Args>() -> Vec<String> {
    let grammar = grammar::<T>();
    let sample = |flag: &Arg| {
        let name = flag.get_long()?;
        let choices = flag.get_possible_values();
        let values = SAMPLE_VALUES.into_iter().chain(choices.iter().map(|choice| choice.get_name()));
        let others = values.filter(|value| !flag.get_default_values().iter().any(|default| default == value));
        let mut words = others.map(|value| format!("--{name}={value}"));
        let word = words.find(|word| grammar.clone().try_get_matches_from([word]).is_ok());
        Some(word.unwrap_or_else(|| panic!("--{name} takes none of the sample values")))
    };
    let samples = Vec::from_iter(grammar.get_arguments().filter_map(sample));
    assert!(!samples.is_empty());
    samples
}

fn twin(word: &str) -> String {
    word.replacen("--", "--baseline_", 1)
}

/// A subcommand and a flag: each flag of a side in a normal run, and then its twin in `diff`.
fn side_flags_and_twins() -> impl Iterator<Item = (&'static str, String)> {
    samples::<Side>().into_iter().flat_map(|word| [("", word.clone()), ("diff", twin(&word))])
}

fn reference_side(config: &RunConfig) -> Side {
    let Mode::Diff(diff) = &config.mode else { panic!("it is not a diff") };
    diff.reference_side.beside(&defaults())
}

fn arguments(line: &str) -> Arguments {
    Arguments { words: line.split_whitespace().map(Into::into).collect(), flag_files: Vec::new() }
}

fn words_of(flags: &[Flag]) -> Vec<String> {
    flags.iter().map(Flag::word).collect()
}

#[test]
fn every_flag_of_a_side_has_a_twin_that_sets_only_the_reference_side() {
    for word in samples::<Side>() {
        let (plain, twinned) = (config_of(["diff", &word]), config_of(["diff", &twin(&word)]));
        assert_ne!(plain.side, defaults(), "{word}");
        assert_eq!(reference_side(&twinned), plain.side, "{word}");
        assert_eq!([twinned.side, reference_side(&plain)], [defaults(), defaults()], "{word}");
    }
}

#[test]
fn every_flag_of_a_side_reaches_devices() {
    for transport in ["adb", "ssh"] {
        for (subcommand, word) in side_flags_and_twins() {
            let cli = parse(&arguments(&format!("runner {transport} {subcommand} add.zip {word}"))).unwrap();
            let request = Request::new(cli);
            let job = request.job_for_cases(request.task.config().unwrap(), ModelKind::Tflite);
            assert_eq!((job.subcommands.concat(), words_of(&job.flags)), (subcommand.into(), vec![word]));
        }
    }
}

#[test]
fn every_flag_of_a_side_appears_in_rerun_lines() {
    let mut harness = Harness::new(&["a"]);
    harness.tested.script("a", &[Behavior::Wrong]);
    for (subcommand, word) in side_flags_and_twins() {
        let rerun = harness.run(&format!("{subcommand} {word}"), Red).cases.remove(0).rerun.unwrap();
        let expected = format!("runner {subcommand} {} --gtest_filter='*/_a'", shell_word(&word));
        assert_eq!(rerun, expected.replace("  ", " "));
    }
}

#[test]
fn every_flag_of_a_side_is_checked_by_resume() {
    for (subcommand, word) in side_flags_and_twins() {
        let harness = Harness::new(&["a"]);
        let without = format!("{subcommand} --results={{dir}}/results.jsonl --resume");
        let with = format!("{without} {word}");
        harness.run(&with, Green);
        let (name, value) = word[2..].split_once('=').unwrap();
        let refusal = harness.refusal(&without);
        assert!(refusal.contains(&format!("{name} was {value}, and is not set now")), "{refusal}");
        harness.run(&with, Green);
    }
}

#[test]
fn a_configuration_is_written_back_as_the_flags_that_made_it() {
    // The selection is not written back, and nor are the flags that are accepted and ignored.
    let mut left_out = samples::<SelectionConfig>();
    left_out.extend(["--unzip_binary_path=true".into(), "--tar_binary_path=true".into()]);
    let mut given = [samples::<RunConfig>(), samples::<DiffConfig>(), vec!["add.zip".into()]].concat();
    given.retain(|word| !left_out.contains(word));
    given.sort();

    let diff = |words: &[String]| config_of(["diff".to_owned()].iter().chain(words));
    let config = diff(&given);
    let mut written = words_of(&config.flags().all());
    let read_back = diff(&written);
    written.sort();
    assert_eq!(written, given);
    assert_eq!(read_back.flags().all(), config.flags().all());
    assert_eq!([reference_side(&read_back), read_back.side], [reference_side(&config), config.side]);
}

#[test]
fn a_flag_is_written_in_one_spelling_and_left_out_at_its_default() {
    let config =
        config_of("--max_memory 2K --rtol=1e-3 --use_gpu=1 --num_threads=1 --isolate=yes".split(' '));
    assert_eq!(words_of(&config.flags().results), ["--use_gpu=true", "--rtol=0.001", "--max_memory=2048"]);
}

#[test]
fn a_mistyped_command_clears_its_results_unless_it_resumes() {
    let folder = tempfile::tempdir().unwrap();
    let results = folder.path().join("results.jsonl");
    for (flag, is_kept) in
        [("--resume", true), ("--resume=1", true), ("--resume=false", false), ("--resume=0", false)]
    {
        std::fs::write(&results, r#"{"event":"run_start"}"#).unwrap();
        let mut mistyped = arguments(&format!("runner --typo {flag} --results"));
        mistyped.words.push(results.clone().into());
        mistyped.clear_old_results();
        assert_eq!(results.metadata().unwrap().len() > 0, is_kept, "{flag}");
    }
}
