//! Which ops and op versions are newer than a library, so that it is no fault to lack them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use tflite_model::OpKind;

use crate::util::value_pattern::version_meets;

/// For each release, the versions of each op that it added.
static ADDED: LazyLock<BTreeMap<String, BTreeMap<String, Vec<i32>>>> =
    LazyLock::new(|| toml::from_str(include_str!("op_versions.toml")).expect("a test reads the same table"));

/// A library that does not tell its release is held to every op. One such as `2.21.0-dev0` was built before 2.21 was
/// complete, so it may lack what that added.
pub fn is_newer_than(kind: &OpKind, library_version: &str) -> bool {
    let before = if library_version.contains(".0-dev") { "<=" } else { "<" };
    ADDED.iter().any(|(release, ops)| {
        ops.get(&*kind.op).is_some_and(|versions| versions.contains(&kind.version))
            && version_meets(library_version, &format!("{before}{release}")) == Some(true)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_op_version_is_newer_only_than_the_releases_before_its_own() {
        let conv = |version| OpKind { op: "CONV_2D".into(), version, types: String::new() };
        let libraries = ["2.9.0", "2.14.1", "2.15.0-rc1", "2.23.0", "ABI 1.7.0"];
        assert_eq!(
            libraries.map(|library| is_newer_than(&conv(8), library)),
            [true, true, false, false, false]
        );
        assert_eq!(libraries.map(|library| is_newer_than(&conv(1), library)), [false; 5]);
        assert_eq!(
            ["2.15.0-dev0", "2.16.0-dev0"].map(|library| is_newer_than(&conv(8), library)),
            [true, false]
        );
    }
}
