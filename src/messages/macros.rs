//! The macro that declares messages.

use super::translation::Translation;

/// The declaration of one message.
pub(super) struct Template {
    /// The name of the variant.
    pub id: &'static str,
    /// The English format string.
    pub text: &'static str,
    /// The name and the type of each field.
    pub fields: &'static [(&'static str, &'static str)],
}

/// An enum that `define_messages!` declares.
pub(super) trait MessageEnum {
    const TEMPLATES: &'static [Template];

    fn get_translation() -> &'static Translation;
}

/// Declares an enum of messages. Each variant has named arguments and the English template that formats them.
///
/// The Chinese text is in `zh-CN/<enum name>.ftl`, with the variant names as ids and the field names as variables.
macro_rules! define_messages {
    ($(#[$attribute:meta])* pub enum $name:ident {
        $($variant:ident $({ $($field:ident: $type:ty),* $(,)? })? => $template:literal,)*
    }) => {
        $(#[$attribute])*
        #[derive(Debug, Clone, PartialEq, Eq)]
        #[allow(missing_docs, reason = "the template of a variant describes its fields")]
        pub enum $name {
            $(#[doc = concat!("`", $template, "`")] $variant $({ $($field: $type),* })?,)*
        }

        const _: () = {
            use $crate::messages::display_message::DisplayMessage as AnyMessage;
            use $crate::messages::language::Language;
            use $crate::messages::macros::{MessageEnum, Template};
            use $crate::messages::translation::Translation;

            impl From<$name> for AnyMessage {
                fn from(message: $name) -> Self {
                    Self::new(message)
                }
            }

            impl MessageEnum for $name {
                const TEMPLATES: &'static [Template] = &[$(Template {
                    id: stringify!($variant),
                    text: $template,
                    fields: &[$($((stringify!($field), stringify!($type))),*)?],
                }),*];

                fn get_translation() -> &'static Translation {
                    static TRANSLATION: Translation = Translation::new(include_str!(concat!(
                        env!("CARGO_MANIFEST_DIR"), "/src/messages/zh-CN/", stringify!($name), ".ftl"
                    )));
                    &TRANSLATION
                }
            }

            impl $name {
                fn format_chinese(&self) -> Option<String> {
                    let (id, arguments): (_, &[(_, &dyn $crate::messages::argument::Argument)]) = match self {
                        $($name::$variant $({ $($field),* })? => {
                            (stringify!($variant), &[$($((stringify!($field), $field)),*)?])
                        })*
                    };
                    $crate::messages::argument::format_entry(Self::get_translation(), id, arguments)
                }
            }

            impl std::fmt::Display for $name {
                fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                    if Language::get_active() == Language::Chinese && let Some(text) = self.format_chinese() {
                        return formatter.write_str(&text);
                    }
                    match self {
                        $($name::$variant $({ $($field),* })? => {
                            write!(formatter, $template $($(, $field = $crate::messages::argument::Formatted($field))*)?)
                        })*
                    }
                }
            }
        };
    };
}
pub(super) use define_messages;
