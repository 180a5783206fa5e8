//! Converts a clap error to typed messages.

use std::error::Error as _;
use std::num::ParseIntError;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use forge::error::Error;
use forge::messages::{DisplayMessage, HelpMessage};

use crate::cli::args::usage_error;

fn list_values(error: &clap::Error, kind: ContextKind) -> Vec<String> {
    match error.get(kind) {
        Some(ContextValue::String(value)) => vec![value.clone()],
        Some(ContextValue::Strings(values)) => values.clone(),
        _ => Vec::new(),
    }
}

fn get_value(error: &clap::Error, kind: ContextKind) -> String {
    list_values(error, kind).concat()
}

fn describe_invalid_value(error: &clap::Error, argument: String) -> HelpMessage {
    let value = get_value(error, ContextKind::InvalidValue);
    let cause = match error.source() {
        None if value.is_empty() => return HelpMessage::MissingValue { argument },
        None => return HelpMessage::InvalidValue { argument, value },
        Some(source)
            if source.is::<ParseIntError>()
                || value.parse::<i128>().is_ok() && !is_typed(source) =>
        {
            HelpMessage::NotAnInteger.into()
        }
        Some(source) => DisplayMessage::from_error(source),
    };
    HelpMessage::InvalidValueWithCause {
        argument,
        value,
        cause,
    }
}

/// Whether one of forge's value parsers returned `source`. clap's own report an integer that is out of range.
fn is_typed(source: &(dyn std::error::Error + 'static)) -> bool {
    source.is::<DisplayMessage>() || source.is::<Error>()
}

fn build_message(error: &clap::Error) -> HelpMessage {
    let argument = get_value(error, ContextKind::InvalidArg);
    let others = list_values(error, ContextKind::PriorArg);
    match error.kind() {
        ErrorKind::InvalidSubcommand => HelpMessage::UnknownCommand {
            name: get_value(error, ContextKind::InvalidSubcommand),
        },
        ErrorKind::UnknownArgument => HelpMessage::UnknownArgument { argument },
        ErrorKind::MissingSubcommand => HelpMessage::MissingCommand,
        ErrorKind::MissingRequiredArgument => HelpMessage::MissingArguments {
            arguments: list_values(error, ContextKind::InvalidArg),
        },
        ErrorKind::InvalidValue | ErrorKind::ValueValidation => {
            describe_invalid_value(error, argument)
        }
        ErrorKind::TooManyValues | ErrorKind::TooFewValues | ErrorKind::WrongNumberOfValues => {
            HelpMessage::WrongValueCount { argument }
        }
        ErrorKind::ArgumentConflict if others == [argument.as_str()] => {
            HelpMessage::RepeatedArgument { argument }
        }
        ErrorKind::ArgumentConflict if !others.is_empty() => {
            HelpMessage::ConflictingArguments { argument, others }
        }
        ErrorKind::InvalidUtf8 => HelpMessage::InvalidUnicode,
        _ => HelpMessage::InvalidArguments,
    }
}

fn build_hint(error: &clap::Error) -> HelpMessage {
    let suggestion_kinds = [
        ContextKind::SuggestedSubcommand,
        ContextKind::SuggestedArg,
        ContextKind::SuggestedValue,
    ];
    let names = suggestion_kinds
        .map(|kind| list_values(error, kind))
        .concat();
    let values = list_values(error, ContextKind::ValidValue);
    let argument = get_value(error, ContextKind::InvalidArg);
    if !names.is_empty() {
        HelpMessage::SuggestionHint { names }
    } else if !values.is_empty() {
        HelpMessage::PossibleValuesHint { values }
    } else if error.kind() == ErrorKind::UnknownArgument
        && error.get(ContextKind::Suggested).is_some()
    {
        HelpMessage::LiteralValueHint { argument }
    } else {
        HelpMessage::SeeHelpHint
    }
}

/// Returns the usage error that describes `error`.
pub fn convert_error(error: &clap::Error) -> Error {
    usage_error(build_message(error), build_hint(error))
}
