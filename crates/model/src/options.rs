//! An op's builtin options, whether or not the declaration knows all of them.

use std::any::Any;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::flatbuffer::{Field, Slot, Table, TableBuilder, Union, Visitor, read_record, write_record};
use super::schema::file::OPERATOR;
use super::verbatim::Verbatim;
use super::{Activation, BuiltinOptions, Loss, Padding, SubgraphIndex, TensorType};

/// The slots of the file's two unions of options. A tag is 256 times the position here, plus the file's tag.
const UNION_SLOTS: [usize; 2] = [OPERATOR.builtin_options.number, OPERATOR.builtin_options_2.number];

/// One kind of builtin options, such as `Conv2dOptions`, or the enum `BuiltinOptions` for any kind.
pub trait OptionsTable: Any + Clone + Default + Into<BuiltinOptions> {}

impl<T: Any + Clone + Default + Into<BuiltinOptions>> OptionsTable for T {}

/// Options are only ever replaced whole, so clones share them. That keeps an op small.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options(Option<Arc<Contents>>);

#[derive(Debug, PartialEq)]
struct Contents {
    declared: BuiltinOptions,
    /// The tag and the original table, when `declared` does not hold all of it. This is then what is written.
    verbatim: Option<(u16, Verbatim)>,
}

impl Options {
    pub fn new(options: impl OptionsTable) -> Self {
        match options.into() {
            BuiltinOptions::None => Self(None),
            declared => Self(Some(Arc::new(Contents { declared, verbatim: None }))),
        }
    }

    /// The options, if they are of this kind.
    pub fn get<T: OptionsTable>(&self) -> Option<&T> {
        let declared = &self.0.as_ref()?.declared;
        let (table, whole): (&dyn Any, &dyn Any) = (declared.selected()?.1, declared);
        table.downcast_ref().or(whole.downcast_ref())
    }

    /// Whether the file held more than [`get`](Self::get) shows, such as a field from a newer schema.
    pub fn has_undeclared_parts(&self) -> bool {
        self.0.as_ref().is_some_and(|contents| contents.verbatim.is_some())
    }

    /// Reads the options of an operator. Even on an error, `self` keeps the fields that could be read.
    pub(super) fn read(&mut self, operator: &Table) -> Result<(), Loss> {
        let mut filled = (0..).zip(UNION_SLOTS).filter(|(_, slot)| operator.position(*slot).is_some());
        let Some((union, slot)) = filled.next() else { return Ok(()) };
        let tag: u8 = operator.scalar(Slot::at(slot - 1)).ok_or(Loss::DamagedOptions)?;
        let table = operator.child(slot).ok_or(Loss::DamagedOptions)?;
        let tag = 256 * union + u16::from(tag);
        let mut declared = BuiltinOptions::None;
        let verbatim = match declared.select(tag).map(|record| read_record(record, &table)) {
            Some(Ok(())) => Ok(None),
            Some(Err(Loss::Damaged)) => Err(Loss::DamagedOptions),
            Some(Err(_)) | None => {
                let record = declared.selected().map(|(_, record)| record);
                Verbatim::read(&table, record).map(|verbatim| Some((tag, verbatim)))
            }
        };
        self.0 = Some(Arc::new(Contents { declared, verbatim: verbatim.clone().unwrap_or_default() }));
        verbatim?;
        // No op has options in both unions.
        filled.next().map_or(Ok(()), |_| Err(Loss::DamagedOptions))
    }

    pub(super) fn write(&self, operator: &mut TableBuilder) {
        let Some(contents) = &self.0 else { return };
        let (tag, table) = match (&contents.verbatim, contents.declared.selected()) {
            (Some((tag, verbatim)), _) => (*tag, verbatim.write(operator.builder)),
            (None, Some((tag, record))) => (tag, write_record(record, operator.builder)),
            (None, None) => return,
        };
        let slot = UNION_SLOTS[usize::from(tag / 256)];
        operator.set_scalar(slot - 1, tag as u8);
        operator.set_offset(slot, table);
    }

    /// The subgraphs that the declared fields name. A negative number names none.
    pub fn called_subgraphs(&self) -> Vec<usize> {
        let mut called = Vec::new();
        self.visit(&mut |_, _, field| {
            let field: &dyn Any = field;
            let list = field.downcast_ref::<Vec<SubgraphIndex>>().into_iter().flatten();
            let signed = list.chain(field.downcast_ref());
            called.extend(signed.filter_map(|index| usize::try_from(index.0).ok()));
            called.extend(field.downcast_ref::<SubgraphIndex<u32>>().map(|index| index.0 as usize));
        });
        called
    }

    pub fn field_names(&self) -> Vec<&'static str> {
        let mut names = Vec::new();
        self.visit(&mut |_, name, _| names.push(name));
        names
    }

    /// A copy in which `edit` has changed the field with this name. `None` if a copy would lose something.
    pub fn edited(&self, name: &str, edit: &mut dyn FnMut(&mut dyn Any)) -> Option<Self> {
        let mut wanted = None;
        self.visit(&mut |slot, field_name, _| wanted = wanted.or((field_name == name).then_some(slot)));
        let mut declared = self.0.as_ref().filter(|contents| contents.verbatim.is_none())?.declared.clone();
        declared.selected_mut()?.visit_mut(&mut |slot, field| {
            if Some(slot) == wanted {
                edit(field);
            }
        });
        Some(Self::new(declared))
    }

    pub(super) fn json(&self) -> Map<String, Value> {
        let mut json = Map::new();
        self.visit(&mut |_, name, field| {
            json.extend(field_json(field).map(|value| (name.trim_start_matches("r#").into(), value)));
        });
        json
    }

    fn visit(&self, visitor: Visitor) {
        if let Some((_, record)) = self.0.as_ref().and_then(|contents| contents.declared.selected()) {
            record.visit(visitor);
        }
    }
}

/// Users' scripts rely on this form. Paddings, activations and the types up to BFLOAT16 are given by name,
/// other enum values by number, and bytes as signed numbers.
fn field_json(field: &dyn Field) -> Option<Value> {
    let any: &dyn Any = field;
    if let Some(padding) = any.downcast_ref().filter(|value| Padding::ALL.contains(value)) {
        Some(padding.name().into())
    } else if let Some(activation) = any.downcast_ref().filter(|value| Activation::ALL.contains(value)) {
        Some(activation.name().into())
    } else if let Some(tensor_type) =
        any.downcast_ref::<TensorType>().filter(|value| **value <= TensorType::Bfloat16)
    {
        Some(tensor_type.name().into())
    } else if let Some(bytes) = any.downcast_ref::<Vec<u8>>() {
        Some(bytes.iter().map(|byte| byte.cast_signed()).collect())
    } else {
        field.json()
    }
}
