//! Mutation of a log. A [`Draft`] lists the rows that a log should have, and seqs are assigned when it is written.
//!
//! Inside a draft, the `seq` of a row is its *row id*: it stays the same when rows are inserted or removed, and other
//! rows refer to it. [`SeqMap`] maps row ids to the seqs of the output. A *row index* is an index into [`Draft::rows`].

mod block_insertion;
mod block_removal;
mod call_rows;
mod compaction;
mod event_builder;
mod inbox;
mod inbox_history;
mod message_key;
mod newer_releases;
mod patch_events;
mod reply_text;
mod row;
mod row_changes;
mod row_io;
mod rows;
mod seq_map;
mod seq_references;
mod signatures;
#[cfg(test)]
pub(crate) mod test_log;
mod text_copies;
mod turn_insertion;
mod usage;

pub use block_insertion::BlockInsertion;
pub use block_removal::{REMOVED_TEXT, RemovedBlocks};
pub use compaction::{Checkpoint, ResultPrune};
pub use event_builder::OpenCall;
pub use inbox::{Inbox, PendingPrompt};
pub use message_key::{MessageKey, MessageKeyAllocator};
pub use row::{DraftRow, RowEdit};
pub use row_changes::RowChanges;
pub use rows::{Draft, RowSlice, RowVec};
pub use seq_map::SeqMap;
pub use signatures::{SIGNATURE_KEYS, is_signed, may_be_signed};
pub use text_copies::{TextChange, text_blocks};
pub use turn_insertion::{FirstRequest, INSERTED_ID_PREFIX, NewTurn, TurnInsertion};
