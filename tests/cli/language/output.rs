//! Runs the binary in Chinese.

use std::collections::BTreeSet;
use std::fs;
use std::sync::LazyLock;

use console::measure_text_width;
use regex::Regex;

use super::catalogs::list_english_phrases;
use crate::problems::Case;
use crate::sandbox::{Run, Sandbox, copy_tree, get_testdata_path, write_file};
use crate::usage::snapshots::{SCENARIOS, create_sandbox};

const PAGE_WIDTH: usize = 80;
const CHINESE_HELP_HEADING: &str = "用法:";

/// Matches a command, code or quoted identifier, which is the same in every language.
static CODE_PATTERN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"`[^`]*`|(?m)^(用法:)? +forge.*").unwrap());

fn run_in_language(sandbox: &Sandbox, language: &str, command: &str) -> Run {
    let mut command = sandbox.build_command(shlex::split(command).unwrap());
    Run::from_command(command.env("FORGE_LANG", language))
}

fn run_in_chinese(sandbox: &Sandbox, command: &str) -> String {
    let run = run_in_language(sandbox, "zh-CN", command);
    run.stdout + &run.stderr
}

/// Asserts that no line of `outputs` contains the English text of one of forge's messages.
fn assert_no_english_message(outputs: &[String]) {
    let phrases = aho_corasick::AhoCorasick::new(list_english_phrases()).unwrap();
    let mut english_lines = BTreeSet::new();
    for mut line in outputs.iter().flat_map(|output| output.lines()) {
        // In a line of a diff, the text after the label is that of the log.
        if line.starts_with("+ ") || line.starts_with("- ") {
            line = line.split(": ").next().unwrap();
        }
        if let Some(phrase) = phrases.find(line) {
            english_lines.insert(format!("{:?} in {line}", &line[phrase.range()]));
        }
    }
    assert!(english_lines.is_empty(), "{english_lines:#?}");
}

#[test]
fn option_overrides_variable_which_overrides_locale() {
    let sandbox = Sandbox::new();
    let is_chinese = |arguments: &[&str], variables: &[(&str, &str)]| {
        let mut command = sandbox.build_command(arguments);
        let run = Run::from_command(
            command
                .env_remove("FORGE_LANG")
                .envs(variables.iter().copied()),
        );
        run.stdout.contains(CHINESE_HELP_HEADING) || run.stderr.contains("没有会话")
    };
    assert!(is_chinese(
        &["ls", "--lang", "zh-cn"],
        &[("FORGE_LANG", "en")]
    ));
    assert!(is_chinese(
        &["--help", "--lang=zh-CN"],
        &[("FORGE_LANG", "en")]
    ));
    assert!(!is_chinese(
        &["--lang", "en", "ls"],
        &[("FORGE_LANG", "zh-CN")]
    ));
    assert!(is_chinese(
        &["ls"],
        &[("FORGE_LANG", "zh-CN"), ("LC_ALL", "C")]
    ));
    assert!(!is_chinese(
        &["ls"],
        &[("FORGE_LANG", "en"), ("LC_ALL", "zh_CN")]
    ));
    assert!(is_chinese(&["help", "ls", "--lang", "zh-CN"], &[]));
    sandbox
        .run(["help", "ls", "--lang=en"])
        .assert_stdout_contains("Usage:");
    if cfg!(unix) {
        assert!(is_chinese(
            &["ls"],
            &[("LC_ALL", ""), ("LANG", "zh_CN.UTF-8")]
        ));
        assert!(is_chinese(
            &["ls"],
            &[("LC_MESSAGES", "zh_CN"), ("LANG", "en_US")]
        ));
        assert!(!is_chinese(
            &["ls"],
            &[("LC_ALL", "C"), ("LANG", "zh_CN"), ("LANGUAGE", "zh_CN")]
        ));
    }
    run_in_language(&sandbox, "cn", "ls").assert_stderr_contains("FORGE_LANG=cn");
    sandbox.assert_fails_unchanged(&["ls", "--lang", "fr"], 2, "USAGE");
}

#[test]
fn help_pages_have_no_english_and_fit_80_columns() {
    let sandbox = Sandbox::new();
    let english_pattern =
        Regex::new(r"\b[A-Za-z][a-z]+ [a-z]{2,}\b|\b[A-Z][a-z]+:|\[[a-z ]+:").unwrap();
    let overview = run_in_chinese(&sandbox, "--help");
    let mut commands = vec!["-h".to_string(), "--help".into(), "help help".into()];
    for captures in Regex::new(r"(?m)^  (\w+)  ")
        .unwrap()
        .captures_iter(&overview)
    {
        if &captures[1] != "help" {
            commands.extend(["-h", "--help"].map(|flag| format!("{} {flag}", &captures[1])));
        }
    }
    assert!(commands.contains(&"repair -h".into()), "{overview}");
    for command in commands {
        let page = run_in_language(&sandbox, "zh-CN", &command)
            .assert_success()
            .stdout;
        assert!(page.contains(CHINESE_HELP_HEADING), "{page}");
        for line in page.lines() {
            assert!(measure_text_width(line) <= PAGE_WIDTH, "{command}: {line}");
            assert!(
                !english_pattern.is_match(&CODE_PATTERN.replace_all(line, "")),
                "{command}: {line}"
            );
        }
    }
}

#[test]
fn parse_errors_are_translated_and_exit_with_2() {
    let sandbox = Sandbox::new();
    let cases = [
        ("shwo", "show"),
        ("ls --hree", "是不是 --here"),
        ("rewind last", "缺少必需的参数：--to-turn <N>"),
        ("rewind last --to-turn x", "非负整数"),
        ("rewind last --to-turn 99999999999", "非负整数"),
        ("rewind last --to-turn", "需要一个值"),
        ("ls --here --here", "只能指定一次"),
        ("show last --markdown --turns x", "轮次应写成"),
        ("drop last --turn 5..3", "应为轮次或轮次范围"),
        ("undo last --dry-run -o a", "同时使用"),
        ("patch last --mode x", "auto、append、rewrite"),
    ];
    for (command, expected) in cases {
        run_in_language(&sandbox, "zh-CN", command)
            .assert_exit_status(2)
            .assert_stderr_contains(expected);
    }
}

#[test]
fn reports_of_every_command_have_no_english_message() {
    let mut outputs = Vec::new();
    for scenario in SCENARIOS {
        let sandbox = create_sandbox();
        for command in scenario.commands.iter().chain(&["history beta"]) {
            outputs.push(run_in_chinese(&sandbox, command));
        }
    }
    assert_no_english_message(&outputs);
}

#[test]
fn json_is_equal_in_both_languages() {
    let time_or_id_pattern =
        Regex::new(r"\d{4}-\d\d-\d\d[T ][\d:.-]+|\b\d{13}\b|[0-9a-f]{8}-[0-9a-f-]{27}").unwrap();
    for scenario in SCENARIOS {
        let sandbox = create_sandbox();
        let initial_files = sandbox.read_files();
        let [english, chinese] = ["en", "zh-CN"].map(|language| {
            fs::remove_dir_all(sandbox.dir()).unwrap();
            fs::create_dir_all(sandbox.path("tmp")).unwrap();
            for (path, bytes) in &initial_files {
                write_file(&sandbox.dir().join(path), bytes);
            }
            let mut transcript = String::new();
            for command in scenario.commands.iter().chain(&["history beta"]) {
                transcript +=
                    &run_in_language(&sandbox, language, &format!("{command} --json")).stdout;
            }
            time_or_id_pattern.replace_all(&transcript, "").into_owned()
        });
        assert!(english.contains(r#""ok":"#), "{english}");
        assert_eq!(english, chinese);
    }
}

#[test]
fn reports_of_every_problem_have_no_english_message() {
    let mut outputs = Vec::new();
    let mut reported_codes = BTreeSet::new();
    for case in Case::load_all() {
        if !case.codes.is_subset(&reported_codes) {
            outputs.push(run_in_chinese(&case.create_sandbox(), "repair --verbose"));
            reported_codes.extend(case.codes);
        }
    }
    assert!(outputs.concat().contains("会话无法打开"), "{outputs:?}");
    assert_no_english_message(&outputs);
}

#[test]
fn history_is_stored_in_english_and_shown_in_chinese() {
    let sandbox = create_sandbox();
    for command in [
        "patch beta last --text new",
        "rewind beta --to-turn 1",
        "undo beta",
    ] {
        run_in_language(&sandbox, "zh-CN", command).assert_success();
    }
    sandbox
        .run(["history", "beta"])
        .assert_stdout_contains("undid the last change, which removed 2 turns after turn 1");
    run_in_language(&sandbox, "zh-CN", "history beta")
        .assert_stdout_contains("撤销上一次更改（删除第 1 轮之后的 2 个轮次）");

    copy_tree(&get_testdata_path("history/v1"), &sandbox.path("v1"));
    let released_history =
        run_in_language(&sandbox, "zh-CN", "history v1/session.v4.jsonl").assert_success();
    assert_no_english_message(&[released_history.stdout]);
}

#[test]
fn os_errors_are_translated_and_hints_get_the_global_options() {
    let sandbox = create_sandbox();
    run_in_language(&sandbox, "zh-CN", "batch missing.jsonl")
        .assert_stderr_contains("文件或目录不存在（系统错误 2）");
    copy_tree(&sandbox.home(), &sandbox.path("other"));
    let output = run_in_chinese(&sandbox, "show beta 999.0 --home other");
    assert!(
        output.contains("建议:") && output.contains("--home other"),
        "{output}"
    );
}

#[test]
fn table_columns_align_by_display_width() {
    let sandbox = create_sandbox();
    for (command, last_heading) in [
        ("ls", "大小"),
        ("inspect alpha", "类型       轮次 token 数"),
    ] {
        let output = run_in_language(&sandbox, "zh-CN", command).stdout;
        let lines = output
            .lines()
            .skip_while(|line| !line.ends_with(last_heading));
        let widths = Vec::from_iter(
            lines
                .take_while(|line| !line.is_empty())
                .map(measure_text_width),
        );
        assert!(
            widths.len() > 2 && widths.iter().all(|width| *width == widths[0]),
            "{output}"
        );
    }
}
