//! Fault injection for `import` and `rm`.

use super::FaultCase;
use super::session_list::assert_all_files_are_atomic;
use crate::fixtures::Session;
use crate::import::{SessionFamily, build_archive};
use crate::sandbox::{Sandbox, forge};

/// A home with an unrelated session, and an archive of a session with a subagent and an image.
fn create_archive_sandbox() -> Sandbox {
    let sandbox = Sandbox::with_session(&Session::new(4, "other")).0;
    sandbox.add_registry(&[]);
    let mut entries = SessionFamily::new().list_entries();
    entries.retain(|(name, _)| !name.contains("branch") && !name.starts_with("files"));
    sandbox.write_file("export.zip", build_archive(&entries));
    sandbox
}

fn create_imported_sandbox() -> Sandbox {
    let sandbox = create_archive_sandbox();
    sandbox.import(&["export.zip"]);
    sandbox
}

#[test]
fn import_is_atomic() {
    assert_all_files_are_atomic(&FaultCase::new(
        create_archive_sandbox(),
        // Where the archive's directory does not exist, the default is the sandbox, which differs between runs.
        "import export.zip --cwd /",
    ));
}

#[test]
fn rm_is_atomic() {
    assert_all_files_are_atomic(&FaultCase::new(
        create_imported_sandbox(),
        "rm alpha --apply",
    ));
}

#[test]
fn a_restoration_from_the_trash_is_atomic() {
    let sandbox = create_imported_sandbox();
    forge!(sandbox, "rm", "child", "--purge", "--apply").assert_success();
    forge!(sandbox, "rm", "alpha", "--apply").assert_success();
    assert_all_files_are_atomic(&FaultCase::new(sandbox, "import alpha"));
}

#[test]
fn a_purge_is_atomic() {
    let command = "rm alpha --purge --apply";
    assert_all_files_are_atomic(&FaultCase::new(create_imported_sandbox(), command));
}
