//! The workspace registry, `storages/workspace.json`: the grouping, order and archive of DSH's session list.

mod change;
mod model;
mod parser;

pub use change::{RegistryChange, RegistryEdit};
pub use model::{Registry, Workspace, resolve_workspace_path};
pub use parser::{ParsedRegistry, RegistryFault};

#[cfg(test)]
mod tests;
