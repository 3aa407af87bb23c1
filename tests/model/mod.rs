//! `runner MODEL`, on the real library.

mod custom_ops;
mod inputs;
mod large;
mod secrets;
mod verdicts;

use serde_json::Value;

use crate::common::{Finished, events};
use crate::diff::Folder;

fn folder_with(model: &[u8]) -> Folder {
    let folder = Folder(tempfile::tempdir().unwrap());
    folder.write("m.tflite", model);
    folder
}

fn run_end(run: &Finished) -> Value {
    events(&run.stdout, "run_end").remove(0)
}

/// Numbers from −1 to 1 that follow no pattern.
fn jumble(count: usize) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(count as u64);
    (0..count).map(|_| 2.0 * random.f32() - 1.0).collect()
}

#[track_caller]
fn assert_says(run: &Finished, words: &[&str]) {
    assert!(words.iter().all(|word| run.stdout.contains(word)), "{words:?} in {}", run.stdout);
}
