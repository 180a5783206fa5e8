//! An advisory, and the commands that resolve it.

use serde::Serialize;

use super::fix_command::FixCommand;
use crate::home::LogLocation;
use crate::messages::DisplayMessage;
use crate::transcript::BlockAddress;

/// The reasoning that a fix inserts before a tool call.
const INSERTED_REASONING: &str = "A tool call is needed.";

/// The stable code of an [`Advisory`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum AdvisoryCode {
    /// The working directory does not exist, or the session has none.
    DirectoryMissing,
    /// The working directory is not an absolute path of this system.
    DirectoryForeign,
    /// The workspace of the session's directory does not list the session.
    NotInWorkspace,
    /// The session is archived.
    Archived,
    /// The agent preset is neither built in nor declared in the home.
    PresetUnknown,
    /// DSH has no adapter for the provider of the next request.
    ProviderMissing,
    /// The file of an image is missing or does not match its reference.
    AttachmentUnreadable,
    /// The last request exceeded the context window.
    ContextOverflow,
    /// The provider refused the last requests with the same error.
    RequestRefused,
}

/// What keeps a session from being listed or continued, but depends on this machine or needs a decision.
#[derive(Debug, Clone)]
pub struct Advisory {
    /// The kind of cause.
    pub code: AdvisoryCode,
    /// The cause in this session.
    pub detail: DisplayMessage,
    /// The change that removes the cause.
    pub fix: AdvisoryFix,
}

impl Advisory {
    pub(super) fn new(
        code: AdvisoryCode,
        detail: impl Into<DisplayMessage>,
        fix: AdvisoryFix,
    ) -> Advisory {
        let detail = detail.into();
        Advisory { code, detail, fix }
    }
}

/// The change that resolves an [`Advisory`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum AdvisoryFix {
    /// Move the session to this directory.
    MoveTo(String),
    /// Move the session from the directory in its header to one that the user chooses.
    MoveFrom(String),
    /// Give the session, which has no directory, one that the user chooses.
    SetDirectory,
    /// Take the session out of the archive.
    Unarchive,
    /// Select this agent preset.
    SetPreset(&'static str),
    /// Select this `PROVIDER/MODEL`.
    SetModel(&'static str),
    /// Remove these blocks.
    DropBlocks(Vec<BlockAddress>),
    /// Insert reasoning before each of these blocks.
    InsertReasoning(Vec<BlockAddress>),
    /// Compact the session to this number of tokens.
    Compact(usize),
}

impl AdvisoryFix {
    /// Returns the command that applies the fix to the session at `location`.
    /// `new_directory` is the user's choice, for the fixes that need one.
    pub fn build_command(&self, location: &LogLocation, new_directory: &str) -> FixCommand {
        let build_command =
            |subcommand, arguments: &[&str]| FixCommand::new(subcommand, Some(location), arguments);
        match self {
            AdvisoryFix::MoveTo(directory) => build_command("mv", &["--to", directory, "--apply"]),
            AdvisoryFix::MoveFrom(_) | AdvisoryFix::SetDirectory => {
                build_command("mv", &["--to", new_directory, "--apply"])
            }
            AdvisoryFix::Unarchive => build_command("set", &["--archived", "false"]),
            AdvisoryFix::SetPreset(preset) => build_command("set", &["--preset", preset]),
            AdvisoryFix::SetModel(model) => build_command("set", &["--model", model]),
            AdvisoryFix::Compact(max_tokens) => {
                build_command("compact", &["--max-tokens", &max_tokens.to_string()])
            }
            AdvisoryFix::DropBlocks(blocks) => FixCommand {
                arguments: format_addresses(blocks),
                ..build_command("drop", &[])
            },
            AdvisoryFix::InsertReasoning(blocks) => {
                let addresses = format_addresses(blocks);
                let mut arguments = Vec::new();
                for address in &addresses {
                    arguments.extend(["--before", address]);
                }
                arguments.extend(["--reasoning", INSERTED_REASONING]);
                build_command("insert", &arguments)
            }
        }
    }
}

pub(super) fn format_addresses(blocks: &[BlockAddress]) -> Vec<String> {
    blocks.iter().map(ToString::to_string).collect()
}
