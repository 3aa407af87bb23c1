//! The assertions on errors and on text.

use std::error::Error;

use regex::Regex;

use super::error::{AssertionError, Checked};

type Cause = dyn Error + 'static;

/// Called as a method, so that `anyhow::Error`, `Box<dyn Error>` and `String` get here by dereferencing.
pub trait AsCause {
    fn check_as_cause(&self, check: &mut dyn FnMut(Option<&Cause>) -> Checked) -> Checked;
}

macro_rules! causes {
    ($([$($generics:tt)*] $error:ty),*) => {$(
        impl<$($generics)*> AsCause for $error {
            fn check_as_cause(&self, check: &mut dyn FnMut(Option<&Cause>) -> Checked) -> Checked {
                check(Some(self))
            }
        }
    )*};
}
causes!([E: Error + 'static] E, [] dyn Error, [] dyn Error + Send, [] dyn Error + Send + Sync);

impl AsCause for str {
    fn check_as_cause(&self, check: &mut dyn FnMut(Option<&Cause>) -> Checked) -> Checked {
        check(Some(&*Box::<Cause>::from(self)))
    }
}

fn chain(error: Option<&Cause>) -> impl Iterator<Item = &Cause> {
    std::iter::successors(error, |cause| (*cause).source())
}

/// `error` is `None` where the result was `Ok`.
fn verdict(holds: bool, wanted: &str, error: Option<&Cause>) -> Checked {
    if holds {
        return Ok(());
    }
    let labels = std::iter::once("error").chain(std::iter::repeat("caused by"));
    let causes = labels.zip(chain(error)).map(|(label, cause)| format!("{label}: {cause}"));
    let details = causes.chain(error.is_none().then(|| "the result is Ok".into()));
    Err(AssertionError::new(format!("expected an error that {wanted}"), details))
}

pub fn error_matches(error: Option<&Cause>, pattern: &str) -> Checked {
    let regex = Regex::new(pattern)
        .map_err(|why| AssertionError::new("the pattern is not a regex", [why.to_string()]))?;
    let texts: Vec<String> = chain(error).map(ToString::to_string).collect();
    let holds = texts.iter().any(|text| regex.is_match(text)) || regex.is_match(&texts.join(": "));
    verdict(holds && error.is_some(), &format!("matches `{pattern}`"), error)
}

pub fn error_satisfies(error: Option<&Cause>, predicate: impl FnMut(&Cause) -> bool) -> Checked {
    verdict(chain(error).any(predicate), "satisfies the predicate", error)
}

pub fn starts_with(text: impl AsRef<str>, prefix: impl AsRef<str>) -> Checked {
    let (text, prefix) = (text.as_ref(), prefix.as_ref());
    if text.starts_with(prefix) {
        return Ok(());
    }
    let details = [format!("text:   {text:?}"), format!("prefix: {prefix:?}")];
    Err(AssertionError::new("the text does not start with the prefix", details))
}
