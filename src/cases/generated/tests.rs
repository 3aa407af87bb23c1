//! The generator and the evaluator together.

use sha2::{Digest, Sha256};
use tflite_generate::VERSION;
use tflite_model::BuiltinOp;

use super::*;

fn specimen(suite: &str, seed: u64, number: usize) -> Specimen {
    let evaluate = |graph: &Graph, invokes: &[Vec<Tensor>]| {
        let mut evaluator = Evaluator::new(graph, Limits::default(), false);
        invokes.iter().map(|inputs| Ok(evaluator.invoke(inputs)?)).collect()
    };
    let sketch = Series::named(suite).unwrap().sketch(seed, number);
    let name = sketch.name.clone();
    sketch.fill(&evaluate).unwrap_or_else(|why| panic!("{name}: {why:#}"))
}

fn names(suite: &str, seed: u64) -> Vec<String> {
    let series = Series::named(suite).unwrap();
    (0..series.default_length()).map(|number| series.sketch(seed, number).name).collect()
}

/// The default library has no kernel for these, or they are not really ops.
const LEFT_OUT: &str = "
    CALL CONCAT_EMBEDDINGS DELEGATE PLACEHOLDER_FOR_GREATER_OP_CODES STABLEHLO_ABS
    STABLEHLO_BROADCAST_IN_DIM STABLEHLO_CBRT STABLEHLO_CLAMP STABLEHLO_COMPARE STABLEHLO_CONCATENATE
    STABLEHLO_CONVERT STABLEHLO_CONVOLUTION STABLEHLO_COSINE STABLEHLO_CUSTOM_CALL STABLEHLO_DIVIDE
    STABLEHLO_DOT_GENERAL STABLEHLO_DYNAMIC_SLICE STABLEHLO_DYNAMIC_UPDATE_SLICE STABLEHLO_EXPONENTIAL
    STABLEHLO_FLOOR STABLEHLO_IOTA STABLEHLO_LOG STABLEHLO_LOGISTIC STABLEHLO_NEGATE STABLEHLO_OR
    STABLEHLO_POWER STABLEHLO_REDUCE STABLEHLO_REMAINDER STABLEHLO_RESHAPE STABLEHLO_RSQRT STABLEHLO_SELECT
    STABLEHLO_SLICE STABLEHLO_SORT STABLEHLO_SUBTRACT STABLEHLO_TANH STABLEHLO_TRANSPOSE STABLEHLO_WHILE
";

#[test]
fn every_op_of_the_schema_is_evaluated_and_drawn_or_is_left_out() {
    let mut problems = Vec::new();
    // The evaluator knows custom ops by their names.
    for op in BuiltinOp::ALL.iter().filter(|op| **op != BuiltinOp::Custom) {
        let is_wanted = !LEFT_OUT.split_whitespace().any(|name| name == op.name());
        let is_drawn = Series::named(&op.name().to_lowercase()).is_some();
        for (folder, has_it) in [("exact", tflite_exact::covers(*op)), ("generate", is_drawn)] {
            match (is_wanted, has_it) {
                (true, false) => problems.push(format!("{op} has no row in crates/{folder}/src/ops/mod.rs")),
                (false, true) => {
                    problems.push(format!("{op} is in crates/{folder}, so take it off LEFT_OUT"))
                }
                _ => {}
            }
        }
    }
    assert!(problems.is_empty(), "\n{}", problems.join("\n"));
}

#[test]
fn a_case_invokes_at_least_twice_with_new_values_and_a_resized_one_changes_shape() {
    let names = names("neg", 1);
    for (number, name) in names
        .iter()
        .enumerate()
        .filter(|(_, name)| name.contains("size=tail") || name.contains("size=resized"))
    {
        let Specimen { inputs, graph, .. } = specimen("neg", 1, number);
        let is_resized = name.contains("size=resized");
        assert_ne!(inputs[0], inputs[1], "{name}");
        assert_eq!(inputs[0][0].shape() != inputs[1][0].shape(), is_resized, "{name}");
        assert_eq!(graph.main().tensors[0].shape_signature.contains(&-1), is_resized, "{name}");
    }
}

#[test]
fn an_op_has_the_version_of_the_newest_feature_that_it_uses() {
    let names = names("conv_2d", 1);
    let version = |classes: &[&str]| {
        let number = names
            .iter()
            .position(|name| name.contains("size=small") && classes.iter().all(|class| name.contains(class)));
        specimen("conv_2d", 1, number.unwrap()).graph.main().ops[0].version
    };
    assert_eq!(version(&["type=float32,weights=float32", "groups=1"]), 1);
    assert_eq!(version(&["type=int8,weights=int8", "groups=1"]), 3);
    assert_eq!(version(&["type=float32,weights=int8", "groups=1", "per=channel"]), 5);
    assert_eq!(version(&["type=int8,weights=int4"]), 7);
    assert_eq!(version(&["type=int16,weights=int8", "groups=1", "bias_type=default"]), 3);
}

fn first_with(suite: &str, class: &str) -> Option<Specimen> {
    names(suite, 1).iter().position(|name| name.contains(class)).map(|number| specimen(suite, 1, number))
}

#[test]
fn a_case_that_is_named_for_a_nan_holds_one() {
    let mut count = 0;
    for suite in Series::names() {
        for (number, name) in
            names(&suite, 1).iter().enumerate().filter(|(_, name)| name.contains("values=nan"))
        {
            let Specimen { graph, inputs, .. } = specimen(&suite, 1, number);
            let constant = |tensor: &GraphTensor| {
                let (element_type, data) = (tensor.element_type()?, tensor.data.clone()?);
                Tensor::new(element_type, vec![data.len() / element_type.byte_size(1)?], data).ok()
            };
            let mut tensors =
                inputs[0].iter().cloned().chain(graph.main().tensors.iter().filter_map(constant));
            assert!(tensors.any(|tensor| tensor.reals().iter().any(|value| value.is_nan())), "{name}");
            count += 1;
        }
    }
    assert!(count > 100, "{count}");
}

#[test]
fn a_huge_case_has_over_16_384_results_and_asks_for_threads() {
    for suite in ["add", "conv_2d", "sum", "topk_v2", "stablehlo_scatter"] {
        let Specimen { graph, outputs, .. } = first_with(suite, "size=huge").unwrap();
        assert!(outputs[0][0].element_count() > 16_384, "{suite}");
        assert!(Graph::read(&graph.write().unwrap().into()).unwrap().threads() > 1, "{suite}");
    }
}

#[test]
fn a_folded_case_has_no_input_and_its_subgraph_is_named() {
    let Specimen { graph, .. } = first_with("conv_2d", "folded=true").unwrap();
    assert_eq!((graph.main().inputs.len(), &*graph.main().name), (0, "main"));
}

/// A delegate plans by the declared shapes, so a wrong one would be the generator's fault.
#[test]
fn every_tensor_of_a_graph_is_declared_with_the_shape_that_it_gets() {
    for (number, name) in names("graphs", 3).iter().enumerate().take(600) {
        let Specimen { graph, inputs, .. } = specimen("graphs", 3, number);
        let mut evaluator = Evaluator::new(&graph, Limits::default(), false);
        evaluator.invoke(&inputs[0]).unwrap();
        for ((subgraph, tensor), shape) in evaluator.take_shapes() {
            let declared = &graph.subgraphs[subgraph].tensors[tensor];
            assert_eq!(declared.shape, shape, "{} in {name}", declared.name);
        }
    }
}

/// Baselines and known bugs name cases, so a change to any case needs a new `VERSION`.
#[test]
fn a_seed_gives_the_bytes_that_this_version_always_gave() {
    let digest_of = |suites: &[String]| {
        let mut digest = Sha256::new();
        for suite in suites {
            let names = names(suite, 7);
            digest.update(names.concat());
            let is_quick = |name: &String| ["size=small", "size=tail"].iter().any(|size| name.contains(size));
            for number in (0..names.len()).filter(|number| is_quick(&names[*number])).step_by(11) {
                let Specimen { graph, inputs, .. } = specimen(suite, 7, number);
                digest.update(graph.write().unwrap());
                inputs.iter().flatten().for_each(|input| digest.update(input.bytes()));
            }
        }
        hex::encode(digest.finalize())[..16].to_owned()
    };
    let suites = Series::names();
    let (ops, graphs) = suites.split_at(suites.len() - 1);
    assert_eq!((VERSION, &*digest_of(ops), &*digest_of(graphs)), (2, "358a524f3f3b13a1", "98686a8bd2c7762d"));
}
