//! The findings of a check, grouped by problem code.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use serde::Serialize;

use super::problem::{Effect, Problem, Remedy};
use crate::draft::DraftRow;
use crate::format::EventType;
use crate::messages::DisplayMessage;
use crate::session::{Event, NO_SEQ, ParsedLog, Seq};

/// All occurrences of one problem, described by the first of those with the most severe effect.
#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    /// The problem.
    pub code: Problem,
    /// The most severe effect of any occurrence.
    pub effect: Effect,
    /// The line of the occurrence in the decoded log. The header is line 1.
    pub line: Option<usize>,
    /// The seq of the occurrence.
    pub seq: Option<Seq>,
    /// What is wrong in the occurrence.
    pub detail: DisplayMessage,
    /// The number of occurrences.
    pub count: usize,
    /// How the problem usually arises.
    pub cause: DisplayMessage,
    /// What it takes to fix the problem.
    pub remedy: Remedy,
    /// What the repair does, or what the user can do if there is no repair.
    pub fix: DisplayMessage,
    #[serde(skip)]
    text_offset: Option<u64>,
}

/// Identifies a row across a rewrite, which can change its seq, offset and text but not its type or time.
type RowKey = (EventType, i64);

/// One instance of a problem. A [`Finding`] summarizes all occurrences of its code.
#[derive(Debug, Clone, Copy)]
pub struct Occurrence {
    /// The problem.
    pub code: Problem,
    effect: Effect,
    row_key: Option<RowKey>,
}

/// The problems that the passes found in one log.
#[derive(Debug, Clone)]
pub struct CheckReport {
    /// One finding for each problem code, in the order of detection.
    pub findings: Vec<Finding>,
    /// Every instance of every problem.
    pub occurrences: Vec<Occurrence>,
    /// What the repair could not determine, and what it does instead.
    pub notes: Vec<DisplayMessage>,
    /// The seq of each row that has an occurrence.
    reported_seqs: HashSet<Seq>,
    lost_content_seqs: BTreeSet<Seq>,
    /// The number of events that are known to be missing.
    pub lost_event_count: u64,
    /// The effect of a violated structure rule in the format of this log.
    structure_effect: Effect,
}

/// The row of an occurrence. The default, which `()` converts to, is the whole file.
#[derive(Debug, Clone, Copy, Default)]
pub struct FindingLocation {
    text_offset: Option<u64>,
    seq: Option<Seq>,
    row_key: Option<RowKey>,
}

impl From<&Event> for FindingLocation {
    fn from(event: &Event) -> FindingLocation {
        let seq = Some(event.seq).filter(|seq| *seq != NO_SEQ);
        FindingLocation {
            text_offset: Some(event.span.start),
            seq,
            row_key: Some((event.event_type, event.time)),
        }
    }
}

impl From<&DraftRow<'_>> for FindingLocation {
    fn from(row: &DraftRow) -> FindingLocation {
        if row.is_new() {
            FindingLocation::default()
        } else {
            FindingLocation::from(&**row)
        }
    }
}

impl From<&mut DraftRow<'_>> for FindingLocation {
    fn from(row: &mut DraftRow) -> FindingLocation {
        FindingLocation::from(&*row)
    }
}

impl From<()> for FindingLocation {
    fn from((): ()) -> FindingLocation {
        FindingLocation::default()
    }
}

impl Default for CheckReport {
    fn default() -> CheckReport {
        CheckReport {
            findings: Vec::new(),
            occurrences: Vec::new(),
            notes: Vec::new(),
            reported_seqs: HashSet::new(),
            lost_content_seqs: BTreeSet::new(),
            lost_event_count: 0,
            structure_effect: Effect::WillNotOpen,
        }
    }
}

impl CheckReport {
    /// Creates an empty report for `log`.
    pub fn new(log: &ParsedLog) -> CheckReport {
        let structure_effect = if log.format().spec().host_checks_structure {
            Effect::WillNotOpen
        } else {
            Effect::FailsAfterUpgrade
        };
        CheckReport {
            structure_effect,
            ..CheckReport::default()
        }
    }

    /// Returns the usual effect of `problem` in the format of this log.
    pub(super) fn default_effect(&self, problem: Problem) -> Effect {
        problem.info().effect.unwrap_or(self.structure_effect)
    }

    /// Adds an occurrence of `problem` with its usual effect.
    pub fn add(
        &mut self,
        problem: Problem,
        location: impl Into<FindingLocation>,
        detail: impl Into<DisplayMessage>,
    ) {
        self.add_with_effect(problem, self.default_effect(problem), location, detail);
    }

    /// Adds an occurrence of `code`. It replaces the description of an existing finding only if `effect` is more severe.
    pub fn add_with_effect(
        &mut self,
        code: Problem,
        effect: Effect,
        location: impl Into<FindingLocation>,
        detail: impl Into<DisplayMessage>,
    ) {
        let location = location.into();
        self.occurrences.push(Occurrence {
            code,
            effect,
            row_key: location.row_key,
        });
        self.reported_seqs.extend(location.seq);
        if code == Problem::LostContent {
            self.lost_content_seqs.extend(location.seq);
        }
        let create_finding = |count| {
            let info = code.info();
            Finding {
                code,
                effect,
                line: None,
                seq: location.seq,
                detail: detail.into(),
                count,
                cause: info.cause.into(),
                remedy: info.remedy,
                fix: info.fix.into(),
                text_offset: location.text_offset,
            }
        };
        match self
            .findings
            .iter_mut()
            .find(|finding| finding.code == code)
        {
            Some(finding) if effect < finding.effect => {
                *finding = create_finding(finding.count + 1)
            }
            Some(finding) => finding.count += 1,
            None => self.findings.push(create_finding(1)),
        }
    }

    /// Takes over the notes and the unrepairable problems of `branch_report`, which began as a clone of this report.
    pub(super) fn merge_branch_report(&mut self, branch_report: CheckReport) {
        self.notes = branch_report.notes;
        for finding in branch_report.findings {
            if finding.remedy == Remedy::None && !self.has(finding.code) {
                let occurrences = branch_report.occurrences.iter();
                self.occurrences
                    .extend(occurrences.filter(|occurrence| occurrence.code == finding.code));
                self.findings.push(finding);
            }
        }
    }

    /// Adds a finding unless the same row has one already, whose repair may have caused this one.
    pub(super) fn add_unless_explained(
        &mut self,
        problem: Problem,
        location: impl Into<FindingLocation>,
        detail: impl Into<DisplayMessage>,
    ) {
        let location = location.into();
        if !location.seq.is_some_and(|seq| self.has_finding_at(seq)) {
            self.add(problem, location, detail);
        }
    }

    /// Whether a message in `seqs` has lost its content.
    pub(super) fn has_lost_content_in(&self, seqs: &Range<Seq>) -> bool {
        self.lost_content_seqs
            .range(seqs.start..)
            .next()
            .is_some_and(|seq| *seq < seqs.end)
    }

    /// Whether the row with `seq` has an occurrence of any problem.
    pub(super) fn has_finding_at(&self, seq: Seq) -> bool {
        self.reported_seqs.contains(&seq)
    }

    /// Returns the finding of the first occurrence that `tolerated` does not cover. Each element of `tolerated` covers one
    /// occurrence of the same code in the same row, unless the effect has become worse.
    pub fn find_new_problem(&self, tolerated: &[Occurrence]) -> Option<&Finding> {
        let mut tolerated_effects: HashMap<_, Vec<Effect>> = HashMap::new();
        for old in tolerated {
            tolerated_effects
                .entry((old.code, old.row_key))
                .or_default()
                .push(old.effect);
        }
        for new in &self.occurrences {
            let effects = tolerated_effects
                .entry((new.code, new.row_key))
                .or_default();
            let Some(index) = effects
                .iter()
                .rposition(|old| old.blocks_opening() || *old <= new.effect)
            else {
                return self.get(new.code);
            };
            effects.swap_remove(index);
        }
        None
    }

    /// Returns the finding for `problem`.
    pub fn get(&self, problem: Problem) -> Option<&Finding> {
        self.findings.iter().find(|finding| finding.code == problem)
    }

    /// Whether `problem` occurs.
    pub fn has(&self, problem: Problem) -> bool {
        self.get(problem).is_some()
    }

    /// Whether no problem occurs.
    pub fn is_empty(&self) -> bool {
        self.findings.is_empty()
    }

    /// Returns the first finding that prevents the native host from loading the whole log.
    pub fn find_blocker(&self) -> Option<&Finding> {
        self.findings
            .iter()
            .find(|finding| finding.effect.blocks_opening())
    }

    /// Returns the maximum remedy of all findings.
    pub fn required_remedy(&self) -> Option<Remedy> {
        self.findings.iter().map(|finding| finding.remedy).max()
    }

    /// Computes the line number of each finding in `log`.
    pub fn with_line_numbers(mut self, log: &ParsedLog) -> CheckReport {
        for finding in &mut self.findings {
            finding.line = finding.text_offset.map(|offset| {
                log.events
                    .partition_point(|event| event.span.start <= offset)
            });
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::messages::CheckRowsMessage;

    fn create_location(seq: Seq, time: i64) -> FindingLocation {
        FindingLocation {
            text_offset: Some(seq.get()),
            seq: Some(seq),
            row_key: Some((EventType::UserMessage, time)),
        }
    }

    fn create_report(effect: Effect, locations: &[FindingLocation]) -> CheckReport {
        let mut report = CheckReport::default();
        for location in locations {
            report.add_with_effect(
                Problem::LoneSurrogate,
                effect,
                *location,
                CheckRowsMessage::BlankLine,
            );
        }
        report
    }

    #[test]
    fn an_old_problem_is_tolerated_by_occurrence() {
        let old = create_report(Effect::RequestsFail, &[create_location(Seq(5), 100)]);
        let is_new = |effect, locations: &[FindingLocation]| {
            create_report(effect, locations)
                .find_new_problem(&old.occurrences)
                .is_some()
        };
        assert!(
            !is_new(Effect::RequestsFail, &[create_location(Seq(3), 100)]),
            "the same row, renumbered"
        );
        assert!(
            is_new(Effect::RequestsFail, &[create_location(Seq(5), 200)]),
            "another row"
        );
        assert!(
            is_new(
                Effect::RequestsFail,
                &[create_location(Seq(5), 100), create_location(Seq(6), 100)]
            ),
            "a second occurrence"
        );
        assert!(
            is_new(Effect::WillNotOpen, &[create_location(Seq(5), 100)]),
            "a worse effect"
        );
    }

    #[test]
    fn a_finding_suppresses_only_findings_in_its_own_row() {
        let mut report = create_report(Effect::RequestsFail, &[create_location(Seq(5), 100)]);
        report.add_unless_explained(
            Problem::StaleStream,
            create_location(Seq(5), 100),
            CheckRowsMessage::BlankLine,
        );
        assert!(!report.has(Problem::StaleStream));
        report.add_unless_explained(
            Problem::StaleStream,
            create_location(Seq(6), 100),
            CheckRowsMessage::BlankLine,
        );
        assert!(report.has(Problem::StaleStream));
    }
}
