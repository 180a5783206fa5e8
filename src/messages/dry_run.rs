//! The summary and the notes of a change in the conditional, for a dry run.

use std::path::PathBuf;

use super::{
    DisplayMessage, DraftMessage, ImportMessage, OperationsMessage, RegistryMessage, RepairMessage,
    define_messages,
};

define_messages! {
    /// A summary or a note of a change that was not written.
    pub enum DryRunMessage {
        WouldHave { summary: DisplayMessage } => "would have {summary}",

        // The summaries whose past participle differs from their past tense.
        RewrittenBlock { address: String, kind: String } => "rewritten {address} ({kind})",
        Undone { summary: DisplayMessage } => "undone the last change, which {summary}",

        // The notes of a repair.
        LogWouldMove { target: PathBuf } => "the log would move to {target}",
        LogWouldBecomeBackup { path: PathBuf } => "{path} would become a backup",
        HeaderWouldBeCopied { file_name: String } => "the header would be copied from {file_name}",
        CwdWouldBeSet { cwd: String } => "the working directory would be {cwd}, as specified with --cwd",
        SeqsWouldChange { type_names: Vec<String> } => "seqs would change, and references to seqs would not be updated in events of these unknown types: {type_names}",
        BackupWouldBeUsed { path: PathBuf } => "lost entries would be taken from {path}",
        DefaultsWouldBeUsed => "no backup exists, so workspaces would get their default titles and archived sessions might be listed again",
        HostWouldRegroup => "at its next start after the repair, DSH would group the sessions that no workspace lists by their directories",
    }
}

/// Returns `summary`, which starts with a verb in the past tense, with the past participle of that verb.
fn to_participle(summary: &DisplayMessage) -> DisplayMessage {
    match summary.downcast_ref().cloned() {
        Some(OperationsMessage::SummaryList { parts }) => {
            let parts = parts.iter().map(to_participle).collect();
            OperationsMessage::SummaryList { parts }.into()
        }
        Some(OperationsMessage::RewroteBlock { address, kind }) => {
            DryRunMessage::RewrittenBlock { address, kind }.into()
        }
        Some(OperationsMessage::Undid { summary }) => DryRunMessage::Undone { summary }.into(),
        _ => summary.clone(),
    }
}

/// Returns the conditional form of `note`, or `None` if it describes no change by a repair.
fn convert_repair_note(note: &DisplayMessage) -> Option<DryRunMessage> {
    if let Some(DraftMessage::UnknownTypesNotRenumbered { type_names }) =
        note.downcast_ref().cloned()
    {
        return Some(DryRunMessage::SeqsWouldChange { type_names });
    }
    if let Some(message) = note.downcast_ref::<RegistryMessage>().cloned() {
        return match message {
            RegistryMessage::BackupUsed { path } => Some(DryRunMessage::BackupWouldBeUsed { path }),
            RegistryMessage::NoBackup => Some(DryRunMessage::DefaultsWouldBeUsed),
            RegistryMessage::HostRegroups => Some(DryRunMessage::HostWouldRegroup),
            _ => None,
        };
    }
    match note.downcast_ref::<RepairMessage>()?.clone() {
        RepairMessage::LogMoves { target } => Some(DryRunMessage::LogWouldMove { target }),
        RepairMessage::LogBecomesBackup { path } => {
            Some(DryRunMessage::LogWouldBecomeBackup { path })
        }
        RepairMessage::HeaderCopied { file_name } => {
            Some(DryRunMessage::HeaderWouldBeCopied { file_name })
        }
        RepairMessage::CwdSpecified { cwd } => Some(DryRunMessage::CwdWouldBeSet { cwd }),
        _ => None,
    }
}

impl DryRunMessage {
    /// Returns `note` of a repair that was not written, in the conditional if it describes a change.
    pub fn to_conditional_note(note: &DisplayMessage) -> DisplayMessage {
        convert_repair_note(note).map_or_else(|| note.clone(), Into::into)
    }

    /// Returns the conditional form of the `summary` of a change.
    pub fn to_conditional(summary: &DisplayMessage) -> DisplayMessage {
        // This summary occurs only in a dry run, and is already in the conditional.
        if summary.downcast_ref() == Some(&ImportMessage::WouldMoveToTrash) {
            return summary.clone();
        }
        let summary = to_participle(summary);
        DryRunMessage::WouldHave { summary }.into()
    }
}
