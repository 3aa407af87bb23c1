//! Turns the declaration into Rust types. The generated code only lists fields. The work of reading and
//! writing them is shared, in `flatbuffer`, which keeps the binary small.

/// Declares enums. A value is `NUMBER RustName SCHEMA_NAME`, and prints as the last of these.
macro_rules! enums {
    ($($(#[$doc:meta])* $name:ident: $repr:ty $(, $prefix:literal)? {
        $($number:literal $variant:ident $spelling:ident),* $(,)?
    })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $name {
            $($variant,)*
            /// A value that is newer than the declaration. It is written back unchanged.
            Newer($repr),
        }

        impl $name {
            /// Every declared value, in the order of their numbers.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn from_number(number: $repr) -> Self {
                match number {
                    $($number => Self::$variant,)*
                    _ => Self::Newer(number),
                }
            }

            pub fn number(self) -> $repr {
                match self {
                    $(Self::$variant => $number,)*
                    Self::Newer(number) => number,
                }
            }

            /// The schema's spelling, or the number of a newer value.
            pub fn name(self) -> std::borrow::Cow<'static, str> {
                std::borrow::Cow::Borrowed(match self {
                    $(Self::$variant => stringify!($spelling),)*
                    Self::Newer(number) => return format!(concat!($($prefix,)? "{}"), number).into(),
                })
            }
        }

        impl Default for $name {
            fn default() -> Self {
                Self::from_number(0)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.pad(&self.name())
            }
        }

        $crate::flatbuffer::stored_as!($name, $repr, Self::from_number, Self::number);
    )*};
}

/// Declares tables that are plain structs in a model.
macro_rules! tables {
    ($($(#[$doc:meta])* $name:ident {
        $($(#[$field_doc:meta])* $slot:literal $field:ident: $type:ty $(= $default:expr)?),* $(,)?
    })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name {
            $($(#[$field_doc])* pub $field: $type,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $crate::schema::macros::or_default!($($default)?),)* }
            }
        }

        impl $crate::flatbuffer::Record for $name {
            fn visit(&self, _visitor: $crate::flatbuffer::Visitor) {
                $(_visitor($slot, stringify!($field), &self.$field);)*
            }

            fn visit_mut(&mut self, _visitor: $crate::flatbuffer::VisitorMut) {
                $(_visitor($slot, &mut self.$field);)*
            }
        }
    )*};
}

/// Declares unions, together with their tables. Each table follows its tag.
macro_rules! unions {
    ($($(#[$doc:meta])* $name:ident {
        $($(#[$table_doc:meta])* $tag:literal $table:ident $fields:tt)*
    })*) => {$(
        $crate::schema::macros::tables! { $($(#[$table_doc])* $table $fields)* }

        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq)]
        #[allow(clippy::large_enum_variant)]
        pub enum $name {
            #[default]
            None,
            $($table($table),)*
        }

        $(impl From<$table> for $name {
            fn from(table: $table) -> Self {
                Self::$table(table)
            }
        })*

        impl $crate::flatbuffer::Union for $name {
            fn select(&mut self, tag: u16) -> Option<&mut dyn $crate::flatbuffer::Record> {
                *self = match tag {
                    $($tag => Self::$table(Default::default()),)*
                    _ => Self::None,
                };
                self.selected_mut()
            }

            fn selected_mut(&mut self) -> Option<&mut dyn $crate::flatbuffer::Record> {
                match self {
                    Self::None => None,
                    $(Self::$table(table) => Some(table),)*
                }
            }

            fn selected(&self) -> Option<(u16, &dyn $crate::flatbuffer::Record)> {
                match self {
                    Self::None => None,
                    $(Self::$table(table) => Some(($tag, table)),)*
                }
            }
        }
    )*};
}

/// Declares tables that a model holds in another shape than the file does. Each becomes a constant with
/// typed slots, such as `TENSOR.shape`, for the reader and the writer.
macro_rules! layouts {
    ($($(#[$doc:meta])* $constant:ident = $name:ident {
        $($slot:literal $field:ident: $type:ty $(= $default:expr)?),* $(,)?
    })*) => {$(
        pub struct $name {
            $(pub $field: $crate::flatbuffer::Slot<$type>,)*
            /// The slots from this one on are newer than the declaration.
            pub slot_count: usize,
        }

        $(#[$doc])*
        pub const $constant: $name = $name {
            $($field: $crate::flatbuffer::Slot {
                number: $slot,
                default: || $crate::schema::macros::or_default!($($default)?),
            },)*
            slot_count: *[$($slot),*].last().unwrap() + 1,
        };
    )*};
}

macro_rules! or_default {
    () => {
        Default::default()
    };
    ($default:expr) => {
        $default
    };
}

pub(super) use enums;
pub(super) use layouts;
pub(super) use or_default;
pub(super) use tables;
pub(super) use unions;
