//! Who computed a case that failed, which decides whose bug it is.

use serde::{Deserialize, Serialize};

use crate::backend::{Delegation, Extent};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ComputedBy {
    Delegate,
    Cpu,
    Both,
    /// It failed before the delegate had taken its share.
    #[serde(other)]
    Unknown,
}

impl ComputedBy {
    pub fn of(delegation: Option<&Delegation>) -> Self {
        match delegation.map(|own| own.extent) {
            Some(Extent::Full) => Self::Delegate,
            Some(Extent::Partial) => Self::Both,
            Some(Extent::None) => Self::Cpu,
            None => Self::Unknown,
        }
    }

    /// A sentence, and then what was said while the delegate was applied.
    pub fn lines(self, delegation: Option<&Delegation>) -> Vec<String> {
        let left = delegation.map(|own| own.cpu_ops.join(", ")).filter(|ops| !ops.is_empty());
        let sentence = match self {
            Self::Delegate => "computed by the delegate alone".into(),
            Self::Cpu => "computed by the CPU alone: the delegate took no op".into(),
            Self::Both => format!(
                "computed by both: the delegate left {} to the CPU",
                left.as_deref().unwrap_or("some ops")
            ),
            Self::Unknown => "it is not known which ops the delegate took".into(),
        };
        let notes = Vec::from_iter(
            delegation.iter().flat_map(|own| own.notes.lines()).map(|line| format!("  | {line}")),
        );
        let title = (!notes.is_empty()).then(|| "while the delegate was applied:".into());
        [sentence].into_iter().chain(title).chain(notes).collect()
    }
}
