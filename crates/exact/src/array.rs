//! The value of a tensor, while a graph is evaluated.

use std::rc::Rc;

use bytes::Bytes;
use tflite_model::tensor::{Freedom, shape_text};

use super::number::{Int, Real};
use super::shape::PADDING;
use super::{Error, Result, require, shape};

/// It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Array {
    pub shape: Vec<usize>,
    pub elements: Rc<Elements>,
    /// Which other answers are right, apart from those within the bound of each element.
    pub freedom: Freedom,
}

#[derive(Debug)]
pub enum Elements {
    Reals(Vec<Real>),
    /// Integers that are not quantized, booleans, and the handles of resources.
    Ints(Vec<Int>),
    /// Real and imaginary parts.
    Complex(Vec<[Real; 2]>),
    Strings(Vec<Bytes>),
}

/// A kind of element that an array can hold.
pub trait Element: Clone + Default {
    fn all_of(array: &Array) -> Result<&[Self]>;

    fn wrap(elements: Vec<Self>) -> Elements;
}

macro_rules! element_kinds {
    ($($variant:ident($type:ty) is $words:literal),*) => {$(
        impl Element for $type {
            fn all_of(array: &Array) -> Result<&[Self]> {
                match &*array.elements {
                    Elements::$variant(elements) => Ok(elements),
                    _ => Err(Error::unsupported(concat!("an operand does not hold ", $words))),
                }
            }

            fn wrap(elements: Vec<Self>) -> Elements {
                Elements::$variant(elements)
            }
        }
    )*};
}

element_kinds! {
    Reals(Real) is "floats or quantized numbers", Ints(Int) is "plain integers",
    Complex([Real; 2]) is "complex numbers", Strings(Bytes) is "strings"
}

/// Evaluates the same expression, whichever kind of element the array holds.
macro_rules! with_elements {
    ($array:expr, $elements:ident => $body:expr) => {
        match &*$array.elements {
            Elements::Reals($elements) => $body,
            Elements::Ints($elements) => $body,
            Elements::Complex($elements) => $body,
            Elements::Strings($elements) => $body,
        }
    };
}

impl Array {
    /// `elements` are in row-major order, and there are as many as the shape calls for.
    pub fn new<T: Element>(shape: &[usize], elements: impl IntoIterator<Item = T>) -> Self {
        let elements = Vec::from_iter(elements);
        debug_assert_eq!(elements.len(), shape::count(shape));
        Self { shape: shape.into(), elements: Rc::new(T::wrap(elements)), freedom: Freedom::None }
    }

    pub fn scalar<T: Element>(element: T) -> Self {
        Self::new(&[], [element])
    }

    pub fn vector<T: Element>(elements: impl IntoIterator<Item = T>) -> Self {
        let elements = Vec::from_iter(elements);
        Self::new(&[elements.len()], elements)
    }

    pub fn len(&self) -> usize {
        with_elements!(self, elements => elements.len())
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    /// The shape of an operand that must have `N` axes.
    pub fn dims<const N: usize>(&self) -> Result<[usize; N]> {
        let wrong_rank =
            |_| Error::invalid(format!("an operand of {} must have {N} axes", shape_text(&self.shape)));
        self.shape[..].try_into().map_err(wrong_rank)
    }

    /// The length of the last axis, and the shape before it.
    pub fn split_last(&self) -> Result<(usize, &[usize])> {
        let (last, before) =
            self.shape.split_last().ok_or_else(|| Error::invalid("an operand must not be a scalar"))?;
        Ok((*last, before))
    }

    pub fn reals(&self) -> Result<&[Real]> {
        Real::all_of(self)
    }

    pub fn ints(&self) -> Result<&[Int]> {
        Int::all_of(self)
    }

    pub fn holds<T: Element>(&self) -> bool {
        std::mem::discriminant(&*self.elements) == std::mem::discriminant(&T::wrap(Vec::new()))
    }

    pub fn single<T: Element>(&self) -> Result<T> {
        require!(self.len() == 1, "an operand of {} must have one element", shape_text(&self.shape));
        Ok(T::all_of(self)?[0].clone())
    }

    /// Turns integers into real numbers, and leaves real numbers as they are.
    pub fn to_reals(&self) -> Result<Self> {
        if self.holds::<Real>() { Ok(self.clone()) } else { self.map(Int::to_real) }
    }

    pub fn map<T: Element, U: Element>(&self, function: impl FnMut(T) -> U) -> Result<Self> {
        Ok(Self::new(&self.shape, T::all_of(self)?.iter().cloned().map(function)))
    }

    /// Changes each real number. It saves a copy if no other array shares them.
    pub fn map_in_place(mut self, mut function: impl FnMut(Real) -> Real) -> Result<Self> {
        let Some(Elements::Reals(reals)) = Rc::get_mut(&mut self.elements) else {
            return Ok(Self { freedom: self.freedom.clone(), ..self.map(function)? });
        };
        reals.iter_mut().for_each(|real| *real = function(*real));
        Ok(self)
    }

    pub fn reshaped(&self, shape: &[usize]) -> Result<Self> {
        require!(
            tflite_model::tensor::element_count(shape) == Some(self.len()),
            "{} cannot be reshaped to {}",
            shape_text(&self.shape),
            shape_text(shape)
        );
        Ok(Self { shape: shape.into(), elements: Rc::clone(&self.elements), freedom: Freedom::None })
    }

    /// The elements at `positions`. A position of [`PADDING`] gives `padding`, or zero if there is none.
    pub fn take(&self, shape: &[usize], positions: &[usize], padding: Option<&Self>) -> Result<Self> {
        let is_inside = |position: &usize| *position < self.len() || *position == PADDING;
        require!(positions.iter().all(is_inside), "an index is out of range");
        require!(positions.len() == shape::count(shape), "the shapes of its operands do not agree");
        with_elements!(self, elements => {
            let padding = padding.map(Self::single).transpose()?.unwrap_or_default();
            Ok(Self::new(shape, positions.iter().map(|at| elements.get(*at).unwrap_or(&padding).to_owned())))
        })
    }

    /// All the elements of this array and then of the others, as one vector.
    pub fn followed_by(&self, others: &[&Self]) -> Result<Self> {
        with_elements!(self, elements => {
            let mut all = elements.clone();
            for other in others {
                all.extend_from_slice(Element::all_of(other)?);
            }
            Ok(Self::vector(all))
        })
    }

    /// Widens each bound, so that the element of `other` in the same place is a right answer too.
    pub fn or(&self, other: &Self) -> Result<Self> {
        let cover = |(first, other): (&Real, &Real)| first.covering(other.ends());
        match (&*self.elements, &*other.elements) {
            (Elements::Reals(first), Elements::Reals(other)) => {
                Ok(Self::new(&self.shape, first.iter().zip(other).map(cover)))
            }
            (Elements::Ints(first), Elements::Ints(other)) => {
                let cover = |(first, other): (&Int, &Int)| Int {
                    bound: first.bound.max(first.value.abs_diff(other.value) as f64 + other.bound),
                    ..*first
                };
                Ok(Self::new(&self.shape, first.iter().zip(other).map(cover)))
            }
            _ => Ok(Self { freedom: Freedom::Anything, ..self.clone() }),
        }
    }

    /// Whether every healthy kernel has exactly these values.
    pub fn is_certain(&self) -> bool {
        match &*self.elements {
            Elements::Reals(reals) => reals.iter().all(|real| real.bound == 0.0),
            Elements::Ints(ints) => ints.iter().all(|int| int.bound == 0.0),
            Elements::Complex(pairs) => pairs.as_flattened().iter().all(|part| part.bound == 0.0),
            Elements::Strings(_) => true,
        }
    }
}
