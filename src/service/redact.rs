//! Finding and removing secrets.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;

use super::{LockRequest, LogLocation, Service};
use crate::home::find_running_host;
use crate::import::is_archive;
use crate::messages::DisplayMessage;
use crate::redact::{Detection, FileScanResult, RedactionScope, Redactor, SecretSet};
use crate::session::Seq;

/// What [`Service::redact_secrets`] searches for, and where.
#[derive(Debug, Clone, Default)]
pub struct RedactRequest {
    /// The sessions to search together with their families. If empty, the whole home is searched.
    pub sessions: Vec<LogLocation>,
    /// The known secrets. [`SecretList`](crate::redact::SecretList) reads them from a secrets file.
    pub secrets: Vec<String>,
    /// Accept short `secrets`, and match them only as whole words.
    pub whole_word: bool,
    /// Also find secrets by their format or context.
    pub detect: bool,
    /// Treat uncertain detections as secrets.
    pub include_uncertain: bool,
    /// Remove the secrets, instead of only listing them.
    pub apply: bool,
    /// How to handle a session that is in use.
    pub lock: LockRequest,
    /// The directory that contains DSH's spill files and forge's editor drafts.
    pub temp_directory: PathBuf,
}

/// The callbacks of [`Service::redact_secrets`]. `()` shows no progress and accepts no uncertain detection.
pub trait RedactObserver {
    /// Calls `run`, which is one pass over `session_count` sessions.
    fn observe_pass<T>(&self, _session_count: usize, run: impl FnOnce() -> T) -> T {
        run()
    }

    /// Called after each session of a pass.
    fn finish_session(&self) {}

    /// Returns whether to remove the uncertain detections in `files` too. Called only with [`RedactRequest::apply`].
    fn confirm_uncertain(&self, _files: &[RedactFileReport]) -> Result<bool> {
        Ok(false)
    }
}

impl RedactObserver for () {}

/// The matches of one secret in one part of a file.
#[derive(Debug, Clone, Serialize)]
pub struct OccurrenceReport {
    /// The masked secret.
    pub secret: DisplayMessage,
    /// The event type, or the kind of file.
    #[serde(rename = "place")]
    pub source: DisplayMessage,
    /// The number of matches.
    pub count: usize,
    /// The seq of the first event with a match.
    pub first_seq: Option<Seq>,
    /// Each distinct match of the secret in the file, masked, with the text around it.
    pub contexts: Vec<DisplayMessage>,
}

/// A file that has a match or was not examined. Secrets are removed from all its texts.
#[derive(Debug, Clone, Serialize)]
pub struct RedactFileReport {
    /// The path of the file.
    pub path: String,
    /// The id of the session that the file belongs to, if that is known.
    pub session_id: Option<String>,
    /// The matches by secret and source.
    #[serde(rename = "sightings")]
    pub occurrences: Vec<OccurrenceReport>,
    /// Why forge cannot redact or examine the file.
    #[serde(rename = "obstacle")]
    pub blocker: Option<DisplayMessage>,
    /// The next step for the user, if there is a `blocker`.
    #[serde(rename = "next")]
    pub hint: Option<DisplayMessage>,
}

/// The result of [`Service::redact_secrets`]. It contains no secret.
#[derive(Debug, Clone, Serialize)]
pub struct RedactReport {
    /// Whether [`RedactRequest::apply`] was set.
    #[serde(rename = "applied")]
    pub is_applied: bool,
    /// The number of sessions searched.
    #[serde(rename = "sessions")]
    pub session_count: usize,
    /// The files that had a match or could not be examined.
    #[serde(rename = "found")]
    pub matched_files: Vec<RedactFileReport>,
    /// Those of `matched_files` that are still not clean.
    #[serde(rename = "left")]
    pub remaining_files: Vec<RedactFileReport>,
    /// The files with values that may be secrets, and that were not removed.
    #[serde(rename = "uncertain")]
    pub uncertain_files: Vec<RedactFileReport>,
    /// The process id of a DSH that may write the secret back.
    pub running_host: Option<u32>,
}

impl RedactReport {
    /// Whether no secret remains in any file that forge can reach.
    pub fn is_clean(&self) -> bool {
        self.remaining_files.is_empty()
            && self.uncertain_files.is_empty()
            && self.running_host.is_none()
    }
}

fn build_file_report(secrets: &SecretSet, scan_result: &FileScanResult) -> RedactFileReport {
    let redact =
        |message: &DisplayMessage| message.map_text(|text| secrets.redact_for_display(text));
    let mut occurrences = Vec::new();
    for occurrence in scan_result.list_occurrences() {
        occurrences.push(OccurrenceReport {
            secret: occurrence.secret,
            source: redact(&occurrence.source),
            count: occurrence.count,
            first_seq: occurrence.first_seq,
            contexts: occurrence
                .contexts
                .iter()
                .map(|context| {
                    context.map_text(|text| {
                        secrets.redact_for_display(&text.replace(char::is_control, " "))
                    })
                })
                .collect(),
        });
    }
    let blocker = scan_result.blocker.as_ref();
    RedactFileReport {
        path: secrets.redact_for_display(&scan_result.path.to_string_lossy()),
        session_id: (scan_result.session_id.as_deref()).map(|id| secrets.redact_for_display(id)),
        occurrences,
        blocker: blocker.map(|blocker| redact(&blocker.reason)),
        hint: blocker.map(|blocker| redact(&blocker.hint)),
    }
}

fn build_file_reports(
    secrets: &SecretSet,
    scan_results: &[FileScanResult],
) -> Vec<RedactFileReport> {
    scan_results
        .iter()
        .map(|scan_result| build_file_report(secrets, scan_result))
        .collect()
}

/// Returns the secrets of `request` together with `detected_secrets`.
fn build_secret_set(request: &RedactRequest, detected_secrets: Vec<String>) -> Result<SecretSet> {
    if request.whole_word {
        return SecretSet::with_words(detected_secrets, request.secrets.clone());
    }
    SecretSet::new([detected_secrets, request.secrets.clone()].concat())
}

/// Accepts the uncertain detections if `request` or `observer` says so, and otherwise returns their files.
fn resolve_uncertain(
    request: &RedactRequest,
    observer: &impl RedactObserver,
    detection: &mut Detection,
) -> Result<Vec<RedactFileReport>> {
    let scan_results = detection.list_uncertain_files();
    if scan_results.is_empty() {
        return Ok(Vec::new());
    }
    let detected_secrets = [detection.list_secrets(true), detection.list_secrets(false)].concat();
    let files = build_file_reports(&build_secret_set(request, detected_secrets)?, &scan_results);
    if request.include_uncertain || (request.apply && observer.confirm_uncertain(&files)?) {
        detection.accept_uncertain();
        return Ok(Vec::new());
    }
    Ok(files)
}

impl Service {
    /// Resolves `names` like [`Service::resolve_many`], except that an archive is a file to search, like any other.
    pub fn resolve_redaction_targets(&self, names: &[&str]) -> Result<Vec<LogLocation>> {
        let expand_name = |name: &str| self.config.expand_tilde(name.as_ref());
        let (archive_names, session_names): (Vec<&str>, Vec<&str>) = names
            .iter()
            .partition(|name| is_archive(&expand_name(name)));
        let mut locations = Vec::new();
        if !session_names.is_empty() {
            locations = self.resolve_many(&session_names)?;
        }
        for name in archive_names {
            locations.push(self.locate_log(&expand_name(name))?);
        }
        Ok(locations)
    }

    fn build_redaction_scope(&self, request: &RedactRequest) -> Result<RedactionScope> {
        let mut scope = RedactionScope {
            sessions: request.sessions.clone(),
            root: None,
            temp_directory: request.temp_directory.clone(),
            user_directory: self.config.user_directory.clone(),
            unresolved_roots: Vec::new(),
        };
        if request.sessions.is_empty() {
            let root = self.primary_root();
            // A home whose sessions were deleted can still have secrets in its cache and its temporary files.
            let has_host_files = root.dir.is_dir()
                || root
                    .home
                    .as_ref()
                    .is_some_and(|home| home.storages().is_dir());
            scope.sessions = if has_host_files {
                self.list_logs()?
            } else {
                self.list_live_logs()?
            };
            scope.root = Some(root.clone());
        }
        // An unresolved root can contain a fork of any session of the home.
        if request.sessions.is_empty()
            || request
                .sessions
                .iter()
                .any(|location| location.root.is_some())
        {
            scope.unresolved_roots = self.unresolved_roots.clone();
        }
        Ok(scope)
    }

    /// Lists the copies of secrets and, with [`RedactRequest::apply`], removes them. A removal cannot be undone.
    ///
    /// A file that cannot be changed or examined is not an error: it is in [`RedactReport::remaining_files`].
    pub fn redact_secrets(
        &self,
        request: &RedactRequest,
        observer: &impl RedactObserver,
    ) -> Result<RedactReport> {
        let mut secrets = build_secret_set(request, Vec::new())?;
        let redactor = Redactor::new(self.build_redaction_scope(request)?)?;
        let session_count = redactor.session_count();
        let on_session = || observer.finish_session();

        let mut matched_files = Vec::new();
        let mut uncertain_files = Vec::new();
        if request.detect {
            let mut detection =
                observer.observe_pass(session_count, || redactor.detect_secrets(on_session));
            detection.accept_secrets(&request.secrets);
            detection.accept_substrings()?;
            uncertain_files = resolve_uncertain(request, observer, &mut detection)?;
            matched_files = detection.list_accepted_files();
            secrets = build_secret_set(request, detection.list_secrets(true))?;
        }
        // Detection has listed every complete copy of its own secrets. A removal needs the truncated ones too.
        if !request.secrets.is_empty() || (request.apply && !secrets.is_empty()) {
            matched_files = observer.observe_pass(session_count, || {
                redactor.scan_files(&secrets, request.apply, on_session)
            });
            Redactor::ensure_not_structural(&secrets, &matched_files)?;
        }
        if session_count == 0 && matched_files.is_empty() && uncertain_files.is_empty() {
            return Err(self.build_no_session_error().into());
        }

        let secrets = Arc::new(secrets);
        let mut remaining_files = matched_files.clone();
        let mut running_host = None;
        if request.apply {
            let lock_options = self.lock_options(request.lock);
            remaining_files = observer.observe_pass(session_count, || {
                redactor.redact_files(&secrets, &mut matched_files, &lock_options, on_session)
            })?;
            // This comes last, since a DSH may have started during the redaction.
            running_host = redactor.homes().iter().find_map(find_running_host);
        }
        Ok(RedactReport {
            is_applied: request.apply,
            session_count,
            matched_files: build_file_reports(&secrets, &matched_files),
            remaining_files: build_file_reports(&secrets, &remaining_files),
            uncertain_files,
            running_host: running_host.map(|host| host.pid),
        })
    }
}
