//! The result of scanning one file: its matches, and what prevents their redaction.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::locations::FileKind;
use super::{SecretMatch, SecretMatcher};
use crate::commit::ProjectionCache;
use crate::error::shell_quote;
use crate::json::{JsString, StringRef};
use crate::messages::{DisplayMessage, RedactMessage};
use crate::redact::preview::mask_secret;
use crate::session::Seq;

/// The part of a file that contains a match.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum MatchSource {
    /// A row, by the name of its event type.
    Event(String),
    StreamDeltas,
    OutsideRows,
    TornFrame,
    History,
    ProjectionCache,
    FileName,
    File(FileKind),
}

impl MatchSource {
    pub fn to_message(&self) -> RedactMessage {
        match self {
            MatchSource::Event(type_name) => RedactMessage::SourceEvent {
                type_name: type_name.clone(),
            },
            MatchSource::StreamDeltas => RedactMessage::SourceStreamDeltas,
            MatchSource::OutsideRows => RedactMessage::SourceOutsideRows,
            MatchSource::TornFrame => RedactMessage::SourceTornFrame,
            MatchSource::History => RedactMessage::SourceHistory,
            MatchSource::ProjectionCache => RedactMessage::SourceProjectionCache,
            MatchSource::FileName => RedactMessage::SourceFileName,
            MatchSource::File(FileKind::State) => RedactMessage::SourceState,
            MatchSource::File(FileKind::Attachment) => RedactMessage::SourceAttachment,
            MatchSource::File(FileKind::Spill) => RedactMessage::SourceSpill,
            MatchSource::File(FileKind::CommandOutput) => RedactMessage::SourceCommandOutput,
            MatchSource::File(FileKind::Draft) => RedactMessage::SourceDraft,
            MatchSource::File(FileKind::Other) => RedactMessage::SourceOtherFile,
        }
    }
}

/// The matches of one secret in one part of a file.
#[derive(Debug, Clone)]
pub struct Occurrence {
    /// The masked secret.
    pub secret: DisplayMessage,
    /// The event type, or the kind of file.
    pub source: DisplayMessage,
    /// The number of matches.
    pub count: usize,
    /// The seq of the first event with a match.
    pub first_seq: Option<Seq>,
    /// Each distinct match of the secret in the file, masked, with the text around it.
    pub contexts: Vec<DisplayMessage>,
}

/// What prevents the redaction or the complete scan of a file.
#[derive(Debug, Clone)]
pub struct Blocker {
    /// The cause.
    pub reason: DisplayMessage,
    /// The next step for the user.
    pub hint: DisplayMessage,
}

impl Blocker {
    pub(super) fn new(
        reason: impl Into<DisplayMessage>,
        hint: impl Into<DisplayMessage>,
    ) -> Blocker {
        Blocker {
            reason: reason.into(),
            hint: hint.into(),
        }
    }
}

/// Returns the shell command that removes the file at `path`.
pub(super) fn format_remove_command(path: &Path) -> String {
    let program = if cfg!(windows) {
        "Remove-Item -LiteralPath"
    } else {
        "rm"
    };
    format!("{program} {}", shell_quote(path))
}

/// Returns the hint to remove the file at `path`.
pub(super) fn build_remove_hint(path: &Path) -> RedactMessage {
    RedactMessage::RunCommand {
        command: format_remove_command(path),
    }
}

#[derive(Debug, Clone)]
struct MatchCount {
    count: usize,
    first_seq: Option<Seq>,
}

/// The result of scanning one file.
#[derive(Debug, Clone, Default)]
pub struct FileScanResult {
    /// The path of the file.
    pub path: PathBuf,
    /// Set if forge cannot redact the file, or could not scan all of it.
    pub blocker: Option<Blocker>,
    match_counts: BTreeMap<(JsString, MatchSource), MatchCount>,
    /// By secret and match length: the context of the first such match.
    contexts: BTreeMap<JsString, BTreeMap<usize, DisplayMessage>>,
    /// The secrets that have a certain match.
    pub(super) certain_secrets: BTreeSet<JsString>,
    /// A secret that is part of the log's structure, so that the log would not open without it.
    pub(super) structural_secret: Option<JsString>,
    /// The session that the file belongs to, if that is known.
    pub session_id: Option<String>,
    /// The secrets that have a conclusive match.
    pub(super) confirmed_secrets: BTreeSet<JsString>,
    /// The secrets whose truncated parts in this file are coincidental and must be kept.
    pub(super) ignored_secrets: BTreeSet<JsString>,
    /// Part of the file was not scanned, so `blocker` applies even if no secret was found.
    pub(super) is_incomplete: bool,
    /// Set if this is a record of the projection cache.
    pub(super) cache: Option<ProjectionCache>,
    /// It is the cache record of a deleted session: no log can confirm a part, and removing it loses nothing.
    pub(super) is_orphan_record: bool,
}

impl FileScanResult {
    pub(super) fn new(path: &Path) -> FileScanResult {
        FileScanResult {
            path: path.into(),
            ..FileScanResult::default()
        }
    }

    pub(super) fn from_read_error(path: &Path, error: &anyhow::Error) -> FileScanResult {
        let reason = RedactMessage::Unreadable {
            cause: DisplayMessage::from_error_chain(error.as_ref()),
        };
        let hint = RedactMessage::MakeReadable {
            command: format_remove_command(path),
        };
        FileScanResult::new(path).into_incomplete(Blocker::new(reason, hint))
    }

    pub(super) fn into_incomplete(mut self, blocker: Blocker) -> FileScanResult {
        self.blocker = Some(blocker);
        self.is_incomplete = true;
        self
    }

    pub(super) fn with_session_id(mut self, session_id: Option<String>) -> FileScanResult {
        self.session_id = session_id;
        self
    }

    /// Iterates over the matched secrets, each once for every source.
    pub(super) fn iter_secrets(&self) -> impl Iterator<Item = &JsString> {
        self.match_counts.keys().map(|(secret, _)| secret)
    }

    /// Lists the secrets that have only inconclusive matches.
    pub(super) fn list_partial_secrets(&self) -> BTreeSet<JsString> {
        self.iter_secrets()
            .filter(|secret| !self.confirmed_secrets.contains(*secret))
            .cloned()
            .collect()
    }

    /// Drops the matches of `secret`, and excludes its parts from the redaction of this file.
    pub(super) fn ignore_secret(&mut self, secret: JsString) {
        self.retain_secrets(|matched_secret| *matched_secret != secret);
        self.ignored_secrets.insert(secret);
    }

    /// Keeps the secrets that `is_selected` accepts. A blocker that only applied to the others is dropped with them.
    pub(super) fn retain_secrets(&mut self, is_selected: impl Fn(&JsString) -> bool) {
        let had_secret = self.contains_secret();
        self.match_counts
            .retain(|(secret, _), _| is_selected(secret));
        if had_secret && !self.contains_secret() && !self.is_incomplete {
            self.blocker = None;
        }
    }

    pub(super) fn add_matches(
        &mut self,
        matches: Vec<SecretMatch>,
        source: &MatchSource,
        seq: Option<Seq>,
    ) {
        for SecretMatch {
            range,
            secret,
            is_conclusive,
            is_certain,
            context,
        } in matches
        {
            if is_conclusive {
                self.confirmed_secrets.insert(secret.clone());
            }
            if is_certain {
                self.certain_secrets.insert(secret.clone());
            }
            let contexts = self.contexts.entry(secret.clone()).or_default();
            if let Some(context) = context {
                contexts.entry(range.len()).or_insert(context);
            }
            let entry = self.match_counts.entry((secret, source.clone()));
            entry
                .or_insert(MatchCount {
                    count: 0,
                    first_seq: seq,
                })
                .count += 1;
        }
    }

    /// Adds the matches in `strings`. `may_be_truncated` specifies that any of them can end inside a secret.
    pub(super) fn scan_strings<'s>(
        &mut self,
        matcher: &impl SecretMatcher,
        strings: impl Iterator<Item = StringRef<'s>>,
        may_be_truncated: bool,
        source: &MatchSource,
    ) {
        for string in strings {
            let matches = matcher.find(&string.node.bytes().unwrap_or_default(), may_be_truncated);
            self.add_matches(matches, source, None);
        }
    }

    /// Whether the file has a match.
    pub fn contains_secret(&self) -> bool {
        !self.match_counts.is_empty()
    }

    pub(super) fn is_clean(&self) -> bool {
        !self.contains_secret() && self.is_redactable()
    }

    pub(super) fn is_redactable(&self) -> bool {
        self.blocker.is_none() && self.structural_secret.is_none()
    }

    /// Lists the matches by secret and source.
    pub fn list_occurrences(&self) -> Vec<Occurrence> {
        let mut occurrences = Vec::new();
        for ((secret, source), match_count) in &self.match_counts {
            occurrences.push(Occurrence {
                secret: mask_secret(secret),
                source: source.to_message().into(),
                count: match_count.count,
                first_seq: match_count.first_seq,
                contexts: self.contexts[secret].values().cloned().collect(),
            });
        }
        occurrences
    }
}
