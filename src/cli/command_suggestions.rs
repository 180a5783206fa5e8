//! Suggests a command for a word that is none.

use clap::error::{ContextKind, ContextValue, ErrorKind};

/// The commands for words that other tools use, and that no spelling similarity would find.
const SYNONYMS: [(&[&str], &[&str]); 10] = [
    (&["fix", "recover", "heal"], &["repair"]),
    (
        &["doctor", "check", "status", "verify", "fsck"],
        &["diagnose"],
    ),
    (&["delete", "del", "remove"], &["rm", "drop"]),
    (&["rename", "title"], &["set --title"]),
    (&["archive", "unarchive"], &["set --archived"]),
    (&["list", "dir"], &["ls"]),
    (&["move"], &["mv"]),
    (&["copy", "cp", "clone"], &["fork"]),
    (&["search", "find"], &["grep"]),
    (&["cat", "view", "read"], &["show"]),
];
/// These delete data for good, so a mistyped word never leads to them.
const NEVER_SUGGESTED: [&str; 2] = ["redact", "prune"];

/// Corrects the suggestions of `error`, if it is about an unknown command.
pub fn correct_suggestions(error: &mut clap::Error) {
    if error.kind() != ErrorKind::InvalidSubcommand {
        return;
    }
    let Some(word) = error.get(ContextKind::InvalidSubcommand) else {
        return;
    };
    let word = word.to_string().to_lowercase();
    let mut suggestions = match error.remove(ContextKind::SuggestedSubcommand) {
        Some(ContextValue::Strings(names)) => names,
        Some(ContextValue::String(name)) => vec![name],
        _ => Vec::new(),
    };
    if let Some((_, commands)) = SYNONYMS.iter().find(|(words, _)| words.contains(&&*word)) {
        suggestions = commands.iter().map(ToString::to_string).collect();
    }
    suggestions.retain(|name| !NEVER_SUGGESTED.contains(&name.as_str()));
    if !suggestions.is_empty() {
        error.insert(
            ContextKind::SuggestedSubcommand,
            ContextValue::Strings(suggestions),
        );
    }
}
