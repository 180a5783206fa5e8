//! `forge grep`.

use anyhow::Result;
use console::style;
use forge::error::shell_quote;
use forge::messages::CliViewMessage;
use forge::service::{GrepMatch, KindFilter, LogLocation, SearchRequest};
use serde::Serialize;

use crate::cli::args::SessionListArg;
use crate::cli::context::Context;
use crate::cli::diff_renderer::kind_name;
use crate::cli::language::localize;
use crate::cli::output::{self, escape_controls};

/// The metacharacters that users most often mean literally.
const COMMON_METACHARACTERS: [char; 7] = ['+', '(', '[', '*', '?', '$', '\\'];

#[derive(clap::Args)]
#[command(
    after_help = "Prints the first match in each block, after the block's SESSION and BLOCK address.\n\n\
    Examples:\n  forge grep -F '2 + 2'\n  forge grep -i 'todo|待办' last --kind prompt"
)]
pub struct Args {
    /// A regular expression
    pattern: String,
    #[command(flatten)]
    sessions: SessionListArg,
    /// Treat PATTERN as literal text
    #[arg(short = 'F', long)]
    fixed_strings: bool,
    /// Ignore case
    #[arg(short, long)]
    ignore_case: bool,
    /// Only blocks of this kind: reply, reasoning, both, prompt, result, summary or context
    #[arg(long, value_name = "KIND")]
    kind: Option<KindFilter>,
}

#[derive(Serialize)]
struct MatchJson<'a> {
    session: &'a str,
    session_id: &'a str,
    path: &'a str,
    #[serde(flatten)]
    block_match: &'a GrepMatch,
}

fn format_match(session_name: &str, block_match: &GrepMatch) -> String {
    let to_line = |text: &str| escape_controls(text).replace('\n', " ");
    let quoted_name = shell_quote(session_name);
    let address = format!("{} {}", escape_controls(&quoted_name), block_match.block);
    let kind = kind_name(block_match.kind);
    let kind = if block_match.compacted {
        CliViewMessage::CompactedMatchKind { kind }
    } else {
        CliViewMessage::MatchKind { kind }
    };
    let excerpt = &block_match.excerpt;
    format!(
        "{} {} {}{}{}",
        style(address).cyan(),
        style(localize(kind)).dim(),
        to_line(&excerpt.before).trim_start(),
        style(to_line(&excerpt.matched)).red().bold(),
        to_line(&excerpt.after),
    )
}

fn print_matches(context: &Context, location: &LogLocation, matches: &[GrepMatch]) {
    let output = context.output;
    let session = &context.service.get_short_name(location);
    let path = &output::format_path(&location.path);
    let mut session_id = None;
    for block_match in matches {
        if output.json {
            output.print_json(
                true,
                MatchJson {
                    session,
                    session_id: session_id
                        .get_or_insert_with(|| context.service.read_session_id(location)),
                    path,
                    block_match,
                },
            );
        } else {
            output.print_line(format_match(session, block_match));
        }
    }
}

pub fn run(context: &Context, args: Args) -> Result<u8> {
    let output = context.output;
    let names = args.sessions.names();
    let request = SearchRequest {
        pattern: args.pattern,
        is_literal: args.fixed_strings,
        ignore_case: args.ignore_case,
        kinds: args.kind.unwrap_or_default(),
    };
    let mut has_match = false;
    let mut failure_status = None;
    output.track_progress(|| {
        context
            .service
            .search(&names, &request, |result, progress| {
                output.update_progress(progress, || match result.matches {
                    Ok(matches) if matches.is_empty() => {}
                    Ok(matches) => {
                        has_match = true;
                        print_matches(context, result.location, &matches);
                    }
                    Err(error) => failure_status = Some(context.report_failure(&error)),
                });
            })
    })?;
    if has_match {
        return Ok(0);
    }
    if !request.is_literal && request.pattern.contains(COMMON_METACHARACTERS) {
        output.print_note(&CliViewMessage::PatternIsRegexNote);
    }
    // Status 1 means that no log has a match, which is unknown if a log was unreadable.
    Ok(failure_status.unwrap_or(1))
}
