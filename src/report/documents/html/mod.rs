//! One page that opens offline. The results are embedded as JSON, and the scripts beside this file draw them.

use std::collections::BTreeMap;
use std::io::{BufWriter, Cursor, IntoInnerError, Write};

use anyhow::Result;
use base64::display::Base64Display;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::{Serialize, Serializer};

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
    #[serde(serialize_with = "each_case")]
    cases: (&'a [Row], &'a Sheet),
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
        cases: (&joined.rows, &sheet),
    };
    // Only the program's own words go into the markup.
    let markup = include_str!("page.html").replace("{summary}", &joined.title());
    write!(out, "{markup}<style>\n{}</style>\n", include_str!("page.css"))?;
    out.write_all(br#"<script type="application/json" id="results">"#)?;
    let mut plain = Cursor::new(vec![0; LARGEST_PLAIN_JSON].into_boxed_slice());
    if write_json(&mut plain, &page, true).is_ok() {
        out.write_all(&plain.get_ref()[..plain.position() as usize])?;
    } else {
        let mut packer = BufWriter::new(GzEncoder::new(Vec::new(), Compression::default()));
        write_json(&mut packer, &page, true)?;
        let packed = packer.into_inner().map_err(IntoInnerError::into_error)?.finish()?;
        write!(out, "\"{}\"", Base64Display::new(&packed, &BASE64_STANDARD))?;
    }
    Ok(write!(out, "</script>\n<script type=\"module\">\n{}</script>\n", SCRIPTS.concat())?)
}

/// One at a time, since all of them together would be most of a large report's memory.
fn each_case<S: Serializer>((rows, sheet): &(&[Row], &Sheet), serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(rows.iter().zip(&sheet.line_of_row).map(|(row, line)| compact(row, *line)))
}

fn compact(row: &Row, line: usize) -> Case<'_> {
    let (case, delegation) = (&row.case(), row.ending.delegation.as_ref());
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
        &row.ending.suite,
        row.name(),
        row.column,
        case.outcome,
        case.verdict,
        case.is_red(),
        case.duration_us,
        Standing::of(case),
        delegation.map(|delegation| delegation.extent),
        delegation.map_or(&[], |delegation| &delegation.cpu_ops),
        line,
        share,
        detail,
    )
}
