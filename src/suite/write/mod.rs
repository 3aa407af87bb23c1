//! Writes cases in upstream's format.
