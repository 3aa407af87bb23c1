//! Upstream's test names, made unique.

use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};

pub const TEST_SUITE: &str = "tests/OpsTest";
pub const TEST_CASE: &str = "RunZipTests";

/// Upstream's name for a case, with `_2` and so on after it for the later ones of the same name.
pub fn test_name(case_name: &str, twin: u32) -> String {
    let mut name = Vec::with_capacity(case_name.len() + 40);
    [TEST_SUITE, ".", TEST_CASE, "/_"].iter().for_each(|part| name.extend(part.as_bytes()));
    name.extend(case_name.bytes().map(|byte| if byte.is_ascii_alphanumeric() { byte } else { b'_' }));
    if twin > 1 {
        name.extend(format!("_{twin}").bytes());
    }
    String::from_utf8(name).unwrap_or_default()
}

/// For each of `count` items, the least number from 1 that makes `spell(item, number)` unique.
/// A name that occurs naturally is never given to another item.
pub fn number_twins<T: Hash>(count: usize, spell: impl Fn(usize, u32) -> T) -> Vec<u32> {
    // Only hashes are kept, for memory's sake. A collision would cost no more than a needless number.
    let hash = |item, twin| FixedState::default().hash_one(spell(item, twin));
    let natural: Vec<u64> = (0..count).map(|item| hash(item, 1)).collect();
    let mut taken: HashSet<u64> = natural.iter().copied().collect();
    let mut last_twin: HashMap<u64, u32> = HashMap::default();
    let number = |(item, name): (usize, &u64)| {
        let twin = last_twin.entry(*name).or_default();
        *twin += 1;
        while *twin > 1 && !taken.insert(hash(item, *twin)) {
            *twin += 1;
        }
        *twin
    };
    natural.iter().enumerate().map(number).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colliding_names_are_numbered_around_natural_ones() {
        let cases = ["a=1", "a-1", "a_1_2", "a.1"];
        let twins = number_twins(cases.len(), |case, twin| test_name(cases[case], twin));
        assert_eq!(twins, [1, 3, 1, 4]);
        assert_eq!(test_name("neg_shape=[5]", 1), "tests/OpsTest.RunZipTests/_neg_shape__5_");
    }
}
