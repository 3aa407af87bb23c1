//! Text that is wider than `format!` can pad.

use crate::common::model::{one_op, ops, tensor, types};
use crate::common::{Run, Suite, invoke, runner};

#[test]
fn coverage_lists_a_very_long_custom_op_name() {
    let name = "n".repeat(70_000);
    let model = one_op(ops::CUSTOM, &["x", "y"].map(|name| tensor(name, types::F32, &[1])))
        .build_with_custom_op(&name);
    let folder = tempfile::tempdir().unwrap();
    let suite = Suite::new().passing("neg").case("custom", &model, &invoke(&[], &[("y", "0")]));
    let run = runner().arg("coverage").arg(suite.zip(folder.path().join("op.zip"))).run().expect(0);
    assert!(run.stdout.contains(&format!("{name} (custom)")), "{run:?}");
    assert!(run.stdout.len() < 2 * name.len(), "the other rows are padded to its length");
}

#[test]
fn a_difference_with_a_very_long_index_is_a_mismatch() {
    let model = one_op(ops::NEG, &["x", "y"].map(|name| tensor(name, types::F32, &[1; 40_000])));
    let folder = tempfile::tempdir().unwrap();
    let suite = Suite::new().case("deep", &model.build(), &invoke(&[("x", "1")], &[("y", "5")]));
    let run = runner().arg(suite.zip(folder.path().join("op.zip"))).jsonl().expect(1);
    assert_eq!(run.column("outcome"), ["mismatch"], "{run:?}");
}
