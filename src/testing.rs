//! What unit tests share: a backend that computes in memory, and a way to run a command line on it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use bytes::Bytes;
use tempfile::TempDir;
use tflite_model::{BuiltinOp, Graph, GraphTensor, Op, Subgraph, TensorType};

use crate::backend::{Backend, Capabilities, Interpreter, Model, Outline, PortInfo, Runtime, RuntimeInfo};
use crate::cases::{Case, Suite};
use crate::cli::config_of;
use crate::outcome::{ExitStatus, Fault, Outcome, Verdict};
use crate::report::{CaseResult, Event, Reporter, RunEnd};
use crate::run::{Overrides, Setup, run};
use crate::tensor::{ElementType, Tensor, Value};

/// What an op does when it runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Behavior {
    Right,
    Wrong,
    Refuse,
    Crash,
}

/// A backend whose only op is NEG. Tests refer to an op by the name of its output.
#[derive(Clone, Default)]
pub struct MemoryBackend {
    pub capabilities: Capabilities,
    /// The second of these ops is wrong in any model that has the first too.
    pub bad_pair: Option<[&'static str; 2]>,
    scripts: HashMap<String, Vec<Behavior>>,
    ops_run: Arc<Mutex<Vec<String>>>,
    /// The two sides of a `diff` must differ.
    is_older: bool,
}

impl MemoryBackend {
    /// Says what an op does each time that it runs from now on. The last behavior repeats.
    pub fn script(&mut self, op: &str, behaviors: &[Behavior]) {
        self.scripts.insert(op.into(), behaviors.into());
    }

    /// The ops that the last command ran, in order.
    pub fn ops_run(&self) -> Vec<String> {
        self.ops_run.lock().unwrap().clone()
    }

    fn next_behavior(&self, op: &str, graph: &Subgraph) -> Behavior {
        let mut ops_run = self.ops_run.lock().unwrap();
        let earlier_runs = ops_run.iter().filter(|name| *name == op).count();
        ops_run.push(op.into());
        let has_op = |name| graph.ops.iter().any(|op| graph.tensors[op.outputs[0]].name == name);
        match self.scripts.get(op) {
            Some(script) => script[earlier_runs.min(script.len() - 1)],
            None if self.bad_pair.is_some_and(|[first, second]| op == second && has_op(first)) => {
                Behavior::Wrong
            }
            None => Behavior::Right,
        }
    }
}

impl Backend for MemoryBackend {
    fn open(&self) -> Result<Box<dyn Runtime>> {
        self.ops_run.lock().unwrap().clear();
        Ok(Box::new(self.clone()))
    }

    fn capabilities(&self) -> Capabilities {
        self.capabilities.clone()
    }
}

impl Runtime for MemoryBackend {
    fn info(&self) -> RuntimeInfo {
        RuntimeInfo::new("memory", if self.is_older { "0.9" } else { "1.0" })
    }

    fn load<'a>(&'a self, model: &'a [u8]) -> Result<Box<dyn Model + 'a>, Fault> {
        let graph = Graph::read(&Bytes::copy_from_slice(model)).unwrap();
        let Outline { graph, inputs, outputs } = Outline::new(Arc::new(graph));
        Ok(Box::new(MemoryModel { backend: self, graph: graph.main().clone(), inputs, outputs }))
    }
}

struct MemoryModel<'a> {
    backend: &'a MemoryBackend,
    graph: Subgraph,
    inputs: Vec<PortInfo>,
    outputs: Vec<PortInfo>,
}

impl Model for MemoryModel<'_> {
    fn inputs(&self) -> &[PortInfo] {
        &self.inputs
    }

    fn outputs(&self) -> &[PortInfo] {
        &self.outputs
    }

    fn interpreter(&self) -> Result<Box<dyn Interpreter + '_>, Fault> {
        Ok(Box::new(MemoryInterpreter {
            backend: self.backend,
            graph: self.graph.clone(),
            values: HashMap::new(),
        }))
    }
}

struct MemoryInterpreter<'a> {
    backend: &'a MemoryBackend,
    graph: Subgraph,
    /// The value of each tensor that has one, by the tensor's index.
    values: HashMap<usize, Value>,
}

impl Interpreter for MemoryInterpreter<'_> {
    fn input_layout(&self, input: usize) -> Result<Option<(ElementType, Vec<usize>)>, Fault> {
        let tensor = &self.graph.tensors[self.graph.inputs[input]];
        Ok(tensor.element_type().map(|element_type| (element_type, tensor.shape.clone())))
    }

    fn resize(&mut self, input: usize, shape: &[usize]) -> Result<(), Fault> {
        self.graph.tensors[self.graph.inputs[input]].shape = shape.into();
        Ok(())
    }

    fn set_input(&mut self, input: usize, value: &Value) -> Result<(), Fault> {
        self.values.insert(self.graph.inputs[input], value.clone());
        Ok(())
    }

    fn invoke(&mut self) -> Result<(), Fault> {
        for op in &self.graph.ops {
            let name = &self.graph.tensors[op.outputs[0]].name;
            let error = match self.backend.next_behavior(name, &self.graph) {
                Behavior::Right => 0.0,
                Behavior::Wrong => 100.0,
                Behavior::Refuse => return Err(Fault::error(format!("{name} refuses"))),
                Behavior::Crash => panic!("{name} crashes"),
            };
            let input = self.values[&op.inputs[0].unwrap()].as_tensor().unwrap();
            let output = Vec::from_iter(input.to_vec::<f32>()?.iter().map(|x| error - x));
            self.values.insert(op.outputs[0], Tensor::from_values(input.shape(), &output)?.into());
        }
        Ok(())
    }

    fn output(&mut self, output: usize) -> Result<Value, Fault> {
        Ok(self.values[&self.graph.outputs[output]].clone())
    }
}

/// A model that passes two floats through one NEG for each name.
pub fn chain(ops: &[&str]) -> Vec<u8> {
    let tensor = |name| GraphTensor::new(name, TensorType::Float32, &[2]);
    let mut main = Subgraph::default();
    let mut last = main.add_input(tensor("input"));
    for name in ops {
        let output = main.add_tensor(tensor(name));
        main.add_op(Op::new(BuiltinOp::Neg), [last], [output]);
        last = output;
    }
    main.outputs.push(last);
    Graph::new(main).write().unwrap()
}

/// Adds an invoke that expects `values` to be negated.
pub fn negating(case: Case, values: &[f32]) -> Case {
    let negated = Vec::from_iter(values.iter().map(|x| -x));
    let [input, output] =
        [values, &negated].map(|values| Tensor::from_values([values.len()], values).unwrap());
    case.invoke([input], [output])
}

struct MemorySuite(Vec<(String, Case)>);

impl Suite for MemorySuite {
    fn name(&self) -> &str {
        "suite"
    }

    fn case_count(&self) -> usize {
        self.0.len()
    }

    fn case_name(&self, index: usize) -> &str {
        &self.0[index].0
    }

    fn load(&self, index: usize) -> Result<Case, Fault> {
        Ok(self.0[index].1.clone())
    }
}

/// Runs command lines in this process, on two [`MemoryBackend`]s.
pub struct Harness {
    /// The cases of a command line that names no path.
    pub cases: Vec<(String, Case)>,
    pub tested: MemoryBackend,
    pub baseline: MemoryBackend,
    folder: TempDir,
}

impl Harness {
    /// Makes a case for each name. Its model has one op, of the same name.
    pub fn new(names: &[&str]) -> Self {
        let case = |name: &&str| (name.to_string(), negating(Case::new(chain(&[name])), &[1.0, 2.0]));
        Self {
            cases: names.iter().map(case).collect(),
            tested: MemoryBackend::default(),
            baseline: MemoryBackend { is_older: true, ..MemoryBackend::default() },
            folder: tempfile::tempdir().unwrap(),
        }
    }

    pub fn write(&self, file: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.folder.path().join(file), content).unwrap();
    }

    pub fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.folder.path().join(file)).unwrap()
    }

    /// In `line`, `{dir}` stands for the folder of [`write`](Self::write) and [`read`](Self::read).
    pub fn try_run(&self, line: &str) -> Result<Finished> {
        let folder = self.folder.path().to_str().unwrap();
        // With no argument at all, the parser would only print the help.
        let words = line.split_whitespace().chain(["--offline"]);
        let mut config = config_of(words.map(|word| word.replace("{dir}", folder)));
        let plan = config.selection.plan(match config.cases.paths() {
            Ok(_) => config.open_suites()?,
            Err(_) => [Arc::new(MemorySuite(self.cases.clone())) as Arc<dyn Suite>].into(),
        })?;
        let mut setup = Setup::for_command("runner".into(), &config, &config.flags(), &plan)?;
        let results = CaseCollector::default();
        setup.reporters.push(Box::new(results.clone()));
        let overrides = Overrides {
            backend: Some(Arc::new(self.tested.clone())),
            baseline_backend: Some(Arc::new(self.baseline.clone())),
            ..Overrides::default()
        };
        // This comes after the setup, so that it does not show in rerun lines.
        config.exec.isolate = false;
        let (end, status) = run(&config, &plan, setup, overrides)?;
        let mut cases = results.0.take();
        cases.sort_by_key(|case| case.index);
        Ok(Finished { cases, end, status })
    }

    /// Runs a command line that must end with `status`.
    #[track_caller]
    pub fn run(&self, line: &str, status: ExitStatus) -> Finished {
        let finished = self.try_run(line).unwrap();
        assert_eq!(finished.status, status, "`{line}` gave {:?}", finished.verdicts());
        finished
    }

    /// The error of a command line that must not start.
    #[track_caller]
    pub fn refusal(&self, line: &str) -> String {
        let Err(error) = self.try_run(line) else { panic!("`{line}` started") };
        format!("{error:#}")
    }
}

pub struct Finished {
    /// The results, in the run's order.
    pub cases: Vec<CaseResult>,
    pub end: RunEnd,
    status: ExitStatus,
}

impl Finished {
    pub fn outcomes(&self) -> Vec<Outcome> {
        self.cases.iter().map(|case| case.outcome).collect()
    }

    pub fn verdicts(&self) -> Vec<Verdict> {
        self.cases.iter().map(|case| case.verdict).collect()
    }
}

#[derive(Clone, Default)]
struct CaseCollector(Rc<RefCell<Vec<CaseResult>>>);

impl Reporter for CaseCollector {
    fn report(&mut self, event: &Event) -> std::io::Result<()> {
        if let Event::Case(case) = event {
            self.0.borrow_mut().push((**case).clone());
        }
        Ok(())
    }
}
