//! The block indexes that change when an operation inserts or removes blocks, so that records keep their blocks.

use serde::{Deserialize, Serialize};

use crate::draft::MessageKey;

/// The blocks that one operation inserted into a message or removed from it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BlockShift {
    /// The message.
    pub message: MessageKey,
    /// The old indexes of the removed blocks, ascending.
    pub removed: Vec<usize>,
    /// The new indexes of the inserted blocks, ascending.
    pub inserted: Vec<usize>,
}

/// Returns the index of the item at `index` after `removed` are removed and `inserted` are inserted.
pub(super) fn shift_index(index: usize, removed: &[usize], inserted: &[usize]) -> Option<usize> {
    let mut index = index - removed.binary_search(&index).err()?;
    for &inserted_index in inserted {
        index += usize::from(inserted_index <= index);
    }
    Some(index)
}

impl BlockShift {
    /// Returns the index that the block at `new_index` had before, unless it was inserted.
    pub fn find_old_index(&self, new_index: usize) -> Option<usize> {
        shift_index(new_index, &self.inserted, &self.removed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_index_skips_removed_and_inserted_items() {
        let new_indexes = [0, 1, 2, 3].map(|index| shift_index(index, &[1], &[0, 3]));
        assert_eq!(new_indexes, [Some(1), None, Some(2), Some(4)]);
    }
}
