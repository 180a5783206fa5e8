//! The selection of the language, and the completeness of the Chinese text.

mod catalogs;
mod output;
