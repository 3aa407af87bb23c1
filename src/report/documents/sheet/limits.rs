//! What a delegate demands of an op, as far as the classes of the cases that it took and declined show.

use std::collections::{BTreeMap, BTreeSet};

use tflite_generate::{BEYOND, ClassValue};

use crate::cases::label;
use crate::report::CaseResult;

/// A delegate cannot see these, or they are the sheet's own rows, or another class says the same.
const NO_LIMITS: [&str; 9] =
    ["type", "weights", "values", "operands", "threads", "folded", "version", BEYOND, label::FAULT];

/// One declined case is no evidence.
const FEWEST_CASES: usize = 2;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Feature {
    Word(String),
    Number(i64),
}

type Features<'a> = BTreeMap<&'a str, Feature>;

/// The fewest limits that explain most of the declined cases, and that no taken case breaks.
pub fn limits(taken: &[&CaseResult], declined: &[&CaseResult]) -> Vec<String> {
    let [taken, mut unexplained] =
        [taken, declined].map(|cases| Vec::from_iter(cases.iter().map(|case| features(case))));
    let mut seen = BTreeMap::<&str, BTreeSet<Feature>>::new();
    unexplained.iter().flat_map(Features::keys).for_each(|key| _ = seen.entry(key).or_default());
    taken.into_iter().flatten().for_each(|(key, feature)| _ = seen.entry(key).or_default().insert(feature));
    let breaks =
        |key: &str, case: &Features| case.get(key).filter(|feature| is_beyond(feature, &seen[key])).cloned();
    let mut phrases = Vec::new();
    loop {
        let breaking = |key| Vec::from_iter(unexplained.iter().filter_map(|case| breaks(key, case)));
        let best = seen.keys().map(|key| (*key, breaking(key))).max_by_key(|(_, beyond)| beyond.len());
        let Some((key, beyond)) = best.filter(|(_, beyond)| beyond.len() >= FEWEST_CASES) else {
            return phrases;
        };
        phrases.push(phrase(key, &seen[key], &beyond.into_iter().collect()));
        // Where the axes happen to have one element, a case of any kind of broadcast has none, and is taken.
        unexplained.retain(|case| {
            if key == "broadcast" { !case.contains_key(key) } else { breaks(key, case).is_none() }
        });
    }
}

fn features(case: &CaseResult) -> Features<'_> {
    let number =
        |value: &ClassValue| if let ClassValue::Integer(number) = value { Some(*number) } else { None };
    let mut features = Features::new();
    for (key, value) in case.classes.iter().filter(|(key, _)| !NO_LIMITS.contains(key)) {
        let (key, feature) = match (key, value) {
            ("shape", ClassValue::List(axes)) => ("rank", Feature::Number(axes.len() as i64)),
            ("broadcast", _) if value.to_string() == "none" => continue,
            ("size", _) => {
                (key, Feature::Word(if value.to_string() == "empty" { "empty" } else { "other" }.into()))
            }
            ("filter" | "stride" | "dilation", ClassValue::List(sides)) => {
                (key, Feature::Number(sides.iter().filter_map(number).max().unwrap_or(0)))
            }
            (_, ClassValue::List(_)) => continue,
            (_, ClassValue::Integer(number)) => (key, Feature::Number(*number)),
            _ => (key, Feature::Word(value.to_string())),
        };
        features.insert(key, feature);
    }
    features
}

/// A number between two that were taken is no limit.
fn is_beyond(feature: &Feature, taken: &BTreeSet<Feature>) -> bool {
    match feature {
        Feature::Word(_) => !taken.contains(feature),
        Feature::Number(_) => {
            taken.first().is_some_and(|least| feature < least)
                || taken.last().is_some_and(|greatest| feature > greatest)
        }
    }
}

fn phrase(key: &str, taken: &BTreeSet<Feature>, beyond: &BTreeSet<Feature>) -> String {
    let words =
        |features: &BTreeSet<Feature>| {
            Vec::from_iter(features.iter().filter_map(|feature| {
                if let Feature::Word(word) = feature { Some(word.clone()) } else { None }
            }))
        };
    if let (Some(low @ Feature::Number(least)), Some(high @ Feature::Number(greatest))) =
        (taken.first(), taken.last())
    {
        let range = match (beyond.first() < Some(low), beyond.last() > Some(high)) {
            (true, true) if least == greatest => least.to_string(),
            (true, true) => format!("{least} to {greatest}"),
            (true, false) => format!("at least {least}"),
            (false, _) => format!("up to {greatest}"),
        };
        return match key {
            "rank" => format!("{range} axes"),
            "groups" | "dilation" if *greatest == 1 => format!("no {key}"),
            _ => format!("{key} {range}"),
        };
    }
    match (key, &*words(taken).join(" or ")) {
        ("second", "constant") => "constant weights".into(),
        ("parameters", "constant") => "constant parameters".into(),
        ("broadcast", "") => "no broadcasting".into(),
        ("broadcast", _) => format!("no broadcasting of the kind {}", words(beyond).join(" or ")),
        ("size", _) => "no empty tensors".into(),
        _ => format!("no {key}={}", words(beyond).join(" or ")),
    }
}
