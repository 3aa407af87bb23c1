//! Finds the parameters that failing cases share, such as `axis=0`.

use std::collections::BTreeMap;

use crate::util::text::counted;

const MOST_PATTERNS: usize = 4;
const MOST_TERMS: usize = 3;
/// Fewer failures than this share parameters by chance.
const FEWEST_TO_SPLIT: usize = 3;

/// Some failures, and what they all have.
#[derive(Debug, PartialEq)]
pub struct Pattern<'a> {
    /// Indices into the cases given to [`find`].
    pub failures: Vec<usize>,
    pub shared: Vec<&'a str>,
    /// How many cases have all of `shared`, failed or not.
    pub alike: usize,
}

impl Pattern<'_> {
    /// The words before and after the shared parameters.
    pub fn wording(&self) -> (String, String) {
        let (count, others) = (self.failures.len(), self.alike - self.failures.len());
        let all_have = if count == 2 { "both have".into() } else { format!("all {count} have") };
        match (self.shared.is_empty(), others) {
            (true, 0) => ("every case of this op".into(), String::new()),
            (true, _) if count == 1 => (format!("one of {}", counted(self.alike, "case")), String::new()),
            (true, _) => {
                (format!("{count} of {} cases, with no parameter to mark them", self.alike), String::new())
            }
            (false, 0) => (all_have, "no other case does".into()),
            (false, 1) => (all_have, "so does 1 other case".into()),
            (false, _) => (all_have, format!("so do {others} other cases")),
        }
    }
}

/// Splits `failures` into a few patterns. `cases` holds the parameters of every case of one suite.
pub fn find<'a>(cases: &[Vec<&'a str>], mut failures: Vec<usize>) -> Vec<Pattern<'a>> {
    let mut patterns = Vec::new();
    while !failures.is_empty() {
        let whole = narrow(cases, failures.clone());
        let may_split = whole.shared.is_empty() && patterns.len() + 1 < MOST_PATTERNS;
        let Some(marker) = may_split.then(|| best_marker(cases, &failures)).flatten() else {
            patterns.push(whole);
            break;
        };
        let marked;
        (marked, failures) = failures.iter().partition(|case| cases[**case].contains(&marker));
        patterns.push(narrow(cases, marked));
    }
    patterns
}

fn frequencies<'a>(cases: &[Vec<&'a str>], among: impl Iterator<Item = usize>) -> BTreeMap<&'a str, usize> {
    let mut counts = BTreeMap::new();
    among.flat_map(|case| &cases[case]).for_each(|parameter| *counts.entry(*parameter).or_default() += 1);
    counts
}

/// Adds the shared parameter that leaves the fewest other cases, for as long as one leaves notably fewer.
fn narrow<'a>(cases: &[Vec<&'a str>], failures: Vec<usize>) -> Pattern<'a> {
    let mut common = cases[failures[0]].clone();
    common.retain(|parameter| {
        failures.len() > 1 && failures.iter().all(|case| cases[*case].contains(parameter))
    });
    let (mut shared, mut alike) = (Vec::new(), Vec::from_iter(0..cases.len()));
    while shared.len() < MOST_TERMS {
        let having = |parameter: &&str| alike.iter().filter(|case| cases[**case].contains(parameter)).count();
        let best = common.iter().copied().min_by_key(having);
        let Some(best) = best.filter(|best| having(best) * 10 <= alike.len() * 9) else { break };
        alike.retain(|case| cases[*case].contains(&best));
        shared.push(best);
    }
    Pattern { failures, shared, alike: alike.len() }
}

/// The parameter that marks the most failures most surely, if its cases fail well above the suite's rate.
fn best_marker<'a>(cases: &[Vec<&'a str>], failures: &[usize]) -> Option<&'a str> {
    let everywhere = frequencies(cases, 0..cases.len());
    let usual_rate = failures.len() as f64 / cases.len() as f64;
    let scored =
        frequencies(cases, failures.iter().copied()).into_iter().filter_map(|(parameter, failed)| {
            let rate = failed as f64 / everywhere[parameter] as f64;
            let stands_out =
                failed >= FEWEST_TO_SPLIT && rate >= (1.0 + usual_rate) / 2.0 && rate > usual_rate;
            stands_out.then_some((failed as f64 * rate * rate, parameter))
        });
    scored.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, parameter)| parameter)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cases::label::parameters;

    /// What is shared by each pattern among the failures of a 4 x 4 x 2 grid.
    fn found(fails: impl Fn(&str) -> bool) -> Vec<(usize, String)> {
        let name = |n: usize| format!("op_a={},b=[{},1],c={},same=1", n % 4, n / 4 % 4, n / 16);
        let names: Vec<String> = (0..32).map(name).collect();
        let cases: Vec<_> = names.iter().map(|name| parameters("op", name)).collect();
        let patterns = find(&cases, (0..32).filter(|case| fails(&names[*case])).collect());
        patterns.iter().map(|pattern| (pattern.failures.len(), pattern.shared.join(" "))).collect()
    }

    #[test]
    fn only_what_sets_failures_apart_is_named() {
        assert_eq!(found(|name| name.contains("a=2") && name.contains("c=1")), [(4, "a=2 c=1".into())]);
        assert_eq!(found(|_| true), [(32, String::new())]);
    }

    #[test]
    fn two_causes_make_two_patterns() {
        let patterns = found(|name| name.contains("a=2") || name.contains("b=[3,1]"));
        assert_eq!(patterns, [(8, "b=[3,1]".into()), (6, "a=2".into())]);
    }
}
