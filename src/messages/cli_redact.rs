//! Messages of the `redact` command.

use super::{Count, DisplayMessage, define_messages};

define_messages! {
    /// A message of the `redact` command.
    pub enum CliRedactMessage {
        Occurrence { count: usize, source: DisplayMessage } => "{count} in {source}",
        OccurrenceFromSeq { count: usize, source: DisplayMessage, seq: String } => "{count} in {source} (from seq {seq})",
        Blocker { reason: DisplayMessage } => "forge cannot clean it: {reason}",
        NextStep { hint: DisplayMessage } => "Next: {hint}",
        Cleaned { files: Count } => "Cleaned {files} and scanned again. No copy was kept, so this cannot be undone.",
        NoSecret { sessions: Count } => "No secret in {sessions}.",
        FilesRemain { files: Count } => "Not done: {files} above may still contain a secret.",
        IncompleteSearch => "No secret was found, but the files above could not be searched in full.",
        SecretsFound { files: Count } => "Secrets are in {files}. Add --apply to remove them; that cannot be undone.",
        UncertainHeading => "Uncertain: these values look like secrets, but have no known format.",
        UncertainNotRemoved => "These were not removed. If they are secrets, run this with --include-uncertain --apply.",
        ConfirmUncertain => "Remove these values too?",
        HostRunning { pid: u32 }
            => "Not done: DSH is running (process {pid}) and can write its cache back. Quit it and run this again.",
        RevokeKey => "DSH has sent the conversation to the model's provider, so revoke the key there too.",

        NoSecretGiven => "no secret is given, and there is no terminal to ask at",
        AddSecretOption => "add --secret-file FILE or --detect",
        EmptyList => "the list of secrets is empty",
        AllValuesSkipped { values: Count } => "the list of secrets is empty (skipped {values} such as a number, a path or `true`)",
        QuoteEachSecret => "put each secret on a line of its own, in quotes and without a name",
        ValuesSkipped { values: Count }
            => "skipped {values} such as a number, a path or `true`; to remove such a value, put it on a line of its own, in quotes",
        SecretIsNoArgument => "check the name with `forge ls`. A secret is never an argument: enter it at the prompt of `forge redact`, or put it in the file that --secret-file names",
    }
}
