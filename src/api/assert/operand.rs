//! The Rust values that the numeric assertions take, as trees with tensors for leaves.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::fmt::Debug;

use self::sealed::{Node, ToNode};
use crate::tensor::{Element, Tensor, Value};

/// What the numeric assertions compare: numbers, booleans, strings, [`Tensor`]s, [`Value`]s and `ndarray`
/// arrays, and any nesting of arrays, slices, `Vec`s, `VecDeque`s, maps, tuples and `Option`s of those.
///
/// It cannot be implemented elsewhere: compare a struct as a tuple of its fields.
pub trait Operand: ToNode {}

impl<T: ToNode + ?Sized> Operand for T {}

#[allow(unnameable_types, reason = "this is what seals `Operand`")]
pub(super) mod sealed {
    use super::{BTreeMap, Tensor};

    #[derive(Clone)]
    pub enum Node {
        Tensor(Tensor),
        Sequence(Vec<Node>),
        /// By the keys' `Debug` text.
        Map(BTreeMap<String, Node>),
        Absent,
    }

    pub trait ToNode {
        fn to_node(&self) -> Node;

        /// A run of numbers is one tensor, and a run of anything else is a sequence.
        fn run_to_node(items: &[Self]) -> Node
        where
            Self: Sized,
        {
            Node::Sequence(items.iter().map(Self::to_node).collect())
        }
    }
}

macro_rules! numbers {
    ($($number:ty as $element:ty),*) => {$(
        impl ToNode for $number {
            fn to_node(&self) -> Node {
                Node::Tensor(tensor_of(Vec::new(), [*self as $element]))
            }

            fn run_to_node(items: &[Self]) -> Node {
                Node::Tensor(tensor_of(vec![items.len()], items.iter().map(|item| *item as $element)))
            }
        }
    )*};
    ($($element:ty),*) => { numbers!($($element as $element),*); };
}
numbers!(half::f16, half::bf16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64, bool);
numbers!(usize as u64, isize as i64);

impl ToNode for str {
    fn to_node(&self) -> Node {
        Node::Tensor(Tensor::from_strings(Vec::new(), &[self]).expect("one string makes a scalar"))
    }
}

fn tensor_of<T: Element>(shape: Vec<usize>, values: impl IntoIterator<Item = T>) -> Tensor {
    Tensor::from_values(shape, &Vec::from_iter(values)).expect("the values fill the shape")
}

impl ToNode for Tensor {
    fn to_node(&self) -> Node {
        Node::Tensor(self.clone())
    }
}

impl ToNode for Value {
    fn to_node(&self) -> Node {
        match self {
            Self::Tensor(tensor) => tensor.to_node(),
            Self::Sequence(items) => items.to_node(),
            Self::Optional(content) => content.to_node(),
        }
    }
}

impl<T: ToNode> ToNode for [T] {
    fn to_node(&self) -> Node {
        T::run_to_node(self)
    }
}

impl<T: ToNode, const N: usize> ToNode for [T; N] {
    fn to_node(&self) -> Node {
        T::run_to_node(self)
    }
}

impl<T: ToNode> ToNode for VecDeque<T> {
    fn to_node(&self) -> Node {
        Node::Sequence(self.iter().map(T::to_node).collect())
    }
}

impl<T: ToNode> ToNode for Option<T> {
    fn to_node(&self) -> Node {
        self.as_ref().map_or(Node::Absent, T::to_node)
    }
}

macro_rules! pointers {
    ($([$($generics:tt)*] $pointer:ty),*) => {$(
        impl<$($generics)*> ToNode for $pointer {
            fn to_node(&self) -> Node {
                (**self).to_node()
            }
        }
    )*};
}
pointers!([] String, [T: ToNode] Vec<T>, [T: ToNode + ?Sized] &T, [T: ToNode + ?Sized] &mut T);
pointers!([T: ToNode + ?Sized] Box<T>, [T: ToNode + ?Sized] std::sync::Arc<T>);

fn map<'a, K: Debug + 'a, V: ToNode + 'a>(entries: impl Iterator<Item = (&'a K, &'a V)>) -> Node {
    Node::Map(entries.map(|(key, value)| (format!("{key:?}"), value.to_node())).collect())
}

impl<K: Debug, V: ToNode> ToNode for BTreeMap<K, V> {
    fn to_node(&self) -> Node {
        map(self.iter())
    }
}

impl<K: Debug, V: ToNode, S> ToNode for HashMap<K, V, S> {
    fn to_node(&self) -> Node {
        map(self.iter())
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: ToNode, $($rest: ToNode),*> ToNode for ($first, $($rest,)*) {
            #[allow(non_snake_case)]
            fn to_node(&self) -> Node {
                let ($first, $($rest,)*) = self;
                Node::Sequence(vec![$first.to_node(), $($rest.to_node()),*])
            }
        }
        tuples!($($rest)*);
    };
}
tuples!(A B C D E F G H I J K L);

#[cfg(feature = "ndarray")]
mod arrays {
    use ndarray::{ArrayBase, ArrayRef, Data, Dimension};

    use super::{Node, ToNode, tensor_of};
    use crate::tensor::Element;

    impl<T: Element, D: Dimension> ToNode for ArrayRef<T, D> {
        fn to_node(&self) -> Node {
            Node::Tensor(tensor_of(self.shape().to_vec(), self.iter().copied()))
        }
    }

    impl<T: Element, S: Data<Elem = T>, D: Dimension> ToNode for ArrayBase<S, D, T> {
        fn to_node(&self) -> Node {
            (**self).to_node()
        }
    }
}
