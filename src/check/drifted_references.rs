//! Restores the references of titles and image offloads after another tool renumbered `seq`.
//!
//! A reference is restored only if exactly one row can be its target. Later passes remove those that stay invalid.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;

use anyhow::Result;

use super::anchors::Anchors;
use super::evidence::{collect_anchors, find_incomplete_ranges};
use super::gaps::SeqGaps;
use super::problem::Problem;
use super::report::CheckReport;
use crate::draft::{Draft, DraftRow};
use crate::format::EventType;
use crate::json::JsonEditor;
use crate::messages::CheckRowsMessage;
use crate::path;
use crate::session::{BlockKind, LogOnlyPayload, Seq};

/// Remaps the references of `draft` if one of them is invalid. Only then can no host have appended to the log since
/// it was renumbered, so that every reference is an old seq.
pub fn check_and_repair(draft: &mut Draft, report: &mut CheckReport) -> Result<()> {
    if !has_invalid_reference(draft) {
        return Ok(());
    }
    let mut remapper = ReferenceRemapper {
        anchors: collect_anchors(draft),
        gaps: SeqGaps::from_draft(draft),
        incomplete_ranges: find_incomplete_ranges(draft),
        targets: Targets::default(),
        offloaded_images: HashSet::new(),
        report,
    };
    for row in &mut draft.rows {
        remapper.remap_title(row);
        remapper.remap_offload(row);
        remapper.targets.add(row);
    }
    draft.reparse_modified_rows()
}

/// The earlier rows that a title or an offload can reference.
#[derive(Default)]
struct Targets {
    prompt_seqs: BTreeSet<Seq>,
    /// The number of images in each user message and result that has any.
    image_counts: BTreeMap<Seq, u64>,
}

impl Targets {
    fn add(&mut self, row: &DraftRow) {
        if !matches!(
            row.event_type,
            EventType::UserMessage | EventType::ToolResult
        ) {
            return;
        }
        if row.is_prompt() {
            self.prompt_seqs.insert(row.seq);
        }
        let blocks = row
            .message()
            .into_iter()
            .flat_map(|message| &message.blocks);
        let image_count = blocks
            .filter(|block| block.kind == BlockKind::Image)
            .count();
        if image_count > 0 {
            self.image_counts.insert(row.seq, image_count as u64);
        }
    }
}

fn get_title_seqs<'r>(row: &'r DraftRow) -> &'r [Seq] {
    match row.log_only_payload() {
        Some(LogOnlyPayload::Title {
            referenced_seqs: Some(seqs),
            by_user: false,
            ..
        }) if row.event_type == EventType::Title => seqs,
        _ => &[],
    }
}

fn get_offload_targets<'r>(row: &'r DraftRow) -> &'r [(Seq, Vec<u64>)] {
    match row.log_only_payload() {
        Some(LogOnlyPayload::Offload(Some(targets))) => targets,
        _ => &[],
    }
}

fn has_invalid_reference(draft: &Draft) -> bool {
    let has_references =
        |row: &DraftRow| matches!(row.event_type, EventType::Title | EventType::ImageOffload);
    let row_count = draft
        .rows
        .iter()
        .rposition(has_references)
        .map_or(0, |index| index + 1);
    let mut targets = Targets::default();
    draft.rows.iter().take(row_count).any(|row| {
        targets.add(row);
        get_title_seqs(row)
            .iter()
            .any(|seq| !targets.prompt_seqs.contains(seq))
            || get_offload_targets(row)
                .iter()
                .any(|(seq, _)| !targets.image_counts.contains_key(seq))
    })
}

/// Returns the element of `candidates` if there is exactly one.
fn get_unique(mut candidates: impl Iterator<Item = Seq>) -> Option<Seq> {
    candidates.next().filter(|_| candidates.next().is_none())
}

struct ReferenceRemapper<'r> {
    anchors: Anchors,
    gaps: SeqGaps,
    incomplete_ranges: Vec<Range<Seq>>,
    targets: Targets,
    /// The new seq of the message and the image index of each image that an earlier row offloaded.
    offloaded_images: HashSet<(Seq, u64)>,
    report: &'r mut CheckReport,
}

impl ReferenceRemapper<'_> {
    /// Whether the row `seq` is missing or corrupt, which explains an invalid reference without a shift.
    fn is_damaged(&self, seq: Seq) -> bool {
        self.gaps.contains(seq) || self.report.has_finding_at(seq)
    }

    fn find_prompt(&self, old: Seq) -> Option<Seq> {
        if self.is_damaged(old) {
            return None;
        }
        get_unique(
            self.targets
                .prompt_seqs
                .range(self.anchors.get_bounds(old))
                .copied(),
        )
    }

    fn remap_title(&mut self, row: &mut DraftRow) {
        let old_seqs = get_title_seqs(row);
        let new_seqs: Vec<Seq> = old_seqs
            .iter()
            .map(|&old| self.find_prompt(old).unwrap_or(old))
            .collect();
        if new_seqs == old_seqs {
            return;
        }
        let event_type = row.event_type.name();
        let detail = CheckRowsMessage::InvalidTitleSeqs { event_type };
        self.report.add(Problem::BadReferences, &*row, detail);
        row.set(path!(data.messageSeqs), JsonEditor::from_seqs(new_seqs));
    }

    /// An offload hides an image from the model, so there is no result if the tool may have removed the real target.
    fn find_image_message(&self, old: Seq, image_indexes: &[u64]) -> Option<Seq> {
        let bounds = self.anchors.get_bounds(old);
        let overlaps =
            |range: &Range<Seq>| range.end > *bounds.start() && range.start <= *bounds.end();
        if self.is_damaged(old) || self.incomplete_ranges.iter().any(overlaps) {
            return None;
        }
        let has_images = |(seq, image_count): &(&Seq, &u64)| {
            image_indexes.iter().all(|index| {
                index < image_count && !self.offloaded_images.contains(&(**seq, *index))
            })
        };
        let messages = self.targets.image_counts.range(bounds);
        get_unique(messages.filter(has_images).map(|(seq, _)| *seq))
    }

    fn remap_offload(&mut self, row: &mut DraftRow) {
        let mut is_remapped = false;
        for (index, (old, image_indexes)) in
            get_offload_targets(row).to_vec().into_iter().enumerate()
        {
            let new = self.find_image_message(old, &image_indexes).unwrap_or(old);
            self.offloaded_images.extend(
                image_indexes
                    .into_iter()
                    .map(|image_index| (new, image_index)),
            );
            if new != old {
                row.set(path!(data.targets[index].seq), new);
                is_remapped = true;
            }
        }
        if is_remapped {
            let detail = CheckRowsMessage::InvalidOffloadTarget;
            self.report.add(Problem::BadImageOffload, &*row, detail);
        }
    }
}
