//! One entry of the catalogue.

use std::sync::LazyLock;

use foldhash::HashMap;
use serde::Deserialize;
use tflite_model::{BuiltinOp, Graph};

use super::damage::Damage;
use super::facts::Site;
use super::trigger::Trigger;
use crate::backend::{RuntimeApi, RuntimeInfo};
use crate::compare::Difference;
use crate::outcome::Severity;
use crate::util::value_pattern::version_meets;

static FAULTS: LazyLock<Vec<KnownFault>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct File {
        fault: Vec<KnownFault>,
    }
    toml::from_str::<File>(include_str!("faults.toml")).expect("a test reads the same file").fault
});

pub(super) static FAULTS_BY_OP: LazyLock<HashMap<BuiltinOp, Vec<usize>>> = LazyLock::new(|| {
    let mut by_op = HashMap::<_, Vec<_>>::default();
    for (position, fault) in FAULTS.iter().enumerate() {
        fault.ops().for_each(|op| by_op.entry(op).or_default().push(position));
    }
    by_op
});

/// The top of `faults.toml` describes the fields.
#[derive(Debug, Deserialize)]
pub struct KnownFault {
    pub id: String,
    pub title: String,
    pub severity: Severity,
    #[serde(default)]
    pub culprit: Culprit,
    /// The limit that its probe lies beyond, so that a library may refuse it.
    pub(super) beyond: Option<String>,
    pub(super) trigger: Trigger,
    #[serde(default)]
    pub(super) damage: Damage,
    /// Wrong values that its probe has given.
    #[serde(default)]
    pub(super) probe_gives: Vec<f64>,
    pub seen_in: Vec<String>,
    pub fixed_in: Option<String>,
}

/// Whose kernels have a fault.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Culprit {
    /// The library's builtin or reference kernels.
    #[default]
    Cpu,
    Xnnpack,
    /// These faults excuse nothing. They were seen on a software driver, and their causes are unknown.
    Gpu,
}

impl KnownFault {
    pub fn all() -> &'static [Self] {
        &FAULTS
    }

    /// The positions in [`all`](Self::all) of the faults that reach an op.
    pub(super) fn reaching(op: BuiltinOp) -> &'static [usize] {
        FAULTS_BY_OP.get(&op).map_or(&[], Vec::as_slice)
    }

    /// `None` for a fault that only another version of the runner knows.
    pub fn named(id: &str) -> Option<&'static Self> {
        FAULTS.iter().find(|fault| fault.id == id)
    }

    /// It reads or writes memory that is not its own, so a case may end differently from run to run.
    pub fn strays(&self) -> bool {
        self.damage.stray_memory
    }

    /// It writes over the runner's own memory too, so a case may fail in any way at all.
    pub fn corrupts(&self) -> bool {
        self.damage.corrupts
    }

    /// `libLiteRt.so` tells no release, so all of LiteRT's releases count as one. So do those that differ in a patch.
    pub fn was_seen_in(&self, library: &RuntimeInfo) -> bool {
        let is_litert = library.version.starts_with("LiteRT")
            || (library.api == Some(RuntimeApi::CompiledModel)
                && !library.version.starts_with(char::is_numeric));
        self.seen_in.iter().any(|release| match release.rsplit_once('.') {
            _ if release.starts_with("LiteRT") => is_litert,
            Some((minor, _)) => version_meets(&library.version, minor) == Some(true),
            None => false,
        })
    }

    pub fn crashes(&self) -> bool {
        self.damage.signal.is_some()
    }

    pub fn explains_death(&self, signal: Option<&str>) -> bool {
        self.damage.explains_death(signal)
    }

    /// Whether its damage is described so closely that a kernel which is wholly wrong could not pass for it.
    pub fn is_distinctive(&self) -> bool {
        self.damage.is_distinctive()
    }

    /// The ops that it reaches.
    pub fn ops(&self) -> impl Iterator<Item = BuiltinOp> {
        self.trigger.ops()
    }

    /// Whether a model may have the trigger, once it has its weights, its scales and the shapes of its results.
    pub fn may_reach(&self, sketch: &Graph) -> bool {
        Site::all(sketch, &[]).any(|site| self.trigger.may_match(&site))
    }

    /// Whether the differences of its probe hold the wrong value that is on record.
    pub fn is_as_recorded(&self, differences: &[Difference]) -> bool {
        // The last digits of a wrong value may still depend on the CPU.
        let is_recorded = |got: f64| {
            self.probe_gives
                .iter()
                .any(|recorded| got == *recorded || (got - recorded).abs() <= 0.01 * recorded.abs())
        };
        let mut shown = differences.iter().flat_map(|difference| &difference.worst);
        self.probe_gives.is_empty() || shown.any(|wrong| wrong.got.parse().is_ok_and(is_recorded))
    }
}
