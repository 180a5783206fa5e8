//! Processes many logs in parallel with bounded memory.

use std::path::Path;

use crate::parallel::for_each_limiting_large;

/// Runs `map` on `jobs` in parallel and passes the results to `sink` in order.
///
/// Jobs with a large log run one at a time: each uses all cores, and their memory would add up.
pub fn for_each_log<J: Send, R: Send>(
    jobs: impl IntoIterator<Item = J>,
    get_log_path: impl Fn(&J) -> Option<&Path> + Sync,
    map: impl Fn(J) -> R + Sync,
    sink: impl FnMut(R),
) {
    const LARGE_LOG_BYTES: u64 = 8 << 20;
    let is_large = |job: &J| {
        let metadata = get_log_path(job).and_then(|path| path.metadata().ok());
        metadata.is_some_and(|metadata| metadata.len() > LARGE_LOG_BYTES)
    };
    for_each_limiting_large(jobs, is_large, map, sink);
}
