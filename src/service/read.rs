//! Reads the transcript, single blocks and the statistics of one session.

use std::ops::RangeInclusive;

use anyhow::Result;
use serde::Serialize;

use super::instance::Service;
use super::session_resolver::ResolvedSession;
use crate::check::{self, Remedy};
use crate::draft::Draft;
use crate::format::Format;
use crate::json::JsString;
use crate::messages::ServiceMessage;
use crate::operations::plugin_unavailable_reason;
use crate::seq::Seq;
use crate::session::{BlockKind, LogStatistics, ParsedLog};
use crate::transcript::meter::MeasuredBlock;
use crate::transcript::{
    BlockAddress, BlockIndex, BlockSelector, KindFilter, PatchEvents, RenderedMessage,
    SessionLabel, TextKind, Transcript, TranscriptEntry,
};

/// The number of blocks in [`Inspection::largest_blocks`].
const LARGEST_BLOCK_COUNT: usize = 5;

/// Selects the messages of [`Service::read_transcript`]. The default is what the model sees.
#[derive(Debug, Clone, Default)]
pub struct TranscriptRequest {
    /// Ignore patch events, as a DSH without the reply-forge plugin does.
    pub ignore_patch_events: bool,
    /// Include the messages that compaction has replaced.
    pub include_shadowed: bool,
    /// Only these turns, without the header's system prompt and the pending prompts.
    pub turns: Option<RangeInclusive<u32>>,
}

/// Selects the blocks of [`Service::read_blocks`].
#[derive(Debug, Clone)]
pub struct BlockRequest {
    /// The block, or with a fingerprint any number of blocks.
    pub selector: BlockSelector,
    /// The kinds of text that `selector` may select.
    pub kinds: KindFilter,
    /// Ignore patch events, as a DSH without the reply-forge plugin does.
    pub ignore_patch_events: bool,
}

/// The text of one block.
#[derive(Debug, Clone, Serialize)]
pub struct BlockText {
    /// The address of the block.
    pub block: BlockAddress,
    /// The kind of its text.
    pub kind: TextKind,
    /// The turn of its message.
    pub turn: u32,
    /// Whether a patch event supplies `text`.
    pub patched: bool,
    /// Whether compaction has replaced its message.
    pub compacted: bool,
    /// The exact text.
    pub text: JsString,
}

/// Where a message of a transcript is stored.
#[derive(Debug, Clone, Serialize)]
pub struct MessagePosition {
    /// The seq of its event.
    pub seq: Seq,
    /// Its turn, or 0 before the first turn.
    pub turn: u32,
    /// The kind of its text blocks.
    pub kind: TextKind,
    /// Whether compaction has replaced it.
    pub compacted: bool,
    /// The indexes of the blocks that patch events change.
    pub patched_blocks: Vec<usize>,
}

/// A transcript whose messages are decoded on demand, so that memory does not grow with their text.
pub struct TranscriptReader<'a> {
    /// The session id.
    pub id: &'a str,
    /// The format of the log.
    pub format: Format,
    /// The system prompt, in a format that does not store it as a message.
    pub system_prompt: Option<JsString>,
    /// The prompts in the inbox. The `seq` of each is its number there.
    pub pending_prompts: Vec<RenderedMessage>,
    transcript: &'a Transcript<'a>,
    entries: Vec<&'a TranscriptEntry>,
}

impl TranscriptReader<'_> {
    /// Returns the number of messages, without pending prompts.
    pub fn message_count(&self) -> usize {
        self.entries.len()
    }

    /// Returns the position of each message, in transcript order.
    pub fn list_positions(&self) -> Vec<MessagePosition> {
        let to_position = |entry: &&TranscriptEntry| MessagePosition {
            seq: entry.seq,
            turn: entry.turn,
            kind: TextKind::from_event(self.transcript.event(entry), BlockKind::Text),
            compacted: entry.shadowed_by.is_some(),
            patched_blocks: entry.patches.keys().copied().collect(),
        };
        self.entries.iter().map(to_position).collect()
    }

    /// Passes each message to `sink` as the JSON that DSH builds for the model.
    pub fn for_each_json_message(&self, sink: impl FnMut(Vec<u8>) -> Result<()>) -> Result<()> {
        self.transcript.for_each_message(&self.entries, sink)
    }

    /// Calls `transform` on the messages in parallel, and passes its results to `sink` in transcript order.
    pub fn for_each_message<T: Send>(
        &self,
        transform: impl Fn(RenderedMessage) -> T + Sync,
        sink: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        self.transcript
            .for_each_rendered(&self.entries, transform, sink)
    }
}

/// The result of [`Service::inspect`].
#[derive(Debug)]
pub struct Inspection {
    /// The session id.
    pub id: String,
    /// The title, working directory and date.
    pub label: SessionLabel,
    /// The sizes of the log, and the outcome of each turn.
    pub statistics: LogStatistics,
    /// The largest text blocks and tool calls that the model sees, in descending order.
    pub largest_blocks: Vec<MeasuredBlock>,
}

fn choose_patch_events(ignore_patch_events: bool) -> PatchEvents {
    if ignore_patch_events {
        PatchEvents::Ignore
    } else {
        PatchEvents::Apply
    }
}

fn select_entries<'a>(
    transcript: &'a Transcript,
    request: &TranscriptRequest,
) -> Vec<&'a TranscriptEntry> {
    let mut entries = if request.include_shadowed {
        let mut entries: Vec<_> = transcript.entries.iter().collect();
        entries.retain(|entry| transcript.has_content(entry));
        // A pruned tool result is stored in a later turn than the one that it belongs to.
        entries.sort_by_key(|entry| entry.turn);
        entries
    } else {
        transcript.visible_entries()
    };
    if let Some(turns) = &request.turns {
        entries.retain(|entry| turns.contains(&entry.turn));
    }
    entries
}

impl Service {
    /// Reads the transcript of `session` and returns the result of calling `consume` on it.
    ///
    /// A log that DSH cannot open is read as a repair would leave it, with a note.
    pub fn read_transcript<T>(
        &self,
        session: &ResolvedSession,
        request: &TranscriptRequest,
        consume: impl FnOnce(&TranscriptReader) -> Result<T>,
    ) -> Result<T> {
        let log = if request.include_shadowed {
            ParsedLog::read_caching_messages(&session.location)?
        } else {
            ParsedLog::read(&session.location)?
        };
        let mut draft = self.build_readable_draft(&log)?;
        draft.close_open_calls();
        let transcript =
            Transcript::build(&draft, choose_patch_events(request.ignore_patch_events));
        let mut reader = TranscriptReader {
            id: &log.header.id,
            format: log.format(),
            system_prompt: None,
            pending_prompts: Vec::new(),
            transcript: &transcript,
            entries: select_entries(&transcript, request),
        };
        if reader.entries.iter().any(|entry| !entry.patches.is_empty())
            && let Some(reason) = plugin_unavailable_reason(&log.location, log.format())
        {
            self.notify(ServiceMessage::PatchEventsMayBeIgnored {
                reason,
                command: self.format_command("bake", Some(&log.location), ""),
            });
        }
        if request.turns.is_none() {
            reader.system_prompt = draft.read_header_system_prompt()?;
            reader.pending_prompts = draft.render_pending_prompts()?;
        }
        consume(&reader)
    }

    /// Returns the text of each block that `request` selects. Fails if it selects none.
    pub fn read_blocks(
        &self,
        session: &ResolvedSession,
        request: &BlockRequest,
    ) -> Result<Vec<BlockText>> {
        let log = ParsedLog::read(&session.location)?;
        let mut draft = self.build_readable_draft(&log)?;
        draft.close_open_calls();
        let index = BlockIndex::build(&draft, choose_patch_events(request.ignore_patch_events))?;
        let mut texts = Vec::new();
        for block in index.select(&request.selector, request.kinds)? {
            texts.push(BlockText {
                block: block.address,
                kind: block.kind,
                turn: block.turn,
                patched: block.patch.is_some(),
                compacted: !block.is_visible,
                text: index.fetch_text(block)?,
            });
        }
        Ok(texts)
    }

    /// Computes the statistics of the log of `session`.
    pub fn inspect(&self, session: &ResolvedSession) -> Result<Inspection> {
        let log = ParsedLog::read(&session.location)?;
        log.ensure_supported()?;
        let draft = Draft::from_log(&log);
        let transcript = Transcript::build(&draft, PatchEvents::Apply);
        Ok(Inspection {
            id: log.header.id.clone(),
            label: SessionLabel::read(&draft),
            statistics: LogStatistics::compute(&log),
            largest_blocks: transcript.list_largest_blocks(LARGEST_BLOCK_COUNT)?,
        })
    }

    /// Returns the rows of `log`, or the repaired rows if DSH cannot open it. Sends a note in that case.
    pub(super) fn build_readable_draft<'a>(&self, log: &'a ParsedLog) -> Result<Draft<'a>> {
        log.ensure_supported()?;
        let root = log.location.root.as_ref();
        if root.is_some_and(|root| root.is_imported_by_sqlite(&log.header.id)) {
            self.notify(ServiceMessage::LogImportedBySqlite);
        }
        let result = check::check_log(log)?;
        let Some(blocker) = result.report.find_blocker() else {
            return Ok(Draft::from_log(log));
        };
        let code = blocker.code.to_string();
        let effect = blocker.effect.to_message().into();
        let repair_options = match result.report.required_remedy() {
            Some(Remedy::Repair) => Some("--apply"),
            Some(Remedy::Salvage) => Some("--apply --salvage"),
            Some(Remedy::None) | None => None,
        };
        self.notify(match repair_options {
            Some(options) => ServiceMessage::ShownAsRepaired {
                code,
                effect,
                command: self.format_command("repair", Some(&log.location), options),
            },
            None => ServiceMessage::ShownPartially { code, effect },
        });
        Ok(result.repaired)
    }
}
