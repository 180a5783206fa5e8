//! Plans the rows of a slimmed log.

use anyhow::Result;

use super::deltas::join_deltas;
use super::discard::discard_compacted;
use crate::check::Remedy;
use crate::commit::{OperationKind, OperationMetadata, WritePlan};
use crate::draft::Draft;
use crate::error::Error;
use crate::messages::{Count, DisplayMessage, Noun, SlimMessage};
use crate::operations::SessionEditor;
use crate::verify::Expectation;

/// The write that slims one log.
pub struct SlimPlan<'a> {
    /// The new rows and their expectation.
    pub write: WritePlan<'a>,
    /// The number of messages whose content the write removes.
    pub discarded_count: usize,
    /// The write changes the seqs of messages, and so the addresses of their blocks.
    pub is_renumbered: bool,
    /// Risks of the write.
    pub warnings: Vec<DisplayMessage>,
}

fn count_events(draft: &Draft) -> u64 {
    draft.rows.iter().map(|row| u64::from(row.seq_count)).sum()
}

/// Fails if the log has a problem that a repair would fix. Rebuilding the turns would fix it too, without a report.
fn ensure_repaired(editor: &SessionEditor) -> Result<(), Error> {
    let mut findings = editor.report.findings.iter();
    match findings.find(|finding| finding.remedy != Remedy::None) {
        Some(finding) => Err(editor.build_damage_error(finding)),
        None => Ok(()),
    }
}

impl<'a> SlimPlan<'a> {
    /// Plans to slim the log of `stored`, which DSH must be able to load.
    pub fn build(stored: &'a Draft<'a>, discards_compacted: bool) -> Result<SlimPlan<'a>> {
        let editor = SessionEditor::open(stored)?;
        let mut draft = stored.clone();
        let mut discarded_count = 0;
        if discards_compacted {
            discarded_count = discard_compacted(&mut draft)?;
        }
        let mut summary = SlimMessage::Slimmed;
        let mut expectation = Expectation::Slim;
        if discarded_count > 0 {
            ensure_repaired(&editor)?;
            let messages = Count(discarded_count, Noun::Message);
            summary = SlimMessage::SlimmedAndDiscarded { messages };
            expectation = Expectation::DiscardCompacted;
        }
        join_deltas(&mut draft)?;
        let mut metadata = OperationMetadata::new(OperationKind::Slim, summary);
        metadata.cuts = discarded_count > 0;
        Ok(SlimPlan {
            discarded_count,
            is_renumbered: count_events(&draft) != count_events(stored),
            warnings: Vec::from_iter(draft.build_renumbering_warning()),
            write: WritePlan::new(
                draft,
                expectation,
                editor.report.occurrences.clone(),
                metadata,
            ),
        })
    }
}
