//! Ranks an op's cases, so that any first few are the best sample of them all.
//!
//! Each combination of types gets its turn before any gets a second. Its first case is its plainest, because that is
//! the one that a delegate is most likely to take. Further versions, and the cases beyond the op's limits, come last.

use indexmap::IndexMap;
use tflite_generate::{BEYOND, ClassValue, Series};
use tflite_model::TensorType::{Float16, Float32, Int8, Int16, Uint8};

use super::Entry;
use crate::cases::Classes;

/// Sets each entry's `depth`, and keeps the best `count` of them. Those stay in the order of their numbers.
pub(super) fn keep_best(entries: &mut Vec<Entry>, series: &Series, count: usize) {
    let mut by_form = IndexMap::<_, Vec<Entry>>::new();
    let (further, within): (Vec<_>, Vec<_>) = entries
        .drain(..)
        .partition(|entry| [BEYOND, "version"].iter().any(|key| entry.classes.get(key).is_some()));
    for entry in within {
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
    let depths = ranked.last().map_or(0, |(_, entry)| entry.depth + 1)..;
    let further = depths.zip(further).map(|(depth, entry)| Entry { depth, ..entry });
    entries.extend(ranked.into_iter().map(|(_, entry)| entry).chain(further).take(count));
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
        ("folded", _) => 2 * OFTEN_DECLINED,
        ("threads", _) => 1,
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
