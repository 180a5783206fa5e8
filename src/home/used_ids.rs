//! The session ids that some roots have. DSH lists no session of a root that has one id twice.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use super::file_names::encode_id;
use super::paths::{SessionsRoot, find_live_log};
use crate::error::{Error, ErrorCode};
use crate::messages::ImportMessage;

/// The ids that a new session cannot have. Case is ignored, as it is by the file systems of Windows and macOS.
pub struct UsedIds<'a> {
    roots: &'a [SessionsRoot],
    lowercase_names: HashSet<String>,
}

fn get_lowercase_name(directory: &Path) -> String {
    let name = directory.file_name().unwrap_or_default();
    name.to_string_lossy().to_lowercase()
}

impl<'a> UsedIds<'a> {
    pub fn read(roots: &'a [SessionsRoot]) -> Result<UsedIds<'a>> {
        let mut lowercase_names = HashSet::new();
        for root in roots {
            for directory in root.list_entries()? {
                if !matches!(find_live_log(&directory), Ok(None)) {
                    lowercase_names.insert(get_lowercase_name(&directory));
                }
            }
        }
        Ok(UsedIds {
            roots,
            lowercase_names,
        })
    }

    pub fn contains(&self, id: &str) -> bool {
        self.lowercase_names.contains(&encode_id(id).to_lowercase())
            || self.roots.iter().any(|root| root.is_imported_by_sqlite(id))
    }

    pub fn ensure_unused(&self, id: &str) -> Result<(), Error> {
        if !self.contains(id) {
            return Ok(());
        }
        let error =
            ErrorCode::SessionExists.with_message(ImportMessage::SessionExists { id: id.into() });
        Err(error.with_hint(ImportMessage::SessionExistsHint))
    }
}
