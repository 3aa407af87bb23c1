//! This crate's own backends as plain data, which a new process can be sent.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Backend;

/// A backend's settings. Only this crate can make or read them.
#[derive(Serialize, Deserialize)]
pub struct BackendSettings(pub(crate) OwnBackend);

#[derive(Serialize, Deserialize)]
pub(crate) enum OwnBackend {
    Tflite(super::tflite::TfliteBackend),
    Compiled(super::compiled::CompiledBackend),
    Exact(super::exact::ExactBackend),
    Micro(super::MicroBackend),
    #[cfg(feature = "onnx")]
    Onnx(super::onnx::OnnxBackend),
    #[cfg(feature = "tflitec")]
    Linked(super::linked::Tflitec),
}

impl BackendSettings {
    pub(crate) fn into_backend(self) -> Arc<dyn Backend> {
        match self.0 {
            OwnBackend::Tflite(backend) => Arc::new(backend),
            OwnBackend::Compiled(backend) => Arc::new(backend),
            OwnBackend::Exact(backend) => Arc::new(backend),
            OwnBackend::Micro(backend) => Arc::new(backend),
            #[cfg(feature = "onnx")]
            OwnBackend::Onnx(backend) => Arc::new(backend),
            #[cfg(feature = "tflitec")]
            OwnBackend::Linked(backend) => Arc::new(backend),
        }
    }
}
