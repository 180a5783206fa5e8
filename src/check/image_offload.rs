//! Checks `image/offload` rows. Afterwards each target is an image on the surface that is not offloaded yet.

use std::collections::HashSet;

use super::problem::Problem;
use super::report::CheckReport;
use crate::draft::{Draft, RowChanges};
use crate::format::EventType;
use crate::json::JsonEditor;
use crate::messages::CheckRowsMessage;
use crate::row_index::RowIndex;
use crate::session::{BlockKind, LogOnlyPayload, Seq, Surface};
use crate::{object, path};

/// Checks the `image/offload` rows of one draft, in order.
#[derive(Default)]
pub struct OffloadChecker {
    /// The seq of the message and the image index of each image that an earlier row offloaded.
    offloaded_images: HashSet<(Seq, u64)>,
}

impl OffloadChecker {
    /// Removes the invalid targets of the row at `row_index`, or the whole row if it has no valid one.
    pub fn check_and_repair(
        &mut self,
        draft: &mut Draft,
        row_index: RowIndex,
        surface: &Surface,
        changes: &mut RowChanges,
        report: &mut CheckReport,
    ) {
        let Some(LogOnlyPayload::Offload(targets)) = draft.rows[row_index].log_only_payload()
        else {
            return;
        };
        let mut valid_targets: Vec<(Seq, Vec<u64>)> = Vec::new();
        for (seq, image_indexes) in targets.iter().flatten() {
            if valid_targets.iter().any(|(other_seq, _)| other_seq == seq) {
                continue;
            }
            let inline_indexes = list_inline_images(draft, surface, *seq);
            let mut image_indexes = image_indexes.clone();
            image_indexes.sort_unstable();
            image_indexes.retain(|index| {
                inline_indexes.contains(index) && self.offloaded_images.insert((*seq, *index))
            });
            if !image_indexes.is_empty() {
                valid_targets.push((*seq, image_indexes));
            }
        }
        if targets.as_ref() == Some(&valid_targets) {
            return;
        }
        let row = &mut draft.rows[row_index];
        report.add(
            Problem::BadImageOffload,
            &*row,
            CheckRowsMessage::InvalidOffloadTarget,
        );
        if valid_targets.is_empty() {
            changes.remove(row_index);
            return;
        }
        let targets = valid_targets
            .into_iter()
            .map(|(seq, image_indexes)| object! {"seq": seq, "imageIndexes": JsonEditor::from_u64s(image_indexes)});
        row.set(
            path!(data),
            object! {"targets": JsonEditor::Array(targets.collect())},
        );
    }
}

/// Returns the image indexes that can be offloaded in the message `seq`. They count image blocks only.
fn list_inline_images(draft: &Draft, surface: &Surface, seq: Seq) -> HashSet<u64> {
    let message = surface
        .find_value(seq)
        .map(|row_index| &draft.rows[row_index])
        .filter(|row| {
            matches!(
                row.event_type,
                EventType::UserMessage | EventType::ToolResult
            )
        })
        .and_then(|row| row.message());
    let blocks = message.iter().flat_map(|message| &message.blocks);
    let images = blocks.filter(|block| block.kind == BlockKind::Image);
    images
        .zip(0..)
        .filter(|(image, _)| !image.is_offloaded)
        .map(|(_, image_index)| image_index)
        .collect()
}
