//! Adds a session from outside to the home, or restores one from the trash.

mod undo;

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::directory_move::{MoveRequest, MoveSource};
use super::edit::EditDestination;
use super::instance::{LockRequest, Service};
use super::session_resolver::ResolvedSession;
use crate::advice::Advisor;
use crate::error::{Error, ErrorCode};
use crate::home::{Encoding, LogLocation, SessionsRoot};
use crate::import::{ImportOutcome, ImportSettings, ImportSource, import_sessions, is_archive};
pub use crate::import::{ImportedSession, SessionRole, WorkDirectory, is_messages_file};
use crate::jsonl::LogFile;
use crate::messages::{DisplayMessage, ImportMessage as Message};
use crate::operations::{Exchange, Operation, SetSettings, SettingsInput};
use crate::repair::{
    Diagnosis, RepairOptions, RepairStatus, SessionFileGroup, diagnose_and_repair,
};
use crate::session::Header;
use crate::transcript::SessionLabel;
use crate::trash::TrashEntry;

/// The arguments of [`Service::import`].
#[derive(Debug, Clone, Default)]
pub struct ImportRequest {
    /// An export archive, a log, a session directory, an extracted archive, a trash entry, or the id of a session in
    /// the trash.
    pub input: PathBuf,
    /// The content of `input` if that is a messages file. See [`is_messages_file`].
    pub exchanges: Option<Vec<Exchange>>,
    /// The working directory, which must exist. The default is that of the session if it exists, else the current one.
    pub cwd: Option<PathBuf>,
    /// Give the session and its subagents new ids.
    pub assigns_new_ids: bool,
    /// The title, or `None` to retain that of the session.
    pub title: Option<String>,
    /// The directory for intermediate files if the home does not exist yet, and in a dry run.
    pub temp_directory: PathBuf,
    /// How to acquire the locks, or `None` for a dry run.
    pub lock_request: Option<LockRequest>,
}

/// The result of [`Service::import`].
#[derive(Debug)]
pub struct ImportReport {
    /// The main session, followed by its subagents and forks.
    pub sessions: Vec<ImportedSession>,
    /// The title, working directory and date of the main session after the import.
    pub label: SessionLabel,
    /// The files were moved back from the trash, with their backups and history.
    pub is_restored: bool,
    /// The number of attachments that the home gains.
    pub attachment_count: usize,
    /// The codes of the problems that were repaired in the copies.
    pub repaired_codes: Vec<String>,
    /// What the import changed or omitted.
    pub warnings: Vec<DisplayMessage>,
    /// The diagnosis of the main session in the home, with its advisories. `None` in a dry run.
    pub diagnosis: Option<Diagnosis>,
}

/// An [`ImportRequest`] with validated options.
struct ValidatedRequest<'r> {
    request: &'r ImportRequest,
    cwd: Option<String>,
    settings: Option<SetSettings>,
}

fn describe_restored_session(
    stored: &LogLocation,
    target: LogLocation,
    role: SessionRole,
) -> Result<ImportedSession> {
    let header = Header::read(&LogFile::open(&stored.path)?, &stored.path);
    Ok(ImportedSession {
        id: header.id,
        location: target,
        cwd: header.cwd,
        role,
    })
}

impl Service {
    /// Adds the session of `request` to the home, with its subagents and attachments: repaired, in the encoding of the
    /// root, with an existing working directory and listed in its workspace. The input is not changed, unless it is an
    /// entry of this home's trash. `on_step` receives the description of each step before it runs.
    pub fn import(
        &self,
        request: &ImportRequest,
        on_step: &dyn Fn(Message),
    ) -> Result<ImportReport> {
        let validated = self.validate_import(request)?;
        self.recover_all()?;
        let path = self.resolve_import_input(request)?;
        let mut entry = None;
        if request.exchanges.is_none() && path.is_dir() {
            entry = find_trash_entry(&path)?;
        }
        let mut is_restored = false;
        let outcome = match &entry {
            Some(entry) if !request.assigns_new_ids && entry.is_restorable(&self.roots)? => {
                is_restored = true;
                on_step(Message::Publishing);
                self.restore_entry(entry, &validated)?
            }
            _ => self.import_copy(&path, entry.as_ref(), &validated, on_step)?,
        };
        let label = SessionLabel {
            title: request.title.clone().or(outcome.label.title),
            cwd: outcome.sessions[0].cwd.clone(),
            active_at: outcome.label.active_at,
        };
        let mut report = ImportReport {
            label,
            sessions: outcome.sessions,
            is_restored,
            attachment_count: outcome.attachment_count,
            repaired_codes: outcome.repaired_codes.into_iter().collect(),
            warnings: outcome.notes.into_iter().map(Into::into).collect(),
            diagnosis: None,
        };
        if request.lock_request.is_some() {
            self.diagnose_import(&mut report);
        }
        Ok(report)
    }

    fn validate_import<'r>(&self, request: &'r ImportRequest) -> Result<ValidatedRequest<'r>> {
        let mut validated = ValidatedRequest {
            request,
            cwd: None,
            settings: None,
        };
        if let Some(path) = &request.cwd {
            let cwd = self.resolve_destination(path).map_err(|_| {
                let message = Message::DirectoryMissing { path: path.clone() };
                let error = ErrorCode::BadInput.with_message(message);
                error.with_hint(Message::DirectoryMissingHint)
            });
            validated.cwd = Some(cwd?);
        }
        if request.title.is_some() {
            validated.settings = Some(SetSettings::try_from(SettingsInput {
                title: request.title.clone(),
                ..SettingsInput::default()
            })?);
        }
        Ok(validated)
    }

    /// Returns the absolute path of the input, or that of the newest trash entry whose id it selects.
    fn resolve_import_input(&self, request: &ImportRequest) -> Result<PathBuf> {
        let path = self.config.expand_tilde(&request.input);
        if path.exists() || request.exchanges.is_some() {
            return Ok(LogLocation::resolve(&path, None)?.path);
        }
        if let Some(entry) = self.find_trash_entry_by_id(&request.input.to_string_lossy())? {
            return Ok(entry.path);
        }
        let error = ErrorCode::BadInput.with_message(Message::InputMissing { path });
        Err(error.with_hint(Message::InputMissingHint).into())
    }

    /// Returns the first root that has a session, or else the primary root.
    fn select_import_root(&self) -> Result<&SessionsRoot> {
        for root in &self.roots {
            if self.roots.len() == 1 || !root.list_live_logs()?.is_empty() {
                return Ok(root);
            }
        }
        Ok(self.primary_root())
    }

    fn import_copy(
        &self,
        path: &Path,
        entry: Option<&TrashEntry>,
        validated: &ValidatedRequest,
        on_step: &dyn Fn(Message),
    ) -> Result<ImportOutcome> {
        let request = validated.request;
        let root = self.select_import_root()?;
        // In the home, `redact` searches the files of a killed import, and the next recovery removes them.
        let home_directory = root.home.as_ref().map(|home| &home.0);
        let home_directory =
            home_directory.filter(|home| request.lock_request.is_some() && home.is_dir());
        let work_directory =
            WorkDirectory::create(home_directory.unwrap_or(&request.temp_directory))?;
        let source = if let Some(exchanges) = &request.exchanges {
            ImportSource::from_exchanges(exchanges, root, &work_directory)?
        } else if let Some(entry) = entry {
            ImportSource::from_trash_entry(entry)
        } else if path.is_dir() {
            ImportSource::from_directory(path)?
        } else if is_archive(path) {
            on_step(Message::Extracting);
            ImportSource::from_archive(path, &work_directory)?
        } else {
            ImportSource::from_log(&self.locate_log(path)?)?
        };
        let lock_options = request
            .lock_request
            .map(|request| self.lock_options(request));
        let settings = ImportSettings {
            input_path: &request.input,
            root,
            roots: &self.roots,
            cwd: validated.cwd.as_deref(),
            default_cwd: self
                .config
                .working_directory
                .as_deref()
                .and_then(Path::to_str),
            assigns_new_ids: request.assigns_new_ids,
            settings: validated.settings.as_ref(),
            lock_options: lock_options.as_ref(),
            on_step,
        };
        let result = import_sessions(&source, &settings, &work_directory);
        let mut outcome = result.map_err(|error| replace_not_a_log_error(error, path))?;
        if entry.is_some() {
            outcome.notes.push(Message::TrashEntryKept);
        }
        Ok(outcome)
    }

    /// Moves the files of `entry` back. A new title and a new directory are then set as by `set` and `mv`.
    fn restore_entry(
        &self,
        entry: &TrashEntry,
        validated: &ValidatedRequest,
    ) -> Result<ImportOutcome> {
        entry.ensure_ids_unused(&self.roots)?;
        let mut outcome = ImportOutcome {
            label: SessionLabel::scan(&entry.get_main_session().location),
            ..ImportOutcome::default()
        };
        let mut role = SessionRole::Main;
        for (stored, target) in entry.iter_sessions().zip(entry.list_targets(&self.roots)) {
            outcome
                .sessions
                .push(describe_restored_session(&stored.location, target, role)?);
            role = SessionRole::Subagent;
        }
        let Some(lock_request) = validated.request.lock_request else {
            let main_session = &mut outcome.sessions[0];
            main_session.cwd = validated.cwd.clone().or(main_session.cwd.take());
            return Ok(outcome);
        };
        entry.restore(&self.roots, &self.lock_options(lock_request))?;
        let location = outcome.sessions[0].location.clone();
        if let Some(settings) = &validated.settings {
            let session = ResolvedSession::from_location(location.clone());
            let operations = [Operation::SetSettings(settings.clone())];
            self.edit(
                &session,
                &operations,
                &EditDestination::InPlace(lock_request),
            )?;
        }
        if let Some(cwd) = &validated.cwd {
            let reports = self.move_sessions(&MoveRequest {
                source: MoveSource::Sessions(vec![location.path.to_string_lossy().into()]),
                destination: cwd.into(),
                lock_request: Some(lock_request),
            })?;
            for report in reports {
                let mut sessions = outcome.sessions.iter_mut();
                if let Some(session) = sessions.find(|session| session.id == report.session_id) {
                    session.location = report.target;
                    session.cwd = report.to;
                }
            }
        }
        Ok(outcome)
    }

    /// Adds the diagnosis of the published main session to `report`.
    fn diagnose_import(&self, report: &mut ImportReport) {
        let location = &report.sessions[0].location;
        let group = SessionFileGroup {
            files: vec![location.clone()],
            encoding: Encoding::from_path(&location.path),
        };
        let diagnosis = diagnose_and_repair(
            &group,
            &RepairOptions::default(),
            &self.lock_options(LockRequest::default()),
            &Advisor::new(location.home()),
        );
        if diagnosis.status != RepairStatus::Healthy {
            let command = self.format_command("repair", Some(location), "");
            report
                .warnings
                .push(Message::StillDamaged { command }.into());
        }
        report.diagnosis = Some(diagnosis);
    }
}

/// Reads the trash entry that is `directory`, or whose main session that is.
fn find_trash_entry(directory: &Path) -> Result<Option<TrashEntry>> {
    if TrashEntry::is_trashed_session(directory)
        && let Some(parent) = directory.parent()
    {
        let entry = TrashEntry::read(parent)?;
        return Ok(entry.filter(|entry| entry.get_main_session().path() == directory));
    }
    TrashEntry::read(directory)
}

/// Names the input `path` instead of an extracted file, and lists the kinds of input, if `error` is about a non-log.
fn replace_not_a_log_error(error: anyhow::Error, path: &Path) -> anyhow::Error {
    if Error::from_anyhow(&error).code != ErrorCode::NotALog {
        return error;
    }
    let error = ErrorCode::NotALog.with_message(Message::NotALog { path: path.into() });
    error.with_hint(Message::SupportedInputsHint).into()
}
