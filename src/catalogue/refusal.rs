//! What stock releases refuse with a clean error. That is no fault, so such a case is skipped.

use std::sync::LazyLock;

use serde::Deserialize;
use tflite_model::Graph;

use super::damage::Words;
use super::facts::Site;
use super::trigger::Trigger;
use crate::util::value_pattern::version_meets;

/// `libLiteRt.so` tells no release. The oldest that the runner can drive has the kernels of this one.
const RELEASE_OF_LITERT: &str = "2.22";

pub(super) static REFUSALS: LazyLock<Vec<Refusal>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct File {
        refusal: Vec<Refusal>,
    }
    toml::from_str::<File>(include_str!("refusals.toml")).expect("a test reads the same file").refusal
});

/// The top of `refusals.toml` describes the fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Refusal {
    before: Option<String>,
    kernels: Option<String>,
    says: Option<Words>,
    trigger: Trigger,
}

/// Whether the newest releases refuse some models that have an op like one of `graph`.
pub fn may_be_refused(graph: &Graph) -> bool {
    let mut lasting = REFUSALS.iter().filter(|refusal| refusal.before.is_none());
    lasting.any(|refusal| Site::all(graph, &[]).any(|site| refusal.trigger.matches(&site)))
}

/// Whether these kernels of this release are known to refuse an op of `graph`, in the words that they have `said`.
pub fn is_known_refusal(release: &str, kernels: &str, graph: &Graph, said: &str) -> bool {
    let is_before = |later: &String| {
        let range = format!("<{later}");
        version_meets(release, &range).or(version_meets(RELEASE_OF_LITERT, &range)) == Some(true)
    };
    REFUSALS.iter().any(|refusal| {
        refusal.before.as_ref().is_none_or(is_before)
            && refusal.kernels.as_ref().is_none_or(|wanted| wanted == kernels)
            && Site::all(graph, &[]).any(|site| refusal.trigger.matches(&site))
            && refusal.says.as_ref().is_none_or(|words| words.0.is_match(said))
    })
}
