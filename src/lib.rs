//! Reads, checks and changes the session logs of DeepSeek Harness (DSH).
//!
//! [`service::Service`] is the entry point. A failed call returns an `anyhow` error, which
//! [`error::Error::from_anyhow`] converts to a stable code, a message and a hint. Text for people is a value of
//! [`messages`]. The library never prints and never reads environment variables.
//!
//! # Example
//!
//! Check every session of a sessions root, then read the last reply of the most recent one:
//!
//! ```
//! use forge::service::{BlockRequest, KindFilter, RepairStatus, Service, ServiceConfig};
//!
//! # fn main() -> anyhow::Result<()> {
//! let config = ServiceConfig {
//!     root: Some("testdata/samples/v4".into()),
//!     ..ServiceConfig::default()
//! };
//! let service = Service::new(config)?.with_notifier(|note| eprintln!("note: {note}"));
//!
//! let summary = service.diagnose(&[], |diagnosis, _progress| {
//!     println!("{}: {:?}", diagnosis.location.path.display(), diagnosis.status);
//! })?;
//! assert_eq!(summary.count(RepairStatus::Healthy), 1);
//!
//! let request = BlockRequest {
//!     selector: "last".parse()?,
//!     kinds: KindFilter::default(),
//!     ignore_patch_events: false,
//! };
//! let blocks = service.read_blocks(&service.resolve("last")?, &request)?;
//! assert_eq!(blocks[0].text.to_string(), "The answer is 5.");
//! # Ok(())
//! # }
//! ```

mod advice;
mod check;
mod commit;
mod draft;
#[warn(missing_docs)]
pub mod error;
mod export;
mod format;
mod home;
mod import;
mod json;
mod jsonl;
#[warn(missing_docs)]
pub mod messages;
mod operations;
mod parallel;
mod redact;
mod repair;
mod row_index;
#[warn(missing_docs)]
mod seq;
mod seq_set;
#[warn(missing_docs)]
pub mod service;
mod session;
mod slim;
mod transcript;
mod trash;
mod verify;

pub use seq::Seq;

/// The implementation, for tests, fuzz targets and fault injection. It has no stability guarantee.
#[doc(hidden)]
pub mod internal {
    macro_rules! export_modules {
        ($($module:ident),*) => {
            $(pub mod $module {
                pub use crate::$module::*;
            })*
        };
    }

    export_modules!(
        advice, check, commit, draft, format, home, import, json, jsonl, operations, redact,
        repair, session, transcript, trash, verify
    );
}
