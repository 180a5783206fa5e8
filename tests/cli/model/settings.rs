//! Model-based test of `set`, `fork`, `batch` with `set`, and their `undo`, on random sessions.

use std::fs;
use std::path::PathBuf;

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::conversation::Conversation;
use super::generator::generate_session;
use crate::fixtures::{get_blocks, get_items, get_seeds, read_rows};
use crate::sandbox::Sandbox;

const STEP_COUNT: usize = 8;

/// The reference model of one session.
#[derive(Clone)]
struct SessionModel {
    id: String,
    log: PathBuf,
    conversation: Conversation,
    /// The values that `set` has given this session, by the name of the option.
    settings: Map<String, Value>,
    is_fork: bool,
}

struct Trial {
    rng: Rng,
    sandbox: Sandbox,
    model: SessionModel,
    /// The model and its log's bytes before each operation that is not undone.
    undo_stack: Vec<(SessionModel, Vec<u8>)>,
}

impl Trial {
    fn run(&self, args: &[&str]) -> Value {
        println!("forge {args:?}");
        let run = self.sandbox.run(args.iter().chain(&["--json"]));
        run.assert_success().parse_json()
    }

    /// Returns one to four settings. Each has two possible values, so that requests often repeat.
    fn generate_settings(&mut self) -> Map<String, Value> {
        let number = self.rng.u8(..2);
        let mut settings = [
            ("title", json!(format!("标题 \"{number}\""))),
            (
                "model",
                json!(format!("deepseek-official/vendor/model-{number}")),
            ),
            ("preset", json!(["minimal", "ptc"][usize::from(number)])),
            ("archived", json!(number == 1)),
        ];
        self.rng.shuffle(&mut settings);
        let chosen = settings.into_iter().take(self.rng.usize(1..=4));
        chosen.map(|(name, value)| (name.into(), value)).collect()
    }

    /// Applies `settings` to the model, and returns whether that changes it.
    fn apply_settings(&mut self, settings: Map<String, Value>) -> bool {
        let old_settings = self.model.settings.clone();
        self.model.settings.extend(settings);
        self.model.settings != old_settings
    }

    fn set_settings(&mut self) -> bool {
        let settings = self.generate_settings();
        let mut args = vec!["set".into(), self.model.id.clone()];
        for (name, value) in &settings {
            let text = value.as_str().map_or(value.to_string(), String::from);
            args.push(format!("--{name}={text}"));
        }
        let report = self.run(&Vec::from_iter(args.iter().map(String::as_str)));
        let is_changed = self.apply_settings(settings);
        assert_eq!(report["changed"], is_changed);
        is_changed
    }

    fn run_batch(&mut self) -> bool {
        let settings = self.generate_settings();
        let mut plan = String::new();
        for (name, value) in &settings {
            plan += &format!(
                "{}\n",
                json!({"op": "set", "session": self.model.id, name: value})
            );
        }
        self.sandbox.write_file("plan", plan);
        self.run(&["batch", "plan"]);
        self.run(&["batch", "plan", "--check"]);
        self.apply_settings(settings)
    }

    /// Forks the session and continues with the fork.
    fn fork_session(&mut self) -> bool {
        let source_id = self.model.id.clone();
        let source_bytes = fs::read(&self.model.log).unwrap();
        let mut args = vec!["fork", &source_id];
        let to_turn;
        let conversation = &mut self.model.conversation;
        // A fork of a fork is whole, so that the model needs no order of settings and turns.
        if let Some(prompt) = self.rng.choice(conversation.list_prompts())
            && !self.model.is_fork
            && self.rng.bool()
        {
            let shown = self.sandbox.show_session(&source_id);
            let mut messages = get_items(&shown["messages"]).iter();
            let index = messages.position(|message| message["id"] == *prompt.id);
            to_turn = shown["positions"][index.unwrap()]["turn"].to_string();
            args.extend(["--to-turn", &to_turn]);
            if !conversation.is_in_last_turn(&prompt) {
                conversation.rewind(&prompt);
                let settings = &mut self.model.settings;
                settings.retain(|name, _| name == "title");
            }
        }
        conversation.pending.clear();
        if self.rng.bool() {
            args.extend(["--title", "fork"]);
            self.model.settings.insert("title".into(), "fork".into());
        }
        let report = self.run(&args);
        assert!(fs::read(&self.model.log).unwrap() == source_bytes);
        self.model.id = report["session"].as_str().unwrap().into();
        self.model.log = report["path"].as_str().unwrap().into();
        self.model.settings.insert("archived".into(), false.into());
        self.model.is_fork = true;
        assert_eq!(read_rows(&self.model.log)[0]["parentSession"], source_id);
        assert_eq!(self.sandbox.list_workspace_sessions()[0], self.model.id);
        true
    }

    fn undo_operation(&mut self) {
        let Some((model, bytes)) = self.undo_stack.pop() else {
            return;
        };
        self.run(&["undo", &self.model.id]);
        assert!(fs::read(&model.log).unwrap() == bytes);
        assert_eq!(self.model.log.exists(), self.model.id == model.id);
        self.model = model;
    }

    /// Reads the settings from the rows and the registry, as DSH does.
    fn read_settings(&self) -> Value {
        let rows = read_rows(&self.model.log);
        let find_data = |event_type: &str| {
            let row = rows.iter().rfind(|row| row["type"] == event_type);
            row.map_or(Value::Null, |row| row["data"].clone())
        };
        let selection = find_data("model/selection");
        let parts = ["provider", "model"].map(|key| selection[key].as_str().unwrap_or_default());
        json!({
            "title": find_data("session/title")["title"],
            "model": parts.join("/"),
            "preset": find_data("agent-preset/selected")["agentPreset"],
            "archived": self.sandbox.is_archived(&self.model.id),
        })
    }

    fn assert_matches_model(&self) {
        let SessionModel {
            id,
            conversation,
            settings,
            ..
        } = &self.model;
        let shown = self.sandbox.show_session(id);
        let actual_messages = get_items(&shown["messages"]).iter().map(|message| {
            let texts = get_blocks(message)
                .iter()
                .map(|block| block["text"].as_str().or(block["arguments"].as_str()));
            json!([message["id"], Vec::from_iter(texts)])
        });
        let visible = conversation.list_visible_messages().into_iter();
        let expected_messages = visible.map(|message| json!([message.id, message.texts]));
        assert_eq!(
            Value::from_iter(actual_messages),
            Value::from_iter(expected_messages)
        );
        assert_eq!(
            get_items(&shown["pending"]).len(),
            conversation.pending.len()
        );
        let actual_settings = self.read_settings();
        for (name, value) in settings {
            assert_eq!(actual_settings[name], *value, "{name}");
        }
        if let Some(title) = settings.get("title") {
            assert_eq!(self.sandbox.read_listed_title(id), *title);
        }
    }

    fn run_random_operation(&mut self) {
        let before = (self.model.clone(), fs::read(&self.model.log).unwrap());
        let is_changed = match self.rng.u8(..8) {
            0..3 => self.set_settings(),
            3 => self.run_batch(),
            4..7 => self.fork_session(),
            _ => {
                self.undo_operation();
                false
            }
        };
        if is_changed {
            self.undo_stack.push(before);
        }
        self.assert_matches_model();
    }
}

#[test]
fn set_and_fork_match_the_model_in_every_format() {
    for format in 0..=4 {
        for seed in get_seeds(3) {
            println!("format {format}, seed {seed}");
            let mut rng = Rng::with_seed(seed * 8 + u64::from(format));
            // Format 1 has the rows of format 0.
            let mut session = generate_session(if format == 1 { 0 } else { format }, &mut rng);
            session.format = format;
            session.header["version"] = format.into();
            let (sandbox, log) = Sandbox::with_session(&session);
            sandbox.add_registry(&[session.id()]);
            let model = SessionModel {
                id: session.id().into(),
                log,
                conversation: Conversation::from_session(&session),
                settings: Map::from_iter([("archived".into(), false.into())]),
                is_fork: false,
            };
            let mut trial = Trial {
                rng,
                sandbox,
                model,
                undo_stack: Vec::new(),
            };
            for _ in 0..STEP_COUNT {
                trial.run_random_operation();
            }
            trial.sandbox.assert_healthy();
            while !trial.undo_stack.is_empty() {
                trial.undo_operation();
            }
            trial.assert_matches_model();
            trial.sandbox.assert_healthy();
            assert_eq!(trial.sandbox.list_workspace_sessions(), [session.id()]);
        }
    }
}
