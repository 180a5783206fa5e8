//! Compares the messages that `src/messages/` declares with their Fluent files, and with the code that uses them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use fluent_syntax::ast::Entry;
use forge::messages::Noun;
use regex::Regex;
use strum::IntoEnumIterator;
use walkdir::WalkDir;

/// The names of the variables of each message id.
type Catalog = BTreeMap<String, BTreeSet<String>>;

/// The Fluent files whose ids are not the variants of one of forge's enums.
const OTHER_FILES: [&str; 2] = ["os_errors", "terms"];

/// The summaries that only the history files of earlier releases contain.
const STORED_ONLY_MESSAGES: [&str; 1] = ["OperationsMessage::UndidOperation"];

fn get_source_path(relative_path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("src")
        .join(relative_path)
}

/// Reads each file below `src/<directory>` that has `extension`, with its file stem.
fn read_files(directory: &str, extension: &str) -> Vec<(String, String)> {
    let mut files = Vec::new();
    for entry in WalkDir::new(get_source_path(directory)) {
        let path = entry.unwrap().into_path();
        if path.extension().is_some_and(|actual| actual == extension) {
            let stem = path.file_stem().unwrap().display().to_string();
            files.push((stem, fs::read_to_string(path).unwrap()));
        }
    }
    files
}

fn collect_captures(pattern: &Regex, text: &str) -> BTreeSet<String> {
    pattern
        .captures_iter(text)
        .map(|captures| captures[1].into())
        .collect()
}

/// Returns the variants and fields of each enum of `define_messages!`, by enum name.
fn read_declared_catalogs() -> BTreeMap<String, Catalog> {
    let enum_pattern =
        Regex::new(r"(?s)\ndefine_messages! \{.*?pub enum (\w+) \{(.*?)\n\}").unwrap();
    let variant_pattern = Regex::new(r"(?m)^ {8}([A-Z]\w*)\s*(\{[^}]*\})?\s*=>").unwrap();
    let field_pattern = Regex::new(r"(\w+): ").unwrap();
    let mut catalogs = BTreeMap::new();
    for (_, source) in read_files("messages", "rs") {
        for declaration in enum_pattern.captures_iter(&source) {
            let mut catalog = Catalog::new();
            for variant in variant_pattern.captures_iter(&declaration[2]) {
                let fields = variant.get(2).map_or("", |fields| fields.as_str());
                catalog.insert(variant[1].into(), collect_captures(&field_pattern, fields));
            }
            catalogs.insert(declaration[1].into(), catalog);
        }
    }
    catalogs
}

/// Returns the ids and variables of each Fluent file, by file stem.
fn read_translated_catalogs() -> BTreeMap<String, Catalog> {
    let variable_pattern =
        Regex::new(r#"VariableReference \{ id: Identifier \{ name: "(\w+)""#).unwrap();
    let mut catalogs = BTreeMap::new();
    for (name, source) in read_files("messages/zh-CN", "ftl") {
        let resource = fluent_syntax::parser::parse(source.as_str())
            .unwrap_or_else(|(_, errors)| panic!("{name}.ftl is invalid: {errors:?}"));
        let mut catalog = Catalog::new();
        for entry in resource.body {
            if let Entry::Message(message) = entry {
                let id = message.id.name;
                let syntax_tree = format!("{:?}", message.value.unwrap());
                assert!(
                    !syntax_tree.contains("MessageReference"),
                    "{name}.ftl: a variable of {id} lacks its $"
                );
                let previous =
                    catalog.insert(id.into(), collect_captures(&variable_pattern, &syntax_tree));
                assert!(previous.is_none(), "{name}.ftl repeats {id}");
            }
        }
        catalogs.insert(name, catalog);
    }
    catalogs
}

/// Lists each sequence of three words in the English templates, or of two if it is that short. Commands are omitted.
pub fn list_english_phrases() -> BTreeSet<String> {
    let template_pattern = Regex::new(r#"=>\s*"((?:[^"\\]|\\.|\\\n)*)","#).unwrap();
    let code_pattern = Regex::new(r"`[^`]*`|\{\w+\}|--[\w-]+|forge [a-z]+ \{.*").unwrap();
    let words_pattern = Regex::new(r"[A-Za-z]+(?: [A-Za-z]+)+").unwrap();
    let mut phrases = BTreeSet::new();
    for (_, source) in read_files("messages", "rs") {
        for template in collect_captures(&template_pattern, &source) {
            for sequence in words_pattern.find_iter(&code_pattern.replace_all(&template, "|")) {
                let words = Vec::from_iter(sequence.as_str().split(' '));
                phrases.extend(
                    words
                        .windows(words.len().min(3))
                        .map(|window| window.join(" ")),
                );
            }
        }
    }
    phrases
}

fn list_signatures(catalogs: &BTreeMap<String, Catalog>) -> BTreeSet<String> {
    let mut signatures = BTreeSet::new();
    for (name, catalog) in catalogs {
        signatures.extend(
            catalog
                .iter()
                .map(|(id, variables)| format!("{name}.ftl: {id} {variables:?}")),
        );
    }
    signatures
}

#[test]
fn no_translation_or_variable_is_missing_or_unused() {
    let mut declared = read_declared_catalogs();
    let nouns = Noun::iter().map(|noun| (format!("{noun:?}"), BTreeSet::from(["count".into()])));
    declared.insert("Noun".into(), nouns.collect());
    let mut translated = read_translated_catalogs();
    translated.retain(|name, _| !OTHER_FILES.contains(&name.as_str()));
    let [declared, translated] = [&declared, &translated].map(list_signatures);
    let missing = Vec::from_iter(declared.difference(&translated));
    let unused = Vec::from_iter(translated.difference(&declared));
    assert!(
        missing.is_empty() && unused.is_empty(),
        "in src/messages/zh-CN, missing: {missing:#?}, unused: {unused:#?}"
    );
}

#[test]
fn every_message_is_used_by_the_code() {
    let path_pattern = Regex::new(r"(\w*Message::[A-Z]\w*)").unwrap();
    let alias_pattern = Regex::new(r"(\w+Message) as (\w+)").unwrap();
    let mut used = BTreeSet::from(STORED_ONLY_MESSAGES.map(String::from));
    for (_, source) in read_files("", "rs") {
        let mut code = source
            .split("#[cfg(test)]\nmod tests {")
            .next()
            .unwrap()
            .to_string();
        for alias in alias_pattern.captures_iter(&source) {
            let alias_path = Regex::new(&format!(r"(?-u)\b{}::", &alias[2])).unwrap();
            code = alias_path
                .replace_all(&code, format!("{}::", &alias[1]))
                .into();
        }
        used.extend(collect_captures(&path_pattern, &code));
        // This macro takes the variants without the name of their enum.
        if let Some((_, table)) = code.split_once("\ndefine_problems! {") {
            let names = table.split(|character: char| !character.is_alphanumeric());
            used.extend(names.map(|name| format!("CatalogMessage::{name}")));
        }
    }
    let mut unused = Vec::new();
    for (name, catalog) in read_declared_catalogs() {
        let paths = catalog.keys().map(|id| format!("{name}::{id}"));
        unused.extend(paths.filter(|path| !used.contains(path)));
    }
    assert!(unused.is_empty(), "no code uses {unused:#?}");
}
