//! This crate's own backends as plain data, which a new process can be sent.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Backend;

/// A backend's settings. Only this crate can make or read them.
#[derive(Serialize, Deserialize)]
pub struct BackendSettings(pub(crate) StockBackend);

#[derive(Serialize, Deserialize)]
pub(crate) enum StockBackend {
    Tflite(super::tflite::TfliteBackend),
    Compiled(super::compiled::CompiledBackend),
    Exact(super::exact::ExactBackend),
    Micro(super::MicroBackend),
    Adapter(super::adapter::AdapterBackend),
    #[cfg(feature = "onnx")]
    Onnx(super::onnx::OnnxBackend),
    #[cfg(feature = "tflitec")]
    Linked(super::linked::Tflitec),
}

impl BackendSettings {
    pub(crate) fn into_backend(self) -> Arc<dyn Backend> {
        match self.0 {
            StockBackend::Tflite(backend) => Arc::new(backend),
            StockBackend::Compiled(backend) => Arc::new(backend),
            StockBackend::Exact(backend) => Arc::new(backend),
            StockBackend::Micro(backend) => Arc::new(backend),
            StockBackend::Adapter(backend) => Arc::new(backend),
            #[cfg(feature = "onnx")]
            StockBackend::Onnx(backend) => Arc::new(backend),
            #[cfg(feature = "tflitec")]
            StockBackend::Linked(backend) => Arc::new(backend),
        }
    }
}
