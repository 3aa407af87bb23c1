//! One page that opens offline. The results are embedded as JSON, and the scripts beside this file draw them.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;
use base64::Engine;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;

use super::overview::{Group, changes, groups};
use super::sheet::{Comparison, Line, Sheet, compare_runs};
use super::upgrade::{Finding, upgrade};
use crate::backend::Extent;
use crate::outcome::{Outcome, Severity, Verdict};
use crate::report::joined::{BaselineCheck, Column, Gaps, Standing};
use crate::report::jsonl::write_json;
use crate::report::text::cause_lines;
use crate::report::{CaseResult, Cause, DiffDetails, Joined, Row};

/// More JSON than this is compressed. Less stays readable in the page's source.
const LARGEST_PLAIN_JSON: usize = 1 << 20;

const SCRIPTS: [&str; 7] = [
    include_str!("base.js"),
    include_str!("detail.js"),
    include_str!("list.js"),
    include_str!("overview.js"),
    include_str!("causes.js"),
    include_str!("tables.js"),
    include_str!("view.js"),
];

#[derive(Serialize)]
struct Page<'a> {
    status: &'a str,
    problems: Vec<&'a str>,
    notes: &'a [String],
    missing: usize,
    columns: &'a [Column],
    gaps: Vec<Gaps>,
    loosened: Vec<Vec<String>>,
    causes: Vec<ShownCause<'a>>,
    upgrade: Option<Vec<Finding>>,
    groups: Vec<Group<'a>>,
    baseline: Option<BaselineCheck>,
    changes: BTreeMap<&'a str, Vec<usize>>,
    sheet: &'a [Line],
    comparison: Option<Comparison>,
    cases: Vec<Case<'a>>,
}

#[derive(Serialize)]
struct ShownCause<'a> {
    id: &'a str,
    severity: Severity,
    subject: String,
    outcome: Outcome,
    condition: Option<String>,
    other_ops: &'a [String],
    /// Its small case and how that fails.
    lines: Vec<String>,
    rows: &'a [usize],
}

impl<'a> From<&'a Cause> for ShownCause<'a> {
    fn from(cause: &'a Cause) -> Self {
        Self {
            id: &cause.id,
            severity: cause.severity(),
            subject: cause.subject(),
            outcome: cause.outcome,
            condition: cause.condition(),
            other_ops: &cause.other_ops,
            lines: cause_lines(cause),
            rows: &cause.cases,
        }
    }
}

/// An array, since keys would be most of a large page. `base.js` names its fields.
#[derive(Serialize)]
struct Case<'a>(
    &'a str,
    &'a str,
    usize,
    Outcome,
    Verdict,
    bool,
    u64,
    Standing,
    Option<Extent>,
    &'a [String],
    usize,
    Option<f32>,
    Option<Box<CaseResult>>,
);

pub fn write_html(joined: &Joined, out: &mut dyn Write) -> Result<()> {
    let sheet = Sheet::of(joined);
    let page = Page {
        status: joined.title_word(),
        problems: joined.problems.iter().map(|problem| problem.text.as_str()).collect(),
        notes: &joined.notes,
        missing: joined.end.missing,
        columns: &joined.columns,
        gaps: joined.gaps(),
        loosened: joined.loosened(),
        causes: joined.end.causes.iter().map(ShownCause::from).collect(),
        upgrade: upgrade(joined, &sheet),
        groups: groups(joined),
        baseline: joined.baseline_check(),
        changes: changes(joined),
        sheet: &sheet.lines,
        comparison: compare_runs(joined, &sheet),
        cases: joined.rows.iter().zip(&sheet.line_of_row).map(|(row, line)| compact(row, *line)).collect(),
    };
    let mut json = Vec::new();
    write_json(&mut json, &page, true)?;
    // Only the program's own words go into the markup.
    let markup = include_str!("page.html").replace("{summary}", &joined.title());
    write!(out, "{markup}<style>\n{}</style>\n", include_str!("page.css"))?;
    out.write_all(br#"<script type="application/json" id="results">"#)?;
    if json.len() <= LARGEST_PLAIN_JSON {
        out.write_all(&json)?;
    } else {
        let mut packer = GzEncoder::new(Vec::new(), Compression::default());
        packer.write_all(&json)?;
        write!(out, "\"{}\"", base64::prelude::BASE64_STANDARD.encode(packer.finish()?))?;
    }
    Ok(write!(out, "</script>\n<script type=\"module\">\n{}</script>\n", SCRIPTS.concat())?)
}

fn compact(Row { case, column }: &Row, line: usize) -> Case<'_> {
    let has_no_remark = case.change.is_none()
        && case.bug.is_none()
        && case.loosened.is_none()
        && case.timing.is_none()
        && *case.diff == DiffDetails::default();
    let is_plain = case.is_undelegated()
        || ((case.outcome, case.verdict) == (Outcome::Pass, Verdict::Ok) && has_no_remark);
    let detail = (!is_plain).then(|| {
        let mut detail = Box::new(case.clone());
        (detail.suite, detail.name, detail.test, detail.op_kinds) = Default::default();
        // The page draws these by itself.
        if let Some(localized) = &case.diff.localized {
            detail.message = detail.message.replacen(&localized.describe(case.outcome), "", 1).trim().into();
        }
        for difference in &case.differences {
            detail.message = detail.message.replacen(&difference.to_string(), "", 1).trim().into();
        }
        detail
    });
    // Four digits are all that is shown, and the rest would not compress.
    let share = case.inaccuracy().and_then(|share| format!("{share:.3e}").parse().ok());
    Case(
        &case.suite,
        &case.name,
        *column,
        case.outcome,
        case.verdict,
        case.is_red(),
        case.duration_us,
        Standing::of(case),
        case.delegation.as_ref().map(|delegation| delegation.extent),
        case.delegation.as_ref().map_or(&[], |delegation| &delegation.cpu_ops),
        line,
        share,
        detail,
    )
}
