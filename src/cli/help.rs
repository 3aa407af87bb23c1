//! What `-h` and `--help` say besides the flags.

use clap::{Arg, Command};

const ABOUT: &str = "\
Checks that TensorFlow Lite (LiteRT) kernels compute the right values.

  runner model.tflite                       is my model computed right here?
  runner adb conformance                    test every op on the attached phones
  runner add.zip --runtime=libmy_tflite.so  run stored cases on your own build";

const EXIT_STATUS: &str = "Exit status: 0 green, 1 a case failed, 2 could not start, 3 incomplete.";

/// The first thing in each subcommand's help.
const EXAMPLES: [(&str, &str); 13] = [
    ("adb", "adb conformance --ops=CONV_2D"),
    ("ssh", "ssh --host=pi@board conformance"),
    ("conformance", "conformance --external_delegate_path=npu.so --save_failures=bugs.zip"),
    ("diff", "diff model.tflite --kernels=xnnpack"),
    ("record", "record model.tflite --output=golden.zip"),
    ("merge", "merge shard0.jsonl shard1.jsonl --output=all.jsonl"),
    ("report", "report results.jsonl --html=report.html"),
    ("coverage", "coverage model.tflite"),
    ("runtime", "runtime info"),
    ("fetch", "runtime fetch --platform=android-arm64 --output=dist"),
    ("info", "runtime info --runtime=app.apk"),
    ("doctor", "doctor"),
    ("completions", "completions bash"),
];

const FOR_ONNX: &[&str] = &["execution_provider", "execution_provider_options", "cpu_fallback"];
/// Upstream's names for paths and for `--ignore_unsupported`, which only its command lines need.
const UPSTREAMS: &[&str] = &["zip_file_path", "tar_file_path", "zip_files_dir", "ignore_unsupported_nnapi"];
const FOR_STORED_CASES: &[&str] = &["compare", "max_entry_size", "max_tensor_size", "max_total_size"];
/// A recording stores no limit but `--min_snr`, has no failures to explain, and is written only at its end.
const NOT_FOR_RECORDING: &[&str] = &[
    "rtol",
    "atol",
    "quantized_steps",
    "bound_scale",
    "min_cosine",
    "max_mean_error",
    "save_failures",
    "shrink_time",
    "resume",
    "concurrency",
];

/// The subcommands share their flags, so each one's help leaves out those that mean nothing there.
const LEFT_OUT: [(&str, &[&[&str]]); 4] = [
    ("conformance", &[UPSTREAMS, FOR_ONNX, FOR_STORED_CASES]),
    ("diff", &[UPSTREAMS]),
    ("record", &[UPSTREAMS, NOT_FOR_RECORDING]),
    ("coverage", &[UPSTREAMS, FOR_ONNX]),
];

/// `runner -h` lists only the subcommands, so that it fits one screen.
pub fn described(runner: Command) -> Command {
    runner
        .about(ABOUT)
        .override_usage("runner [COMMAND] [FLAGS] [PATH]...")
        .after_long_help(EXIT_STATUS)
        .mut_args(|flag| flag.hide_short_help(true))
        .mut_subcommands(with_own_help)
}

fn with_own_help(command: Command) -> Command {
    let example = EXAMPLES.iter().find(|(name, _)| *name == command.get_name());
    let heading = example.map(|(_, words)| format!("Example: runner {words}"));
    let left_out = LEFT_OUT.iter().find(|(name, _)| *name == command.get_name());
    let left_out = left_out.map(|(_, flags)| flags.concat()).unwrap_or_default();
    let hide = |flag: Arg| match flag.get_long() {
        Some(name) if left_out.contains(&name) => flag.hide(true),
        _ => flag,
    };
    command.before_help(heading.unwrap_or_default()).mut_args(hide).mut_subcommands(with_own_help)
}

#[cfg(test)]
mod tests {
    use super::super::grammar;

    #[test]
    fn the_short_help_fits_one_screen_and_the_long_help_has_the_flags() {
        let short = grammar().render_help().to_string();
        assert!(short.lines().count() <= 24 && short.lines().all(|line| line.len() <= 80), "{short}");
        assert!(grammar().render_long_help().to_string().contains("--gtest_filter"));
    }

    #[test]
    fn a_subcommands_help_leaves_out_flags_that_it_still_takes() {
        for (name, flags) in super::LEFT_OUT {
            for mut parent in [grammar(), grammar().find_subcommand("adb").unwrap().clone()] {
                let command = parent.find_subcommand_mut(name).unwrap();
                let help = command.render_long_help().to_string();
                let listed = Vec::from_iter(
                    help.lines().filter_map(|line| line.trim().strip_prefix("--")?.split([' ', '[']).next()),
                );
                assert!(listed.contains(&"runtime"), "{help}");
                let taken = Vec::from_iter(command.get_arguments().filter_map(|flag| flag.get_long()));
                assert!(flags.iter().all(|group| taken.contains(&group[0])), "{name}");
                assert!(flags.concat().iter().all(|flag| !listed.contains(flag)), "{help}");
            }
        }
    }

    #[test]
    fn each_subcommands_help_begins_with_an_example_that_parses() {
        let mut waiting = Vec::from_iter(grammar().get_subcommands().cloned());
        while let Some(mut command) = waiting.pop() {
            waiting.extend(command.get_subcommands().cloned());
            for help in [command.render_help(), command.render_long_help()].map(|help| help.to_string()) {
                let example = help.lines().next().and_then(|line| line.strip_prefix("Example: "));
                let words = Vec::from_iter(example.unwrap_or_default().split(' '));
                assert!(words.contains(&command.get_name()), "{help}");
                grammar().try_get_matches_from(words).unwrap();
            }
        }
    }
}
