//! JSON, JSONPath and XML, with every digit kept. Works on slices, readers and writers, and opens no file.

mod error;
mod json;
mod path;
#[cfg(test)]
mod testing;
mod window;
mod xml;

pub use error::{Error, Position, first_cause};
pub use json::{
    Kind, MAX_DEPTH, Map, Number, RawValue, ScalarType, Step, Value, each_field, skim, write_compact, write_string,
};
pub use path::{Elements, JsonPath, PathError, Scan, Splitter};
pub use window::Window;
pub use xml::{ElementPath, Wanted, XmlAside, XmlElement, XmlElements, XmlHandler, XmlToJson, is_xml_name, read_xml};
