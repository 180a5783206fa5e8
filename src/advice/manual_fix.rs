//! The next step for a log that `repair --apply` alone does not fix.

use std::path::PathBuf;

use crate::home::LogLocation;
use crate::messages::DisplayMessage;

/// What the user must decide or supply before a session can be used.
#[derive(Debug, Clone)]
pub enum ManualFix {
    /// Replace the file, which has no readable content, by this backup or conflict copy.
    RestoreBackup(PathBuf),
    /// Rename the file so that DSH ignores it.
    SetAside,
    /// Repeat the repair with a working directory.
    SpecifyCwd,
    /// Diagnose this log, which DSH reads instead.
    DiagnoseLiveLog(LogLocation),
    /// Resolve the cause for which the log cannot be read.
    Hint(DisplayMessage),
}
