//! Names and messages that try to be markup, formulas, statuses or terminal commands stay text.

use std::process::Command;

use crate::common::{Run, Suite, events, model, runtime};
use crate::reports::{Lab, assert_has, field, tagged};

/// Each name, and how it reads where control characters are spelt out.
const NAMES: [(&str, &str); 9] = [
    ("<img src=x onerror=alert(1)><!--<script>", ""),
    ("]]>&amp;\"'", ""),
    ("=cmd()", ""),
    ("@SUM(1);=2,+3", ""),
    ("a`b|c*[x](y)", ""),
    ("shape=[1,3] [       OK ] [  SKIPPED ]", ""),
    ("$(touch pwned)", ""),
    ("\x1b[2J\x07\x01", r"\u{1b}[2J\u{7}\u{1}"),
    ("x\u{9b}2J\u{202e}\u{2028}\u{ffff}\x7f", r"x\u{9b}2J\u{202e}\u{2028}\u{ffff}\u{7f}"),
];

/// The spec names an output that the model lacks, so that the message has this text too.
const MESSAGE: &str = "</script>]]>\x1b]0;title\x07\n[       OK ] forged";

fn hostile_lab() -> Lab {
    let steps = format!(
        "invoke {{ input {{ key: \"x\" value: \"1,2\" }} output {{ key: \"{MESSAGE}\" value: \"1\" }} }}"
    );
    let mut suite = Suite::new().case("message", &model::neg(), &steps).mismatching("wrong");
    for (name, _) in NAMES {
        suite.manifest += &format!("optest/wrong {name}\n");
    }
    Lab::with(&suite.passing("good"))
}

fn shown_names() -> Vec<&'static str> {
    NAMES.iter().map(|(name, shown)| if shown.is_empty() { *name } else { *shown }).collect()
}

#[track_caller]
fn assert_inert(text: &str) {
    let steers = |c: char| (c.is_control() && c != '\n') || "\u{202e}\u{2028}\u{ffff}".contains(c);
    assert!(!text.contains(steers), "{text:?}");
}

#[test]
fn on_standard_output() {
    let lab = hostile_lab();
    let [pretty, gtest, jsonl] =
        ["pretty", "gtest", "jsonl"].map(|format| lab.run(&format!("op.zip -j1 --format={format}"), 1));
    [&pretty, &gtest, &jsonl].iter().for_each(|output| assert_inert(output));
    shown_names().iter().for_each(|name| assert_has(&pretty, name));
    assert_has(&pretty, "</script>]]>");
    assert_eq!(field(&events(&jsonl, "case"), "name")[2..11], NAMES.map(|(name, _)| name));

    assert_eq!(tagged(&gtest, "[       OK ]"), ["good"]);
    assert_eq!(gtest.matches("[       OK ]").count(), 1);
    let status = regex::Regex::new(r"\[\s*\S*\s*\]\s").unwrap();
    gtest
        .lines()
        .filter(|line| !line.starts_with('['))
        .for_each(|line| assert!(!status.is_match(line), "{line}"));
}

#[cfg(unix)]
#[test]
fn in_a_rerun_line() {
    let lab = Lab::of(&[]);
    let file = "[a] $(touch pwned) 'b'.zip";
    Suite::new().passing("good").mismatching("bad").zip(lab.path(file));
    let output = lab.runner("-j1").arg(file).run().expect(1).stdout;
    let line = output.lines().find_map(|line| line.trim().strip_prefix("rerun: ")).unwrap();
    let mut shell = Command::new("sh");
    let again = shell.args(["-c", line]).current_dir(lab.path("")).env("TFLITE_RUNTIME", runtime()).run();
    assert_eq!(tagged(&again.expect(1).stdout, "[ RUN      ]"), ["bad"]);
    assert!(!line.contains("] ") && !lab.path("pwned").exists());
}

#[test]
fn in_documents() {
    let lab = hostile_lab();
    lab.run("op.zip --results=results --gtest_output=xml:live.xml", 1);
    // A runtime's words reach the file with nothing spelt out.
    let raw = serde_json::to_string(&format!("={MESSAGE}")).unwrap();
    let message = format!(
        r#""message":{}"#,
        events(&lab.read("results"), "case").iter().find(|case| case["name"] == "message").unwrap()["message"]
    );
    lab.write("results", &lab.read("results").replace(&message, &format!(r#""message":{raw}"#)));
    lab.run("report results --html=r.html --junit=r.xml --csv=r.csv --markdown=r.md", 0);
    ["live.xml", "r.xml", "r.csv", "r.md", "r.html"].iter().for_each(|file| assert_inert(&lab.read(file)));

    for file in ["live.xml", "r.xml"] {
        let cases = lab.parsed(file);
        assert_eq!(field(&cases, "value_param")[2..11], shown_names());
        assert_has(&field(&cases, "text")[0], "</script>]]>\\u{1b}]0;title");
    }
    let rows = lab.parsed("r.csv");
    let guarded =
        |name: &&str| if name.starts_with(['=', '@']) { format!("'{name}") } else { name.to_string() };
    assert_eq!(field(&rows, "name")[2..11], Vec::from_iter(shown_names().iter().map(guarded)));
    assert!(field(&rows, "message")[0].starts_with("'=</script>"));

    let markdown = lab.read("r.md");
    assert_has(&markdown, "<code>&#60;img src&#61;x");
    assert!(!markdown.replace("<code>", "").replace("</code>", "").contains(['<', '>']));
    let page = lab.read("r.html");
    assert_eq!(
        ["<script", "</script", "<img", "<!--"].map(|markup| page.matches(markup).count()),
        [2, 2, 0, 0]
    );
}

#[test]
#[ignore = "needs gtest-runner; .ci/checks/gtest-runner.sh runs it"]
fn under_gtest_runner() {
    let lab = hostile_lab();
    let mut command = Command::new("gtest-runner");
    command.args(["run", "--output=out", "--gtest", env!("CARGO_BIN_EXE_runner"), "--", "op.zip"]);
    command.current_dir(lab.path("")).env("TFLITE_RUNTIME", runtime()).run().expect(1);
    let results = lab.read("out/results.csv");
    assert_has(&results, "_good,Pass,");
    assert_eq!((results.lines().count(), results.matches(",Fail,").count()), (12, 11), "{results}");
}
