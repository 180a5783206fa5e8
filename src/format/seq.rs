//! Sequence numbers in rows.

use crate::json::{JsonEditor, Node};
pub use crate::seq::Seq;

/// The seq of a row that has none.
pub const NO_SEQ: Seq = Seq::MAX;

impl Seq {
    /// Returns the seq in `node`, or `None` if `node` is not a non-negative integer.
    pub(crate) fn from_node(node: Node) -> Option<Seq> {
        node.as_u64().map(Seq)
    }
}

impl JsonEditor<'_> {
    /// Creates an array of `seqs`.
    pub(crate) fn from_seqs(seqs: impl IntoIterator<Item = Seq>) -> Self {
        JsonEditor::from_u64s(seqs.into_iter().map(Seq::get))
    }
}

impl From<Seq> for JsonEditor<'_> {
    fn from(seq: Seq) -> Self {
        seq.get().into()
    }
}
