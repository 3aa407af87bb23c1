//! The faults that one case can show on this library, and which of its failures they explain.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tflite_model::{BuiltinOp, Graph, Subgraph};

use super::damage::{Number, Output, WrongValues};
use super::facts::Site;
use super::refusal::is_known_refusal;
use super::{Culprit, KnownFault};
use crate::backend::{Delegation, Extent, POISON};
use crate::cases::Case;
use crate::compare::{Difference, DifferenceKind};
use crate::tensor::{ElementType, Tensor};

/// What the probes have shown of a library.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Confirmed {
    /// The faults that it has, as positions in [`KnownFault::all`].
    pub faults: Vec<usize>,
    /// Their probes would crash, so they were not run. They excuse nothing, but a case may well crash of them.
    pub unprobed: Vec<usize>,
    /// These fail even where no known fault reaches, so none of their failures can be put down to one.
    pub broken: Vec<Kernel>,
    /// Its version and its CPU kernels, which say what it may refuse.
    pub release: String,
    pub kernels: String,
    /// What `--num_threads` says. A model may ask for more.
    pub threads: usize,
}

/// An op and the type of its main operand.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kernel(String, String);

impl Kernel {
    /// The kernels that compute a model.
    pub fn all_in(graph: &Graph) -> Vec<Self> {
        Site::all(graph, &[]).map(|site| Self::at(&site)).collect()
    }

    fn at(site: &Site) -> Self {
        Self(site.op.name().into(), site.main().map(|main| main.type_name()).unwrap_or_default())
    }
}

/// Why a problem is no news.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Excuse {
    /// It holds the fault's id.
    Fault(String),
    /// The release is known to refuse such an op.
    Refusal,
}

pub struct Suspects<'a> {
    confirmed: &'a Confirmed,
    graph: Graph,
    /// The model's inputs in each invoke.
    inputs: Vec<Vec<Tensor>>,
    /// Each fault, with the number of an op that has its trigger, counted through all the subgraphs.
    triggered: Vec<(&'static KnownFault, usize)>,
}

/// Where an output is in its case. Both are counted from 0.
#[derive(Clone, Copy)]
pub struct Place {
    pub invoke: usize,
    pub output: usize,
    /// Otherwise any value at all may be one that no kernel wrote.
    pub was_poisoned: bool,
}

impl<'a> Suspects<'a> {
    /// `None` if the model cannot be read.
    pub fn of(case: &Case, confirmed: &'a Confirmed) -> Option<Self> {
        let mut graph = Graph::read(&case.model).ok()?;
        graph.set_threads(graph.threads().max(confirmed.threads).try_into().unwrap_or(u8::MAX));
        let inputs = case.typed_inputs(&graph);
        let mut triggered = Vec::new();
        for (number, site) in Site::all(&graph, &[]).enumerate() {
            let reaching = KnownFault::reaching(site.op.code);
            let faults = confirmed.faults.iter().filter(|position| reaching.contains(position));
            let faults = faults.map(|position| &KnownFault::all()[*position]);
            let fed = if std::ptr::eq(site.subgraph, graph.main()) { &inputs[..] } else { &[Vec::new()] };
            let applies = |fault: &&KnownFault| {
                fed.iter().any(|inputs| fault.trigger.matches(&Site { inputs, ..site }))
                    && !confirmed.broken.contains(&Kernel::at(&site))
            };
            triggered.extend(faults.filter(applies).map(|fault| (fault, number)));
        }
        Some(Self { confirmed, graph, inputs, triggered })
    }

    /// The faults of whoever may have computed their op, each with that op. XNNPACK's come first.
    fn able(&self, delegation: Option<&Delegation>, invoke: usize) -> Vec<(&'static KnownFault, Site<'_>)> {
        let inputs = self.inputs.get(invoke).map_or(&[][..], Vec::as_slice);
        let at_site = |(fault, number): &(&'static KnownFault, usize)| {
            Some((*fault, Site::all(&self.graph, inputs).nth(*number)?))
        };
        let has_computed = |(fault, site): &(&KnownFault, Site)| match (delegation, fault.culprit) {
            (None, _) => true,
            (Some(Delegation { extent: Extent::Partial, cpu_ops, .. }), Culprit::Cpu) => {
                cpu_ops.is_empty() || cpu_ops.iter().any(|op| *op == site.op.name())
            }
            (Some(delegation), culprit) => (delegation.extent == Extent::None) == (culprit == Culprit::Cpu),
        };
        let mut able = Vec::from_iter(self.triggered.iter().filter_map(at_site).filter(has_computed));
        able.sort_by_key(|(fault, _)| fault.culprit == Culprit::Cpu);
        able
    }

    pub fn faults(&self, delegation: Option<&Delegation>) -> impl Iterator<Item = &'static KnownFault> {
        self.able(delegation, 0).into_iter().map(|(fault, _)| fault)
    }

    /// The ids of the faults that may crash the case.
    pub fn crashing(&self, delegation: Option<&Delegation>) -> Vec<String> {
        let unprobed = self.confirmed.unprobed.iter().map(|position| &KnownFault::all()[*position]);
        let is_triggered =
            |fault: &&KnownFault| Site::all(&self.graph, &[]).any(|site| fault.trigger.may_match(&site));
        let faults = self
            .faults(delegation)
            .filter(|fault| fault.strays() || fault.crashes())
            .chain(unprobed.filter(is_triggered));
        faults.map(|fault| fault.id.clone()).collect()
    }

    /// For an error in which the runtime has `said` this.
    pub fn explain_error(&self, delegation: Option<&Delegation>, said: &str) -> Option<Excuse> {
        let says_so =
            |fault: &&KnownFault| fault.damage.error.as_ref().is_some_and(|words| words.0.is_match(said));
        let Confirmed { release, kernels, .. } = self.confirmed;
        let fault = self.faults(delegation).find(says_so).map(|fault| Excuse::Fault(fault.id.clone()));
        fault.or_else(|| is_known_refusal(release, kernels, &self.graph, said).then_some(Excuse::Refusal))
    }

    /// For a difference that is not about single values, such as a wrong shape.
    pub fn explain_form(&self, delegation: Option<&Delegation>, kind: DifferenceKind) -> Option<String> {
        self.faults(delegation).find(|fault| fault.damage.explains_form(kind)).map(|fault| fault.id.clone())
    }

    /// Puts right the values that a fault explains, and has `judge` look at the output again. Returns the fault if
    /// nothing else is wrong, and otherwise what is.
    pub fn explain_values(
        &self,
        delegation: Option<&Delegation>,
        place: Place,
        [got, expected]: [&Tensor; 2],
        judge: impl Fn(Tensor) -> Option<Difference>,
    ) -> Result<String, Option<Box<Difference>>> {
        let is_mendable = (got.element_type(), got.shape()) == (expected.element_type(), expected.shape());
        let width = got
            .element_type()
            .byte_size(1)
            .filter(|_| is_mendable && got.element_type() != ElementType::String)
            .ok_or(None)?;
        let width = width / got.element_type().parts();
        let (values, exact) = (got.reals(), exact_numbers(expected));
        let tensor = *self.graph.main().outputs.get(place.output).ok_or(None)?;
        let (mut mended, mut left) = (got.bytes().to_vec(), None);
        let able = self.able(delegation, place.invoke);
        let misread_by = |(fault, site): &(&KnownFault, Site)| {
            fault.damage.misreads?.numbers(site, self.inputs.get(..=place.invoke)?, place.output)
        };
        let misread = able.iter().find_map(misread_by).filter(|numbers| numbers.len() == values.len());
        // The op may have further faults, which then spoil the misread numbers.
        let starts =
            [Some(exact), misread.as_ref().map(|numbers| numbers.iter().map(|(exact, _)| *exact).collect())];
        for (fault, site) in able {
            let outputs = Vec::from_iter(starts.iter().flatten().map(|exact| Output {
                site,
                tensor,
                invoke: place.invoke + 1,
                expected,
                exact,
            }));
            let misread = misread.as_ref().filter(|_| fault.damage.misreads.is_some());
            let spoilt = self.spoilt_by(fault, &site, tensor);
            let mut has_mended = false;
            for (position, (bytes, right)) in
                mended.chunks_mut(width).zip(expected.bytes().chunks(width)).enumerate()
            {
                let got = values[position];
                let is_misread =
                    misread.is_some_and(|numbers| (got - numbers[position].0).abs() <= numbers[position].1);
                let may_be_unwritten = !place.was_poisoned || bytes.iter().all(|byte| *byte == POISON);
                let is_spoilt =
                    |output| spoilt.has(&Number { output, position, got: Some((got, may_be_unwritten)) });
                if bytes != right && (is_misread || outputs.iter().any(is_spoilt)) {
                    bytes.copy_from_slice(right);
                    has_mended = true;
                }
            }
            if has_mended {
                left = judge(
                    Tensor::new(got.element_type(), got.shape().into(), mended.clone()).map_err(|_| None)?,
                );
                if left.is_none() {
                    return Ok(fault.id.clone());
                }
            }
        }
        Err(left.map(Box::new))
    }

    /// The fault that would excuse any values at all in every output of `case`, if there is one.
    pub fn masking(&self, delegation: Option<&Delegation>, case: &Case) -> Option<String> {
        let is_open = |fault: &KnownFault, invoke: usize, tensor: usize, expected: &Tensor| {
            let sites = self.able(delegation, invoke).into_iter().filter(|(other, _)| other.id == fault.id);
            sites.into_iter().any(|(_, site)| {
                let output =
                    Output { site, tensor, invoke: invoke + 1, expected, exact: &exact_numbers(expected) };
                let spoilt = self.spoilt_by(fault, &site, tensor);
                (0..output.exact.len())
                    .all(|position| spoilt.has(&Number { output: &output, position, got: None }))
            })
        };
        let tensors = &self.graph.main().outputs;
        let masks = |fault: &&KnownFault| {
            let outputs = case
                .expected_values()
                .enumerate()
                .filter_map(|(number, (_, value))| Some((number, value.as_tensor()?)));
            let mut outputs = outputs.filter(|(_, expected)| expected.element_count() > 0).peekable();
            outputs.peek().is_some()
                && outputs.all(|(number, expected)| {
                    is_open(fault, number / tensors.len(), tensors[number % tensors.len()], expected)
                })
        };
        let is_vague = |fault: &&KnownFault| {
            fault.damage.values.is_some() && !fault.is_distinctive() && !tensors.is_empty()
        };
        self.faults(delegation).filter(is_vague).find(masks).map(|fault| fault.id.clone())
    }

    /// A fault's rules are about the results of its own op. Further on in a graph, it explains all or nothing.
    fn spoilt_by(&self, fault: &'a KnownFault, site: &Site, tensor: usize) -> Spoilt<'a> {
        let main = self.graph.main();
        let Some(values) = &fault.damage.values else { return Spoilt::Nothing };
        // A case cannot hold packed results, so it reads them through a DEQUANTIZE.
        let is_packed_result = |packed: &usize| {
            main.tensors[*packed].packed_bits().is_some() && site.op.outputs.contains(packed)
        };
        let is_result = || {
            site.op.outputs.contains(&tensor)
                || self.graph.dequantized_from(tensor).as_ref().is_some_and(is_packed_result)
        };
        let is_in_main = std::ptr::eq(site.subgraph, main);
        if is_in_main && is_result() {
            Spoilt::Some(values)
        } else if fault.damage.spreads && (!is_in_main || depends_on(main, tensor, site)) {
            Spoilt::Everything
        } else {
            Spoilt::Nothing
        }
    }
}

/// The numbers of one output that a fault may spoil.
enum Spoilt<'a> {
    Nothing,
    Some(&'a WrongValues),
    Everything,
}

impl Spoilt<'_> {
    fn has(&self, number: &Number) -> bool {
        match self {
            Self::Nothing => false,
            Self::Some(values) => values.explain(number),
            Self::Everything => true,
        }
    }
}

fn exact_numbers(expected: &Tensor) -> Vec<f64> {
    match expected.bounds() {
        Some(bounds) => bounds.numbers().map(|(exact, _)| exact).collect(),
        None if expected.element_type() == ElementType::String => Vec::new(),
        None => expected.reals(),
    }
}

fn depends_on(main: &Subgraph, tensor: usize, site: &Site) -> bool {
    let mut spoilt = BTreeSet::from_iter(site.op.outputs.iter().copied());
    // A variable carries a wrong value back to the ops before, in the next invoke.
    loop {
        let known = spoilt.len();
        for op in &main.ops {
            if op.present_inputs().any(|input| spoilt.contains(&input)) {
                spoilt.extend(&op.outputs);
                spoilt.extend(op.present_inputs().next().filter(|_| op.code == BuiltinOp::AssignVariable));
            }
        }
        if spoilt.len() == known {
            return spoilt.contains(&tensor);
        }
    }
}
