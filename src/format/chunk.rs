//! The chunks in which a model streams a reply.

use std::sync::Arc;

use super::block::BlockKind;
use crate::json::Digest;

/// The metadata of one chunk, or of one packed run of deltas.
#[derive(Debug, Clone)]
pub enum Chunk {
    /// A `block-start` chunk.
    Start {
        /// The block's index in the stream.
        index: u32,
        /// The block's kind.
        kind: BlockKind,
    },
    /// A delta, or a run of deltas.
    Delta {
        /// The block's index in the stream.
        index: u32,
        /// The block's kind.
        kind: BlockKind,
    },
    /// A `block-end` chunk, which contains the complete block.
    End {
        /// The block's index in the stream.
        index: u32,
        /// The block's kind.
        kind: BlockKind,
        /// The block's text is empty or whitespace.
        blank: bool,
    },
    /// A `usage` chunk.
    Usage,
    /// A `finish` chunk.
    Finish {
        /// The reply reached the output token limit.
        max_tokens: bool,
        /// Present if the replay state has a `blocks` array.
        replay: Option<Arc<ReplayDigests>>,
    },
    /// A chunk of any other type.
    Other,
}

/// The digests of the parts of a `replayState`.
#[derive(Debug)]
pub struct ReplayDigests {
    /// The digest of `response`.
    pub response: Digest,
    /// The digest of each item of `blocks`.
    pub blocks: Vec<Digest>,
}
