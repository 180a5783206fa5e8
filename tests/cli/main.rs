//! Integration tests that run the binary in temporary homes. They form one crate, so that they link once.

mod advisories;
mod architecture;
mod arguments;
mod batch;
mod compact;
mod compression;
mod cut;
mod directory_move;
mod drop_blocks;
mod edit_document;
mod export;
mod fixtures;
mod guide;
mod history;
mod import;
mod inputs;
mod insert;
mod intact_data;
mod language;
mod limits;
mod model;
mod newer_hosts;
mod operation_lists;
mod patch;
mod problems;
mod redact;
mod redact_locations;
mod renumbered;
mod safety;
mod sandbox;
mod settings;
mod slim;
#[cfg(unix)]
mod terminal;
mod titles;
mod trash;
mod usage;
mod view;
#[cfg(windows)]
mod windows;
