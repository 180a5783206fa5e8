//! The archive reader: it refuses its input or extracts it, and writes only into its output directory.
#![no_main]

use forge::error::Error;
use forge::internal::home::compute_file_digest;
use forge::internal::import::extract_archive;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (directory, location) = forge_fuzz::log("export.zip", bytes);
    let output_directory = directory.path().join("output");
    std::fs::create_dir(&output_directory).unwrap();
    match extract_archive(&location.path, &output_directory) {
        Ok(bundle) => {
            for log in bundle.descendant_logs.iter().chain([&bundle.log]) {
                assert!(log.starts_with(&output_directory) && log.is_file());
            }
            for (digest, path) in &bundle.attachments {
                assert_eq!(compute_file_digest(path).unwrap(), *digest);
            }
        }
        Err(error) => assert_eq!(Error::from_anyhow(&error).code.exit_status(), 3),
    }
    assert_eq!(std::fs::read_dir(&directory).unwrap().count(), 2);
});
