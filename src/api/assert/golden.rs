//! Golden files: a value against the JSON that it once was.

use std::io::Write;
use std::path::Path;

use anyhow::Context;
use serde::Serialize;

use super::error::{AssertionError, Checked};
use super::message::{compare, tree_of};
use super::tree::Tree;
use crate::util::{files, text};

const UPDATE_VARIABLE: &str = "UPDATE_GOLDEN";

/// The fields that change from run to run.
pub struct IgnoredFields(Vec<String>);

impl IgnoredFields {
    pub fn new(fields: &[impl AsRef<str>]) -> Self {
        Self(fields.iter().map(|field| field.as_ref().into()).collect())
    }

    fn left_out_of(&self, mut tree: Tree) -> Tree {
        self.prune(&mut tree, &mut Vec::new());
        tree
    }

    fn prune(&self, tree: &mut Tree, path: &mut Vec<String>) {
        let mut keeps = |step: String, child: &mut Tree| {
            path.push(step);
            let is_kept = !self.0.iter().any(|field| matches_path(field, path));
            self.prune(child, path);
            path.pop();
            is_kept
        };
        match tree {
            Tree::Fields(fields) => fields.retain(|name, child| keeps(name.clone(), child)),
            Tree::List(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    // The item's place stays, so that those after it keep their numbers.
                    if !keeps(index.to_string(), item) {
                        *item = Tree::Null;
                    }
                }
            }
            _ => {}
        }
    }
}

/// A bare name is that field at any depth. With a dot it is a path from the top, where `*` is any one step.
fn matches_path(field: &str, path: &[String]) -> bool {
    if !field.contains('.') {
        return path.last().is_some_and(|name| name == field);
    }
    let steps: Vec<&str> = field.strip_prefix('.').unwrap_or(field).split('.').collect();
    steps.len() == path.len() && steps.iter().zip(path).all(|(step, name)| *step == "*" || step == name)
}

pub fn matches_file(
    value: &(impl Serialize + ?Sized),
    path: impl AsRef<Path>,
    ignored: IgnoredFields,
) -> Checked {
    let (got, path) = (ignored.left_out_of(tree_of(value)?), path.as_ref());
    let checked = match read(path) {
        Ok(want) => {
            compare(&format!("the value differs from {}", path.display()), &got, &ignored.left_out_of(want))
        }
        Err(why) => Err(AssertionError::new("there is no golden file to match", [format!("{why:#}")])),
    };
    match checked {
        Ok(()) => Ok(()),
        Err(_) if std::env::var_os(UPDATE_VARIABLE).is_some_and(|value| value == "1") => write(path, &got)
            .map_err(|why| AssertionError::new("the golden file was not updated", [format!("{why:#}")])),
        Err(error) => {
            Err(error.with_advice(format!("if the value is right, run with {UPDATE_VARIABLE}=1 to write it")))
        }
    }
}

fn read(path: &Path) -> anyhow::Result<Tree> {
    serde_json::from_str(&text::read(path)?).with_context(|| format!("{} is not JSON", path.display()))
}

fn write(path: &Path, tree: &Tree) -> anyhow::Result<()> {
    files::write_atomically(path, |file| Ok(writeln!(file, "{}", serde_json::to_string_pretty(tree)?)?))
}
