//! Finds what is missing, doubled or unfinished among the parts.

use std::collections::{BTreeMap, BTreeSet};

use super::columns::{Overlap, facets};
use super::read::ResultSet;
use super::settings::JUDGING_SETTINGS;
use super::{Problem, Repeats, Row};
use crate::outcome::{ExitStatus, Verdict};
use crate::report::{Reach, RunStart, SUITES_CHECKSUM};

const MAX_SHARDS_NAMED: usize = 20;

pub fn check_parts(results: &ResultSet) -> Vec<Problem> {
    let problem = |number: usize| {
        let (part, cases) = (&results.parts[number], results.rows_of(number));
        let (file, expected) = (&part.file, part.start.cases);
        let is_red = part.exit_status == ExitStatus::Red.code();
        let missing = expected.saturating_sub(cases.len());
        let mut why = Vec::from_iter(part.reason.clone());
        why.extend(
            (missing > 0).then(|| format!("there is no result for {missing} of its {expected} cases")),
        );
        let is_explained = part.exit_status == 0 || (is_red && cases.iter().any(|row| row.ending.is_red()));
        if why.is_empty() && !is_explained {
            why.push(format!("it ended with exit status {}", part.exit_status));
        }
        // A file from an earlier release may be green although it tested nothing.
        if why.is_empty() && part.exit_status == 0 && !part.start.is_one_shard() {
            why.extend(untested(&part.start, cases));
        }
        let state = if is_red && missing == 0 { "failed" } else { "is incomplete" };
        (!why.is_empty()).then(|| Problem { text: format!("{file} {state}: {}", why.join("; ")), is_red })
    };
    (0..results.parts.len()).filter_map(problem).collect()
}

fn untested<'a>(start: &RunStart, rows: impl IntoIterator<Item = &'a Row>) -> Vec<String> {
    if start.settings.contains_key("ignore_unsupported") {
        return Vec::new();
    }
    let mut reach = Reach::new(start);
    rows.into_iter().for_each(|row| reach.add(&row.ending));
    reach.untested().iter().map(ToString::to_string).collect()
}

/// What the shards of one run have in common, even on machines that keep their files in other places.
fn run_identity(start: &RunStart) -> String {
    let setting = |name: &str| start.settings.get(name).map_or("", String::as_str);
    let mut settings = JUDGING_SETTINGS.map(setting).join("\n") + setting(SUITES_CHECKSUM);
    if start.settings.contains_key("each_device") {
        settings.extend(start.devices.iter().map(|device| device.name.as_str()).collect::<BTreeSet<_>>());
    }
    let against = start.reference_side.as_ref().map(ToString::to_string).unwrap_or_default();
    let RunStart { selected, selection, runtime, device, .. } = start;
    format!("{selected} {selection} {runtime} {against} {} {} {settings}", device.os, device.arch)
}

/// Shards of one run may be spread over devices. Where a shard occurs twice, each device must have them all.
pub fn check_shards(results: &ResultSet) -> Vec<Problem> {
    let mut runs: BTreeMap<(String, usize), Vec<(usize, usize)>> = BTreeMap::new();
    for (number, part) in results.parts.iter().enumerate() {
        if let Some(shard) = part.start.shard {
            runs.entry((run_identity(&part.start), shard.total)).or_default().push((shard.index, number));
        }
    }
    let mut sets = Vec::new();
    for ((_, total), members) in runs {
        let repeats = members.iter().map(|(index, _)| index).collect::<BTreeSet<_>>().len() < members.len();
        let mut by_device: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (index, number) in members {
            let start = &results.parts[number].start;
            by_device.entry(repeats.then(|| facets(start, &start.device))).or_default().push((index, number));
        }
        sets.extend(by_device.into_values().map(|members| (total, members)));
    }
    let mut problems: Vec<Problem> =
        sets.iter().flat_map(|(total, members)| check_shard_set(results, *total, members)).collect();
    if problems.iter().filter(|problem| !problem.is_red).count() > 1 {
        let text = "shards belong together only if they had the same suites, filter, runtime and settings";
        problems.push(Problem { text: text.into(), is_red: false });
    }
    problems
}

/// `members` pairs a shard's index with its part.
fn check_shard_set(results: &ResultSet, total: usize, members: &[(usize, usize)]) -> Vec<Problem> {
    let mut problems = Vec::new();
    let mut files: BTreeMap<usize, &str> = BTreeMap::new();
    for &(index, number) in members {
        let file = &results.parts[number].file;
        if let Some(other) = files.insert(index, file) {
            let text = format!("shard {index} of {total} is doubled: it is in {other} and in {file}");
            problems.push(Problem { text, is_red: true });
        }
    }
    let file = &results.parts[members[0].1].file;
    let absent = (0..total).filter(|index| !files.contains_key(index)).take(MAX_SHARDS_NAMED + 1);
    let mut absent: Vec<String> = absent.map(|index| index.to_string()).collect();
    absent.iter_mut().skip(MAX_SHARDS_NAMED).for_each(|last| *last = "...".into());
    let cases = || members.iter().flat_map(|(_, number)| results.rows_of(*number));
    let untested = untested(&results.parts[members[0].1].start, cases());
    if !absent.is_empty() {
        let (noun, verb) = if absent.len() == 1 { ("shard", "is") } else { ("shards", "are") };
        let text =
            format!("{noun} {} of {total} {verb} missing from the run that {file} is in", absent.join(", "));
        problems.push(Problem { text, is_red: false });
    } else if total > 1 && !untested.is_empty() {
        let text = format!("the run that {file} is in is incomplete: {}", untested.join("; "));
        problems.push(Problem { text, is_red: false });
    } else if untested.is_empty()
        && cases().next().is_some()
        && cases().all(|row| row.ending.verdict == Verdict::Skipped)
    {
        let text = format!("every case was skipped in the run that {file} is in, so nothing was tested");
        problems.push(Problem { text, is_red: true });
    }
    problems
}

pub fn check_repeated_cases(
    results: &ResultSet,
    overlaps: &BTreeMap<usize, Overlap>,
    repeats: Repeats,
) -> Vec<Problem> {
    let problem = |(&later, &Overlap { earlier_part: earlier, case }): (&usize, &Overlap)| {
        let [a, b] = [earlier, later].map(|number| &results.parts[number]);
        let is_doubled_shard = a.start.shard.is_some()
            && a.start.shard == b.start.shard
            && run_identity(&a.start) == run_identity(&b.start);
        let is_mistake =
            repeats == Repeats::Doubled || results.file_numbers[earlier] == results.file_numbers[later];
        let text = format!(
            "cases are doubled: {} and {} both have {}, from the same device and configuration",
            a.file,
            b.file,
            results.rows[case].name()
        );
        (is_mistake && !is_doubled_shard).then_some(Problem { text, is_red: true })
    };
    overlaps.iter().filter_map(problem).collect()
}
