//! Two sides against each other, with no golden data.
