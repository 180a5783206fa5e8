//! Finds the DSH homes of this machine, and lets the user select one.

use std::path::PathBuf;

use anyhow::Result;
use forge::error::ErrorCode;
use forge::messages::{CliEditMessage, Count, GuideMessage, Noun};

use super::prompts;
use super::runner::{Runner, Scope};
use crate::cli::context::{expand_tilde, list_standard_homes};

/// A home with at least one session.
struct FoundHome {
    path: PathBuf,
    scope: Scope,
    session_count: usize,
}

/// Returns the number of sessions in `scope`, or 0 if they cannot be listed.
pub fn count_sessions(runner: &Runner, scope: &Scope) -> usize {
    let context = runner.create_context_for(scope);
    context
        .and_then(|context| context.service.count_sessions())
        .unwrap_or(0)
}

fn build_home_scope(path: PathBuf) -> Scope {
    Scope {
        home: Some(path),
        root: None,
    }
}

fn find_homes(runner: &Runner) -> Vec<FoundHome> {
    let mut homes = Vec::new();
    let mut canonical_paths = Vec::new();
    for (index, path) in list_standard_homes().iter().enumerate() {
        let path = expand_tilde(path);
        let Ok(canonical_path) = path.canonicalize() else {
            continue;
        };
        // The first is the default home, which commands select without `--home`.
        let scope = match index {
            0 => Scope::default(),
            _ => build_home_scope(path.clone()),
        };
        let session_count = count_sessions(runner, &scope);
        if session_count > 0 && !canonical_paths.contains(&canonical_path) {
            canonical_paths.push(canonical_path);
            homes.push(FoundHome {
                path,
                scope,
                session_count,
            });
        }
    }
    homes
}

/// Prompts until the answer is a home with sessions, the directory that contains its `.dsh`, or a sessions root.
fn prompt_home(runner: &Runner) -> Result<Scope> {
    while let Some(path) = prompts::prompt_directory(
        runner.output,
        GuideMessage::HomePathPrompt,
        GuideMessage::HomePathHelp,
    )? {
        let root_scope = Scope {
            home: None,
            root: Some(path.clone()),
        };
        let scopes = [
            build_home_scope(path.clone()),
            build_home_scope(path.join(".dsh")),
            root_scope,
        ];
        if let Some(scope) = scopes
            .into_iter()
            .find(|scope| count_sessions(runner, scope) > 0)
        {
            return Ok(scope);
        }
        runner
            .output
            .print_message(GuideMessage::HomeWithoutSessions { path });
    }
    Err(ErrorCode::Cancelled
        .with_message(CliEditMessage::Cancelled)
        .into())
}

fn select_from(runner: &Runner, homes: Vec<FoundHome>) -> Result<Scope> {
    if homes.is_empty() {
        runner.output.print_message(GuideMessage::NoHomeFound);
        return prompt_home(runner);
    }
    let mut options = Vec::new();
    for home in homes {
        let sessions = Count(home.session_count, Noun::Session);
        options.push((
            Some(home.scope),
            GuideMessage::HomeOption {
                path: home.path,
                sessions,
            },
        ));
    }
    options.push((None, GuideMessage::OtherHomeOption));
    runner.output.flush();
    match prompts::select_option(GuideMessage::HomePrompt, options)? {
        Some(scope) => Ok(scope),
        None => prompt_home(runner),
    }
}

/// Prompts for one of the homes of this machine, or another directory.
pub fn select_home(runner: &Runner) -> Result<Scope> {
    select_from(runner, find_homes(runner))
}

/// Returns the only home of this machine, or else prompts. With `is_home_specified`, the user has named a home
/// without sessions, which is never replaced without a prompt.
pub fn select_initial_home(runner: &Runner, is_home_specified: bool) -> Result<Scope> {
    let mut homes = find_homes(runner);
    if is_home_specified {
        let path = runner.create_context()?.service.primary_root().dir.clone();
        runner
            .output
            .print_message(GuideMessage::HomeWithoutSessions { path });
    } else if homes.len() == 1 {
        return Ok(homes.remove(0).scope);
    }
    select_from(runner, homes)
}
