//! Arithmetic on shapes.

pub fn count(shape: &[usize]) -> usize {
    shape.iter().product()
}

pub fn with_axis(shape: &[usize], axis: usize, length: usize) -> Vec<usize> {
    [&shape[..axis], &[length], &shape[axis + 1..]].concat()
}

pub fn with_new_axis(shape: &[usize], axis: usize, length: usize) -> Vec<usize> {
    [&shape[..axis], &[length], &shape[axis..]].concat()
}
