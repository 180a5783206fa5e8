//! What DSH defines, with no I/O: format versions, event types and the schema of each row.

mod block;
mod chunk;
mod closer;
mod event_type;
mod layout;
pub mod schema;
mod seq;
mod source;
mod spec;
mod surface_op;

pub use block::{BlockKind, build_text_block, is_unsupported_block, parse_block_kind};
pub use chunk::{Chunk, ReplayDigests};
pub use closer::{NOT_STARTED_TEXT, OUTCOME_UNKNOWN_TEXT, parse_closer_seq};
pub use event_type::EventType;
pub use seq::{NO_SEQ, Seq};
pub use spec::{Format, FormatSpec};
pub use surface_op::{SurfaceOp, parse_surface_op};
