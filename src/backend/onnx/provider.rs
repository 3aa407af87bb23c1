//! Execution providers other than the CPU.

use std::ffi::{CStr, CString, c_char};
use std::ptr::null_mut;

use anyhow::{Result, anyhow};
use ort::AsPointer;
use ort::session::builder::SessionBuilder;
use ort::sys::{OrtSessionOptions, OrtStatusPtr};

use super::{call, wire};
use crate::backend::library::Library;
use crate::backend::{Delegation, Extent, Provider};

const SUFFIX: &str = "ExecutionProvider";
/// NNAPI has CPU kernels of its own, and what they compute would count as delegated.
const NNAPI_CPU_DISABLED: u32 = 4;

impl Provider {
    /// `cuda` for `CUDAExecutionProvider`.
    pub fn short_name(&self) -> String {
        shorten(&self.name)
    }

    /// Spells the name as the loaded library does. It is an error if the library lacks this provider.
    pub(super) fn resolve(&self) -> Result<Self> {
        let (available, wanted) = (available()?, self.short_name());
        let name = available.iter().find(|name| shorten(name) == wanted).cloned().ok_or_else(|| {
            let names: Vec<String> = available.iter().map(|name| shorten(name)).collect();
            anyhow!(
                "this ONNX Runtime has no execution provider {wanted:?}, only {}; name a build that has it with --runtime",
                names.join(", ")
            )
        })?;
        Ok(Self { name, ..self.clone() })
    }

    pub(super) fn append(
        &self,
        mut builder: SessionBuilder,
        library: Library,
    ) -> ort::Result<SessionBuilder> {
        let pair = |(key, value): &(String, String)| Ok([CString::new(&**key)?, CString::new(&**value)?]);
        let pairs = self.options.iter().map(pair).collect::<ort::Result<Vec<_>>>()?;
        let [keys, values] =
            [0, 1].map(|side| pairs.iter().map(|pair| pair[side].as_ptr()).collect::<Vec<_>>());
        let (options, keys, values, count) = (builder.ptr_mut(), keys.as_ptr(), values.as_ptr(), pairs.len());
        macro_rules! through_struct {
            ($create:ident, $update:ident, $append:ident, $release:ident) => {{
                let mut provider_options = null_mut();
                call!($create(&mut provider_options))?;
                let appended = call!($update(provider_options, keys, values, count))
                    .and_then(|()| call!($append(options, provider_options)));
                (ort::api().$release)(provider_options);
                appended
            }};
        }
        // SAFETY: the signatures are those of the C headers, and the strings outlive the calls, which copy them.
        unsafe {
            match self.short_name().as_str() {
                "cuda" => through_struct!(
                    CreateCUDAProviderOptions,
                    UpdateCUDAProviderOptions,
                    SessionOptionsAppendExecutionProvider_CUDA_V2,
                    ReleaseCUDAProviderOptions
                ),
                "tensorrt" => through_struct!(
                    CreateTensorRTProviderOptions,
                    UpdateTensorRTProviderOptions,
                    SessionOptionsAppendExecutionProvider_TensorRT_V2,
                    ReleaseTensorRTProviderOptions
                ),
                "nnapi" if count > 0 => Err(ort::Error::new("it takes no options")),
                "nnapi" => {
                    type Append = unsafe extern "C" fn(*mut OrtSessionOptions, u32) -> OrtStatusPtr;
                    let append = library.function::<Append>("OrtSessionOptionsAppendExecutionProvider_Nnapi");
                    let append = append.ok_or_else(|| ort::Error::new("it is not exported"))?;
                    let flags = if self.cpu_fallback { 0 } else { NNAPI_CPU_DISABLED };
                    ort::Error::result_from_status(append(options, flags))
                }
                _ => {
                    let name = CString::new(self.name_to_append())?;
                    call!(SessionOptionsAppendExecutionProvider(options, name.as_ptr(), keys, values, count))
                }
            }
        }?;
        if self.cpu_fallback { Ok(builder) } else { Ok(builder.with_disable_cpu_fallback()?) }
    }

    /// Older libraries take only the short names, and spell some of them in capitals.
    fn name_to_append(&self) -> String {
        match self.name.strip_suffix(SUFFIX) {
            Some(name @ ("Xnnpack" | "Azure")) => name.to_uppercase(),
            Some(name @ ("QNN" | "SNPE" | "CoreML" | "OpenVINO" | "VitisAI")) => name.into(),
            _ => self.name.clone(),
        }
    }

    /// Without the CPU fallback, a session that loads is wholly on the provider. With it, the API does not say.
    pub(super) fn delegation(&self, model: &[u8]) -> Option<Delegation> {
        let ops = wire::node_count(model).filter(|_| !self.cpu_fallback)?;
        Some(Delegation {
            extent: Extent::Full,
            ops,
            delegated_ops: Some(ops),
            cpu_ops: Vec::new(),
            notes: String::new(),
        })
    }
}

fn shorten(name: &str) -> String {
    name.to_lowercase().trim_end_matches(&SUFFIX.to_lowercase()).into()
}

fn available() -> ort::Result<Vec<String>> {
    let (mut list, mut count): (*mut *mut c_char, _) = (null_mut(), 0);
    // SAFETY: the list has `count` strings, which are copied before it is released.
    unsafe {
        call!(GetAvailableProviders(&mut list, &mut count))?;
        let name = |index| CStr::from_ptr(*list.add(index)).to_string_lossy().into_owned();
        let names = (0..count as usize).map(name).collect();
        call!(ReleaseAvailableProviders(list, count))?;
        Ok(names)
    }
}
