//! JSON with JavaScript's semantics, read and edited without changing the bytes of other values.
//!
//! Log rows contain lone surrogates, unbounded nesting and repeated keys, and an edit must keep the order of keys and
//! the form of numbers. So a row is never converted to a tree of values. [`Document`] validates its syntax and records
//! the offsets of each value, [`Node`] reads from those offsets, and [`JsonEditor`] serializes the row with only the
//! specified values changed. serde_json escapes and unescapes the strings ([`JsString`]).

mod digest;
mod editor;
mod js_string;
mod node;
mod parser;
mod path;

pub use digest::{Digest, hash_bytes};
pub use editor::JsonEditor;
pub use js_string::JsString;
pub use node::{Node, StringRef};
pub use parser::{Document, MAX_VALUES, ParseError};
pub use path::{JsonPath, PathError, PathSegment};

#[cfg(test)]
mod tests;
