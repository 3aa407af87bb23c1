//! The `runner` binary.

fn main() -> std::process::ExitCode {
    tflite_op_runner::cli_main()
}
