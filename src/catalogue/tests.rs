use std::collections::BTreeSet;

use tflite_model::Graph;

use super::refusal::is_known_refusal;
use super::*;
use crate::backend::POISON;
use crate::cases::Case;
use crate::cases::generated::{Wanted, generated_suites};
use crate::compare::Difference;
use crate::tensor::Tensor;

fn probe(id: &str) -> Case {
    probe_of(KnownFault::named(id).unwrap()).unwrap()
}

fn having(id: &str) -> Confirmed {
    Confirmed {
        faults: Vec::from_iter(KnownFault::all().iter().position(|fault| fault.id == id)),
        ..Confirmed::default()
    }
}

#[test]
fn every_probe_has_the_trigger_of_its_fault() {
    let mut ids = BTreeSet::new();
    for fault in KnownFault::all() {
        assert!(ids.insert(&fault.id) && !fault.seen_in.is_empty(), "{}", fault.id);
        let (case, confirmed) = (probe(&fault.id), having(&fault.id));
        assert_eq!(
            Suspects::of(&case, &confirmed).unwrap().faults(None).next().map(|found| &found.id),
            Some(&fault.id)
        );
        assert!(fault.may_reach(&Graph::read(&case.model).unwrap()), "{}", fault.id);
    }
}

/// Otherwise a kernel that is wrong in some other way would pass for it.
#[test]
fn a_fault_that_may_give_any_value_records_one_or_says_why_it_cannot() {
    for fault in KnownFault::all() {
        let (case, confirmed) = (probe(&fault.id), having(&fault.id));
        let excuses_anything = Suspects::of(&case, &confirmed).unwrap().masking(None, &case).is_some();
        let has_other_sign = fault.strays()
            || fault.crashes()
            || fault.damage.difference.is_some()
            || fault.severity == crate::outcome::Severity::Edge;
        assert!(!excuses_anything || has_other_sign || !fault.probe_gives.is_empty(), "{}", fault.id);
    }
}

#[test]
fn a_fault_excuses_the_values_that_it_explains_and_no_other() {
    let (case, confirmed) = (probe("compiled_reshape_unwritten"), having("compiled_reshape_unwritten"));
    let suspects = Suspects::of(&case, &confirmed).unwrap();
    let expected = case.expected_values().next().unwrap().1.as_tensor().unwrap();
    let is_excused = |byte: u8| {
        let got =
            Tensor::new(expected.element_type(), expected.shape().into(), vec![byte; expected.bytes().len()])
                .unwrap();
        let judge = |mended: Tensor| (mended.bytes() != expected.bytes()).then(Difference::default);
        suspects
            .explain_values(None, Place { invoke: 0, output: 0, was_poisoned: true }, [&got, expected], judge)
            .is_ok()
    };
    assert!(is_excused(POISON) && !is_excused(POISON ^ 1));
}

#[test]
fn a_fault_excuses_nothing_in_a_kernel_that_is_broken() {
    let case = probe("softmax_empty");
    let broken =
        Confirmed { broken: Kernel::all_in(&Graph::read(&case.model).unwrap()), ..having("softmax_empty") };
    assert_eq!(Suspects::of(&case, &having("softmax_empty")).unwrap().crashing(None), ["softmax_empty"]);
    assert!(Suspects::of(&case, &broken).unwrap().crashing(None).is_empty());
}

#[test]
fn a_refusal_is_known_only_before_the_release_that_takes_the_op() {
    let graph = Graph::read(&probe("fully_connected_int4_packing").model).unwrap();
    let is_known = |release| is_known_refusal(release, "builtin", &graph, "any words");
    assert_eq!(["2.9.0", "2.14.1", "an unknown release"].map(is_known), [true, false, false]);
}

#[test]
fn a_misreading_excuses_the_misread_values_and_no_other() {
    let (case, confirmed) = (probe("scales_not_compared"), having("scales_not_compared"));
    let suspects = Suspects::of(&case, &confirmed).unwrap();
    let graph = Graph::read(&case.model).unwrap();
    let expected = crate::cases::editable::Subject { inputs: case.typed_inputs(&graph), graph }
        .evaluate()
        .unwrap()
        .remove(0)
        .remove(0);
    let copied = case.typed_inputs(&Graph::read(&case.model).unwrap())[0][0].bytes().to_vec();
    let is_excused = |bytes: Vec<u8>| {
        let got = Tensor::new(expected.element_type(), expected.shape().into(), bytes).unwrap();
        let judge = |mended: Tensor| (mended.bytes() != expected.bytes()).then(Difference::default);
        suspects
            .explain_values(
                None,
                Place { invoke: 0, output: 0, was_poisoned: true },
                [&got, &expected],
                judge,
            )
            .is_ok()
    };
    assert!(is_excused(copied.clone()));
    assert!(!is_excused(copied.iter().map(|byte| byte ^ 0x40).collect()));
}

#[test]
fn peepholes_may_give_any_value_only_where_they_are_read_past_their_end() {
    let wanted = Wanted { suites: vec!["lstm".into()], cases_per_op: Some(2000), ..Wanted::default() };
    let (suite, confirmed) = (generated_suites(&wanted)[0].clone(), having("lstm_peepholes"));
    let excuses_anything = |projection: &str| {
        let classes = ["type=int8,", projection, "peepholes=true", "size=small"];
        let is_wanted = |index: &usize| classes.iter().all(|class| suite.case_name(*index).contains(class));
        let case = suite.load((0..suite.case_count()).find(is_wanted).unwrap()).unwrap();
        Suspects::of(&case, &confirmed).unwrap().masking(None, &case).is_some()
    };
    assert_eq!(["projection=narrower", "projection=wider"].map(excuses_anything), [false, true]);
}

#[test]
fn a_fault_of_threads_excuses_nothing_on_one_thread() {
    let mut case = probe("conv_threads_whole_image");
    let mut graph = Graph::read(&case.model).unwrap();
    graph.set_threads(1);
    case.model = bytes::Bytes::from(graph.write().unwrap()).into();
    let is_suspected = |threads| {
        let confirmed = Confirmed { threads, ..having("conv_threads_whole_image") };
        Suspects::of(&case, &confirmed).unwrap().faults(None).count() > 0
    };
    assert_eq!([1, 2].map(is_suspected), [false, true]);
}

#[test]
fn the_cases_near_a_probe_depend_on_the_seed_and_mostly_keep_its_trigger() {
    let models = |seed| {
        let suite = suite(&Wanted { seed, ..Default::default() }).unwrap();
        let near = (0..suite.case_count())
            .filter(|index| suite.case_name(*index).contains("fault=xnn_transpose_twice,"));
        Vec::from_iter(near.map(|index| suite.load(index).unwrap()))
    };
    let (first, second, confirmed) = (models(1), models(2), having("xnn_transpose_twice"));
    let shapes = |cases: &[Case]| {
        Vec::from_iter(
            cases.iter().map(|case| Graph::read(&case.model).unwrap().main().tensors[0].shape.clone()),
        )
    };
    assert_eq!(first.len(), 3);
    assert_ne!(shapes(&first), shapes(&second));
    assert!(first.iter().all(|case| Suspects::of(case, &confirmed).unwrap().faults(None).count() > 0));
}
