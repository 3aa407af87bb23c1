//! Which runtime a plan needs.

use anyhow::{Result, bail};

use super::Plan;
use crate::cases::ModelKind;

/// The one kind of model in a run, since its results describe one runtime.
pub fn model_kind(plan: &Plan) -> Result<ModelKind> {
    let in_use = |kind| plan.suites_in_use().find(|suite| suite.model_kind() == Some(kind));
    match (in_use(ModelKind::Tflite), in_use(ModelKind::Onnx)) {
        (Some(tflite), Some(onnx)) => bail!(
            "one run tests one runtime, but {:?} has TFLite models and {:?} has ONNX ones; run them apart, by naming only the paths of one kind or with --gtest_filter",
            tflite.name(),
            onnx.name()
        ),
        (Some(_), None) => Ok(ModelKind::Tflite),
        (None, Some(_)) => Ok(ModelKind::Onnx),
        // An empty shard still says what it would have tested.
        (None, None) => {
            Ok(plan.suites.iter().find_map(|suite| suite.model_kind()).unwrap_or(ModelKind::Tflite))
        }
    }
}
