//! Testing something other than the stock kernels: delegates, accelerators and packaged runtimes.
#![cfg(target_os = "linux")]

mod accelerators;
mod authors;
mod delegation;
mod descriptors;
mod edge_cases;
mod failure_text;
mod misbehaviour;
mod packages;

use crate::common::model::{Model, one_op, ops, tensor, types};
use crate::common::{Finished, Run, Suite, invoke, runner};

/// Runs a suite, with events on standard output.
fn run<S: AsRef<std::ffi::OsStr>>(suite: &Suite, flags: impl IntoIterator<Item = S>) -> Finished {
    let folder = tempfile::tempdir().unwrap();
    runner().arg(suite.zip(folder.path().join("suite.zip"))).args(flags).jsonl()
}

/// Runs a suite on the test delegate.
fn delegated(suite: &Suite, options: &str, flags: &[&str]) -> Finished {
    run(suite, crate::test_delegate::flags(options).iter().map(String::as_str).chain(flags.iter().copied()))
}

fn floats(names: &[&str]) -> Vec<crate::common::model::Tensor> {
    names.iter().map(|name| tensor(name, types::F32, &[2])).collect()
}

/// `neg` has a NEG, `exp` an EXP, and `both` an EXP of a NEG.
fn three_graphs() -> Suite {
    let both = Model {
        tensors: floats(&["x", "negated", "y"]),
        ops: vec![(ops::NEG, vec![0], vec![1]), (ops::EXP, vec![1], vec![2])],
        inputs: vec![0],
        outputs: vec![2],
        ..Model::default()
    };
    let gives = |y| invoke(&[("x", "0,1")], &[("y", y)]);
    Suite::new()
        .passing("neg")
        .case("exp", &one_op(ops::EXP, &floats(&["x", "y"])).build(), &gives("1,2.71828"))
        .case("both", &both.build(), &gives("1,0.36788"))
}

fn extents(run: &Finished) -> Vec<String> {
    run.cases().iter().map(|case| case["delegation"]["extent"].as_str().unwrap_or_default().into()).collect()
}
