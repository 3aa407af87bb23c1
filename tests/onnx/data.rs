//! What a case's files may hold, and what is wrong with them.

use crate::common::Run;
use crate::onnx::build::*;
use crate::onnx::{assert_named_outcomes, assert_says, judge, runner};

fn sequence(items: &[&[f32]]) -> Vec<u8> {
    items.iter().flat_map(|item| field(3, floats(item))).chain(number(2, 1)).collect()
}

#[test]
fn types_shapes_and_values_are_all_checked() {
    let (one, special) = (|| floats(&[1.0]), floats(&[f32::NAN, f32::INFINITY]));
    let same = |data_type| model("Identity", tensor_of(data_type), tensor_of(data_type));
    let whole = |value| tensor(INT64, 1, number(7, value));
    let strings = |last: &str| tensor(STRING, 2, [field(6, ""), field(6, last)].concat());
    let int4 = |last_byte| tensor(INT4, 3, field(9, [0x87, last_byte]));
    let float8 = |code| tensor(FLOAT8E5M2, 1, number(5, code));
    let files = Files::default()
        .neg("pass_within_rtol", -2.0019)
        .neg("mismatch_past_rtol", -2.0021)
        .case("pass_nan", same(FLOAT), special.clone(), special.clone())
        .case("mismatch_sign", float_model("Neg"), special.clone(), special)
        .case("mismatch_type", same(FLOAT), one(), whole(1))
        .case("mismatch_shape", same(FLOAT), one(), [number(1, 1), one()].concat())
        .case("pass_empty", same(FLOAT), floats(&[]), floats(&[]))
        .case("pass_typed_field", same(FLOAT), tensor(FLOAT, 1, field(4, float_bytes(&[1.0]))), one())
        .case("mismatch_integer", same(INT64), whole(1 << 60), whole((1 << 60) + 1))
        .case("pass_string", same(STRING), strings("a\0é"), strings("a\0é"))
        .case("mismatch_string", same(STRING), strings("a\0b"), strings("a\0c"))
        .case("pass_int4_in", cast(INT4, FLOAT), int4(0x0f), floats(&[7.0, -8.0, -1.0]))
        .case("pass_int4_padding", cast(FLOAT, INT4), floats(&[7.0, -8.0, -1.0]), int4(0x5f))
        .case("mismatch_int4", cast(FLOAT, INT4), floats(&[7.0, -8.0, -1.0]), int4(0x0e))
        .case("pass_float8", cast(FLOAT, FLOAT8E5M2), one(), float8(0x3c))
        .case("mismatch_float8", cast(FLOAT, FLOAT8E5M2), one(), float8(0x3d))
        .neg("mismatch_count", -2.0)
        .file("mismatch_count/test_data_set_0/output_1.pb", one());
    let run = judge(&files);
    assert_eq!(run.cases().len(), 17);
    assert_says(&run, "mismatch_float8", "1.25");
}

#[test]
fn sequences_and_optionals_are_compared_item_by_item() {
    let same = |kind: Vec<u8>| model("Identity", kind.clone(), kind);
    let (list, maybe) = (|| same(sequence_of(tensor_of(FLOAT))), || same(optional_of(tensor_of(FLOAT))));
    let (two, some) = (|| sequence(&[&[1.0], &[2.0, 3.0]]), || sequence(&[&[1.0]]));
    let files = Files::default()
        .case("pass_sequence", list(), two(), two())
        .case("pass_empty_sequence", list(), sequence(&[]), sequence(&[]))
        .case("mismatch_item", list(), two(), sequence(&[&[1.0], &[2.0, 4.0]]))
        .case("mismatch_length", list(), some(), two())
        .case("pass_some", maybe(), some(), some())
        .case("pass_none", maybe(), Vec::new(), Vec::new())
        .case("mismatch_some", maybe(), some(), Vec::new())
        .case("mismatch_none", maybe(), Vec::new(), some())
        .case("pass_none_after_some", maybe(), some(), some())
        .data_set("pass_none_after_some", 1, Vec::new(), Vec::new());
    assert_says(&judge(&files), "mismatch_item", "output 0[1]");
}

#[test]
fn every_data_set_counts_under_the_cases_own_tolerance() {
    let npz = |descr, output| {
        Files::default()
            .file("inputs.npy", npy(descr, &[1.0]))
            .file("outputs.npy", npy(descr, &[output]))
            .zipped()
    };
    let files = Files::default()
        .neg("mismatch_later_set", -2.0)
        .data_set("mismatch_later_set", 10, floats(&[1.0]), floats(&[1.0]))
        .neg("pass_loose", -2.1)
        .file("pass_loose/data.json", "\u{feff}{\r\n\"rtol\": 0.1}\r\n")
        .neg("mismatch_tight", -2.0001)
        .file("mismatch_tight/data.json", r#"{"rtol": 0, "atol": 1e-6}"#)
        .file("pass_npz/model.onnx", float_model("Neg"))
        .file("pass_npz/test_data_0.npz", npz("<f4", -1.0))
        .neg("mismatch_npz", -2.0)
        .file("mismatch_npz/test_data_0.npz", npz("<f4", 1.0))
        .neg("invalid_pickle", -2.0)
        .file("invalid_pickle/test_data_0.npz", npz("|O", -1.0));
    let run = judge(&files);
    assert_says(&run, "mismatch_later_set", "test_data_set_10");
    assert_says(&run, "invalid_pickle", "pickled");
}

#[test]
fn a_broken_case_is_invalid_and_names_its_file() {
    let (input, output) = ("test_data_set_0/input_0.pb", "test_data_set_0/output_0.pb");
    let damages = [
        ("model.onnx", None, "model.onnx is missing"),
        ("model.onnx", Some(float_model("Neg")[..20].to_vec()), "model.onnx is not a whole model"),
        ("model.onnx", Some(Vec::new()), "model.onnx has no graph"),
        (input, None, "has 0 inputs, and the model takes 1"),
        (output, None, "checks nothing"),
        (output, Some(Vec::new()), "output_0.pb has no known element type"),
        (input, Some(tensor(FLOAT, 3, field(9, [0; 8]))), "input_0.pb has the wrong length"),
        (input, Some(tensor(FLOAT, -1, Vec::new())), "has the dimension -1"),
        (input, Some(tensor(FLOAT, 1 << 30, Vec::new())), "--max_tensor_size"),
        (input, Some(tensor(INT64, 1, number(7, 1))), "gives int64 for the float32 input \"x\""),
        ("test_data_set_0/output_2.pb", Some(floats(&[])), "output_1.pb is missing"),
        ("data.json", Some(b"{\"rtol\": \"loose\"}".into()), "data.json cannot be read"),
        ("data.json", Some(b"{\"rtol\": -1}".into()), "negative tolerance"),
    ];
    let mut files = Files::default().neg("pass_beside_them", -2.0).file("other/data.json", "[]");
    for (number, (file, content, _)) in damages.iter().enumerate() {
        let (case, file) = (format!("invalid_{number}"), format!("invalid_{number}/{file}"));
        files = files.neg(&case, -2.0).without(&file);
        files.0.extend(content.clone().map(|content| (file, content)));
    }
    let run = judge(&files);
    for (number, (_, _, words)) in damages.iter().enumerate() {
        assert_says(&run, &format!("invalid_{number}"), words);
    }
}

#[test]
fn what_the_runtime_lacks_is_told_from_what_it_refuses() {
    let complex = || tensor_of(14);
    let files = Files::default()
        .case("unsupported_op", float_model("Levitate"), floats(&[1.0]), floats(&[1.0]))
        .case("unsupported_ir", [float_model("Neg"), number(1, 99)].concat(), floats(&[1.0]), floats(&[1.0]))
        .case(
            "unsupported_opset",
            [float_model("Neg"), field(8, number(2, 1))].concat(),
            floats(&[1.0]),
            floats(&[1.0]),
        )
        .case(
            "unsupported_type",
            model("Identity", complex(), complex()),
            tensor(14, 0, Vec::new()),
            floats(&[]),
        )
        .case("error_rank", float_model("Det"), floats(&[1.0]), floats(&[1.0]));
    let run = judge(&files);
    assert_says(&run, "unsupported_op", "No Op registered for Levitate");
    assert_says(&run, "error_rank", "while running Det node");
}

#[test]
fn external_data_comes_only_from_the_cases_folder() {
    let add = |location: &str, length: &str| {
        let entry = |key, value| field(13, [field(1, key), field(2, value)].concat());
        let place =
            [entry("location", location), entry("offset", "4"), entry("length", length), number(14, 1)];
        let weights = field(5, tensor(FLOAT, 1, [field(8, "w"), place.concat()].concat()));
        model_with("Add", tensor_of(FLOAT), tensor_of(FLOAT), field(1, "w"), weights)
    };
    let folder = tempfile::tempdir().unwrap();
    let absolute = folder.path().join("w.bin").display().to_string();
    let mut files = Files::default().file("w.bin", float_bytes(&[0.0, 2.0]));
    for (name, location, length) in [
        ("pass_inside", "weights/w.bin", "4"),
        ("invalid_past_the_end", "weights/w.bin", "8"),
        ("invalid_parent", "../w.bin", "4"),
        ("invalid_absolute", &absolute, "4"),
        ("invalid_working_folder", "w.bin", "4"),
    ] {
        files = files
            .case(name, add(location, length), floats(&[1.0]), floats(&[3.0]))
            .file(&format!("{name}/weights/w.bin"), float_bytes(&[0.0, 2.0]));
    }
    std::fs::write(folder.path().join("all.zip"), files.zipped()).unwrap();
    let run = runner(&files.write(folder.path())).current_dir(folder.path()).jsonl();
    assert_named_outcomes(&run);
    assert_eq!(run.cases().len(), 10);
}

#[test]
fn a_light_model_is_fed_a_ramp() {
    let shape = [field(1, field(2, "batch")), field(1, number(1, 4))].concat();
    let input = field(1, [number(1, FLOAT), field(2, shape)].concat());
    let output = |last| [number(1, 1), floats(&[0.0, -0.25, -0.5, last])].concat();
    let mut files = Files::default();
    for (name, last) in [("pass_ramp", -0.75), ("mismatch_ramp", -1.0), ("invalid_no_output", 0.0)] {
        let url = format!("onnx/backend/test/data/light/{name}.onnx");
        files = files
            .file(&format!("real/{name}/data.json"), format!(r#"{{"model_name": "m", "url": "{url}"}}"#))
            .file(&format!("light/{name}.onnx"), model("Neg", input.clone(), tensor_of(FLOAT)))
            .file(&format!("light/{name}_output_0.pb"), output(last));
    }
    let (files, folder) =
        (files.without("light/invalid_no_output_output_0.pb"), tempfile::tempdir().unwrap());
    files.clone().file("all.zip", files.zipped()).write(folder.path());
    for path in ["real", "real/pass_ramp", "all.zip"] {
        assert_named_outcomes(&runner(&folder.path().join(path)).jsonl());
    }
}
