//! The instruction sets that kernels choose by, and that libraries take for granted.

/// Every name that [`features`] can give, on any architecture.
pub const FEATURES: [&str; 18] = [
    "sse4.2",
    "avx",
    "avx2",
    "fma",
    "f16c",
    "avxvnni",
    "avx512f",
    "avx512vnni",
    "neon",
    "lse",
    "fp16",
    "dotprod",
    "i8mm",
    "bf16",
    "sve",
    "sve2",
    "vfpv4",
    "idiva",
];

pub fn features() -> Vec<String> {
    detect().into_iter().filter(|(_, present)| *present).map(|(name, _)| name.into()).collect()
}

/// What to add to the news of a SIGILL: the likely culprits, if this CPU lacks any.
#[cfg_attr(target_os = "ios", allow(dead_code, reason = "iOS has no workers"))]
pub fn illegal_instruction_hint() -> Option<String> {
    const OFTEN_ASSUMED: [&str; 9] =
        ["lse", "dotprod", "fp16", "neon", "vfpv4", "sse4.2", "avx", "avx2", "fma"];
    let is_suspect = |(name, present): &(&str, bool)| !present && OFTEN_ASSUMED.contains(name);
    let lacking: Vec<&str> = detect().into_iter().filter(is_suspect).map(|(name, _)| name).collect();
    (!lacking.is_empty())
        .then(|| format!("this CPU lacks {}, which the library may need", lacking.join(", ")))
}

#[allow(unused_macros, reason = "not every architecture has such a macro")]
macro_rules! detected {
    ($detect:ident: $($name:tt)*) => { vec![$(($name, std::arch::$detect!($name))),*] };
}

#[allow(unreachable_code, reason = "the last line is for the other architectures")]
fn detect() -> Vec<(&'static str, bool)> {
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    return detected!(is_x86_feature_detected: "sse4.2" "avx" "avx2" "fma" "f16c" "avxvnni" "avx512f" "avx512vnni");
    #[cfg(target_arch = "aarch64")]
    return detected!(is_aarch64_feature_detected: "neon" "lse" "fp16" "dotprod" "i8mm" "bf16" "sve" "sve2");
    #[cfg(all(target_arch = "arm", any(target_os = "linux", target_os = "android")))]
    {
        // SAFETY: only reads the process's auxiliary vector.
        let capabilities = unsafe { getauxval(AT_HWCAP) };
        const AT_HWCAP: libc::c_ulong = 16;
        unsafe extern "C" {
            fn getauxval(key: libc::c_ulong) -> libc::c_ulong;
        }
        let bits = [("neon", 12), ("vfpv4", 16), ("idiva", 17)];
        return bits.map(|(name, bit)| (name, capabilities >> bit & 1 == 1)).into();
    }
    Vec::new()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_known_bug_can_name_every_feature_that_is_detected() {
        for (name, _) in super::detect() {
            assert!(super::FEATURES.contains(&name), "{name}");
        }
    }
}
