//! JSON as a tree ([`Value`]) and as slices of the document ([`RawValue`]). jiter does the tokenising.

mod edit;
mod number;
mod raw;
pub(crate) mod read;
mod scalar_type;
pub mod skim;
#[cfg(test)]
mod tests;
mod value;
mod write;

pub use number::Number;
pub use raw::{RawValue, each_field};
pub use read::MAX_DEPTH;
pub use scalar_type::ScalarType;
pub use value::{Kind, Map, Step, Value};
pub(crate) use write::write_escaped;
pub use write::{write_compact, write_string};
