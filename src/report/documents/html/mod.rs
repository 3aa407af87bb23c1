//! One page that opens offline. The results are embedded as JSON, and the scripts beside this file draw them.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;
use serde::Serialize;

use super::overview::{Group, changes, groups};
use crate::backend::Extent;
use crate::outcome::{Outcome, Verdict};
use crate::report::joined::Column;
use crate::report::jsonl::write_json;
use crate::report::{CaseResult, Joined, Row};

#[derive(Serialize)]
struct Page<'a> {
    status: &'a str,
    problems: Vec<&'a str>,
    notes: &'a [String],
    missing: usize,
    could_not_fail: usize,
    columns: &'a [Column],
    groups: Vec<Group<'a>>,
    had_baseline: bool,
    changes: BTreeMap<&'a str, Vec<usize>>,
    cases: Vec<Case<'a>>,
}

/// An array, since keys would be most of a large page: suite, name, column, outcome, verdict, whether it
/// is red, microseconds, delegation, and the whole result where there is more to it.
type Case<'a> =
    (&'a str, &'a str, usize, Outcome, Verdict, bool, u64, Option<Extent>, Option<Box<CaseResult>>);

pub fn write_html(joined: &Joined, out: &mut dyn Write) -> Result<()> {
    let page = Page {
        status: joined.status_word(),
        problems: joined.problems.iter().map(|problem| problem.text.as_str()).collect(),
        notes: &joined.notes,
        missing: joined.end.missing,
        could_not_fail: joined.end.could_not_fail,
        columns: &joined.columns,
        groups: groups(joined),
        had_baseline: joined.had_baseline(),
        changes: changes(joined),
        cases: joined.rows.iter().map(compact).collect(),
    };
    let mut json = Vec::new();
    write_json(&mut json, &page, true)?;
    // Only the program's own words go into the markup.
    let markup = include_str!("page.html").replace("{summary}", &joined.headline());
    write!(out, "{markup}<style>\n{}</style>\n", include_str!("page.css"))?;
    out.write_all(br#"<script type="application/json" id="results">"#)?;
    out.write_all(&json)?;
    let scripts = [
        include_str!("base.js"),
        include_str!("detail.js"),
        include_str!("list.js"),
        include_str!("overview.js"),
    ];
    Ok(write!(out, "</script>\n<script>\n{}</script>\n", scripts.concat())?)
}

fn compact(Row { case, column }: &Row) -> Case<'_> {
    let is_plain = (case.outcome, case.verdict) == (Outcome::Pass, Verdict::Ok)
        && (case.change.is_none() && case.bug.is_none() && case.timing.is_none() && case.extra.is_empty())
        && case.delegation.as_ref().is_none_or(|delegation| delegation.cpu_ops.is_empty());
    let detail = (!is_plain).then(|| {
        let mut detail = Box::new(case.clone());
        (detail.suite, detail.name, detail.test) = Default::default();
        // The page draws these as tables.
        for difference in &case.differences {
            detail.message = detail.message.replacen(&difference.to_string(), "", 1).trim().into();
        }
        detail
    });
    let extent = case.delegation.as_ref().map(|delegation| delegation.extent);
    (
        &case.suite,
        &case.name,
        *column,
        case.outcome,
        case.verdict,
        case.is_red(),
        case.duration_us,
        extent,
        detail,
    )
}
