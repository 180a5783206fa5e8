//! Streams in the formats that store each chunk as an event, which the reply references in `sourceEventSeqs`.

use std::ops::Range;

use anyhow::Result;

use crate::check::missing_rows::MissingRows;
use crate::check::{CheckReport, Effect, Problem};
use crate::draft::{Draft, DraftRow, RowChanges};
use crate::format::EventType;
use crate::json::JsonEditor;
use crate::messages::CheckStructureMessage as Detail;
use crate::path;
use crate::row_index::RowIndex;
use crate::session::stream::{Chunk, StreamAssembler, StreamRecord};
use crate::session::{EventPayload, Seq, SourceSeqs};

/// Makes each reply reference exactly the chunks of its last attempt, or none if they assemble to something else.
pub fn check_and_repair(draft: &mut Draft, report: &mut CheckReport) -> Result<()> {
    let mut checker = ChunkChecker {
        // The repair of a call without an id removes its chunks.
        missing_rows: MissingRows::locate(
            draft,
            report,
            &[Problem::MissingEvents, Problem::EmptyCallId],
        ),
        stored_seed_length: Seq(draft.header.seed_length.unwrap_or_default()),
        draft,
        report,
        changes: RowChanges::default(),
        attempt: Attempt::default(),
        deferred_replies: Vec::new(),
    };
    for row_index in checker.draft.rows.keys() {
        checker.check_row(row_index);
    }
    checker.check_deferred_replies()?;
    let changes = checker.changes;
    draft.apply_changes(changes);
    Ok(())
}

/// Reports that `reply` differs from its stream, unless the repair of another finding in it caused that.
pub fn report_stale_stream(reply: &DraftRow, report: &mut CheckReport) {
    if reply.is_untouched() {
        report.add(Problem::StaleStream, reply, Detail::StaleStream);
    } else {
        report.add_unless_explained(Problem::StaleStream, reply, Detail::StaleStream);
    }
}

/// The chunks since the latest finish chunk, reply, retry, or end of a step or turn.
#[derive(Default)]
struct Attempt {
    /// The index after the latest reply, retry, or end of a step or turn. No earlier gap can contain its chunks.
    start_index: RowIndex,
    chunk_indexes: Vec<RowIndex>,
    seqs: SourceSeqs,
    /// The directly preceding chunks, if only an end that an earlier pass inserted separates them from this attempt.
    separated_seqs: SourceSeqs,
    assembler: StreamAssembler,
    is_finished: bool,
}

impl Attempt {
    fn new(start_index: RowIndex) -> Attempt {
        Attempt {
            start_index,
            ..Attempt::default()
        }
    }

    /// Adds `chunk`, the payload of `row`. A chunk after a finish chunk starts a new attempt.
    fn add_chunk(&mut self, row_index: RowIndex, row: &DraftRow, chunk: &Chunk) {
        if self.is_finished {
            *self = Attempt::new(self.start_index);
        }
        self.chunk_indexes.push(row_index);
        self.seqs.push(row.seq..row.end_seq());
        self.assembler.push(chunk, row.digest);
        self.is_finished = matches!(chunk, Chunk::Finish { .. });
    }

    /// Returns the seqs of the attempt as it was before earlier passes inserted rows.
    fn get_stored_seqs(&self) -> SourceSeqs {
        let mut seqs = self.separated_seqs.clone();
        for run in &self.seqs.runs {
            seqs.push(run.clone());
        }
        seqs
    }

    /// Returns whether `row` is a reply that must reference this attempt. An explicit empty list is always valid.
    fn is_source_of(&self, row: &DraftRow) -> bool {
        row.message().is_some_and(|reply| {
            let sources = &reply.source_seqs;
            let omits_sources = !sources.is_present && !self.chunk_indexes.is_empty();
            !sources.runs.is_empty() || sources.is_malformed || omits_sources
        })
    }
}

/// A reply whose comparison with its attempt needs the text of the chunks, which is read in one batch.
struct DeferredReply {
    row_index: RowIndex,
    attempt: Attempt,
}

struct ChunkChecker<'a, 'w> {
    draft: &'w mut Draft<'a>,
    report: &'w mut CheckReport,
    changes: RowChanges<'a>,
    missing_rows: MissingRows,
    /// The seed length before this pass, or 0.
    stored_seed_length: Seq,
    attempt: Attempt,
    deferred_replies: Vec<DeferredReply>,
}

impl ChunkChecker<'_, '_> {
    fn check_row(&mut self, row_index: RowIndex) {
        let row = &self.draft.rows[row_index];
        if let EventPayload::Chunk(chunk) = &row.payload {
            self.attempt.add_chunk(row_index, row, chunk);
            self.check_seed_length(row_index);
        } else if ends_attempt(row.event_type) {
            if self.attempt.is_source_of(row) {
                self.check_seed_length(row_index);
                self.check_reply(row_index);
            }
            let ended = std::mem::replace(&mut self.attempt, Attempt::new(row_index + 1));
            if self.draft.rows[row_index].is_new() {
                self.attempt.separated_seqs = ended.get_stored_seqs();
            }
        }
    }

    /// Shortens an inherited part that ends between the attempt's first chunk and the row at `row_index`.
    fn check_seed_length(&mut self, row_index: RowIndex) {
        let row = &self.draft.rows[row_index];
        if let Some(first_run) = self.attempt.seqs.runs.first()
            && first_run.start < self.stored_seed_length
            && self.stored_seed_length < row.end_seq()
            && !row.is_new()
        {
            self.report.add_with_effect(
                Problem::SeedMismatch,
                Effect::FailsAfterUpgrade,
                row,
                Detail::SeedEndsInsideReply,
            );
            self.draft.header.seed_length = Some(first_run.start.get());
        }
    }

    fn check_reply(&mut self, row_index: RowIndex) {
        let attempt = std::mem::take(&mut self.attempt);
        if attempt.assembler.needs_text() {
            return self
                .deferred_replies
                .push(DeferredReply { row_index, attempt });
        }
        let is_equal = !attempt.chunk_indexes.is_empty()
            && assembles_to(&attempt.assembler, &self.draft.rows[row_index]);
        self.reconcile_reply(row_index, &attempt, is_equal);
    }

    fn check_deferred_replies(&mut self) -> Result<()> {
        let replies = std::mem::take(&mut self.deferred_replies);
        let chunk_groups: Vec<&[RowIndex]> = replies
            .iter()
            .map(|reply| &reply.attempt.chunk_indexes[..])
            .collect();
        let draft = &*self.draft;
        let comparisons = draft.map_groups(&chunk_groups, |group_index, chunks| {
            let records: Vec<StreamRecord> =
                chunks.iter().copied().map(StreamRecord::from_row).collect();
            assembles_to(
                &StreamAssembler::from_records(&records),
                &draft.rows[replies[group_index].row_index],
            )
        })?;
        for (reply, is_equal) in replies.iter().zip(comparisons) {
            self.reconcile_reply(reply.row_index, &reply.attempt, is_equal);
        }
        Ok(())
    }

    /// Repairs the references of a reply. `is_equal` specifies whether `attempt` assembles to it.
    fn reconcile_reply(&mut self, row_index: RowIndex, attempt: &Attempt, is_equal: bool) {
        let has_legacy_hosts = self.draft.format().spec().has_legacy_hosts;
        let reply = &mut self.draft.rows[row_index];
        let Some(sources) = reply.message().map(|message| &message.source_seqs) else {
            return;
        };
        let references_attempt = sources.runs == attempt.seqs.runs && !sources.is_malformed;
        let has_unsupported_ranges = sources.has_pairs && has_legacy_hosts;
        if !references_attempt
            && (sources.is_malformed
                || sources.runs.is_empty()
                || sources.runs != attempt.get_stored_seqs().runs)
            && !self
                .missing_rows
                .precede_any(attempt.start_index..=row_index)
        {
            let effect = get_reference_effect(sources, reply.seq);
            self.report.add_with_effect(
                Problem::BadReferences,
                effect,
                &*reply,
                Detail::WrongChunkReferences,
            );
        } else if has_unsupported_ranges {
            self.report
                .add(Problem::NewerV0Writer, &*reply, Detail::SourceSeqRanges);
        }
        if references_attempt && !is_equal {
            report_stale_stream(reply, self.report);
            for chunk_index in &attempt.chunk_indexes {
                self.changes.remove(*chunk_index);
            }
        }
        if !is_equal {
            set_source_seqs(reply, Vec::new());
        } else if !references_attempt || has_unsupported_ranges {
            set_source_seqs(reply, attempt.seqs.runs.clone());
        }
    }
}

fn ends_attempt(event_type: EventType) -> bool {
    matches!(
        event_type,
        EventType::AssistantMessage
            | EventType::StepEnd
            | EventType::TurnEnd
            | EventType::Retry
            | EventType::RetryStarted
    )
}

fn assembles_to(assembler: &StreamAssembler, row: &DraftRow) -> bool {
    row.reply()
        .is_some_and(|reply| assembler.matches_reply(reply, row.digest))
}

/// The native host accepts any list of distinct earlier seqs. Only the migration requires the exact chunks.
fn get_reference_effect(sources: &SourceSeqs, reply_seq: Seq) -> Effect {
    if sources.is_malformed
        || sources.has_repeats()
        || sources.runs.iter().any(|run| run.end > reply_seq)
    {
        Effect::WillNotOpen
    } else {
        Effect::FailsAfterUpgrade
    }
}

/// The list is expanded only when the row is written, because it can have thousands of seqs.
fn set_source_seqs(reply: &mut DraftRow, runs: Vec<Range<Seq>>) {
    reply.transform(move |_, editor| {
        let seqs = JsonEditor::from_seqs(runs.iter().cloned().flat_map(Seq::iter_range));
        editor.set(&path!(sourceEventSeqs), seqs)
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_repeated_or_later_seqs_prevent_opening() {
        let get_effect = |seqs: &[u64]| {
            let mut sources = SourceSeqs::default();
            for seq in seqs {
                sources.push(Seq(*seq)..Seq(seq + 1));
            }
            get_reference_effect(&sources, Seq(10))
        };
        assert_eq!(get_effect(&[3, 9]), Effect::FailsAfterUpgrade);
        assert_eq!(get_effect(&[3, 10]), Effect::WillNotOpen);
        assert_eq!(get_effect(&[3, 4, 3]), Effect::WillNotOpen);
    }
}
