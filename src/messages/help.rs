//! The texts that clap and inquire print in English, and that forge replaces in another language.

use super::{DisplayMessage, define_messages};

define_messages! {
    /// A heading of a help page, an error of the argument parser, or a fixed text of a prompt.
    pub enum HelpMessage {
        // Help pages
        UsageHeading => "Usage",
        CommandsHeading => "Commands",
        ReadHeading => "Read",
        RepairHeading => "Fix a session that does not open or continue",
        EditHeading => "Edit",
        UndoHeading => "Undo",
        ShareHeading => "Share",
        CleanUpHeading => "Clean up",
        OtherHeading => "Other",
        ArgumentsHeading => "Arguments",
        OptionsHeading => "Options",
        GlobalOptionsHeading => "Global options",
        DefaultValue { values: Vec<String> } => "[default: {values}]",
        PossibleValues { values: Vec<String> } => "[possible values: {values}]",
        PossibleValue { name: String, description: String } => "- {name}: {description}",
        Aliases { names: Vec<String> } => "[aliases: {names}]",

        // Parse errors
        UnknownCommand { name: String } => "there is no command {name}",
        UnknownArgument { argument: String } => "unexpected argument {argument}",
        MissingCommand => "a command is required",
        MissingArguments { arguments: Vec<String> } => "required arguments are missing: {arguments}",
        MissingValue { argument: String } => "{argument} needs a value",
        InvalidValue { argument: String, value: String } => "invalid value \"{value}\" for {argument}",
        InvalidValueWithCause { argument: String, value: String, cause: DisplayMessage } =>
            "invalid value \"{value}\" for {argument}: {cause}",
        NotAnInteger => "expected a non-negative integer within the valid range",
        WrongValueCount { argument: String } => "{argument} has the wrong number of values",
        RepeatedArgument { argument: String } => "{argument} cannot be repeated",
        ConflictingArguments { argument: String, others: Vec<String> } => "{argument} cannot be used with {others}",
        InvalidUnicode => "an argument is not valid Unicode",
        InvalidArguments => "the arguments are invalid",
        SuggestionHint { names: Vec<String> } => "did you mean {names}?",
        PossibleValuesHint { values: Vec<String> } => "the possible values are {values}",
        LiteralValueHint { argument: String } => "add --help for the options; to pass {argument} as a value, write `-- {argument}`",
        SeeHelpHint => "add --help for details",
        LanguageVariableIgnored { value: String } => "FORGE_LANG={value} is ignored: expected en or zh-CN",

        // Prompts
        AnswerYes => "Yes",
        AnswerNo => "No",
        InvalidAnswer => "type y for yes or n for no",
        PromptCanceled => "<cancelled>",
    }
}
