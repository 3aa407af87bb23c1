//! The precision in which a side computes floats.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Backend, Model, Runtime, RuntimeInfo};
use crate::outcome::{Fault, spelt_enum};

spelt_enum! {
    /// The width of the floats that a delegate computes with.
    Precision {
        /// Single precision.
        Fp32 = "fp32",
        /// Half precision, for which float tolerances are looser.
        Fp16 = "fp16",
    }
}

/// A backend, or its runtime, whose delegate is said to compute in fp16. The classic API cannot be asked.
pub struct InHalfPrecision<T>(pub T);

impl<B: Backend> Backend for InHalfPrecision<B> {
    fn open(&self) -> Result<Box<dyn Runtime>> {
        Ok(Box::new(InHalfPrecision(self.0.open()?)))
    }
}

impl Runtime for InHalfPrecision<Box<dyn Runtime>> {
    fn info(&self) -> RuntimeInfo {
        RuntimeInfo { precision: Precision::Fp16.to_string(), ..self.0.info() }
    }

    fn start(&mut self) -> Result<()> {
        self.0.start()
    }

    fn load<'a>(&'a self, model: &'a [u8]) -> Result<Box<dyn Model + 'a>, Fault> {
        self.0.load(model)
    }
}
