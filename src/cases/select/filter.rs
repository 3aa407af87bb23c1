//! `--gtest_filter=POSITIVE:POSITIVE-NEGATIVE:NEGATIVE`.

use foldhash::HashSet;
use memchr::memmem::Finder;
use wildmatch::WildMatch;

#[derive(Clone, Debug)]
pub struct Filter {
    positive: Patterns,
    negative: Patterns,
}

#[derive(Clone, Debug, Default)]
struct Patterns {
    /// Schedulers pass thousands of whole names at once.
    whole_names: HashSet<String>,
    globs: Vec<Glob>,
}

#[derive(Clone, Debug)]
struct Glob {
    pattern: WildMatch,
    /// Its longest stretch with no wildcard, which rules most names out cheaply.
    literal: Finder<'static>,
}

impl Filter {
    pub fn parse(text: &str) -> Self {
        let (positive, negative) = text.split_once('-').unwrap_or((text, ""));
        Self {
            positive: Patterns::parse(if positive.is_empty() { "*" } else { positive }),
            negative: Patterns::parse(negative),
        }
    }

    pub fn matches(&self, test: &str) -> bool {
        self.positive.matches(test) && !self.negative.matches(test)
    }

    /// Whether it excludes a test on purpose: by a negative pattern, or by listing other tests by their whole
    /// names, as a scheduler does.
    pub fn rules_out(&self, test: &str) -> bool {
        self.negative.matches(test) || (self.positive.globs.is_empty() && !self.positive.matches(test))
    }
}

impl Patterns {
    fn parse(list: &str) -> Self {
        let mut patterns = Self::default();
        for pattern in list.split(':') {
            if pattern.contains(['*', '?']) {
                let literal = pattern.split(['*', '?']).max_by_key(|part| part.len()).unwrap_or_default();
                patterns.globs.push(Glob {
                    pattern: WildMatch::new(pattern),
                    literal: Finder::new(literal).into_owned(),
                });
            } else {
                patterns.whole_names.insert(pattern.into());
            }
        }
        patterns
    }

    fn matches(&self, test: &str) -> bool {
        self.whole_names.contains(test)
            || self
                .globs
                .iter()
                .any(|glob| glob.literal.find(test.as_bytes()).is_some() && glob.pattern.matches(test))
    }
}

#[cfg(test)]
mod tests {
    use super::Filter;

    #[test]
    fn patterns_match_whole_names_and_negatives_win() {
        let kept =
            |filter: &str| ["a.add", "a.add2", "a.mul"].map(|test| Filter::parse(filter).matches(test));
        assert_eq!(kept("a.add"), [true, false, false]);
        assert_eq!(kept("add"), [false, false, false]);
        assert_eq!(kept("*add?:*mul"), [false, true, true]);
        assert_eq!(kept("*add*-*2"), [true, false, false]);
        assert_eq!(kept("-*2:a.mul"), [true, false, false]);
        assert_eq!(kept(""), [true, true, true]);
    }
}
