//! What the model sees of a draft: messages, addressable text blocks, selectors and diffs.

mod address;
mod arguments;
mod block_index;
mod diff;
mod drop_record;
pub mod meter;
mod projection;
mod render;
mod selector;
mod session_label;
mod settings;

pub use address::{BlockAddress, TextKind};
pub use arguments::is_json_object;
pub use block_index::{BlockContainer, BlockIndex, TextBlock, TextLocation};
pub(crate) use diff::align_blocks;
pub use diff::{BlockDiff, ChangeKind, MessageDiff, TranscriptDiff};
pub use drop_record::{DropRecord, DropSubject};
pub use projection::{PatchEvents, PatchTargetRef, Transcript, TranscriptEntry};
pub use render::{RenderedBlock, RenderedMessage};
pub use selector::{BlockSelector, KindFilter};
pub use session_label::SessionLabel;
pub use settings::{Setting, SettingChange, SettingValue};
