//! What a spec can say, on the real runtime.

use crate::common::model::{Model, Tensor, neg, one_op, ops, tensor, types};
use crate::common::{Suite, invoke};
use crate::runs::Scratch;

/// Runs cases whose names start with their right outcome.
fn assert_outcomes(suite: &Suite, flags: &[&str]) {
    let run = Scratch::new().run(suite, flags);
    assert_eq!(run.cases().len(), suite.manifest.lines().count());
    for case in run.cases() {
        assert_eq!(case["outcome"], case["name"].as_str().unwrap().split('_').next().unwrap(), "{case:#}");
    }
}

#[test]
fn every_element_type_is_fed_and_checked() {
    let strings = [
        "02000000100000001100000012000000".to_owned() + "6162",
        "02000000100000001100000012000000".to_owned() + "6163",
    ];
    let mut suite = Suite::new();
    for (element_type, values, others) in [
        (types::F16, "0.333,-65504", "0.333,-60000"),
        (types::BF16, "0.333,3e38", "0.35,3e38"),
        (types::F32, "1.000000000,-inf", "1,inf"),
        (types::F64, "1e300,nan", "1e301,nan"),
        (types::I8, "-128,127", "-128,126"),
        (types::I16, "-32768,32767", "-32768,32766"),
        (types::I32, "-2147483648,2147483647", "-2147483648,2147483646"),
        (types::I64, "-9223372036854775808.000000000,1", "-9223372036854775807,1"),
        (types::U8, "0,255", "0,254"),
        (types::U16, "0,65535", "0,65534"),
        (types::U32, "0,4294967295", "0,4294967294"),
        (types::U64, "0,18446744073709551615", "0,18446744073709551614"),
        (types::BOOL, "0.000000000,1.000000000", "1,1"),
        (types::C64, "1.000000000-2.000000000j,0+1j", "1+2j,0+1j"),
        (types::C128, "1e300+1j,0+1j", "1e300+1j,0+2j"),
        (types::STRING, &strings[0], &strings[1]),
    ] {
        let identity = Model {
            tensors: vec![tensor("x", element_type, &[2])],
            inputs: vec![0],
            outputs: vec![0],
            ..Model::default()
        };
        for (outcome, expected) in [("pass", values), ("mismatch", others)] {
            suite = suite.case(
                &format!("{outcome}_{element_type}"),
                &identity.build(),
                &invoke(&[("x", values)], &[("x", expected)]),
            );
        }
    }
    assert_outcomes(&suite, &[]);
}

#[test]
fn reshapes_invokes_and_both_forms_run() {
    let reshape = |shape: &str| format!("reshape {{ input {{ key: \"x\" value: \"{shape}\" }} }}\n");
    let step = |x, y| invoke(&[("x", x)], &[("y", y)]);
    let with_shape =
        |shape: &str| format!("invoke {{ input: \"1,2\" output: \"-1,-2\" output_shape: \"{shape}\" }}");
    let unsigned = Model {
        without_signature: true,
        ..one_op(ops::NEG, &[tensor("x", types::F32, &[2]), tensor("y", types::F32, &[2])])
    };
    let suite = Suite::new()
        .case(
            "pass_reshaped",
            &neg(),
            &(reshape("3") + &step("1,2,3", "-1,-2,-3") + &reshape("") + &step("4", "-4")),
        )
        .case("pass_empty", &neg(), &(reshape("0,3") + &step("", "")))
        .case("pass_positional", &unsigned.build(), &with_shape("2"))
        .case("pass_input_carries_over", &neg(), &(step("1,2", "-1,-2") + &invoke(&[], &[("y", "-1,-2")])))
        .case("pass_unset_input", &neg(), &invoke(&[], &[("y", "0,0")]))
        .case(
            "pass_state_by_name",
            &neg(),
            &(step("1,2", "-1,-2") + "init_state: \"x\"" + &invoke(&[], &[("y", "0,0")])),
        )
        .case(
            "pass_state_by_index",
            &neg(),
            &(step("1,2", "-1,-2") + "init_state: \"0\"" + &invoke(&[], &[("y", "0,0")])),
        )
        .case("mismatch_shape", &neg(), &with_shape("1,2"))
        .case("mismatch_count", &neg(), &step("1,2", "-1"))
        .case("mismatch_first_invoke", &neg(), &(step("1,2", "1,2") + &step("1,2", "-1,-2")))
        .case("invalid_after_a_mismatch", &neg(), &(step("1,2", "1,2") + &step("1,2", "-1,x")))
        .case("invalid_input_length", &neg(), &step("1,2,3", "-1,-2"))
        .case("invalid_input_name", &neg(), &invoke(&[("z", "1,2")], &[("y", "-1,-2")]))
        .case("invalid_position", &neg(), "invoke { input: \"1,2\" output: \"-1,-2\" output: \"0\" }")
        .case("invalid_state", &neg(), &("init_state: \"9\"".to_owned() + &step("1,2", "-1,-2")))
        .case("invalid_checks_nothing", &neg(), &invoke(&[("x", "1,2")], &[]));
    assert_outcomes(&suite, &[]);
}

#[test]
fn variables_carry_over_until_a_reshape() {
    // total += x
    let total = Tensor { is_variable: true, ..tensor("total", types::F32, &[1]) };
    let tensors = vec![
        tensor("x", types::F32, &[1]),
        total,
        tensor("sum", types::F32, &[1]),
        tensor("minus", types::F32, &[1]),
    ];
    let ops =
        vec![(ops::ADD, vec![0, 1], vec![2]), (ops::NEG, vec![2], vec![3]), (ops::NEG, vec![3], vec![1])];
    let model = Model { tensors, ops, inputs: vec![0], outputs: vec![2], ..Model::default() };
    let step = |sum| invoke(&[("x", "2")], &[("sum", sum)]);
    let steps = step("2") + &step("4") + "reshape { input: \"1\" }" + &step("2");
    assert_outcomes(&Suite::new().case("pass", &model.build(), &steps), &[]);
}

#[test]
fn the_runtimes_refusals_are_told_apart() {
    let [x, y] = [tensor("x", types::F32, &[2]), tensor("y", types::F32, &[2])];
    let step = invoke(&[("x", "1,2")], &[("y", "0,0")]);
    let gather = one_op(ops::GATHER, &[x.clone(), tensor("i", types::I32, &[2]), y.clone()]);
    let booleans = one_op(ops::NEG, &[tensor("x", types::BOOL, &[2]), tensor("y", types::BOOL, &[2])]);
    let suite = Suite::new()
        .case("unsupported_custom", &one_op(ops::CUSTOM, &[x.clone(), y.clone()]).build(), &step)
        .case("unsupported_future_op", &one_op(9999, &[x, y]).build(), &step)
        .case("unsupported_type", &booleans.build(), &invoke(&[("x", "0,1")], &[("y", "0,1")]))
        .case("error_runtime", &gather.build(), &invoke(&[("x", "1,2"), ("i", "0,7")], &[("y", "0,0")]));
    assert_outcomes(&suite, &[]);
}

#[test]
fn comparison_flags_reach_the_verdict() {
    let quantized = Tensor { quantization: Some((0.5, 0)), ..tensor("q", types::I8, &[1]) };
    let model = Model {
        tensors: vec![tensor("x", types::F32, &[1]), quantized, tensor("y", types::F32, &[1])],
        ops: vec![(ops::QUANTIZE, vec![0], vec![1]), (ops::DEQUANTIZE, vec![1], vec![2])],
        inputs: vec![0],
        outputs: vec![2],
        ..Model::default()
    };
    let suite = Suite::new()
        .case("two_steps_off", &model.build(), &invoke(&[("x", "1")], &[("y", "2")]))
        .case("five_percent_off", &neg(), &invoke(&[("x", "100,1")], &[("y", "-105,-1")]))
        .case("labelled_fully_quantize=True", &neg(), &invoke(&[("x", "100,1")], &[("y", "-105,-1")]));
    let scratch = Scratch::new();
    let outcomes = |flags| scratch.run(&suite, flags).column("outcome").join(" ");
    assert_eq!(outcomes(&[]), "pass mismatch pass");
    assert_eq!(outcomes(&["--compare=upstream"]), "mismatch mismatch pass");
    assert_eq!(outcomes(&["--quantized-steps", "1", "--rtol=0.1"]), "mismatch pass pass");
    assert_eq!(outcomes(&["--atol=1"]), "pass mismatch mismatch");
    assert_eq!(scratch.run(&suite, &[]).case("two_steps_off")["max_error_steps"], 2.0);
}

#[test]
fn a_fraction_is_cut_off_in_an_integer_input_and_invalid_in_an_output() {
    let negation = one_op(ops::NEG, &["x", "y"].map(|name| tensor(name, types::I32, &[4]))).build();
    let step = |x, y| invoke(&[("x", x)], &[("y", y)]);
    let fractions = "-0.869931221,2.999999999,-7.500000000,1.25e1";
    let suite = Suite::new()
        .case("pass", &negation, &step(fractions, "0,-2,7,-12"))
        .case("mismatch_if_rounded", &negation, &step(fractions, "1,-3,8,-12"))
        .case("invalid_output", &negation, &step("1,2,3,4", "-1,-2,-3,-4.5"))
        .case("invalid_not_a_number", &negation, &step("1,2,3,nan", "-1,-2,-3,0"));
    assert_outcomes(&suite, &[]);
}

#[test]
fn an_invoke_behind_invisible_characters_is_not_dropped() {
    let [right, wrong] = ["-1,-2", "7,7"].map(|y| invoke(&[("x", "1,2")], &[("y", y)]));
    let suite = Suite::new()
        .case(
            "mismatch_no_break_spaces",
            &neg(),
            &format!("{right}\u{a0}\u{a0}{}", wrong.replace(' ', "\u{a0}")),
        )
        .case("mismatch_only_indented", &neg(), &format!("{right}\u{a0}\u{a0}{wrong}"))
        .case("mismatch_byte_order_mark", &neg(), &format!("{right}\u{feff}{wrong}"))
        .case("invalid_zero_width_space", &neg(), &format!("{right}\u{200b}{wrong}"));
    assert_outcomes(&suite, &[]);
}

#[test]
fn after_a_reshape_an_input_is_zeros_or_what_it_was_last_set_to() {
    let add = one_op(ops::ADD, &["a", "b", "y"].map(|name| tensor(name, types::F32, &[1]))).build();
    let reshape = |a: usize, b: usize| format!("reshape {{ input: \"{a}\" input: \"{b}\" }}\n");
    let list = |value: &str, count: usize| vec![value; count].join(",");
    let only_a = |count: usize, y: &str| invoke(&[("a", &list("5", count))], &[("y", &list(y, count))]);
    let never_set = reshape(256, 256) + &only_a(256, "5") + &reshape(64, 64) + &only_a(64, "5");
    let both = invoke(&[("a", "5"), ("b", "2")], &[("y", "7")]);
    let suite = Suite::new()
        .case("pass_never_set", &add, &never_set)
        .case("pass_same_shape", &add, &(both.clone() + &reshape(64, 1) + &only_a(64, "7")))
        .case("pass_other_shape", &add, &(both + &reshape(64, 64) + &only_a(64, "5")));
    assert_outcomes(&suite, &[]);
}

#[test]
fn a_quantized_uint8_output_is_judged_in_steps() {
    let x = Tensor { quantization: Some((0.5, 0)), ..tensor("x", types::U8, &[1]) };
    let identity = Model { tensors: vec![x], inputs: vec![0], outputs: vec![0], ..Model::default() }.build();
    let suite = Suite::new()
        .case("mismatch_fully_quantize=True", &identity, &invoke(&[("x", "200")], &[("x", "249")]))
        .case("pass_fully_quantize=True", &identity, &invoke(&[("x", "3")], &[("x", "2")]));
    assert_outcomes(&suite, &[]);
}
