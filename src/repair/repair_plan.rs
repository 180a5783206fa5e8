//! All problems of one session, and the changes that repair them.

use anyhow::Result;

use super::relocation::{RelocationPlan, is_older_generation, is_superseded, locate_log};
use super::{cross_log, header_recovery};
use crate::check::{self, CheckReport, CheckResult, Problem, Remedy};
use crate::commit::History;
use crate::draft::Draft;
use crate::error::{ErrorCode, shell_quote};
use crate::format::Format;
use crate::home::{Encoding, LogLocation, list_generations};
use crate::messages::{DisplayMessage, RepairMessage};
use crate::session::ParsedLog;

/// The repair of one session. Building it writes nothing.
pub(super) struct RepairPlan<'a> {
    pub report: CheckReport,
    /// The rows that the live log should have.
    pub repaired: Draft<'a>,
    /// The bytes of the live log must change, and not only its location.
    pub needs_rewrite: bool,
    pub relocation: RelocationPlan,
    pub siblings: Vec<Sibling<'a>>,
    pub notes: Vec<DisplayMessage>,
}

/// A conversation that is split off as a session of its own.
pub(super) struct Sibling<'a> {
    pub location: LogLocation,
    pub draft: Draft<'a>,
}

impl<'a> RepairPlan<'a> {
    /// Plans the repair of the session whose files are `logs` and `conflict_copies`.
    ///
    /// `root_encoding` is `None` for a standalone file. `cwd` replaces a lost working directory.
    pub fn build(
        logs: &'a [ParsedLog],
        conflict_copies: &'a [ParsedLog],
        root_encoding: Option<Encoding>,
        cwd: Option<&str>,
    ) -> Result<RepairPlan<'a>> {
        let mut copies = check_copies(logs, root_encoding.is_some())?;
        let best = copies.swap_remove(select_best_copy(&copies, root_encoding));
        let live = best.repaired.log;
        let mut plan = RepairPlan {
            report: best.report,
            repaired: best.repaired,
            needs_rewrite: false,
            relocation: RelocationPlan::unchanged(&live.location),
            siblings: Vec::new(),
            notes: Vec::new(),
        };
        if is_unrepairable(&plan.report) {
            return Ok(plan);
        }
        plan.complete_live_log(root_encoding, cwd)?;
        if let Some(encoding) = root_encoding {
            let header = &plan.repaired.header;
            plan.relocation =
                RelocationPlan::build(live, header, logs, encoding, &mut plan.report)?;
        }

        let is_in_root = root_encoding.is_some();
        let mut branches = best.other_branches;
        for copy in copies {
            branches.extend(plan.extract_branches(copy)?);
        }
        for older in logs.iter().filter(|log| is_older_generation(log, live)) {
            branches.extend(plan.recover_unmigrated_branches(older, is_in_root)?);
        }
        branches.extend(plan.recover_conflict_branches(conflict_copies)?);
        for branch in branches {
            plan.add_sibling(branch, is_in_root);
        }
        plan.report = plan.report.with_line_numbers(live);
        Ok(plan)
    }

    /// The copy of the session that is retained.
    pub fn live_log(&self) -> &'a ParsedLog {
        self.repaired.log
    }

    /// Returns whether the live log gets another path.
    pub fn moves_live_log(&self) -> bool {
        self.live_log().location != self.relocation.target
    }

    /// Returns the command that supplies a working directory, if the repair needs one from the user.
    pub fn format_cwd_command(&self) -> Option<String> {
        header_recovery::find_invalid_cwd(&self.repaired.header)?;
        let path = shell_quote(&self.live_log().location.path);
        let needs_salvage = self.report.required_remedy() == Some(Remedy::Salvage);
        let salvage_option = if needs_salvage { " --salvage" } else { "" };
        Some(format!(
            "forge repair {path} --apply{salvage_option} --cwd DIR"
        ))
    }

    /// Fails if DSH would not read the repaired log.
    pub fn ensure_takes_effect(&self) -> Result<()> {
        if let Some(command) = self.format_cwd_command() {
            let error = ErrorCode::Usage.with_message(RepairMessage::CwdRequired);
            return Err(error
                .with_hint(RepairMessage::CwdRequiredHint { command })
                .into());
        }
        let live = self.live_log();
        // A newer generation is harmless if the repair moves either file, but the SQLite store still is not.
        let path = if self.moves_live_log() || !self.relocation.displaced_logs.is_empty() {
            live.location.dir()
        } else {
            &live.location.path
        };
        live.location
            .with_path(path.into())
            .ensure_live(&live.header.id)
    }

    fn add_notes(&mut self, notes: impl IntoIterator<Item: Into<DisplayMessage>>) {
        self.notes.extend(notes.into_iter().map(Into::into));
    }

    /// Applies the repairs of the live log that need other files, and decides whether it is rewritten.
    fn complete_live_log(
        &mut self,
        root_encoding: Option<Encoding>,
        cwd: Option<&str>,
    ) -> Result<()> {
        let live = self.live_log();
        let header_notes = header_recovery::recover_header(live, &mut self.repaired.header, cwd);
        self.add_notes(header_notes);
        self.check_unset_cwd(cwd, root_encoding.is_some());
        cross_log::check_subagent_catalog(&mut self.repaired, &mut self.report)?;
        let changes_encoding = root_encoding.is_some_and(|encoding| encoding != live.encoding());
        self.needs_rewrite = !self.report.is_empty() || changes_encoding;
        if self.needs_rewrite {
            self.add_notes(self.repaired.build_renumbering_warning());
        }
        self.add_notes(self.repaired.build_newer_release_note());
        Ok(())
    }

    /// A valid header can lack a working directory. DSH loads such a session but does not list it, so this is a
    /// problem only if the user specifies `cwd`, or if the log is in a project directory. A subagent is never listed.
    fn check_unset_cwd(&mut self, cwd: Option<&str>, is_in_root: bool) {
        let location = &self.live_log().location;
        let header = &mut self.repaired.header;
        if header.cwd.is_some()
            || !header.errors.is_empty()
            || header.is_missing
            || header.is_subagent()
        {
            return;
        }
        let note = if let Some(cwd) = cwd {
            header.cwd = Some(cwd.into());
            RepairMessage::CwdSpecified { cwd: cwd.into() }
        } else if is_in_root && let Some(cwd) = header_recovery::infer_cwd(location) {
            header.cwd = Some(cwd.clone());
            RepairMessage::CwdGuessed { cwd }
        } else {
            return self.notes.push(RepairMessage::CwdUnset.into());
        };
        self.report
            .add(Problem::BadHeader, (), RepairMessage::HeaderWithoutCwd);
        self.notes.push(note.into());
    }

    /// Returns the conversations of a displaced `copy` that the live log does not contain.
    fn extract_branches(&self, copy: CheckResult<'a>) -> Result<Vec<Draft<'a>>> {
        let mut branches = copy.other_branches;
        if !is_unrepairable(&copy.report) && copy.repaired.count_missing_turns(&self.repaired) > 0 {
            branches.insert(0, cross_log::detach_as_new_session(copy.repaired)?);
        }
        Ok(branches)
    }

    /// Reports and returns the conversations of the generation `older` that its migration omitted.
    fn recover_unmigrated_branches(
        &mut self,
        older: &'a ParsedLog,
        is_in_root: bool,
    ) -> Result<Vec<Draft<'a>>> {
        let mut branches = Vec::new();
        for branch in cross_log::find_unmigrated_branches(older, &self.repaired)? {
            if !self.was_split_off(&branch.draft, is_in_root)? {
                self.report.add(Problem::LostInMigration, (), branch.detail);
                branches.push(branch.draft);
            }
        }
        Ok(branches)
    }

    /// Reports and returns the conversations that only `copies` contain, in the live log's working directory.
    fn recover_conflict_branches(&mut self, copies: &'a [ParsedLog]) -> Result<Vec<Draft<'a>>> {
        let mut branches = Vec::new();
        let mut seen_branches: Vec<Draft> = Vec::new();
        for copy in copies {
            if copy.header.id != self.repaired.header.id {
                continue;
            }
            let result = check::check_log(copy)?;
            for mut branch in cross_log::find_missing_branches(result, &self.repaired)? {
                branch.draft.header.cwd = self.repaired.header.cwd.clone();
                let mut seen = seen_branches.iter();
                if seen.any(|seen| branch.draft.count_missing_turns(seen) == 0) {
                    continue;
                }
                if !self.was_split_off(&branch.draft, true)? {
                    self.report.add(Problem::SyncConflict, (), branch.detail);
                    branches.push(branch.draft.clone());
                }
                seen_branches.push(branch.draft);
            }
        }
        Ok(branches)
    }

    /// Returns whether an earlier repair created a session for `branch`, even if the user has deleted it since.
    fn was_split_off(&self, branch: &Draft, is_in_root: bool) -> Result<bool> {
        let location = self.locate_sibling(branch, is_in_root);
        if list_generations(location.dir()).is_ok_and(|logs| !logs.is_empty()) {
            return Ok(true);
        }
        let history = History::read(&self.live_log().location)?;
        let mut records = history.records.iter();
        Ok(records.any(|record| record.note.siblings.contains(&branch.header.id)))
    }

    /// Adds `draft` as a sibling, unless the same conversation is one already.
    fn add_sibling(&mut self, mut draft: Draft<'a>, is_in_root: bool) {
        let id = &draft.header.id;
        if self
            .siblings
            .iter()
            .any(|sibling| sibling.draft.header.id == *id)
        {
            return;
        }
        if draft.header.cwd.is_none() {
            draft.header.cwd = self.repaired.header.cwd.clone();
        }
        let location = self.locate_sibling(&draft, is_in_root);
        self.siblings.push(Sibling { location, draft });
    }

    /// Returns the location of a sibling's log. Outside a root, it is in a subdirectory next to the live log.
    fn locate_sibling(&self, draft: &Draft, is_in_root: bool) -> LogLocation {
        let target = &self.relocation.target;
        let header = &draft.header;
        let directory = match &target.root {
            Some(root) if is_in_root => root.session_dir(&header.id, header.cwd.as_deref()),
            _ => target.dir().join(&header.id),
        };
        let encoding = Encoding::from_path(&target.path).unwrap_or(draft.log.encoding());
        locate_log(target, &directory, header.format, encoding)
    }
}

fn is_unrepairable(report: &CheckReport) -> bool {
    report.required_remedy() == Some(Remedy::None)
}

/// Checks each of `logs` that can become the live log. Outside a root, that is only the last one.
fn check_copies(logs: &[ParsedLog], is_in_root: bool) -> Result<Vec<CheckResult<'_>>> {
    let first_candidate = if is_in_root { 0 } else { logs.len() - 1 };
    logs[first_candidate..]
        .iter()
        .filter(|log| !is_superseded(log, logs))
        .map(check::check_log)
        .collect()
}

/// The criteria for retaining one of several copies of a session, most significant first.
///
/// Example: a misplaced copy with turns 1 to 5 outranks a correctly located copy with turns 1 to 3, because it
/// contains both copies. Of two equal copies, the correctly located one is retained.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct CopyRank {
    /// forge cannot read such a copy, so it must never displace it.
    has_newer_format: bool,
    /// The number of copies, including itself, all of whose turns it contains.
    contained_copy_count: usize,
    format: Format,
    event_count: u64,
    is_lossless: bool,
    is_in_session_directory: bool,
    has_root_encoding: bool,
}

impl CopyRank {
    fn compute(
        copy: &CheckResult,
        copies: &[CheckResult],
        root_encoding: Option<Encoding>,
    ) -> CopyRank {
        let draft = &copy.repaired;
        let location = &draft.log.location;
        let contained_copies = copies
            .iter()
            .filter(|other| other.repaired.count_missing_turns(draft) == 0);
        let is_in_session_directory = location.root.as_ref().is_some_and(|root| {
            root.session_dir(&draft.header.id, draft.header.cwd.as_deref()) == location.dir()
        });
        CopyRank {
            has_newer_format: copy.report.has(Problem::NewerFormat),
            contained_copy_count: contained_copies.count(),
            format: draft.format(),
            event_count: draft.rows.iter().map(|row| u64::from(row.seq_count)).sum(),
            is_lossless: copy.report.required_remedy() <= Some(Remedy::Repair),
            is_in_session_directory,
            has_root_encoding: Encoding::from_path(&location.path) == root_encoding,
        }
    }
}

/// Returns the index of the copy with the highest [`CopyRank`].
fn select_best_copy(copies: &[CheckResult], root_encoding: Option<Encoding>) -> usize {
    // Ranking compares turns, which a single copy does not need.
    if copies.len() == 1 {
        return 0;
    }
    (0..copies.len())
        .max_by_key(|index| CopyRank::compute(&copies[*index], copies, root_encoding))
        .unwrap_or_default()
}
