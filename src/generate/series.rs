//! The numbered cases of one op.

use super::draw::Draw;
use super::form::Form;
use super::ops::{self, Recipe};
use super::scenario::{self, Scenario, Values};
use super::sketch::Sketch;
use crate::model::{BuiltinOp, TensorType};

/// The endless series of an op's cases. The forms take turns, and each goes through its scenarios.
pub struct Series {
    op: BuiltinOp,
    recipe: Recipe,
    /// One round of the series.
    slots: Vec<Slot>,
}

struct Slot {
    form: usize,
    scenario: Scenario,
    /// Its place among the slots of its form, and how many those are.
    turn: usize,
    turns: usize,
}

impl Series {
    /// Every op that can be drawn, in the order of their names.
    pub fn ops() -> Vec<BuiltinOp> {
        let mut ops = Vec::from_iter(BuiltinOp::ALL.iter().copied().filter(|op| ops::recipe(*op).is_some()));
        ops.sort_by_key(|op| op.name());
        ops
    }

    pub fn of(op: BuiltinOp) -> Option<Self> {
        let recipe = ops::recipe(op)?;
        let mut slots = Vec::new();
        for (index, form) in recipe.forms.iter().enumerate() {
            let mut scenarios = scenario::scenarios(*form);
            if recipe.has_long_sums && !form.is_rare {
                scenarios.push(scenario::very_long(Values::OneSign));
            } else if index == 0 {
                scenarios.push(scenario::very_long(Values::Ordinary));
            }
            let turns = scenarios.len();
            slots.extend((0..).zip(scenarios).map(|(turn, scenario)| Slot {
                form: index,
                scenario,
                turn,
                turns,
            }));
        }
        slots.sort_by_key(|slot| slot.turn);
        Some(Self { op, recipe, slots })
    }

    /// How many cases the default run has.
    pub fn default_length(&self) -> usize {
        self.recipe.rounds * self.slots.len()
    }

    /// The type of the main operand in case `number`.
    pub fn main_type(&self, number: usize) -> TensorType {
        self.form(number).main
    }

    /// Draws case `number`. It depends on nothing but the op, the seed and the number.
    pub fn sketch(&self, seed: u64, number: usize) -> Sketch {
        let (round, slot) = (number / self.slots.len(), &self.slots[number % self.slots.len()]);
        let turn = round * slot.turns + slot.turn;
        let scenario = if round.is_multiple_of(3) { slot.scenario } else { slot.scenario.cheaper() };
        let mut draw = Draw::new(self.op, self.form(number), scenario, seed, slot.form, turn);
        (self.recipe.draw)(&mut draw);
        draw.finish(seed, number)
    }

    fn form(&self, number: usize) -> Form {
        self.recipe.forms[self.slots[number % self.slots.len()].form]
    }
}
