//! The groups of arguments that several commands share.

use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, ValueHint};
use forge::error::{Error, ErrorCode};
use forge::messages::{CliViewMessage, DisplayMessage, Language};
use forge::service::{BlockAddress, BlockSelector, KindFilter, LockRequest, Seq};

#[derive(Args, Default)]
#[command(next_help_heading = "Global options")]
pub struct GlobalArgs {
    /// DSH's home [default: $DSH_HOME, else ~/.dsh]
    #[arg(long, global = true, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub home: Option<PathBuf>,
    /// The sessions directory to use instead of the home's
    #[arg(long, global = true, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub root: Option<PathBuf>,
    /// Print JSON: one object for each session, on one line each
    #[arg(long, global = true)]
    pub json: bool,
    /// The language of the text: en or zh-CN [default: $FORGE_LANG, else the system's]
    #[arg(long, global = true, ignore_case = true, hide_possible_values = true)]
    pub lang: Option<Language>,
}

/// One session, as a positional argument or with the options of the plugin's scripts.
#[derive(Args)]
pub struct SessionArg {
    /// An id, a title or a unique part of either, `last`, a log file or a session directory
    #[arg(value_hint = ValueHint::AnyPath)]
    session: Option<String>,
    /// The same as SESSION
    #[arg(
        long = "session",
        visible_alias = "file",
        value_name = "SESSION",
        hide_short_help = true
    )]
    named: Option<String>,
}

fn build_extra_argument_error(argument: String) -> Error {
    usage_error(
        CliViewMessage::UnexpectedArgument { argument },
        CliViewMessage::NameSessionOnceHint,
    )
}

impl SessionArg {
    /// Returns the session name, if any, and the positional argument after it.
    ///
    /// `second` is the command's second positional argument. With `--session`, its value is in the first position.
    pub fn split_positionals(
        &self,
        second: Option<String>,
    ) -> Result<(Option<&str>, Option<String>), Error> {
        match (&self.named, second) {
            (Some(_), Some(extra)) => Err(build_extra_argument_error(extra)),
            (Some(name), None) => Ok((Some(name), self.session.clone())),
            (None, second) => Ok((self.session.as_deref(), second)),
        }
    }

    /// Returns the session name, if any, of a command that has no other positional argument.
    pub fn get_name(&self) -> Result<Option<&str>, Error> {
        match self.split_positionals(None)? {
            (name, None) => Ok(name),
            (_, Some(extra)) => Err(build_extra_argument_error(extra)),
        }
    }
}

/// Any number of sessions.
#[derive(Args)]
pub struct SessionListArg {
    /// Ids, titles or unique parts of them, `last`, log files or session directories [default: every session]
    #[arg(value_name = "SESSION", value_hint = ValueHint::AnyPath)]
    sessions: Vec<String>,
    /// The same as SESSION
    #[arg(
        long = "session",
        visible_alias = "file",
        value_name = "SESSION",
        hide_short_help = true
    )]
    named: Vec<String>,
}

impl SessionListArg {
    /// Returns the positional names, followed by those of `--session`.
    pub fn names(&self) -> Vec<&str> {
        let names = self.sessions.iter().chain(&self.named);
        names.map(String::as_str).collect()
    }
}

/// The options that select a block instead of BLOCK.
#[derive(Args)]
pub struct BlockSelectorArgs {
    /// The one block that contains TEXT
    #[arg(long = "match", value_name = "TEXT", group = "addressing")]
    #[arg(allow_hyphen_values = true, value_parser = NonEmptyStringValueParser::new())]
    matching: Option<String>,
    /// Only a block of this kind: reply, reasoning, both, arguments, prompt, result, summary or context
    #[arg(long, value_name = "KIND")]
    pub kind: Option<KindFilter>,
    /// With --block-index, the same as the address N.I
    #[arg(
        long,
        value_name = "N",
        requires = "block_index",
        group = "addressing",
        hide_short_help = true
    )]
    seq: Option<u64>,
    /// See --seq
    #[arg(long, value_name = "I", requires = "seq", hide_short_help = true)]
    block_index: Option<usize>,
    /// Every block with this fingerprint of the reply-forge plugin
    #[arg(long, value_name = "F", group = "addressing", hide_short_help = true)]
    fingerprint: Option<String>,
}

impl BlockSelectorArgs {
    /// Returns the selector that the options or the positional `block` specify. Fails if both do.
    pub fn to_selector(&self, block: Option<String>) -> Result<Option<BlockSelector>, Error> {
        match (block, self.to_option_selector()) {
            (Some(_), Some(_)) => Err(usage_error(
                CliViewMessage::BlockNamedTwice,
                CliViewMessage::BlockNamedTwiceHint,
            )),
            (Some(block), None) => block.parse().map(Some),
            (None, selector) => Ok(selector),
        }
    }

    fn to_option_selector(&self) -> Option<BlockSelector> {
        if let Some((seq, block_index)) = self.seq.zip(self.block_index) {
            return Some(BlockSelector::Address(BlockAddress::Block(
                Seq(seq),
                block_index,
            )));
        }
        if let Some(text) = &self.matching {
            return Some(BlockSelector::Match(text.clone()));
        }
        self.fingerprint.clone().map(BlockSelector::Fingerprint)
    }
}

/// How a write handles a session that is in use.
#[derive(Args, Default)]
pub struct LockArgs {
    /// Wait until DSH releases the session
    #[arg(long)]
    pub wait: bool,
    /// Write although a DSH process uses this home; the session lock is still required
    #[arg(long)]
    pub allow_running: bool,
}

impl LockArgs {
    pub fn to_request(&self) -> LockRequest {
        LockRequest {
            wait: self.wait,
            allow_running: self.allow_running,
        }
    }
}

/// The options of every command that edits one session.
#[derive(Args)]
pub struct WriteArgs {
    /// Print the diff and write nothing
    #[arg(long, conflicts_with = "output")]
    pub dry_run: bool,
    /// Write the result to a new FILE instead of changing the log
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub waiting: LockArgs,
}

/// Returns an [`ErrorCode::Usage`] error.
pub fn usage_error(message: impl Into<DisplayMessage>, hint: impl Into<DisplayMessage>) -> Error {
    let error = ErrorCode::Usage.with_message(message.into());
    error.with_hint(hint.into())
}
