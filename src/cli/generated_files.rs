//! Tests that the generated files are current. `FORGE_BLESS=1 cargo test` regenerates them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use clap::CommandFactory;
use clap_complete::Shell;
use forge::messages::Language;
use forge::service::{Problem, Remedy};
use strum::IntoEnumIterator;

use super::command_line::Cli;
use super::commands::completions::generate_script;

fn get_project_path(relative_path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative_path)
}

fn assert_file_current(path: &Path, expected: &str) {
    if env::var_os("FORGE_BLESS").is_some() {
        fs::write(path, expected).unwrap();
    }
    assert!(
        fs::read_to_string(path).is_ok_and(|actual| actual == expected),
        "{} is stale: run FORGE_BLESS=1 cargo test",
        path.display()
    );
}

/// Asserts that `directory` contains exactly the files of `text_by_name`.
fn assert_directory_current(directory: &str, text_by_name: &BTreeMap<String, String>) {
    let path = get_project_path(directory);
    for (name, text) in text_by_name {
        assert_file_current(&path.join(name), text);
    }
    assert_eq!(
        fs::read_dir(path).unwrap().count(),
        text_by_name.len(),
        "{directory} has a file that nothing generates"
    );
}

#[test]
fn man_pages_are_current() {
    let mut forge = Cli::command().disable_help_subcommand(true);
    forge.build();
    let mut pages = BTreeMap::new();
    for command in forge.get_subcommands().chain([&forge]) {
        let source = format!("forge {}", env!("CARGO_PKG_VERSION"));
        let page = clap_mangen::Man::new(command.clone()).source(source);
        let mut text = Vec::new();
        page.render(&mut text).unwrap();
        pages.insert(page.get_filename(), String::from_utf8(text).unwrap());
    }
    assert_directory_current("man", &pages);
}

#[test]
fn completions_are_current() {
    let shells = [
        (Shell::Bash, "forge.bash"),
        (Shell::Zsh, "_forge"),
        (Shell::Fish, "forge.fish"),
        (Shell::PowerShell, "_forge.ps1"),
    ];
    let mut scripts = BTreeMap::new();
    for (shell, name) in shells {
        scripts.insert(name.into(), generate_script(Cli::command(), shell, "forge"));
    }
    assert_directory_current("completions", &scripts);
}

/// The fixed texts of the problem reference in one language.
struct ProblemPage {
    language: Language,
    path: &'static str,
    introduction: &'static str,
    /// The effect of a structure rule, which depends on the format.
    structure_effect: &'static str,
    effect_label: &'static str,
    manual_fix_label: &'static str,
    fragments_label: &'static str,
    full_stop: char,
}

const PROBLEM_PAGES: [ProblemPage; 2] = [
    ProblemPage {
        language: Language::English,
        path: "docs/problems.md",
        introduction: "# Problems\n\n\
            Every code that `forge diagnose` reports. Search this page for a part of DSH's error message.\n\
            DSH names only the first fault of a log and uses one message for several causes, so let `forge diagnose` decide.\n\
            [Repair](repair.md) explains the commands. This page is generated from `src/check/problem.rs`.\n",
        structure_effect: "in format 4 the session will not open; in earlier ones it will fail after an upgrade",
        effect_label: "Usual effect",
        manual_fix_label: "What to do",
        fragments_label: "DSH says",
        full_stop: '.',
    },
    ProblemPage {
        language: Language::Chinese,
        path: "docs/zh-CN/problems.md",
        introduction: "# 问题列表\n\n[English](../problems.md)\n\n\
            本页列出 `forge diagnose` 报告的所有问题代码。可以在本页搜索 DSH 报错原文中的一段。\n\
            DSH 只报告日志中的第一个错误，而且同一条报错可能有多种原因，请以 `forge diagnose` 的判断为准。\n\
            命令的用法参见[修复](repair.md)。本页由 `src/check/problem.rs` 生成。\n",
        structure_effect: "格式 4 的会话无法打开；更早格式的会话在升级 DSH 后将无法使用",
        effect_label: "常见影响",
        manual_fix_label: "处理方法",
        fragments_label: "DSH 的报错",
        full_stop: '。',
    },
];

fn format_problem_section(page: &ProblemPage, problem: Problem) -> String {
    let info = problem.info();
    let effect = match info.effect {
        Some(effect) => &page.language.render(effect),
        None => page.structure_effect,
    };
    let fix_label = match info.remedy {
        Remedy::Repair => "`forge repair --apply`",
        Remedy::Salvage => "`forge repair --apply --salvage`",
        Remedy::None => page.manual_fix_label,
    };
    let mut section = format!("\n## {problem}\n\n{}\n\n", page.language.render(info.cause));
    section += &format!("- **{}:** {effect}{}\n", page.effect_label, page.full_stop);
    section += &format!("- **{fix_label}:** {}\n", page.language.render(info.fix));
    if !info.fragments.is_empty() {
        section += &format!(
            "- **{}:** `{}`\n",
            page.fragments_label,
            info.fragments.join("`, `")
        );
    }
    section
}

#[test]
fn problem_reference_is_current() {
    for page in &PROBLEM_PAGES {
        let mut text = String::from(page.introduction);
        text.extend(Problem::iter().map(|problem| format_problem_section(page, problem)));
        assert_file_current(&get_project_path(page.path), &text);
    }
}
