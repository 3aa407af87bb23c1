//! The probes, on the default library. `.ci/checks/faults.sh` confirms their expected values.

use crate::common::{Run, repository, runner};

fn entries() -> Vec<toml::Table> {
    let mut file: toml::Table =
        std::fs::read_to_string(repository("src/catalogue/faults.toml")).unwrap().parse().unwrap();
    file.remove("fault").unwrap().try_into().unwrap()
}

#[test]
fn every_fault_has_a_probe_that_the_exact_evaluator_passes() {
    let run = runner().arg(repository("docs/faults.zip")).arg("--kernels=exact").jsonl().expect(0);
    let mut ids = Vec::from_iter(entries().iter().map(|fault| fault["id"].as_str().unwrap().to_owned()));
    let mut names = run.column("name");
    ids.sort();
    names.sort();
    assert_eq!(names, ids);
    assert!(run.column("verdict").iter().all(|verdict| verdict == "ok"));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_default_library_shows_the_faults_that_were_seen_in_it_and_no_other() {
    let found_on = |kernels: &str| {
        super::faults(
            &super::conformance("--ops=catalogue").arg(format!("--kernels={kernels}")).jsonl().expect(0),
        )
    };
    let found = ["builtin", "reference", "xnnpack"].map(found_on).concat();
    let is_certain = |fault: &&toml::Table| {
        !fault.contains_key("depends_on_cpu")
            && !fault.contains_key("api")
            && fault.get("culprit") != Some(&"gpu".into())
    };
    for fault in entries().iter().filter(is_certain) {
        let (id, seen_in) = (fault["id"].as_str().unwrap(), fault["seen_in"].as_array().unwrap());
        assert_eq!(found.iter().any(|other| other == id), seen_in.contains(&"2.23.0".into()), "{id}");
    }
}
