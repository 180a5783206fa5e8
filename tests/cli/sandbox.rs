//! The test sandbox: a temporary user directory with a DSH home, in which the `forge` binary runs.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// Runs `forge` in a sandbox, with arguments of any mix of strings and paths.
macro_rules! forge {
    ($sandbox:expr $(, $arg:expr)* $(,)?) => {
        $sandbox.run::<&std::ffi::OsStr>([$($arg.as_ref()),*])
    };
}
pub(crate) use forge;

pub struct Sandbox {
    dir: TempDir,
}

/// File contents by relative path.
pub type Files = BTreeMap<PathBuf, Vec<u8>>;

pub fn get_testdata_path(path: &str) -> PathBuf {
    path.split('/').fold(
        Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata"),
        |dir, part| dir.join(part),
    )
}

/// Every file under `dir` but the lock files, which are empty and never removed.
pub fn read_files_under(dir: &Path) -> Files {
    let (mut files, mut dirs) = (Files::new(), vec![dir.to_owned()]);
    while let Some(next) = dirs.pop() {
        for path in fs::read_dir(next)
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().path())
        {
            if path.is_dir() {
                dirs.push(path);
            } else if !path
                .extension()
                .is_some_and(|ending| ending == "lock" || ending == "forge-lock")
            {
                files.insert(
                    path.strip_prefix(dir).unwrap().into(),
                    fs::read(&path).unwrap(),
                );
            }
        }
    }
    files
}

/// Writes a file, creating its parent directories.
pub fn write_file(path: &Path, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

pub fn copy_tree(from: &Path, to: &Path) {
    read_files_under(from)
        .into_iter()
        .for_each(|(path, bytes)| write_file(&to.join(path), bytes));
}

pub trait Start {
    fn start(&mut self) -> Child;
}

impl Start for Command {
    /// Wine fails to start about one process in a thousand, before any of the program has run.
    fn start(&mut self) -> Child {
        const INTERNAL_ERROR: i32 = 1359;
        match self.spawn() {
            Err(error) if error.raw_os_error() == Some(INTERNAL_ERROR) => {
                self.spawn().or_else(|_| self.spawn())
            }
            started => started,
        }
        .unwrap()
    }
}

/// Waits until a child has written a line with `text` to stderr.
#[track_caller]
pub fn wait_for_stderr(child: &mut Child, text: &str) {
    // Reading byte by byte leaves later lines in the pipe.
    let mut lines = BufReader::with_capacity(1, child.stderr.as_mut().unwrap()).lines();
    assert!(
        lines.any(|line| line.unwrap().contains(text)),
        "the process ended without {text:?}"
    );
}

impl Sandbox {
    pub fn new() -> Sandbox {
        let dir = tempfile::Builder::new().prefix("forge").tempdir().unwrap();
        fs::create_dir(dir.path().join("tmp")).unwrap();
        Sandbox { dir }
    }

    /// The user's directory, in which `forge` starts.
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    /// A path from the user's directory, written with forward slashes.
    pub fn path(&self, path: &str) -> PathBuf {
        path.split('/')
            .fold(self.dir().into(), |dir: PathBuf, part| dir.join(part))
    }

    pub fn home(&self) -> PathBuf {
        self.path(".dsh")
    }

    pub fn root(&self) -> PathBuf {
        self.path(".dsh/sessions")
    }

    pub fn write_file(&self, path: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        write_file(&self.path(path), bytes);
        self.path(path)
    }

    pub fn read_files(&self) -> Files {
        read_files_under(self.dir())
    }

    /// A command for `program` that does not inherit the environment of the tests.
    pub fn build_program_command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().current_dir(self.dir()).env("TZ", "UTC");
        command.env("FORGE_LANG", "en");
        command.envs(["HOME", "USERPROFILE"].map(|name| (name, self.dir())));
        command.envs(["TMPDIR", "TMP", "TEMP"].map(|name| (name, self.path("tmp"))));
        // Windows starts no program without the first, and coverage tools need the second.
        let kept = ["SystemRoot", "LLVM_PROFILE_FILE"];
        command.envs(
            kept.into_iter()
                .filter_map(|name| Some((name, std::env::var_os(name)?))),
        );
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn build_command<A: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = A>) -> Command {
        let mut command = self.build_program_command(env!("CARGO_BIN_EXE_forge"));
        command.args(args);
        command
    }

    pub fn run<A: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = A>) -> Run {
        Run::from_command(&mut self.build_command(args))
    }

    /// Runs `forge` with `input` on its stdin.
    pub fn run_with_stdin<A: AsRef<OsStr>>(
        &self,
        input: impl AsRef<[u8]>,
        args: impl IntoIterator<Item = A>,
    ) -> Run {
        let mut command = self.build_command(args);
        let mut child = command.stdin(Stdio::piped()).start();
        // forge may fail before it reads stdin.
        let _ = child.stdin.take().unwrap().write_all(input.as_ref());
        Run::wait_for(&command, child)
    }

    /// Asserts that `forge ARGS --json` fails with this status and code, gives a next step, and changes no file.
    #[track_caller]
    pub fn assert_fails_unchanged(&self, args: &[&str], status: i32, code: &str) -> Value {
        let before = self.read_files();
        let run = self
            .run(args.iter().chain(&["--json"]))
            .assert_exit_status(status);
        let failure = run.parse_json();
        assert!(
            failure["ok"] == false && failure["code"] == code,
            "expected {code}\n{run}"
        );
        assert!(
            failure["next"].is_string() || failure["errors"].is_array(),
            "no next step\n{run}"
        );
        assert!(
            self.read_files() == before,
            "a refusal changed a file\n{run}"
        );
        failure
    }
}

/// A finished run. Its assertions print all of it when they fail.
pub struct Run {
    command: String,
    /// `None` if a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn from_command(command: &mut Command) -> Run {
        let child = command.start();
        Run::wait_for(command, child)
    }

    /// Waits for a child that `command` started.
    pub fn wait_for(command: &Command, child: Child) -> Run {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Run {
            command: format!("forge {:?}", command.get_args().collect::<Vec<_>>()),
            status: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn assert_exit_status(self, status: i32) -> Run {
        assert!(
            self.status == Some(status),
            "expected exit status {status}\n{self}"
        );
        self
    }

    #[track_caller]
    pub fn assert_success(self) -> Run {
        self.assert_exit_status(0)
    }

    /// Asserts that stdout contains `text`.
    #[track_caller]
    pub fn assert_stdout_contains(self, text: &str) -> Run {
        assert!(
            self.stdout.contains(text),
            "expected {text:?} on stdout\n{self}"
        );
        self
    }

    /// Asserts that stderr contains `text`.
    #[track_caller]
    pub fn assert_stderr_contains(self, text: &str) -> Run {
        assert!(
            self.stderr.contains(text),
            "expected {text:?} on stderr\n{self}"
        );
        self
    }

    /// Asserts that neither stream contains `text`.
    #[track_caller]
    pub fn assert_output_excludes(self, text: &str) -> Run {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "did not expect {text:?}\n{self}"
        );
        self
    }

    /// Stdout, every line of which must be JSON.
    #[track_caller]
    pub fn parse_json_lines(&self) -> Vec<Value> {
        let lines: Result<_, _> = self.stdout.lines().map(serde_json::from_str).collect();
        assert!(lines.is_ok(), "stdout is not JSON Lines\n{self}");
        lines.unwrap_or_default()
    }

    /// Stdout, which must be one line of JSON.
    #[track_caller]
    pub fn parse_json(&self) -> Value {
        let mut lines = self.parse_json_lines();
        assert!(lines.len() == 1, "expected one object\n{self}");
        lines.remove(0)
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Run {
            command,
            status,
            stdout,
            stderr,
        } = self;
        write!(
            f,
            "$ {command}\n{stdout}--- stderr\n{stderr}--- status {status:?}"
        )
    }
}
