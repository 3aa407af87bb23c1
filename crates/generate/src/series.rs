//! The numbered cases of one suite, which is an op or the graphs.

use std::sync::LazyLock;

use tflite_model::{BuiltinOp, TensorType};

use super::draw::Draw;
use super::form::Form;
use super::graphs::{self, Pattern};
use super::ops::{self, Recipe};
use super::random::{Random, key};
use super::scenario::{self, Scenario, Values};
use super::sketch::Sketch;

/// The endless series of a suite's cases. The forms take turns, and each goes through its scenarios.
pub struct Series {
    name: String,
    /// One round of the series.
    slots: Vec<Slot>,
    rounds: usize,
    /// The bytes of memory that a case should fit in.
    memory: Option<u64>,
}

/// One case of a round.
struct Slot {
    subject: Subject,
    form: Form,
    /// The place of `form` among those of its subject.
    form_number: usize,
    scenario: Scenario,
    /// Its place among the slots of its form, and how many those are.
    turn: usize,
    turns: usize,
}

#[derive(Clone, Copy)]
enum Subject {
    Op(BuiltinOp, fn(&mut Draw)),
    Graph(Pattern),
}

impl Series {
    /// The names of the suites: the ops in lower case and in order, and then the graphs.
    pub fn names() -> Vec<String> {
        let ops = BuiltinOp::ALL.iter().filter(|op| ops::recipe(**op).is_some());
        let mut names = Vec::from_iter(ops.map(|op| op.name().into_owned()));
        names.sort();
        names.iter().map(|name| name.to_lowercase()).chain([graphs::NAME.into()]).collect()
    }

    /// Whether `name` is one of [`names`](Self::names).
    pub fn exists(name: &str) -> bool {
        static NAMES: LazyLock<Vec<String>> = LazyLock::new(Series::names);
        NAMES.iter().any(|known| known == name)
    }

    /// `None` unless `name` is one of [`names`](Self::names).
    pub fn named(name: &str) -> Option<Self> {
        let (mut slots, rounds) = if name == graphs::NAME {
            (graph_slots(), 1)
        } else {
            let op = *BuiltinOp::ALL.iter().find(|op| op.name().eq_ignore_ascii_case(name))?;
            let recipe = ops::recipe(op)?;
            (op_slots(op, &recipe), recipe.rounds)
        };
        slots.sort_by_key(|slot| slot.turn);
        Some(Self { name: name.into(), slots, rounds, memory: None })
    }

    /// A case that may need more than `memory` is drawn in a smaller class of size. The others stay as they are.
    pub fn fitting_in(self, memory: Option<u64>) -> Self {
        Self { memory, ..self }
    }

    /// How many cases the default run has.
    pub fn default_length(&self) -> usize {
        self.rounds * self.slots.len()
    }

    /// The type of the main operand in case `number`.
    pub fn main_type(&self, number: usize) -> TensorType {
        self.slots[number % self.slots.len()].form.main
    }

    /// Cases with the same key have the same types, and in the graphs the same pattern.
    pub fn form_key(&self, number: usize) -> (&'static str, usize) {
        let slot = &self.slots[number % self.slots.len()];
        match slot.subject {
            Subject::Op(..) => ("", slot.form_number),
            Subject::Graph(pattern) => (pattern.name, slot.form_number),
        }
    }

    /// Draws case `number`. It depends on nothing but the suite, the seed, the number and the memory.
    pub fn sketch(&self, seed: u64, number: usize) -> Sketch {
        let (round, slot) = (number / self.slots.len(), &self.slots[number % self.slots.len()]);
        let turn = round * slot.turns + slot.turn;
        // Only every third round, starting with the first, has the large tensors.
        let mut scenario = if round.is_multiple_of(3) { slot.scenario } else { slot.scenario.cheaper() };
        let (op, subject) = match slot.subject {
            Subject::Op(op, _) => (op, key(&op.name())),
            Subject::Graph(pattern) => (BuiltinOp::Custom, key(pattern.name)),
        };
        let series = Random::new(&[seed, subject, slot.form_number as u64]).bits();
        loop {
            let mut draw = Draw::new(op, slot.form, scenario, series, turn);
            match slot.subject {
                Subject::Op(_, draw_op) => draw_op(&mut draw),
                Subject::Graph(pattern) => pattern.draw(&mut draw),
            }
            let sketch = draw.finish(&self.name, seed, number);
            match scenario
                .smaller()
                .filter(|_| self.memory.is_some_and(|memory| sketch.likely_memory() > memory))
            {
                Some(smaller) => scenario = smaller,
                None => return sketch,
            }
        }
    }
}

fn op_slots(op: BuiltinOp, recipe: &Recipe) -> Vec<Slot> {
    let of_form = |(index, form): (usize, &Form)| {
        let mut scenarios = scenario::scenarios(*form);
        if recipe.has_long_sums && !form.is_rare {
            scenarios.push(scenario::very_long(Values::OneSign));
        } else if index == 0 {
            scenarios.push(scenario::very_long(Values::Ordinary));
        }
        slots(Subject::Op(op, recipe.draw), *form, index, scenarios)
    };
    recipe.forms.iter().enumerate().flat_map(of_form).collect()
}

fn graph_slots() -> Vec<Slot> {
    let mut all = Vec::new();
    for (pattern, forms) in graphs::patterns() {
        for (index, (form, cases)) in forms.into_iter().enumerate() {
            let scenarios = graphs::SIZES.into_iter().cycle().take(cases).map(Scenario::plain).collect();
            all.extend(slots(Subject::Graph(pattern), form, index, scenarios));
        }
    }
    all
}

fn slots(
    subject: Subject,
    form: Form,
    form_number: usize,
    scenarios: Vec<Scenario>,
) -> impl Iterator<Item = Slot> {
    let turns = scenarios.len();
    (0..).zip(scenarios).map(move |(turn, scenario)| Slot {
        subject,
        form,
        form_number,
        scenario,
        turn,
        turns,
    })
}
