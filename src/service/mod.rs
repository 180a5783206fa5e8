//! The public API of the library: one method of [`Service`] for each thing that forge does.
//!
//! A method takes a request value and returns a result value. It never prints and never reads environment
//! variables: [`ServiceConfig`] supplies the directories, and notes go to the callback of [`Service::with_notifier`].

mod activity;
mod batch;
mod command_text;
mod diff;
mod directory_move;
mod edit;
mod edit_write;
mod error_search;
mod export;
mod fork;
mod history;
mod import;
mod instance;
mod list;
mod move_execution;
mod move_selection;
mod progress;
mod prune;
mod read;
mod read_only_input;
mod recovery;
mod redact;
mod repair;
mod search;
mod session_glob;
mod session_index;
mod session_listing;
mod session_resolver;
mod slim;
mod trash;

pub use batch::{BatchOutcome, BatchSessionReport};
pub use diff::SessionDiff;
pub use directory_move::{MoveRequest, MoveSource};
pub use edit::{EditDestination, EditReport};
pub use error_search::{ErrorSearchResult, ErrorText};
pub use export::{
    ExportFormat, ExportProgress, ExportReport, ExportRequest, ExportStage, UserIdentity,
};
pub use fork::ForkReport;
pub use history::{BlockHistory, HistoryEntry};
pub use import::{
    ImportReport, ImportRequest, ImportedSession, SessionRole, WorkDirectory, is_messages_file,
};
pub use instance::{LockRequest, Service, ServiceConfig};
pub use list::{ListRequest, SessionInfo, SessionMark};
pub use move_execution::MoveReport;
pub use progress::Progress;
pub use prune::{GenerationPruneResult, PruneRequest, PruneResult};
pub use read::{
    BlockRequest, BlockText, Inspection, MessagePosition, TranscriptReader, TranscriptRequest,
};
pub use redact::{OccurrenceReport, RedactFileReport, RedactObserver, RedactReport, RedactRequest};
pub use repair::{RepairRequest, RepairSummary};
pub use search::{SearchRequest, SearchResult};
pub use session_resolver::ResolvedSession;
pub use slim::{SlimReport, SlimRequest};
pub use trash::{RemovalMode, RemovalPlan, RemovalReport, RemovedSession};

// The types of other modules that requests and results contain.
pub use crate::advice::{
    Advisory, AdvisoryCode, AdvisoryFix, DirectoryGroup, FixCommand, ManualFix, NEW_DIRECTORY,
    group_by_directory,
};
pub use crate::check::{Effect, Finding, Problem, Remedy};
pub use crate::commit::{OperationKind, Timestamp};
pub use crate::format::Format;
pub use crate::home::{Home, HostProcess, LogLocation, SessionsRoot};
pub use crate::json::JsString;
pub use crate::operations::{
    ApplyDocument, BatchLine, BatchPlan, BlockTarget, BlockVersion, CancelPrompt, Compact,
    CompactionReport, DropBlocks, DropTarget, DropTurn, EditOutcome, Exchange, Fork, GrepMatch,
    InsertBlock, InsertTurns, LineError, LineResult, LogAction, NewText, Operation, PlannedEdit,
    ReplaceAll, RestoreBackup, RestoreVersion, Rewind, SessionEditor, SessionTitle, SetSettings,
    SetText, SettingsInput, ShortenedBlock, TranscriptDocument, TurnBoundary, TurnSpan, WriteMode,
    WriteStrategy, normalize_line_endings, normalize_saved_text, parse_messages_file,
};
pub use crate::redact::{DRAFT_PREFIX, DRAFT_RANDOM_LENGTH, DRAFT_SUFFIX, SecretList, SecretSet};
pub use crate::repair::{Diagnosis, RepairStatus};
pub use crate::seq::Seq;
pub use crate::session::{BlockKind, LogStatistics, TurnStatistics};
pub use crate::transcript::meter::MeasuredBlock;
pub use crate::transcript::{
    BlockAddress, BlockDiff, BlockIndex, BlockSelector, ChangeKind, KindFilter, MessageDiff,
    RenderedBlock, RenderedMessage, SessionLabel, Setting, SettingChange, SettingValue, TextBlock,
    TextKind, TranscriptDiff,
};
