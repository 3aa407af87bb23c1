//! What `-h` and `--help` say besides the flags.

use clap::Command;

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

/// `runner -h` lists only the subcommands, so that it fits one screen.
pub fn described(runner: Command) -> Command {
    runner
        .about(ABOUT)
        .override_usage("runner [COMMAND] [FLAGS] [PATH]...")
        .after_long_help(EXIT_STATUS)
        .mut_args(|flag| flag.hide_short_help(true))
        .mut_subcommands(with_example)
}

fn with_example(command: Command) -> Command {
    let example = EXAMPLES.iter().find(|(name, _)| *name == command.get_name());
    let heading = example.map(|(_, words)| format!("Example: runner {words}"));
    command.before_help(heading.unwrap_or_default()).mut_subcommands(with_example)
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
