
using namespace System.Management.Automation
using namespace System.Management.Automation.Language

Register-ArgumentCompleter -Native -CommandName 'forge' -ScriptBlock {
    param($wordToComplete, $commandAst, $cursorPosition)

    $commandElements = $commandAst.CommandElements
    $command = @(
        'forge'
        for ($i = 1; $i -lt $commandElements.Count; $i++) {
            $element = $commandElements[$i]
            if ($element -isnot [StringConstantExpressionAst] -or
                $element.StringConstantType -ne [StringConstantType]::BareWord -or
                $element.Value.StartsWith('-') -or
                $element.Value -eq $wordToComplete) {
                break
        }
        $element.Value
    }) -join ';'

    $completions = @(switch ($command) {
        'forge' {
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'DSH''s home [default: $DSH_HOME, else ~/.dsh]')
            [CompletionResult]::new('--root', '--root', [CompletionResultType]::ParameterName, 'The sessions directory to use instead of the home''s')
            [CompletionResult]::new('--lang', '--lang', [CompletionResultType]::ParameterName, 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system''s]')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON: one object for each session, on one line each')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('-V', '-V ', [CompletionResultType]::ParameterName, 'Print version')
            [CompletionResult]::new('--version', '--version', [CompletionResultType]::ParameterName, 'Print version')
            [CompletionResult]::new('ls', 'ls', [CompletionResultType]::ParameterValue, 'List sessions, newest first')
            [CompletionResult]::new('show', 'show', [CompletionResultType]::ParameterValue, 'Print the transcript that the model sees, or one block of it')
            [CompletionResult]::new('grep', 'grep', [CompletionResultType]::ParameterValue, 'Search the text of messages')
            [CompletionResult]::new('diff', 'diff', [CompletionResultType]::ParameterValue, 'Show what edits have changed, or compare two logs')
            [CompletionResult]::new('inspect', 'inspect', [CompletionResultType]::ParameterValue, 'Show a session''s size by event type, and the outcome of each turn')
            [CompletionResult]::new('diagnose', 'diagnose', [CompletionResultType]::ParameterValue, 'Find problems that prevent sessions from opening, now or after an upgrade')
            [CompletionResult]::new('repair', 'repair', [CompletionResultType]::ParameterValue, 'Repair the problems that diagnose finds')
            [CompletionResult]::new('mv', 'mv', [CompletionResultType]::ParameterValue, 'Give sessions another working directory')
            [CompletionResult]::new('compact', 'compact', [CompletionResultType]::ParameterValue, 'Shorten what the model sees to fit its context window')
            [CompletionResult]::new('edit', 'edit', [CompletionResultType]::ParameterValue, 'Edit the conversation as one document in your editor')
            [CompletionResult]::new('patch', 'patch', [CompletionResultType]::ParameterValue, 'Change a reply, its reasoning, a prompt, a tool result or a summary')
            [CompletionResult]::new('insert', 'insert', [CompletionResultType]::ParameterValue, 'Add an exchange between turns, or a block to a message')
            [CompletionResult]::new('drop', 'drop', [CompletionResultType]::ParameterValue, 'Remove blocks, messages, images, turns or pending prompts')
            [CompletionResult]::new('rewind', 'rewind', [CompletionResultType]::ParameterValue, 'Remove all turns after a given turn')
            [CompletionResult]::new('set', 'set', [CompletionResultType]::ParameterValue, 'Set the title, model, preset or archive state of a session')
            [CompletionResult]::new('fork', 'fork', [CompletionResultType]::ParameterValue, 'Copy a session, whole or up to a turn, to a new session')
            [CompletionResult]::new('batch', 'batch', [CompletionResultType]::ParameterValue, 'Apply a plan of edits to many sessions atomically')
            [CompletionResult]::new('bake', 'bake', [CompletionResultType]::ParameterValue, 'Write the text of patch events into their messages, so that no plugin is needed')
            [CompletionResult]::new('undo', 'undo', [CompletionResultType]::ParameterValue, 'Undo the last operation; repeat to undo earlier ones')
            [CompletionResult]::new('history', 'history', [CompletionResultType]::ParameterValue, 'List the operations on a session, or the versions of a block')
            [CompletionResult]::new('restore', 'restore', [CompletionResultType]::ParameterValue, 'Restore a version of a block, or a whole backup')
            [CompletionResult]::new('export', 'export', [CompletionResultType]::ParameterValue, 'Write a session as a web page, Markdown or a ZIP archive')
            [CompletionResult]::new('import', 'import', [CompletionResultType]::ParameterValue, 'Add a session from an archive, a log or a messages file')
            [CompletionResult]::new('redact', 'redact', [CompletionResultType]::ParameterValue, 'Remove a secret from every copy')
            [CompletionResult]::new('slim', 'slim', [CompletionResultType]::ParameterValue, 'Store the same conversation in fewer bytes')
            [CompletionResult]::new('rm', 'rm', [CompletionResultType]::ParameterValue, 'Move sessions to the trash, or delete them')
            [CompletionResult]::new('prune', 'prune', [CompletionResultType]::ParameterValue, 'Delete older backups')
            [CompletionResult]::new('completions', 'completions', [CompletionResultType]::ParameterValue, 'Print a completion script')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'forge;ls' {
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'Only the N most recently active sessions')
            [CompletionResult]::new('--limit', '--limit', [CompletionResultType]::ParameterName, 'Only the N most recently active sessions')
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'Only sessions active within AGE: 30m, 12h, 2d or 1w')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'DSH''s home [default: $DSH_HOME, else ~/.dsh]')
            [CompletionResult]::new('--root', '--root', [CompletionResultType]::ParameterName, 'The sessions directory to use instead of the home''s')
            [CompletionResult]::new('--lang', '--lang', [CompletionResultType]::ParameterName, 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system''s]')
            [CompletionResult]::new('--here', '--here', [CompletionResultType]::ParameterName, 'Only sessions whose working directory is the current one')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON: one object for each session, on one line each')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'forge;show' {
            [CompletionResult]::new('--session', '--session', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('--match', '--match', [CompletionResultType]::ParameterName, 'The one block that contains TEXT')
            [CompletionResult]::new('--kind', '--kind', [CompletionResultType]::ParameterName, 'Only a block of this kind: reply, reasoning, both, arguments, prompt, result, summary or context')
            [CompletionResult]::new('--seq', '--seq', [CompletionResultType]::ParameterName, 'With --block-index, the same as the address N.I')
            [CompletionResult]::new('--block-index', '--block-index', [CompletionResultType]::ParameterName, 'See --seq')
            [CompletionResult]::new('--fingerprint', '--fingerprint', [CompletionResultType]::ParameterName, 'Every block with this fingerprint of the reply-forge plugin')
            [CompletionResult]::new('--turns', '--turns', [CompletionResultType]::ParameterName, 'Only these turns: 3, 3..5, 3.. or ..5')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'DSH''s home [default: $DSH_HOME, else ~/.dsh]')
            [CompletionResult]::new('--root', '--root', [CompletionResultType]::ParameterName, 'The sessions directory to use instead of the home''s')
            [CompletionResult]::new('--lang', '--lang', [CompletionResultType]::ParameterName, 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system''s]')
            [CompletionResult]::new('--no-plugin', '--no-plugin', [CompletionResultType]::ParameterName, 'Ignore patch events, as a DSH without the reply-forge plugin does')
            [CompletionResult]::new('--all', '--all', [CompletionResultType]::ParameterName, 'Include the messages that compaction has replaced')
            [CompletionResult]::new('--markdown', '--markdown', [CompletionResultType]::ParameterName, 'Print Markdown')
            [CompletionResult]::new('--full', '--full', [CompletionResultType]::ParameterName, 'At a terminal, do not fold the system prompt and long tool calls and results')
            [CompletionResult]::new('--no-pager', '--no-pager', [CompletionResultType]::ParameterName, 'At a terminal, do not use a pager')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON: one object for each session, on one line each')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'forge;grep' {
            [CompletionResult]::new('--session', '--session', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('--kind', '--kind', [CompletionResultType]::ParameterName, 'Only blocks of this kind: reply, reasoning, both, prompt, result, summary or context')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'DSH''s home [default: $DSH_HOME, else ~/.dsh]')
            [CompletionResult]::new('--root', '--root', [CompletionResultType]::ParameterName, 'The sessions directory to use instead of the home''s')
            [CompletionResult]::new('--lang', '--lang', [CompletionResultType]::ParameterName, 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system''s]')
            [CompletionResult]::new('-F', '-F ', [CompletionResultType]::ParameterName, 'Treat PATTERN as literal text')
            [CompletionResult]::new('--fixed-strings', '--fixed-strings', [CompletionResultType]::ParameterName, 'Treat PATTERN as literal text')
            [CompletionResult]::new('-i', '-i', [CompletionResultType]::ParameterName, 'Ignore case')
            [CompletionResult]::new('--ignore-case', '--ignore-case', [CompletionResultType]::ParameterName, 'Ignore case')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON: one object for each session, on one line each')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'forge;diff' {
            [CompletionResult]::new('--session', '--session', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'DSH''s home [default: $DSH_HOME, else ~/.dsh]')
            [CompletionResult]::new('--root', '--root', [CompletionResultType]::ParameterName, 'The sessions directory to use instead of the home''s')
            [CompletionResult]::new('--lang', '--lang', [CompletionResultType]::ParameterName, 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system''s]')
            [CompletionResult]::new('--exit-code', '--exit-code', [CompletionResultType]::ParameterName, 'Exit with 1 if there are differences')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON: one object for each session, on one line each')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'forge;inspect' {
            [CompletionResult]::new('--session', '--session', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('--turns', '--turns', [CompletionResultType]::ParameterName, 'The number of most recent turns to list; JSON includes all turns')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'DSH''s home [default: $DSH_HOME, else ~/.dsh]')
            [CompletionResult]::new('--root', '--root', [CompletionResultType]::ParameterName, 'The sessions directory to use instead of the home''s')
            [CompletionResult]::new('--lang', '--lang', [CompletionResultType]::ParameterName, 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system''s]')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON: one object for each session, on one line each')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'forge;diagnose' {
            [CompletionResult]::new('--session', '--session', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('--error', '--error', [CompletionResultType]::ParameterName, 'Find the session and the problem from DSH''s error message, or from stdin for -')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'DSH''s home [default: $DSH_HOME, else ~/.dsh]')
            [CompletionResult]::new('--root', '--root', [CompletionResultType]::ParameterName, 'The sessions directory to use instead of the home''s')
            [CompletionResult]::new('--lang', '--lang', [CompletionResultType]::ParameterName, 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system''s]')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Print the details of each session, as with SESSION, instead of one line')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Print the details of each session, as with SESSION, instead of one line')
            [CompletionResult]::new('--strict', '--strict', [CompletionResultType]::ParameterName, 'Also exit with 1 if a session has an advisory')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON: one object for each session, on one line each')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'forge;repair' {
            [CompletionResult]::new('--session', '--session', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('--cwd', '--cwd', [CompletionResultType]::ParameterName, 'The working directory of a session that has lost its header')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'DSH''s home [default: $DSH_HOME, else ~/.dsh]')
            [CompletionResult]::new('--root', '--root', [CompletionResultType]::ParameterName, 'The sessions directory to use instead of the home''s')
            [CompletionResult]::new('--lang', '--lang', [CompletionResultType]::ParameterName, 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system''s]')
            [CompletionResult]::new('--apply', '--apply', [CompletionResultType]::ParameterName, 'Write the repairs')
            [CompletionResult]::new('--salvage', '--salvage', [CompletionResultType]::ParameterName, 'Also repair logs that have lost data, retaining all remaining content')
            [CompletionResult]::new('--set-aside', '--set-aside', [CompletionResultType]::ParameterName, 'Also rename files that are beyond repair and keep DSH from starting; a log of a newer format only if it is named')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Print the details of each session, as with SESSION, instead of one line')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Print the details of each session, as with SESSION, instead of one line')
            [CompletionResult]::new('--strict', '--strict', [CompletionResultType]::ParameterName, 'Also exit with 1 if a session has an advisory')
            [CompletionResult]::new('--all', '--all', [CompletionResultType]::ParameterName, 'Every session, as without SESSION')
            [CompletionResult]::new('--yes', '--yes', [CompletionResultType]::ParameterName, 'Ignored; accepted for compatibility with the plugin''s scripts')
            [CompletionResult]::new('--wait', '--wait', [CompletionResultType]::ParameterName, 'Wait until DSH releases the session')
            [CompletionResult]::new('--allow-running', '--allow-running', [CompletionResultType]::ParameterName, 'Write although a DSH process uses this home; the session lock is still required')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON: one object for each session, on one line each')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'forge;mv' {
            [CompletionResult]::new('--from', '--from', [CompletionResultType]::ParameterName, 'Move every session at or below OLD, so that OLD/x becomes DIR/x; OLD may be a path of another system')
            [CompletionResult]::new('--to', '--to', [CompletionResultType]::ParameterName, 'The new working directory, which must exist')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'DSH''s home [default: $DSH_HOME, else ~/.dsh]')
            [CompletionResult]::new('--root', '--root', [CompletionResultType]::ParameterName, 'The sessions directory to use instead of the home''s')
            [CompletionResult]::new('--lang', '--lang', [CompletionResultType]::ParameterName, 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system''s]')
            [CompletionResult]::new('--apply', '--apply', [CompletionResultType]::ParameterName, 'Write the changes')
            [CompletionResult]::new('--wait', '--wait', [CompletionResultType]::ParameterName, 'Wait until DSH has exited')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON: one object for each session, on one line each')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'forge;compact' {
            [CompletionResult]::new('--max-tokens', '--max-tokens', [CompletionResultType]::ParameterName, 'The limit for what the model sees, by DSH''s token meter')
            [CompletionResult]::new('--summary-file', '--summary-file', [CompletionResultType]::ParameterName, 'Replace the oldest turns with the text of FILE, or of stdin for -')
            [CompletionResult]::new('--session', '--session', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'Write the result to a new FILE instead of changing the log')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'Write the result to a new FILE instead of changing the log')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'DSH''s home [default: $DSH_HOME, else ~/.dsh]')
            [CompletionResult]::new('--root', '--root', [CompletionResultType]::ParameterName, 'The sessions directory to use instead of the home''s')
            [CompletionResult]::new('--lang', '--lang', [CompletionResultType]::ParameterName, 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system''s]')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Print the diff and write nothing')
            [CompletionResult]::new('--wait', '--wait', [CompletionResultType]::ParameterName, 'Wait until DSH releases the session')
            [CompletionResult]::new('--allow-running', '--allow-running', [CompletionResultType]::ParameterName, 'Write although a DSH process uses this home; the session lock is still required')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON: one object for each session, on one line each')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'forge;edit' {
            [CompletionResult]::new('--turns', '--turns', [CompletionResultType]::ParameterName, 'Only these turns: 3, 3..5, 3.., ..5, or .. for all [default: the last 50, or fewer if they are large]')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'Apply the edited document in FILE, or in stdin for -, without an editor')
            [CompletionResult]::new('--mode', '--mode', [CompletionResultType]::ParameterName, 'How to write the changed texts')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'Write the result to a new FILE instead of changing the log')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'Write the result to a new FILE instead of changing the log')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'DSH''s home [default: $DSH_HOME, else ~/.dsh]')
            [CompletionResult]::new('--root', '--root', [CompletionResultType]::ParameterName, 'The sessions directory to use instead of the home''s')
            [CompletionResult]::new('--lang', '--lang', [CompletionResultType]::ParameterName, 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system''s]')
            [CompletionResult]::new('--print', '--print', [CompletionResultType]::ParameterName, 'Print the document instead of opening an editor')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Print the diff and write nothing')
            [CompletionResult]::new('--wait', '--wait', [CompletionResultType]::ParameterName, 'Wait until DSH releases the session')
            [CompletionResult]::new('--allow-running', '--allow-running', [CompletionResultType]::ParameterName, 'Write although a DSH process uses this home; the session lock is still required')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON: one object for each session, on one line each')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'forge;patch' {
            [CompletionResult]::new('--session', '--session', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('--text', '--text', [CompletionResultType]::ParameterName, 'The new text')
            [CompletionResult]::new('--text-file', '--text-file', [CompletionResultType]::ParameterName, 'Read the new text from FILE, or from stdin for -')
            [CompletionResult]::new('--replace', '--replace', [CompletionResultType]::ParameterName, 'Replace every OLD in the block with NEW')
            [CompletionResult]::new('--expect', '--expect', [CompletionResultType]::ParameterName, 'Fail unless the block has exactly TEXT')
            [CompletionResult]::new('--mode', '--mode', [CompletionResultType]::ParameterName, 'How to write the edit')
            [CompletionResult]::new('--match', '--match', [CompletionResultType]::ParameterName, 'The one block that contains TEXT')
            [CompletionResult]::new('--kind', '--kind', [CompletionResultType]::ParameterName, 'Only a block of this kind: reply, reasoning, both, arguments, prompt, result, summary or context')
            [CompletionResult]::new('--seq', '--seq', [CompletionResultType]::ParameterName, 'With --block-index, the same as the address N.I')
            [CompletionResult]::new('--block-index', '--block-index', [CompletionResultType]::ParameterName, 'See --seq')
            [CompletionResult]::new('--fingerprint', '--fingerprint', [CompletionResultType]::ParameterName, 'Every block with this fingerprint of the reply-forge plugin')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'Write the result to a new FILE instead of changing the log')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'Write the result to a new FILE instead of changing the log')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'DSH''s home [default: $DSH_HOME, else ~/.dsh]')
            [CompletionResult]::new('--root', '--root', [CompletionResultType]::ParameterName, 'The sessions directory to use instead of the home''s')
            [CompletionResult]::new('--lang', '--lang', [CompletionResultType]::ParameterName, 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system''s]')
            [CompletionResult]::new('--all', '--all', [CompletionResultType]::ParameterName, 'With --replace: in every block that the model sees, or in those of --kind')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Print the diff and write nothing')
            [CompletionResult]::new('--wait', '--wait', [CompletionResultType]::ParameterName, 'Wait until DSH releases the session')
            [CompletionResult]::new('--allow-running', '--allow-running', [CompletionResultType]::ParameterName, 'Write although a DSH process uses this home; the session lock is still required')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON: one object for each session, on one line each')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'forge;insert' {
            [CompletionResult]::new('--after-turn', '--after-turn', [CompletionResultType]::ParameterName, 'Insert exchanges after this turn: a number from `forge show`, 0 for the start, or `last`')
            [CompletionResult]::new('--prompt', '--prompt', [CompletionResultType]::ParameterName, 'The user''s text of the exchange')
            [CompletionResult]::new('--reply', '--reply', [CompletionResultType]::ParameterName, 'The model''s text of the exchange')
            [CompletionResult]::new('--reasoning', '--reasoning', [CompletionResultType]::ParameterName, 'The reasoning of the reply or, with --before, a new reasoning block')
            [CompletionResult]::new('--messages', '--messages', [CompletionResultType]::ParameterName, 'Read the exchanges from FILE, or from stdin for -')
            [CompletionResult]::new('--before', '--before', [CompletionResultType]::ParameterName, 'Insert a block before this one; the index after a message''s last block appends. Can be repeated')
            [CompletionResult]::new('--text', '--text', [CompletionResultType]::ParameterName, 'With --before, a new text block')
            [CompletionResult]::new('--session', '--session', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'Write the result to a new FILE instead of changing the log')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'Write the result to a new FILE instead of changing the log')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'DSH''s home [default: $DSH_HOME, else ~/.dsh]')
            [CompletionResult]::new('--root', '--root', [CompletionResultType]::ParameterName, 'The sessions directory to use instead of the home''s')
            [CompletionResult]::new('--lang', '--lang', [CompletionResultType]::ParameterName, 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system''s]')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Print the diff and write nothing')
            [CompletionResult]::new('--wait', '--wait', [CompletionResultType]::ParameterName, 'Wait until DSH releases the session')
            [CompletionResult]::new('--allow-running', '--allow-running', [CompletionResultType]::ParameterName, 'Write although a DSH process uses this home; the session lock is still required')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON: one object for each session, on one line each')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'forge;drop' {
            [CompletionResult]::new('--turn', '--turn', [CompletionResultType]::ParameterName, 'A turn or range to remove, such as 4, 2..4 or last; can be repeated')
            [CompletionResult]::new('--message', '--message', [CompletionResultType]::ParameterName, 'A whole message to remove: 42 for the blocks 42.0, 42.1 and so on; can be repeated')
            [CompletionResult]::new('--session', '--session', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'Write the result to a new FILE instead of changing the log')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'Write the result to a new FILE instead of changing the log')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'DSH''s home [default: $DSH_HOME, else ~/.dsh]')
            [CompletionResult]::new('--root', '--root', [CompletionResultType]::ParameterName, 'The sessions directory to use instead of the home''s')
            [CompletionResult]::new('--lang', '--lang', [CompletionResultType]::ParameterName, 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system''s]')
            [CompletionResult]::new('--images', '--images', [CompletionResultType]::ParameterName, 'Remove every image that the model sees')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Print the diff and write nothing')
            [CompletionResult]::new('--wait', '--wait', [CompletionResultType]::ParameterName, 'Wait until DSH releases the session')
            [CompletionResult]::new('--allow-running', '--allow-running', [CompletionResultType]::ParameterName, 'Write although a DSH process uses this home; the session lock is still required')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON: one object for each session, on one line each')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'forge;rewind' {
            [CompletionResult]::new('--to-turn', '--to-turn', [CompletionResultType]::ParameterName, 'The last turn to keep; 0 keeps none')
            [CompletionResult]::new('--session', '--session', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'Write the result to a new FILE instead of changing the log')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'Write the result to a new FILE instead of changing the log')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'DSH''s home [default: $DSH_HOME, else ~/.dsh]')
            [CompletionResult]::new('--root', '--root', [CompletionResultType]::ParameterName, 'The sessions directory to use instead of the home''s')
            [CompletionResult]::new('--lang', '--lang', [CompletionResultType]::ParameterName, 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system''s]')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Print the diff and write nothing')
            [CompletionResult]::new('--wait', '--wait', [CompletionResultType]::ParameterName, 'Wait until DSH releases the session')
            [CompletionResult]::new('--allow-running', '--allow-running', [CompletionResultType]::ParameterName, 'Write although a DSH process uses this home; the session lock is still required')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON: one object for each session, on one line each')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'forge;set' {
            [CompletionResult]::new('--title', '--title', [CompletionResultType]::ParameterName, 'The title in DSH''s list, up to 80 bytes')
            [CompletionResult]::new('--model', '--model', [CompletionResultType]::ParameterName, 'The model of the next request')
            [CompletionResult]::new('--preset', '--preset', [CompletionResultType]::ParameterName, 'The agent preset with which DSH resumes the session')
            [CompletionResult]::new('--archived', '--archived', [CompletionResultType]::ParameterName, 'Archive or unarchive the session')
            [CompletionResult]::new('--session', '--session', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'Write the result to a new FILE instead of changing the log')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'Write the result to a new FILE instead of changing the log')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'DSH''s home [default: $DSH_HOME, else ~/.dsh]')
            [CompletionResult]::new('--root', '--root', [CompletionResultType]::ParameterName, 'The sessions directory to use instead of the home''s')
            [CompletionResult]::new('--lang', '--lang', [CompletionResultType]::ParameterName, 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system''s]')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Print the diff and write nothing')
            [CompletionResult]::new('--wait', '--wait', [CompletionResultType]::ParameterName, 'Wait until DSH releases the session')
            [CompletionResult]::new('--allow-running', '--allow-running', [CompletionResultType]::ParameterName, 'Write although a DSH process uses this home; the session lock is still required')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON: one object for each session, on one line each')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'forge;fork' {
            [CompletionResult]::new('--to-turn', '--to-turn', [CompletionResultType]::ParameterName, 'The last turn to copy [default: all turns]')
            [CompletionResult]::new('--title', '--title', [CompletionResultType]::ParameterName, 'The title of the fork [default: that of the original]')
            [CompletionResult]::new('--session', '--session', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'DSH''s home [default: $DSH_HOME, else ~/.dsh]')
            [CompletionResult]::new('--root', '--root', [CompletionResultType]::ParameterName, 'The sessions directory to use instead of the home''s')
            [CompletionResult]::new('--lang', '--lang', [CompletionResultType]::ParameterName, 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system''s]')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Check the request and write nothing')
            [CompletionResult]::new('--wait', '--wait', [CompletionResultType]::ParameterName, 'Wait until DSH releases the session')
            [CompletionResult]::new('--allow-running', '--allow-running', [CompletionResultType]::ParameterName, 'Write although a DSH process uses this home; the session lock is still required')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON: one object for each session, on one line each')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'forge;batch' {
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'DSH''s home [default: $DSH_HOME, else ~/.dsh]')
            [CompletionResult]::new('--root', '--root', [CompletionResultType]::ParameterName, 'The sessions directory to use instead of the home''s')
            [CompletionResult]::new('--lang', '--lang', [CompletionResultType]::ParameterName, 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system''s]')
            [CompletionResult]::new('--check', '--check', [CompletionResultType]::ParameterName, 'Write nothing, and exit with 1 if the plan would change anything')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Print the diffs and write nothing')
            [CompletionResult]::new('--wait', '--wait', [CompletionResultType]::ParameterName, 'Wait until DSH releases the session')
            [CompletionResult]::new('--allow-running', '--allow-running', [CompletionResultType]::ParameterName, 'Write although a DSH process uses this home; the session lock is still required')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON: one object for each session, on one line each')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'forge;bake' {
            [CompletionResult]::new('--session', '--session', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'Write the result to a new FILE instead of changing the log')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'Write the result to a new FILE instead of changing the log')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'DSH''s home [default: $DSH_HOME, else ~/.dsh]')
            [CompletionResult]::new('--root', '--root', [CompletionResultType]::ParameterName, 'The sessions directory to use instead of the home''s')
            [CompletionResult]::new('--lang', '--lang', [CompletionResultType]::ParameterName, 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system''s]')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Print the diff and write nothing')
            [CompletionResult]::new('--wait', '--wait', [CompletionResultType]::ParameterName, 'Wait until DSH releases the session')
            [CompletionResult]::new('--allow-running', '--allow-running', [CompletionResultType]::ParameterName, 'Write although a DSH process uses this home; the session lock is still required')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON: one object for each session, on one line each')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'forge;undo' {
            [CompletionResult]::new('--session', '--session', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'Write the result to a new FILE instead of changing the log')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'Write the result to a new FILE instead of changing the log')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'DSH''s home [default: $DSH_HOME, else ~/.dsh]')
            [CompletionResult]::new('--root', '--root', [CompletionResultType]::ParameterName, 'The sessions directory to use instead of the home''s')
            [CompletionResult]::new('--lang', '--lang', [CompletionResultType]::ParameterName, 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system''s]')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Print the diff and write nothing')
            [CompletionResult]::new('--wait', '--wait', [CompletionResultType]::ParameterName, 'Wait until DSH releases the session')
            [CompletionResult]::new('--allow-running', '--allow-running', [CompletionResultType]::ParameterName, 'Write although a DSH process uses this home; the session lock is still required')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON: one object for each session, on one line each')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'forge;history' {
            [CompletionResult]::new('--session', '--session', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('--match', '--match', [CompletionResultType]::ParameterName, 'The one block that contains TEXT')
            [CompletionResult]::new('--kind', '--kind', [CompletionResultType]::ParameterName, 'Only a block of this kind: reply, reasoning, both, arguments, prompt, result, summary or context')
            [CompletionResult]::new('--seq', '--seq', [CompletionResultType]::ParameterName, 'With --block-index, the same as the address N.I')
            [CompletionResult]::new('--block-index', '--block-index', [CompletionResultType]::ParameterName, 'See --seq')
            [CompletionResult]::new('--fingerprint', '--fingerprint', [CompletionResultType]::ParameterName, 'Every block with this fingerprint of the reply-forge plugin')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'DSH''s home [default: $DSH_HOME, else ~/.dsh]')
            [CompletionResult]::new('--root', '--root', [CompletionResultType]::ParameterName, 'The sessions directory to use instead of the home''s')
            [CompletionResult]::new('--lang', '--lang', [CompletionResultType]::ParameterName, 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system''s]')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON: one object for each session, on one line each')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'forge;restore' {
            [CompletionResult]::new('--session', '--session', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('--to', '--to', [CompletionResultType]::ParameterName, 'Make this version of BLOCK current, as a new edit; 0 is the original')
            [CompletionResult]::new('--backup', '--backup', [CompletionResultType]::ParameterName, 'Restore this whole backup: a path, or a name from `forge history`')
            [CompletionResult]::new('--mode', '--mode', [CompletionResultType]::ParameterName, 'How to write the edit')
            [CompletionResult]::new('--match', '--match', [CompletionResultType]::ParameterName, 'The one block that contains TEXT')
            [CompletionResult]::new('--kind', '--kind', [CompletionResultType]::ParameterName, 'Only a block of this kind: reply, reasoning, both, arguments, prompt, result, summary or context')
            [CompletionResult]::new('--seq', '--seq', [CompletionResultType]::ParameterName, 'With --block-index, the same as the address N.I')
            [CompletionResult]::new('--block-index', '--block-index', [CompletionResultType]::ParameterName, 'See --seq')
            [CompletionResult]::new('--fingerprint', '--fingerprint', [CompletionResultType]::ParameterName, 'Every block with this fingerprint of the reply-forge plugin')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'Write the result to a new FILE instead of changing the log')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'Write the result to a new FILE instead of changing the log')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'DSH''s home [default: $DSH_HOME, else ~/.dsh]')
            [CompletionResult]::new('--root', '--root', [CompletionResultType]::ParameterName, 'The sessions directory to use instead of the home''s')
            [CompletionResult]::new('--lang', '--lang', [CompletionResultType]::ParameterName, 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system''s]')
            [CompletionResult]::new('--discard-later-turns', '--discard-later-turns', [CompletionResultType]::ParameterName, 'Restore the backup even if it lacks later turns')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Print the diff and write nothing')
            [CompletionResult]::new('--wait', '--wait', [CompletionResultType]::ParameterName, 'Wait until DSH releases the session')
            [CompletionResult]::new('--allow-running', '--allow-running', [CompletionResultType]::ParameterName, 'Write although a DSH process uses this home; the session lock is still required')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON: one object for each session, on one line each')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'forge;export' {
            [CompletionResult]::new('--session', '--session', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The file to create; its extension selects the format: .html, .md or .zip')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The file to create; its extension selects the format: .html, .md or .zip')
            [CompletionResult]::new('--secret-file', '--secret-file', [CompletionResultType]::ParameterName, 'Also mask the secrets in FILE, one a line or as in a .env file, or in stdin for -')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'DSH''s home [default: $DSH_HOME, else ~/.dsh]')
            [CompletionResult]::new('--root', '--root', [CompletionResultType]::ParameterName, 'The sessions directory to use instead of the home''s')
            [CompletionResult]::new('--lang', '--lang', [CompletionResultType]::ParameterName, 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system''s]')
            [CompletionResult]::new('--force', '--force', [CompletionResultType]::ParameterName, 'Replace FILE if it exists')
            [CompletionResult]::new('--keep-secrets', '--keep-secrets', [CompletionResultType]::ParameterName, 'Do not mask detected secrets')
            [CompletionResult]::new('--anonymize', '--anonymize', [CompletionResultType]::ParameterName, 'Also mask your user name and home directory')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON: one object for each session, on one line each')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'forge;import' {
            [CompletionResult]::new('--cwd', '--cwd', [CompletionResultType]::ParameterName, 'The working directory [default: that of the session if it exists here, else the current directory]')
            [CompletionResult]::new('--title', '--title', [CompletionResultType]::ParameterName, 'The title [default: that of the session]')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'DSH''s home [default: $DSH_HOME, else ~/.dsh]')
            [CompletionResult]::new('--root', '--root', [CompletionResultType]::ParameterName, 'The sessions directory to use instead of the home''s')
            [CompletionResult]::new('--lang', '--lang', [CompletionResultType]::ParameterName, 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system''s]')
            [CompletionResult]::new('--new-id', '--new-id', [CompletionResultType]::ParameterName, 'Give the session and its subagents new ids, to import a session that the home already has')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Check the request and write nothing')
            [CompletionResult]::new('--wait', '--wait', [CompletionResultType]::ParameterName, 'Wait until DSH has exited')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON: one object for each session, on one line each')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'forge;redact' {
            [CompletionResult]::new('--session', '--session', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('--secret-file', '--secret-file', [CompletionResultType]::ParameterName, 'Read the secrets from FILE, one a line or as in a .env file, or from stdin for -')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'DSH''s home [default: $DSH_HOME, else ~/.dsh]')
            [CompletionResult]::new('--root', '--root', [CompletionResultType]::ParameterName, 'The sessions directory to use instead of the home''s')
            [CompletionResult]::new('--lang', '--lang', [CompletionResultType]::ParameterName, 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system''s]')
            [CompletionResult]::new('--detect', '--detect', [CompletionResultType]::ParameterName, 'Look for API keys, tokens and private keys by their form')
            [CompletionResult]::new('--include-uncertain', '--include-uncertain', [CompletionResultType]::ParameterName, 'Also remove what --detect lists as uncertain, such as a random value assigned to API_TOKEN')
            [CompletionResult]::new('--whole-word', '--whole-word', [CompletionResultType]::ParameterName, 'Accept short secrets such as a name, and match them only as whole words')
            [CompletionResult]::new('--apply', '--apply', [CompletionResultType]::ParameterName, 'Replace each with [REDACTED]')
            [CompletionResult]::new('--wait', '--wait', [CompletionResultType]::ParameterName, 'Wait until DSH releases the session')
            [CompletionResult]::new('--allow-running', '--allow-running', [CompletionResultType]::ParameterName, 'Write although a DSH process uses this home; the session lock is still required')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON: one object for each session, on one line each')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'forge;slim' {
            [CompletionResult]::new('--session', '--session', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'DSH''s home [default: $DSH_HOME, else ~/.dsh]')
            [CompletionResult]::new('--root', '--root', [CompletionResultType]::ParameterName, 'The sessions directory to use instead of the home''s')
            [CompletionResult]::new('--lang', '--lang', [CompletionResultType]::ParameterName, 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system''s]')
            [CompletionResult]::new('--apply', '--apply', [CompletionResultType]::ParameterName, 'Write the smaller logs')
            [CompletionResult]::new('--discard-compacted', '--discard-compacted', [CompletionResultType]::ParameterName, 'Also remove the messages that compaction has replaced, which then leave the chat')
            [CompletionResult]::new('--wait', '--wait', [CompletionResultType]::ParameterName, 'Wait until DSH releases the session')
            [CompletionResult]::new('--allow-running', '--allow-running', [CompletionResultType]::ParameterName, 'Write although a DSH process uses this home; the session lock is still required')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON: one object for each session, on one line each')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'forge;rm' {
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'DSH''s home [default: $DSH_HOME, else ~/.dsh]')
            [CompletionResult]::new('--root', '--root', [CompletionResultType]::ParameterName, 'The sessions directory to use instead of the home''s')
            [CompletionResult]::new('--lang', '--lang', [CompletionResultType]::ParameterName, 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system''s]')
            [CompletionResult]::new('--purge', '--purge', [CompletionResultType]::ParameterName, 'Delete permanently, with backups, history and unshared attachments; SESSION may be in the trash')
            [CompletionResult]::new('--apply', '--apply', [CompletionResultType]::ParameterName, 'Write the changes')
            [CompletionResult]::new('-y', '-y', [CompletionResultType]::ParameterName, 'Do not ask before a purge')
            [CompletionResult]::new('--yes', '--yes', [CompletionResultType]::ParameterName, 'Do not ask before a purge')
            [CompletionResult]::new('--list', '--list', [CompletionResultType]::ParameterName, 'List the sessions in the trash')
            [CompletionResult]::new('--wait', '--wait', [CompletionResultType]::ParameterName, 'Wait until DSH has exited')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON: one object for each session, on one line each')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'forge;prune' {
            [CompletionResult]::new('--session', '--session', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'The same as SESSION')
            [CompletionResult]::new('--keep', '--keep', [CompletionResultType]::ParameterName, 'The number of newest backups to retain for each session')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'DSH''s home [default: $DSH_HOME, else ~/.dsh]')
            [CompletionResult]::new('--root', '--root', [CompletionResultType]::ParameterName, 'The sessions directory to use instead of the home''s')
            [CompletionResult]::new('--lang', '--lang', [CompletionResultType]::ParameterName, 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system''s]')
            [CompletionResult]::new('--generations', '--generations', [CompletionResultType]::ParameterName, 'Also delete the logs in older formats that contain nothing that the live log lacks')
            [CompletionResult]::new('--apply', '--apply', [CompletionResultType]::ParameterName, 'Delete the files')
            [CompletionResult]::new('--everything', '--everything', [CompletionResultType]::ParameterName, 'Retain only the newest N backups, without exceptions')
            [CompletionResult]::new('--wait', '--wait', [CompletionResultType]::ParameterName, 'Wait until DSH releases the session')
            [CompletionResult]::new('--allow-running', '--allow-running', [CompletionResultType]::ParameterName, 'Write although a DSH process uses this home; the session lock is still required')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON: one object for each session, on one line each')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'forge;completions' {
            [CompletionResult]::new('--name', '--name', [CompletionResultType]::ParameterName, 'The name that forge is installed under')
            [CompletionResult]::new('--home', '--home', [CompletionResultType]::ParameterName, 'DSH''s home [default: $DSH_HOME, else ~/.dsh]')
            [CompletionResult]::new('--root', '--root', [CompletionResultType]::ParameterName, 'The sessions directory to use instead of the home''s')
            [CompletionResult]::new('--lang', '--lang', [CompletionResultType]::ParameterName, 'The language of the text: en or zh-CN [default: $FORGE_LANG, else the system''s]')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print JSON: one object for each session, on one line each')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'forge;help' {
            [CompletionResult]::new('ls', 'ls', [CompletionResultType]::ParameterValue, 'List sessions, newest first')
            [CompletionResult]::new('show', 'show', [CompletionResultType]::ParameterValue, 'Print the transcript that the model sees, or one block of it')
            [CompletionResult]::new('grep', 'grep', [CompletionResultType]::ParameterValue, 'Search the text of messages')
            [CompletionResult]::new('diff', 'diff', [CompletionResultType]::ParameterValue, 'Show what edits have changed, or compare two logs')
            [CompletionResult]::new('inspect', 'inspect', [CompletionResultType]::ParameterValue, 'Show a session''s size by event type, and the outcome of each turn')
            [CompletionResult]::new('diagnose', 'diagnose', [CompletionResultType]::ParameterValue, 'Find problems that prevent sessions from opening, now or after an upgrade')
            [CompletionResult]::new('repair', 'repair', [CompletionResultType]::ParameterValue, 'Repair the problems that diagnose finds')
            [CompletionResult]::new('mv', 'mv', [CompletionResultType]::ParameterValue, 'Give sessions another working directory')
            [CompletionResult]::new('compact', 'compact', [CompletionResultType]::ParameterValue, 'Shorten what the model sees to fit its context window')
            [CompletionResult]::new('edit', 'edit', [CompletionResultType]::ParameterValue, 'Edit the conversation as one document in your editor')
            [CompletionResult]::new('patch', 'patch', [CompletionResultType]::ParameterValue, 'Change a reply, its reasoning, a prompt, a tool result or a summary')
            [CompletionResult]::new('insert', 'insert', [CompletionResultType]::ParameterValue, 'Add an exchange between turns, or a block to a message')
            [CompletionResult]::new('drop', 'drop', [CompletionResultType]::ParameterValue, 'Remove blocks, messages, images, turns or pending prompts')
            [CompletionResult]::new('rewind', 'rewind', [CompletionResultType]::ParameterValue, 'Remove all turns after a given turn')
            [CompletionResult]::new('set', 'set', [CompletionResultType]::ParameterValue, 'Set the title, model, preset or archive state of a session')
            [CompletionResult]::new('fork', 'fork', [CompletionResultType]::ParameterValue, 'Copy a session, whole or up to a turn, to a new session')
            [CompletionResult]::new('batch', 'batch', [CompletionResultType]::ParameterValue, 'Apply a plan of edits to many sessions atomically')
            [CompletionResult]::new('bake', 'bake', [CompletionResultType]::ParameterValue, 'Write the text of patch events into their messages, so that no plugin is needed')
            [CompletionResult]::new('undo', 'undo', [CompletionResultType]::ParameterValue, 'Undo the last operation; repeat to undo earlier ones')
            [CompletionResult]::new('history', 'history', [CompletionResultType]::ParameterValue, 'List the operations on a session, or the versions of a block')
            [CompletionResult]::new('restore', 'restore', [CompletionResultType]::ParameterValue, 'Restore a version of a block, or a whole backup')
            [CompletionResult]::new('export', 'export', [CompletionResultType]::ParameterValue, 'Write a session as a web page, Markdown or a ZIP archive')
            [CompletionResult]::new('import', 'import', [CompletionResultType]::ParameterValue, 'Add a session from an archive, a log or a messages file')
            [CompletionResult]::new('redact', 'redact', [CompletionResultType]::ParameterValue, 'Remove a secret from every copy')
            [CompletionResult]::new('slim', 'slim', [CompletionResultType]::ParameterValue, 'Store the same conversation in fewer bytes')
            [CompletionResult]::new('rm', 'rm', [CompletionResultType]::ParameterValue, 'Move sessions to the trash, or delete them')
            [CompletionResult]::new('prune', 'prune', [CompletionResultType]::ParameterValue, 'Delete older backups')
            [CompletionResult]::new('completions', 'completions', [CompletionResultType]::ParameterValue, 'Print a completion script')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'forge;help;ls' {
            break
        }
        'forge;help;show' {
            break
        }
        'forge;help;grep' {
            break
        }
        'forge;help;diff' {
            break
        }
        'forge;help;inspect' {
            break
        }
        'forge;help;diagnose' {
            break
        }
        'forge;help;repair' {
            break
        }
        'forge;help;mv' {
            break
        }
        'forge;help;compact' {
            break
        }
        'forge;help;edit' {
            break
        }
        'forge;help;patch' {
            break
        }
        'forge;help;insert' {
            break
        }
        'forge;help;drop' {
            break
        }
        'forge;help;rewind' {
            break
        }
        'forge;help;set' {
            break
        }
        'forge;help;fork' {
            break
        }
        'forge;help;batch' {
            break
        }
        'forge;help;bake' {
            break
        }
        'forge;help;undo' {
            break
        }
        'forge;help;history' {
            break
        }
        'forge;help;restore' {
            break
        }
        'forge;help;export' {
            break
        }
        'forge;help;import' {
            break
        }
        'forge;help;redact' {
            break
        }
        'forge;help;slim' {
            break
        }
        'forge;help;rm' {
            break
        }
        'forge;help;prune' {
            break
        }
        'forge;help;completions' {
            break
        }
        'forge;help;help' {
            break
        }
    })

    $completions.Where{ $_.CompletionText -like "$wordToComplete*" } |
        Sort-Object -Property ListItemText
}
