//! A message as JSON would hold it, but with NaN, infinities and the width of floats kept.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

#[derive(Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Tree {
    Null,
    Bool(bool),
    Integer(i128),
    Single(f32),
    Double(f64),
    Text(String),
    List(Vec<Tree>),
    Fields(BTreeMap<String, Tree>),
}

impl Tree {
    /// By way of MessagePack, because `serde_json` would make every non-finite number `null`.
    pub fn of(value: &(impl Serialize + ?Sized)) -> anyhow::Result<Self> {
        let mut packed = Vec::new();
        value.serialize(
            &mut rmp_serde::Serializer::new(&mut packed).with_struct_map().with_human_readable(),
        )?;
        Ok(rmp_serde::from_slice(&packed)?)
    }

    /// Spelt as protobuf's JSON spells it.
    fn non_finite(real: f64) -> Option<Self> {
        let word = match real {
            f64::INFINITY => "Infinity",
            f64::NEG_INFINITY => "-Infinity",
            _ if real.is_nan() => "NaN",
            _ => return None,
        };
        Some(Self::Text(word.into()))
    }
}

/// Compact JSON.
impl fmt::Display for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

impl<'de> Deserialize<'de> for Tree {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Builder)
    }
}

struct Builder;

macro_rules! leaves {
    ($($method:ident($($value:ident: $kind:ty)?) => $tree:expr,)*) => {$(
        fn $method<E>(self $(, $value: $kind)?) -> Result<Tree, E> {
            Ok($tree)
        }
    )*};
}

impl<'de> Visitor<'de> for Builder {
    type Value = Tree;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    leaves! {
        visit_unit() => Tree::Null,
        visit_bool(value: bool) => Tree::Bool(value),
        visit_i64(value: i64) => Tree::Integer(value.into()),
        visit_u64(value: u64) => Tree::Integer(value.into()),
        visit_f32(value: f32) => Tree::non_finite(value.into()).unwrap_or(Tree::Single(value)),
        visit_f64(value: f64) => Tree::non_finite(value).unwrap_or(Tree::Double(value)),
        visit_str(value: &str) => Tree::Text(value.into()),
        visit_bytes(value: &[u8]) => Tree::List(value.iter().map(|byte| Tree::Integer((*byte).into())).collect()),
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Tree, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Tree::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Tree, A::Error> {
        let mut fields = BTreeMap::new();
        while let Some((key, value)) = entries.next_entry::<Tree, Tree>()? {
            let name = if let Tree::Text(name) = key { name } else { key.to_string() };
            if fields.insert(name.clone(), value).is_some() {
                return Err(de::Error::custom(format!("the field {name:?} is given twice")));
            }
        }
        Ok(Tree::Fields(fields))
    }
}
