//! Diagnostics, on standard error and in Android's log. `RUST_LOG` sets how many.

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
        crate::device::log_to_system(record.level(), &text);
        write!(out, "{prefix}: ")?;
        text.lines().try_for_each(|line| writeln!(out, "{}", printable(line)))
    });
    let _ = builder.try_init();
}
