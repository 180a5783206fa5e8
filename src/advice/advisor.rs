//! Combines the advisories of one session.

use anyhow::Result;

use super::advisory::{Advisory, AdvisoryCode};
use super::home_state::HomeState;
use super::turn_failure::TurnFailure;
use super::{attachments, directory, overflow, provider, refusal, session_state};
use crate::draft::Draft;
use crate::home::Home;
use crate::session::Header;

/// Finds the advisories of the sessions of some homes.
pub struct Advisor {
    homes: Vec<HomeState>,
}

impl Advisor {
    /// Reads the registries of `homes`.
    pub fn new<'h>(homes: impl IntoIterator<Item = &'h Home>) -> Advisor {
        let homes = homes.into_iter().map(HomeState::read).collect();
        Advisor { homes }
    }

    fn find_home_state(&self, home: Option<&Home>) -> Option<&HomeState> {
        self.homes.iter().find(|state| Some(&state.home) == home)
    }

    /// Lists the advisories of the valid log `draft`. Without a `home`, none depends on this machine.
    ///
    /// A subagent has none: DSH does not list it, and `mv` moves it with its parent.
    pub fn list_advisories(&self, draft: &Draft, home: Option<&Home>) -> Result<Vec<Advisory>> {
        let mut advisories = Vec::new();
        if draft.header.is_subagent() {
            return Ok(advisories);
        }
        let state = self.find_home_state(home);
        let request_failure = TurnFailure::find_request_failure(draft);
        if let Some(state) = state {
            advisories.extend(directory::check_directory(draft)?);
            advisories.extend(session_state::check_workspace(&draft.header, state));
            advisories.extend(session_state::check_archive(&draft.header, state));
            advisories.extend(session_state::check_preset(draft, state)?);
            if let Some(failure) = &request_failure {
                advisories.extend(provider::check_provider(failure, state));
            }
        }
        if let Some(failure) = TurnFailure::find_content_failure(draft) {
            advisories.extend(overflow::check_overflow(&failure)?);
            advisories.extend(refusal::check_refusal(&failure));
        }
        // This one is last, because its fix can end the two before it without removing their cause.
        if let Some(state) = state {
            advisories.extend(attachments::check_images(
                draft,
                &state.home,
                request_failure.as_ref(),
            )?);
        }
        Ok(advisories)
    }

    /// Lists the codes of the advisories that need only the `header` of a session in `home`, and its working directory
    /// `cwd`.
    pub fn list_header_codes(
        &self,
        header: &Header,
        cwd: Option<&str>,
        home: Option<&Home>,
    ) -> Vec<AdvisoryCode> {
        let mut codes = Vec::new();
        if let Some(state) = self.find_home_state(home)
            && !header.is_subagent()
        {
            codes.extend(cwd.and_then(directory::find_directory_fault));
            codes.extend(session_state::check_archive(header, state).map(|advisory| advisory.code));
        }
        codes
    }
}
