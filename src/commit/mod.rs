//! The only code that writes files.
//!
//! A [`WritePlan`] specifies the content of a log. Staging writes it to a temporary file and reads
//! it back, and only a file that passes verification becomes a [`VerifiedLog`]. A [`Transaction`]
//! publishes any number of those, with their backups and history records, as one list of renames.
//! That list is journaled before the first rename, so [`recover`] can complete or roll back an
//! interrupted write.

mod backups;
mod block_shifts;
mod block_tracker;
mod directory_locks;
mod fs_ops;
mod history;
mod journal;
mod log_writer;
mod move_record;
mod output_file;
mod projection_cache;
mod recovery;
mod stage;
mod storage_write;
mod title_record;
mod transaction;
mod write_lock;
mod write_plan;

pub use backups::{Backup, Timestamp, list_backups};
pub use block_shifts::BlockShift;
pub use block_tracker::BlockTracker;
pub use directory_locks::DirectoryLocks;
pub use fs_ops::{is_temp_file, remove_file, set_fault_hook};
pub use history::{EditRecord, History, HistoryRecord, OperationKind, OperationMetadata};
pub use journal::Recovery;
pub use move_record::{DirectoryEventEdit, MoveRecord};
pub use output_file::OutputFile;
pub use projection_cache::{ProjectionCache, replace_file};
pub use recovery::{may_indicate_interruption, recover};
pub use stage::{StagedLog, VerifiedLog, WrittenLog};
pub use title_record::TitleRecord;
pub use transaction::Transaction;
pub use transaction::session_move::remove_unused_directory;
pub use write_lock::{LockOptions, WriteLock};
pub use write_plan::{LogContent, WritePlan};
