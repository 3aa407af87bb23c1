//! Where a field is stored.

/// A field's place in its table, with its type and the value that it has when it is absent.
pub struct Slot<T> {
    pub number: usize,
    pub default: fn() -> T,
}

impl<T: Default> Slot<T> {
    pub fn at(number: usize) -> Self {
        Self { number, default: T::default }
    }
}
