//! `forge set`.

use anyhow::Result;
use clap::ArgGroup;
use forge::service::{Operation, SettingsInput};

use crate::cli::args::{SessionArg, WriteArgs};
use crate::cli::context::Context;
use crate::cli::edit_command::EditCommand;

const AFTER_HELP: &str = "\
Quit DSH before you change a title or archive a session: it stores both in its session list.

Examples:
  forge set last --title 'Release notes'
  forge set last --model deepseek-official/deepseek-v4-pro
  forge set e2f87a60 --archived false";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
#[command(group(ArgGroup::new("settings").required(true).multiple(true)))]
pub struct Args {
    /// The title in DSH's list, up to 80 bytes
    #[arg(
        long,
        value_name = "TEXT",
        group = "settings",
        allow_hyphen_values = true
    )]
    title: Option<String>,
    /// The model of the next request
    #[arg(long, value_name = "PROVIDER/MODEL", group = "settings")]
    model: Option<String>,
    /// The agent preset with which DSH resumes the session
    #[arg(long, value_name = "NAME", group = "settings")]
    preset: Option<String>,
    /// Archive or unarchive the session
    #[arg(
        long,
        value_name = "BOOL",
        group = "settings",
        conflicts_with = "output"
    )]
    archived: Option<bool>,
    #[command(flatten)]
    session: SessionArg,
    #[command(flatten)]
    write: WriteArgs,
}

pub fn run(context: &Context, args: Args) -> Result<u8> {
    let input = SettingsInput {
        title: args.title,
        model: args.model,
        preset: args.preset,
        archived: args.archived,
    };
    let operation = Operation::SetSettings(input.try_into()?);
    EditCommand::resolve(context, args.session.get_name()?, &args.write)?.run(operation)
}
