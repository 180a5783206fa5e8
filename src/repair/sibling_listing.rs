//! Lists the sessions that a repair splits off in their workspace.

use anyhow::Result;

use super::repair_plan::Sibling;
use crate::commit::{LockOptions, TitleRecord, Transaction};
use crate::error::{Error, ErrorCode};
use crate::home::{Home, RegistryEdit, list_generations};
use crate::messages::RegistryMessage;

/// What DSH's session list needs to show a new sibling.
pub(super) struct SiblingListing {
    home: Home,
    session_id: String,
    cwd: String,
    title_record: TitleRecord,
}

impl SiblingListing {
    /// Returns `None` if DSH would not list `sibling`, or if an earlier repair has written it.
    pub fn build(sibling: &Sibling) -> Result<Option<SiblingListing>> {
        let header = &sibling.draft.header;
        let (Some(home), Some(cwd)) = (sibling.location.home(), &header.cwd) else {
            return Ok(None);
        };
        if header.is_subagent() || !list_generations(sibling.location.dir())?.is_empty() {
            return Ok(None);
        }
        Ok(Some(SiblingListing {
            home: home.clone(),
            session_id: header.id.clone(),
            cwd: cwd.clone(),
            title_record: TitleRecord::from_draft(&sibling.draft)?,
        }))
    }

    /// Adds the sibling to the workspace of its directory, if there is one.
    ///
    /// A registry that is in use or damaged does not prevent the repair. The result is then a note.
    pub fn add_to(
        self,
        transaction: &mut Transaction,
        options: &LockOptions,
    ) -> Result<Option<RegistryMessage>> {
        let edit = RegistryEdit::AddToWorkspace {
            cwd: self.cwd,
            create_workspace: false,
        };
        match transaction.edit_registry(&self.home, &self.session_id, &edit, options) {
            Ok(Some(_)) => transaction.set_title_record(&self.home, self.title_record, options)?,
            Ok(None) => {}
            Err(error) => {
                let Error { code, message, .. } = Error::from_anyhow(&error);
                if code.exit_status() == ErrorCode::Io.exit_status() {
                    return Err(error);
                }
                let id = self.session_id;
                return Ok(Some(RegistryMessage::SiblingUngrouped {
                    id,
                    reason: message,
                }));
            }
        }
        Ok(None)
    }
}
