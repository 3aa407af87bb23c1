//! `--adapter`. `.ci/checks/adapters.sh` installs what these tests need, and runs them.
#![cfg(target_os = "linux")]

mod contract;
mod litert;
mod survival;

use std::process::Command;

use crate::common::model::{one_op, ops, tensor, types};
use crate::common::{Suite, invoke};

/// An adapter for NEG. `{load}` and `{invoke}` are lines of Python, which see `path` and the first input, `x`.
const NEGATE: &str = "
import os, signal, subprocess, sys, time
import numpy
def load(path):
    is_cursed = b'cursed' in open(path, 'rb').read()
    {load}
    def invoke(inputs):
        if not inputs: raise NotImplementedError
        x = inputs[0]
        {invoke}
        return [-x]
    return invoke
";

/// A folder with `a.py` and `a.zip`, whose middle case has a tensor that is called `cursed`.
struct Desk(tempfile::TempDir);

impl Desk {
    fn new(source: &str) -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        std::fs::write(desk.path("a.py"), source).unwrap();
        std::fs::create_dir(desk.path("tmp")).unwrap();
        let model = one_op(ops::NEG, &[tensor("x", types::F32, &[1]), tensor("cursed", types::F32, &[1])]);
        let steps = invoke(&[("x", "1")], &[("cursed", "-1")]);
        Suite::new()
            .passing("before")
            .case("cursed", &model.build(), &steps)
            .passing("after")
            .zip(desk.path("a.zip"));
        desk
    }

    fn negating(load: &str, invoke: &str) -> Self {
        Self::new(&NEGATE.replace("{load}", load).replace("{invoke}", invoke))
    }

    fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    /// It has no library, and may fetch none.
    fn runner(&self, line: &str) -> Command {
        let mut command = crate::common::bare_runner();
        command.args(line.split_whitespace()).args(["--adapter=a.py", "--offline"]).current_dir(&self.0);
        command.env("TMPDIR", self.path("tmp")).env("XDG_CACHE_HOME", self.path("cache"));
        command
    }
}
