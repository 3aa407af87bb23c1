//! Small files that ask for much memory in many pieces, each of which is within its own limit.

use tflite_model::{Graph, Signature};

use crate::common::model::{Model, ops};
use crate::common::{Run, Suite, zip_bytes};
use crate::diff::files::litertlm;
use crate::diff::record::npy;
use crate::diff::{Folder, float_chain, floats};

const WAY_OUT: &str = "--max_total_size raises it";

fn zipped(count: usize, extension: &str, content: &[u8]) -> Vec<u8> {
    let entries =
        Vec::from_iter((0..count).map(|number| (format!("arr_{number}.{extension}"), content.into())));
    zip_bytes(&entries, Default::default())
}

/// Each of `count` inputs has its own NEG.
fn wide(count: i32, length: i32) -> Model {
    Model {
        tensors: (0..2 * count).map(|tensor| floats(&format!("t{tensor}"), &[length])).collect(),
        ops: (0..count).map(|input| (ops::NEG, vec![input], vec![count + input])).collect(),
        inputs: (0..count).collect(),
        outputs: (count..2 * count).collect(),
        without_signature: true,
    }
}

impl Folder {
    #[track_caller]
    fn refuses_total(&self, words: &str, file: &str) {
        let refusal = self.runner(words).run().expect(2).stderr;
        assert!(refusal.contains(file) && refusal.contains(WAY_OUT), "{refusal}");
    }
}

#[test]
fn bundles_are_limited_through_all_their_levels() {
    let folder = Folder::with(&float_chain(1));
    let padded = [float_chain(1).build(), vec![0; 200_000]].concat();
    folder.write("b.task", &zipped(3, "task", &zipped(3, "tflite", &padded)));
    folder.refuses_total("diff b.task --max_total_size=2M", "b.task");
    folder.runner("diff b.task --max_total_size=3M --trials=1").run().expect(0);
}

#[test]
fn the_models_and_signatures_of_a_file_are_limited() {
    let folder = Folder::with(&float_chain(1));
    folder.write("lm.litertlm", &litertlm(&vec![(3, float_chain(1).build()); 20]));
    folder.refuses_total("diff lm.litertlm --max_total_size=1M", "lm.litertlm");

    let mut graph = Graph::new(crate::diff::net::subgraph(false));
    let first = graph.signatures[0].clone();
    graph.signatures.extend((0..3000).map(|number| Signature { key: format!("s{number}"), ..first.clone() }));
    folder.write("m.tflite", &graph.write().unwrap());
    folder.refuses_total("diff m.tflite", "m.tflite");
    folder.runner("diff m.tflite --signature=s7").run().expect(0);
}

#[test]
fn arrays_are_limited_over_all_their_files() {
    let folder = Folder::with(&wide(2, 1));
    let arrays = zipped(2, "npy", &npy("<f4", "100000,", &vec![0; 400_000]));
    ["a.npz", "b.npz"].into_iter().for_each(|name| folder.write(name, &arrays));
    folder.runner("diff m.tflite --max_total_size=1M --input=a.npz").run().expect(0);
    folder.refuses_total("diff m.tflite --max_total_size=1M --input=a.npz --input=b.npz", "b.npz");
}

#[test]
fn drawn_inputs_are_limited_over_all_inputs_and_invokes() {
    Folder::with(&wide(200, 1 << 20)).refuses_total("diff m.tflite", "m.tflite");
    Folder::with(&wide(1, 1 << 20))
        .refuses_total("record m.tflite --output=r.zip --invokes=1000", "m.tflite");
}

#[test]
fn a_spec_is_limited_over_all_its_reshapes_and_invokes() {
    let (folder, check) = (Folder::with(&float_chain(1)), "invoke { output_shape: \"1\" }");
    let reshape = format!("reshape {{ {} }} {check}", "input: \"2000000\" ".repeat(200));
    Suite::new()
        .case("reshapes", &wide(200, 1).build(), &reshape)
        .case("invokes", &wide(1, 1 << 20).build(), &check.repeat(1000))
        .zip(folder.path().join("s.zip"));
    let run = folder.runner("s.zip").jsonl().expect(1);
    assert_eq!(run.column("outcome"), ["invalid"; 2]);
    assert!(run.column("message").iter().all(|said| said.contains("s.zip") && said.contains(WAY_OUT)));
}
