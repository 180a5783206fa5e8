//! The whole of `repair --apply --salvage`: a log ends up healthy with its original kept, or stays as it was.
//! A repair that fails its own verification is a finding.
#![no_main]

use forge::error::ErrorCode;
use forge::internal::commit::LockOptions;
use forge::internal::repair::{RepairOptions, RepairStatus, SessionFileGroup, diagnose_and_repair};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (_dir, location) = forge_fuzz::log("session.jsonl", bytes);
    let lock_options = LockOptions::new(false, true, &|_| ());
    let options = RepairOptions {
        set_aside: false,
        set_aside_newer_formats: false,
        preview: true,
        apply: true,
        salvage: true,
        cwd: None,
    };
    let advisor = forge::internal::advice::Advisor::new([]);
    let first = diagnose_and_repair(
        &SessionFileGroup::standalone(&location),
        &options,
        &lock_options,
        &advisor,
    );
    assert_eq!(
        std::fs::read(first.backup.as_ref().unwrap_or(&location.path)).unwrap(),
        bytes
    );
    if let Some(error) = &first.error {
        assert_ne!(error.code, ErrorCode::VerifyFailed, "{error}");
    }
    if first.status == RepairStatus::Repaired {
        assert_eq!(
            diagnose_and_repair(
                &SessionFileGroup::standalone(&location),
                &options,
                &lock_options,
                &advisor
            )
            .status,
            RepairStatus::Healthy
        );
    }
});
