//! The assertions on errors, text and structured messages.

use std::collections::BTreeMap;
use std::error::Error;
use std::num::ParseIntError;

use serde::Serialize;
use serde_json::json;
use tflite_op_runner::anyhow::{self, Context};
use tflite_op_runner::{assert_error_matches, assert_message_equal, assert_starts_with};

use crate::api::snapshot_failures;

fn chained() -> anyhow::Result<u8> {
    "x".parse::<u8>().context("bad rank").context("cannot load")
}

#[test]
fn errors_match_anywhere_in_their_chain() {
    let result = chained();
    assert_error_matches!(result, "^invalid digit");
    assert_error_matches!(&result, format!("load: bad {}", "rank"));
    assert_error_matches!(result, |cause| cause.is::<ParseIntError>(), "a message");
    assert_error_matches!("x".parse::<u8>(), move |cause| cause.source().is_none());
    assert_error_matches!(Err::<(), Box<dyn Error>>("boxed".into()), "boxed");
    assert_error_matches!(Err::<(), _>("plain"), "plain");
    snapshot_failures!(
        assert_error_matches,
        check_error_matches,
        (chained(), "out of range", "while loading {}", "m.tflite"),
        (chained(), |cause| cause.is::<std::io::Error>()),
        ("1".parse::<u8>(), ""),
        ("1".parse::<u8>(), |_| true),
        (chained(), "("),
    );
}

#[test]
fn a_prefix_is_at_the_start() {
    assert_starts_with!(String::from("2.23"), "2.");
    snapshot_failures!(assert_starts_with, check_starts_with, ("v2.23\n", "2."), ("", "a", "case {}", 1));
}

#[derive(Serialize)]
enum Padding {
    Same,
    Explicit { rows: u8 },
}

#[derive(Serialize)]
struct Conv {
    scale: f32,
    strides: [u64; 2],
    padding: Padding,
    bias: Option<f64>,
}

const CONV: Conv = Conv { scale: 0.1, strides: [1, 2], padding: Padding::Same, bias: None };

#[test]
fn messages_are_equal_whatever_their_numbers_look_like() {
    assert_message_equal!(CONV, r#"{"bias": null, "padding": "Same", "scale": 1e-1, "strides": [1.0, 2e0]}"#);
    assert_message_equal!(CONV, serde_json::to_value(CONV).unwrap());
    assert_message_equal!(Padding::Explicit { rows: 1 }, json!({"Explicit": {"rows": 1.0}}));
    assert_message_equal!(Padding::Same, "Same");
    assert_message_equal!(Padding::Same, r#""Same""#);
    assert_message_equal!(BTreeMap::from([(1, f32::NAN)]), r#"{"1": "NaN"}"#);
    snapshot_failures!(
        assert_message_equal,
        check_message_equal,
        (CONV, Conv { strides: [1, 3], padding: Padding::Explicit { rows: 1 }, ..CONV }, "op {}", 7),
        (CONV, r#"{"scale": 0.10001, "strides": [1], "padding": "Same", "dilation": 1}"#),
        (Conv { bias: Some(f64::NAN), ..CONV }, CONV),
        ([f64::INFINITY], [f64::NEG_INFINITY]),
        (0.1, f64::from(0.1f32)),
        ((1u64 << 53) + 1, "9007199254740992.0"),
        ([1], r#"["1"]"#),
        (CONV, "scale: 0.1"),
        (CONV, r#"{"a": 1, "a": 2}"#),
    );
}
