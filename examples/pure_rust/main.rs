//! Runs op zips on a backend in pure Rust, in a worker process.
//!
//!     cargo run --example pure_rust            # green
//!     cargo run --example pure_rust -- wrong   # SIN is a truncated series
//!     cargo run --example pure_rust -- crash   # SIN aborts, and the other ops still run

mod backend;

use std::time::Duration;

use backend::{PureRust, map};
use tflite_op_runner::Runner;
use tflite_op_runner::anyhow::{Result, bail};

fn main() -> Result<()> {
    let mut backend = PureRust::default();
    match std::env::args().nth(1).as_deref() {
        None => None,
        Some("wrong") => backend.0.insert("SIN", |x| map(x, |x: f32| x - x * x * x / 6.0)),
        Some("crash") => backend.0.insert("SIN", |_| std::process::abort()),
        Some(other) => bail!("{other:?} is neither `wrong` nor `crash`"),
    };
    Runner::new()
        .path("testdata/sin.zip")
        .path("testdata/neg.zip")
        .path("testdata/floor.zip")
        .backend(backend)
        .isolate(Duration::from_secs(30))
        .run()?;
    Ok(())
}
