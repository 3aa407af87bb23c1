//! What other crates use: a thin layer over the stages that the binary drives. `docs/library.md` is its page.

mod assert;
mod constructors;
#[cfg(feature = "libtest")]
mod harness;
mod interpreter;
#[cfg(feature = "ios")]
mod ios;
mod outline;
mod runner;
mod test_dir;
mod tflite;
mod thread;

pub use assert::{AssertionError, Operand, expansion};
pub use interpreter::{Placement, TestInterpreter};
pub use outline::ModelOutline;
pub use runner::Runner;
pub use test_dir::TestDir;
pub use tflite::{Accelerator, Tflite};
pub use thread::CheckedThread;
