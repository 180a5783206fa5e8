//! Selecting a session by its title, and diagnosing an empty title.

use crate::fixtures::build_simple_session;
use crate::sandbox::{Sandbox, forge};

fn build_sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, title) in [
        ("alpha", "Quarterly report"),
        ("beta", "Quarterly report 预算"),
        ("gamma", "alpha"),
        ("delta", "Fix src/main.rs"),
    ] {
        let mut session = build_simple_session(4, name, 1);
        session.add_title("prompt 1", "Replaced title");
        session.add_title("prompt 1", title);
        sandbox.add_session(&session);
    }
    sandbox
}

#[test]
fn an_id_precedes_a_whole_title_which_precedes_a_part() {
    let sandbox = build_sandbox();
    for (name, expected) in [
        ("alpha", "alpha"),
        ("Quarterly report", "alpha"),
        ("quarterly REPORT", "alpha"),
        ("预算", "beta"),
        ("fix", "delta"),
        ("Fix src/main.rs", "delta"),
    ] {
        let id = &sandbox.show_session(name)["session"];
        assert!(id.as_str().unwrap().contains(expected), "{name}: {id}");
    }
}

#[test]
fn an_ambiguous_title_lists_the_candidates() {
    let failure =
        build_sandbox().assert_fails_unchanged(&["undo", "Quarterly"], 3, "AMBIGUOUS_SESSION");
    let text = failure.to_string();
    assert!(
        text.contains("alpha") && text.contains("beta") && text.contains("预算"),
        "{text}"
    );
}

#[test]
fn a_path_a_blank_name_and_a_replaced_title_select_nothing() {
    let sandbox = build_sandbox();
    for name in ["src/main.rs", " ", "Replaced title"] {
        sandbox.assert_fails_unchanged(&["show", name], 3, "NO_SESSION");
    }
}

#[test]
fn an_empty_title_prevents_opening_only_if_it_is_the_last() {
    for format in [3, 4] {
        for (titles, expected_effect) in [
            (["title", ""], "will-not-open"),
            (["", "title"], "misbehaves"),
        ] {
            let mut session = build_simple_session(format, "alpha", 1);
            for title in titles {
                session.add_title("prompt 1", title);
            }
            let (sandbox, _) = Sandbox::with_session(&session);
            forge!(sandbox, "diagnose", "--json").assert_stdout_contains(expected_effect);
            forge!(sandbox, "repair", "--apply").assert_success();
            sandbox.assert_healthy();
        }
    }
}
