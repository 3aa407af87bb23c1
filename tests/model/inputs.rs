//! The values that a model is given: drawn ones, pictures, sounds, raw tensors and folders.

use std::io::Cursor;

use image::{ImageFormat, RgbImage};
use tflite_model::*;

use super::{assert_says, folder_with};
use crate::common::Run;
use crate::diff::Folder;
use crate::diff::net::{Net, floats};
use crate::diff::record::npy;

/// A model that gives each of its inputs back, negated.
fn negating(shapes: &[&[usize]]) -> Folder {
    let mut net = Net::default();
    let inputs = Vec::from_iter(shapes.iter().map(|shape| net.input(floats(shape))));
    let outputs = Vec::from_iter(
        inputs.iter().zip(shapes).map(|(x, shape)| net.op(BuiltinOp::Neg, &[*x], floats(shape))),
    );
    folder_with(&net.build(&outputs))
}

/// The values of each input, as a recording has them.
fn fed(folder: &Folder, flags: &str) -> Vec<Vec<f32>> {
    folder.runner(&format!("record m.tflite --output=r.zip {flags}")).run().expect(0);
    let spec = String::from_utf8(folder.entry("r.zip", "_tests.txt")).unwrap();
    let values = regex::Regex::new(r#"input \{\s*key: "[^"]*"\s*value: "([^"]*)""#).unwrap();
    values
        .captures_iter(&spec)
        .map(|found| found[1].split(',').map(|value| value.parse().unwrap()).collect())
        .collect()
}

/// Its left half is red, and its right half is blue.
fn picture(format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    RgbImage::from_fn(64, 32, |x, _| if x < 32 { [255, 0, 0] } else { [0, 0, 255] }.into())
        .write_to(&mut file, format)
        .unwrap();
    file.into_inner()
}

#[test]
fn the_trials_have_noise_smooth_values_and_the_ends_of_the_range() {
    let run = negating(&[&[1, 8, 8, 3]]).runner("m.tflite").jsonl().expect(0);
    assert_eq!(run.column("name"), ["m_seed=1", "m_values=smooth,seed=2", "m_values=ends,seed=3"]);
}

#[test]
fn a_picture_is_fitted_to_the_input_that_can_hold_one() {
    for (file, format) in [("p.png", ImageFormat::Png), ("p.JPG", ImageFormat::Jpeg)] {
        for (shape, red_places) in [([1, 2, 2, 3], [0, 5, 6, 11]), ([1, 3, 2, 2], [0, 2, 9, 11])] {
            let folder = negating(&[&[5], &shape]);
            folder.write(file, &picture(format));
            let pixels = fed(&folder, &format!("--input={file} --input_range=0,1")).remove(1);
            assert_eq!(Vec::from_iter((0..12).filter(|at| pixels[*at] > 0.5)), red_places, "{pixels:?}");
            let run = folder.runner(&format!("m.tflite --input={file}")).run().expect(0);
            assert_says(&run, &["stretched to 2 by 2 pixels of RGB, with values from -1 to 1"]);
        }
    }
}

#[test]
fn a_sound_is_mixed_to_mono_and_padded() {
    let (folder, mut file) = (negating(&[&[1, 4]]), Cursor::new(Vec::new()));
    let spec = hound::WavSpec {
        channels: 2,
        sample_rate: 8000,
        bits_per_sample: 16,
        sample_format: hound::SampleFormat::Int,
    };
    let mut writer = hound::WavWriter::new(&mut file, spec).unwrap();
    [16384i16, 0, -32768, -32768].into_iter().for_each(|sample| writer.write_sample(sample).unwrap());
    writer.finalize().unwrap();
    folder.write("s.wav", file.get_ref());
    assert_eq!(fed(&folder, "--input=s.wav"), [[0.25, -1.0, 0.0, 0.0]]);
    assert_says(
        &folder.runner("m.tflite --input=s.wav").run().expect(0),
        &["at its own 8000 Hz, and cut or padded to 4 samples"],
    );
}

#[test]
fn a_folder_is_a_case_for_each_file_and_a_bad_one_stops_no_other() {
    let folder = negating(&[&[1, 2, 2, 3]]);
    std::fs::create_dir(folder.path().join("in")).unwrap();
    folder.runner("m.tflite --input=in").run().expect_refusal("in holds no input");
    let png = picture(ImageFormat::Png);
    for (name, content) in [
        ("a.png", &png[..]),
        ("b.bin", &[0; 48]),
        ("c.png", &png[..60]),
        ("labels.txt", b"cat"),
        ("._a.png", b""),
    ] {
        folder.write(&format!("in/{name}"), content);
    }
    let run = folder.runner("m.tflite --input=in").jsonl().expect(1);
    assert_eq!(run.column("outcome"), ["pass", "pass", "invalid"]);
    assert!(run.column("message")[2].contains("c.png"), "{run:?}");
}

#[test]
fn a_small_picture_that_claims_many_pixels_is_refused_before_it_is_decoded() {
    let (folder, mut jpeg) = (negating(&[&[1, 2, 2, 3]]), picture(ImageFormat::Jpeg));
    let frame = jpeg.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
    jpeg[frame + 5..][..4].copy_from_slice(&[12_000u16.to_be_bytes(); 2].concat());
    folder.write("p.jpg", &jpeg);
    folder.runner("m.tflite --input=p.jpg").run().expect_refusal("--max_total_size raises it");
}

#[test]
fn files_that_have_the_names_of_inputs_are_one_case() {
    let folder = negating(&[&[1], &[1]]);
    std::fs::create_dir(folder.path().join("in")).unwrap();
    folder.write("in/t1.raw", &7f32.to_le_bytes());
    folder.write("in/t0.npy", &npy("<f4", "1,", &5f32.to_le_bytes()));
    assert_eq!(fed(&folder, "--input=in"), [[5.0], [7.0]]);
}

#[test]
fn a_file_that_does_not_fit_is_refused_with_the_way_out() {
    let folder = negating(&[&[6]]);
    for (name, content, said) in [
        ("a.bin", vec![0; 20], "it has 20 bytes, and float32 6 takes 24"),
        ("a.png", picture(ImageFormat::Png), "holds no picture"),
        ("b.png", b"GIF89a".into(), "save it again as PNG or JPEG"),
        ("a.wav", b"RIFF".into(), "save it again as PCM WAV"),
    ] {
        folder.write(name, &content);
        folder.runner(&format!("m.tflite --input={name}")).run().expect_refusal(said);
    }
}
