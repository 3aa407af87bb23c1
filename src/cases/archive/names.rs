//! One spelling for the names of entries, whichever program packed them.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

/// Forward slashes, composed accents, no leading slash and no `.` parts. A name that leaves its root
/// starts with `../`.
pub fn entry_name(name: &str) -> Cow<'_, str> {
    let starts_oddly = |at: usize| matches!(name.as_bytes().get(at), Some(b'/' | b'.'));
    let mut separators = memchr::memchr2_iter(b'/', b'\\', name.as_bytes());
    if name.is_ascii()
        && !starts_oddly(0)
        && separators.all(|at| name.as_bytes()[at] == b'/' && !starts_oddly(at + 1))
    {
        return Cow::Borrowed(name);
    }
    let mut parts = Vec::new();
    for part in name.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    Cow::Owned(parts.join("/").nfc().collect())
}

/// Finder's side files, and upstream's second copy of the inputs, are never read.
pub(super) fn is_ignored(name: &str) -> bool {
    let is_finder_file = |part: &str| part.starts_with("__MACOSX") || part.starts_with("._");
    let mut separators = memchr::memchr2_iter(b'/', b'\\', name.as_bytes());
    name.ends_with(".inputs") || is_finder_file(name) || separators.any(|at| is_finder_file(&name[at + 1..]))
}

/// The name with no extension, if it has an archive's.
pub fn stem(name: &str) -> Option<&str> {
    [".zip", ".tar.gz", ".tgz", ".tar"].iter().find_map(|extension| {
        let (stem, end) = name.split_at_checked(name.len().checked_sub(extension.len())?)?;
        end.eq_ignore_ascii_case(extension).then_some(stem)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_a_name_agree() {
        for name in ["a/é.bin", "/a/é.bin", "./a//e\u{301}.bin", "a\\b\\..\\é.bin"] {
            assert_eq!(entry_name(name), "a/é.bin");
        }
        assert_eq!(entry_name("a/../../../b"), "../../b");
    }
}
