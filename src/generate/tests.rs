use std::collections::{BTreeSet, HashSet};

use sha2::{Digest, Sha256};

use super::*;
use crate::exact::{Evaluator, Limits};
use crate::model::{BuiltinOp, Graph};
use crate::tensor::Tensor;

fn specimen(op: BuiltinOp, seed: u64, number: usize) -> Specimen {
    let evaluate = |graph: &Graph, invokes: &[Vec<Tensor>]| {
        let mut evaluator = Evaluator::new(graph, Limits::default(), false);
        invokes.iter().map(|inputs| Ok(evaluator.invoke(inputs)?)).collect()
    };
    let sketch = Series::of(op).unwrap().sketch(seed, number);
    let name = sketch.name.clone();
    sketch.fill(&evaluate).unwrap_or_else(|why| panic!("{name}: {why:#}"))
}

fn names(op: BuiltinOp, seed: u64) -> Vec<String> {
    let series = Series::of(op).unwrap();
    (0..series.default_length()).map(|number| series.sketch(seed, number).name).collect()
}

/// The values that a class has in the names that contain `among`.
fn classes(names: &[String], among: &str, label: &str) -> BTreeSet<String> {
    let class = regex::Regex::new(&format!(r"[_,]{label}=(\[[^\]]*\]|[^,]*)")).unwrap();
    names
        .iter()
        .filter(|name| name.contains(among))
        .filter_map(|name| Some(class.captures(name)?[1].into()))
        .collect()
}

#[test]
fn the_default_run_has_every_op_and_over_20_000_cases_with_well_formed_names() {
    let pattern =
        regex::Regex::new(r"^[a-z0-9_]+_type=[a-z0-9]+(,[a-z_]+=([a-z0-9_.-]+|\[[0-9,-]*\]))*,seed=1,n=\d+$")
            .unwrap();
    let all = Vec::from_iter(Series::ops().into_iter().flat_map(|op| names(op, 1)));
    assert_eq!(all.iter().find(|name| !pattern.is_match(name)), None);
    assert_eq!((Series::ops().len(), HashSet::<&String>::from_iter(&all).len()), (172, all.len()));
    assert!(all.len() >= 20_000, "{}", all.len());
}

#[test]
fn each_form_meets_every_value_of_an_option_whatever_the_seed() {
    for seed in [1, 2, u64::MAX] {
        let names = names(BuiltinOp::Conv2d, seed);
        for form in ["type=float32,weights=float32", "type=int8,weights=int8", "type=int16,weights=int8"] {
            let count = |label| classes(&names, form, label).len();
            assert_eq!(
                ["activation", "padding", "groups", "second", "size"].map(count),
                [4, 2, 3, 2, 11],
                "{form}"
            );
        }
    }
}

#[test]
fn only_floats_that_stay_floats_get_nan() {
    let names = names(BuiltinOp::FullyConnected, 1);
    assert_eq!(classes(&names, "values=nan", "weights"), BTreeSet::from(["float32".into()]));
}

#[test]
fn a_case_invokes_at_least_twice_with_new_values_and_a_resized_one_changes_shape() {
    let names = names(BuiltinOp::Neg, 1);
    for (number, name) in names
        .iter()
        .enumerate()
        .filter(|(_, name)| name.contains("size=tail") || name.contains("size=resized"))
    {
        let Specimen { inputs, graph, .. } = specimen(BuiltinOp::Neg, 1, number);
        let is_resized = name.contains("size=resized");
        assert_ne!(inputs[0], inputs[1], "{name}");
        assert_eq!(inputs[0][0].shape() != inputs[1][0].shape(), is_resized, "{name}");
        assert_eq!(graph.main().tensors[0].shape_signature.contains(&-1), is_resized, "{name}");
    }
}

#[test]
fn an_op_has_the_version_of_the_newest_feature_that_it_uses() {
    let names = names(BuiltinOp::Conv2d, 1);
    let version = |classes: &[&str]| {
        let number = names
            .iter()
            .position(|name| name.contains("size=small") && classes.iter().all(|class| name.contains(class)));
        specimen(BuiltinOp::Conv2d, 1, number.unwrap()).graph.main().ops[0].version
    };
    assert_eq!(version(&["type=float32,weights=float32", "groups=1"]), 1);
    assert_eq!(version(&["type=int8,weights=int8", "groups=1"]), 3);
    assert_eq!(version(&["type=float32,weights=int8", "groups=1", "per=channel"]), 5);
    assert_eq!(version(&["type=int8,weights=int4"]), 7);
}

/// Baselines and known bugs name cases, so a change to any case needs a new `VERSION`.
#[test]
fn a_seed_gives_the_bytes_that_this_version_always_gave() {
    let mut digest = Sha256::new();
    for op in Series::ops() {
        let names = names(op, 7);
        digest.update(names.concat());
        let is_quick = |name: &String| ["size=small", "size=tail"].iter().any(|size| name.contains(size));
        for number in (0..names.len()).filter(|number| is_quick(&names[*number])).step_by(11) {
            let Specimen { graph, inputs, .. } = specimen(op, 7, number);
            digest.update(graph.write().unwrap());
            inputs.iter().flatten().for_each(|input| digest.update(input.bytes()));
        }
    }
    assert_eq!((VERSION, &hex::encode(digest.finalize())[..16]), (1, "93aebbcad49b3d21"));
}
