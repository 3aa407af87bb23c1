//! The exact evaluator, as a side and as a referee.

#[path = "../common/mod.rs"]
mod common;
#[path = "../delegate/mod.rs"]
mod delegate;

mod definitions;
mod notation;
mod sides;
