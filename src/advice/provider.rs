//! The advisory about a provider that DSH does not have.

use super::advisory::{Advisory, AdvisoryCode, AdvisoryFix};
use super::home_state::HomeState;
use super::turn_failure::TurnFailure;
use crate::messages::AdviceMessage;

const DEFAULT_MODEL: &str = "deepseek-official/deepseek-flash";

/// Reports a provider without an adapter, unless the home declares it now.
///
/// Plugins register providers in code, so only a failed turn proves that one is missing.
pub(super) fn check_provider(failure: &TurnFailure, state: &HomeState) -> Option<Advisory> {
    let provider = failure.message.split('"').nth(1).unwrap_or_default();
    if failure.code != "NO_ADAPTER" || state.load_declarations().providers.contains(provider) {
        return None;
    }
    let detail = AdviceMessage::ProviderMissing {
        error: failure.message.into(),
    };
    Some(Advisory::new(
        AdvisoryCode::ProviderMissing,
        detail,
        AdvisoryFix::SetModel(DEFAULT_MODEL),
    ))
}
