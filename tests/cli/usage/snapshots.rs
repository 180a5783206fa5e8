//! Snapshots of every command's text and JSON output. `INSTA_UPDATE=always cargo test snapshots` rewrites them.

use regex::{Captures, Regex};
use serde_json::Value;

use crate::fixtures::{Session, build_full_feature_session, build_simple_session};
use crate::sandbox::Sandbox;

/// Patterns of values that depend on the clock or the platform. The generated logs have times that begin with 170.
const FILTERS: [(&str, &str); 10] = [
    (r"--[\w~.-]+-damaged--", "[PROJECT]"),
    (r"\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d-\d{3}Z", "[STAMP]"),
    (r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", "[DATE AND TIME]"),
    (r"\b(17[1-9]\d{10}|1[89]\d{11}|[2-9]\d{12})\b", "[TIME]"),
    (r"session-[0-9a-f-]{36}", "[NEW ID]"),
    (r"undo [0-9a-f]{8}\b", "undo [NEW ID]"),
    (r"(?m)^[0-9a-f]{8}  ", "[NEW ID]  "),
    (r" +\d+d ago", " [AGE]"),
    (r"forge\.exe", "forge"),
    (r"(?m) +$", ""),
];

/// The commands of one snapshot, which run in order in one home.
pub struct Scenario {
    pub name: &'static str,
    pub commands: &'static [&'static str],
}

/// Defines `SCENARIOS`, and a test for each scenario.
macro_rules! define_scenarios {
    ($($name:ident: $commands:expr,)*) => {
        pub const SCENARIOS: &[Scenario] = &[$(Scenario { name: stringify!($name), commands: &$commands }),*];
        $(#[test]
        fn $name() {
            assert_snapshots(SCENARIOS.iter().find(|scenario| scenario.name == stringify!($name)).unwrap());
        })*
    };
}

define_scenarios! {
    ls: ["ls", "ls --since 1m"],
    show: ["show beta", "show alpha --turns 4..5", "show alpha --all --turns 1", "show alpha last", "show missing"],
    grep: ["grep -i 'REPLY [12]|pending 2'", "grep '2 + 2'"],
    diff: ["patch beta last --text new", "diff beta", "diff beta --exit-code"],
    inspect: ["inspect alpha"],
    patch: [
        "patch beta last --replace 2 two --dry-run",
        "patch beta last --text new",
        "patch beta last --text new",
        "patch beta last:prompt --text other -o copy.jsonl",
        "patch beta last --text other --expect absent",
    ],
    edit: ["edit beta --print --turns 1", "edit beta --file secrets.txt", "edit beta"],
    history: ["history beta", "patch beta last --text new", "history beta", "history beta last"],
    restore: ["patch beta last --text new", "restore beta last --to 0", "restore beta last --to 9"],
    undo: ["undo beta", "patch beta last --text new", "undo beta"],
    bake: ["bake beta", "patch alpha last --text new --mode append", "bake alpha"],
    rewind: ["rewind beta --to-turn 1", "rewind beta --to-turn 1"],
    drop: ["drop beta --turn 2", "drop alpha inbox.1", "drop beta --turn 9"],
    compact: [
        "compact beta --max-tokens 9000",
        "compact beta --max-tokens 1",
    ],
    insert: [
        "insert beta --after-turn 1 --prompt question --reply answer",
        "insert beta --before last --reasoning idea",
        "insert beta --after-turn 9 --prompt question --reply answer",
    ],
    fork: ["fork beta --dry-run", "fork alpha --to-turn 1 --title copy", "undo last", "fork beta --to-turn 9"],
    set: ["set beta --title new --model deepseek-official/model", "set beta --title new", "set beta --archived true", "diff beta", "history beta", "undo beta"],
    batch: ["batch plan.jsonl --check", "batch plan.jsonl", "batch plan.jsonl", "batch invalid-plan.jsonl"],
    diagnose: ["diagnose", "diagnose damaged/session.v4.jsonl"],
    repair: ["repair", "repair damaged/session.v4.jsonl", "repair damaged/session.v4.jsonl --apply"],
    mv: ["mv beta --to damaged", "mv --from /tmp --to damaged --apply", "undo beta", "mv beta --to missing"],
    redact: [
        "redact --detect",
        "redact --secret-file secrets.txt",
        "redact --secret-file secrets.txt --apply",
        "redact --secret-file secrets.txt",
    ],
    slim: ["slim alpha --discard-compacted", "slim alpha --discard-compacted --apply", "slim alpha", "history alpha", "prune --generations"],
    prune: ["patch beta last --text one", "patch beta last --text two", "patch beta last --text three", "prune --keep 1", "prune --keep 1 --apply"],
    export: ["export beta -o beta.md --secret-file secrets.txt", "export beta -o beta.md", "export alpha -o alpha.md --keep-secrets"],
    import: ["import damaged --cwd damaged --dry-run", "import damaged --cwd damaged", "import damaged", "undo session-damaged --dry-run"],
    rm: ["rm alpha", "rm alpha --purge", "rm alpha --purge --apply", "rm beta --apply", "rm beta", "import beta", "rm --list"],
    usage_error: ["rewind beta", "show"],
}

/// Creates the home of every scenario. Its logs are uncompressed, so that no size depends on the zstd version.
pub fn create_sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    let mut beta = build_simple_session(3, "beta", 2);
    beta.start_turn("the password is swordfish-42")
        .finish_turn("thought 3", "reply 2 again");
    for mut session in [
        build_full_feature_session(Session::new(4, "alpha"), ""),
        beta,
    ] {
        session.is_plain = true;
        sandbox.add_session(&session);
    }
    let mut damaged = build_simple_session(4, "damaged", 2);
    damaged.is_plain = true;
    damaged.rows.push(damaged.rows.last().unwrap().clone());
    sandbox.write_file("damaged/session.v4.jsonl", damaged.to_bytes());
    sandbox.write_file(
        "plan.jsonl",
        r#"{"op":"replace","session":"beta","old":"thought 1","new":"idea"}"#,
    );
    sandbox.write_file(
        "invalid-plan.jsonl",
        r#"{"op":"patch","session":"beta","block":"999.0","text":"new"}"#,
    );
    sandbox.write_file("secrets.txt", "swordfish-42");
    sandbox
}

/// Replaces the sandbox directory with `[DIR]`, and writes paths with forward slashes.
fn normalize_paths(sandbox: &Sandbox, text: &str) -> String {
    let text = text.replace(sandbox.dir().to_str().unwrap(), "[DIR]");
    let canonical_directory = sandbox.dir().canonicalize().unwrap();
    // The canonical form has a prefix on macOS (`/private`) and on Windows (`\\?\`).
    let prefixed_directory = canonical_directory
        .to_str()
        .unwrap()
        .replace(sandbox.dir().to_str().unwrap(), "[DIR]");
    let text = text.replace(&prefixed_directory, "[DIR]");
    let path_pattern = Regex::new(r"(\[DIR\]|damaged)\\\S+").unwrap();
    path_pattern
        .replace_all(&text, |captures: &Captures| captures[0].replace('\\', "/"))
        .into_owned()
}

fn normalize_json_paths(sandbox: &Sandbox, value: &mut Value) {
    match value {
        Value::String(text) if text.contains(['/', '\\']) => *text = normalize_paths(sandbox, text),
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| normalize_json_paths(sandbox, item)),
        Value::Object(members) => members
            .values_mut()
            .for_each(|member| normalize_json_paths(sandbox, member)),
        _ => {}
    }
}

/// Runs `scenario` in a new home, and returns each command with its output and exit status.
fn record_scenario(scenario: &Scenario, is_json: bool) -> String {
    let sandbox = create_sandbox();
    let mut transcript = String::new();
    for command in scenario.commands {
        let command = if is_json {
            format!("{command} --json")
        } else {
            command.to_string()
        };
        let run = sandbox.run(shlex::split(&command).unwrap());
        transcript += &format!("$ forge {command}\n");
        if is_json {
            for mut value in run.parse_json_lines() {
                normalize_json_paths(&sandbox, &mut value);
                transcript += &format!("{value:#}\n");
            }
        } else {
            transcript += &normalize_paths(&sandbox, &run.stdout);
        }
        if !run.stderr.is_empty() {
            transcript += &format!("[stderr]\n{}", normalize_paths(&sandbox, &run.stderr));
        }
        transcript += &format!("[exit status {}]\n\n", run.status.unwrap());
    }
    transcript
}

fn assert_snapshots(scenario: &Scenario) {
    insta::with_settings!({filters => FILTERS.to_vec(), prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(format!("{}_text", scenario.name), record_scenario(scenario, false));
        insta::assert_snapshot!(format!("{}_json", scenario.name), record_scenario(scenario, true));
    });
}

/// `completions` is exempt: the files in `completions/` are compared with its output.
#[test]
fn every_command_has_a_scenario() {
    let help = Sandbox::new().run(["--help"]).assert_success().stdout;
    let (command_list, _) = help.split_once("Options:\n").unwrap();
    let command_pattern = Regex::new(r"(?m)^  (\w+)").unwrap();
    let commands: Vec<_> = command_pattern.captures_iter(command_list).collect();
    assert!(commands.len() > 1, "{help}");
    for command in commands.iter().map(|captures| &captures[1]) {
        let has_scenario = SCENARIOS.iter().any(|scenario| scenario.name == command);
        assert!(
            has_scenario || matches!(command, "completions" | "help"),
            "`{command}` has no scenario"
        );
    }
}
