//! The result of secret detection, split into certain and uncertain secrets.

use std::collections::BTreeSet;

use aho_corasick::AhoCorasick;
use anyhow::Result;

use super::FileScanResult;
use crate::json::JsString;

/// The secrets that [`PatternMatcher`](super::PatternMatcher) found, and their files.
#[derive(Default)]
pub struct Detection {
    scan_results: Vec<FileScanResult>,
    /// The secrets to remove: those with a certain match in any file, and those that the user has accepted.
    accepted: BTreeSet<JsString>,
}

impl Detection {
    pub(super) fn new(scan_results: Vec<FileScanResult>) -> Detection {
        let accepted = scan_results
            .iter()
            .flat_map(|scan_result| &scan_result.certain_secrets)
            .cloned()
            .collect();
        Detection {
            scan_results,
            accepted,
        }
    }

    /// Accepts each uncertain value that is a substring of an accepted secret, as the first line of a wrapped key is.
    pub fn accept_substrings(&mut self) -> Result<()> {
        let uncertain = self.list_secrets(false);
        let matcher = AhoCorasick::new(&uncertain)?;
        let matches = self
            .accepted
            .iter()
            .flat_map(|secret| matcher.find_overlapping_iter(secret.as_bytes()));
        let substrings: Vec<String> = matches
            .map(|found| uncertain[found.pattern().as_usize()].clone())
            .collect();
        self.accept_secrets(&substrings);
        Ok(())
    }

    /// Accepts `secrets`, which the user has named.
    pub fn accept_secrets(&mut self, secrets: &[String]) {
        self.accepted
            .extend(secrets.iter().map(|secret| JsString::from(&**secret)));
    }

    /// Accepts every uncertain secret.
    pub fn accept_uncertain(&mut self) {
        let secrets = self.list_secrets(false);
        self.accept_secrets(&secrets);
    }

    /// Returns the detected secrets that are accepted, or those that are not.
    pub fn list_secrets(&self, is_accepted: bool) -> Vec<String> {
        let secrets = self
            .scan_results
            .iter()
            .flat_map(FileScanResult::iter_secrets);
        let selected: BTreeSet<&JsString> = secrets
            .filter(|secret| self.accepted.contains(secret) == is_accepted)
            .collect();
        selected.into_iter().map(JsString::to_string).collect()
    }

    /// Returns the scan results with only the secrets that are accepted, or only those that are not.
    fn filter_results(&self, is_accepted: bool) -> impl Iterator<Item = FileScanResult> {
        self.scan_results
            .iter()
            .cloned()
            .map(move |mut scan_result| {
                scan_result.retain_secrets(|secret| self.accepted.contains(secret) == is_accepted);
                scan_result
            })
    }

    /// Returns the files that have an accepted secret or could not be examined.
    pub fn list_accepted_files(&self) -> Vec<FileScanResult> {
        self.filter_results(true)
            .filter(|scan_result| !scan_result.is_clean())
            .collect()
    }

    /// Returns the files that have a secret which is not accepted.
    pub fn list_uncertain_files(&self) -> Vec<FileScanResult> {
        self.filter_results(false)
            .filter(FileScanResult::contains_secret)
            .collect()
    }
}
