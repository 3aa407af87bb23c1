//! The crate as a library, and the layout of its source.

mod api;
mod common;
mod layers;
mod test_delegate;
