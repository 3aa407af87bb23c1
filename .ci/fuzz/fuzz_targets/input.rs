#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| tflite_op_runner::fuzzing::input(bytes));
