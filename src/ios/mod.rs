//! The C entry point for iOS.
