//! Each `assert_…!` macro, and its `check_…!` twin, which returns a `Result`.

/// Adds the trailing message, if there is one. It is formatted only on a failure.
#[doc(hidden)]
#[macro_export]
macro_rules! __with_message {
    ($checked:expr $(,)?) => { $checked };
    ($checked:expr, $($message:tt)+) => {
        match $checked {
            ::core::result::Result::Err(error) => ::core::result::Result::Err(
                $crate::__expansion::with_message(error, ::core::format_args!($($message)+))
            ),
            passed => passed,
        }
    };
}

/// Takes the `name = number` options off the front of the arguments, and leaves the message.
#[doc(hidden)]
#[macro_export]
macro_rules! __with_tolerances {
    ($call:tt [$($given:tt)*] $name:ident = $value:expr $(, $($rest:tt)*)?) => {
        $crate::__with_tolerances!($call [$($given)* $name = $value,] $($($rest)*)?)
    };
    (($check:ident, $options:ident, $got:expr, $want:expr) [$($name:ident = $value:expr,)*] $($message:tt)*) => {
        $crate::__with_message!(
            $crate::__expansion::$check(&&$got, &&$want, {
                #[allow(unused_mut)]
                let mut options = <$crate::__expansion::$options as ::core::default::Default>::default();
                $(options.$name = ::core::option::Option::Some(f64::from($value));)*
                options
            }),
            $($message)*
        )
    };
}

/// Asserts that |got − want| ≤ atol + rtol × |want| everywhere, as numpy does. NaN equals NaN.
///
/// Both sides are [`Operand`](crate::Operand)s. `rtol` and `atol` are 1e-6 unless they are given.
///
/// ```
/// # use tflite_op_runner::assert_all_close;
/// assert_all_close!(vec![0.1f32, f32::NAN], [0.1, f64::NAN]);
/// assert_all_close!([100i8, 7], [101, 7], rtol = 0, atol = 1, "in layer {}", 3);
/// ```
#[macro_export]
macro_rules! assert_all_close {
    ($($arguments:tt)*) => { $crate::__expansion::conclude($crate::check_all_close!($($arguments)*)) };
}

/// [`assert_all_close!`], returning a `Result`.
#[macro_export]
macro_rules! check_all_close {
    ($got:expr, $want:expr $(, $($rest:tt)*)?) => {
        $crate::__with_tolerances!((all_close, Closeness, $got, $want) [] $($($rest)*)?)
    };
}

/// [`assert_all_close!`] with the tolerance of the less precise of each two tensors.
///
/// That is 1e-2 for `bf16`, 1e-3 for `f16`, and 1e-6 for the rest. `rtol` and `atol` replace it for every
/// type, and `bf16_rtol`, `f16_atol`, `f32_rtol`, `f64_atol` and so on for one.
///
/// ```
/// # use tflite_op_runner::{assert_all_close_by_type, half::f16};
/// assert_all_close_by_type!([f16::from_f32(0.1)], [0.1]);
/// assert_all_close_by_type!([f16::ONE], [1.05], f16_atol = 0.1);
/// ```
#[macro_export]
macro_rules! assert_all_close_by_type {
    ($($arguments:tt)*) => { $crate::__expansion::conclude($crate::check_all_close_by_type!($($arguments)*)) };
}

/// [`assert_all_close_by_type!`], returning a `Result`.
#[macro_export]
macro_rules! check_all_close_by_type {
    ($got:expr, $want:expr $(, $($rest:tt)*)?) => {
        $crate::__with_tolerances!((all_close_by_type, ClosenessByType, $got, $want) [] $($($rest)*)?)
    };
}

/// Asserts that two [`Operand`](crate::Operand)s have the same shape and exactly the same values, whatever
/// their numeric types. NaN equals NaN.
///
/// ```
/// # use tflite_op_runner::{Tensor, assert_all_equal};
/// assert_all_equal!(Tensor::from_values([2, 2], &[1u8, 2, 3, 4]).unwrap(), [[1, 2], [3, 4]]);
/// ```
#[macro_export]
macro_rules! assert_all_equal {
    ($($arguments:tt)*) => { $crate::__expansion::conclude($crate::check_all_equal!($($arguments)*)) };
}

/// [`assert_all_equal!`], returning a `Result`.
#[macro_export]
macro_rules! check_all_equal {
    ($got:expr, $want:expr $(, $($message:tt)*)?) => {
        $crate::__with_message!($crate::__expansion::all_equal(&&$got, &&$want) $(, $($message)*)?)
    };
}

/// Asserts that two [`Operand`](crate::Operand)s have the same keys, lengths and shapes.
///
/// ```
/// # use tflite_op_runner::assert_shape_equal;
/// assert_shape_equal!(vec![vec![0.5; 3]; 2], [[0; 3]; 2]);
/// ```
#[macro_export]
macro_rules! assert_shape_equal {
    ($($arguments:tt)*) => { $crate::__expansion::conclude($crate::check_shape_equal!($($arguments)*)) };
}

/// [`assert_shape_equal!`], returning a `Result`.
#[macro_export]
macro_rules! check_shape_equal {
    ($got:expr, $want:expr $(, $($message:tt)*)?) => {
        $crate::__with_message!($crate::__expansion::shape_equal(&&$got, &&$want) $(, $($message)*)?)
    };
}

/// Asserts that |a − b| ≤ err. NaN is near nothing.
///
/// ```
/// # use tflite_op_runner::assert_near;
/// assert_near!(2f32.sqrt(), 1.414, 1e-3);
/// ```
#[macro_export]
macro_rules! assert_near {
    ($($arguments:tt)*) => { $crate::__expansion::conclude($crate::check_near!($($arguments)*)) };
}

/// [`assert_near!`], returning a `Result`.
#[macro_export]
macro_rules! check_near {
    ($got:expr, $want:expr, $err:expr $(, $($message:tt)*)?) => {
        $crate::__with_message!($crate::__expansion::near(&&$got, &&$want, f64::from($err)) $(, $($message)*)?)
    };
}

/// Asserts that the lengths agree, and that each pair is as [`assert_near!`] asks.
///
/// ```
/// # use tflite_op_runner::assert_array_near;
/// assert_array_near!([1.0, 2.0], vec![1.05, 1.95], 0.1);
/// ```
#[macro_export]
macro_rules! assert_array_near {
    ($($arguments:tt)*) => { $crate::assert_near!($($arguments)*) };
}

/// [`assert_array_near!`], returning a `Result`.
#[macro_export]
macro_rules! check_array_near {
    ($($arguments:tt)*) => { $crate::check_near!($($arguments)*) };
}

/// Asserts that the Euclidean norm of a − b, over all of their numbers, is at most err.
///
/// ```
/// # use tflite_op_runner::assert_norm_near;
/// assert_norm_near!([3.0, 4.0], [0.0, 0.0], 5.0);
/// ```
#[macro_export]
macro_rules! assert_norm_near {
    ($($arguments:tt)*) => { $crate::__expansion::conclude($crate::check_norm_near!($($arguments)*)) };
}

/// [`assert_norm_near!`], returning a `Result`.
#[macro_export]
macro_rules! check_norm_near {
    ($got:expr, $want:expr, $err:expr $(, $($message:tt)*)?) => {
        $crate::__with_message!(
            $crate::__expansion::norm_near(&&$got, &&$want, f64::from($err)) $(, $($message)*)?
        )
    };
}

/// Asserts that a `Result` is an error, and that it or one of its causes matches.
///
/// A regex is searched in the text of each cause, and in all of them joined by `: `. A closure, written in
/// place with no type, is asked about each cause as a `&dyn Error`.
///
/// ```
/// # use tflite_op_runner::{anyhow::Context, assert_error_matches};
/// let result = "x".parse::<u8>().context("bad rank");
/// assert_error_matches!(result, "invalid digit");
/// assert_error_matches!(result, |cause| cause.is::<std::num::ParseIntError>());
/// ```
#[macro_export]
macro_rules! assert_error_matches {
    ($($arguments:tt)*) => { $crate::__expansion::conclude($crate::check_error_matches!($($arguments)*)) };
}

/// [`assert_error_matches!`], returning a `Result`.
#[macro_export]
macro_rules! check_error_matches {
    ($result:expr, $(move)? |$cause:pat_param $(,)?| $holds:expr $(, $($message:tt)*)?) => {
        $crate::__with_message!(
            $crate::__with_error!($result, |error| $crate::__expansion::error_satisfies(error, |$cause| $holds))
            $(, $($message)*)?
        )
    };
    ($result:expr, $pattern:expr $(, $($message:tt)*)?) => {
        $crate::__with_message!(
            $crate::__with_error!($result, |error| $crate::__expansion::error_matches(error, &$pattern))
            $(, $($message)*)?
        )
    };
}

/// Evaluates `$check` with the result's error as an `Option<&dyn Error>`.
#[doc(hidden)]
#[macro_export]
macro_rules! __with_error {
    ($result:expr, |$error:ident| $check:expr) => {
        match &$result {
            ::core::result::Result::Ok(_) => {
                let $error = ::core::option::Option::None;
                $check
            }
            ::core::result::Result::Err(raised) => {
                use $crate::__expansion::AsCause as _;
                raised.check_as_cause(&mut |$error| $check)
            }
        }
    };
}

/// Asserts that a text starts with a prefix.
///
/// ```
/// # use tflite_op_runner::assert_starts_with;
/// assert_starts_with!(String::from("2.23.0"), "2.");
/// ```
#[macro_export]
macro_rules! assert_starts_with {
    ($($arguments:tt)*) => { $crate::__expansion::conclude($crate::check_starts_with!($($arguments)*)) };
}

/// [`assert_starts_with!`], returning a `Result`.
#[macro_export]
macro_rules! check_starts_with {
    ($text:expr, $prefix:expr $(, $($message:tt)*)?) => {
        $crate::__with_message!($crate::__expansion::starts_with(&$text, &$prefix) $(, $($message)*)?)
    };
}

/// Asserts that anything `Serialize` has the fields of another such value, or of a JSON text.
///
/// `1` equals `1.0`, and an `f32` equals any decimal that reads as it. In text, the numbers that JSON lacks
/// are `"NaN"`, `"Infinity"` and `"-Infinity"`.
///
/// ```
/// # use tflite_op_runner::assert_message_equal;
/// #[derive(serde::Serialize)]
/// struct Pool { stride: u8, scale: f32 }
/// assert_message_equal!(Pool { stride: 2, scale: 0.1 }, r#"{"scale": 1e-1, "stride": 2.0}"#);
/// ```
#[macro_export]
macro_rules! assert_message_equal {
    ($($arguments:tt)*) => { $crate::__expansion::conclude($crate::check_message_equal!($($arguments)*)) };
}

/// [`assert_message_equal!`], returning a `Result`.
#[macro_export]
macro_rules! check_message_equal {
    ($got:expr, $want:expr $(, $($message:tt)*)?) => {
        $crate::__with_message!($crate::__expansion::message_equal(&$got, &$want) $(, $($message)*)?)
    };
}

/// Asserts that a value equals a JSON file, as [`assert_message_equal!`] has it. A missing file is a failure.
///
/// With `UPDATE_GOLDEN=1` in the environment, a file that does not match is written anew. `ignore` lists the
/// fields to leave out: a bare name at any depth, or a dotted path from the top, where `*` is any one step.
///
/// ```no_run
/// # use tflite_op_runner::assert_matches_file;
/// # let profile = ();
/// assert_matches_file!(profile, "tests/golden/profile.json", ignore = ["took_us", "layers.*.id"]);
/// ```
#[macro_export]
macro_rules! assert_matches_file {
    ($($arguments:tt)*) => { $crate::__expansion::conclude($crate::check_matches_file!($($arguments)*)) };
}

/// [`assert_matches_file!`], returning a `Result`.
#[macro_export]
macro_rules! check_matches_file {
    ($value:expr, $path:expr, ignore = $fields:expr $(, $($message:tt)*)?) => {
        $crate::__with_message!(
            $crate::__expansion::matches_file(&$value, &$path, $crate::__expansion::IgnoredFields::new(&$fields))
            $(, $($message)*)?
        )
    };
    ($value:expr, $path:expr $(, $($message:tt)*)?) => {
        $crate::check_matches_file!($value, $path, ignore = [""; 0] $(, $($message)*)?)
    };
}
