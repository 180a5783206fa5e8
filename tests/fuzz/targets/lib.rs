use forge::internal::home::LogLocation;
use tempfile::TempDir;

/// The input as a log outside any home. It goes when the directory is dropped.
pub fn log(name: &str, bytes: &[u8]) -> (TempDir, LogLocation) {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    (dir, LogLocation { path, root: None })
}
