//! Every message for people, as a value with typed arguments.
//!
//! Each file declares the messages of one part of forge with `define_messages!`. Code builds and passes
//! [`DisplayMessage`] values and never inspects their text, which is produced only when it is printed or stored.
//! `Display` and `Serialize` produce English. [`Language::render`] produces another language.

mod advice;
mod argument;
mod catalog;
mod check_rows;
mod check_structure;
mod cli_edit;
mod cli_redact;
mod cli_view;
mod commit;
mod compact;
mod directory_move;
mod display_message;
mod document;
mod draft;
mod drop;
mod dry_run;
mod export;
mod guide;
mod help;
mod home;
mod import;
mod input;
mod insert;
mod jsonl;
mod language;
mod macros;
mod operations;
mod redact;
mod registry;
mod repair;
mod report;
mod schema;
mod service;
mod settings;
mod slim;
mod stored_summary;
mod system;
mod translation;
mod trash;
mod verify;

pub use advice::AdviceMessage;
pub use argument::{Count, Noun};
pub use catalog::CatalogMessage;
pub use check_rows::CheckRowsMessage;
pub use check_structure::CheckStructureMessage;
pub use cli_edit::CliEditMessage;
pub use cli_redact::CliRedactMessage;
pub use cli_view::CliViewMessage;
pub use commit::CommitMessage;
pub use compact::CompactMessage;
pub use directory_move::MoveMessage;
pub use display_message::DisplayMessage;
pub use document::DocumentMessage;
pub use draft::DraftMessage;
pub use drop::DropMessage;
pub use dry_run::DryRunMessage;
#[allow(unused_imports)]
pub use export::*;
pub use guide::GuideMessage;
pub use help::HelpMessage;
pub use home::HomeMessage;
#[allow(unused_imports)]
pub use import::*;
pub use input::InputMessage;
pub use insert::InsertMessage;
pub use jsonl::JsonlMessage;
pub use language::Language;
use macros::define_messages;
pub use operations::OperationsMessage;
pub use redact::RedactMessage;
pub use registry::RegistryMessage;
pub use repair::RepairMessage;
pub use report::ReportMessage;
pub use schema::SchemaMessage;
pub use service::ServiceMessage;
pub use settings::SettingsMessage;
#[allow(unused_imports)]
pub use slim::*;
pub use translation::{Translation, get_term};
#[allow(unused_imports)]
pub use trash::*;
pub use verify::VerifyMessage;
