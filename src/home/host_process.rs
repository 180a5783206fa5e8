//! Finds a running DSH process, for the cases in which its lock is unreliable.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::Home;
use super::is_same_path;

/// A running DSH.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HostProcess {
    /// The process id.
    pub pid: u32,
    /// The name of its executable.
    pub program: String,
}

fn get_program_name(argument: &OsString) -> String {
    let argument = argument.to_string_lossy().to_lowercase();
    let name = argument.rsplit(['/', '\\']).next().unwrap_or_default();
    name.trim_suffix(".exe").to_owned()
}

/// Returns the program name if `command` starts DSH. The short process name does not identify it:
/// Linux shows `MainThread`.
fn match_host_command(command: &[OsString]) -> Option<String> {
    let program = get_program_name(command.first()?);
    let is_host_name = |name: &str| {
        matches!(
            name,
            "dsh"
                | "deepseek harness"
                | "deepseekharness"
                | "deepseek-harness"
                | "dsh desktop"
                | "dsh-desktop"
        ) || (name.starts_with("deepseek-harness-sdk-runtime") && !name.ends_with("-rg"))
    };
    let runs_script =
        matches!(&*program, "node" | "nodejs" | "bun") || program.starts_with("python");
    let script = command[1..]
        .iter()
        .find(|argument| runs_script && !argument.to_string_lossy().starts_with('-'));
    let is_in_package = |script: &OsString| {
        script
            .to_string_lossy()
            .replace('\\', "/")
            .contains("@deepseek-ai/dsh/")
    };
    let is_dsh = |script: &OsString| {
        is_host_name(
            get_program_name(script)
                .trim_end_matches(".js")
                .trim_end_matches(".mjs"),
        ) || is_in_package(script)
    };
    (is_host_name(&program) || script.is_some_and(is_dsh)).then_some(program)
}

/// Returns the home that `process` uses, if its environment is readable.
fn get_process_home(process: &Process) -> Option<PathBuf> {
    let get_variable = |name: &str| {
        process.environ().iter().find_map(|entry| {
            let (key, value) = entry.to_str()?.split_once('=')?;
            (key.eq_ignore_ascii_case(name) && !value.trim().is_empty()).then(|| value.to_owned())
        })
    };
    let user_directory =
        get_variable(if cfg!(windows) { "USERPROFILE" } else { "HOME" }).map(PathBuf::from);
    let home = match get_variable("DSH_HOME") {
        Some(home) => Home::expand_tilde(Path::new(&home), user_directory.as_deref()),
        None => user_directory?.join(".dsh"),
    };
    Some(process.cwd().map_or(home.clone(), |cwd| cwd.join(&home)))
}

/// Lists the processes whose command line is that of DSH. With 110 processes this takes 1 ms, and
/// sysinfo alone 5 ms, which is as long as a whole write to a small log.
#[cfg(target_os = "linux")]
fn list_candidate_pids() -> Option<Vec<Pid>> {
    use std::os::unix::ffi::OsStringExt;
    let match_process = |entry: std::fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let command_line = std::fs::read(entry.path().join("cmdline")).ok()?;
        let arguments = command_line
            .split(|byte| *byte == 0)
            .filter(|argument| !argument.is_empty());
        match_host_command(
            &arguments
                .map(|argument| OsString::from_vec(argument.into()))
                .collect::<Vec<_>>(),
        )
        .map(|_| pid)
    };
    Some(
        std::fs::read_dir("/proc")
            .ok()?
            .flatten()
            .filter_map(match_process)
            .collect(),
    )
}

#[cfg(not(target_os = "linux"))]
fn list_candidate_pids() -> Option<Vec<Pid>> {
    None
}

fn get_host_program(process: &Process) -> Option<String> {
    match process.cmd() {
        [] if cfg!(windows) => match_host_command(&[process.name().into()]),
        command => match_host_command(command),
    }
}

/// Finds a DSH process that uses `home`, or one of the current user whose home is unknown.
pub fn find_running_host(home: &Home) -> Option<HostProcess> {
    let candidate_pids = list_candidate_pids();
    if candidate_pids.as_ref().is_some_and(Vec::is_empty) {
        return None;
    }
    let mut system = System::new().ok()?;
    let no_details = ProcessRefreshKind::nothing().without_tasks();
    let command_only = no_details.with_cmd(UpdateKind::Always);
    let candidates = candidate_pids
        .as_deref()
        .map_or(ProcessesToUpdate::All, ProcessesToUpdate::Some);
    system.refresh_processes_specifics(candidates, false, command_only);
    let host_processes = system
        .processes()
        .values()
        .filter(|process| get_host_program(process).is_some());
    let mut host_pids: Vec<Pid> = host_processes.map(Process::pid).collect();
    if host_pids.is_empty() {
        return None;
    }
    host_pids.sort();

    let own_pid = sysinfo::get_current_pid().ok()?;
    let refreshed_pids = [&host_pids[..], &[own_pid]].concat();
    let details = no_details
        .with_environ(UpdateKind::Always)
        .with_cwd(UpdateKind::Always)
        .with_user(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&refreshed_pids), false, details);
    let uses_home = |process: &Process| match get_process_home(process) {
        Some(process_home) => is_same_path(&process_home, &home.0),
        None => process.user_id() == system.process(own_pid).and_then(Process::user_id),
    };
    host_pids.retain(|pid| system.process(*pid).is_some_and(uses_home));

    // An exiting process had no environment above, and by now has no command line either.
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&refreshed_pids),
        true,
        command_only,
    );
    host_pids.into_iter().find_map(|pid| {
        let program = get_host_program(system.process(pid)?)?;
        Some(HostProcess {
            pid: pid.as_u32(),
            program,
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_dsh_command_lines_count() {
        let is_host = |arguments: &[&str]| {
            match_host_command(&arguments.iter().map(OsString::from).collect::<Vec<_>>()).is_some()
        };
        assert!(is_host(&[r"C:\Apps\DeepSeek Harness.exe"]));
        assert!(is_host(&[
            "/x/deepseek-harness-sdk-runtime-linux-x64",
            "--profile",
            "web"
        ]));
        assert!(is_host(&["node", "--no-warnings", "/usr/bin/dsh", "web"]));
        assert!(is_host(&[
            "node.exe",
            r"C:\npm\node_modules\@deepseek-ai\dsh\lib\bin.js"
        ]));
        assert!(!is_host(&["vim", "/home/a/.dsh/dsh"]));
        assert!(!is_host(&["node", "/home/a/dsh-notes/server.js", "dsh"]));
    }
}
