//! The operations that remove blocks or ranges of turns, change arguments, or replace a string in all blocks.

use serde_json::json;

use super::{COLORS, Trial};

impl Trial {
    /// Drops a random block of any type or its whole message, by a command or by a plan.
    pub(super) fn drop_block(&mut self) -> Option<()> {
        let message = self
            .rng
            .choice(self.model.list_droppable_messages())?
            .clone();
        let seq = self.get_position(&message.id)["seq"].clone();
        let is_whole = self.rng.u8(..4) == 0;
        let first_index = if is_whole {
            0
        } else {
            self.rng.usize(..message.texts.len())
        };
        let address = format!("{seq}.{first_index}");
        if let Some(text) = &message.texts[first_index]
            && self.rng.bool()
        {
            let mut line = json!({"op": "drop", "session": "alpha", "expect": text});
            if is_whole {
                line["message"] = seq;
            } else {
                line["block"] = address.into();
            }
            self.sandbox.write_file("plan", line.to_string());
            self.run(&["batch", "plan"]);
            self.run(&["batch", "plan", "--check"]);
        } else if is_whole {
            self.run(&["drop", "alpha", "--message", &seq.to_string()]);
        } else {
            self.run(&["drop", "alpha", &address]);
        }
        let end_index = if is_whole {
            message.texts.len()
        } else {
            first_index + 1
        };
        for index in (first_index..end_index).rev() {
            self.model.drop_block(&message.id, index);
        }
        Some(())
    }

    pub(super) fn drop_images(&mut self) -> Option<()> {
        self.run(&["drop", "alpha", "--images"]);
        self.model.drop_images();
        Some(())
    }

    /// Drops the turns from one visible prompt to another.
    pub(super) fn drop_turn_range(&mut self) -> Option<()> {
        let mut bounds = [self.pick_turn()?, self.pick_turn()?];
        bounds.sort_by_key(|(_, turn)| *turn);
        let [(first, first_turn), (last, last_turn)] = bounds;
        self.run(&[
            "drop",
            "alpha",
            "--turn",
            &format!("{first_turn}..{last_turn}"),
        ]);
        self.model.drop_turns(&first, &last);
        Some(())
    }

    pub(super) fn patch_arguments(&mut self) -> Option<()> {
        let mut blocks = self.model.list_blocks();
        blocks.retain(|block| block.is_call);
        let block = self.rng.choice(blocks)?;
        let text = self.generate_text_for(&block);
        self.run(&["patch", "alpha", &self.get_address(&block), "--text", &text]);
        self.model.set_text(&block, &text);
        Some(())
    }

    pub(super) fn replace_all(&mut self) -> Option<()> {
        let old = self.rng.choice(COLORS)?;
        let new = self.rng.choice(COLORS)?;
        let mut blocks = self.model.list_blocks();
        blocks.retain(|block| block.text.contains(old));
        blocks.first()?;
        self.run(&["patch", "alpha", "--replace", old, new, "--all"]);
        for block in blocks {
            self.model.set_text(&block, &block.text.replace(old, new));
        }
        Some(())
    }
}
