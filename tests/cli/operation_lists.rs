//! Lists of operations that the library runs as one write.

use forge::error::{Error, ErrorCode};
use forge::service::{
    BlockSelector, BlockTarget, CancelPrompt, DropTurn, EditDestination, EditReport, KindFilter,
    LockRequest, NewText, Operation, ReplaceAll, Service, ServiceConfig, SetText, WriteMode,
};

use crate::fixtures::{FORMATS, build_simple_session};
use crate::sandbox::{Sandbox, forge};

fn run_operations(sandbox: &Sandbox, operations: &[Operation]) -> anyhow::Result<EditReport> {
    let config = ServiceConfig {
        home: Some(sandbox.home()),
        ..ServiceConfig::default()
    };
    let service = Service::new(config)?;
    // A child process of a concurrent test holds a copy of each open lock until it calls exec.
    let lock_request = LockRequest {
        wait: true,
        allow_running: false,
    };
    service.edit(
        &service.resolve("alpha")?,
        operations,
        &EditDestination::InPlace(lock_request),
    )
}

fn build_set_text(pattern: &str, text: &str) -> Operation {
    Operation::SetText(SetText {
        target: BlockTarget::Selector(BlockSelector::Match(pattern.into()), KindFilter::Any),
        text: NewText::Exact(text.into()),
        expected: None,
        mode: WriteMode::Auto,
    })
}

fn build_drop(turn: u32) -> Operation {
    Operation::DropTurn(DropTurn {
        turns: turn.into(),
        expected_prompt: None,
    })
}

#[test]
fn a_list_is_one_write_that_one_undo_reverts() {
    for format in FORMATS {
        let mut session = build_simple_session(format, "alpha", 3);
        session
            .queue_prompt("first")
            .queue_prompt("second")
            .queue_prompt("third");
        let (sandbox, log) = Sandbox::with_session(&session);
        let original = std::fs::read(&log).unwrap();
        let operations = [
            build_set_text("reply 3", "last reply"),
            Operation::CancelPrompt(CancelPrompt { number: 1 }),
            Operation::CancelPrompt(CancelPrompt { number: 2 }),
            Operation::ReplaceAll(ReplaceAll {
                kinds: KindFilter::Any,
                old: "reply".into(),
                new: "answer".into(),
                mode: WriteMode::Auto,
            }),
            build_drop(2),
        ];
        assert!(run_operations(&sandbox, &operations).unwrap().written);
        assert_eq!(sandbox.read_block_text("alpha", "last"), "last answer");
        assert_eq!(sandbox.read_block_text("alpha", "inbox.1"), "third");
        let texts = sandbox.read_texts("alpha").join("\n");
        assert!(
            texts.contains("answer 1") && !texts.contains("prompt 2"),
            "{texts}"
        );
        sandbox.assert_healthy();
        forge!(sandbox, "undo", "alpha", "--wait").assert_success();
        assert_eq!(std::fs::read(&log).unwrap(), original);
    }
}

#[test]
fn a_contradictory_list_changes_nothing() {
    let (sandbox, log) = Sandbox::with_session(&build_simple_session(4, "alpha", 3));
    let original = std::fs::read(&log).unwrap();
    for (operations, code) in [
        (
            [build_set_text("reply 2", "x"), build_drop(2)],
            ErrorCode::BadPlan,
        ),
        ([build_drop(2), Operation::Bake], ErrorCode::Usage),
    ] {
        let error = run_operations(&sandbox, &operations).unwrap_err();
        assert_eq!(Error::from_anyhow(&error).code, code);
        assert_eq!(std::fs::read(&log).unwrap(), original);
    }
}
