//! Model-based test: random operations on random sessions, compared with a minimal reference model.
//!
//! `FORGE_SEEDS=N` tries N seeds for each format.

mod conversation;
mod document;
mod drops;
mod generator;
mod insertions;
mod settings;
mod slim;

pub use generator::generate_session;

use std::fs;
use std::path::PathBuf;

use conversation::{Block, Conversation};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::fixtures::{get_blocks, get_items, get_seeds};
use crate::sandbox::{Sandbox, forge};

const STEP_COUNT: usize = 14;
const COLORS: [&str; 3] = ["red", "green", "蓝色"];

struct Trial {
    rng: Rng,
    format: u32,
    sandbox: Sandbox,
    log: PathBuf,
    model: Conversation,
    /// The latest output of `show --json`, which has the current addresses and turn numbers.
    show_output: Value,
    /// The model and the bytes before each operation that is not undone.
    undo_stack: Vec<(Conversation, Vec<u8>)>,
}

impl Trial {
    fn run(&self, args: &[&str]) -> Value {
        println!("forge {args:?}");
        self.sandbox
            .run(args.iter().chain(&["--json"]))
            .assert_success()
            .parse_json()
    }

    fn get_position(&self, id: &str) -> &Value {
        &self.show_output["positions"][get_items(&self.show_output["messages"])
            .iter()
            .position(|message| message["id"] == id)
            .unwrap()]
    }

    fn get_address(&self, block: &Block) -> String {
        match self
            .model
            .pending
            .iter()
            .position(|prompt| prompt.id == block.id)
        {
            Some(index) => format!("inbox.{}", index + 1),
            None => format!("{}.{}", self.get_position(&block.id)["seq"], block.index),
        }
    }

    fn generate_text(&mut self) -> String {
        format!("edit {} \"新\"\n\\", self.rng.u32(..))
    }

    /// A new text that is valid for `block`.
    fn generate_text_for(&mut self, block: &Block) -> String {
        let text = self.generate_text();
        if block.is_call {
            json!({"command": text}).to_string()
        } else {
            text
        }
    }

    fn pick_mode(&mut self, block: &Block) -> &'static str {
        ["auto", "rewrite", "append"][self.rng.usize(
            ..if block.is_reply && self.format >= 3 {
                3
            } else {
                2
            },
        )]
    }

    /// A random visible prompt, and its current turn number.
    fn pick_turn(&mut self) -> Option<(Block, u64)> {
        let prompt = self.rng.choice(self.model.list_prompts())?;
        let turn = self.get_position(&prompt.id)["turn"].as_u64()?;
        Some((prompt, turn))
    }

    fn patch(&mut self) -> Option<()> {
        let block = self.rng.choice(self.model.list_blocks())?;
        let (text, mode) = (self.generate_text_for(&block), self.pick_mode(&block));
        self.run(&[
            "patch",
            "alpha",
            &self.get_address(&block),
            "--text",
            &text,
            "--expect",
            &block.text,
            "--mode",
            mode,
        ]);
        self.model.set_text(&block, &text);
        Some(())
    }

    fn restore(&mut self) -> Option<()> {
        let block = self.rng.choice(
            self.model
                .list_blocks()
                .into_iter()
                .filter(Block::is_edited)
                .collect::<Vec<_>>(),
        )?;
        let (address, mode) = (self.get_address(&block), self.pick_mode(&block));
        let versions = self.sandbox.read_versions("alpha", &address);
        // If a rewind reverted the prune of a result, its versions begin with the pruned text.
        let has_original = versions.contains(&block.original) || block.id.starts_with("result");
        assert!(
            has_original && versions.last() == Some(&block.text),
            "{versions:?} {block:?}"
        );
        let version_index = self.rng.usize(..versions.len());
        self.run(&[
            "restore",
            "alpha",
            &address,
            "--to",
            &version_index.to_string(),
            "--mode",
            mode,
        ]);
        self.model.set_text(&block, &versions[version_index]);
        Some(())
    }

    fn bake(&mut self) -> Option<()> {
        self.run(&["bake", "alpha"]);
        assert_eq!(
            self.run(&["show", "alpha", "--no-plugin"])["messages"],
            self.sandbox.show_session("alpha")["messages"]
        );
        Some(())
    }

    fn rewind(&mut self) -> Option<()> {
        let (prompt, turn) = self.pick_turn()?;
        match self.run(&["rewind", "alpha", "--to-turn", &turn.to_string()])["changed"] == true {
            true => self.model.rewind(&prompt),
            false => assert!(self.model.is_in_last_turn(&prompt)),
        }
        Some(())
    }

    fn drop_turn(&mut self) -> Option<()> {
        let (prompt, turn) = self.pick_turn()?;
        self.run(&["drop", "alpha", "--turn", &turn.to_string()]);
        self.model.drop_turn(&prompt);
        Some(())
    }

    fn drop_pending(&mut self) -> Option<()> {
        let index = self.rng.choice(0..self.model.pending.len())?;
        self.run(&["drop", "alpha", &format!("inbox.{}", index + 1)]);
        self.model.pending.remove(index);
        Some(())
    }

    fn batch(&mut self) -> Option<()> {
        let mut lines = Vec::new();
        if let Some((prompt, turn)) = self.pick_turn().filter(|_| self.rng.bool()) {
            lines.push(
                json!({"op": "drop", "session": "alpha", "turn": turn, "expect": prompt.text}),
            );
            self.model.drop_turn(&prompt);
        }
        if let Some(block) = self.rng.choice(self.model.list_blocks()) {
            let (text, mode) = (self.generate_text_for(&block), self.pick_mode(&block));
            lines.push(json!({"op": "patch", "session": "alpha", "block": self.get_address(&block), "expect": block.text,
                "text": text, "mode": mode}));
            self.model.set_text(&block, &text);
        }
        let old = self.rng.usize(..COLORS.len());
        let (old, new) = (COLORS[old], COLORS[(old + 1) % COLORS.len()]);
        lines.push(json!({"op": "replace", "session": "alpha", "old": old, "new": new}));
        for block in self
            .model
            .list_blocks()
            .into_iter()
            .filter(|block| block.text.contains(old))
        {
            self.model.set_text(&block, &block.text.replace(old, new));
        }
        self.rng.shuffle(&mut lines);
        let plan: String = lines.iter().map(|line| format!("{line}\n")).collect();
        print!("{plan}");
        self.sandbox.write_file("plan", plan);
        self.run(&["batch", "plan"]);
        self.run(&["batch", "plan", "--check"]);
        Some(())
    }

    fn undo(&mut self) -> Option<()> {
        let (model, bytes) = self.undo_stack.pop()?;
        self.run(&["undo", "alpha"]);
        assert!(
            fs::read(&self.log).unwrap() == bytes,
            "undo did not restore the previous bytes"
        );
        self.model = model;
        Some(())
    }

    fn assert_matches_model(&mut self) {
        self.show_output = self.sandbox.show_session("alpha");
        let message = |message: &Value| {
            json!([
                message["id"],
                get_blocks(message)
                    .iter()
                    .map(conversation::get_text)
                    .collect::<Value>()
            ])
        };
        let expected = self
            .model
            .list_visible_messages()
            .into_iter()
            .map(|message| json!([message.id, message.texts]));
        assert_eq!(
            get_items(&self.show_output["messages"])
                .iter()
                .map(message)
                .collect::<Value>(),
            expected.collect::<Value>()
        );
        assert_eq!(
            get_items(&self.show_output["pending"]).len(),
            self.model.pending.len()
        );
        for (actual, expected) in get_items(&self.show_output["pending"])
            .iter()
            .zip(&self.model.pending)
        {
            assert!(
                actual["text"]
                    .as_str()
                    .unwrap()
                    .starts_with(expected.texts[0].as_ref().unwrap()),
                "{actual}"
            );
        }
        self.sandbox.assert_healthy();
    }

    fn run_random_operation(&mut self) {
        let before = (self.model.clone(), fs::read(&self.log).unwrap());
        let operation = match self.rng.u8(..34) {
            0..5 => Trial::patch,
            5..7 => Trial::restore,
            7 => Trial::bake,
            8 => Trial::rewind,
            9..11 => Trial::drop_turn,
            11 => Trial::drop_pending,
            12..15 => Trial::batch,
            15..17 => Trial::insert_exchange,
            17..19 => Trial::insert_block,
            19..24 => Trial::drop_block,
            24 => Trial::drop_images,
            25 => Trial::drop_turn_range,
            26 => Trial::patch_arguments,
            27 => Trial::replace_all,
            28..32 => Trial::edit_document,
            _ => {
                return self
                    .undo()
                    .into_iter()
                    .for_each(|()| self.assert_matches_model());
            }
        };
        operation(self).or_else(|| self.patch());
        if fs::read(&self.log).unwrap() != before.1 {
            self.undo_stack.push(before);
        }
        self.assert_matches_model();
    }
}

fn run_trials(format: u32) {
    for seed in get_seeds(10) {
        println!("format {format}, seed {seed}");
        let mut rng = Rng::with_seed(seed * 8 + u64::from(format));
        let session = generate_session(format, &mut rng);
        let (sandbox, log) = Sandbox::with_session(&session);
        if rng.bool() {
            sandbox.enable_plugin();
        }
        let (model, show_output, undo_stack) = (
            Conversation::from_session(&session),
            Value::Null,
            Vec::new(),
        );
        let mut trial = Trial {
            rng,
            format,
            sandbox,
            log,
            model,
            show_output,
            undo_stack,
        };
        trial.assert_matches_model();
        let diff = trial.run(&["diff", "alpha"]);
        (0..STEP_COUNT).for_each(|_| trial.run_random_operation());
        while trial.undo().is_some() {}
        assert!(fs::read(&trial.log).unwrap() == session.to_bytes());
        forge!(trial.sandbox, "undo", "alpha").assert_exit_status(3);
        assert_eq!(trial.run(&["diff", "alpha"]), diff);
    }
}

#[test]
fn format_0_matches_the_model() {
    run_trials(0);
}

#[test]
fn format_1_matches_the_model() {
    run_trials(1);
}

#[test]
fn format_2_matches_the_model() {
    run_trials(2);
}

#[test]
fn format_3_matches_the_model() {
    run_trials(3);
}

#[test]
fn format_4_matches_the_model() {
    run_trials(4);
}
