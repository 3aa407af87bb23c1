//! The numbered cases of one suite, which is an op or the graphs.

use std::sync::LazyLock;

use strum::VariantArray;
use tflite_model::{BuiltinOp, TensorType};

use super::beyond::Beyond;
use super::draw::Draw;
use super::form::Form;
use super::graphs::{self, Pattern};
use super::ops::{self, Recipe};
use super::random::{Random, key};
use super::scenario::{self, Scenario, Size, Values};
use super::sketch::Sketch;
use super::written::{MOST_TRIES, Written};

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
    Written(Written, fn(&mut Draw)),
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
        slots.sort_by_key(|slot| {
            (slot.scenario.beyond.is_some(), matches!(slot.subject, Subject::Written(..)), slot.turn)
        });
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
            Subject::Op(..) | Subject::Written(..) => ("", slot.form_number),
            Subject::Graph(pattern) => (pattern.name, slot.form_number),
        }
    }

    /// Draws case `number`. It depends on nothing but the suite, the seed, the number and the memory.
    pub fn sketch(&self, seed: u64, number: usize) -> Sketch {
        let (round, slot) = (number / self.slots.len(), &self.slots[number % self.slots.len()]);
        let turn = round * slot.turns + slot.turn;
        // Only every third round, starting with the first, has the large tensors.
        let mut scenario = if round.is_multiple_of(3) { slot.scenario } else { slot.scenario.cheaper() };
        loop {
            let draw = |turn| slot.draw(scenario, seed, turn).finish(&self.name, seed, number);
            let sketch = match slot.subject {
                Subject::Written(written, _) => {
                    let mut tries = (0..MOST_TRIES).map(|tried| draw(turn * MOST_TRIES + tried));
                    tries.find(|sketch| written.is_in(sketch)).unwrap_or_else(|| draw(turn))
                }
                _ => draw(turn),
            };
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

impl Slot {
    fn draw(&self, scenario: Scenario, seed: u64, turn: usize) -> Draw {
        let (op, subject) = match self.subject {
            Subject::Op(op, _) | Subject::Written(Written { op, .. }, _) => (op, key(&op.name())),
            Subject::Graph(pattern) => (BuiltinOp::Custom, key(pattern.name)),
        };
        let series = Random::new(&[seed, subject, self.form_number as u64]).bits();
        let mut draw = Draw::new(op, self.form, scenario, series, turn);
        match self.subject {
            Subject::Op(_, draw_op) => draw_op(&mut draw),
            Subject::Written(written, draw_op) => {
                draw_op(&mut draw);
                written.impose_on(&mut draw);
            }
            Subject::Graph(pattern) => pattern.draw(&mut draw),
        }
        draw
    }
}

fn op_slots(op: BuiltinOp, recipe: &Recipe) -> Vec<Slot> {
    let (subject, mut groups) = (Subject::Op(op, recipe.draw), Vec::new());
    for (index, form) in recipe.forms.iter().enumerate() {
        let mut scenarios = scenario::scenarios(*form);
        if recipe.has_long_sums && !form.is_rare {
            scenarios.push(scenario::very_long(Values::OneSign));
        } else if index == 0 {
            scenarios.push(scenario::very_long(Values::Ordinary));
        }
        scenarios.push(scenario::folded());
        groups.push((subject, *form, scenarios));
    }
    for form in recipe.forms.iter().filter(|form| !form.is_rare) {
        let special = |turn| Scenario { is_threaded: turn % 2 == 1, ..Scenario::plain(Size::Special) };
        groups.push((subject, *form, (0..recipe.special_shapes).map(special).collect()));
    }
    for written in Written::all_of(op) {
        let (subject, scenarios) =
            (Subject::Written(written, recipe.draw), vec![Scenario::plain(Size::Small)]);
        groups.extend(written.form(recipe).map(|form| (subject, form, scenarios)));
    }
    // These count their own turns. A kernel may refuse them, so they must not use up a value of an option.
    for form in recipe.forms.iter().filter(|form| !form.is_rare) {
        groups.push((
            subject,
            *form,
            limits(op, recipe, *form).into_iter().flat_map(scenario::beyond).collect(),
        ));
    }
    groups.extend(recipe.further_forms().map(|form| (subject, form, scenario::beyond(Beyond::Type))));
    let of_group = |(index, (subject, form, scenarios))| slots(subject, form, index, scenarios);
    groups.into_iter().enumerate().flat_map(of_group).collect()
}

/// The limits that an op asks about while it is drawn in this form.
fn limits(op: BuiltinOp, recipe: &Recipe, form: Form) -> Vec<Beyond> {
    let mut draw = Draw::new(op, form, Scenario::plain(Size::Small), 0, 0);
    (recipe.draw)(&mut draw);
    draw.go_beyond_scales();
    Beyond::VARIANTS.iter().copied().filter(|limit| draw.limits.contains(limit)).collect()
}

fn graph_slots() -> Vec<Slot> {
    let mut all = Vec::new();
    for (pattern, forms) in graphs::patterns() {
        for (index, (form, cases)) in forms.into_iter().enumerate() {
            let scenarios = (0..cases).map(graphs::scenario).collect();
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
