//! The rows that a log should have.

use typed_index_collections::{TiSlice, TiVec};

use super::row::DraftRow;
use crate::format::Format;
use crate::json::{Digest, hash_bytes};
use crate::row_index::RowIndex;
use crate::seq::RowId;
use crate::session::{Header, NO_SEQ, ParsedLog, Seq};

/// The rows of a draft, indexed by [`RowIndex`].
pub type RowVec<'a> = TiVec<RowIndex, DraftRow<'a>>;

/// A borrowed [`RowVec`].
pub type RowSlice<'a> = TiSlice<RowIndex, DraftRow<'a>>;

/// The header and rows of a planned log. Unmodified rows borrow from the log that it was created from.
#[derive(Clone)]
pub struct Draft<'a> {
    /// The log that contains the text of the stored rows.
    pub log: &'a ParsedLog,
    /// The header that will be written.
    pub header: Header,
    /// The rows in output order.
    pub rows: RowVec<'a>,
    /// Rows are written with their stored seqs, even if those are out of order.
    pub keep_seqs: bool,
    next_row_id: Seq,
}

impl<'a> Draft<'a> {
    /// Creates a draft with the unmodified rows of `log`.
    pub fn from_log(log: &'a ParsedLog) -> Draft<'a> {
        let mut rows = RowVec::with_capacity(log.events.len());
        let mut next_row_id = Seq(0);
        for event in log.rows() {
            rows.push(DraftRow::from_stored(event));
            next_row_id = if event.seq == NO_SEQ {
                // A repair can give a row without a seq the id after that of the preceding row.
                next_row_id + u64::from(event.seq_count)
            } else {
                next_row_id.max(event.end_seq())
            };
        }
        Draft {
            log,
            header: log.header.clone(),
            rows,
            keep_seqs: false,
            next_row_id,
        }
    }

    /// Returns this draft with [`Draft::keep_seqs`] set.
    pub fn keeping_seqs(self) -> Draft<'a> {
        Draft {
            keep_seqs: true,
            ..self
        }
    }

    /// Returns a draft with the same log and header, and with `rows`.
    pub fn with_rows(&self, rows: RowVec<'a>) -> Draft<'a> {
        Draft {
            header: self.header.clone(),
            rows,
            ..*self
        }
    }

    /// Returns an id for saving these rows as a separate session. Equal conversations of one log get equal ids.
    pub fn generate_recovered_id(&self) -> String {
        let message_digests = self
            .rows
            .iter()
            .filter(|row| row.message().is_some() && !row.is_new())
            .map(|row| Digest(row.time as u64).combine(row.digest));
        let session_digest = hash_bytes(self.log.header.id.as_bytes());
        let digest = Digest::from_items(message_digests).combine(session_digest);
        format!("session-{:08x}-recovered", digest.0 >> 32)
    }

    /// Returns the format in the draft's header.
    pub fn format(&self) -> Format {
        self.header.format
    }

    /// Reserves `count` consecutive unused row ids and returns the first. In a valid log that is the next seq.
    pub fn allocate_row_id(&mut self, count: u32) -> RowId {
        let first_id = self.next_row_id();
        self.next_row_id += u64::from(count);
        first_id
    }

    /// Returns the row id that the next new row will get.
    pub(super) fn next_row_id(&self) -> RowId {
        RowId::from_stored(self.next_row_id)
    }

    /// Returns the indexes of the rows that satisfy `predicate`.
    pub fn find_rows(&self, predicate: impl Fn(&DraftRow) -> bool) -> Vec<RowIndex> {
        self.rows
            .keys()
            .filter(|&row_index| predicate(&self.rows[row_index]))
            .collect()
    }

    /// Returns the rows from `start_index` on, with their indexes.
    pub fn iter_rows_from(
        &self,
        start_index: RowIndex,
    ) -> impl Iterator<Item = (RowIndex, &DraftRow<'a>)> {
        self.rows.iter_enumerated().skip(start_index.into())
    }

    /// Returns the index after the rows that a fork inherited and its marker.
    pub fn first_own_index(&self) -> RowIndex {
        let last_index = match self.header.seed_length {
            Some(seed_length) => self.rows.rposition(|row| row.seq < Seq(seed_length)),
            None => self.rows.rposition(|row| row.is_inherited_marker()),
        };
        last_index.map_or(RowIndex::FIRST, |row_index| row_index + 1)
    }

    /// Returns the `time` for a row that is inserted before `row_index`.
    pub fn time_for_insertion(&self, row_index: RowIndex) -> i64 {
        self.rows
            .get(row_index.saturating_sub(1))
            .map_or(self.header.created_at as i64, |row| row.time)
    }
}
