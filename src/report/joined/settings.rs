//! The flags that bear on verdicts, and which of them make a run easier to pass.

use crate::report::RunStart;

/// The settings that change what a case computes, or how that is judged.
pub const JUDGING_SETTINGS: [&str; 24] = [
    "compare",
    "rtol",
    "atol",
    "quantized_steps",
    "bound_scale",
    "min_snr",
    "min_cosine",
    "max_mean_error",
    "num_threads",
    "concurrency",
    "external_delegate_options",
    "execution_provider_options",
    "cpu_fallback",
    "require_delegation",
    "require_delegation_for",
    "skip_undelegated",
    "builtin_known_bugs",
    "ignore_known_bugs",
    "ignore_unsupported",
    "ignore_unsupported_nnapi",
    "retries",
    "allow_flaky",
    "update_baseline",
    "fail_on",
];

/// Every flag of a run that may turn a red case green, such as `--bound_scale=1000`.
pub fn loosening_flags(start: &RunStart) -> Vec<String> {
    [limit_flags(start), flags_where(start, excuses_failures)].concat()
}

/// Those of the [`loosening_flags`] that allow a larger error.
pub fn limit_flags(start: &RunStart) -> Vec<String> {
    let mut flags = flags_where(start, widens_limits);
    flags.extend(start.runtime.is_half_precision().then(|| "--precision=fp16".into()));
    flags
}

fn flags_where(start: &RunStart, is_wanted: fn(&str, &str) -> bool) -> Vec<String> {
    let flag = |name: &&str| {
        let value = start.settings.get(*name).filter(|value| is_wanted(name, value))?;
        Some(if value == "true" { format!("--{name}") } else { format!("--{name}={value}") })
    };
    JUDGING_SETTINGS.iter().filter_map(flag).collect()
}

/// A limit that replaces a case's bounds counts unless it is zero, since the bounds may be narrower still.
fn widens_limits(name: &str, value: &str) -> bool {
    let exceeds = |harmless: f64| !value.parse().is_ok_and(|number: f64| number <= harmless);
    match name {
        "compare" => value != "strict",
        "bound_scale" => exceeds(1.0),
        "rtol" | "atol" | "quantized_steps" | "max_mean_error" => exceeds(0.0),
        "min_snr" | "min_cosine" => true,
        _ => false,
    }
}

/// Older results files also hold settings that are at their defaults, so the value matters.
fn excuses_failures(name: &str, value: &str) -> bool {
    match name {
        "retries" => value != "0",
        "fail_on" => value != "changes",
        "allow_flaky"
        | "ignore_unsupported"
        | "ignore_unsupported_nnapi"
        | "skip_undelegated"
        | "cpu_fallback"
        | "update_baseline" => value != "false",
        _ => false,
    }
}
