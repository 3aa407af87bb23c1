//! The default backend, on the TFLite C API that the app links.
//!
//! An app's linker strips or hides the functions that nothing refers to, which defeats `dlsym`. Naming
//! each one here keeps it, and makes a missing one a link error.

use std::sync::Arc;

use anyhow::Result;

use crate::backend::library::Library;
use crate::backend::tflite::{Kernels, TfliteBackend};
use crate::backend::{Backend, Capabilities, Precision, Runtime};

pub struct LinkedRuntime(TfliteBackend);

impl LinkedRuntime {
    pub fn new(kernels: Kernels, num_threads: usize) -> Self {
        Self(TfliteBackend {
            library: "TensorFlowLiteC (linked)".into(),
            kernels,
            delegate: None,
            precision: Precision::Fp32,
            num_threads,
        })
    }
}

impl Backend for LinkedRuntime {
    fn open(&self) -> Result<Box<dyn Runtime>> {
        self.0.open_on(Library::Linked(address_of))
    }

    fn capabilities(&self) -> Capabilities {
        self.0.capabilities()
    }

    fn without_delegate(&self) -> Option<Arc<dyn Backend>> {
        Some(Arc::new(Self(self.0.on_cpu())))
    }
}

macro_rules! linked_functions {
    ($($name:ident)*) => {
        // Only their addresses are taken here. The backend knows their types.
        unsafe extern "C" {
            $(fn $name();)*
        }

        fn address_of(name: &str) -> Option<*const ()> {
            match name {
                $(stringify!($name) => Some($name as *const ()),)*
                _ => None,
            }
        }
    };
}

linked_functions! {
    TfLiteVersion
    TfLiteModelCreate
    TfLiteModelDelete
    TfLiteInterpreterOptionsCreate
    TfLiteInterpreterOptionsDelete
    TfLiteInterpreterOptionsSetNumThreads
    TfLiteInterpreterOptionsAddDelegate
    TfLiteInterpreterOptionsSetErrorReporter
    TfLiteInterpreterCreate
    TfLiteInterpreterDelete
    TfLiteInterpreterGetInputTensor
    TfLiteInterpreterGetOutputTensor
    TfLiteInterpreterGetTensor
    TfLiteInterpreterResizeInputTensor
    TfLiteInterpreterAllocateTensors
    TfLiteInterpreterResetVariableTensors
    TfLiteInterpreterInvoke
    TfLiteTensorType
    TfLiteTensorNumDims
    TfLiteTensorDim
    TfLiteTensorByteSize
    TfLiteTensorData
    TfLiteTensorRealloc
    TfLiteOpaqueTensorGetAllocationType
    TfLiteXNNPackDelegateCreate
    TfLiteXNNPackDelegateDelete
    TfLiteXNNPackDelegateGetFlags
    TfLiteXNNPackDelegateOptionsDefault
}
