//! Replays the cases of `docs/faults.md`. `.ci/checks/faults.sh` confirms their expected values.

use std::collections::BTreeMap;

use crate::common::{Run, repository, runner};

/// Each row's case, and its column of kernels.
fn rows() -> BTreeMap<String, String> {
    let page = std::fs::read_to_string(repository("docs/faults.md")).unwrap();
    let catalogue = page.split("\n## ").find(|section| section.starts_with("The catalogue")).unwrap();
    let row = |line: &str| {
        let cells = Vec::from_iter(line.strip_prefix("| `")?.split(" | "));
        Some((cells[0].trim_end_matches('`').to_owned(), cells[3].to_owned()))
    };
    let rows = BTreeMap::from_iter(catalogue.lines().filter_map(row));
    let on_gpu = rows.values().filter(|kernels| *kernels == "gpu").count();
    assert!(page.contains(&format!("has {} on the CPU and {on_gpu} on the GPU", rows.len() - on_gpu)));
    rows
}

fn verdicts(kernels: &str, status: i32) -> BTreeMap<String, String> {
    let mut command = runner();
    let run =
        command.arg(repository("docs/faults.zip")).arg(format!("--kernels={kernels}")).jsonl().expect(status);
    run.column("name").into_iter().zip(run.column("verdict")).collect()
}

#[test]
fn every_row_has_a_case_that_the_exact_evaluator_passes() {
    let verdicts = verdicts("exact", 0);
    assert!(verdicts.keys().eq(rows().keys()));
    assert!(verdicts.values().all(|verdict| verdict == "ok"), "{verdicts:?}");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn each_case_fails_on_the_kernels_that_its_row_names() {
    for kernels in ["builtin", "reference", "xnnpack"] {
        let verdicts = verdicts(kernels, 1);
        for (case, _) in rows().iter().filter(|(_, named)| named.contains(kernels) && !named.contains('†'))
        {
            assert_eq!(verdicts[case], "failed", "{case} on the {kernels} kernels");
        }
    }
}
