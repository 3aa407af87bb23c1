//! A write past an output, or to an input, is red in every command.

use crate::common::model::{Model, Tensor, neg, ops};
use crate::common::{Run, Suite, invoke};
use crate::diff::{Folder, float_chain, floats, int8_chain};
use crate::test_delegate;

const FAULTS: [(&str, &str); 2] =
    [("fault:overrun", "after this output"), ("fault:clobber", "changed this input")];

#[test]
fn no_command_forgives_it() {
    for model in [float_chain(1), int8_chain(3)] {
        let folder = Folder::with(&model);
        folder.runner("record m.tflite --output=r.zip").run().expect(0);
        for (fault, said) in FAULTS {
            for words in [
                "r.zip",
                "record m.tflite --output=wrong.zip",
                "diff m.tflite --trials=1 --baseline_kernels=exact",
                "diff m.tflite --trials=1 --localize --save_failures=f.zip",
                "f.zip",
            ] {
                let run = folder.runner(words).args(test_delegate::flags(fault)).jsonl().expect(1);
                assert!(run.column("message")[0].contains(said), "{words}: {run:?}");
            }
            assert!(!folder.path().join("wrong.zip").exists());
        }
    }
}

#[test]
fn diff_names_the_side_that_does_it() {
    let folder = Folder::with(&float_chain(1));
    for (fault, _) in FAULTS {
        for (prefix, side) in [("--", "tested"), ("--baseline_", "baseline")] {
            let flags = test_delegate::flags(fault).map(|flag| flag.replacen("--", prefix, 1));
            let run = folder.runner("diff m.tflite --trials=1").args(flags).jsonl().expect(1);
            assert_eq!([run.column("outcome"), run.column("wrong_side")], [["mismatch"], [side]]);
        }
    }
}

#[test]
fn an_output_stays_guarded_as_it_grows_and_shrinks() {
    let of_length = |length: usize| {
        let [x, y] = ["1", "-1"].map(|value| vec![value; length].join(","));
        format!("reshape {{ input: \"{length}\" }} {}", invoke(&[("x", &x)], &[("y", &y)]))
    };
    let folder = Folder::with(&float_chain(1));
    Suite::new().case("a", &neg(), &[2, 5000, 3].map(of_length).concat()).zip(folder.path().join("s.zip"));
    for words in ["s.zip", "s.zip --kernels=xnnpack", "diff s.zip"] {
        folder.runner(words).run().expect(0);
    }
    let run = folder.runner("s.zip").args(test_delegate::flags("fault:overrun")).jsonl().expect(1);
    assert_eq!(run.column("message")[0].matches("after this output").count(), 3);
}

#[test]
fn an_input_that_holds_the_state_of_its_model_may_change() {
    let folder = Folder::with(&Model {
        tensors: vec![Tensor { is_variable: true, ..floats("state", &[2]) }, floats("y", &[2])],
        ops: vec![(ops::NEG, vec![0], vec![1])],
        inputs: vec![0],
        outputs: vec![1],
        without_signature: true,
    });
    folder.runner("diff m.tflite").args(test_delegate::flags("fault:clobber")).run().expect(0);
}
