//! Messages of the problem catalogue.

use super::define_messages;

define_messages! {
    /// A message of the problem catalogue.
    pub enum CatalogMessage {
        Transitional { text: String } => "{text}",
    }
}
