//! Ranks an op's cases, so that any first few are the best sample of them all.
//!
//! Each combination of types gets its turn before any gets a second. Its first case is its plainest, because that is
//! the one that a delegate is most likely to take.

use indexmap::IndexMap;
use tflite_generate::{ClassValue, Series};
use tflite_model::TensorType::{Float16, Float32, Int8, Int16, Uint8};

use super::Entry;
use crate::cases::Classes;

/// Sets each entry's `depth`, and keeps the best `count` of them. Those stay in the order of their numbers.
pub(super) fn keep_best(entries: &mut Vec<Entry>, series: &Series, count: usize) {
    let mut by_form = IndexMap::<_, Vec<Entry>>::new();
    for entry in entries.drain(..) {
        by_form.entry(series.form_key(entry.number)).or_default().push(entry);
    }
    let (mut ranked, mut types) = (Vec::new(), Vec::new());
    for mut of_form in by_form.into_values() {
        let plainest = (0..of_form.len()).min_by_key(|at| oddness(&of_form[*at].classes)).unwrap_or(0);
        of_form[..=plainest].rotate_right(1);
        let main_type = series.main_type(of_form[0].number);
        let rarity =
            [Float32, Int8, Uint8, Int16, Float16].iter().take_while(|common| **common != main_type).count();
        let earlier_forms = types.iter().filter(|earlier| **earlier == main_type).count();
        types.push(main_type);
        ranked.extend(
            (0..)
                .zip(of_form)
                .map(|(depth, entry)| ((depth, earlier_forms, rarity), Entry { depth, ..entry })),
        );
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    entries.extend(ranked.into_iter().take(count).map(|(_, entry)| entry));
    entries.sort_by_key(|entry| entry.number);
}

/// How far a case is from what converters usually write. What delegates most often decline counts most.
fn oddness(classes: &Classes) -> usize {
    const OFTEN_DECLINED: usize = 4;
    let is_one = |value: &ClassValue| *value == 1usize.into();
    let weight = |(key, value): (&str, &ClassValue)| match (key, value) {
        ("values" | "scales" | "size", ClassValue::Word(word)) => {
            OFTEN_DECLINED
                * usize::from(!["ordinary", "calibrated", "small", "tail", "model"].contains(&word.as_str()))
        }
        ("second" | "parameters", ClassValue::Word(word)) if word == "input" => OFTEN_DECLINED,
        ("layout", ClassValue::Word(word)) if word != "dense" => OFTEN_DECLINED,
        ("broadcast", ClassValue::Word(word)) if word != "none" => OFTEN_DECLINED,
        ("shape", ClassValue::List(axes)) if axes.len() > 4 => OFTEN_DECLINED,
        ("shape", ClassValue::List(axes)) => usize::from(![2, 4].contains(&axes.len())),
        ("dilation", ClassValue::List(steps)) => 2 * usize::from(!steps.iter().all(is_one)),
        ("groups" | "multiplier", count) => 2 * usize::from(!is_one(count)),
        ("bias", ClassValue::Word(word)) => usize::from(word != "present"),
        ("activation", ClassValue::Word(word)) => usize::from(word != "none"),
        _ => 0,
    };
    classes.iter().map(weight).sum()
}
