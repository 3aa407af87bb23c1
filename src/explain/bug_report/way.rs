//! The way in which Python can run a case as the runner did, and what that way leaves untested.

use std::path::PathBuf;

use serde_json::{Value, json};
use tflite_model::{Graph, GraphPort};

use super::arrays::Arrays;
use crate::backend::adapter::ADAPTER;
use crate::backend::outputs_to_poison;
use crate::backend::{RuntimeApi, RuntimeInfo};
use crate::tensor::ElementType;

/// What a script needs to know of a side, beyond what its runtime tells.
#[derive(Clone, Default)]
pub struct SideSettings {
    /// The file of its external delegate or of its adapter.
    pub plugin: Option<PathBuf>,
    pub delegate_options: Vec<(String, String)>,
    pub threads: usize,
}

pub struct Way {
    /// The parts of the script that it needs.
    pub tags: Vec<&'static str>,
    pub settings: Vec<(&'static str, Value)>,
    /// What Python cannot reach. The script then runs the builtin kernels, which can at least confirm the right values.
    pub out_of_reach: Option<String>,
}

impl Way {
    pub fn choose(runtime: &RuntimeInfo, side: &SideSettings, graph: &Graph, arrays: &Arrays) -> Self {
        let (delegate, is_compiled) =
            (runtime.delegate.as_deref(), runtime.api == Some(RuntimeApi::CompiledModel));
        let (is_xnnpack, is_gpu) = (runtime.kernels == "xnnpack", is_compiled && delegate == Some("gpu"));
        let mut settings = vec![("THREADS", json!(side.threads.max(graph.threads())))];
        if let Some(plugin) = &side.plugin {
            settings.extend([
                ("PLUGIN", json!(plugin.to_string_lossy())),
                ("OPTIONS", json!(side.delegate_options)),
            ]);
        }
        if runtime.kernels == ADAPTER {
            return Self { tags: vec!["adapter"], settings, out_of_reach: None };
        }
        let is_on_cpu = runtime.api.is_some() && (delegate.is_none() || is_xnnpack);
        if is_compiled && (is_on_cpu || is_gpu) && suits_compiled_model(graph, arrays) {
            let names = |ports: Vec<GraphPort>| {
                Vec::from_iter(ports.iter().filter_map(|port| port.names.first().cloned()))
            };
            settings.extend([
                ("KERNELS", json!(if is_xnnpack { "XNNPACK" } else { "BUILTIN" })),
                ("NAMES", json!([names(graph.inputs()), names(graph.outputs())])),
                ("FULL_PRECISION", json!(runtime.precision == "fp32")),
            ]);
            let tags = ["compiled"].into_iter().chain(is_gpu.then_some("gpu")).collect();
            return Self { tags, settings, out_of_reach: None };
        }
        let resolver = match runtime.kernels.as_str() {
            "xnnpack" => "BUILTIN",
            "reference" => "BUILTIN_REF",
            _ => "BUILTIN_WITHOUT_DEFAULT_DELEGATES",
        };
        settings.extend([("KERNELS", json!(resolver)), ("POISONED", json!(outputs_to_poison(graph.main())))]);
        let tags = ["interpreter"].into_iter().chain(side.plugin.as_ref().map(|_| "delegate")).collect();
        let out_of_reach = (!is_on_cpu && side.plugin.is_none()).then(|| runtime.to_string());
        Self { tags, settings, out_of_reach }
    }
}

/// Python's CompiledModel takes few types, and the script gives it buffers of the shapes that the model declares.
fn suits_compiled_model(graph: &Graph, arrays: &Arrays) -> bool {
    use ElementType::{Bool, F16, F32, I8, I32, I64, U8};
    let main = graph.main();
    let fed = arrays.inputs.iter().flatten().zip(main.inputs.iter().cycle());
    let read = arrays.expected.iter().map(|(_, tensor)| tensor).zip(main.outputs.iter().cycle());
    arrays.expected.len() == arrays.inputs.len() * main.outputs.len()
        && fed.chain(read).all(|(tensor, port)| {
            let declared = &main.tensors[*port];
            [F16, F32, I8, I32, I64, U8, Bool].contains(&tensor.element_type())
                && tensor.element_count() > 0
                && tensor.shape() == declared.shape
                && !declared.shape_signature.contains(&-1)
        })
}
