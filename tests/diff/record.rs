use crate::common::model::{Model, Tensor, one_op, ops, tensor, types};
use crate::common::{Run, repository, zip_bytes};
use crate::diff::{Folder, float_chain, floats, int8_chain};
use crate::test_delegate;

const RESHAPE: i32 = 22;
const CAST: i32 = 53;

impl Folder {
    /// Records `m.tflite`, sees the recording pass, and returns its first spec on one line.
    fn record(&self, flags: &str) -> String {
        self.runner(format!("record m.tflite --output=r.zip {flags}").trim_end()).run().expect(0);
        self.runner("r.zip").run().expect(0);
        String::from_utf8(self.entry("r.zip", "_tests.txt"))
            .unwrap()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    }

    fn refuses(&self, flags: &str, words: &str) {
        self.runner(&format!("record m.tflite --output=r.zip {flags}")).run().expect_refusal(words);
    }
}

pub fn npy(descr: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({shape}), }}\n");
    [b"\x93NUMPY\x01\0", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

fn doubles(shape: &str, values: &[f64]) -> Vec<u8> {
    npy("<f8", shape, &values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>())
}

fn div() -> Model {
    one_op(ops::DIV, &[floats("a", &[1, 2]), floats("b", &[1, 2]), floats("y", &[1, 2])])
}

#[test]
fn the_same_seed_gives_the_same_bytes() {
    let folder = Folder::with(&float_chain(4));
    let bytes = |flags: &str| (folder.record(flags), folder.read("r.zip"));
    let first = bytes("--seed=7 --trials=3 --jobs=1");
    assert!(first == bytes("--seed=7 --trials=3 --jobs=3"));
    assert_ne!(first.0.split_once("invoke").unwrap().1, bytes("--seed=8").0.split_once("invoke").unwrap().1);
    assert!(!first.0.contains("key:"), "a model with no signature is written by position");
}

#[test]
fn the_first_format_is_still_written_and_read() {
    let folder = Folder::with(&div());
    folder.record("--input_range=b=1,2");
    folder.write("sample.zip", &std::fs::read(repository("tests/samples/recorded-1.zip")).unwrap());
    assert_eq!(folder.entry("r.zip", "_tests.txt"), folder.entry("sample.zip", "_tests.txt"));
    folder.runner("sample.zip --kernels=xnnpack").run().expect(0);
    // This is within the rule for single ops, so only the stored rule can make it red.
    folder.runner("sample.zip").args(test_delegate::flags("fault:wrong;by:0.0015")).run().expect(1);
    folder
        .runner("sample.zip --compare=upstream")
        .args(test_delegate::flags("fault:wrong;by:0.0015"))
        .run()
        .expect(0);
}

#[test]
fn a_stored_rule_can_be_chosen_and_a_newer_one_is_not_guessed_at() {
    let folder = Folder::with(&float_chain(2));
    assert!(folder.record("--min_snr=20").contains("tolerance: \"version=1,min_snr_db=20,floor=0\""));
    folder.runner("r.zip").args(test_delegate::flags("fault:wrong;by:0.01")).run().expect(0);
    folder.refuses("--results=r.jsonl --resume", "cannot be resumed");
    folder.refuses("--rtol=0.1", "not --rtol");
    let steps =
        format!("tolerance: \"version=3\" {}", crate::common::invoke(&[("x", "1,2")], &[("y", "-1,-2")]));
    crate::common::Suite::new()
        .case("a", &crate::common::model::neg(), &steps)
        .zip(folder.path().join("s.zip"));
    assert!(folder.runner("s.zip").jsonl().expect(1).column("message")[0].contains("from a newer runner"));
}

#[test]
fn every_type_survives_being_written() {
    let all = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 15, 16, 18];
    let mut tensors: Vec<Tensor> =
        all.iter().map(|code| tensor(&format!("t{code}"), *code, &[2, 11])).collect();
    tensors.push(Tensor { quantization: Some((0.37, -3)), ..tensor("q", types::I16, &[30]) });
    let ports: Vec<i32> = (0..tensors.len() as i32).collect();
    let folder = Folder::with(&Model { tensors, inputs: ports.clone(), outputs: ports, ..Model::default() });
    let spec = folder.record("--edge_values --trials=2");
    assert!(
        ["9223372036854775807", "-inf", "nan", "5e-324"].iter().all(|edge| spec.contains(edge)),
        "{spec}"
    );
    folder.runner("r.zip --rtol=0 --atol=0 --quantized_steps=0").run().expect(0);
}

#[test]
fn indices_and_shapes_get_valid_values() {
    let tensors = vec![
        floats("table", &[3, 2]),
        tensor("ids", types::I64, &[50]),
        tensor("shape", types::I32, &[2]),
        tensor("narrow_ids", types::I32, &[50]),
        floats("rows", &[50, 2]),
        floats("y", &[4, 25]),
    ];
    let ops =
        vec![(CAST, vec![1], vec![3]), (ops::GATHER, vec![0, 3], vec![4]), (RESHAPE, vec![4, 2], vec![5])];
    let folder = Folder::with(&Model {
        tensors,
        ops,
        inputs: vec![0, 1, 2],
        outputs: vec![5],
        without_signature: false,
    });
    assert!(folder.record("--edge_values --input_range=-100,100").contains("key: \"shape\" value: \"4,25\""));
    assert!(folder.record("--input_range=ids=2,2").contains(&["2"; 50].join(",")));
}

#[test]
fn shapes_and_ranges_can_be_set() {
    let folder = Folder::with(&div());
    let spec = folder.record("--input_shape=b=1 --input_shape=3x1 --input_range=8,8 --input_range=b=2,2");
    assert!(
        spec.contains("reshape { input { key: \"a\" value: \"3,1\" } input { key: \"b\" value: \"1\" } }"),
        "{spec}"
    );
    assert!(spec.contains("value: \"4.0,4.0,4.0\" } output_shape { key: \"y\" value: \"3,1\" }"), "{spec}");
    folder.refuses("--input_shape=c=1", "has no input \"c\"");
    folder.refuses("--input_shape=99999,99999", "--max_tensor_size");
    folder.refuses("--input_range=2,1", "the lower first");
}

#[test]
fn the_users_arrays_are_bound_by_name_or_in_order() {
    let folder = Folder::with(&div());
    let (top, bottom) = (doubles("2,", &[6.0, 1.0]), doubles("1, 2", &[2.0, 4.0]));
    let npz = |names: [&str; 2]| {
        zip_bytes(&[(names[0].into(), bottom.clone()), (names[1].into(), top.clone())], Default::default())
    };
    folder.write("top.npy", &top);
    folder.write("b.npy", &bottom);
    folder.write("both.npz", &npz(["b.npy", "a.npy"]));
    for flags in ["--input=b.npy --input=top.npy", "--input=both.npz"] {
        assert!(folder.record(flags).contains("key: \"y\" value: \"3.0,0.25\""));
    }
    folder.write("odd.npz", &npz(["b.npy", "c.npy"]));
    folder.refuses("--input=odd.npz", "has no input \"c\"");
    folder.write("long.npy", &doubles("3,", &[1.0, 2.0, 3.0]));
    folder.refuses("--input=long.npy", "it is 3, and the input is 1x2");
    folder.write("pickled.npy", &npy("|O", "2,", b"anything"));
    folder.refuses("--input=pickled.npy", "never loaded");
}

#[test]
fn a_quantized_model_can_be_recorded_op_by_op() {
    let folder = Folder::with(&int8_chain(3));
    assert!(folder.runner("record m.tflite --output=r.zip").jsonl().expect(0).stdout.contains("--op_by_op"));
    folder.record("--op_by_op");
    let replayed =
        folder.runner("r.zip").args(test_delegate::flags("fault:wrong;tensor:t2")).jsonl().expect(1);
    assert_eq!(replayed.column("outcome"), ["pass", "mismatch", "pass"]);
    assert_eq!(replayed.column("name")[1], "m_seed=1,op1=ADD");
}

#[test]
fn a_model_that_cannot_load_says_why_and_the_rest_are_recorded() {
    let folder = Folder::with(&one_op(ops::CUSTOM, &[floats("x", &[2]), floats("y", &[2])]));
    folder.write("my \"model\" é.tflite", &div().build());
    let finished = folder.runner("record . --output=out/r.zip").jsonl().expect(1);
    assert!(finished.column("message")[0].contains("NoSuchOp"));
    assert_eq!(folder.runner("out/r.zip").jsonl().expect(0).column("name"), ["my \"model\" é_seed=1"]);
}
