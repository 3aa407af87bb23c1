use proptest::prelude::*;

use super::*;
use crate::seeded;

fn parse_text(text: &str) -> Result<Spec> {
    parse(&Bytes::from(text.to_owned()))
}

fn text(value: &str) -> Data {
    Data::Text(Bytes::from(value.to_owned()))
}

#[test]
fn the_older_form_binds_by_position() {
    let spec = parse_text(
        r#"load_model: a=[1,2].bin init_state: "3, 4" reshape { input: "" input: "2,3" }
           invoke { input: "1" output: "2" input: "3" output_shape: "" }"#,
    );
    let invoke = Invoke {
        inputs: vec![(Port::Position(0), text("1")), (Port::Position(1), text("3"))],
        outputs: vec![(Port::Position(0), text("2"))],
        output_shapes: vec![(Port::Position(0), vec![])],
        ..Invoke::default()
    };
    let steps = vec![
        Step::ZeroState(vec!["3".into(), "4".into()]),
        Step::Reshape(vec![(Port::Position(0), vec![]), (Port::Position(1), vec![2, 3])]),
        Step::Invoke(invoke),
    ];
    assert_eq!(
        spec.unwrap(),
        Spec {
            model: "a=[1,2].bin".into(),
            tolerance: None,
            steps,
            bounds: vec![vec![]],
            warnings: Vec::new()
        }
    );
}

#[test]
fn errors_are_named_with_their_line() {
    for (spec, want) in [
        ("load_model: m\ninvoke {\n output { key: \"y\" } }", "line 3: \"output\" needs exactly one value"),
        ("load_model: m\n}", "line 2: expected the name of a field, found \"}\""),
        ("load_model: m\nreshape { input: \"1,-1\" }", "line 2: \"1,-1\" is not a shape"),
        ("invoke { }", "line 1: the spec has no load_model, so it names no model"),
        (&"a {".repeat(10_000), "line 1: blocks nest deeper than the limit of 16"),
    ] {
        assert_eq!(parse_text(spec).unwrap_err().to_string(), want);
    }
}

fn bindings() -> impl Strategy<Value = Vec<(String, String)>> {
    prop::collection::vec(("[a-z{}:/ é]{0,6}", "[-0-9.,]{0,12}"), 0..4)
}

fn written(inputs: &[(String, String)], outputs: &[(String, String)], gap: &str) -> String {
    let mut tokens = vec!["load_model : \"m\" later { x : y z { } } invoke {".replace(' ', gap)];
    for (name, list) in [("input", inputs), ("output", outputs)] {
        for (key, value) in list {
            tokens.push(format!("{name}{gap}{{key:{gap}\"{key}\"{gap}note:x{gap}value:\"{value}\"}}"));
        }
    }
    tokens.join(gap) + "}"
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn spacing_and_unknown_fields_change_nothing(inputs in bindings(), outputs in bindings(), gap in "[ \t\r\n\u{a0}\u{2003}\u{feff}]{1,3}") {
        let bound = |list: &[(String, String)]| list.iter().map(|(k, v)| (Port::Name(k.clone()), text(v))).collect();
        let invoke = Invoke { inputs: bound(&inputs), outputs: bound(&outputs), ..Invoke::default() };
        prop_assert_eq!(parse_text(&written(&inputs, &outputs, &gap)).unwrap().steps, [Step::Invoke(invoke)]);
    }

    #[test]
    fn a_spec_cut_anywhere_has_no_invoke(inputs in bindings(), outputs in bindings(), cut: prop::sample::Index) {
        let whole = Bytes::from(written(&inputs, &outputs, " "));
        if let Ok(spec) = parse(&whole.slice(..cut.index(whole.len()))) {
            prop_assert_eq!(spec.steps, []);
        }
    }

    #[test]
    fn token_soup_is_read_or_refused_with_a_line(soup in r#"(invoke|input|key|load_model|[{}:" \n1é]){0,30}"#) {
        if let Err(message) = parse_text(&soup) {
            prop_assert!(message.to_string().starts_with("line "));
        }
    }
}
