use std::collections::{BTreeSet, HashSet};

use tflite_model::{OperandRole, TensorType};

use super::*;

fn default_run(seed: u64) -> impl Iterator<Item = Sketch> {
    let series = Series::names().into_iter().map(|suite| Series::named(&suite).unwrap());
    series.flat_map(move |series| (0..series.default_length()).map(move |number| series.sketch(seed, number)))
}

fn names(suite: &str, seed: u64) -> Vec<String> {
    let series = Series::named(suite).unwrap();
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
fn the_default_run_has_over_20_000_cases_with_well_formed_names() {
    let pattern = regex::Regex::new(
        r"^[a-z0-9_]+_type=[a-z0-9]+(,[a-z_]+=([a-z0-9_.-]+|\[[a-z0-9_.,-]*\]))*,seed=1,n=\d+$",
    )
    .unwrap();
    let all = Vec::from_iter(default_run(1).map(|sketch| sketch.name));
    assert_eq!(all.iter().find(|name| !pattern.is_match(name)), None);
    assert_eq!(HashSet::<&String>::from_iter(&all).len(), all.len());
    assert!(all.len() >= 20_000, "{}", all.len());
}

#[test]
fn each_form_meets_every_value_of_an_option_whatever_the_seed() {
    for seed in [1, 2, u64::MAX] {
        let names = names("conv_2d", seed);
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
    let names = names("fully_connected", 1);
    assert_eq!(classes(&names, "values=nan", "weights"), BTreeSet::from(["float32".into()]));
}

#[test]
fn random_graphs_have_2_to_12_ops_and_every_kind_of_structure() {
    let names = Vec::from_iter(names("graphs", 1).into_iter().filter(|name| name.contains("pattern=random")));
    let lengths = BTreeSet::from_iter(classes(&names, "", "ops").iter().map(|ops| ops.split(',').count()));
    assert_eq!(lengths, BTreeSet::from_iter(2..=12));
    for class in ["shared=[", "twice=[", "inner_outputs=[", "in_place=shared_view", "cumsum"] {
        assert!(names.iter().any(|name| name.contains(class)), "{class}");
    }
}

#[test]
fn each_drawn_operand_suits_its_role_in_the_table() {
    use OperandRole::*;
    for sketch in default_run(1) {
        let main = sketch.graph.main();
        for (op, position, input) in main.ops.iter().flat_map(|op| {
            op.inputs.iter().enumerate().filter_map(move |(position, input)| Some((op, position, (*input)?)))
        }) {
            let (role, tensor) = (op.code.operands().role(position), &main.tensors[input]);
            let suits = match role {
                None => false,
                Some(Image | Filter) => tensor.shape.len() == 4,
                Some(UnitWeights) => tensor.shape.len() == 2,
                Some(State) => tensor.is_variable,
                Some(Resource) => tensor.tensor_type == TensorType::Resource,
                Some(Values | Rows | Positive | Divisor | Weights | Bias | Condition | Argument | Other) => {
                    true
                }
                // RANGE also counts in floats.
                Some(_) if op.code == tflite_model::BuiltinOp::Range => true,
                Some(_) => {
                    matches!(tensor.tensor_type, TensorType::Int16 | TensorType::Int32 | TensorType::Int64)
                }
            };
            assert!(suits, "input {position} of {} is not {role:?} in {}", op.name(), sketch.name);
        }
    }
}
