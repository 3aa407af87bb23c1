//! Who computed a case that failed, which decides whose bug it is.

use serde::{Deserialize, Serialize};

use crate::backend::{Delegation, Extent};
use crate::outcome::Outcome;
use crate::verdict::Control;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ComputedBy {
    Delegate,
    Cpu,
    Both,
    /// It failed before the delegate had taken its share, and there was no control run.
    #[serde(other)]
    Unknown,
}

impl ComputedBy {
    /// The control run decides. Without one, the delegate's share of the graph is all that is known.
    pub fn of(delegation: Option<&Delegation>, control: Option<Control>) -> Self {
        match (control, delegation.map(|delegation| delegation.extent)) {
            (Some(Control { fails_alike: false, .. }), _) | (_, Some(Extent::Full)) => Self::Delegate,
            (Some(_), _) | (None, Some(Extent::None)) => Self::Cpu,
            (None, Some(Extent::Partial)) => Self::Both,
            (None, None) => Self::Unknown,
        }
    }
}

/// Who is at fault, what the delegate took, and what was said while it was applied.
pub fn delegate_lines(delegation: Option<&Delegation>, control: Option<Control>) -> Vec<String> {
    let blame = control.map(|Control { outcome, fails_alike }| match outcome {
        _ if fails_alike => "without the delegate, it fails in the same way".into(),
        Outcome::Pass => "the delegate is at fault: without it, the case passes".into(),
        _ => format!("the delegate is at fault: without it, the case fails in another way ({outcome})"),
    });
    let share = match delegation.map(|delegation| (delegation.extent, &delegation.cpu_ops)) {
        Some((Extent::Full, _)) => Some("computed by the delegate alone".into()),
        Some((Extent::None, _)) => Some("computed by the CPU alone: the delegate took no op".into()),
        Some((Extent::Partial, left)) => Some(format!(
            "computed by both: the delegate left {} to the CPU",
            if left.is_empty() { "some ops".into() } else { left.join(", ") }
        )),
        None => control.is_none().then(|| "it is not known which ops the delegate took".into()),
    };
    let notes = Vec::from_iter(
        delegation.iter().flat_map(|delegation| delegation.notes.lines()).map(|line| format!("  | {line}")),
    );
    let title = (!notes.is_empty()).then(|| "while the delegate was applied:".into());
    blame.into_iter().chain(share).chain(title).chain(notes).collect()
}
