//! The kinds of op in the user's models.

use std::collections::BTreeMap;

use serde::Serialize;
use tflite_model::{Graph, OpKind};

use super::text::table;
use crate::util::text::{counted, printable};

#[derive(Default)]
pub struct ModelOps {
    pub models: usize,
    /// How many ops of each kind the models have.
    counts: BTreeMap<OpKind, usize>,
}

impl ModelOps {
    pub fn is_empty(&self) -> bool {
        self.models == 0
    }

    pub fn add(&mut self, graph: &Graph) {
        self.models += 1;
        for (kind, count) in graph.op_kinds() {
            *self.counts.entry(kind).or_default() += count;
        }
    }

    pub fn to_text(&self) -> String {
        let mut rows = vec![["op", "count", "version", "types", ""].map(String::from)];
        rows.extend(self.counts.iter().map(|(OpKind { op, version, types }, count)| {
            [printable(op).into(), count.to_string(), version.to_string(), types.clone(), String::new()]
        }));
        format!(
            "{}\n{}: {} of {}\n",
            table(&rows),
            counted(self.models, "model"),
            counted(self.counts.values().sum(), "op"),
            counted(self.counts.len(), "kind")
        )
    }
}

impl Serialize for ModelOps {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Row<'a> {
            #[serde(flatten)]
            kind: &'a OpKind,
            count: usize,
        }
        serializer.collect_seq(self.counts.iter().map(|(kind, &count)| Row { kind, count }))
    }
}
