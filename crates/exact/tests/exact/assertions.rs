//! Compares tensors with nested arrays, such as `[[1, 2], [3, 4]]`.

use tflite_model::tensor::{ElementType, Tensor};

macro_rules! assert_all_equal {
    ($got:expr, $expected:expr $(,)?) => {
        assert_eq!($crate::assertions::Nested::tree(&$got), $crate::assertions::Nested::tree(&$expected))
    };
}

/// Allows a relative and an absolute error of 1e-6.
macro_rules! assert_all_close {
    ($got:expr, $expected:expr $(,)?) => {{
        let [got, expected] =
            [$crate::assertions::Nested::tree(&$got), $crate::assertions::Nested::tree(&$expected)];
        assert!(got.is_close_to(&expected), "{got:?} is not close to {expected:?}");
    }};
}

macro_rules! assert_error_matches {
    ($result:expr, $pattern:expr $(,)?) => {
        $crate::assertions::assert_matches(&$result.unwrap_err().to_string(), $pattern)
    };
}

#[track_caller]
pub fn assert_matches(message: &str, pattern: &str) {
    assert!(regex::Regex::new(pattern).unwrap().is_match(message), "{message:?} lacks {pattern:?}");
}

#[derive(Debug, PartialEq)]
pub enum Tree {
    /// Any whole number, so that 64-bit integers are compared exactly and `1` equals `1.0`.
    Whole(i128),
    Real(f64),
    Text(Vec<u8>),
    List(Vec<Tree>),
}

impl Tree {
    pub fn is_close_to(&self, expected: &Self) -> bool {
        let real = |tree: &Self| match *tree {
            Self::Whole(whole) => whole as f64,
            Self::Real(real) => real,
            _ => f64::NAN,
        };
        match (self, expected) {
            (Self::List(got), Self::List(expected)) => {
                got.len() == expected.len() && got.iter().zip(expected).all(|(a, b)| a.is_close_to(b))
            }
            _ => (real(self) - real(expected)).abs() <= 1e-6 * (1.0 + real(expected).abs()),
        }
    }

    fn with_shape(shape: &[usize], leaves: &mut impl Iterator<Item = Self>) -> Self {
        match shape {
            [] => leaves.next().unwrap(),
            [length, inner @ ..] => {
                Self::List((0..*length).map(|_| Self::with_shape(inner, leaves)).collect())
            }
        }
    }
}

pub trait Nested {
    fn tree(&self) -> Tree;
}

impl Nested for Tensor {
    fn tree(&self) -> Tree {
        let leaves: Vec<Tree> = match self.element_type() {
            ElementType::String => self.strings().into_iter().map(|text| Tree::Text(text.into())).collect(),
            other if other.integer_range().is_some() => {
                (0..self.element_count()).map(|at| Tree::Whole(self.integer(at))).collect()
            }
            _ => self.reals().iter().map(Nested::tree).collect(),
        };
        Tree::with_shape(self.shape(), &mut leaves.into_iter())
    }
}

impl Nested for f64 {
    fn tree(&self) -> Tree {
        if self.fract() == 0.0 { Tree::Whole(*self as i128) } else { Tree::Real(*self) }
    }
}

macro_rules! whole_numbers {
    ($($integer:ty),*) => {$(
        impl Nested for $integer {
            fn tree(&self) -> Tree {
                Tree::Whole((*self).into())
            }
        }
    )*};
}
whole_numbers!(i32, u32, u64);

impl Nested for &str {
    fn tree(&self) -> Tree {
        Tree::Text(self.as_bytes().into())
    }
}

impl<T: Nested> Nested for [T] {
    fn tree(&self) -> Tree {
        Tree::List(self.iter().map(T::tree).collect())
    }
}

impl<T: Nested, const N: usize> Nested for [T; N] {
    fn tree(&self) -> Tree {
        self[..].tree()
    }
}

impl<T: Nested> Nested for Vec<T> {
    fn tree(&self) -> Tree {
        self[..].tree()
    }
}
