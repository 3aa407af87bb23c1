//! The events of a run. The results file holds them as JSON, one to a line.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{CaseResult, Cause, FoundFault, ModelVerdict, Untested};
use crate::backend::{Extent, RuntimeInfo};
use crate::cases::select::Shard;
use crate::outcome::{Outcome, Verdict};

/// The version of the results format. Adding a field or an event does not change it.
pub const FORMAT_VERSION: u32 = 1;

/// The one key of [`RunStart::settings`] that is not a flag.
pub const SUITES_CHECKSUM: &str = "the checksum of the suites";

/// One thing that happened in a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// The first event.
    RunStart(Box<RunStart>),
    /// A case is in flight.
    CaseStart(CaseStart),
    /// A case has its verdict.
    Case(Box<CaseResult>),
    /// Something that the reader should know, which belongs to no case.
    #[non_exhaustive]
    Note {
        /// One sentence.
        text: String,
        /// A green run may have tested less than it seems to, so the summary says this too.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        warning: bool,
    },
    /// The last event. A stream without it is an incomplete run.
    RunEnd(RunEnd),
    /// The run has more results to come, as when it goes on with another seed.
    #[doc(hidden)]
    MoreCases {
        /// How many cases the run now has in all.
        cases: usize,
    },
    /// An event from a newer runner.
    #[serde(other)]
    #[doc(hidden)]
    Unknown,
}

/// What is about to be tested, and where.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct RunStart {
    pub(crate) format: u32,
    /// How many results the run will have when it is complete.
    pub cases: usize,
    /// The side under test.
    pub runtime: RuntimeInfo,
    /// In `diff`, the side that it is compared with.
    #[serde(rename = "baseline_side", skip_serializing_if = "Option::is_none")]
    pub(crate) reference_side: Option<RuntimeInfo>,
    /// The first or only device.
    pub(crate) device: Device,
    /// Every device, when cases run elsewhere. Cases name theirs by [`Device::name`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) devices: Vec<Device>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) shard: Option<Shard>,
    /// The cases in all shards together, and a checksum of their names.
    pub(crate) selected: usize,
    pub(crate) selection: String,
    /// What results depend on, by flag name. A run is resumed only with the same.
    pub(crate) settings: BTreeMap<String, String>,
    /// Tells a reboot from a kill when the run is resumed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) boot: Option<String>,
    pub(crate) runner: String,
    /// When the run began, in UTC, such as `2026-01-31T09:30:00Z`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) started: Option<String>,
    /// The version of the generator, if it drew any of the cases.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) generator: Option<u32>,
    /// In a merged file, the runs that went into it. Each case has the index of its own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) parts: Vec<Part>,
}

/// One of the runs in a merged file, and how it ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Part {
    pub file: String,
    pub start: RunStart,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub exit_status: u8,
    pub duration_ms: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<BaselineUse>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<FoundFault>,
}

/// How much a run had to do with its baseline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BaselineUse {
    /// The cases that the baseline listed when the run began.
    pub listed: usize,
    /// How many of those the run has a result for.
    pub compared: usize,
    /// The run rewrote the baseline, so it agrees with it by definition.
    pub updated: bool,
}

impl RunStart {
    /// Whether the rest of the run's cases are in other shards.
    pub(crate) fn is_one_shard(&self) -> bool {
        self.shard.is_some_and(|shard| shard.total > 1)
    }

    pub(crate) fn all_devices(&self) -> &[Device] {
        if self.devices.is_empty() { std::slice::from_ref(&self.device) } else { &self.devices }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Device {
    /// Unique within a run, and what `{device}` stands for.
    pub name: String,
    pub arch: String,
    pub os: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub abi: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// Android's build fingerprint, or the system's release.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cpu_features: Vec<String>,
    pub emulated: bool,
}

/// A case that has begun.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct CaseStart {
    /// Its suite.
    pub suite: String,
    /// Its name.
    pub name: String,
    pub(crate) index: usize,
    /// Nothing else is running, so if the run is lost now, this case is to blame.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) alone: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) device: Option<String>,
}

/// The totals of a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct RunEnd {
    /// How many cases got each verdict.
    pub counts: BTreeMap<Verdict, usize>,
    /// How many had each outcome.
    pub outcomes: BTreeMap<Outcome, usize>,
    /// How many cases have no result.
    pub missing: usize,
    /// Why the run is incomplete, or red with no failed case.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The text of each note that was a warning.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) warnings: Vec<String>,
    /// What the user asked for and the run did not test, if that is the `reason`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) untested: Vec<Untested>,
    /// The suites of which `diff` compared no case, if they are among those.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) never_compared: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) causes: Vec<Cause>,
    /// The known faults that the library has, the worst first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) faults: Vec<FoundFault>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub(crate) models: Box<[ModelVerdict]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) baseline: Option<BaselineUse>,
    pub(crate) could_not_fail: usize,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) delegation: BTreeMap<Extent, usize>,
    pub(crate) duration_ms: u64,
    /// The exit status.
    pub exit_status: u8,
}
