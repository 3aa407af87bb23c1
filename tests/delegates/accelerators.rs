//! The CompiledModel API. The ignored tests are run by `.ci/checks/gpu.sh`.

use crate::common::model::{self, Model, one_op, ops, tensor, types};
use crate::common::{Finished, Run, Suite, events, invoke, repository, runner};
use crate::delegates::{extents, floats, run, three_graphs};
use crate::test_delegate;

const CPU: &str = "--accelerator=cpu";
const GPU: &str = "--accelerator=gpu";

fn testdata(names: &[&str], flags: &[&str]) -> Finished {
    runner().args(names.iter().map(|name| repository(&format!("testdata/{name}.zip")))).args(flags).jsonl()
}

/// Outputs that the API gets wrong or gives in another order unless it is driven with care.
fn awkward_ports() -> Suite {
    let graph = |outputs: &[i32]| {
        let ops = vec![(ops::NEG, vec![0], vec![2]), (ops::EXP, vec![1], vec![3])];
        let tensors = floats(&["b", "a", "z", "y"]);
        Model { tensors, ops, inputs: vec![0, 1], outputs: outputs.into(), ..Model::default() }
    };
    let inputs = [("a", "0,1"), ("b", "3,4")];
    let both = invoke(&inputs, &[("z", "-3,-4"), ("y", "1,2.71828")]);
    let resize = "reshape { input { key: \"x\" value: \"3\" } }\n";
    let resized = [
        invoke(&[("x", "1,2")], &[("y", "-1,-2")]),
        resize.into(),
        invoke(&[("x", "1,2,3")], &[("y", "-1,-2,-3")]),
    ];
    Suite::new()
        .case("unsorted", &graph(&[2, 3]).build(), &both)
        .case("unsigned", &Model { without_signature: true, ..graph(&[3, 2]) }.build(), &both)
        .case("passed_through", &graph(&[2, 3, 0]).build(), &invoke(&inputs, &[("z", "-3,-4"), ("b", "3,4")]))
        .case("resized", &model::neg(), &resized.concat())
}

#[test]
fn the_cpu_accelerator_tells_right_from_wrong() {
    let run = run(&three_graphs().mismatching("wrong"), [CPU]).expect(1);
    assert_eq!(run.column("outcome"), ["pass", "pass", "pass", "mismatch"]);
    assert_eq!(extents(&run), ["full"; 4]);
    crate::delegates::run(&awkward_ports(), [CPU, "--concurrency=3", "--num_threads=2"]).expect(0);
}

#[test]
fn the_apis_limits_are_unsupported_and_not_errors() {
    let run = testdata(&["slice"], &[CPU, "--ignore_unsupported"]).expect(0);
    assert!(run.column("message").iter().any(|message| message.contains("known before the invoke")));
    let edge = runner().arg(repository("edge-cases")).args([CPU, "--ignore_unsupported"]).jsonl().expect(0);
    assert!(edge.column("message").iter().any(|message| message.contains("cannot resize an input to")));
    let empty = one_op(ops::NEG, &["x", "y"].map(|name| tensor(name, types::F32, &[0]))).build();
    let suite = Suite::new().case("empty", &empty, &invoke(&[("x", "")], &[("y", "")]));
    assert_eq!(crate::delegates::run(&suite, [CPU]).column("outcome"), ["unsupported"]);
}

#[test]
fn an_output_that_the_api_leaves_unwritten_is_red() {
    const RESHAPE: i32 = 22;
    let [x, y] = ["x", "y"].map(|name| tensor(name, types::F32, &[2]));
    let model = one_op(RESHAPE, &[x, tensor("shape", types::I32, &[1]), y]).build();
    let suite =
        Suite::new().case("reshape", &model, &invoke(&[("x", "0,0"), ("shape", "2")], &[("y", "0,0")]));
    assert!(run(&suite, [CPU]).expect(1).column("message")[0].contains("nothing wrote this output"));
}

#[test]
fn a_wrong_shape_is_a_mismatch_even_where_the_values_cannot_be_read() {
    const RESHAPE: i32 = 22;
    // The model declares 4 for `y`, which turns out to be 2x2 during the invoke.
    let [x, y, z] = ["x", "y", "z"].map(|name| tensor(name, types::F32, &[4]));
    let model = Model {
        tensors: vec![x, tensor("shape", types::I32, &[2]), y, z],
        ops: vec![(RESHAPE, vec![0, 1], vec![2]), (ops::NEG, vec![0], vec![3])],
        inputs: vec![0, 1],
        outputs: vec![2, 3],
        ..Model::default()
    };
    let expecting = |shape: &str, y, z| {
        let steps = invoke(&[("x", "1,2,3,4"), ("shape", "2,2")], &[("y", y), ("z", z)]);
        steps.replace("\n}\n", &format!("\n  output_shape {{ key: \"y\" value: \"{shape}\" }}\n}}\n"))
    };
    let suite = Suite::new()
        .case("right", &model.build(), &expecting("2,2", "1,2,3,4", "-1,-2,-3,-4"))
        .case("wrong_shape", &model.build(), &expecting("4,1", "1,2,3,4", "-1,-2,-3,-4"))
        .case("wrong_count", &model.build(), &expecting("2,2", "1,2,3", "-1,-2,-3,-4"))
        .case("wrong_next_output", &model.build(), &expecting("2,2", "1,2,3,4", "1,2,3,4"));
    let run = run(&suite, [CPU, "--ignore_unsupported"]);
    assert_eq!(run.column("outcome"), ["unsupported", "mismatch", "mismatch", "mismatch"]);
    assert!(run.column("message")[1].contains("4x1"), "{run:?}");
}

/// Runs a case on a library that prints a megabyte, `words`, and another megabyte, and then does `ending`.
fn run_with_noise(words: &str, ending: &str) -> Finished {
    let source = format!(
        r#"#include <stdio.h>
        #include <stdlib.h>
        int LiteRtGetRuntimeAbiVersion(const char **abi) {{ *abi = "1.0.0"; return 0; }}
        static void chatter(void) {{ for (int i = 0; i < 1024; i++) fprintf(stderr, "INFO: %1017d\n", i); }}
        int LiteRtRunCompiledModel(void) {{ chatter(); fputs("{words}\n", stderr); chatter(); {ending}; }}"#
    );
    // Every other function is found in the real library, which this one links.
    let library = test_delegate::build(&source, "libnoisy.so", &[crate::common::runtime()]);
    run(&Suite::new().passing("neg"), [CPU, &format!("--runtime={}", library.display())]).expect(1)
}

#[test]
fn a_device_error_is_found_amid_much_other_output() {
    let case = run_with_noise("Validation error: a bad shader", "return 0").case("neg");
    assert!(case["outcome"] == "error" && case["message"].to_string().contains("a bad shader"), "{case}");
}

#[test]
fn the_last_words_of_a_crash_survive_much_other_output() {
    let case = run_with_noise("", r#"fputs("last words", stderr); abort()"#).case("neg");
    assert!(case["outcome"] == "crash" && case["output"].to_string().contains("last words"), "{case}");
}

#[test]
fn an_unknown_abi_is_refused_before_any_call() {
    let old = "void LiteRtCreateCompiledModel(void) { __builtin_trap(); }\n";
    let new =
        format!("{old}int LiteRtGetRuntimeAbiVersion(const char **abi) {{ *abi = \"2.0.0\"; return 0; }}");
    for (source, words) in [(old, "not one that this runner knows"), (&new, "has CompiledModel ABI 2.0.0")] {
        let library = format!("--runtime={}", test_delegate::build(source, "libLiteRt.so", &[]).display());
        run(&three_graphs(), [&library, CPU]).expect_refusal(words);
        run(&three_graphs(), [&library]).expect_refusal(words);
    }
}

/// The real library, with the functions in `source` in place of its own.
fn library_with(source: &str) -> String {
    format!(
        "--runtime={}",
        test_delegate::build(source, "libchanged.so", &[crate::common::runtime()]).display()
    )
}

#[test]
fn a_library_that_does_not_tell_its_abi_must_compute_a_relu() {
    run(&three_graphs(), [CPU, &library_with("int unchanged;")]).expect(0);
    for body in ["return 0", "return 1"] {
        let library = library_with(&format!("int LiteRtRunCompiledModel(void) {{ {body}; }}"));
        run(&three_graphs(), [CPU, &library]).expect_refusal("does not tell its CompiledModel ABI");
    }
}

#[test]
fn a_buffer_with_strides_is_not_filled_as_if_it_were_packed() {
    let with_stride = |stride: u32| {
        let source = format!(
            r#"int LiteRtGetRuntimeAbiVersion(const char **abi) {{ *abi = "1.0.0"; return 0; }}
            int LiteRtGetTensorBufferRequirementsStrides(void *needs, int *count, const unsigned **strides) {{
              static const unsigned own[] = {{{stride}}};
              *count = 1, *strides = own;
              return 0;
            }}"#
        );
        run(&Suite::new().passing("neg"), [CPU, &library_with(&source)]).case("neg")
    };
    assert!(
        with_stride(8)["outcome"] == "unsupported"
            && with_stride(8)["message"].to_string().contains("strides")
    );
    assert_eq!(with_stride(1)["outcome"], "pass");
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn gpu_reasons_for_leaving_an_op_stay_with_the_case() {
    let left = testdata(&["neg"], &[GPU]).expect(0).case("neg_dtype=tf.int64,input_shape=[67]");
    assert!(
        left["delegation"]["notes"].as_str().unwrap().contains("not supported by GPU delegate"),
        "{left}"
    );
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn gpu_workers_do_not_gather_file_descriptors() {
    crate::delegates::descriptors::assert_steady(&[GPU.into()], 300);
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn gpu_runs_a_sample_of_ops_wholly() {
    let run = testdata(&["neg", "relu", "sigmoid", "max_pool"], &[GPU]).expect(0);
    let on_gpu = extents(&run).iter().filter(|extent| *extent == "full").count();
    assert!(on_gpu * 2 > run.cases().len(), "{on_gpu} cases ran on the GPU");
    let left = run.case("neg_dtype=tf.int64,input_shape=[67]");
    assert!(left["delegation"]["extent"] == "none" && left["delegation"]["cpu_ops"][0] == "NEG", "{left}");
    crate::delegates::run(&three_graphs(), [GPU, "--require_delegation", "--concurrency=2"]).expect(0);
    crate::delegates::run(&awkward_ports(), [GPU]).expect(0);
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn gpu_shaders_that_fail_to_compile_are_errors() {
    let run = testdata(&["space_to_depth"], &[GPU, "--ignore_unsupported"]).expect(1);
    let case = run.case("space_to_depth_block_size=2,dtype=tf.float32,input_shape=[2,4,6,3]");
    assert!(case["outcome"] == "error" && case["message"].to_string().contains("Validation error"), "{case}");
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn gpu_refusals_of_dynamic_graphs_are_all_unsupported() {
    let run = testdata(&["slice"], &[GPU]);
    let dynamic = run.column("message").iter().filter(|message| message.contains("known before")).count();
    assert!(dynamic > 1 && !run.column("outcome").contains(&"error".into()), "{run:?}");
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn gpu_precision_is_the_one_asked_for() {
    // fp16 has no number between 2048 and 2050.
    let suite = Suite::new().case("neg", &model::neg(), &invoke(&[("x", "2049,1")], &[("y", "-2049,-1")]));
    run(&suite, [GPU, "--atol=0.1"]).expect(0);
    run(&suite, [GPU, "--atol=0.1", "--precision=fp16"]).expect(1);
    let loosened = run(&suite, [GPU, "--precision=fp16", "--isolate=false"]).expect(0);
    assert_eq!(events(&loosened.stdout, "run_start")[0]["runtime"]["precision"], "fp16");
}

#[test]
#[ignore = "needs the Vulkan loader"]
fn gpu_without_a_driver_cannot_start() {
    let mut command = runner();
    command.arg(repository("testdata/neg.zip")).args([GPU, "--ignore_unsupported"]);
    command.env("VK_DRIVER_FILES", "absent.json").env("VK_ICD_FILENAMES", "absent.json");
    command.run().expect_refusal("GPU driver");
}

#[test]
#[ignore = "needs a Vulkan driver, and ai-edge-litert's libLiteRt.so in $LITERT"]
fn gpu_accelerator_is_found_beside_liblitert() {
    let library = format!("--runtime={}", std::env::var("LITERT").unwrap());
    run(&three_graphs(), [&library, GPU, "--require_delegation"]).expect(0);
}
