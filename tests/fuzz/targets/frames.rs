//! The frame walker: whatever the bytes, every line that a scan gives can be fetched again, the same.
#![no_main]

use std::ops::ControlFlow;

use forge::internal::jsonl::{CachePolicy, LineReader, LogFile, ScanItem};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (_dir, location) = forge_fuzz::log("session.jsonl.zstd", bytes);
    let (source, mut lines) = (LogFile::open(&location.path).unwrap(), Vec::new());
    let scanned = source.scan(None, &CachePolicy::End, <[u8]>::to_vec, |found| {
        if let ScanItem::Line(span, line) = found {
            lines.push((span, line));
        }
        ControlFlow::Continue(())
    });
    let Ok(layout) = scanned else { return };
    let spans = lines.iter().map(|(span, _)| *span).collect();
    let texts = LineReader::new(&source, &layout)
        .prepare_batch(spans)
        .unwrap()
        .decode()
        .unwrap();
    for (span, line) in lines {
        assert_eq!(texts.get(span), line);
    }
});
