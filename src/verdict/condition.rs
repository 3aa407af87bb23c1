//! A known bug's `when`: the settings under which it applies.

use anyhow::{Result, bail, ensure};
use strsim::damerau_levenshtein;

use crate::backend::library::diagnose::cpu::FEATURES;
use crate::util::text::did_you_mean;
use crate::util::value_pattern::version_meets;

/// What a run is testing, in the words that `when` uses.
#[derive(Clone, Debug, Default)]
pub struct Environment {
    pub arch: String,
    /// The features that the CPU has.
    pub cpu: Vec<String>,
    pub os: String,
    /// The device's model and build, in which a condition's text is searched.
    pub device: String,
    /// `interpreter`, `compiled_model`, `micro` or `python`.
    pub api: String,
    pub kernels: String,
    /// `none` if there is none.
    pub delegate: String,
    pub precision: String,
    pub runtime: String,
    pub compare: String,
}

const KEYS: [&str; 10] =
    ["arch", "cpu", "os", "device", "api", "kernels", "delegate", "precision", "runtime", "compare"];
const KERNELS: [&str; 6] = ["builtin", "reference", "xnnpack", "exact", "onnxruntime", "adapter"];
const DELEGATES: [&str; 7] = ["none", "xnnpack", "nnapi", "cpu", "gpu", "npu", "adapter"];

/// Which backends a run may have, and so which words `kernels` and `delegate` may be.
#[derive(Clone, Copy, PartialEq)]
pub enum Backends {
    /// Those of the `runner` binary for TFLite models.
    Stock,
    /// A backend may have words of its own, so only a misspelt stock word is refused.
    Any,
}

/// One key of a `when`, and the values of which any will do.
#[derive(Clone, Debug)]
pub struct Condition {
    key: String,
    values: Vec<String>,
}

impl Environment {
    /// The same library and device, with the CPU kernels alone.
    pub fn without_delegate(&self) -> Self {
        let kernels = if self.kernels == "xnnpack" { "builtin" } else { &self.kernels };
        Self { kernels: kernels.into(), delegate: "none".into(), ..self.clone() }
    }
}

impl Condition {
    pub fn new(key: String, values: Vec<String>, backends: Backends) -> Result<Self> {
        ensure!(KEYS.contains(&key.as_str()), "`when` has no key \"{key}\"{}", did_you_mean(&key, KEYS));
        let choices: &[&str] = match key.as_str() {
            "arch" => &["aarch64", "arm", "x86_64", "x86", "riscv64", "riscv", "xtensa"],
            "os" => &["android", "linux", "macos", "ios", "windows", "none"],
            "api" => &["interpreter", "compiled_model", "micro", "python"],
            "compare" => &["strict", "upstream"],
            "precision" => &["fp32", "fp16"],
            "kernels" => &KERNELS,
            "delegate" => &DELEGATES,
            _ => &[],
        };
        ensure!(!values.is_empty(), "`{key}` is an empty list, so the entry would never apply");
        for value in &values {
            let is_slip = |word: &&str| {
                word.eq_ignore_ascii_case(value) || (word.len() > 3 && damerau_levenshtein(word, value) == 1)
            };
            let may_be_own_word = backends == Backends::Any && !choices.iter().any(is_slip);
            let (is_other_choice, others) = match key.as_str() {
                "kernels" => {
                    (may_be_own_word || value.starts_with("micro-"), ", or micro- and a firmware's word")
                }
                "delegate" => (may_be_own_word || value.contains('.'), ", or a delegate's file name"),
                _ => (choices.is_empty(), ""),
            };
            ensure!(
                is_other_choice || choices.contains(&value.as_str()),
                "`{key}` is one of {}{others}, not \"{value}\"{}",
                choices.join(", "),
                did_you_mean(&value.to_lowercase(), choices.iter().copied())
            );
            if key == "cpu"
                && let Some((name, _)) = cpu_features(value).find(|(name, _)| !FEATURES.contains(name))
            {
                let suggestion = did_you_mean(&name.to_lowercase(), FEATURES);
                bail!(
                    "`cpu` has no feature \"{name}\" (the features are {}){suggestion}",
                    FEATURES.join(", ")
                );
            }
            if key == "runtime" && version_meets("0", value).is_none() {
                bail!("\"{value}\" is not a range of versions, such as \"<2.20\" or \">=2.9, <2.15\"");
            }
        }
        Ok(Self { key, values })
    }

    pub fn holds(&self, environment: &Environment) -> bool {
        self.values.iter().any(|value| match self.key.as_str() {
            "arch" => environment.arch == *value,
            "cpu" => cpu_features(value)
                .all(|(name, wanted)| environment.cpu.iter().any(|feature| feature == name) == wanted),
            "os" => environment.os == *value,
            "device" => environment.device.contains(value.as_str()),
            "api" => environment.api == *value,
            "kernels" => environment.kernels == *value,
            "delegate" => environment.delegate == *value,
            "precision" => environment.precision == *value,
            "compare" => environment.compare == *value,
            _ => version_meets(&environment.runtime, value) == Some(true),
        })
    }
}

/// Each feature in a value such as `avx2, !avx512f`, and whether the CPU must have it or must lack it.
fn cpu_features(value: &str) -> impl Iterator<Item = (&str, bool)> {
    value
        .split(',')
        .map(str::trim)
        .map(|word| word.strip_prefix('!').map_or((word, true), |name| (name.trim(), false)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn condition(key: String, values: Vec<String>) -> Result<Condition> {
        Condition::new(key, values, Backends::Stock)
    }

    #[test]
    fn versions_compare_by_number() {
        for (range, met) in [
            ("<2.20", true),
            ("<2.9", false),
            ("<=2.9", true),
            ("2.9", true),
            ("=2.9.1", false),
            (">2.8, <2.9", false),
            (">=2.9", true),
            (">2.9", false),
        ] {
            assert_eq!(version_meets("2.9.0-rc1", range), Some(met), "{range}");
        }
        assert_eq!(version_meets("2.9.0", "~2"), None);
    }

    #[test]
    fn each_key_looks_at_its_own_setting() {
        let [arch, os, device, api, kernels, delegate, precision, runtime, compare] =
            ["arm", "android", "Pixel 8", "interpreter", "xnnpack", "gpu", "fp16", "2.14.1", "strict"]
                .map(String::from);
        let cpu = vec!["neon".into()];
        let environment =
            Environment { arch, cpu, os, device, api, kernels, delegate, precision, runtime, compare };
        let met =
            ["arm", "neon", "android", "Pixel", "interpreter", "xnnpack", "gpu", "fp16", "2.14", "strict"];
        let unmet = [
            "aarch64",
            "dotprod",
            "linux",
            "Galaxy",
            "compiled_model",
            "builtin",
            "none",
            "fp32",
            "2.23",
            "upstream",
        ];
        for ((key, met), unmet) in KEYS.into_iter().zip(met).zip(unmet) {
            let holds = |values: &[&str]| {
                condition(key.into(), values.iter().map(|v| v.to_string()).collect())
                    .unwrap()
                    .holds(&environment)
            };
            assert!(holds(&[unmet, met]) && !holds(&[unmet]), "{key}");
        }
    }

    #[test]
    fn a_cpu_must_have_or_lack_each_feature_that_is_named() {
        let haswell = Environment { cpu: vec!["avx".into(), "avx2".into()], ..Environment::default() };
        for (value, met) in [
            ("avx2, !avx512f", true),
            ("avx,avx2", true),
            ("! dotprod", true),
            ("avx2, avx512f", false),
            ("avx, !avx2", false),
        ] {
            assert_eq!(condition("cpu".into(), vec![value.into()]).unwrap().holds(&haswell), met, "{value}");
        }
    }

    #[test]
    fn a_misspelt_feature_gets_a_suggestion() {
        for (value, meant) in [("avx2, !avx512", "avx512f"), ("dotpord", "dotprod"), ("AVX2", "avx2")] {
            let error = condition("cpu".into(), vec![value.into()]).unwrap_err().to_string();
            assert!(error.ends_with(&format!("did you mean \"{meant}\"?")), "{error}");
        }
    }

    #[test]
    fn a_condition_that_could_never_hold_is_refused() {
        for (key, value) in [
            ("arhc", "arm"),
            ("arch", "arm64"),
            ("cpu", ""),
            ("cpu", "avx2 fma"),
            ("os", "Linux"),
            ("compare", "loose"),
            ("precision", "half"),
            ("runtime", "new"),
            ("kernels", "refrence"),
            ("kernels", "fast"),
            ("delegate", "armnn"),
        ] {
            assert!(condition(key.into(), vec![value.into()]).is_err(), "{key}");
        }
    }
}
