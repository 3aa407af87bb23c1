//! A saved finding can be given away.

use std::io::Read;

use serde_json::json;
use tflite_model::*;

use super::{assert_says, folder_with, jumble};
use crate::common::Run;
use crate::diff::Folder;
use crate::diff::net::{Net, floats};
use crate::test_delegate::flags;

fn bytes(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

/// The names and the contents of all the files in the saved zip.
fn saved(folder: &Folder) -> Vec<u8> {
    let (mut zip, mut all) =
        (zip::ZipArchive::new(std::io::Cursor::new(folder.read("f.zip"))).unwrap(), Vec::new());
    for index in 0..zip.len() {
        let mut entry = zip.by_index(index).unwrap();
        all.extend(entry.name().unwrap().bytes());
        entry.read_to_end(&mut all).unwrap();
    }
    all
}

fn holds(haystack: &[u8], needle: &[u8]) -> bool {
    memchr::memmem::find(haystack, needle).is_some()
}

fn secret_model(op: BuiltinOp, weights: &[f32]) -> Folder {
    let mut net = Net::default();
    let inputs = [net.input(floats(&[weights.len()])), net.constant(&[weights.len()], weights)];
    let y = net.op(op, &inputs, floats(&[weights.len()]));
    let mut main = Subgraph { name: "secret_graph".into(), ..net.ending_in(&[y]) };
    main.tensors.iter_mut().for_each(|tensor| tensor.name.insert_str(0, "secret_"));
    let folder = folder_with(&[]);
    folder.write("secret.tflite", &Graph::new(main).write().unwrap());
    folder
}

#[test]
fn it_holds_no_name_weight_or_input_and_still_fails() {
    let (weights, inputs) = (jumble(16), jumble(17));
    let folder = secret_model(BuiltinOp::Mul, &weights);
    folder.write("secret.raw", &bytes(&inputs[..16]));
    for shrinking in ["0", "1m"] {
        let line =
            format!("secret.tflite --input=secret.raw --save_failures=f.zip --shrink_time={shrinking}");
        assert_says(
            &folder.runner(&line).args(flags("fault:wrong")).run().expect(1),
            &["none of your names, weights or inputs"],
        );
        let zip = saved(&folder);
        assert!(!holds(&zip, b"secret"));
        assert!(!weights.iter().any(|weight| holds(&zip, &weight.to_le_bytes())));
        assert!(!inputs.iter().any(|input| holds(&zip, input.to_string().as_bytes())));
        folder.runner("f.zip").args(flags("fault:wrong")).run().expect(1);
        folder.runner("f.zip").run().expect(0);
    }
}

#[test]
fn what_the_failure_needs_is_kept_and_said_plainly() {
    // XNNPACK's MAXIMUM loses a NaN, and no drawn value is one.
    let folder = secret_model(BuiltinOp::Maximum, &jumble(16));
    folder.write("x.raw", &bytes(&[[f32::NAN; 8], [0.3; 8]].concat()));
    let run = folder
        .runner("secret.tflite --input=x.raw --kernels=xnnpack --save_failures=f.zip --shrink_time=0")
        .jsonl()
        .expect(1);
    assert_eq!(run.cases()[0]["saved"]["secrets"], json!(["inputs"]));
    assert_says(&run, &["the zip holds real inputs"]);
    folder.runner("f.zip --kernels=xnnpack").run().expect(1);
}
