//! The progress of a call that processes many sessions.

/// Accompanies each result of a call that processes many sessions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Progress {
    /// The number of sessions processed so far, including this one.
    pub completed: usize,
    /// The number of sessions that the call processes.
    pub total: usize,
}

impl Progress {
    pub(super) fn new(total: usize) -> Progress {
        Progress {
            completed: 0,
            total,
        }
    }

    /// Counts one session and returns the new state.
    pub(super) fn advance(&mut self) -> Progress {
        self.completed += 1;
        *self
    }
}
