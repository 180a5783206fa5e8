use std::cell::RefCell;
use std::collections::BTreeSet;

use clap::CommandFactory;
use fluent_syntax::ast::Entry;

use super::pages::{FILES, SHARED_FILE, translate_with};
use crate::cli::command_line::Cli;

#[test]
fn no_help_text_is_missing_or_unused() {
    let mut defined = BTreeSet::new();
    for (file_name, source) in FILES {
        for entry in fluent_syntax::parser::parse(*source).unwrap().body {
            if let Entry::Message(message) = entry {
                let key = format!("{file_name}.ftl: {}", message.id.name);
                assert!(defined.insert(key.clone()), "{key} is repeated");
            }
        }
    }
    let requested = RefCell::new(BTreeSet::new());
    translate_with(Cli::command(), &|file_name, id| {
        let [own_key, shared_key] =
            [file_name, SHARED_FILE].map(|name| format!("{name}.ftl: {id}"));
        let is_shared = !defined.contains(&own_key) && defined.contains(&shared_key);
        requested
            .borrow_mut()
            .insert(if is_shared { shared_key } else { own_key });
        Some(String::new())
    });
    let requested = requested.into_inner();
    let missing = Vec::from_iter(requested.difference(&defined));
    let unused = Vec::from_iter(defined.difference(&requested));
    assert!(
        missing.is_empty() && unused.is_empty(),
        "in src/cli/help/zh-CN, missing: {missing:#?}, unused: {unused:#?}"
    );
}
