//! The plan reader: every line that is not blank becomes an action or a fault.
#![no_main]

use forge::internal::json::JsString;
use forge::internal::operations::BatchPlan;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let script = BatchPlan::parse(text);
    let lines = text
        .lines()
        .filter(|line| !line.chars().all(JsString::is_space))
        .count();
    assert_eq!(script.lines.len() + script.errors.len(), lines);
});
