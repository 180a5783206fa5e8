//! Recovery of interrupted writes, which precedes every read of a session.

use super::instance::Service;
use crate::commit;
use crate::error::Error;
use crate::home::{LogLocation, Registry};
use crate::import::WorkDirectory;
use crate::messages::ServiceMessage;

/// A canonical log name. It identifies the journal that all generations in a session directory share.
pub(super) const ANY_GENERATION: &str = "session.jsonl";

impl Service {
    /// Completes or rolls back an interrupted write to `location`, and reports the outcome as a note.
    pub(super) fn recover(&self, location: &LogLocation) {
        match commit::recover(location) {
            Ok(None) => {}
            Ok(Some(recovery)) => self.notify(ServiceMessage::Recovered {
                directory: location.dir().into(),
                outcome: recovery.to_message().into(),
            }),
            Err(error) => self.notify(ServiceMessage::RecoveryFailed {
                cause: Error::from_anyhow(&error).message,
            }),
        }
    }

    /// Recovers the registry, and reports the roots that cannot be searched.
    pub(super) fn recover_home(&self) {
        for setting in &self.unresolved_roots {
            self.notify(ServiceMessage::UnresolvedRoot {
                setting: setting.clone(),
            });
        }
        if let Some(home) = &self.primary_root().home {
            self.recover(&Registry::get_location(home));
            WorkDirectory::remove_abandoned(&home.0);
        }
    }
}
