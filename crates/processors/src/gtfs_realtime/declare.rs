//! Turns a table of fields into types that prost decodes and serde writes as JSON.
//!
//! Every field is optional, so the JSON has only what the feed has. Nested messages are boxed, or the two bytes of an
//! empty one would take hundreds in memory.

use serde::Serialize;

/// A field's kind is a scalar type, `(message Name)`, `(enum Name)`, or a repeated one in brackets.
macro_rules! messages {
    ($($message:ident { $($tag:tt $name:ident: $kind:tt,)* })*) => {$(
        messages!(@declare $message [] $($tag $name $kind)*);

        impl serde::Serialize for $message {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                use serde::ser::SerializeMap;
                let mut fields = serializer.serialize_map(None)?;
                $(if let Some(value) = messages!(@value $kind &self.$name) {
                    fields.serialize_entry(stringify!($name), &value)?;
                })*
                fields.end()
            }
        }
    )*};

    (@value [$element:ident] $field:expr) => { Some($field).filter(|list| !list.is_empty()) };
    (@value (enum $names:ident) $field:expr) => { $field.map($names::name) };
    (@value $other:tt $field:expr) => { $field };

    (@declare $message:ident [$($done:tt)*]) => {
        #[derive(prost::Message)]
        pub struct $message { $($done)* }
    };
    (@declare $message:ident [$($done:tt)*] $tag:tt $name:ident [string] $($rest:tt)*) => {
        messages!(@declare $message
            [$($done)* #[prost(string, repeated, tag = $tag)] pub $name: Vec<String>,] $($rest)*);
    };
    (@declare $message:ident [$($done:tt)*] $tag:tt $name:ident [$inner:ident] $($rest:tt)*) => {
        messages!(@declare $message
            [$($done)* #[prost(message, repeated, tag = $tag)] pub $name: Vec<$inner>,] $($rest)*);
    };
    (@declare $message:ident [$($done:tt)*] $tag:tt $name:ident (message $inner:ident) $($rest:tt)*) => {
        messages!(@declare $message
            [$($done)* #[prost(message, optional, boxed, tag = $tag)] pub $name: Option<Box<$inner>>,] $($rest)*);
    };
    (@declare $message:ident $done:tt $tag:tt $name:ident (enum $names:ident) $($rest:tt)*) => {
        messages!(@declare $message $done $tag $name int32 $($rest)*);
    };
    (@declare $message:ident [$($done:tt)*] $tag:tt $name:ident $scalar:ident $($rest:tt)*) => {
        messages!(@declare $message
            [$($done)* #[prost($scalar, optional, tag = $tag)] pub $name: Option<messages!(@type $scalar)>,] $($rest)*);
    };

    (@type bool) => { bool };
    (@type double) => { f64 };
    (@type float) => { f32 };
    (@type int32) => { i32 };
    (@type int64) => { i64 };
    (@type string) => { String };
    (@type uint32) => { u32 };
    (@type uint64) => { u64 };
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum EnumValue {
    Name(&'static str),
    /// From a later version of the specification.
    Number(i32),
}

macro_rules! enumerations {
    ($($enumeration:ident { $($number:literal $name:ident),* })*) => {$(
        struct $enumeration;

        impl $enumeration {
            fn name(number: i32) -> EnumValue {
                match number {
                    $($number => EnumValue::Name(stringify!($name)),)*
                    _ => EnumValue::Number(number),
                }
            }
        }
    )*};
}

pub(super) use {enumerations, messages};
