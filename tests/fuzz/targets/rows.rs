//! The row reader: any text gives an outline, a transcript and an anatomy.
#![no_main]

use forge::internal::draft::Draft;
use forge::internal::session::{LogStatistics, ParsedLog};
use forge::internal::transcript::{BlockIndex, PatchEvents};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (_dir, location) = forge_fuzz::log("session.jsonl", bytes);
    let Ok(log) = ParsedLog::read(&location) else {
        return;
    };
    let mut draft = Draft::from_log(&log);
    draft.close_open_calls();
    let view = BlockIndex::build(&draft, PatchEvents::Apply).unwrap();
    let items = view.transcript.visible_entries();
    assert_eq!(
        view.transcript.render_messages(&items).unwrap().len(),
        items.len()
    );
    assert_eq!(
        view.fetch_texts(&view.text_blocks).unwrap().len(),
        view.text_blocks.len()
    );
    view.transcript
        .for_each_message(&items, |_| Ok(()))
        .unwrap();
    LogStatistics::compute(&log);
});
