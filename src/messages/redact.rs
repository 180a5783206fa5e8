//! Messages of redaction.

use std::path::PathBuf;

use super::{DisplayMessage, define_messages};

define_messages! {
    /// A message of redaction. A `secret` argument is masked, and a `path` of type `String` is quoted for the shell.
    pub enum RedactMessage {
        SecretTooShort { secret: DisplayMessage } => "the secret {secret} is so short or common that it would match ordinary text",
        SecretTooShortOnLine { secret: DisplayMessage, line_number: usize }
            => "the secret {secret} on line {line_number} is so short or common that it would match ordinary text",
        UseLongerSecretOrWholeWord { min_length: usize }
            => "give at least {min_length} characters, or add --whole-word to remove it only as a whole word",
        MaskedSecret { head: String, tail: String, length: usize } => "{head}…{tail} ({length} characters)",
        MatchContext { before: String, secret: DisplayMessage, after: String } => "{before}«{secret}»{after}",
        InvalidWord => "a word of one character, or the word in [REDACTED], cannot be removed",
        UseLongerWord => "give a longer word",
        StructuralSecret { secret: DisplayMessage, path: String }
            => "{secret} is also part of a name, id or number in {path}, which would not open without it",
        AddSurroundingText => "give a longer secret, with some of the text around it",

        Unreadable { cause: DisplayMessage } => "it cannot be read: {cause}",
        NotFullyExamined { cause: DisplayMessage } => "it was not examined in full: {cause}",
        ReadOnlyFileKind { kind: DisplayMessage } => "forge does not change this kind of file ({kind})",
        SecretInFileName => "its name contains a secret",
        CorruptHistoryRecord => "a corrupt record in it contains a secret",
        UndecodableBytes => "part of it does not decode",
        UndecodableTornFrame => "its last frame is truncated and does not decode, so that frame was not examined",
        InvalidHeader => "its header is invalid",
        UnparsableLines => "it has lines that are not valid rows",
        ImportedBySqlite => "DSH's SQLite store has imported this session",
        NewerFormat => "its format is newer than this forge",
        SqliteStoreNotExamined => "the sessions in DSH's SQLite store were not examined",
        SqliteSessionsNotExamined { session_ids: Vec<String> }
            => "the sessions in DSH's SQLite store were not examined: {session_ids}",
        UnresolvedRoots { settings: Vec<String> }
            => "a profile sets a sessions root that only a running DSH can resolve, which was not examined: {settings}",
        Deferred { path: PathBuf }
            => "the next run needs this copy to recognise the truncated secret in {path}, which could not be changed",
        SecretRemains => "it still contains a secret",
        TooLargeToRewrite { max_mebibytes: u64 } => "it is larger than {max_mebibytes} MiB",
        UnrewritableEncoding => "the secret is in compressed or mixed-encoding data",
        TooManyDecodedBytes { max_gibibytes: u64 } => "it decodes to more than {max_gibibytes} GiB",
        TooManyContainers { max_depth: usize } => "it has more than {max_depth} nested containers",
        NestedZipTooLarge { max_mebibytes: u64 } => "a nested ZIP archive exceeds {max_mebibytes} MiB",
        NoDecoder { format: &'static str } => "forge has no decoder for {format}",

        RunCommand { command: String } => "{command}",
        RunAgain => "run redact again",
        RunAgainToCleanUp => "run redact again, which first removes temporary files",
        ResolveOtherFile => "follow the next step for that file, then run redact again",
        MakeReadable { command: String } => "make it readable, or remove it: {command}",
        QuitHostAndEdit => "quit DSH, then remove the text from the file",
        RevokeOrRemoveAttachment { command: String }
            => "revoke the key; remove the file only if no session that you continue uses it: {command}",
        CheckManually { hint: DisplayMessage } => "check its content yourself; if it has a secret: {hint}",
        RenameFile => "rename the file",
        RevokeSqliteKey => "revoke the key: forge cannot change the database, and DSH cannot delete a session",
        RemoveImportedLog { command: String } => "remove this file, which DSH no longer reads: {command}",
        UpgradeOrRemove { command: String } => "install a newer forge, or remove the session: {command}",
        RepairFirst { path: String } => "run `forge repair {path} --apply --salvage`, then redact again",
        ContinueInHost => "continue the session in DSH, which discards that frame, then redact again",
        NameEachRoot => "run redact with --root DIRECTORY for each sessions root",

        RemovedSecret => "removed a secret",
        RemovedEveryCopy => "removed a secret from every copy",

        SourceEvent { type_name: String } => "{type_name}",
        SourceStreamDeltas => "stream deltas",
        SourceOutsideRows => "text outside rows",
        SourceTornFrame => "torn frame",
        SourceHistory => "history",
        SourceProjectionCache => "projection cache",
        SourceFileName => "file name",
        SourceState => "DSH's state",
        SourceAttachment => "attachment",
        SourceSpill => "spilled tool output",
        SourceCommandOutput => "command output",
        SourceDraft => "editor draft",
        SourceOtherFile => "other file",
    }
}
