//! Stages every session of a source in a root, and publishes them with their attachments as one transaction.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::path::Path;

use anyhow::Result;

use super::attachments::AttachmentCopies;
use super::id_change::plan_id_change;
use super::members::{Member, Members, SessionRole};
use super::preparation::{apply_operation, read_detached, repair_copy, write_plan};
use super::source::ImportSource;
use super::work_directory::WorkDirectory;
use crate::check::{self, Remedy};
use crate::commit::{
    DirectoryLocks, LockOptions, OperationKind, OperationMetadata, TitleRecord, Transaction,
    VerifiedLog,
};
use crate::draft::Draft;
use crate::error::{ErrorCode, shell_quote};
use crate::home::{
    AttachmentReference, Encoding, LogFileName, LogLocation, RegistryEdit, SessionsRoot, UsedIds,
    resolve_workspace_path,
};
use crate::messages::{Count, ImportMessage as Message, Noun};
use crate::operations::{DirectoryChange, Operation, SetSettings, is_existing_directory};
use crate::repair::RepairStatus;
use crate::session::{ParsedLog, read_attachment_references};
use crate::transcript::SessionLabel;

/// Where and how to import.
pub struct ImportSettings<'a> {
    /// The input as the user specified it.
    pub input_path: &'a Path,
    /// The root that gets the sessions.
    pub root: &'a SessionsRoot,
    /// All roots of the home, none of which may have one of the ids.
    pub roots: &'a [SessionsRoot],
    /// The working directory that the user specified, as an absolute path.
    pub cwd: Option<&'a str>,
    /// Without `cwd`, the working directory for a session whose own does not exist.
    pub default_cwd: Option<&'a str>,
    pub assigns_new_ids: bool,
    /// The settings to give the main session.
    pub settings: Option<&'a SetSettings>,
    /// `None` for a dry run.
    pub lock_options: Option<&'a LockOptions<'a>>,
    /// Receives the description of each step before it runs.
    pub on_step: &'a dyn Fn(Message),
}

/// A session that an import adds to the home.
#[derive(Debug, Clone)]
pub struct ImportedSession {
    /// Its id in the home.
    pub id: String,
    /// Its log in the home.
    pub location: LogLocation,
    /// Its working directory.
    pub cwd: Option<String>,
    /// Its relation to the input.
    pub role: SessionRole,
}

#[derive(Debug, Default)]
pub struct ImportOutcome {
    /// The main session is first.
    pub sessions: Vec<ImportedSession>,
    /// The label of the main session, with the working directory of the input.
    pub label: SessionLabel,
    /// The number of attachments that the home gains.
    pub attachment_count: usize,
    /// The codes of the problems that the copies no longer have.
    pub repaired_codes: BTreeSet<String>,
    pub notes: Vec<Message>,
}

/// A verified log in its session directory, under a temporary name.
struct StagedSession {
    log: VerifiedLog,
    title_record: TitleRecord,
    is_listed: bool,
}

/// `staged_sessions` is declared before `locks`, so that after an error the directories are empty when those end.
struct Importer<'a> {
    settings: &'a ImportSettings<'a>,
    work_directory: &'a WorkDirectory,
    used_ids: UsedIds<'a>,
    encoding: Encoding,
    new_ids: HashMap<String, String>,
    pending_members: VecDeque<Member>,
    /// The working directory of the main session in the home.
    cwd: String,
    /// The change of the main session's directory, which also applies to the others.
    main_change: Option<DirectoryChange>,
    references: BTreeSet<AttachmentReference>,
    outcome: ImportOutcome,
    /// One for each of the sessions of `outcome`. Empty in a dry run.
    staged_sessions: Vec<StagedSession>,
    locks: DirectoryLocks,
}

impl ImportSettings<'_> {
    /// Returns the working directory for a session whose header has `stored_cwd`.
    fn select_cwd(&self, stored_cwd: Option<&str>, notes: &mut Vec<Message>) -> Result<String> {
        if let Some(cwd) = self
            .cwd
            .or(stored_cwd.filter(|cwd| is_existing_directory(cwd)))
        {
            return Ok(cwd.into());
        }
        let Some(cwd) = self.default_cwd else {
            let error = ErrorCode::Usage.with_message(Message::DirectoryRequired);
            return Err(error.with_hint(Message::DirectoryMissingHint).into());
        };
        if stored_cwd.is_some() {
            let directory = resolve_workspace_path(cwd);
            notes.push(Message::DirectoryReplaced { directory });
        }
        Ok(cwd.into())
    }

    fn build_metadata(&self) -> OperationMetadata {
        let file_name = self.input_path.file_name().unwrap_or_default();
        let file_name = file_name.to_string_lossy().into_owned();
        OperationMetadata::new(OperationKind::Import, Message::Summary { file_name })
    }
}

impl Importer<'_> {
    /// Reads the log of `member` or, if it has a problem, a repaired copy. Branches that are split off become pending.
    fn read_valid_log(&mut self, member: &Member) -> Result<ParsedLog> {
        let log = read_detached(&member.path, self.work_directory)?;
        if check::check_log(&log)?.report.is_empty() {
            return Ok(log);
        }
        let id = member.header.id.clone();
        let diagnosis = repair_copy(log, &self.cwd)?;
        let mut problems = diagnosis.problems.iter();
        if diagnosis.status != RepairStatus::Repaired
            && let Some(problem) = problems.clone().max_by_key(|problem| problem.remedy)
        {
            let error = ErrorCode::NeedsRepair.with_message(Message::BeyondRepair {
                id,
                code: problem.code.to_string(),
                detail: problem.detail.clone(),
            });
            let quoted_path = shell_quote(self.settings.input_path);
            return Err(error
                .with_hint(Message::BeyondRepairHint { quoted_path })
                .into());
        }
        let codes = Vec::from_iter(problems.clone().map(|problem| problem.code.to_string()));
        self.outcome.repaired_codes.extend(codes.iter().cloned());
        self.outcome.notes.push(Message::Repaired {
            id: id.clone(),
            codes,
        });
        if problems.any(|problem| problem.remedy == Remedy::Salvage) {
            self.outcome.notes.push(Message::Salvaged { id });
        }
        for path in &diagnosis.siblings {
            let sibling = Member::read(path)?;
            // The id of a branch derives from its content.
            if self.used_ids.contains(&sibling.header.id) {
                let id = sibling.header.id;
                self.outcome.notes.push(Message::ForkSkipped { id });
            } else {
                self.pending_members.push_back(Member {
                    is_in_main_family: member.is_in_main_family,
                    ..sibling
                });
            }
        }
        read_detached(&diagnosis.location.path, self.work_directory)
    }

    /// Returns the log of `member` as it will be in the home, except for its directory and its encoding.
    fn prepare_log(&mut self, member: &Member) -> Result<ParsedLog> {
        let work_directory = self.work_directory;
        let mut log = self.read_valid_log(member)?;
        if member.is_in_main_family && !self.new_ids.is_empty() {
            let plan = plan_id_change(&log, &self.new_ids, self.settings.build_metadata())?;
            let path = write_plan(plan, work_directory)?;
            drop(log);
            log = read_detached(&path, work_directory)?;
        }
        if let Some(settings) = self.settings.settings
            && member.role == SessionRole::Main
        {
            let operation = Operation::SetSettings(settings.clone());
            let path = apply_operation(log, operation, work_directory)?;
            log = read_detached(&path, work_directory)?;
        }
        Ok(log)
    }

    fn stage_member(&mut self, member: &Member) -> Result<()> {
        let log = self.prepare_log(member)?;
        let header = &log.header;
        let stored_cwd = header.cwd.as_deref();
        let change = match &self.main_change {
            Some(main_change) => main_change.derive_for_subagent(stored_cwd),
            None => DirectoryChange::to_destination(stored_cwd, &self.cwd),
        };
        let root = self.settings.root;
        let file_name = LogFileName {
            version: header.format.0,
            encoding: self.encoding,
        };
        let directory = root.session_dir(&header.id, change.cwd.as_deref());
        let target = LogLocation {
            path: directory.join(file_name.to_string()),
            root: Some(root.clone()),
        };
        if let Some(options) = self.settings.lock_options {
            self.locks.acquire([&target], options)?;
            let (plan, _) =
                change.plan_write(&log, target.clone(), self.settings.build_metadata())?;
            self.staged_sessions.push(StagedSession {
                title_record: TitleRecord::from_draft(&plan.content.to_draft())?,
                log: plan.stage()?,
                is_listed: !header.is_subagent(),
            });
        }
        if member.role == SessionRole::Main {
            self.outcome.label = SessionLabel::read(&Draft::from_log(&log));
        }
        if member.role == SessionRole::Main && header.is_subagent() {
            self.outcome.notes.push(Message::SubagentNotListed);
        }
        self.references
            .extend(read_attachment_references(&log.file.path)?);
        self.outcome.sessions.push(ImportedSession {
            id: header.id.clone(),
            location: target,
            cwd: change.cwd.clone(),
            role: member.role,
        });
        self.main_change.get_or_insert(change);
        Ok(())
    }

    /// Adds the staged sessions to `transaction`. The main one is last, which makes it the first of its workspace.
    fn add_sessions(&mut self, transaction: &mut Transaction, options: &LockOptions) -> Result<()> {
        let sessions = &self.outcome.sessions;
        // Another process can have created a session before the locks were acquired.
        let used_ids = UsedIds::read(self.settings.roots)?;
        for (session, mut staged) in sessions.iter().zip(self.staged_sessions.drain(..)).rev() {
            used_ids.ensure_unused(&session.id)?;
            let metadata = &mut staged.log.metadata;
            if let Some(home) = session.location.home() {
                transaction.set_title_record(home, staged.title_record, options)?;
                if let Some(cwd) = session.cwd.clone().filter(|_| staged.is_listed) {
                    let edit = RegistryEdit::AddToWorkspace {
                        cwd,
                        create_workspace: true,
                    };
                    let change = transaction.edit_registry(home, &session.id, &edit, options)?;
                    metadata.registry.extend(change);
                }
            }
            let is_main = session.role == SessionRole::Main;
            if is_main {
                let forks = sessions
                    .iter()
                    .filter(|other| other.role == SessionRole::Fork);
                metadata.siblings = forks.map(|fork| fork.id.clone()).collect();
            }
            transaction.adopt_session(staged.log, &session.id, is_main)?;
        }
        Ok(())
    }

    /// Publishes the staged sessions and the attachments of `source`. A dry run only counts the attachments.
    fn publish(&mut self, source: &ImportSource) -> Result<()> {
        let lock_options = self.settings.lock_options;
        let mut transaction = Transaction::default();
        if let Some(home) = &self.settings.root.home {
            // The lock keeps a purge from deleting an attachment that the home is found to have.
            if let Some(options) = lock_options {
                transaction.lock_home(home, options)?;
            }
            let copies = AttachmentCopies::plan(&self.references, source, home)?;
            self.outcome.attachment_count = copies.added_count;
            if copies.missing_count > 0 {
                let files = Count(copies.missing_count, Noun::File);
                self.outcome
                    .notes
                    .push(Message::AttachmentsMissing { files });
            }
            if lock_options.is_some() {
                copies.add_to(&mut transaction, home)?;
            }
        } else if !self.references.is_empty() {
            self.outcome.notes.push(Message::AttachmentsNeedHome);
        }
        if let Some(options) = lock_options {
            self.add_sessions(&mut transaction, options)?;
            transaction.publish(options)?;
        }
        Ok(())
    }
}

/// Adds all sessions of `source` to the home, or none. Each log is repaired and verified first.
pub fn import_sessions(
    source: &ImportSource,
    settings: &ImportSettings,
    work_directory: &WorkDirectory,
) -> Result<ImportOutcome> {
    let used_ids = UsedIds::read(settings.roots)?;
    let mut members = Members::select(&source.bundle, settings.assigns_new_ids, &used_ids)?;
    let stored_cwd = members.list[0].header.cwd.as_deref();
    let mut importer = Importer {
        settings,
        work_directory,
        used_ids,
        encoding: settings
            .root
            .detect_encoding(&settings.root.list_live_logs()?),
        cwd: settings.select_cwd(stored_cwd, &mut members.notes)?,
        new_ids: members.new_ids,
        pending_members: members.list.into(),
        main_change: None,
        references: BTreeSet::new(),
        outcome: ImportOutcome {
            notes: members.notes,
            ..ImportOutcome::default()
        },
        staged_sessions: Vec::new(),
        locks: DirectoryLocks::default(),
    };
    while let Some(member) = importer.pending_members.pop_front() {
        let number = importer.outcome.sessions.len() + 1;
        let total = number + importer.pending_members.len();
        (settings.on_step)(Message::ImportingSession { number, total });
        importer.stage_member(&member)?;
    }
    (settings.on_step)(Message::Publishing);
    importer.publish(source)?;
    Ok(importer.outcome)
}
