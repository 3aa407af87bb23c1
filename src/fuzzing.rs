//! What the targets in `.ci/fuzz` call. A finding is a panic, a hang or a huge allocation.

use bytes::Bytes;
use tflite_model::{Cutter, Expose, Graph};

use crate::cases::manifest::Manifest;
use crate::cases::{Data, Limits, Step, archive};
use crate::tensor::{ElementType, text};

const LIMITS: Limits = Limits { entry_size: 1 << 20, tensor_size: 1 << 20, total_size: 1 << 20 };

pub fn spec(bytes: &[u8]) {
    let Ok(spec) = crate::cases::spec::parse(&Bytes::copy_from_slice(bytes)) else { return };
    for step in spec.steps {
        let Step::Invoke(invoke) = step else { continue };
        for (_, data) in invoke.inputs.iter().chain(&invoke.outputs) {
            let Data::Text(values) = data else { continue };
            ElementType::ALL.iter().for_each(|element_type| _ = text::decode(values, *element_type));
        }
    }
}

pub fn manifest(bytes: &[u8]) {
    let manifest = Manifest::parse(bytes);
    for index in 0..manifest.len() {
        let name = archive::entry_name(manifest.line(index).split().0);
        let inside = name.trim_start_matches("../");
        assert!(
            !name.starts_with('/') && !inside.contains("/../"),
            "{name:?} could leave its suite unnoticed"
        );
        archive::stem(&name).and_then(crate::cases::label::drawing);
    }
}

/// Results files, and the other text that users store.
pub fn results(bytes: &[u8]) {
    let text = crate::util::text::decode(bytes);
    let events = crate::report::parse_results(text.as_bytes()).collect::<anyhow::Result<_>>();
    if let Ok(joined) = events.and_then(crate::report::Joined::of_one_run) {
        joined.write_merged(&mut std::io::sink()).unwrap();
    }
    if let Ok(bugs) = crate::verdict::KnownBugs::parse(&text, crate::verdict::Backends::Stock) {
        bugs.find(&crate::verdict::Candidate::named("add_type=int8,shape=[2,3],seed=1,n=0"), None);
    }
    if let Ok(baseline) = crate::verdict::Baseline::parse(&text) {
        crate::verdict::Baseline::parse(&baseline.to_text()).unwrap();
    }
}

pub fn onnx(bytes: &[u8]) {
    crate::cases::onnx::read_as_every_format(bytes);
}

pub fn model(bytes: &[u8]) {
    let Ok(graph) = Graph::read(&Bytes::copy_from_slice(bytes)) else { return };
    let _ = (graph.inputs(), graph.outputs(), graph.write());
    let cutter = Cutter::new(&graph);
    for op in cutter.checkable_ops().into_iter().take(3) {
        graph.main().ops[op].options_json();
        let _ = cutter.cut(&cutter.ancestry(&[op]), Expose::All);
    }
}

pub fn exact(bytes: &[u8]) {
    tflite_exact::arbitrary::evaluate(bytes);
}

pub fn micro(bytes: &[u8]) {
    crate::backend::micro::fuzzing::run_case_on_board_that_says(bytes);
}

/// Zips, tars and `.litertlm` files.
pub fn archive(bytes: &[u8]) {
    let bytes = Bytes::copy_from_slice(bytes);
    let _ = tflite_model::litertlm::models(&bytes);
    let Ok(opened) = archive::open_bytes(bytes, None, LIMITS) else { return };
    opened.entries().unwrap_or_default().iter().for_each(|name| _ = opened.read(name));
}

/// The files of `--input`.
pub fn input(bytes: &[u8]) {
    crate::cases::read_as_every_input(&Bytes::copy_from_slice(bytes), LIMITS);
}

pub fn adapter(bytes: &[u8]) {
    crate::backend::adapter::read_replies(bytes);
}
