//! Judges the default runtime's floats by their signal-to-noise ratio, and leaves all else as it is.
//!
//!     cargo run --example custom_comparison          # 80 dB
//!     cargo run --example custom_comparison -- 200   # more than an f32 holds

use tflite_op_runner::{Comparator, Runner, Value, anyhow, check_shape_equal};

struct SignalToNoise {
    least_db: f64,
}

impl Comparator for SignalToNoise {
    fn compare(&self, _output: &str, got: &Value, expected: &Value) -> Result<(), String> {
        check_shape_equal!(got, expected).map_err(|error| error.to_string())?;
        let floats = |value: &Value| {
            value
                .as_tensor()
                .and_then(|tensor| tensor.to_vec::<f32>().ok())
                .ok_or("it is not a float32 tensor")
        };
        let (mut signal, mut noise) = (0.0, 0.0);
        for (got, expected) in floats(got)?.into_iter().zip(floats(expected)?) {
            signal += f64::from(expected).powi(2);
            noise += f64::from(got - expected).powi(2);
        }
        let db = 10.0 * (signal / noise).log10();
        // Written so that a NaN fails.
        if noise == 0.0 || db >= self.least_db {
            return Ok(());
        }
        Err(format!("the signal-to-noise ratio is {db:.1} dB, under {} dB", self.least_db))
    }
}

fn main() -> anyhow::Result<()> {
    let least_db = std::env::args().nth(1).map_or(Ok(80.0), |text| text.parse())?;
    Runner::new()
        .path("testdata/softmax.zip")
        .exclude("fully_quantize=True")
        .comparator(SignalToNoise { least_db })
        .run()?;
    Ok(())
}
