//! Messages that identify sessions in reports, summarize a scan, and mark omitted text.

use std::path::PathBuf;

use super::{Count, DisplayMessage, define_messages};

define_messages! {
    /// A message of a report for people.
    pub enum ReportMessage {
        // A scan of all sessions.
        RegistryTitle => "DSH's list of workspaces",
        SalvageAllCommand { command: String } => "To keep what remains of the logs that have lost data: {command}",
        StatusSetAside => "set aside",
        FileSetAside { path: PathBuf } => "the file is now {path}, which DSH ignores; to undo that, rename it back",
        OtherLogIsLive { path: PathBuf } => "DSH now reads {path}, which may lack the latest turns",
        SessionCommand { name: String, step: DisplayMessage } => "{name}: {step}",
        DetailsCommand { command: String } => "For causes and details: {command}",

        // diagnose --error
        NamedSessionHealthy => "the log of the session that the message names has no problem now; if DSH still shows the error, restart DSH",
        ErrorWithoutCause => "the message names neither a session nor a cause; these sessions fail in that way",
        ErrorWithoutSession => "the message names no session; each of these has a problem for which DSH prints it",
        ErrorNotExplained { roots: Vec<PathBuf> } => "no session in {roots} has a problem that causes this error",
        ErrorNotExplainedHint { command: String } =>
            "restart DSH, which remembers earlier failures, or list all problems with `{command}`; for another home, add --home DIR",
        ErrorNotRecognized => "the text contains no session id and no error that a session's log causes",
        ErrorNotRecognizedHint { command: String } =>
            "errors about the API key, the quota or the network need no repair; to check every session, run `{command}`",

        // Folding and paging.
        FoldedText { count: usize } => "… {count} more characters; --full shows them",
        FoldedDiff { lines: Count } => "… {lines} of the diff not shown",
        PagerPrompt => "-- Space: next page, Enter: next line, q: quit --",
    }
}
