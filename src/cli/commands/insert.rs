//! `forge insert`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{ArgGroup, ValueHint};
use forge::service::{
    BlockKind, Exchange, InsertBlock, InsertTurns, JsString, Operation, TurnBoundary,
    parse_messages_file,
};

use crate::cli::args::{SessionArg, WriteArgs};
use crate::cli::context::Context;
use crate::cli::edit_command::EditCommand;
use crate::cli::input::read_text;

const USAGE: &str = "\
forge insert [SESSION] --after-turn <N> --prompt <TEXT> --reply <TEXT> [--reasoning <TEXT>]
       forge insert [SESSION] --after-turn <N> --messages <FILE>
       forge insert [SESSION] --before <BLOCK> <--text <TEXT>|--reasoning <TEXT>>";

const AFTER_HELP: &str = "\
Each exchange becomes a turn of its own, and later turns are renumbered.
A messages file is a JSON array, or JSON Lines, of {\"role\":\"user\",\"content\":\"...\"} and
{\"role\":\"assistant\",\"content\":\"...\"} in alternation. A reply can have \"reasoning_content\".

Examples:
  forge insert last --after-turn last --prompt 'What is 2 + 2?' --reply '4'
  forge insert last --after-turn 0 --messages examples.json
  forge insert last --before last --reasoning 'Check the units first.'";

#[derive(clap::Args)]
#[command(override_usage = USAGE, after_help = AFTER_HELP)]
#[command(group(ArgGroup::new("position").required(true).args(["after_turn", "before"])))]
#[command(group(ArgGroup::new("exchanges").args(["prompt", "messages"]).conflicts_with("before")))]
#[command(group(ArgGroup::new("block").args(["text", "reasoning"]).conflicts_with("messages")))]
pub struct Args {
    /// Insert exchanges after this turn: a number from `forge show`, 0 for the start, or `last`
    #[arg(long, value_name = "N", requires = "exchanges")]
    after_turn: Option<TurnBoundary>,
    /// The user's text of the exchange
    #[arg(
        long,
        value_name = "TEXT",
        allow_hyphen_values = true,
        requires = "reply"
    )]
    prompt: Option<String>,
    /// The model's text of the exchange
    #[arg(
        long,
        value_name = "TEXT",
        allow_hyphen_values = true,
        requires = "prompt"
    )]
    #[arg(conflicts_with_all = ["messages", "before"])]
    reply: Option<String>,
    /// The reasoning of the reply or, with --before, a new reasoning block
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reasoning: Option<String>,
    /// Read the exchanges from FILE, or from stdin for -
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    messages: Option<PathBuf>,
    /// Insert a block before this one; the index after a message's last block appends. Can be repeated
    #[arg(long, value_name = "BLOCK", requires = "block")]
    before: Vec<String>,
    /// With --before, a new text block
    #[arg(
        long,
        value_name = "TEXT",
        allow_hyphen_values = true,
        conflicts_with = "after_turn"
    )]
    text: Option<String>,
    #[command(flatten)]
    session: SessionArg,
    #[command(flatten)]
    write: WriteArgs,
}

impl Args {
    fn read_exchanges(&self) -> Result<Vec<Exchange>> {
        if let Some(path) = &self.messages {
            return Ok(parse_messages_file(&read_text(path)?)?);
        }
        Ok(vec![Exchange {
            prompt: self.prompt.clone().unwrap_or_default().into(),
            reasoning: self.reasoning.clone().map(JsString::from),
            reply: self.reply.clone().unwrap_or_default().into(),
        }])
    }

    fn build_operations(&self) -> Result<Vec<Operation>> {
        if self.before.is_empty() {
            return Ok(vec![Operation::InsertTurns(InsertTurns {
                boundary: self.after_turn.unwrap_or(TurnBoundary::End),
                exchanges: self.read_exchanges()?,
                is_idempotent: false,
                requires_system_prompt: true,
            })]);
        }
        let (kind, text) = match &self.reasoning {
            Some(reasoning) => (BlockKind::Reasoning, reasoning.clone()),
            None => (BlockKind::Text, self.text.clone().unwrap_or_default()),
        };
        let mut operations = Vec::new();
        for before in &self.before {
            operations.push(Operation::InsertBlock(InsertBlock {
                before: before.parse()?,
                kind,
                text: text.as_str().into(),
                expected: None,
            }));
        }
        Ok(operations)
    }
}

pub fn run(context: &Context, args: Args) -> Result<u8> {
    let operations = args.build_operations()?;
    EditCommand::resolve(context, args.session.get_name()?, &args.write)?.run_all(&operations)
}
