//! Verifies that a log has the rows of the log that it was copied from.

use crate::messages::VerifyMessage;
use crate::session::ParsedLog;

pub(super) fn compare_row_counts(old: &ParsedLog, new: &ParsedLog) -> Option<VerifyMessage> {
    let expected_count = old.rows().count();
    let actual_count = new.rows().count();
    (expected_count != actual_count).then_some(VerifyMessage::RowCountDiffers {
        expected_count,
        actual_count,
    })
}

pub(super) fn find_copy_mismatch(original: &ParsedLog, copy: &ParsedLog) -> Option<VerifyMessage> {
    for (old, new) in original.rows().zip(copy.rows()) {
        if (old.seq, old.event_type, old.span.len, old.digest)
            != (new.seq, new.event_type, new.span.len, new.digest)
        {
            return Some(VerifyMessage::CopyDiffers);
        }
    }
    compare_row_counts(original, copy)
}
