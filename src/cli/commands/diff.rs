//! `forge diff`.

use anyhow::Result;
use console::style;
use forge::messages::CliViewMessage;
use forge::service::{SessionDiff, TranscriptDiff};
use serde::Serialize;

use crate::cli::args::SessionArg;
use crate::cli::context::Context;
use crate::cli::diff_renderer::print_diff;
use crate::cli::output::{escape_controls, format_path};
use crate::cli::picker::select_session;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  forge diff last\n  \
    forge diff e2f87a60 session.v4.jsonl.zstd.bak-forge-2026-10-17T08-30-05-123Z")]
pub struct Args {
    #[command(flatten)]
    session: SessionArg,
    /// A log or a backup to use as the old side [default: the session before its first edit]
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    other: Option<String>,
    /// Exit with 1 if there are differences
    #[arg(long)]
    exit_code: bool,
}

#[derive(Serialize)]
struct DiffJson<'a> {
    session: &'a str,
    session_id: &'a str,
    path: String,
    other: Option<String>,
    #[serde(flatten)]
    diff: &'a TranscriptDiff,
}

pub fn run(context: &Context, args: Args) -> Result<u8> {
    let output = context.output;
    let (name, old_name) = args.session.split_positionals(args.other)?;
    let session = select_session(context, name)?;
    let SessionDiff { id, old_path, diff } = context.service.diff(&session, old_name.as_deref())?;
    let path = &session.location.path;
    if output.json {
        let json = DiffJson {
            session: &id,
            session_id: &id,
            path: format_path(path),
            other: old_path.as_deref().map(format_path),
            diff: &diff,
        };
        output.print_json(true, json);
    } else if diff.is_empty() {
        output.print_note(&match old_path {
            Some(_) => CliViewMessage::TranscriptsEqual,
            None => CliViewMessage::NoActiveEdit,
        });
    } else {
        if let Some(old_path) = old_path {
            let header = format!("--- {}\n+++ {}", old_path.display(), path.display());
            output.print_line(style(escape_controls(&header)).bold());
        }
        print_diff(output, &diff, true);
    }
    Ok(u8::from(args.exit_code && !diff.is_empty()))
}
