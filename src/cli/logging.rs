//! Diagnostics, on standard error and in Android's log. `RUST_LOG` sets how many.

use std::ffi::OsString;
use std::io::Write;

use log::Level;

use crate::util::text::printable;

pub fn init() {
    let mut builder =
        env_logger::Builder::from_env(env_logger::Env::new().default_filter_or("tflite_op_runner=info"));
    builder.format(|out, record| {
        let prefix = match record.level() {
            Level::Error => "error",
            Level::Warn => "warning",
            Level::Info => "runner",
            Level::Debug | Level::Trace => "debug",
        };
        let text = record.args().to_string();
        crate::report::system::log_to_system(record.level(), &text);
        write!(out, "{prefix}: {}", printable_lines(&text))
    });
    let _ = builder.try_init();
}

/// A message with its own line breaks, and no other control character. Anyone may quote a path that the user gave,
/// even the system's loader, so a line break in such a path is found by the text around it.
fn printable_lines(message: &str) -> String {
    let places =
        std::env::var_os("TFLITE_RUNTIME").into_iter().chain(std::env::current_dir().map(OsString::from));
    let mut message = message.to_owned();
    for word in std::env::args_os().chain(places) {
        for part in word.to_string_lossy().split(['/', '\\', '=', '.']).filter(|part| part.contains('\n')) {
            message = message.replace(part, &printable(part));
        }
    }
    message.lines().map(|line| format!("{}\n", printable(line))).collect()
}
