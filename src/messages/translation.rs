//! Fluent files with Chinese text.

use std::sync::OnceLock;

use fluent_bundle::concurrent::FluentBundle;
use fluent_bundle::{FluentArgs, FluentResource, FluentValue};

use super::language::Language;

static TERMS: Translation = Translation::new(include_str!("zh-CN/terms.ftl"));

/// The Chinese texts of one Fluent file, which is parsed on first use.
pub struct Translation {
    source: &'static str,
    bundle: OnceLock<FluentBundle<FluentResource>>,
}

/// The Fluent function `TERM`, which returns the name of an identifier such as a block kind.
fn translate_term<'a>(arguments: &[FluentValue<'a>], _: &FluentArgs) -> FluentValue<'a> {
    let [FluentValue::String(identifier)] = arguments else {
        return FluentValue::Error;
    };
    FluentValue::String(
        TERMS
            .format(identifier, &[])
            .map_or(identifier.clone(), Into::into),
    )
}

impl Translation {
    /// Creates the translation with the Fluent text `source`.
    pub const fn new(source: &'static str) -> Translation {
        Translation {
            source,
            bundle: OnceLock::new(),
        }
    }

    /// An invalid or repeated entry is skipped. The tests reject a file that has one.
    fn parse(&self) -> FluentBundle<FluentResource> {
        let locale: unic_langid::LanguageIdentifier =
            Language::Chinese.tag().parse().unwrap_or_default();
        let mut bundle = FluentBundle::new_concurrent(vec![locale]);
        // Terminals print the isolation marks, and they would corrupt a command that the user copies.
        bundle.set_use_isolating(false);
        let _ = bundle.add_function("TERM", translate_term);
        let resource = FluentResource::try_new(self.source.into());
        bundle.add_resource_overriding(resource.unwrap_or_else(|(resource, _)| resource));
        bundle
    }

    /// Formats the entry `id` with `variables`. Returns `None` if the entry or a variable that it uses is missing.
    pub fn format(&self, id: &str, variables: &[(&str, String)]) -> Option<String> {
        let bundle = self.bundle.get_or_init(|| self.parse());
        let pattern = bundle.get_message(id)?.value()?;
        let mut arguments = FluentArgs::new();
        for (name, value) in variables {
            arguments.set(*name, value.as_str());
        }
        let mut errors = Vec::new();
        let text = bundle.format_pattern(pattern, Some(&arguments), &mut errors);
        errors.is_empty().then(|| text.into_owned())
    }
}

/// Returns the name of `identifier`, such as a block kind or the outcome of a turn, in `language`.
pub fn get_term(identifier: &str, language: Language) -> String {
    let term = match language {
        Language::English => None,
        Language::Chinese => TERMS.format(identifier, &[]),
    };
    term.unwrap_or_else(|| identifier.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_are_inserted_verbatim_and_terms_are_translated() {
        let translation = Translation::new("Label = { $path }：{ TERM($kind) }");
        let format = |kind: &str| {
            translation.format("Label", &[("path", "{ $a }".into()), ("kind", kind.into())])
        };
        assert_eq!(format("reasoning").unwrap(), "{ $a }：推理");
        assert_eq!(format("plugin/x").unwrap(), "{ $a }：plugin/x");
        assert_eq!(translation.format("Label", &[]), None);
        assert_eq!(translation.format("Missing", &[]), None);
    }
}
