//! Messages of `export`, and the labels of an exported page or document.

use std::path::PathBuf;

use super::{Count, DisplayMessage, define_messages};

define_messages! {
    /// The errors, warnings and results of an export.
    pub enum ExportMessage {
        UnknownExtension { path: PathBuf } => "the extension of {path} specifies no export format",
        UnknownExtensionHint => "pass -o with a file name that ends in .html, .md or .zip",
        OutputExists { path: PathBuf } => "{path} already exists",
        OutputExistsHint => "pass another file name with -o, or add --force to replace the file",
        OutputNotCreatable { path: PathBuf } => "{path} is a directory, or its parent directory does not exist",
        OutputInsideRoot { path: PathBuf } => "{path} is inside a sessions root",
        OtherOutputHint => "pass -o with a file in an existing directory outside the sessions root",
        StructuralSecret { secret: DisplayMessage } =>
            "the secret {secret} is part of an id or another structural member of the log, so an archive cannot mask it",
        StructuralSecretHint => "export to .html or .md, which omit the structure, or add --keep-secrets and leave this value out of --secret-file",
        StructuralName { word: String } =>
            "`{word}` remains in the archive, in an id or in the name of a provider, model or plugin; .html and .md mask it there too",
        Repaired { session_id: String, codes: Vec<String> } =>
            "the log of {session_id} has problems ({codes}) and is exported as if repaired",
        Salvaged { session_id: String, codes: Vec<String> } =>
            "the log of {session_id} has problems ({codes}) and is exported as `forge repair --salvage` would leave it, which can lose content",
        Unrepairable { session_id: String, codes: Vec<String> } =>
            "the log of {session_id} cannot be repaired ({codes}); the export has what forge can read, and DSH may refuse it",
        BranchesOmitted { session_id: String } =>
            "the log of {session_id} contains other branches, which are not exported; `forge repair --apply` makes each a session",
        SubagentMissing { session_id: String } => "the subagent {session_id} has no readable log and is not exported",
        AttachmentMissing { name: String } => "the attachment {name} is missing or corrupt and is not exported",
        AttachmentWithheld { name: String } =>
            "the attachment {name} is not exported, because it contains a secret or name that cannot be masked in its file format",
        AttachmentNotSearched { name: String } =>
            "the attachment {name} could not be searched completely for secrets; check it before you share the export",
        AttachmentTooLarge { name: String, limit_mib: u64 } =>
            "the attachment {name} is larger than {limit_mib} MiB and is not embedded; a .zip export includes it",
        ImagesNotSearched { files: Count } => "text in images is not searched for secrets ({files})",
        StageReading => "Reading",
        StageMasking => "Masking",
        StageWriting => "Writing",
        Written { path: PathBuf, size: String, subagent_count: usize, attachment_count: usize } =>
            "Wrote {path} ({size}; subagents: {subagent_count}, attachments: {attachment_count})",
        Masked { secrets: Count } => "Masked {secrets} in the copy:",
        NoSecretDetected => "Masked 0 secrets: none was detected.",
        SecretsKept => "Secrets were not searched for, so the file may contain some.",
    }
}

define_messages! {
    /// The labels of an exported page or Markdown document.
    pub enum PageMessage {
        Untitled => "Untitled session",
        FactDate => "Date",
        FactModel => "Model",
        FactTurns => "Turns",
        FactDirectory => "Directory",
        FactMaskedSecrets => "Masked secrets",
        TurnList => "Turns",
        Turn { number: u32 } => "Turn {number}",
        TurnEnded { reason: String } => "The turn did not complete: {reason}",
        User => "User",
        Assistant => "Assistant",
        Reasoning => "Reasoning",
        Result => "Result",
        Context => "Context",
        SystemPrompt => "System prompt",
        Summary => "Compaction summary",
        Subagent => "Subagent",
        File => "File",
        Download { name: String } => "Download {name}",
        AttachmentMissing { name: String } => "Missing attachment: {name}",
        AttachmentWithheld { name: String } => "Attachment omitted because it contains private data: {name}",
        AttachmentTooLarge { name: String } => "Attachment omitted because of its size: {name}",
        MarkEdited => "edited",
        MarkInserted => "inserted",
        MarkCompacted => "compacted",
        MarkPruned => "pruned",
        MarkInterrupted => "interrupted",
        MarkFailed => "failed",
        MarkUnanswered => "no result",
        MarkPending => "not sent",
        Footer => "Exported from DeepSeek Harness with forge",
    }
}
