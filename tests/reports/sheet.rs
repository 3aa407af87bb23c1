//! `runner report --sheet`, and what every document says of the cases that were not tested.

use serde_json::Value;

use crate::common::{Run, repository};
use crate::reports::{Lab, assert_has, field};
use crate::test_delegate;

/// Runs these suites of `testdata` on the test delegate, into `file`.
pub fn run_delegate(lab: &Lab, file: &str, suites: &[&str], options: &str) {
    let zips = suites.iter().map(|name| repository(&format!("testdata/{name}.zip")));
    assert!(
        lab.runner(&format!("--results={file}")).args(zips).args(test_delegate::flags(options)).run().status
            < 2
    );
}

fn row<'a>(rows: &'a [Value], op: &str, types: &str) -> &'a Value {
    rows.iter()
        .find(|row| row["op"] == op && row["type"] == types)
        .unwrap_or_else(|| panic!("no {op} {types} in {rows:?}"))
}

fn number(row: &Value, heading: &str) -> f64 {
    row[heading].as_str().unwrap().parse().unwrap()
}

#[test]
fn each_op_and_type_has_its_counts_its_worst_error_and_its_failures() {
    let lab = Lab::of(&[]);
    run_delegate(&lab, "r", &["conv", "exp", "neg"], "leave:NEG;fault:scaled;op:EXP;by:0.005");
    lab.run("report r --sheet=s.csv", 0);
    let rows = lab.parsed("s.csv");
    let (conv, exp, neg) =
        (row(&rows, "CONV_2D", "int8"), row(&rows, "EXP", "float32"), row(&rows, "NEG", "float32"));
    assert!(number(conv, "taken") > 0.0 && conv["passed"] == conv["taken"] && conv["declined"] == "0");
    assert!((0.49..0.51).contains(&number(exp, "worst_error")), "{exp}");
    assert!(neg["taken"] == "0" && number(neg, "declined") > 0.0 && neg["worst_error"] == "");
    let counted = |row: &Value| {
        ["taken", "declined", "skipped"].map(|heading| number(row, heading)).iter().sum::<f64>()
    };
    let cases = crate::common::events(&lab.read("r"), "case").len() as f64;
    assert_eq!([counted(&rows[0]), rows[1..].iter().map(counted).sum()], [cases; 2]);

    let flags = test_delegate::fusing("padding").join(" ");
    lab.run(&format!("conformance --ops=CONV_2D --types=float32 --results=r {flags}"), 1);
    lab.run("merge r --output=merged", 1);
    assert_has(&lab.run("report merged --sheet=-", 0), "SAME padding` |");
}

#[test]
fn an_op_counts_as_declined_although_the_delegate_took_its_helpers() {
    let lab = Lab::of(&[]);
    run_delegate(&lab, "r", &["relu6"], "take:QUANTIZE,DEQUANTIZE");
    let summary = lab.run("report r --sheet=s.csv", 0);
    let rows = lab.parsed("s.csv");
    assert_eq!(row(&rows, "RELU6", "int8")["taken"], "0");
    assert_has(&summary, &format!(" {} declined", number(&rows[0], "declined")));
}

#[test]
fn older_results_go_by_the_suites_name_and_text_stays_text() {
    let lab = Lab::of(&[]);
    let old = std::fs::read_to_string(repository("tests/reports/format-1.jsonl")).unwrap();
    let suite = crate::common::events(&old, "case")[0]["suite"].to_string();
    lab.write("old", &old.replace(&format!("\"suite\":{suite}"), r#""suite":"=1+1|<b>""#));
    lab.run("report old --sheet=s.csv", 0);
    assert!(field(&lab.parsed("s.csv"), "op").contains(&"'=1+1|<b>".into()));
    assert!(!lab.run("report old --sheet=-", 0).contains("<b>"));
    lab.runner("report old --sheet=s.xlsx").run().expect_refusal(".md or a .csv");
}

#[test]
fn cases_that_were_left_out_are_counted_with_their_op() {
    let lab = Lab::of(&[]);
    let sheet = |files: &str| {
        lab.run(&format!("report {files} --sheet=s.csv"), 0);
        lab.parsed("s.csv")
    };
    let lines = |rows: &[Value]| (field(rows, "op"), field(rows, "type"));
    let cases = "conformance --ops=CAST,CONV_2D,LESS,NEG --cases=12";
    lab.run(&format!("{cases} --results=all"), 0);
    let mut run = lab.runner(&format!("{cases} --skip_undelegated --results=some"));
    run.args(test_delegate::flags("take:NEG")).run().expect(3);
    let (all, some, both) = (sheet("all"), sheet("some"), sheet("all some"));
    assert_eq!([lines(&some), lines(&both)], [lines(&all), lines(&all)]);

    lab.remove_field("some", "op_kinds", |case| case["verdict"] == "skipped");
    lab.remove_field("some", "kind", |_| true);
    lab.remove_field("some", "classes", |_| true);
    assert_eq!(sheet("all some"), both);
    // By itself, an older file cannot say that LESS gives a bool.
    let without_bool = |rows: &[Value]| serde_json::to_string(rows).unwrap().replace(" to bool", "");
    assert_eq!(without_bool(&sheet("some")), without_bool(&some));

    // A case that does not name its ops is still counted with the others.
    lab.run("conformance --ops=LESS --types=int8 --cases=4 --results=less", 0);
    let whole = sheet("less");
    lab.remove_field("less", "op_kinds", |case| case["index"] == 0);
    assert_eq!(sheet("less"), whole);
}

#[test]
fn no_document_flatters_a_delegate_that_took_nothing() {
    let lab = Lab::of(&[]);
    let mut run = lab.runner("--results=r --ignore_unsupported");
    run.arg(repository("testdata/neg.zip")).args(test_delegate::flags("take:nothing")).run().expect(0);
    let said = lab.run("report r --markdown=r.md --sheet=s.md --html=r.html --junit=r.xml --csv=r.csv", 0);
    assert_has(&said, "NOT TESTED: 23 cases (23 ok)");
    for text in [said, lab.read("r.md"), lab.read("s.md"), lab.read("r.xml")] {
        assert_has(
            &text[..text.len().min(1200)],
            "0 skipped, 23 declined, 0 could not have failed; the delegate took nothing",
        );
    }
    assert!(lab.read("r.md").starts_with("# NOT TESTED") && lab.read("r.html").contains("<title>NOT TESTED"));
    assert_eq!(field(&lab.parsed("r.csv"), "delegation"), ["none"; 23]);
}
