//! The files that people ship their models in.

use tflite_model::*;
use zip::CompressionMethod::{Deflated, Stored};

use crate::common::{Run, zip_bytes};
use crate::diff::net::{floats, subgraph};
use crate::diff::{Folder, float_chain};

fn model(is_faulty: bool) -> Vec<u8> {
    Graph::new(subgraph(is_faulty)).write().unwrap()
}

fn bundle(entries: &[(&str, Vec<u8>)], method: zip::CompressionMethod) -> Vec<u8> {
    let entries = Vec::from_iter(entries.iter().map(|(name, bytes)| (name.to_string(), bytes.clone())));
    zip_bytes(&entries, zip::write::SimpleFileOptions::default().compression_method(method))
}

fn folder_with(name: &str, content: &[u8]) -> Folder {
    let folder = Folder::with(&float_chain(1));
    folder.write(name, content);
    folder
}

#[test]
fn each_model_of_a_bundle_runs_however_it_was_zipped() {
    // MediaPipe puts a few bytes before the zip, to align its models.
    for (method, padding) in [(Stored, 0), (Stored, 2), (Deflated, 0)] {
        let inner = bundle(&[("TF_LITE_DECODE", model(true))], method);
        let entries = [
            ("detector.tflite", model(false)),
            ("labels.txt", b"cat".into()),
            ("hand.task", inner),
            ("__MACOSX/._detector.tflite", vec![0; 9]),
        ];
        let folder = folder_with("b.task", &[vec![0; padding], bundle(&entries, method)].concat());
        let run = folder.runner("diff b.task --kernels=xnnpack --trials=1").jsonl().expect(1);
        assert_eq!(run.column("suite"), ["b.detector", "b.hand.TF_LITE_DECODE"]);
        assert_eq!(run.column("outcome"), ["pass", "mismatch"]);
        assert!(folder.runner("coverage b.task").run().expect(0).stdout.contains("2 models: 3 ops"));
        assert_eq!(folder.runner("b.task --trials=1").jsonl().expect(0).column("suite"), run.column("suite"));
    }
}

#[test]
fn a_damaged_bundle_is_named_and_one_bad_model_does_not_stop_the_others() {
    let whole = bundle(&[("a.tflite", model(false)[..99].into()), ("b.tflite", model(false))], Stored);
    let run =
        folder_with("b.task", &whole).runner("diff b.task --kernels=xnnpack --trials=1").jsonl().expect(1);
    assert_eq!(run.column("outcome"), ["invalid", "pass"]);
    folder_with("b.task", &whole[..200])
        .runner("diff b.task")
        .run()
        .expect_refusal("b.task is not a whole bundle");
    let empty = bundle(&[("labels.txt", b"cat".into())], Stored);
    folder_with("b.task", &empty).runner("diff b.task").run().expect_refusal("holds no TFLite model");
}

/// A header that lists these sections, each with its type, and then their bytes.
pub fn litertlm(sections: &[(u8, Vec<u8>)]) -> Vec<u8> {
    let words = |words: &[u32]| Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
    let halves = |halves: &[u16]| Vec::from_iter(halves.iter().flat_map(|half| half.to_le_bytes()));
    let count = sections.len() as u32;
    // Three vtables come first: the root's, that of the list of sections, and a section's.
    let mut header =
        [words(&[32]), halves(&[8, 8, 0, 4]), halves(&[6, 8, 4, 0]), halves(&[12, 24, 0, 4, 12, 20])]
            .concat();
    header.extend(words(&[28, 4, 28, 4, count]));
    header.extend((0..count).flat_map(|at| words(&[4 * (count - at) + 24 * at])));
    let mut start = 1024;
    for (kind, bytes) in sections {
        let end = start + bytes.len() as u32;
        header.extend(words(&[header.len() as u32 - 20, start, 0, end, 0, (*kind).into()]));
        start = end;
    }
    let mut file = [b"LITERTLM".into(), words(&[1, 5, 0, 0, 32 + header.len() as u32, 0]), header].concat();
    file.resize(1024, 0);
    file.extend(sections.iter().flat_map(|(_, bytes)| bytes));
    file
}

#[test]
fn each_model_of_a_litertlm_file_runs() {
    let file = litertlm(&[(4, b"a tokenizer".into()), (3, model(false)), (3, model(true))]);
    let run = folder_with("lm.litertlm", &file)
        .runner("diff lm.litertlm --kernels=xnnpack --trials=1")
        .jsonl()
        .expect(1);
    assert_eq!(run.column("name"), ["lm.0_seed=1", "lm.1_seed=1"]);
    assert_eq!(run.column("outcome"), ["pass", "mismatch"]);
    for length in [12, 40, 100, file.len() - 1] {
        folder_with("lm.litertlm", &file[..length])
            .runner("diff lm.litertlm")
            .run()
            .expect_refusal("cut short");
    }
    let newer = [&file[..8], &[2], &file[9..]].concat();
    folder_with("lm.litertlm", &newer).runner("diff lm.litertlm").run().expect_refusal("has version 2");
}

#[test]
fn an_int4_tensor_counts_as_half_a_byte_for_each_element() {
    let table = GraphTensor::new("table", TensorType::Int4, &[1000, 16])
        .with_data(vec![0x21; 8000])
        .quantized(0.1, 0);
    let ids = GraphTensor::new("ids", TensorType::Int32, &[1]);
    let graph = Graph::single_op(
        Op::new(BuiltinOp::EmbeddingLookup).with_version(4),
        [ids, table],
        [floats(&[1, 16])],
    );
    let folder = folder_with("m.tflite", &graph.write().unwrap());
    folder.runner("diff m.tflite --max_tensor_size=8000").run().expect(0);
    folder.runner("diff m.tflite --max_tensor_size=7999").run().expect_refusal("too large");
    assert!(folder.runner("coverage m.tflite").run().expect(0).stdout.contains("int4 to float32"));
}

#[test]
fn a_model_that_is_precompiled_for_an_npu_says_so() {
    let [x, y] = ["x", "y"].map(|name| GraphTensor::new(name, TensorType::Float32, &[2]));
    let mut graph = Graph::single_op(Op::custom("DISPATCH_OP", Vec::new()), [x], [y]);
    graph.metadata.push(Metadata {
        name: "LiteRtStamp".into(),
        data: format!("{:\0<125}{:\0<125}", "Acme", "N1").into(),
    });
    let folder = folder_with("m.tflite", &graph.write().unwrap());
    for line in [
        "diff m.tflite",
        "record m.tflite --output=r.zip",
        "record m.tflite --output=r.zip --accelerator=cpu",
    ] {
        let said = folder.runner(line).jsonl().expect(1).column("message").remove(0);
        assert!(
            said.contains("precompiled for an NPU (Acme N1)") && said.contains("--accelerator=npu"),
            "{said}"
        );
    }
}
