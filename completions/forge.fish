# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_forge_global_optspecs
    string join \n home= root= json lang= h/help V/version
end

function __fish_forge_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_forge_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_forge_using_subcommand
    set -l cmd (__fish_forge_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c forge -n "__fish_forge_needs_command" -l home -d 'DSH\'s home [default: $DSH_HOME, else ~/.dsh]' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_needs_command" -l root -d 'The sessions directory to use instead of the home\'s' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_needs_command" -l lang -d 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system\'s]' -r -f -a "en\t'English'
zh-CN\t'Simplified Chinese'"
complete -c forge -n "__fish_forge_needs_command" -l json -d 'Print JSON: one object for each session, on one line each'
complete -c forge -n "__fish_forge_needs_command" -s h -l help -d 'Print help'
complete -c forge -n "__fish_forge_needs_command" -s V -l version -d 'Print version'
complete -c forge -n "__fish_forge_needs_command" -f -a "ls" -d 'List sessions, newest first'
complete -c forge -n "__fish_forge_needs_command" -f -a "show" -d 'Print the transcript that the model sees, or one block of it'
complete -c forge -n "__fish_forge_needs_command" -f -a "grep" -d 'Search the text of messages'
complete -c forge -n "__fish_forge_needs_command" -f -a "diff" -d 'Show what edits have changed, or compare two logs'
complete -c forge -n "__fish_forge_needs_command" -f -a "inspect" -d 'Show a session\'s size by event type, and the outcome of each turn'
complete -c forge -n "__fish_forge_needs_command" -f -a "diagnose" -d 'Find problems that prevent sessions from opening, now or after an upgrade'
complete -c forge -n "__fish_forge_needs_command" -f -a "repair" -d 'Repair the problems that diagnose finds'
complete -c forge -n "__fish_forge_needs_command" -f -a "mv" -d 'Give sessions another working directory'
complete -c forge -n "__fish_forge_needs_command" -f -a "compact" -d 'Shorten what the model sees to fit its context window'
complete -c forge -n "__fish_forge_needs_command" -f -a "edit" -d 'Edit the conversation as one document in your editor'
complete -c forge -n "__fish_forge_needs_command" -f -a "patch" -d 'Change a reply, its reasoning, a prompt, a tool result or a summary'
complete -c forge -n "__fish_forge_needs_command" -f -a "insert" -d 'Add an exchange between turns, or a block to a message'
complete -c forge -n "__fish_forge_needs_command" -f -a "drop" -d 'Remove blocks, messages, images, turns or pending prompts'
complete -c forge -n "__fish_forge_needs_command" -f -a "rewind" -d 'Remove all turns after a given turn'
complete -c forge -n "__fish_forge_needs_command" -f -a "set" -d 'Set the title, model, preset or archive state of a session'
complete -c forge -n "__fish_forge_needs_command" -f -a "fork" -d 'Copy a session, whole or up to a turn, to a new session'
complete -c forge -n "__fish_forge_needs_command" -f -a "batch" -d 'Apply a plan of edits to many sessions atomically'
complete -c forge -n "__fish_forge_needs_command" -f -a "bake" -d 'Write the text of patch events into their messages, so that no plugin is needed'
complete -c forge -n "__fish_forge_needs_command" -f -a "undo" -d 'Undo the last operation; repeat to undo earlier ones'
complete -c forge -n "__fish_forge_needs_command" -f -a "history" -d 'List the operations on a session, or the versions of a block'
complete -c forge -n "__fish_forge_needs_command" -f -a "restore" -d 'Restore a version of a block, or a whole backup'
complete -c forge -n "__fish_forge_needs_command" -f -a "export" -d 'Write a session as a web page, Markdown or a ZIP archive'
complete -c forge -n "__fish_forge_needs_command" -f -a "import" -d 'Add a session from an archive, a log or a messages file'
complete -c forge -n "__fish_forge_needs_command" -f -a "redact" -d 'Remove a secret from every copy'
complete -c forge -n "__fish_forge_needs_command" -f -a "slim" -d 'Store the same conversation in fewer bytes'
complete -c forge -n "__fish_forge_needs_command" -f -a "rm" -d 'Move sessions to the trash, or delete them'
complete -c forge -n "__fish_forge_needs_command" -f -a "prune" -d 'Delete older backups'
complete -c forge -n "__fish_forge_needs_command" -f -a "completions" -d 'Print a completion script'
complete -c forge -n "__fish_forge_needs_command" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c forge -n "__fish_forge_using_subcommand ls" -s n -l limit -d 'Only the N most recently active sessions' -r
complete -c forge -n "__fish_forge_using_subcommand ls" -l since -d 'Only sessions active within AGE: 30m, 12h, 2d or 1w' -r
complete -c forge -n "__fish_forge_using_subcommand ls" -l home -d 'DSH\'s home [default: $DSH_HOME, else ~/.dsh]' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand ls" -l root -d 'The sessions directory to use instead of the home\'s' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand ls" -l lang -d 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system\'s]' -r -f -a "en\t'English'
zh-CN\t'Simplified Chinese'"
complete -c forge -n "__fish_forge_using_subcommand ls" -l here -d 'Only sessions whose working directory is the current one'
complete -c forge -n "__fish_forge_using_subcommand ls" -l json -d 'Print JSON: one object for each session, on one line each'
complete -c forge -n "__fish_forge_using_subcommand ls" -s h -l help -d 'Print help'
complete -c forge -n "__fish_forge_using_subcommand show" -l session -l file -d 'The same as SESSION' -r
complete -c forge -n "__fish_forge_using_subcommand show" -l match -d 'The one block that contains TEXT' -r
complete -c forge -n "__fish_forge_using_subcommand show" -l kind -d 'Only a block of this kind: reply, reasoning, both, arguments, prompt, result, summary or context' -r
complete -c forge -n "__fish_forge_using_subcommand show" -l seq -d 'With --block-index, the same as the address N.I' -r
complete -c forge -n "__fish_forge_using_subcommand show" -l block-index -d 'See --seq' -r
complete -c forge -n "__fish_forge_using_subcommand show" -l fingerprint -d 'Every block with this fingerprint of the reply-forge plugin' -r
complete -c forge -n "__fish_forge_using_subcommand show" -l turns -d 'Only these turns: 3, 3..5, 3.. or ..5' -r
complete -c forge -n "__fish_forge_using_subcommand show" -l home -d 'DSH\'s home [default: $DSH_HOME, else ~/.dsh]' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand show" -l root -d 'The sessions directory to use instead of the home\'s' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand show" -l lang -d 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system\'s]' -r -f -a "en\t'English'
zh-CN\t'Simplified Chinese'"
complete -c forge -n "__fish_forge_using_subcommand show" -l no-plugin -d 'Ignore patch events, as a DSH without the reply-forge plugin does'
complete -c forge -n "__fish_forge_using_subcommand show" -l all -d 'Include the messages that compaction has replaced'
complete -c forge -n "__fish_forge_using_subcommand show" -l markdown -d 'Print Markdown'
complete -c forge -n "__fish_forge_using_subcommand show" -l full -d 'At a terminal, do not fold the system prompt and long tool calls and results'
complete -c forge -n "__fish_forge_using_subcommand show" -l no-pager -d 'At a terminal, do not use a pager'
complete -c forge -n "__fish_forge_using_subcommand show" -l json -d 'Print JSON: one object for each session, on one line each'
complete -c forge -n "__fish_forge_using_subcommand show" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c forge -n "__fish_forge_using_subcommand grep" -l session -l file -d 'The same as SESSION' -r
complete -c forge -n "__fish_forge_using_subcommand grep" -l kind -d 'Only blocks of this kind: reply, reasoning, both, prompt, result, summary or context' -r
complete -c forge -n "__fish_forge_using_subcommand grep" -l home -d 'DSH\'s home [default: $DSH_HOME, else ~/.dsh]' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand grep" -l root -d 'The sessions directory to use instead of the home\'s' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand grep" -l lang -d 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system\'s]' -r -f -a "en\t'English'
zh-CN\t'Simplified Chinese'"
complete -c forge -n "__fish_forge_using_subcommand grep" -s F -l fixed-strings -d 'Treat PATTERN as literal text'
complete -c forge -n "__fish_forge_using_subcommand grep" -s i -l ignore-case -d 'Ignore case'
complete -c forge -n "__fish_forge_using_subcommand grep" -l json -d 'Print JSON: one object for each session, on one line each'
complete -c forge -n "__fish_forge_using_subcommand grep" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c forge -n "__fish_forge_using_subcommand diff" -l session -l file -d 'The same as SESSION' -r
complete -c forge -n "__fish_forge_using_subcommand diff" -l home -d 'DSH\'s home [default: $DSH_HOME, else ~/.dsh]' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand diff" -l root -d 'The sessions directory to use instead of the home\'s' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand diff" -l lang -d 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system\'s]' -r -f -a "en\t'English'
zh-CN\t'Simplified Chinese'"
complete -c forge -n "__fish_forge_using_subcommand diff" -l exit-code -d 'Exit with 1 if there are differences'
complete -c forge -n "__fish_forge_using_subcommand diff" -l json -d 'Print JSON: one object for each session, on one line each'
complete -c forge -n "__fish_forge_using_subcommand diff" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c forge -n "__fish_forge_using_subcommand inspect" -l session -l file -d 'The same as SESSION' -r
complete -c forge -n "__fish_forge_using_subcommand inspect" -l turns -d 'The number of most recent turns to list; JSON includes all turns' -r
complete -c forge -n "__fish_forge_using_subcommand inspect" -l home -d 'DSH\'s home [default: $DSH_HOME, else ~/.dsh]' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand inspect" -l root -d 'The sessions directory to use instead of the home\'s' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand inspect" -l lang -d 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system\'s]' -r -f -a "en\t'English'
zh-CN\t'Simplified Chinese'"
complete -c forge -n "__fish_forge_using_subcommand inspect" -l json -d 'Print JSON: one object for each session, on one line each'
complete -c forge -n "__fish_forge_using_subcommand inspect" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c forge -n "__fish_forge_using_subcommand diagnose" -l session -l file -d 'The same as SESSION' -r
complete -c forge -n "__fish_forge_using_subcommand diagnose" -l error -d 'Find the session and the problem from DSH\'s error message, or from stdin for -' -r
complete -c forge -n "__fish_forge_using_subcommand diagnose" -l home -d 'DSH\'s home [default: $DSH_HOME, else ~/.dsh]' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand diagnose" -l root -d 'The sessions directory to use instead of the home\'s' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand diagnose" -l lang -d 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system\'s]' -r -f -a "en\t'English'
zh-CN\t'Simplified Chinese'"
complete -c forge -n "__fish_forge_using_subcommand diagnose" -s v -l verbose -d 'Print the details of each session, as with SESSION, instead of one line'
complete -c forge -n "__fish_forge_using_subcommand diagnose" -l strict -d 'Also exit with 1 if a session has an advisory'
complete -c forge -n "__fish_forge_using_subcommand diagnose" -l json -d 'Print JSON: one object for each session, on one line each'
complete -c forge -n "__fish_forge_using_subcommand diagnose" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c forge -n "__fish_forge_using_subcommand repair" -l session -l file -d 'The same as SESSION' -r
complete -c forge -n "__fish_forge_using_subcommand repair" -l cwd -d 'The working directory of a session that has lost its header' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand repair" -l home -d 'DSH\'s home [default: $DSH_HOME, else ~/.dsh]' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand repair" -l root -d 'The sessions directory to use instead of the home\'s' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand repair" -l lang -d 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system\'s]' -r -f -a "en\t'English'
zh-CN\t'Simplified Chinese'"
complete -c forge -n "__fish_forge_using_subcommand repair" -l apply -d 'Write the repairs'
complete -c forge -n "__fish_forge_using_subcommand repair" -l salvage -d 'Also repair logs that have lost data, retaining all remaining content'
complete -c forge -n "__fish_forge_using_subcommand repair" -l set-aside -d 'Also rename files that are beyond repair and keep DSH from starting; a log of a newer format only if it is named'
complete -c forge -n "__fish_forge_using_subcommand repair" -s v -l verbose -d 'Print the details of each session, as with SESSION, instead of one line'
complete -c forge -n "__fish_forge_using_subcommand repair" -l strict -d 'Also exit with 1 if a session has an advisory'
complete -c forge -n "__fish_forge_using_subcommand repair" -l all -d 'Every session, as without SESSION'
complete -c forge -n "__fish_forge_using_subcommand repair" -l yes -d 'Ignored; accepted for compatibility with the plugin\'s scripts'
complete -c forge -n "__fish_forge_using_subcommand repair" -l wait -d 'Wait until DSH releases the session'
complete -c forge -n "__fish_forge_using_subcommand repair" -l allow-running -d 'Write although a DSH process uses this home; the session lock is still required'
complete -c forge -n "__fish_forge_using_subcommand repair" -l json -d 'Print JSON: one object for each session, on one line each'
complete -c forge -n "__fish_forge_using_subcommand repair" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c forge -n "__fish_forge_using_subcommand mv" -l from -d 'Move every session at or below OLD, so that OLD/x becomes DIR/x; OLD may be a path of another system' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand mv" -l to -d 'The new working directory, which must exist' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand mv" -l home -d 'DSH\'s home [default: $DSH_HOME, else ~/.dsh]' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand mv" -l root -d 'The sessions directory to use instead of the home\'s' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand mv" -l lang -d 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system\'s]' -r -f -a "en\t'English'
zh-CN\t'Simplified Chinese'"
complete -c forge -n "__fish_forge_using_subcommand mv" -l apply -d 'Write the changes'
complete -c forge -n "__fish_forge_using_subcommand mv" -l wait -d 'Wait until DSH has exited'
complete -c forge -n "__fish_forge_using_subcommand mv" -l json -d 'Print JSON: one object for each session, on one line each'
complete -c forge -n "__fish_forge_using_subcommand mv" -s h -l help -d 'Print help'
complete -c forge -n "__fish_forge_using_subcommand compact" -l max-tokens -d 'The limit for what the model sees, by DSH\'s token meter' -r
complete -c forge -n "__fish_forge_using_subcommand compact" -l summary-file -d 'Replace the oldest turns with the text of FILE, or of stdin for -' -r -F
complete -c forge -n "__fish_forge_using_subcommand compact" -l session -l file -d 'The same as SESSION' -r
complete -c forge -n "__fish_forge_using_subcommand compact" -s o -l output -d 'Write the result to a new FILE instead of changing the log' -r -F
complete -c forge -n "__fish_forge_using_subcommand compact" -l home -d 'DSH\'s home [default: $DSH_HOME, else ~/.dsh]' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand compact" -l root -d 'The sessions directory to use instead of the home\'s' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand compact" -l lang -d 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system\'s]' -r -f -a "en\t'English'
zh-CN\t'Simplified Chinese'"
complete -c forge -n "__fish_forge_using_subcommand compact" -l dry-run -d 'Print the diff and write nothing'
complete -c forge -n "__fish_forge_using_subcommand compact" -l wait -d 'Wait until DSH releases the session'
complete -c forge -n "__fish_forge_using_subcommand compact" -l allow-running -d 'Write although a DSH process uses this home; the session lock is still required'
complete -c forge -n "__fish_forge_using_subcommand compact" -l json -d 'Print JSON: one object for each session, on one line each'
complete -c forge -n "__fish_forge_using_subcommand compact" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c forge -n "__fish_forge_using_subcommand edit" -l turns -d 'Only these turns: 3, 3..5, 3.., ..5, or .. for all [default: the last 50, or fewer if they are large]' -r
complete -c forge -n "__fish_forge_using_subcommand edit" -l file -d 'Apply the edited document in FILE, or in stdin for -, without an editor' -r -F
complete -c forge -n "__fish_forge_using_subcommand edit" -l mode -d 'How to write the changed texts' -r -f -a "auto\t'Append where that is sure to reach the model, and else rewrite'
append\t'Add a patch event, which only the reply-forge plugin applies'
rewrite\t'Change the stored message and all its copies'"
complete -c forge -n "__fish_forge_using_subcommand edit" -s o -l output -d 'Write the result to a new FILE instead of changing the log' -r -F
complete -c forge -n "__fish_forge_using_subcommand edit" -l home -d 'DSH\'s home [default: $DSH_HOME, else ~/.dsh]' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand edit" -l root -d 'The sessions directory to use instead of the home\'s' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand edit" -l lang -d 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system\'s]' -r -f -a "en\t'English'
zh-CN\t'Simplified Chinese'"
complete -c forge -n "__fish_forge_using_subcommand edit" -l print -d 'Print the document instead of opening an editor'
complete -c forge -n "__fish_forge_using_subcommand edit" -l dry-run -d 'Print the diff and write nothing'
complete -c forge -n "__fish_forge_using_subcommand edit" -l wait -d 'Wait until DSH releases the session'
complete -c forge -n "__fish_forge_using_subcommand edit" -l allow-running -d 'Write although a DSH process uses this home; the session lock is still required'
complete -c forge -n "__fish_forge_using_subcommand edit" -l json -d 'Print JSON: one object for each session, on one line each'
complete -c forge -n "__fish_forge_using_subcommand edit" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c forge -n "__fish_forge_using_subcommand patch" -l session -l file -d 'The same as SESSION' -r
complete -c forge -n "__fish_forge_using_subcommand patch" -l text -d 'The new text' -r
complete -c forge -n "__fish_forge_using_subcommand patch" -l text-file -d 'Read the new text from FILE, or from stdin for -' -r -F
complete -c forge -n "__fish_forge_using_subcommand patch" -l replace -d 'Replace every OLD in the block with NEW' -r
complete -c forge -n "__fish_forge_using_subcommand patch" -l expect -d 'Fail unless the block has exactly TEXT' -r
complete -c forge -n "__fish_forge_using_subcommand patch" -l mode -d 'How to write the edit' -r -f -a "auto\t'Append where that is sure to reach the model, and else rewrite'
append\t'Add a patch event, which only the reply-forge plugin applies'
rewrite\t'Change the stored message and all its copies'"
complete -c forge -n "__fish_forge_using_subcommand patch" -l match -d 'The one block that contains TEXT' -r
complete -c forge -n "__fish_forge_using_subcommand patch" -l kind -d 'Only a block of this kind: reply, reasoning, both, arguments, prompt, result, summary or context' -r
complete -c forge -n "__fish_forge_using_subcommand patch" -l seq -d 'With --block-index, the same as the address N.I' -r
complete -c forge -n "__fish_forge_using_subcommand patch" -l block-index -d 'See --seq' -r
complete -c forge -n "__fish_forge_using_subcommand patch" -l fingerprint -d 'Every block with this fingerprint of the reply-forge plugin' -r
complete -c forge -n "__fish_forge_using_subcommand patch" -s o -l output -d 'Write the result to a new FILE instead of changing the log' -r -F
complete -c forge -n "__fish_forge_using_subcommand patch" -l home -d 'DSH\'s home [default: $DSH_HOME, else ~/.dsh]' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand patch" -l root -d 'The sessions directory to use instead of the home\'s' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand patch" -l lang -d 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system\'s]' -r -f -a "en\t'English'
zh-CN\t'Simplified Chinese'"
complete -c forge -n "__fish_forge_using_subcommand patch" -l all -d 'With --replace: in every block that the model sees, or in those of --kind'
complete -c forge -n "__fish_forge_using_subcommand patch" -l dry-run -d 'Print the diff and write nothing'
complete -c forge -n "__fish_forge_using_subcommand patch" -l wait -d 'Wait until DSH releases the session'
complete -c forge -n "__fish_forge_using_subcommand patch" -l allow-running -d 'Write although a DSH process uses this home; the session lock is still required'
complete -c forge -n "__fish_forge_using_subcommand patch" -l json -d 'Print JSON: one object for each session, on one line each'
complete -c forge -n "__fish_forge_using_subcommand patch" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c forge -n "__fish_forge_using_subcommand insert" -l after-turn -d 'Insert exchanges after this turn: a number from `forge show`, 0 for the start, or `last`' -r
complete -c forge -n "__fish_forge_using_subcommand insert" -l prompt -d 'The user\'s text of the exchange' -r
complete -c forge -n "__fish_forge_using_subcommand insert" -l reply -d 'The model\'s text of the exchange' -r
complete -c forge -n "__fish_forge_using_subcommand insert" -l reasoning -d 'The reasoning of the reply or, with --before, a new reasoning block' -r
complete -c forge -n "__fish_forge_using_subcommand insert" -l messages -d 'Read the exchanges from FILE, or from stdin for -' -r -F
complete -c forge -n "__fish_forge_using_subcommand insert" -l before -d 'Insert a block before this one; the index after a message\'s last block appends. Can be repeated' -r
complete -c forge -n "__fish_forge_using_subcommand insert" -l text -d 'With --before, a new text block' -r
complete -c forge -n "__fish_forge_using_subcommand insert" -l session -l file -d 'The same as SESSION' -r
complete -c forge -n "__fish_forge_using_subcommand insert" -s o -l output -d 'Write the result to a new FILE instead of changing the log' -r -F
complete -c forge -n "__fish_forge_using_subcommand insert" -l home -d 'DSH\'s home [default: $DSH_HOME, else ~/.dsh]' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand insert" -l root -d 'The sessions directory to use instead of the home\'s' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand insert" -l lang -d 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system\'s]' -r -f -a "en\t'English'
zh-CN\t'Simplified Chinese'"
complete -c forge -n "__fish_forge_using_subcommand insert" -l dry-run -d 'Print the diff and write nothing'
complete -c forge -n "__fish_forge_using_subcommand insert" -l wait -d 'Wait until DSH releases the session'
complete -c forge -n "__fish_forge_using_subcommand insert" -l allow-running -d 'Write although a DSH process uses this home; the session lock is still required'
complete -c forge -n "__fish_forge_using_subcommand insert" -l json -d 'Print JSON: one object for each session, on one line each'
complete -c forge -n "__fish_forge_using_subcommand insert" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c forge -n "__fish_forge_using_subcommand drop" -l turn -d 'A turn or range to remove, such as 4, 2..4 or last; can be repeated' -r
complete -c forge -n "__fish_forge_using_subcommand drop" -l message -d 'A whole message to remove: 42 for the blocks 42.0, 42.1 and so on; can be repeated' -r
complete -c forge -n "__fish_forge_using_subcommand drop" -l session -l file -d 'The same as SESSION' -r
complete -c forge -n "__fish_forge_using_subcommand drop" -s o -l output -d 'Write the result to a new FILE instead of changing the log' -r -F
complete -c forge -n "__fish_forge_using_subcommand drop" -l home -d 'DSH\'s home [default: $DSH_HOME, else ~/.dsh]' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand drop" -l root -d 'The sessions directory to use instead of the home\'s' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand drop" -l lang -d 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system\'s]' -r -f -a "en\t'English'
zh-CN\t'Simplified Chinese'"
complete -c forge -n "__fish_forge_using_subcommand drop" -l images -d 'Remove every image that the model sees'
complete -c forge -n "__fish_forge_using_subcommand drop" -l dry-run -d 'Print the diff and write nothing'
complete -c forge -n "__fish_forge_using_subcommand drop" -l wait -d 'Wait until DSH releases the session'
complete -c forge -n "__fish_forge_using_subcommand drop" -l allow-running -d 'Write although a DSH process uses this home; the session lock is still required'
complete -c forge -n "__fish_forge_using_subcommand drop" -l json -d 'Print JSON: one object for each session, on one line each'
complete -c forge -n "__fish_forge_using_subcommand drop" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c forge -n "__fish_forge_using_subcommand rewind" -l to-turn -d 'The last turn to keep; 0 keeps none' -r
complete -c forge -n "__fish_forge_using_subcommand rewind" -l session -l file -d 'The same as SESSION' -r
complete -c forge -n "__fish_forge_using_subcommand rewind" -s o -l output -d 'Write the result to a new FILE instead of changing the log' -r -F
complete -c forge -n "__fish_forge_using_subcommand rewind" -l home -d 'DSH\'s home [default: $DSH_HOME, else ~/.dsh]' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand rewind" -l root -d 'The sessions directory to use instead of the home\'s' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand rewind" -l lang -d 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system\'s]' -r -f -a "en\t'English'
zh-CN\t'Simplified Chinese'"
complete -c forge -n "__fish_forge_using_subcommand rewind" -l dry-run -d 'Print the diff and write nothing'
complete -c forge -n "__fish_forge_using_subcommand rewind" -l wait -d 'Wait until DSH releases the session'
complete -c forge -n "__fish_forge_using_subcommand rewind" -l allow-running -d 'Write although a DSH process uses this home; the session lock is still required'
complete -c forge -n "__fish_forge_using_subcommand rewind" -l json -d 'Print JSON: one object for each session, on one line each'
complete -c forge -n "__fish_forge_using_subcommand rewind" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c forge -n "__fish_forge_using_subcommand set" -l title -d 'The title in DSH\'s list, up to 80 bytes' -r
complete -c forge -n "__fish_forge_using_subcommand set" -l model -d 'The model of the next request' -r
complete -c forge -n "__fish_forge_using_subcommand set" -l preset -d 'The agent preset with which DSH resumes the session' -r
complete -c forge -n "__fish_forge_using_subcommand set" -l archived -d 'Archive or unarchive the session' -r -f -a "true\t''
false\t''"
complete -c forge -n "__fish_forge_using_subcommand set" -l session -l file -d 'The same as SESSION' -r
complete -c forge -n "__fish_forge_using_subcommand set" -s o -l output -d 'Write the result to a new FILE instead of changing the log' -r -F
complete -c forge -n "__fish_forge_using_subcommand set" -l home -d 'DSH\'s home [default: $DSH_HOME, else ~/.dsh]' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand set" -l root -d 'The sessions directory to use instead of the home\'s' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand set" -l lang -d 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system\'s]' -r -f -a "en\t'English'
zh-CN\t'Simplified Chinese'"
complete -c forge -n "__fish_forge_using_subcommand set" -l dry-run -d 'Print the diff and write nothing'
complete -c forge -n "__fish_forge_using_subcommand set" -l wait -d 'Wait until DSH releases the session'
complete -c forge -n "__fish_forge_using_subcommand set" -l allow-running -d 'Write although a DSH process uses this home; the session lock is still required'
complete -c forge -n "__fish_forge_using_subcommand set" -l json -d 'Print JSON: one object for each session, on one line each'
complete -c forge -n "__fish_forge_using_subcommand set" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c forge -n "__fish_forge_using_subcommand fork" -l to-turn -d 'The last turn to copy [default: all turns]' -r
complete -c forge -n "__fish_forge_using_subcommand fork" -l title -d 'The title of the fork [default: that of the original]' -r
complete -c forge -n "__fish_forge_using_subcommand fork" -l session -l file -d 'The same as SESSION' -r
complete -c forge -n "__fish_forge_using_subcommand fork" -l home -d 'DSH\'s home [default: $DSH_HOME, else ~/.dsh]' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand fork" -l root -d 'The sessions directory to use instead of the home\'s' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand fork" -l lang -d 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system\'s]' -r -f -a "en\t'English'
zh-CN\t'Simplified Chinese'"
complete -c forge -n "__fish_forge_using_subcommand fork" -l dry-run -d 'Check the request and write nothing'
complete -c forge -n "__fish_forge_using_subcommand fork" -l wait -d 'Wait until DSH releases the session'
complete -c forge -n "__fish_forge_using_subcommand fork" -l allow-running -d 'Write although a DSH process uses this home; the session lock is still required'
complete -c forge -n "__fish_forge_using_subcommand fork" -l json -d 'Print JSON: one object for each session, on one line each'
complete -c forge -n "__fish_forge_using_subcommand fork" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c forge -n "__fish_forge_using_subcommand batch" -l home -d 'DSH\'s home [default: $DSH_HOME, else ~/.dsh]' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand batch" -l root -d 'The sessions directory to use instead of the home\'s' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand batch" -l lang -d 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system\'s]' -r -f -a "en\t'English'
zh-CN\t'Simplified Chinese'"
complete -c forge -n "__fish_forge_using_subcommand batch" -l check -d 'Write nothing, and exit with 1 if the plan would change anything'
complete -c forge -n "__fish_forge_using_subcommand batch" -l dry-run -d 'Print the diffs and write nothing'
complete -c forge -n "__fish_forge_using_subcommand batch" -l wait -d 'Wait until DSH releases the session'
complete -c forge -n "__fish_forge_using_subcommand batch" -l allow-running -d 'Write although a DSH process uses this home; the session lock is still required'
complete -c forge -n "__fish_forge_using_subcommand batch" -l json -d 'Print JSON: one object for each session, on one line each'
complete -c forge -n "__fish_forge_using_subcommand batch" -s h -l help -d 'Print help'
complete -c forge -n "__fish_forge_using_subcommand bake" -l session -l file -d 'The same as SESSION' -r
complete -c forge -n "__fish_forge_using_subcommand bake" -s o -l output -d 'Write the result to a new FILE instead of changing the log' -r -F
complete -c forge -n "__fish_forge_using_subcommand bake" -l home -d 'DSH\'s home [default: $DSH_HOME, else ~/.dsh]' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand bake" -l root -d 'The sessions directory to use instead of the home\'s' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand bake" -l lang -d 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system\'s]' -r -f -a "en\t'English'
zh-CN\t'Simplified Chinese'"
complete -c forge -n "__fish_forge_using_subcommand bake" -l dry-run -d 'Print the diff and write nothing'
complete -c forge -n "__fish_forge_using_subcommand bake" -l wait -d 'Wait until DSH releases the session'
complete -c forge -n "__fish_forge_using_subcommand bake" -l allow-running -d 'Write although a DSH process uses this home; the session lock is still required'
complete -c forge -n "__fish_forge_using_subcommand bake" -l json -d 'Print JSON: one object for each session, on one line each'
complete -c forge -n "__fish_forge_using_subcommand bake" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c forge -n "__fish_forge_using_subcommand undo" -l session -l file -d 'The same as SESSION' -r
complete -c forge -n "__fish_forge_using_subcommand undo" -s o -l output -d 'Write the result to a new FILE instead of changing the log' -r -F
complete -c forge -n "__fish_forge_using_subcommand undo" -l home -d 'DSH\'s home [default: $DSH_HOME, else ~/.dsh]' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand undo" -l root -d 'The sessions directory to use instead of the home\'s' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand undo" -l lang -d 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system\'s]' -r -f -a "en\t'English'
zh-CN\t'Simplified Chinese'"
complete -c forge -n "__fish_forge_using_subcommand undo" -l dry-run -d 'Print the diff and write nothing'
complete -c forge -n "__fish_forge_using_subcommand undo" -l wait -d 'Wait until DSH releases the session'
complete -c forge -n "__fish_forge_using_subcommand undo" -l allow-running -d 'Write although a DSH process uses this home; the session lock is still required'
complete -c forge -n "__fish_forge_using_subcommand undo" -l json -d 'Print JSON: one object for each session, on one line each'
complete -c forge -n "__fish_forge_using_subcommand undo" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c forge -n "__fish_forge_using_subcommand history" -l session -l file -d 'The same as SESSION' -r
complete -c forge -n "__fish_forge_using_subcommand history" -l match -d 'The one block that contains TEXT' -r
complete -c forge -n "__fish_forge_using_subcommand history" -l kind -d 'Only a block of this kind: reply, reasoning, both, arguments, prompt, result, summary or context' -r
complete -c forge -n "__fish_forge_using_subcommand history" -l seq -d 'With --block-index, the same as the address N.I' -r
complete -c forge -n "__fish_forge_using_subcommand history" -l block-index -d 'See --seq' -r
complete -c forge -n "__fish_forge_using_subcommand history" -l fingerprint -d 'Every block with this fingerprint of the reply-forge plugin' -r
complete -c forge -n "__fish_forge_using_subcommand history" -l home -d 'DSH\'s home [default: $DSH_HOME, else ~/.dsh]' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand history" -l root -d 'The sessions directory to use instead of the home\'s' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand history" -l lang -d 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system\'s]' -r -f -a "en\t'English'
zh-CN\t'Simplified Chinese'"
complete -c forge -n "__fish_forge_using_subcommand history" -l json -d 'Print JSON: one object for each session, on one line each'
complete -c forge -n "__fish_forge_using_subcommand history" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c forge -n "__fish_forge_using_subcommand restore" -l session -l file -d 'The same as SESSION' -r
complete -c forge -n "__fish_forge_using_subcommand restore" -l to -d 'Make this version of BLOCK current, as a new edit; 0 is the original' -r
complete -c forge -n "__fish_forge_using_subcommand restore" -l backup -d 'Restore this whole backup: a path, or a name from `forge history`' -r -F
complete -c forge -n "__fish_forge_using_subcommand restore" -l mode -d 'How to write the edit' -r -f -a "auto\t'Append where that is sure to reach the model, and else rewrite'
append\t'Add a patch event, which only the reply-forge plugin applies'
rewrite\t'Change the stored message and all its copies'"
complete -c forge -n "__fish_forge_using_subcommand restore" -l match -d 'The one block that contains TEXT' -r
complete -c forge -n "__fish_forge_using_subcommand restore" -l kind -d 'Only a block of this kind: reply, reasoning, both, arguments, prompt, result, summary or context' -r
complete -c forge -n "__fish_forge_using_subcommand restore" -l seq -d 'With --block-index, the same as the address N.I' -r
complete -c forge -n "__fish_forge_using_subcommand restore" -l block-index -d 'See --seq' -r
complete -c forge -n "__fish_forge_using_subcommand restore" -l fingerprint -d 'Every block with this fingerprint of the reply-forge plugin' -r
complete -c forge -n "__fish_forge_using_subcommand restore" -s o -l output -d 'Write the result to a new FILE instead of changing the log' -r -F
complete -c forge -n "__fish_forge_using_subcommand restore" -l home -d 'DSH\'s home [default: $DSH_HOME, else ~/.dsh]' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand restore" -l root -d 'The sessions directory to use instead of the home\'s' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand restore" -l lang -d 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system\'s]' -r -f -a "en\t'English'
zh-CN\t'Simplified Chinese'"
complete -c forge -n "__fish_forge_using_subcommand restore" -l discard-later-turns -d 'Restore the backup even if it lacks later turns'
complete -c forge -n "__fish_forge_using_subcommand restore" -l dry-run -d 'Print the diff and write nothing'
complete -c forge -n "__fish_forge_using_subcommand restore" -l wait -d 'Wait until DSH releases the session'
complete -c forge -n "__fish_forge_using_subcommand restore" -l allow-running -d 'Write although a DSH process uses this home; the session lock is still required'
complete -c forge -n "__fish_forge_using_subcommand restore" -l json -d 'Print JSON: one object for each session, on one line each'
complete -c forge -n "__fish_forge_using_subcommand restore" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c forge -n "__fish_forge_using_subcommand export" -l session -l file -d 'The same as SESSION' -r
complete -c forge -n "__fish_forge_using_subcommand export" -s o -l output -d 'The file to create; its extension selects the format: .html, .md or .zip' -r -F
complete -c forge -n "__fish_forge_using_subcommand export" -l secret-file -d 'Also mask the secrets in FILE, one a line or as in a .env file, or in stdin for -' -r -F
complete -c forge -n "__fish_forge_using_subcommand export" -l home -d 'DSH\'s home [default: $DSH_HOME, else ~/.dsh]' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand export" -l root -d 'The sessions directory to use instead of the home\'s' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand export" -l lang -d 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system\'s]' -r -f -a "en\t'English'
zh-CN\t'Simplified Chinese'"
complete -c forge -n "__fish_forge_using_subcommand export" -l force -d 'Replace FILE if it exists'
complete -c forge -n "__fish_forge_using_subcommand export" -l keep-secrets -d 'Do not mask detected secrets'
complete -c forge -n "__fish_forge_using_subcommand export" -l anonymize -d 'Also mask your user name and home directory'
complete -c forge -n "__fish_forge_using_subcommand export" -l json -d 'Print JSON: one object for each session, on one line each'
complete -c forge -n "__fish_forge_using_subcommand export" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c forge -n "__fish_forge_using_subcommand import" -l cwd -d 'The working directory [default: that of the session if it exists here, else the current directory]' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand import" -l title -d 'The title [default: that of the session]' -r
complete -c forge -n "__fish_forge_using_subcommand import" -l home -d 'DSH\'s home [default: $DSH_HOME, else ~/.dsh]' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand import" -l root -d 'The sessions directory to use instead of the home\'s' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand import" -l lang -d 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system\'s]' -r -f -a "en\t'English'
zh-CN\t'Simplified Chinese'"
complete -c forge -n "__fish_forge_using_subcommand import" -l new-id -d 'Give the session and its subagents new ids, to import a session that the home already has'
complete -c forge -n "__fish_forge_using_subcommand import" -l dry-run -d 'Check the request and write nothing'
complete -c forge -n "__fish_forge_using_subcommand import" -l wait -d 'Wait until DSH has exited'
complete -c forge -n "__fish_forge_using_subcommand import" -l json -d 'Print JSON: one object for each session, on one line each'
complete -c forge -n "__fish_forge_using_subcommand import" -s h -l help -d 'Print help'
complete -c forge -n "__fish_forge_using_subcommand redact" -l session -l file -d 'The same as SESSION' -r
complete -c forge -n "__fish_forge_using_subcommand redact" -l secret-file -d 'Read the secrets from FILE, one a line or as in a .env file, or from stdin for -' -r -F
complete -c forge -n "__fish_forge_using_subcommand redact" -l home -d 'DSH\'s home [default: $DSH_HOME, else ~/.dsh]' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand redact" -l root -d 'The sessions directory to use instead of the home\'s' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand redact" -l lang -d 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system\'s]' -r -f -a "en\t'English'
zh-CN\t'Simplified Chinese'"
complete -c forge -n "__fish_forge_using_subcommand redact" -l detect -d 'Look for API keys, tokens and private keys by their form'
complete -c forge -n "__fish_forge_using_subcommand redact" -l include-uncertain -d 'Also remove what --detect lists as uncertain, such as a random value assigned to API_TOKEN'
complete -c forge -n "__fish_forge_using_subcommand redact" -l whole-word -d 'Accept short secrets such as a name, and match them only as whole words'
complete -c forge -n "__fish_forge_using_subcommand redact" -l apply -d 'Replace each with [REDACTED]'
complete -c forge -n "__fish_forge_using_subcommand redact" -l wait -d 'Wait until DSH releases the session'
complete -c forge -n "__fish_forge_using_subcommand redact" -l allow-running -d 'Write although a DSH process uses this home; the session lock is still required'
complete -c forge -n "__fish_forge_using_subcommand redact" -l json -d 'Print JSON: one object for each session, on one line each'
complete -c forge -n "__fish_forge_using_subcommand redact" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c forge -n "__fish_forge_using_subcommand slim" -l session -l file -d 'The same as SESSION' -r
complete -c forge -n "__fish_forge_using_subcommand slim" -l home -d 'DSH\'s home [default: $DSH_HOME, else ~/.dsh]' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand slim" -l root -d 'The sessions directory to use instead of the home\'s' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand slim" -l lang -d 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system\'s]' -r -f -a "en\t'English'
zh-CN\t'Simplified Chinese'"
complete -c forge -n "__fish_forge_using_subcommand slim" -l apply -d 'Write the smaller logs'
complete -c forge -n "__fish_forge_using_subcommand slim" -l discard-compacted -d 'Also remove the messages that compaction has replaced, which then leave the chat'
complete -c forge -n "__fish_forge_using_subcommand slim" -l wait -d 'Wait until DSH releases the session'
complete -c forge -n "__fish_forge_using_subcommand slim" -l allow-running -d 'Write although a DSH process uses this home; the session lock is still required'
complete -c forge -n "__fish_forge_using_subcommand slim" -l json -d 'Print JSON: one object for each session, on one line each'
complete -c forge -n "__fish_forge_using_subcommand slim" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c forge -n "__fish_forge_using_subcommand rm" -l home -d 'DSH\'s home [default: $DSH_HOME, else ~/.dsh]' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand rm" -l root -d 'The sessions directory to use instead of the home\'s' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand rm" -l lang -d 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system\'s]' -r -f -a "en\t'English'
zh-CN\t'Simplified Chinese'"
complete -c forge -n "__fish_forge_using_subcommand rm" -l purge -d 'Delete permanently, with backups, history and unshared attachments; SESSION may be in the trash'
complete -c forge -n "__fish_forge_using_subcommand rm" -l apply -d 'Write the changes'
complete -c forge -n "__fish_forge_using_subcommand rm" -s y -l yes -d 'Do not ask before a purge'
complete -c forge -n "__fish_forge_using_subcommand rm" -l list -d 'List the sessions in the trash'
complete -c forge -n "__fish_forge_using_subcommand rm" -l wait -d 'Wait until DSH has exited'
complete -c forge -n "__fish_forge_using_subcommand rm" -l json -d 'Print JSON: one object for each session, on one line each'
complete -c forge -n "__fish_forge_using_subcommand rm" -s h -l help -d 'Print help'
complete -c forge -n "__fish_forge_using_subcommand prune" -l session -l file -d 'The same as SESSION' -r
complete -c forge -n "__fish_forge_using_subcommand prune" -l keep -d 'The number of newest backups to retain for each session' -r
complete -c forge -n "__fish_forge_using_subcommand prune" -l home -d 'DSH\'s home [default: $DSH_HOME, else ~/.dsh]' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand prune" -l root -d 'The sessions directory to use instead of the home\'s' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand prune" -l lang -d 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system\'s]' -r -f -a "en\t'English'
zh-CN\t'Simplified Chinese'"
complete -c forge -n "__fish_forge_using_subcommand prune" -l generations -d 'Also delete the logs in older formats that contain nothing that the live log lacks'
complete -c forge -n "__fish_forge_using_subcommand prune" -l apply -d 'Delete the files'
complete -c forge -n "__fish_forge_using_subcommand prune" -l everything -d 'Retain only the newest N backups, without exceptions'
complete -c forge -n "__fish_forge_using_subcommand prune" -l wait -d 'Wait until DSH releases the session'
complete -c forge -n "__fish_forge_using_subcommand prune" -l allow-running -d 'Write although a DSH process uses this home; the session lock is still required'
complete -c forge -n "__fish_forge_using_subcommand prune" -l json -d 'Print JSON: one object for each session, on one line each'
complete -c forge -n "__fish_forge_using_subcommand prune" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c forge -n "__fish_forge_using_subcommand completions" -l name -d 'The name that forge is installed under' -r
complete -c forge -n "__fish_forge_using_subcommand completions" -l home -d 'DSH\'s home [default: $DSH_HOME, else ~/.dsh]' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand completions" -l root -d 'The sessions directory to use instead of the home\'s' -r -f -a "(__fish_complete_directories)"
complete -c forge -n "__fish_forge_using_subcommand completions" -l lang -d 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system\'s]' -r -f -a "en\t'English'
zh-CN\t'Simplified Chinese'"
complete -c forge -n "__fish_forge_using_subcommand completions" -l json -d 'Print JSON: one object for each session, on one line each'
complete -c forge -n "__fish_forge_using_subcommand completions" -s h -l help -d 'Print help'
complete -c forge -n "__fish_forge_using_subcommand help; and not __fish_seen_subcommand_from ls show grep diff inspect diagnose repair mv compact edit patch insert drop rewind set fork batch bake undo history restore export import redact slim rm prune completions help" -f -a "ls" -d 'List sessions, newest first'
complete -c forge -n "__fish_forge_using_subcommand help; and not __fish_seen_subcommand_from ls show grep diff inspect diagnose repair mv compact edit patch insert drop rewind set fork batch bake undo history restore export import redact slim rm prune completions help" -f -a "show" -d 'Print the transcript that the model sees, or one block of it'
complete -c forge -n "__fish_forge_using_subcommand help; and not __fish_seen_subcommand_from ls show grep diff inspect diagnose repair mv compact edit patch insert drop rewind set fork batch bake undo history restore export import redact slim rm prune completions help" -f -a "grep" -d 'Search the text of messages'
complete -c forge -n "__fish_forge_using_subcommand help; and not __fish_seen_subcommand_from ls show grep diff inspect diagnose repair mv compact edit patch insert drop rewind set fork batch bake undo history restore export import redact slim rm prune completions help" -f -a "diff" -d 'Show what edits have changed, or compare two logs'
complete -c forge -n "__fish_forge_using_subcommand help; and not __fish_seen_subcommand_from ls show grep diff inspect diagnose repair mv compact edit patch insert drop rewind set fork batch bake undo history restore export import redact slim rm prune completions help" -f -a "inspect" -d 'Show a session\'s size by event type, and the outcome of each turn'
complete -c forge -n "__fish_forge_using_subcommand help; and not __fish_seen_subcommand_from ls show grep diff inspect diagnose repair mv compact edit patch insert drop rewind set fork batch bake undo history restore export import redact slim rm prune completions help" -f -a "diagnose" -d 'Find problems that prevent sessions from opening, now or after an upgrade'
complete -c forge -n "__fish_forge_using_subcommand help; and not __fish_seen_subcommand_from ls show grep diff inspect diagnose repair mv compact edit patch insert drop rewind set fork batch bake undo history restore export import redact slim rm prune completions help" -f -a "repair" -d 'Repair the problems that diagnose finds'
complete -c forge -n "__fish_forge_using_subcommand help; and not __fish_seen_subcommand_from ls show grep diff inspect diagnose repair mv compact edit patch insert drop rewind set fork batch bake undo history restore export import redact slim rm prune completions help" -f -a "mv" -d 'Give sessions another working directory'
complete -c forge -n "__fish_forge_using_subcommand help; and not __fish_seen_subcommand_from ls show grep diff inspect diagnose repair mv compact edit patch insert drop rewind set fork batch bake undo history restore export import redact slim rm prune completions help" -f -a "compact" -d 'Shorten what the model sees to fit its context window'
complete -c forge -n "__fish_forge_using_subcommand help; and not __fish_seen_subcommand_from ls show grep diff inspect diagnose repair mv compact edit patch insert drop rewind set fork batch bake undo history restore export import redact slim rm prune completions help" -f -a "edit" -d 'Edit the conversation as one document in your editor'
complete -c forge -n "__fish_forge_using_subcommand help; and not __fish_seen_subcommand_from ls show grep diff inspect diagnose repair mv compact edit patch insert drop rewind set fork batch bake undo history restore export import redact slim rm prune completions help" -f -a "patch" -d 'Change a reply, its reasoning, a prompt, a tool result or a summary'
complete -c forge -n "__fish_forge_using_subcommand help; and not __fish_seen_subcommand_from ls show grep diff inspect diagnose repair mv compact edit patch insert drop rewind set fork batch bake undo history restore export import redact slim rm prune completions help" -f -a "insert" -d 'Add an exchange between turns, or a block to a message'
complete -c forge -n "__fish_forge_using_subcommand help; and not __fish_seen_subcommand_from ls show grep diff inspect diagnose repair mv compact edit patch insert drop rewind set fork batch bake undo history restore export import redact slim rm prune completions help" -f -a "drop" -d 'Remove blocks, messages, images, turns or pending prompts'
complete -c forge -n "__fish_forge_using_subcommand help; and not __fish_seen_subcommand_from ls show grep diff inspect diagnose repair mv compact edit patch insert drop rewind set fork batch bake undo history restore export import redact slim rm prune completions help" -f -a "rewind" -d 'Remove all turns after a given turn'
complete -c forge -n "__fish_forge_using_subcommand help; and not __fish_seen_subcommand_from ls show grep diff inspect diagnose repair mv compact edit patch insert drop rewind set fork batch bake undo history restore export import redact slim rm prune completions help" -f -a "set" -d 'Set the title, model, preset or archive state of a session'
complete -c forge -n "__fish_forge_using_subcommand help; and not __fish_seen_subcommand_from ls show grep diff inspect diagnose repair mv compact edit patch insert drop rewind set fork batch bake undo history restore export import redact slim rm prune completions help" -f -a "fork" -d 'Copy a session, whole or up to a turn, to a new session'
complete -c forge -n "__fish_forge_using_subcommand help; and not __fish_seen_subcommand_from ls show grep diff inspect diagnose repair mv compact edit patch insert drop rewind set fork batch bake undo history restore export import redact slim rm prune completions help" -f -a "batch" -d 'Apply a plan of edits to many sessions atomically'
complete -c forge -n "__fish_forge_using_subcommand help; and not __fish_seen_subcommand_from ls show grep diff inspect diagnose repair mv compact edit patch insert drop rewind set fork batch bake undo history restore export import redact slim rm prune completions help" -f -a "bake" -d 'Write the text of patch events into their messages, so that no plugin is needed'
complete -c forge -n "__fish_forge_using_subcommand help; and not __fish_seen_subcommand_from ls show grep diff inspect diagnose repair mv compact edit patch insert drop rewind set fork batch bake undo history restore export import redact slim rm prune completions help" -f -a "undo" -d 'Undo the last operation; repeat to undo earlier ones'
complete -c forge -n "__fish_forge_using_subcommand help; and not __fish_seen_subcommand_from ls show grep diff inspect diagnose repair mv compact edit patch insert drop rewind set fork batch bake undo history restore export import redact slim rm prune completions help" -f -a "history" -d 'List the operations on a session, or the versions of a block'
complete -c forge -n "__fish_forge_using_subcommand help; and not __fish_seen_subcommand_from ls show grep diff inspect diagnose repair mv compact edit patch insert drop rewind set fork batch bake undo history restore export import redact slim rm prune completions help" -f -a "restore" -d 'Restore a version of a block, or a whole backup'
complete -c forge -n "__fish_forge_using_subcommand help; and not __fish_seen_subcommand_from ls show grep diff inspect diagnose repair mv compact edit patch insert drop rewind set fork batch bake undo history restore export import redact slim rm prune completions help" -f -a "export" -d 'Write a session as a web page, Markdown or a ZIP archive'
complete -c forge -n "__fish_forge_using_subcommand help; and not __fish_seen_subcommand_from ls show grep diff inspect diagnose repair mv compact edit patch insert drop rewind set fork batch bake undo history restore export import redact slim rm prune completions help" -f -a "import" -d 'Add a session from an archive, a log or a messages file'
complete -c forge -n "__fish_forge_using_subcommand help; and not __fish_seen_subcommand_from ls show grep diff inspect diagnose repair mv compact edit patch insert drop rewind set fork batch bake undo history restore export import redact slim rm prune completions help" -f -a "redact" -d 'Remove a secret from every copy'
complete -c forge -n "__fish_forge_using_subcommand help; and not __fish_seen_subcommand_from ls show grep diff inspect diagnose repair mv compact edit patch insert drop rewind set fork batch bake undo history restore export import redact slim rm prune completions help" -f -a "slim" -d 'Store the same conversation in fewer bytes'
complete -c forge -n "__fish_forge_using_subcommand help; and not __fish_seen_subcommand_from ls show grep diff inspect diagnose repair mv compact edit patch insert drop rewind set fork batch bake undo history restore export import redact slim rm prune completions help" -f -a "rm" -d 'Move sessions to the trash, or delete them'
complete -c forge -n "__fish_forge_using_subcommand help; and not __fish_seen_subcommand_from ls show grep diff inspect diagnose repair mv compact edit patch insert drop rewind set fork batch bake undo history restore export import redact slim rm prune completions help" -f -a "prune" -d 'Delete older backups'
complete -c forge -n "__fish_forge_using_subcommand help; and not __fish_seen_subcommand_from ls show grep diff inspect diagnose repair mv compact edit patch insert drop rewind set fork batch bake undo history restore export import redact slim rm prune completions help" -f -a "completions" -d 'Print a completion script'
complete -c forge -n "__fish_forge_using_subcommand help; and not __fish_seen_subcommand_from ls show grep diff inspect diagnose repair mv compact edit patch insert drop rewind set fork batch bake undo history restore export import redact slim rm prune completions help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
