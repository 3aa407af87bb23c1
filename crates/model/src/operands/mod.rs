//! What each input of each op is.

mod lists;
mod role;
mod table;

pub use role::OperandRole;
pub use table::Operands;
