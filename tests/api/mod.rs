//! The library, as another crate uses it.

#[path = "../../examples/pure_rust/backend.rs"]
mod pure_rust;

mod fixtures;
mod golden;
mod interpreters;
mod messages;
mod misuse;
mod models;
mod numbers;
mod runner;

use tflite_op_runner::Tensor;

fn floats(values: &[f32]) -> Tensor {
    Tensor::from_values([values.len()], values).unwrap()
}

/// The text that `body` panics with.
fn panic_of<T>(body: impl FnOnce() -> T) -> String {
    let panic = std::panic::catch_unwind(std::panic::AssertUnwindSafe(body)).err().expect("it did not fail");
    panic
        .downcast_ref::<String>()
        .cloned()
        .or(panic.downcast_ref::<&str>().map(|text| (*text).into()))
        .unwrap()
}

/// Each list of arguments must fail the assertion and its twin alike. The texts go under one snapshot.
macro_rules! snapshot_failures {
    ($assert:ident, $check:ident, $(($($arguments:tt)*)),+ $(,)?) => {{
        let mut texts = Vec::new();
        $(
            let text = crate::api::panic_of(|| tflite_op_runner::$assert!($($arguments)*));
            assert_eq!(tflite_op_runner::$check!($($arguments)*).unwrap_err().to_string(), text);
            texts.push(text);
        )+
        insta::assert_snapshot!(stringify!($assert), texts.join("\n\n"), "each failure's text");
    }};
}
use snapshot_failures;
