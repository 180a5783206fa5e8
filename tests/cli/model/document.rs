//! The `edit` operation.

use super::Trial;

impl Trial {
    /// Changes and drops random blocks in the document of all turns.
    pub(super) fn edit_document(&mut self) -> Option<()> {
        let mut blocks = self.model.list_blocks();
        blocks.retain(|block| !self.get_address(block).starts_with("inbox."));
        blocks.first()?;
        let printed = self.run(&["edit", "alpha", "--print", "--turns", ".."]);
        let sections = Vec::from_iter(printed["document"].as_str()?.split("\n@@@ "));
        let [comments, begin, block_sections @ .., end] = &sections[..] else {
            panic!("the document has no markers: {printed}");
        };
        assert_eq!(block_sections.len(), blocks.len(), "{printed}");
        let mut edited = vec![comments.to_string(), begin.to_string()];
        let mut dropped_blocks = Vec::new();
        let mut is_call_dropped = false;
        let mut is_previous_modified = false;
        for (block, section) in blocks.iter().zip(block_sections) {
            let (marker, text) = section.split_once('\n').unwrap();
            assert!(marker.starts_with(&format!("{} ", self.get_address(block))));
            assert_eq!(text.trim_end(), block.text);
            // The result of a dropped call is removed, so it cannot be changed.
            let is_removed_result = is_call_dropped && block.id.starts_with("result");
            is_call_dropped &= !is_removed_result;
            match self.rng.u8(..12) {
                0 if !is_removed_result => {
                    // After a block that has gained lines, a missing marker would be ambiguous.
                    if is_previous_modified || self.rng.bool() {
                        edited.push(format!("drop {section}"));
                    }
                    is_call_dropped |= block.is_call;
                    dropped_blocks.push(block);
                    is_previous_modified = false;
                }
                1..4 if !is_removed_result => {
                    let text = self.generate_text_for(block);
                    edited.push(format!("{marker}\n{text}\n"));
                    self.model.set_text(block, &text);
                    is_previous_modified = true;
                }
                _ => {
                    edited.push(section.to_string());
                    is_previous_modified = false;
                }
            }
        }
        edited.push(end.to_string());
        let document = edited.join("\n@@@ ");
        println!("{document}");
        self.sandbox.write_file("document", document);
        self.run(&["edit", "alpha", "--file", "document"]);
        for block in dropped_blocks.into_iter().rev() {
            self.model.drop_block(&block.id, block.index);
        }
        Some(())
    }
}
