//! Masks secrets and the user's identity in the drafts of an export.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use crate::draft::Draft;
use crate::error::ErrorCode;
use crate::json::JsString;
use crate::messages::{DisplayMessage, ExportMessage};
use crate::path;
use crate::redact::{
    FileCopy, MatchedSecrets, SecretMatcher, SecretSet, redact_draft, redact_file_copy,
};
use crate::session::{DIRECTORY_EVENT_TYPES, Header};

/// The secrets and words to mask, and those that have had a match.
pub(super) struct Masker {
    secret_set: Arc<SecretSet>,
    /// The members of `secret_set` that are secrets, and not words of the user's identity.
    secrets: BTreeSet<JsString>,
    matched: MatchedSecrets,
}

/// Returns `cwd` as an absolute path. Hosts refuse one that is relative because its home directory was masked.
fn ensure_absolute(cwd: String) -> String {
    if Header::is_absolute(&cwd) || Header::is_url(&cwd) {
        return cwd;
    }
    format!("/{cwd}")
}

impl Masker {
    /// Creates a masker of `secrets`, which match anywhere, and of `identity_words`, which match as whole words.
    pub fn new(secrets: BTreeSet<JsString>, identity_words: BTreeSet<String>) -> Result<Masker> {
        let (long_secrets, mut words): (Vec<String>, Vec<String>) = secrets
            .iter()
            .map(JsString::to_string)
            .partition(|secret| SecretSet::validate_secret(secret).is_ok());
        words.extend(identity_words);
        // Other paths share a prefix with the home directory, so only secrets match when truncated.
        let secret_set =
            SecretSet::with_words(long_secrets, words)?.restrict_parts(secrets.clone());
        Ok(Masker {
            secret_set: Arc::new(secret_set),
            secrets,
            matched: MatchedSecrets::default(),
        })
    }

    /// Masks a text that is not masked in the draft, such as an id or the name of a model.
    pub fn mask_text(&self, text: &str) -> String {
        let masked = self.secret_set.redact_text(&text.into(), false);
        masked.map_or_else(|| text.into(), |masked| masked.to_string())
    }

    /// Returns the masked content of the file at `path`.
    pub fn mask_file(&mut self, path: &Path) -> Result<FileCopy> {
        if self.secret_set.is_empty() {
            return Ok(FileCopy::Unchanged);
        }
        redact_file_copy(&self.secret_set, path, &mut self.matched)
    }

    fn list_matches(&self, text: &str) -> Vec<JsString> {
        let matches = self.secret_set.find(text.as_bytes(), false).into_iter();
        let conclusive_matches = matches.filter(|each| each.is_conclusive);
        conclusive_matches.map(|each| each.secret).collect()
    }

    fn mask_header(&mut self, header: &mut Header) {
        for member in [
            Some(&header.id),
            header.parent.as_ref(),
            header.preset.as_ref(),
        ] {
            let secrets = self.list_matches(member.map_or("", String::as_str));
            self.matched.structural.extend(secrets);
        }
        if let Some(cwd) = &mut header.cwd {
            let secrets = self.list_matches(cwd);
            self.matched.removed.extend(secrets);
            *cwd = ensure_absolute(self.mask_text(cwd));
        }
    }

    /// Masks the header and the rows of `draft`.
    pub fn mask_draft(&mut self, draft: &mut Draft) -> Result<()> {
        if self.secret_set.is_empty() {
            return Ok(());
        }
        self.mask_header(&mut draft.header);
        redact_draft(draft, &self.secret_set, &mut self.matched)?;
        for row_index in draft.find_rows(|row| DIRECTORY_EVENT_TYPES.contains(&row.type_name())) {
            draft.rows[row_index].transform(|row, editor| {
                let cwd = row.get_path(&path!(data.cwd));
                if !cwd.is_nonempty_string() {
                    return Ok(());
                }
                let cwd = ensure_absolute(cwd.to_string_lossy());
                editor.set(&path!(data.cwd), &JsString::from(cwd))
            });
        }
        Ok(())
    }

    /// Returns a preview of each secret that has been masked.
    pub fn list_previews(&self) -> Vec<DisplayMessage> {
        let masked_secrets = self.matched.removed.intersection(&self.secrets);
        masked_secrets.map(SecretSet::mask).collect()
    }

    /// Fails if a secret remains in the structure of a log. Returns a warning if a word of the identity remains.
    pub fn check_structure(&self) -> Result<Option<DisplayMessage>> {
        if let Some(secret) = self.matched.structural.intersection(&self.secrets).next() {
            let secret = SecretSet::mask(secret);
            return Err(ErrorCode::UnsafeSecret
                .with_message(ExportMessage::StructuralSecret { secret })
                .with_hint(ExportMessage::StructuralSecretHint)
                .into());
        }
        let word = self.matched.structural.first().map(JsString::to_string);
        Ok(word.map(|word| ExportMessage::StructuralName { word }.into()))
    }
}
