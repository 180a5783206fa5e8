//! Lets tests interrupt a debug build at any file system operation. Release builds omit this module.
//!
//! `FORGE_FAULT=STEP:ACTION`: STEP is an operation's name or its number from 1. ACTION is `fail`, `kill`, or
//! `pause`, which waits for a line on standard input. Only the first matching operation is affected.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::{env, io, process};

/// The status that a shell reports for a process ended by SIGKILL.
const KILLED_EXIT_STATUS: i32 = 137;

fn inject_fault(step_name: &str) -> io::Result<()> {
    static STEP_COUNT: AtomicUsize = AtomicUsize::new(0);
    static HAS_FIRED: AtomicBool = AtomicBool::new(false);
    let step_number = STEP_COUNT.fetch_add(1, Ordering::SeqCst) + 1;
    let fault = env::var("FORGE_FAULT").unwrap_or_default();
    let Some((step, action)) = fault.split_once(':') else {
        return Ok(());
    };
    let is_selected = step == step_name || step.parse() == Ok(step_number);
    if !is_selected || HAS_FIRED.swap(true, Ordering::SeqCst) {
        return Ok(());
    }
    eprintln!("fault: {action} at step {step_number} ({step_name})");
    match action {
        "kill" => process::exit(KILLED_EXIT_STATUS),
        "pause" => io::stdin().read_line(&mut String::new()).map(drop),
        _ => Err(io::Error::other("injected failure")),
    }
}

pub fn install_hook() {
    forge::internal::commit::set_fault_hook(inject_fault);
}
