//! A known fault that a library has been shown to have.

use serde::{Deserialize, Serialize};

use crate::catalogue::KnownFault;
use crate::outcome::Severity;

/// They sort with the worst first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FoundFault {
    pub severity: Severity,
    pub id: String,
    #[serde(default)]
    pub title: String,
    #[serde(default)]
    pub seen_in: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fixed_in: Option<String>,
}

impl From<&KnownFault> for FoundFault {
    fn from(fault: &KnownFault) -> Self {
        Self {
            severity: fault.severity,
            id: fault.id.clone(),
            title: fault.title.clone(),
            seen_in: fault.seen_in.clone(),
            fixed_in: fault.fixed_in.clone(),
        }
    }
}
