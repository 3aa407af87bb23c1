//! The probes, and cases that are drawn near them, as the suite `catalogue`.

use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result};
use bytes::Bytes;
use regex::Regex;
use tflite_generate::BEYOND;
use tflite_model::Graph;

use super::KnownFault;
use super::facts::Site;
use super::fault::FAULTS_BY_OP;
use super::refusal::REFUSALS;
use crate::cases::archive::{self, Archive};
use crate::cases::editable::{MOST_GROWTH, Subject, nearby};
use crate::cases::generated::{CATALOGUE, Wanted};
use crate::cases::select::Plan;
use crate::cases::{Case, Limits, Suite, label, read_op_case};
use crate::outcome::{Fault, Severity};

/// How many cases are drawn near each probe. A library may have mended the probe's very case, and no other.
const NEIGHBOURS: u64 = 3;

static PROBES: LazyLock<Arc<dyn Archive>> = LazyLock::new(|| {
    let zip = Bytes::from_static(include_bytes!("../../docs/faults.zip"));
    archive::open_bytes(zip, None, Limits::default()).expect("a test reads the same zip")
});

/// Whether known faults may excuse a case. They do so in generated cases and in this repository's own. Any other
/// case may stand for a user's model, and must be right.
pub fn covers(plan: &Plan, position: usize) -> bool {
    static OURS: LazyLock<Regex> = LazyLock::new(|| {
        let edge_case = r"edge_\w+_dtype=tf\.\w+,values='\w+'";
        // Upstream's cases of this op have similar names, and other values.
        let normalization =
            r"local_response_norm_alpha=(0\.01|0\.1|1\.0),.*,input_shape=\[(1,1,6,2|2,3,4,7)\]";
        Regex::new(&format!("^({edge_case}|{normalization})")).expect("it is a constant")
    });
    plan.drawing(position).is_some() || OURS.is_match(plan.case_name(position))
}

/// The small case that shows a fault.
pub fn probe_of(fault: &KnownFault) -> Result<Case> {
    let read = |path: &str| PROBES.read(path);
    read_op_case(&read, &format!("cases/{}", fault.id), "", Limits::default())
        .with_context(|| format!("the probe {}", fault.id))
}

struct Probes(Vec<Probe>);

#[derive(Clone)]
struct Probe {
    fault: &'static KnownFault,
    /// It begins as that of a generated case does, so that filters and known bugs for its op and type match it.
    name: String,
    graph: Arc<Graph>,
    /// The seed of a case that is drawn near the probe. `None` for the probe itself.
    near: Option<u64>,
}

/// The probes that are wanted, and then their neighbours. `None` if there is none.
pub fn suite(wanted: &Wanted) -> Option<Arc<dyn Suite>> {
    // Workers inherit what is read before they are forked. A run replaces hundreds of them.
    LazyLock::force(&REFUSALS);
    LazyLock::force(&FAULTS_BY_OP);
    let fits = |fault, growth: usize| {
        let has_room = |room| probe_of(fault).is_ok_and(|case| (3 * growth * case.size()) as u64 <= room);
        wanted.max_case_size.is_none_or(has_room)
    };
    let probe = |fault: &'static KnownFault| {
        let model = PROBES.read(&format!("cases/{}.bin", fault.id)).ok()?;
        let graph = Graph::read(&model).ok()?;
        let site = Site::all(&graph, &[]).find(|site| fault.ops().any(|op| op == site.op.code))?;
        let main_type = site.main()?.tensor_type;
        let is_wanted = (wanted.types.is_empty() || wanted.types.contains(&main_type))
            && !(wanted.only_ordinary && fault.severity == Severity::Edge)
            && fits(fault, 1);
        let op =
            if graph.main().ops.len() > 1 { tflite_generate::GRAPHS.into() } else { site.op.code.name() };
        let weights =
            site.weights().map(|weights| format!(",weights={}", weights.type_name())).unwrap_or_default();
        let beyond = fault.beyond.as_ref().map(|limit| format!(",{BEYOND}={limit}")).unwrap_or_default();
        let name = format!("{op}_type={}{weights}{beyond},{}={}", main_type.name(), label::FAULT, fault.id);
        is_wanted.then(|| Probe { fault, name: name.to_lowercase(), graph: Arc::new(graph), near: None })
    };
    let probes =
        Vec::from_iter(KnownFault::all().iter().filter(|_| wanted.has_suite(CATALOGUE)).filter_map(probe));
    let neighbour = |number: u64, probe: &Probe| Probe {
        name: format!("{},seed={},n={number}", probe.name, wanted.seed),
        near: Some(wanted.seed.wrapping_mul(NEIGHBOURS).wrapping_add(number)),
        ..probe.clone()
    };
    let roomy = Vec::from_iter(probes.iter().filter(|probe| fits(probe.fault, MOST_GROWTH)));
    let neighbours =
        (0..NEIGHBOURS).flat_map(|number| roomy.iter().map(move |probe| neighbour(number, probe)));
    let all = Vec::from_iter(
        probes.iter().cloned().chain(neighbours).take(wanted.cases_per_op.unwrap_or(usize::MAX)),
    );
    (!all.is_empty()).then(|| Arc::new(Probes(all)) as _)
}

impl Probe {
    fn load(&self) -> Result<Case> {
        let case = probe_of(self.fault)?;
        let Some(seed) = self.near else { return Ok(case) };
        nearby(Subject { inputs: case.typed_inputs(&self.graph), graph: Graph::clone(&self.graph) }, seed)
    }
}

impl Suite for Probes {
    fn name(&self) -> &str {
        CATALOGUE
    }

    fn case_count(&self) -> usize {
        self.0.len()
    }

    fn case_name(&self, index: usize) -> &str {
        &self.0[index].name
    }

    fn load(&self, index: usize) -> Result<Case, Fault> {
        self.0[index].load().map_err(|why| Fault::invalid(format!("{why:#}")))
    }

    fn graph(&self, index: usize) -> Option<Graph> {
        Some(Graph::clone(&self.0[index].graph))
    }

    /// They come last, since they are about the CPU kernels, and a run has tried them before it begins.
    fn depth(&self, _index: usize) -> usize {
        usize::MAX
    }

    fn generator(&self) -> Option<u32> {
        Some(tflite_generate::VERSION)
    }

    fn fingerprint(&self) -> u32 {
        PROBES.fingerprint("")
    }
}
