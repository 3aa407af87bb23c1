//! A known bug's `when`: the settings under which it applies.

use std::cmp::Ordering;

use anyhow::{Result, bail, ensure};

use crate::backend::library::diagnose::cpu::FEATURES;
use crate::util::text::did_you_mean;

/// What a run is testing, in the words that `when` uses.
#[derive(Clone, Debug, Default)]
pub struct Environment {
    pub arch: String,
    /// The features that the CPU has.
    pub cpu: Vec<String>,
    pub os: String,
    /// The device's model and build, in which a condition's text is searched.
    pub device: String,
    /// `interpreter`, `compiled_model` or `micro`.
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
const OPERATORS: [(&str, &[Ordering]); 6] = [
    ("<=", &[Ordering::Less, Ordering::Equal]),
    (">=", &[Ordering::Greater, Ordering::Equal]),
    ("<", &[Ordering::Less]),
    (">", &[Ordering::Greater]),
    ("=", &[Ordering::Equal]),
    ("", &[Ordering::Equal]),
];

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
    pub fn is_about_version(&self) -> bool {
        self.key == "runtime"
    }

    pub fn new(key: String, values: Vec<String>) -> Result<Self> {
        ensure!(KEYS.contains(&key.as_str()), "`when` has no key \"{key}\"{}", did_you_mean(&key, KEYS));
        let choices: &[&str] = match key.as_str() {
            "arch" => &["aarch64", "arm", "x86_64", "x86", "riscv64", "riscv", "xtensa"],
            "os" => &["android", "linux", "macos", "ios", "windows", "none"],
            "api" => &["interpreter", "compiled_model", "micro"],
            "compare" => &["strict", "upstream"],
            "precision" => &["fp32", "fp16"],
            _ => &[],
        };
        for value in &values {
            if !choices.is_empty() && !choices.contains(&value.as_str()) {
                bail!("`{key}` is one of {}, not \"{value}\"", choices.join(", "));
            }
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
                .all(|(name, wanted)| environment.cpu.iter().any(|own| own == name) == wanted),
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

/// Only as many parts are compared as a bound has, so 2.23.0 meets `2.23`. `None` if either is malformed.
pub(super) fn version_meets(version: &str, range: &str) -> Option<bool> {
    let numbers = |text: &str| text.split('.').map(|part| part.parse().ok()).collect::<Option<Vec<u32>>>();
    let version = numbers(version.split(['-', '+']).next()?)?;
    range.split(',').map(str::trim).try_fold(true, |so_far, bound| {
        let (text, accepted) =
            OPERATORS.iter().find_map(|(sign, accepted)| Some((bound.strip_prefix(sign)?, accepted)))?;
        let bound = numbers(text.trim())?;
        let own = version.iter().copied().chain(std::iter::repeat(0)).take(bound.len());
        Some(so_far && accepted.contains(&own.cmp(bound)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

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
                Condition::new(key.into(), values.iter().map(|v| v.to_string()).collect())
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
            assert_eq!(
                Condition::new("cpu".into(), vec![value.into()]).unwrap().holds(&haswell),
                met,
                "{value}"
            );
        }
    }

    #[test]
    fn a_built_in_entry_demands_a_failure_only_on_the_cpus_where_it_was_seen() {
        // For LOG of NaN, LOG of a huge number and SIN of a huge number: whether it must fail, if it is listed.
        for (arch, cpu, demands) in [
            ("x86_64", "avx avx2", [Some(true), None, Some(true)]),
            ("x86_64", "avx avx2 avx512f", [Some(false), Some(true), Some(true)]),
            ("x86_64", "sse4.2", [Some(false), None, Some(false)]),
            ("aarch64", "neon dotprod", [Some(true), None, Some(true)]),
            ("aarch64", "neon", [Some(false), None, Some(false)]),
            ("riscv64", "", [Some(false), None, Some(false)]),
        ] {
            let bugs = crate::verdict::KnownBugs::builtin(true).unwrap().under(&Environment {
                arch: arch.into(),
                cpu: cpu.split_whitespace().map(String::from).collect(),
                os: "linux".into(),
                delegate: "xnnpack".into(),
                runtime: "2.23.0".into(),
                ..Environment::default()
            });
            let found = [("log", "nan"), ("log", "huge"), ("sin", "huge")].map(|(op, values)| {
                let bug = bugs.find(&format!("edge_{op}_dtype=tf.float32,values='{values}'"), None)?;
                Some(!bug.expect.contains(&crate::outcome::Outcome::Pass))
            });
            assert_eq!(found, demands, "{arch} with {cpu}");
        }
    }

    #[test]
    fn a_misspelt_feature_gets_a_suggestion() {
        for (value, meant) in [("avx2, !avx512", "avx512f"), ("dotpord", "dotprod"), ("AVX2", "avx2")] {
            let error = Condition::new("cpu".into(), vec![value.into()]).unwrap_err().to_string();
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
        ] {
            assert!(Condition::new(key.into(), vec![value.into()]).is_err(), "{key}");
        }
    }
}
