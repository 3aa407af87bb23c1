use std::collections::{BTreeSet, HashSet};

use tflite_model::{OperandRole, TensorType};

use super::*;

pub fn default_run(seed: u64) -> impl Iterator<Item = Sketch> {
    Series::names().into_iter().flat_map(move |suite| sketches(&suite, seed))
}

fn sketches(suite: &str, seed: u64) -> Vec<Sketch> {
    let series = Series::named(suite).unwrap();
    (0..series.default_length()).map(|number| series.sketch(seed, number)).collect()
}

fn class<'a>(sketch: &'a Sketch, key: &str) -> Option<&'a ClassValue> {
    sketch.classes.iter().find(|class| class.key == key).map(|class| &class.value)
}

/// The values that a key has in the cases that have all the classes in `among`.
fn values_of(sketches: &[Sketch], among: &[(&str, &str)], key: &str) -> BTreeSet<String> {
    let is_chosen =
        |sketch: &&Sketch| among.iter().all(|(key, word)| class(sketch, key) == Some(&(*word).into()));
    sketches.iter().filter(is_chosen).filter_map(|sketch| Some(class(sketch, key)?.to_string())).collect()
}

#[test]
fn classes_keep_their_types_and_make_the_name() {
    let sketch = Series::named("softmax").unwrap().sketch(1, 0);
    let shape = sketch.graph.main().tensors[0].shape.as_slice();
    assert_eq!(
        class(&sketch, "shape"),
        Some(&ClassValue::List(shape.iter().map(|length| (*length).into()).collect()))
    );
    assert!(matches!(class(&sketch, "beta"), Some(ClassValue::Real(_))));
    let classes = String::from_iter(sketch.classes.iter().map(|class| format!("{class},")));
    assert_eq!(sketch.name, format!("softmax_{classes}seed=1,n=0"));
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
        let cases = sketches("conv_2d", seed);
        for (values, weights) in [("float32", "float32"), ("int8", "int8"), ("int16", "int8")] {
            let count = |key| values_of(&cases, &[("type", values), ("weights", weights)], key).len();
            assert_eq!(
                ["activation", "padding", "groups", "second", "size"].map(count),
                [4, 2, 3, 2, 13],
                "{values} by {weights}"
            );
        }
    }
}

#[test]
fn only_floats_that_stay_floats_get_nan() {
    let cases = sketches("fully_connected", 1);
    assert_eq!(values_of(&cases, &[("values", "nan")], "weights"), BTreeSet::from(["float32".into()]));
}

#[test]
fn random_graphs_have_2_to_12_ops_and_every_kind_of_structure() {
    let mut graphs = sketches("graphs", 1);
    graphs.retain(|sketch| class(sketch, "pattern") == Some(&"random".into()));
    let ops = |sketch: &Sketch| match class(sketch, "ops") {
        Some(ClassValue::List(ops)) => ops.clone(),
        other => panic!("{other:?} is not a list"),
    };
    assert_eq!(
        BTreeSet::from_iter(graphs.iter().map(|sketch| ops(sketch).len())),
        BTreeSet::from_iter(2..=12)
    );
    assert!(graphs.iter().any(|sketch| ops(sketch).contains(&"cumsum".into())));
    for key in ["shared", "twice", "inner_outputs"] {
        assert!(graphs.iter().any(|sketch| class(sketch, key).is_some()), "{key}");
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

#[test]
fn a_pattern_is_smooth_or_holds_only_the_ends_of_the_range() {
    use tflite_model::tensor::ElementType;

    use crate::{Pattern, ValueGenerator};
    let draw = |pattern| {
        ValueGenerator::new(1, 0)
            .patterned(pattern, ElementType::I8, &[1, 128, 128, 1], None)
            .unwrap()
            .reals()
    };
    let roughness = |values: &[f64]| values.windows(2).map(|pair| (pair[0] - pair[1]).abs()).sum::<f64>();
    let (noise, smooth, ends) = (draw(Pattern::Noise), draw(Pattern::Smooth), draw(Pattern::Ends));
    assert!(roughness(&smooth) < roughness(&noise) / 4.0);
    assert!(smooth.iter().any(|value| *value < -90.0) && smooth.iter().any(|value| *value > 90.0));
    assert!(ends.iter().all(|value| [-128.0, 127.0].contains(value)) && ends.first() != ends.last());
}

#[test]
fn each_kind_that_converters_write_is_drawn_whatever_the_seed() {
    let (mut found, mut missing) = (0, Vec::new());
    for seed in [1, 2, u64::MAX] {
        for op in tflite_model::BuiltinOp::ALL.iter().filter(|op| Series::exists(&op.name().to_lowercase())) {
            let cases = sketches(&op.name(), seed);
            for written in written::Written::all_of(*op) {
                match cases
                    .iter()
                    .any(|case| case.version == Some((*op, written.version)) && written.is_in(case))
                {
                    true => found += 1,
                    false => missing.push(format!("{} {} {}", op.name(), written.version, written.operands)),
                }
            }
        }
    }
    assert_eq!(missing, [""; 0]);
    assert_eq!(found, 3 * include_str!("written.txt").lines().filter(|line| !line.starts_with('#')).count());
}
