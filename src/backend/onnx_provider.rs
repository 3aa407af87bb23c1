//! The choice of an ONNX execution provider. Every build has the flags, so every build has this.

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Provider {
    /// In upper or lower case, with or without `ExecutionProvider`.
    pub name: String,
    pub options: Vec<(String, String)>,
    /// Nodes that it does not take may run on the CPU.
    pub cpu_fallback: bool,
}
