//! The editing operations. They compute what a log should contain and write no file.
//!
//! An [`Operation`] is a request. Resolving it against the unmodified log adds to a `ChangeSet`: the edits to apply
//! to a draft, and the changes that verification then expects in the written file.
//!
//! To add an operation, write a file with its request type and `impl Resolve`, and add a variant to [`Operation`].
//! A new kind of row edit also needs a field in `ChangeSet` and a step in its `apply`. To accept the operation in
//! batch plans, add its members to `batch/parser.rs`; its `resolve` must then add nothing on a second run.

mod backup_retention;
mod bake;
mod batch;
mod block_removal;
mod cancel_prompt;
mod change_set;
mod compact;
mod directory_change;
mod directory_mapping;
mod document;
mod drop_blocks;
mod drop_turn;
mod edit_diff;
mod editor;
mod exposed;
mod fork;
mod grep;
mod insert_block;
mod insert_turns;
mod insertions;
mod later_events;
mod messages_file;
mod operation;
mod replace_all;
mod restore_backup;
mod restore_version;
mod rewind;
mod row_removal;
mod set_settings;
mod set_text;
mod setting_edits;
mod text_edit;
mod turns;
mod undo;
mod usage;
mod versions;
mod write_strategy;

pub use backup_retention::list_prunable_backups;
pub use batch::{BatchLine, BatchPlan, BatchResult, LineError, LineResult};
pub use cancel_prompt::CancelPrompt;
pub use compact::{Compact, CompactionReport, ShortenedBlock, find_min_token_limit};
pub use directory_change::{
    DirectoryChange, DirectoryEventPolicy, ensure_rewritable, is_existing_directory,
};
pub use directory_mapping::{DirectoryKey, DirectoryMapping};
pub use document::{ApplyDocument, TranscriptDocument};
pub use drop_blocks::{DropBlocks, DropTarget};
pub use drop_turn::{DropTurn, TurnSpan};
pub use edit_diff::diff_since_first_edit;
pub use editor::{EditOutcome, LogAction, PlannedEdit, SessionEditor};
pub use fork::Fork;
pub use grep::{GrepMatch, grep_log};
pub use insert_block::InsertBlock;
pub use insert_turns::{InsertTurns, TurnBoundary};
pub use messages_file::{Exchange, parse_messages_file};
pub use operation::Operation;
pub use replace_all::ReplaceAll;
pub use restore_backup::RestoreBackup;
pub use restore_version::RestoreVersion;
pub use rewind::Rewind;
pub use set_settings::{SessionTitle, SetSettings, SettingsInput};
pub use set_text::{BlockTarget, NewText, SetText, normalize_line_endings, normalize_saved_text};
pub use versions::BlockVersion;
pub use write_strategy::{WriteMode, WriteStrategy, plugin_unavailable_reason};
