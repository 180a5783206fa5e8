//! The write path under faults and concurrency. Only debug builds support fault injection.

#[cfg(debug_assertions)]
mod faults;
mod in_use;
#[cfg(debug_assertions)]
mod races;
#[cfg(unix)]
mod unix;

#[cfg(unix)]
pub use in_use::MockHost;
