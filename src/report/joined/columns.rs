//! Makes a column for each device and configuration, and labels it with what sets it apart from the others.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use super::read::ResultSet;
use super::settings::{JUDGING_SETTINGS, limit_flags, loosening_flags};
use crate::report::{Device, FoundFault, RunStart, SUITES_CHECKSUM};

#[derive(Serialize)]
pub struct Column {
    pub label: String,
    pub device: String,
    /// What was tested, in a line.
    pub description: String,
    pub has_delegate: bool,
    /// When its first run began, if the results say.
    pub started: Option<String>,
    /// The known faults of its library.
    pub faults: BTreeSet<FoundFault>,
    /// The flags that may turn a red case green.
    #[serde(skip)]
    pub(super) loosening_flags: Vec<String>,
    /// Those of them that allow a larger error.
    pub(super) limit_flags: Vec<String>,
}

impl Column {
    /// It has no label yet, since that depends on the other columns.
    fn new(start: &RunStart, device: &Device) -> Self {
        Self {
            label: String::new(),
            device: device.name.clone(),
            description: describe(start, device),
            has_delegate: start.runtime.delegate.is_some(),
            started: start.started.clone(),
            faults: BTreeSet::new(),
            loosening_flags: loosening_flags(start),
            limit_flags: limit_flags(start),
        }
    }
}

pub struct ColumnAssignment {
    /// The column of each case.
    pub columns: Vec<usize>,
    /// The parts that have cases of an earlier one, by their number.
    pub overlaps: BTreeMap<usize, Overlap>,
}

#[derive(Clone, Copy)]
pub struct Overlap {
    pub earlier_part: usize,
    /// The first case that both parts have, as an index into [`ResultSet::rows`].
    pub case: usize,
}

/// The properties in which columns can differ, such as the device. Each value reads as it would in a label,
/// and the keys sort the most useful property first.
pub type Facets = BTreeMap<String, String>;

const FILE_FACET: &str = "9 file";

pub fn facets(start: &RunStart, device: &Device) -> Facets {
    // The first two settings differ between the shards of one run, and the others are already among the
    // facets.
    const LEFT_OUT: [&str; 5] = ["gtest_random_seed", SUITES_CHECKSUM, "runtime", "kernels", "use_xnnpack"];
    let runtime = &start.runtime;
    let against = start.reference_side.as_ref().map(|side| format!("against {side}"));
    let fixed = [
        ("0 device", device.name.as_str()),
        ("1 arch", &device.arch),
        ("2 delegate or kernels", runtime.delegate.as_ref().unwrap_or(&runtime.kernels)),
        ("3 kernels", &runtime.kernels),
        ("4 version", &runtime.version),
        ("5 precision", &runtime.precision),
        ("6 against", against.as_deref().unwrap_or_default()),
        ("8 build", device.fingerprint.as_deref().unwrap_or_default()),
        ("8 library", &runtime.path),
    ];
    let settings = start.settings.iter().filter(|(name, _)| !LEFT_OUT.contains(&name.as_str()));
    let settings = settings.map(|(name, value)| {
        let rank = if JUDGING_SETTINGS.contains(&name.as_str()) { "7a" } else { "7b" };
        (format!("{rank} {name}"), format!("{name}={value}"))
    });
    let fixed = fixed.into_iter().filter(|(_, value)| !value.is_empty());
    fixed.map(|(key, value)| (key.to_owned(), value.to_owned())).chain(settings).collect()
}

pub fn arrange(results: &ResultSet) -> (Vec<Column>, ColumnAssignment) {
    let mut known: Vec<(Facets, Column)> = Vec::new();
    let mut assignment = ColumnAssignment { columns: vec![0; results.rows.len()], overlaps: BTreeMap::new() };
    let mut owners: HashMap<(usize, (&str, &str)), usize> = HashMap::new();
    for (number, part) in results.parts.iter().enumerate() {
        let mut by_device: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for position in results.span(number) {
            let name = results.rows[position].ending.device.as_ref().unwrap_or(&part.start.device.name);
            by_device.entry(name).or_default().push(position);
        }
        for (name, positions) in by_device {
            let listed = part.start.all_devices().iter().find(|device| device.name == name);
            let device = listed.cloned().unwrap_or_else(|| Device { name: name.into(), ..Device::default() });
            let key = |column, position: usize| (column, results.rows[position].key());
            let mut wanted = facets(&part.start, &device);
            let mut column = known.iter().position(|(facets, _)| *facets == wanted);
            let overlap_in = |column| {
                positions
                    .iter()
                    .find_map(|&case| Some(Overlap { earlier_part: *owners.get(&key(column, case))?, case }))
            };
            if let Some(earlier) = column
                && let Some(overlap) = overlap_in(earlier)
            {
                // A column holds each case once, so this part gets a new one, and file names tell the two apart.
                assignment.overlaps.insert(number, overlap);
                known[earlier].1.label = results.parts[overlap.earlier_part].file.clone();
                wanted.insert(FILE_FACET.into(), part.file.clone());
                column = None;
            }
            let column = column.unwrap_or_else(|| {
                known.push((wanted, Column::new(&part.start, &device)));
                known.len() - 1
            });
            known[column].1.faults.extend(part.faults.iter().cloned());
            for position in positions {
                assignment.columns[position] = column;
                owners.insert(key(column, position), number);
            }
        }
    }
    (labelled(known), assignment)
}

fn describe(start: &RunStart, device: &Device) -> String {
    let place = [Some(&device.name), device.model.as_ref(), Some(&device.arch), device.fingerprint.as_ref()];
    let mut words: Vec<&str> = Vec::new();
    for word in place.into_iter().flatten() {
        if !word.is_empty() && !words.iter().any(|earlier| earlier.contains(word.as_str())) {
            words.push(word);
        }
    }
    words.extend(device.emulated.then_some("emulated"));
    let against = start.reference_side.as_ref().map(|side| format!(", against {side}")).unwrap_or_default();
    // A file in the minimal form names no kernels.
    let runtime = match start.runtime.kernels.as_str() {
        "" => format!("runtime {}", start.runtime.version),
        _ => start.runtime.to_string(),
    };
    let setting = |name: &&str| Some(format!(", --{name}={}", start.settings.get(*name)?));
    let settings: String = JUDGING_SETTINGS.iter().filter_map(setting).collect();
    format!("{runtime}{settings}, on {}{against}", words.join(", "))
}

/// Builds labels from those facets that tell more columns apart. A column whose cases were repeated in a
/// later file already has its file's name as its label, which becomes one more facet.
fn labelled(mut known: Vec<(Facets, Column)>) -> Vec<Column> {
    for (facets, column) in known.iter_mut().filter(|(_, column)| !column.label.is_empty()) {
        facets.insert(FILE_FACET.into(), std::mem::take(&mut column.label));
    }
    let keys: BTreeSet<&String> = known.iter().flat_map(|(facets, _)| facets.keys()).collect();
    let distinct = |labels: &[Vec<String>]| labels.iter().collect::<BTreeSet<_>>().len();
    let mut labels = vec![Vec::new(); known.len()];
    for key in keys {
        let mut longer = labels.clone();
        longer.iter_mut().zip(&known).for_each(|(label, (facets, _))| label.extend(facets.get(key).cloned()));
        if distinct(&longer) > distinct(&labels) {
            labels = longer;
        }
    }
    let is_alone = known.len() == 1;
    let name = |((facets, column), words): ((Facets, Column), Vec<String>)| {
        let plain = || facets.into_values().next().filter(|_| is_alone).unwrap_or("default".into());
        Column { label: if words.is_empty() { plain() } else { words.join(", ") }, ..column }
    };
    known.into_iter().zip(labels).map(name).collect()
}
