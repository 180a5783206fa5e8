//! Storing the same conversation in fewer bytes, and finding the generations that are no longer needed.

mod deltas;
mod discard;
mod generations;
mod plan;

pub use generations::list_redundant_generations;
pub use plan::SlimPlan;
