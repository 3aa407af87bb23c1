//! Finds the library under test as a file, fetches the default one, opens it, and says why one will not load.

pub(crate) mod diagnose;
mod fetch;
mod locate;
mod open;
mod package;
mod pins;
mod platform;

pub use diagnose::{check_whole, explain_refusal};
pub use fetch::fetch;
pub use locate::{find_default, locate};
pub use open::Library;
pub(crate) use open::c_functions;
pub use package::library_in;
pub use pins::{ONNX_RUNTIME, Product, TFLITE, is_default_library};
pub use platform::Platform;
