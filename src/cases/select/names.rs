//! Upstream's test names, made unique.

use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};

pub const TEST_SUITE: &str = "tests/OpsTest";
pub const TEST_CASE: &str = "RunZipTests";

/// Upstream's name for a case, with `_2` and so on after it for the later ones of the same name.
pub fn test_name(case_name: &str, number: u32) -> String {
    let mut name = Vec::with_capacity(case_name.len() + 40);
    [TEST_SUITE, ".", TEST_CASE, "/_"].iter().for_each(|part| name.extend(part.as_bytes()));
    name.extend(case_name.bytes().map(|byte| if byte.is_ascii_alphanumeric() { byte } else { b'_' }));
    if number > 1 {
        name.extend(format!("_{number}").bytes());
    }
    String::from_utf8(name).unwrap_or_default()
}

/// Whether a pattern is found in a case's name. As in known bugs, it may also expect a `/` before the name.
pub fn name_matches(pattern: &regex::Regex, case_name: &str) -> bool {
    pattern.is_match(case_name) || pattern.is_match(&format!("/{case_name}"))
}

/// Whether a name already ends in a number, as `a_2` does. Numbering a duplicate must not produce such a
/// name.
pub fn looks_numbered(case_name: &str) -> bool {
    let stem = case_name.trim_end_matches(|c: char| c.is_ascii_digit());
    stem.len() < case_name.len() && !stem.ends_with(|c: char| c.is_ascii_alphabetic())
}

/// Makes names unique, by numbering the later ones of each.
///
/// Only hashes are kept, to save memory. A collision would cost no more than a needless number.
pub struct UniqueNames {
    taken: HashSet<u64>,
    last_number: HashMap<u64, u32>,
}

impl UniqueNames {
    /// No duplicate is given one of the `reserved` names.
    pub fn new(reserved: impl Iterator<Item = impl Hash>) -> Self {
        Self { taken: reserved.map(|name| hash(&name)).collect(), last_number: HashMap::default() }
    }

    /// The least number from 1 for which `spell` gives a new name, and that name.
    pub fn number<T: Hash>(&mut self, spell: impl Fn(u32) -> T) -> (u32, T) {
        let mut name = spell(1);
        let number = self.last_number.entry(hash(&name)).or_default();
        *number += 1;
        while *number > 1 {
            name = spell(*number);
            if self.taken.insert(hash(&name)) {
                break;
            }
            *number += 1;
        }
        (*number, name)
    }
}

fn hash(name: &impl Hash) -> u64 {
    FixedState::default().hash_one(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colliding_names_are_numbered_around_natural_ones() {
        let cases = ["a=1", "a-1", "a_1_2", "a.1"];
        let reserved = cases.iter().filter(|case| looks_numbered(case)).map(|case| test_name(case, 1));
        let mut names = UniqueNames::new(reserved);
        assert_eq!(cases.map(|case| names.number(|number| test_name(case, number)).0), [1, 3, 1, 4]);
        assert_eq!(test_name("neg_shape=[5]", 1), "tests/OpsTest.RunZipTests/_neg_shape__5_");
    }
}
