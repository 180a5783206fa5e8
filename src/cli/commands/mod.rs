//! One file a command: its options, and how its result is printed.

pub mod bake;
pub mod batch;
pub mod compact;
pub mod completions;
pub mod diff;
pub mod drop;
pub mod edit;
pub mod fork;
pub mod grep;
pub mod history;
pub mod insert;
pub mod inspect;
pub mod ls;
pub mod mv;
pub mod patch;
pub mod prune;
pub mod redact;
pub mod repair;
pub mod restore;
pub mod rewind;
pub mod set;
pub mod show;
pub mod undo;
