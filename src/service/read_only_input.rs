//! Logs that are not files of their own: the log on stdin, and the logs in an export archive.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};

use crate::error::{Error, ErrorCode, shell_quote};
use crate::home::{LogLocation, encode_id};
use crate::import::{WorkDirectory, extract_logs, is_archive};
use crate::jsonl::{LogFile, PathAlias};
use crate::messages::InputMessage;
use crate::session::Header;

const STDIN_NAME: &str = "-";
/// The subcommands that only read a log.
const READING_SUBCOMMANDS: [&str; 5] = ["show", "grep", "diff", "inspect", "diagnose"];

/// The temporary copies of the logs of one input. They are removed on drop.
struct OpenInput {
    /// The session's log under the path of the input, followed by each descendant's log as `INPUT/ID`.
    aliases: Vec<PathAlias>,
    _directory: WorkDirectory,
}

struct InputState {
    stdin: Box<dyn Read + Send>,
    temp_directory: PathBuf,
    inputs: Vec<OpenInput>,
}

impl InputState {
    /// Copies the logs of the input at `path`, because a log is read several times and at any offset.
    fn open_input(&mut self, path: &Path) -> Result<OpenInput> {
        let directory = WorkDirectory::create(&self.temp_directory)?;
        let mut content_path = path.to_path_buf();
        if path == STDIN_NAME {
            content_path = directory.create_subdirectory()?.join("stdin");
            File::create_new(&content_path)
                .and_then(|mut file| io::copy(&mut self.stdin, &mut file))
                .context(InputMessage::CannotCopyStdin)?;
        }
        let mut descendant_logs = Vec::new();
        if is_archive(&content_path) {
            let bundle = extract_logs(&content_path, &directory.create_subdirectory()?)?;
            content_path = bundle.log;
            descendant_logs = bundle.descendant_logs;
        }
        let mut aliases = vec![PathAlias::create(path.into(), content_path)];
        for log_path in descendant_logs {
            let id = Header::read(&LogFile::open(&log_path)?, &log_path).id;
            aliases.push(PathAlias::create(path.join(encode_id(&id)), log_path));
        }
        Ok(OpenInput {
            aliases,
            _directory: directory,
        })
    }
}

/// The inputs that a service has opened. By default it refuses them all, since no write could reach them.
#[derive(Default)]
pub(super) struct ReadOnlyInputs(Option<Mutex<InputState>>);

/// Returns the input that `path` is or is directly below, if any.
fn find_input_path(path: &Path) -> Option<&Path> {
    path.ancestors()
        .take(2)
        .find(|path| *path == STDIN_NAME || is_archive(path))
}

fn build_refusal(input_path: &Path) -> Error {
    let message = if input_path == STDIN_NAME {
        InputMessage::StdinIsReadOnly
    } else {
        InputMessage::ArchiveIsReadOnly {
            path: input_path.into(),
        }
    };
    let quoted_path = shell_quote(input_path);
    ErrorCode::BadInput
        .with_message(message)
        .with_hint(InputMessage::ImportFirstHint { quoted_path })
}

/// Returns the input that contains the log at `location`, if `subcommand` would refuse it.
pub(super) fn find_refused_input<'l>(
    subcommand: &str,
    location: &'l LogLocation,
) -> Option<&'l Path> {
    find_input_path(&location.path).filter(|_| !READING_SUBCOMMANDS.contains(&subcommand))
}

impl ReadOnlyInputs {
    pub fn enable(stdin: Box<dyn Read + Send>, temp_directory: PathBuf) -> ReadOnlyInputs {
        ReadOnlyInputs(Some(Mutex::new(InputState {
            stdin,
            temp_directory,
            inputs: Vec::new(),
        })))
    }

    /// Returns the logs that `name` selects, starting with the main session's, or none if it is no such input.
    ///
    /// `path` is the file that `name` denotes if it is not `-`.
    pub fn resolve(&self, name: &str, path: &Path) -> Result<Vec<LogLocation>> {
        let mut path = path.to_path_buf();
        if name == STDIN_NAME {
            path = name.into();
        } else if find_input_path(&path).is_some() {
            path = std::path::absolute(path)?;
        }
        let Some(input_path) = find_input_path(&path) else {
            return Ok(Vec::new());
        };
        let state = self.0.as_ref().ok_or_else(|| build_refusal(input_path))?;
        let mut state = state.lock().unwrap_or_else(PoisonError::into_inner);
        if state
            .inputs
            .iter()
            .all(|input| input.aliases[0].path != input_path)
        {
            let input = state.open_input(input_path)?;
            state.inputs.push(input);
        }
        let aliases = state.inputs.iter().flat_map(|input| &input.aliases);
        let selected = aliases.filter(|alias| alias.path.starts_with(&path));
        Ok(selected
            .map(|alias| LogLocation::standalone(&alias.path))
            .collect())
    }
}
